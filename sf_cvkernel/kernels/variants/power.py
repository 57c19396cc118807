"""Ghobadi's kernel of a state's powers."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np

from ... import limits
from ...backends import Choice
from ...checks import whole_number
from ...circuit.batch import Batch
from ...circuit.network import Network
from ...errors import UnsupportedError
from ...parallel import thread_map
from ...states import FockStates, States, Tile
from ...states.base import Power
from ..evaluation.evaluator import Evaluator, Tables
from ..evaluation.overlaps import Encoded, Overlaps, unconnected
from ..evaluation.routes import check_rows, essential, feature_map, product_of
from ..evaluation.simulator import Simulator, tightened
from ..evaluation.slopes import Pullback
from ..evaluation.steps import Normalised, by_column
from ..kernel import CVKernel
from ..matrix import spans
from .number_mixtures import mixture_power
from .variant import Variant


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
        network = essential(simulator.template.network)
        groups = unconnected(network, network)
        if power == 1 or all(group.state.is_pure for group in groups):
            return feature_map(simulator, tables, normalize)

        # ‖ρⁿ - σⁿ‖ ≤ n ‖ρ - σ‖, so the power magnifies truncation errors at most n times.
        simulator = simulator.shared(simulator.runs_per_row(tables.left) * len(groups) * power)

        def column(part: Tables) -> Evaluator:
            check_rows(simulator, part)
            factors = []
            for group in groups:
                factor = Overlaps.of(simulator, [group], part)
                if group.state.outputs and not group.state.is_pure:
                    factor = Powers(**vars(factor), power=power, has_unit_trace=normalize)
                if normalize:
                    factor = Normalised(factor)
                factors.append(factor)
            return product_of(factors)

        return product_of(by_column(simulator.template, tables, column))


@dataclass(frozen=True, eq=False)
class Powers(Overlaps):
    """tr ρⁿρ′ⁿ for one mixed group of modes, in one column.

    With `has_unit_trace`, ρⁿ is divided by its trace, which would underflow and cancels anyway.
    """

    power: int
    has_unit_trace: bool

    def _simulate(
        self, choice: Choice, network: Network, batch: Batch, magnification: float
    ) -> Power:
        accuracy = tightened(choice, magnification)
        if choice.backend.name == "photons":
            power = mixture_power(network, batch, accuracy, self.power)
            if power is not None:
                return power
        states = super()._simulate(choice, network, batch, magnification).states
        if isinstance(states, FockStates):
            return _dense_power(states, self.power, accuracy.tol / 8)
        return states.power(self.power, accuracy.tol / 8)

    def pullback(self, left: Encoded, right: Encoded) -> Pullback:
        raise UnsupportedError("The powers of mixed states give no exact gradients.")

    def _tile(self, left: Encoded, right: Encoded, tol: float) -> Tile:
        mine, theirs = self._components(left), self._components(right)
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

    def _components(self, side: Encoded) -> list[tuple[np.ndarray, States]]:
        """ρⁿ as states, each with its weight in every row."""
        (power,) = side.states
        weights = power.shares
        if not self.has_unit_trace:
            weights = weights * power.trace
        return list(zip(weights, power.components, strict=True))


def _dense_power(states: FockStates, n: int, tol: float) -> Power:
    def chunk(rows: slice) -> tuple[FockStates, np.ndarray]:
        basis, densities = states.take(rows).densities()
        norms = np.linalg.norm(densities, axis=(1, 2), keepdims=True)  # Against underflow.
        raised = np.linalg.matrix_power(densities / norms, n)
        traces = np.einsum("naa->n", raised).real
        unit = FockStates.from_densities(basis, raised.transpose(1, 2, 0) / traces, tol)
        return unit, traces * norms.ravel() ** n

    size = max(1, 2**18 // len(states.populations()[0]) ** 2)
    parts, traces = zip(*thread_map(chunk, spans(len(states), size)), strict=True)
    return Power.of(FockStates.join(parts), np.concatenate(traces))
