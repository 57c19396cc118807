"""The exact method: photons, kets, cats and GKP states through Gaussian gates and heralds.

`recipe` takes a network apart, `run` makes its states, and `states.sums` compares them.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...circuit.batch import Batch, Slopes
from ...circuit.network import Network
from ...circuit.primitives import Gate
from ...errors import LimitError, RoundingError, UnsupportedError
from ...states import GaussianSums
from ...states.sums.plans import Extent, OverlapPlan, check_length, plan
from ...states.sums.rounding import EPSILON, check_rounding
from ..base import Accuracy, Backend, Side, Simulation
from .dephasing import Angles, mixed_term, with_rotations
from .heralding import heralding
from .imperfect import MARKS, routes_photons
from .recipe import recipe
from .run import ExactRun
from .sources import COMBS, FAINTEST, branches, fadings

_HERALDS = frozenset({"herald_q", "herald_count", "herald_click"})

_QUICK_TERMS = 20_000
"""A state of fewer terms is made even if it could not meet its like, since it may meet another."""

_SECONDS_PER_PRODUCT = 0.1e-9
_SECONDS_TO_RECORD = 2e-7
"""For each product. Recording takes longer, but only once for all the calls on a circuit."""


class PhotonBackend(Backend):
    """Sums of Gaussians times polynomials: exact, with no cutoff."""

    name = "photons"
    primitives = COMBS | MARKS | _HERALDS | {"fock", "ket", "dephase"}
    is_costly = False

    def runs(self, gate: Gate) -> bool:
        return gate.is_gaussian or gate.name in self.primitives

    def can_run(self, network: Network) -> bool:
        return super().can_run(network) and _conflict(network) is None

    def check(self, network: Network) -> None:
        super().check(network)
        conflict = _conflict(network)
        if conflict is not None:
            raise UnsupportedError(conflict)

    def simulate(self, network: Network, batch: Batch, accuracy: Accuracy) -> Simulation:
        return replace(self.differentiate(network, batch, accuracy), pullback=None)

    def differentiate(self, network: Network, batch: Batch, accuracy: Accuracy) -> Simulation:
        if "dephase" in network.names:
            return self._dephased(network, batch, accuracy)
        if network.names & MARKS:  # It has no overlap with itself, so its partner decides.
            run = ExactRun(recipe(network), batch)
            return Simulation(run.states, pullback=run.pullback)

        extent = _extent(network, batch, accuracy)
        chosen = plan(extent, extent)
        if extent.families * extent.branches**2 > _QUICK_TERMS:
            chosen.check(chosen.terms * _share_kept(network, chosen, accuracy))
        states = None
        try:
            check_rounding(EPSILON * chosen.growth, accuracy.tol / 2)
            run = ExactRun(recipe(network), batch)
            states = run.states
            error, _ = states.rounding.least(states.rounding, chosen.growth, accuracy.tol / 2)
        except RoundingError as refusal:
            check_length(chosen.recorded)  # Too many photons round badly too, but say why.
            raise RoundingError(f"{_suspects(network, batch, states)}{refusal}") from None
        if chosen.products > chosen.recorded:  # Pairs of chunks that are too small are skipped.
            error += accuracy.tol / 4
        return Simulation(states, error=error, pullback=run.pullback)

    def _dephased(self, network: Network, batch: Batch, accuracy: Accuracy) -> Simulation:
        angles = Angles(network, batch, accuracy.tol / 8)
        run = ExactRun(recipe(with_rotations(network)), angles.batch)
        states = angles.mixed(run.states)
        rounding, _ = states.rounding.least(states.rounding, 1.0, accuracy.tol / 4)

        def pullback(cotangent: np.ndarray) -> Slopes:
            return angles.by_symbols(run.pullback(angles.unmixed(states.from_cotangent(cotangent))))

        return Simulation(states, error=rounding + accuracy.tol / 2, pullback=pullback)

    def cost(self, sides: Sequence[Side], pairs: int, accuracy: Accuracy) -> float | None:
        """Mostly the pairs. A job past a limit takes for ever, and `simulate` says which limit."""
        if not all(self.can_run(network) for network, _ in sides):
            return None
        try:
            extents = [_extent(network, batch, accuracy) for network, batch in sides]
            rows = columns = extents[0]
            if len(sides) == 2:
                columns = extents[1]
            chosen = plan(rows, columns)
            shares = [_share_kept(network, chosen, accuracy) for network, _ in sides]
            share = math.prod(shares) ** (1 / len(shares))
            chosen.check(chosen.terms * share)
            check_rounding(EPSILON * chosen.growth, accuracy.tol / 2)
        except (LimitError, RoundingError, UnsupportedError):
            return math.inf

        seconds = _SECONDS_TO_RECORD * chosen.recorded
        for (network, batch), (term, families, count) in zip(sides, extents, strict=True):
            per_family = 1e-9 * len(term.covariance) * len(network.gates) + 2e-8 * len(term.shared)
            if not term.has_fixed_trace:
                per_family += 3e-8 * count * (count + len(term.columns) ** 2)
            seconds += 3e-4 + batch.size * families * per_family
        return seconds + pairs * (1e-9 + _SECONDS_PER_PRODUCT * chosen.products * share)


def _conflict(network: Network) -> str | None:
    """Why gates that it can run one by one cannot run together, if that is so."""
    if "imperfect" in network.names:
        photon = next(step for step in network.gates if step.name == "imperfect")
        for other in network.gates:
            if not routes_photons(other):
                return (
                    f"{photon.origin} is imperfect, so it may meet only number states, "
                    f"interferometers and loss, but not {other.origin}."
                )
    if "dephase" in network.names:
        for other in with_rotations(network).gates:
            if not other.is_gaussian:
                return (
                    'The backend "photons" runs PhaseNoise only where all else is Gaussian, '
                    f'which {other.origin} is not. Use backend="auto".'
                )
    return None


def _suspects(network: Network, batch: Batch, states: GaussianSums | None) -> str:
    """The lines whose terms can cancel, and the row in which they cancel most."""
    lines = [step.origin for step in network.gates if step.is_herald or step.name in COMBS]
    if not lines or states is None:
        return ""
    row = batch.describe(int(states.sizes.sum(axis=(0, 1)).argmax()))
    return f"See {', '.join(dict.fromkeys(lines))}, for {row}. "


def _extent(network: Network, batch: Batch, accuracy: Accuracy) -> Extent:
    if "dephase" in network.names:
        term, _ = heralding(recipe(with_rotations(network)).outline)
        return Extent(mixed_term(term), len(Angles(network, batch, accuracy.tol / 8).weights), 1)
    parts = recipe(network)
    term, _ = heralding(parts.outline)
    teeth = branches(parts.combs, fadings(parts.combs, batch))
    return Extent(term, 2**parts.outline.clicks, len(teeth))


def _share_kept(network: Network, chosen: OverlapPlan, accuracy: Accuracy) -> float:
    """About what share of the terms of a state's overlap with itself is large enough to matter.

    The weights of GKP teeth fall like a Gaussian, so those kept fill a ball. Each branch comes
    from a ball with a dimension for each GKP state, and each term from one with 2 or 4 times more.
    """
    dimensions = sum(step.name == "gkp" for step in network.gates)
    if not dimensions or chosen.route == "lossy":
        return 1.0
    copies = 4 if chosen.route == "mixed" else 2
    squared_radius = (math.log(1e3 / accuracy.tol) + copies * dimensions) / -math.log(FAINTEST)
    volumes = math.gamma(dimensions / 2 + 1) ** copies / math.gamma(copies * dimensions / 2 + 1)
    return volumes * min(1.0, squared_radius) ** (copies * dimensions / 2)
