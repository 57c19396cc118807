"""The exact method: photons, kets, cats and GKP states through Gaussian gates and heralds."""

import math
from collections.abc import Sequence

from ...circuit.batch import Batch
from ...circuit.network import Network
from ...circuit.primitives import Gate
from ...errors import LimitError, RoundingError
from ...states.sums.plans import Extent, Plan, plan, slots_alone
from ...states.sums.rounding import EPSILON, check_rounding
from ..base import Accuracy, Backend, Side, Simulation
from .heralding import heralding
from .recipe import recipe
from .run import Run
from .sources import branches, fadings

_QUICK_TERMS = 20_000

_SECONDS_PER_PRODUCT = 0.12e-9
_SECONDS_TO_RECORD = 2e-7
"""For each product. Recording takes longer, but only once for all the calls on a circuit."""


class PhotonBackend(Backend):
    """Sums of Gaussians times polynomials: exact, with no cutoff."""

    name = "photons"
    primitives = frozenset(
        {"fock", "ket", "cat", "gkp", "herald_q", "herald_count", "herald_click"}
    )
    is_costly = False

    def runs(self, gate: Gate) -> bool:
        return gate.is_gaussian or gate.name in self.primitives

    def simulate(self, network: Network, batch: Batch, accuracy: Accuracy) -> Simulation:
        run, error = _checked_run(network, batch, accuracy)
        return Simulation(run.states, error=error)

    def differentiate(self, network: Network, batch: Batch, accuracy: Accuracy) -> Simulation:
        run, error = _checked_run(network, batch, accuracy)
        return Simulation(run.states, error=error, pullback=run.pullback)

    def cost(self, sides: Sequence[Side], pairs: int, accuracy: Accuracy) -> float | None:
        """Mostly the pairs. A job past a limit takes for ever, and `simulate` says which limit."""
        if not all(self.can_run(network) for network, _ in sides):
            return None
        try:
            extents = [_extent(network, batch) for network, batch in sides]
            chosen = plan(extents[0], extents[-1])
            share = math.sqrt(
                _share_kept(*sides[0], chosen, accuracy) * _share_kept(*sides[-1], chosen, accuracy)
            )
            chosen.check(chosen.terms * share)
            check_rounding(EPSILON * chosen.growth, accuracy.tol / 2)
        except (LimitError, RoundingError):
            return math.inf

        seconds = _SECONDS_TO_RECORD * chosen.recorded
        for (network, batch), (term, families, count) in zip(sides, extents, strict=True):
            size = len(term.covariance)
            per_state = 2e-9 * size * len(network.gates) + 2e-8 * families * len(term.shared)
            if not term.has_fixed_trace:
                per_state += 3e-8 * families * count * (count + len(term.columns) ** 2)
            seconds += 2e-4 + batch.size * per_state
        return seconds + pairs * (1e-9 + _SECONDS_PER_PRODUCT * chosen.products * share)


def _extent(network: Network, batch: Batch) -> Extent:
    parts = recipe(network)
    term, _ = heralding(parts.outline)
    teeth = branches(parts.combs, fadings(parts.combs, batch))
    return Extent(term, 2**parts.outline.clicks, len(teeth))


def _share_kept(network: Network, batch: Batch, chosen: Plan, accuracy: Accuracy) -> float:
    """About what share of the terms of a state's overlap with itself is large enough to matter.

    The weights of GKP teeth fall like a Gaussian, so those kept fill a ball. Each branch comes
    from a ball with a dimension for each GKP state, and each term from one with 2 or 4 times more.
    """
    dimensions = sum(step.name == "gkp" for step in network.gates)
    if not dimensions or chosen.route == "lossy":
        return 1.0
    copies = 4 if chosen.route == "mixed" else 2
    shrinking = min(1.0, (math.log(1e3 / accuracy.tol) + copies * dimensions) / 34.5)
    volumes = math.gamma(dimensions / 2 + 1) ** copies / math.gamma(copies * dimensions / 2 + 1)
    return volumes * shrinking ** (copies * dimensions / 2)


def _checked_run(network: Network, batch: Batch, accuracy: Accuracy) -> tuple[Run, float]:
    """The run, and the rounding of its overlaps. What the structure rules out is refused first."""
    extent = _extent(network, batch)
    chosen = plan(extent, extent)
    check_rounding(EPSILON * chosen.growth, accuracy.tol / 2)
    if not recipe(network).outline.is_normalised:
        slots_alone(extent.term)
    # A state too large to meet its like may still meet a simple one, if it is quick to make.
    if extent.families * extent.branches**2 > _QUICK_TERMS:
        chosen.check(chosen.terms * _share_kept(network, batch, chosen, accuracy))
    run = Run(recipe(network), batch)
    error, _ = run.states.rounding.least(run.states.rounding, chosen.growth, accuracy.tol / 2)
    if chosen.products > chosen.recorded:  # Pairs of chunks that are too small are skipped.
        error += accuracy.tol / 4
    return run, error
