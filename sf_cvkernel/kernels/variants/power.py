"""Ghobadi's kernel of a state's powers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from ... import limits
from ...backends import Choice, Simulation
from ...checks import whole_number
from ...circuit.batch import Batch, Slopes
from ...circuit.network import Network
from ...states.base import Power, States, Tile, TilePullback
from ..evaluation.evaluator import Evaluator, Tables
from ..evaluation.overlaps import Overlaps
from ..evaluation.routes import feature_map
from ..evaluation.simulator import Simulator, tightened
from ..kernel import CVKernel
from .number_mixtures import mixture_power
from .variant import Variant, by_mixed_group


class PowerKernel(Variant):
    """K(x, x′) = tr ρ(x)ⁿ ρ(x′)ⁿ.

    The power suppresses all but a mixed state's likeliest components, and leaves a pure
    state as it is. It is not ``kernel ** n``, which is (tr ρρ′)ⁿ.

    Parameters
    ----------
    kernel
        The feature map, with its settings. If it has ``normalize=True``, the diagonal is 1;
        otherwise it is tr ρ²ⁿ, which soon gets small.
    power
        n, a whole number from 1 to 100.

    Examples
    --------
    >>> lossy = CVKernel("single_photon", {"eta": 0.8})
    >>> PowerKernel(lossy, power=2).diag([[500.0]]).round(4)  # 0.8⁴ + 0.2⁴
    array([0.4112])
    """

    def __init__(self, kernel: CVKernel, power: int = 2) -> None:
        self.kernel = kernel
        self.power = power

    def _evaluator(self, simulator: Simulator, tables: Tables) -> Evaluator:
        power, normalize = whole_number(self.power, "power", 1, limits.POWER), self.kernel.normalize
        if power == 1:
            return feature_map(simulator, tables, normalize)
        # ‖ρⁿ - σⁿ‖ ≤ n ‖ρ - σ‖, so the power magnifies truncation errors at most n times.
        mixed = partial(Powers, power=power, has_unit_trace=normalize)
        return by_mixed_group(simulator.shared(power), tables, normalize, mixed)


@dataclass(frozen=True, eq=False)
class Powers(Overlaps):
    """tr ρⁿρ′ⁿ for one mixed group of modes, in one column.

    With `has_unit_trace`, ρⁿ is divided by its trace, which could underflow and cancels anyway.
    """

    power: int
    has_unit_trace: bool

    def _simulate(
        self, choice: Choice, network: Network, batch: Batch, magnification: float
    ) -> Simulation:
        accuracy = tightened(choice, magnification)
        if choice.backend.name == "photons":
            power = mixture_power(network, batch, accuracy, self.power)
            if power is not None:
                return Simulation(_Raised(power, self.has_unit_trace))
        simulation = super()._simulate(choice, network, batch, magnification)
        raised = _Raised(simulation.states.power(self.power, accuracy.tol / 8), self.has_unit_trace)
        if simulation.pullback is None:
            return Simulation(raised)
        return Simulation(raised, pullback=partial(raised.pull_back, simulation))


class _Raised(States):
    """ρⁿ for one column, as a weighted sum of states. It is only ever compared, and as a whole.

    Its cotangent is that of the states, and then the slope by the weight.
    """

    nbytes = 0

    def __init__(self, power: Power, has_unit_trace: bool) -> None:
        self.parts, self.has_unit_trace = power, has_unit_trace
        self.weights = power.shares
        if not has_unit_trace:
            self.weights = power.shares * power.trace

    def __len__(self) -> int:
        return len(self.parts.trace)

    def column(self, index: int, columns: int) -> _Raised:
        return self

    def take(self, index: slice | np.ndarray) -> _Raised:
        raise NotImplementedError

    @classmethod
    def join(cls, batches: Sequence[_Raised]) -> _Raised:
        raise NotImplementedError

    def overlaps(self, other: _Raised, tol: float) -> Tile:
        mine, theirs = (zip(s.weights, s.parts.components, strict=True) for s in (self, other))
        terms = [(a.overlaps(b, tol), u, v) for (u, a), (v, b) in product(mine, theirs)]

        def tile(rows: slice, columns: slice) -> np.ndarray:
            total = np.zeros((rows.stop - rows.start, columns.stop - columns.start))
            for overlaps, my_weights, their_weights in terms:
                block = overlaps(rows, columns)
                block *= my_weights[rows, None]
                block *= their_weights[columns]
                total += block
            return total

        return tile

    def overlap_pullback(self, other: _Raised, tol: float) -> TilePullback:
        if self.parts.pullback is None:
            return super().overlap_pullback(other, tol)
        (mine,), (theirs,) = self.parts.components, other.parts.components
        (u,), (v,) = self.weights, other.weights
        overlaps, pull = mine.overlaps(theirs, tol), mine.overlap_pullback(theirs, tol)

        def pullback(
            rows: slice, columns: slice, weights: np.ndarray
        ) -> tuple[np.ndarray, np.ndarray]:
            by_mine, by_theirs = pull(rows, columns, weights * np.outer(u[rows], v[columns]))
            terms = weights * overlaps(rows, columns)
            by_u, by_v = terms @ v[columns], u[rows] @ terms
            return np.column_stack([by_mine, by_u]), np.column_stack([by_theirs, by_v])

        return pullback

    def pull_back(self, simulation: Simulation, cotangent: np.ndarray) -> Slopes:
        """Carry this cotangent to ρ, and on through the `simulation` that made it."""
        assert self.parts.pullback is not None
        assert simulation.pullback is not None
        by_trace = cotangent[:, -1].real * (not self.has_unit_trace)
        return simulation.pullback(self.parts.pullback(cotangent[:, :-1], by_trace))
