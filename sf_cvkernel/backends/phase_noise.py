"""Gaussian circuits with phase noise, as sums of Gaussian states. There is no Fock cutoff.

Phase noise averages the rotation U = exp(iσtn) over a standard normal t. The trapezoid rule with a
step τ turns that into a finite mixture. The integrand is analytic, so for any a > 0 the rule errs,
in the trace norm, by at most

    2 M exp(a²/2) / (exp(2πa/τ) - 1),   with M² = ⟨exp(2σan)⟩ ⟨exp(-2σan)⟩

(Trefethen and Weideman, SIAM Rev. 56, 385 (2014)). For a Gaussian state M has a closed form, so
the step follows from `tol`. Each noisy gate multiplies the number of components by some 10 to 50.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from ..circuit.batch import Batch, Slopes
from ..circuit.expressions import Uses, placeholder
from ..circuit.network import Network
from ..circuit.primitives import Gate, gate
from ..errors import LimitError
from ..limits import require_memory
from ..states.base import Moments
from ..states.gaussian import GaussianStates
from ..states.phase_mixtures import PhaseMixtures
from .base import Accuracy, Backend, Side, Simulation
from .gaussian.backend import GaussianBackend

MOST_COMPONENTS = 4096
"""Gaussian states in the mixture of one row."""

_SHIFTS = np.geomspace(8, 1e-3, 32)
"""The values of a that are tried. Each gives a true bound, and the best is taken."""

_CLOSER_FOR_SLOPES = 1e-3
_GAUSSIAN = GaussianBackend()


@dataclass(frozen=True)
class _Expansion:
    """A Gaussian network, with J settings of its noise angles for each row, and their weights."""

    network: Network
    batch: Batch
    weights: np.ndarray


class PhaseNoiseBackend(Backend):
    """Gaussian gates and phase noise, without heralds."""

    name = "phase_noise"
    is_costly = False

    def runs(self, gate: Gate) -> bool:
        return gate.is_gaussian or gate.name == "dephase"

    def simulate(self, network: Network, batch: Batch, accuracy: Accuracy) -> Simulation:
        expansion = _expanded(network, batch, accuracy.tol)
        components = _GAUSSIAN.simulate(expansion.network, expansion.batch, accuracy)
        return _mixed(components, expansion, accuracy.tol)

    def differentiate(self, network: Network, batch: Batch, accuracy: Accuracy) -> Simulation:
        tol = accuracy.tol * _CLOSER_FOR_SLOPES
        expansion = _expanded(network, batch, tol)
        components = _GAUSSIAN.differentiate(expansion.network, expansion.batch, accuracy)
        pullback = partial(_pullback, components, expansion, batch)
        return replace(_mixed(components, expansion, tol), pullback=pullback)

    def cost(self, sides: Sequence[Side], pairs: int, accuracy: Accuracy) -> float | None:
        """That of the Gaussian components, of which each pair compares J·J′."""
        try:
            expansions = [_expanded(network, batch, accuracy.tol) for network, batch in sides]
        except LimitError:
            return math.inf
        terms = len(expansions[0].weights) * len(expansions[-1].weights)
        gaussian_sides = [(expansion.network, expansion.batch) for expansion in expansions]
        return _GAUSSIAN.cost(gaussian_sides, pairs * terms, accuracy)


def _mixed(components: Simulation, expansion: _Expansion, tol: float) -> Simulation:
    assert isinstance(components.states, GaussianStates)
    rows = expansion.batch.size // len(expansion.weights)
    weights = np.tile(expansion.weights, (rows, 1))
    return Simulation(PhaseMixtures(components.states, weights), error=tol / 2)


def _pullback(
    components: Simulation, expansion: _Expansion, batch: Batch, cotangent: np.ndarray
) -> Slopes:
    """The slopes by the symbols themselves. A row's is the sum of those of its components."""
    assert components.pullback is not None
    by_argument = components.pullback(cotangent.reshape(expansion.batch.size, -1))
    slopes = {}
    for symbol, slope in expansion.batch.pull_back(by_argument).items():
        if symbol in batch.data:
            slopes[symbol] = slope.reshape(batch.size, -1).sum(axis=1)
        elif not symbol.uses & Uses.DATA:
            slopes[symbol] = slope
    return slopes


def _expanded(network: Network, batch: Batch, tol: float) -> _Expansion:
    """Each noisy gate as a rotation by σt, where t is a new column of the data."""
    noisy = sum(step.name == "dephase" for step in network.gates)
    # Two states share half of tol. Each gate errs by its step and by its tails, and normalising
    # its weights can double both.
    allowed = tol / (16 * max(noisy, 1))
    gates: list[Gate] = []
    weights = np.ones(1)
    for position, step in enumerate(network.gates):
        if step.name != "dephase":
            gates.append(step)
            continue
        before = _GAUSSIAN.simulate(Network(tuple(gates), step.wires), batch, Accuracy()).states
        (deviation,) = step.args
        spacing = _spacing(before.moments(), batch[deviation], allowed)
        nodes = _nodes(spacing, allowed, MOST_COMPONENTS // len(weights), step.origin)
        shares = np.exp(-(nodes**2) / 2)
        weights = np.outer(weights, shares / shares.sum()).ravel()

        size = batch.size * len(nodes)
        require_memory(64 * size * len(network.wires) ** 2, "Phase noise", "Pass fewer rows.")
        angle = placeholder(f"x{_FIRST_SPARE_COLUMN + position}")
        data = {name: np.repeat(column, len(nodes)) for name, column in batch.data.items()}
        batch = batch.with_data({**data, angle: np.tile(nodes, batch.size)}, size)
        gates.append(replace(gate("rotate", step.wires, deviation * angle), origin=step.origin))
    return _Expansion(Network(tuple(gates), network.outputs), batch, weights)


_FIRST_SPARE_COLUMN = 10**6
"""No circuit has a data placeholder with so high a number."""


def _spacing(moments: Moments, deviation: np.ndarray, allowed: float) -> float:
    """The largest step τ whose bound is within `allowed` for every one-mode state.

    Along the axes of the covariance, with variances v, means μ and s = tanh σa,

        log M² = -2 log cosh σa + Σ [μ²s²v / (1 - s²v²) - log(1 - s²v²) / 2].
    """
    variances, axes = np.linalg.eigh(moments.covariance)
    means = np.einsum("nab,na->nb", axes, moments.mean)
    best = np.zeros(len(means))
    for shift in _SHIFTS:
        s = np.reshape(np.tanh(deviation * shift), (-1, 1))
        room = 1 - (s * variances) ** 2
        is_finite = (room > 0).all(axis=1)
        room[~is_finite] = 1
        # The term in cosh is negative, so the bound stays true without it.
        log_m = ((means * s) ** 2 * variances / room - np.log(room) / 2).sum(axis=1) / 2
        exponent = shift**2 / 2 + log_m + math.log(1 + 2 / allowed)
        best = np.maximum(best, is_finite * 2 * np.pi * shift / exponent)
    return float(best.min())


def _nodes(spacing: float, allowed: float, most: int, origin: str) -> np.ndarray:
    """Multiples of the spacing, out to where the two tails together weigh `allowed`."""
    reach = -ndtri(allowed / 2)
    if 2 * reach + 3 * spacing > most * spacing:
        raise LimitError(
            f"{origin} takes the state past the limit of {MOST_COMPONENTS:,} Gaussian components."
        )
    count = math.ceil(reach / spacing)
    return spacing * np.arange(-count, count + 1)
