"""Projected kernels, which compare states one mode at a time."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import xlogy

from ...checks import positive_number, true_or_false
from ...circuit.network import Network
from ...circuit.structure import without_closing_constants
from ...circuit.template import Template
from ...errors import SettingsError
from ...states import Tile
from ..evaluation.combinations import WeightedSum
from ..evaluation.evaluator import Evaluator, Rows, Step, Tables
from ..evaluation.routes import check_rows, overlaps
from ..evaluation.simulator import Simulator
from ..evaluation.slopes import Pullback, Totals, pull_diagonal
from ..evaluation.steps import WithDiagonal, by_column, own_pullbacks
from ..kernel import CVKernel
from ..parameters.trainable import Trainable
from ..parameters.training_range import checked_bounds
from .variant import Variant

_GAMMA = "γ of the projection"
"""Its name among the slopes, which no parameter of a circuit can have."""


class ProjectedKernel(Variant):
    """K(x, x′) = exp(-γ Σₖ ‖ρₖ(x) - ρₖ(x′)‖²), where ρₖ is the reduced state of mode k.

    The norm is Hilbert-Schmidt's. The overlap of whole states falls to zero as modes are
    added, whereas γ sets how fast this kernel falls.

    Parameters
    ----------
    kernel
        The feature map, with its settings. If it has ``normalize=True``, each reduced state is
        scaled to unit norm. A circuit of one column adds its modes once for each column.
    gamma
        γ, above zero.
    modes
        The subsystems, each a mode or a list of modes, such as ``[(0, 1), (2, 3)]``.
        None takes each unmeasured mode by itself.
    linear
        Give the mean of tr ρₖ(x)ρₖ(x′) over the subsystems instead. It takes no γ.
    gamma_bounds
        The (low, high) within which optimisers may change γ, or "fixed".

    Examples
    --------
    >>> kernel = ProjectedKernel(CVKernel("coherent"), gamma=0.5)
    >>> kernel([[0.0], [1.0]]).round(3)  # exp(-(1 - 1/e))
    array([[1.   , 0.531],
           [0.531, 1.   ]])
    """

    def __init__(
        self,
        kernel: CVKernel,
        gamma: float = 1.0,
        *,
        modes: Sequence[Any] | None = None,
        linear: bool = False,
        gamma_bounds: tuple[float, float] | str = (1e-3, 20.0),
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.modes = modes
        self.linear = linear
        self.gamma_bounds = gamma_bounds

    @property
    def trainables(self) -> list[Trainable]:
        if self.linear or np.array_equal(self.gamma_bounds, "fixed"):
            return super().trainables
        bounds = checked_bounds("gamma", self.gamma_bounds, (np.finfo(float).tiny, math.inf))
        gamma = positive_number(self.gamma, "gamma")
        return [Trainable.of("gamma", gamma, *bounds), *super().trainables]

    def _chain(self, totals: Totals, data: dict[str, np.ndarray]) -> None:
        by_gamma = totals.parameters.pop(_GAMMA, 0.0)
        super()._chain(totals, data)
        totals.parameters["gamma"] = by_gamma

    def _evaluator(self, simulator: Simulator, tables: Tables) -> Evaluator:
        template, gamma = simulator.template, positive_number(self.gamma, "gamma")
        networks = _reduced(template.network, _subsystems(self.modes, template))
        terms = len(networks) * simulator.runs_per_row(tables.left)
        is_linear = true_or_false(self.linear, "linear")
        if not is_linear:  # A squared distance is four overlaps, and γ magnifies their errors.
            simulator = simulator.shared(math.ceil(4 * gamma * terms))

        def column(part: Tables) -> Evaluator:
            check_rows(simulator, part)
            parts = [overlaps(simulator, n, n, part, self.kernel.normalize) for n in networks]
            return WeightedSum(parts, [1.0] * len(parts))

        columns = by_column(template, tables, column)
        if is_linear:
            return WeightedSum(columns, [1 / terms] * len(columns))
        return Radial(WeightedSum(columns, [1.0] * len(columns)), gamma)


@dataclass(frozen=True, eq=False)
class Radial(Step):
    """exp(-γ ‖a - b‖²), where `inner` gives the inner products ⟨a, b⟩."""

    gamma: float

    def prepare(self, rows: Rows) -> WithDiagonal:
        prepared = self.inner.prepare(rows)
        return WithDiagonal(prepared, self.inner.diagonal(prepared))

    def compare(self, left: WithDiagonal, right: WithDiagonal) -> Tile:
        products = self.inner.compare(left.inner, right.inner)

        def tile(rows: slice, columns: slice) -> np.ndarray:
            block = products(rows, columns)
            block -= left.diagonal[rows, None] / 2
            block -= right.diagonal[columns] / 2
            block *= 2 * self.gamma
            return np.exp(np.minimum(block, 0, out=block), out=block)

        return tile

    def diagonal(self, prepared: WithDiagonal) -> np.ndarray:
        return np.ones(len(prepared.diagonal))

    def pullback(self, left: WithDiagonal, right: WithDiagonal, values: Tile | None) -> Pullback:
        values = values or self.compare(left, right)
        pull = self.inner.pullback(left.inner, right.inner, None)
        pull_left, pull_right = own_pullbacks(self.inner, left, right, pull)

        def pullback(rows: slice, columns: slice, weights: np.ndarray, totals: Totals) -> None:
            block = values(rows, columns)
            totals.add_parameters({_GAMMA: np.vdot(weights, xlogy(block, block)) / self.gamma})
            by_distance = -self.gamma * weights * block
            pull(rows, columns, -2 * by_distance, totals)
            pull_diagonal(pull_left, rows, by_distance.sum(axis=1), totals)
            pull_diagonal(pull_right, columns, by_distance.sum(axis=0), totals)

        return pullback


def _subsystems(modes: Any, template: Template) -> tuple[tuple[int, ...], ...]:
    """The wires of each subsystem that the user named."""
    wire_of = dict(zip(template.lowered.modes, template.network.outputs, strict=True))
    parts = [[mode] for mode in wire_of]
    if modes is not None:
        parts = []
        if np.iterable(modes):
            parts = [np.ravel(part).tolist() for part in modes]
    if not parts or not all(part and len(wire_of.keys() & part) == len(part) for part in parts):
        raise SettingsError(
            f"modes must be a list of modes, or of lists of distinct modes, from the circuit's "
            f"unmeasured ones {list(wire_of)}, but is {modes!r}."
        )
    return tuple(tuple(wire_of[mode] for mode in part) for part in parts)


@lru_cache(maxsize=64)
def _reduced(network: Network, subsystems: tuple[tuple[int, ...], ...]) -> list[Network]:
    """For each subsystem, the gates that can change the overlaps of its states."""
    return [without_closing_constants(network.marginal(wires)) for wires in subsystems]
