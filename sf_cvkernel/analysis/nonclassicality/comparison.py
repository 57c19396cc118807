"""A circuit's kernel beside its classical bound, each with the most that it can be off.

Both are products, over a row's columns and over the groups of modes that no gate joins.
"""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from ...backends import Accuracy, Choice, try_in_turn
from ...backends.gaussian.propagation import propagate
from ...checks import as_pair
from ...circuit.batch import Batch
from ...circuit.network import Network
from ...circuit.structure import factors
from ...errors import BackendError, DataError, LimitError, SettingsError
from ...kernels import CVKernel
from ...kernels.evaluation.evaluator import Tables
from ...kernels.evaluation.overlaps import Group, Overlaps
from ...kernels.evaluation.routes import check_rows
from ...kernels.evaluation.simulator import Simulator
from ...kernels.evaluation.steps import split_columns
from ...kernels.matrix import spans
from ...limits import require_memory
from ...parallel import thread_map
from .bounds import Bound, Paths
from .exact_bound import ExactBound
from .fock_bound import FockBound
from .probe import Split, split_template
from .rounding import rounding_errors, truncation_error

_EXACTNESS_SECONDS = 1.0
"""Truncation widens the margin, so an exact method is worth waiting this much longer for."""

_UNDERFLOW = 1e-290
"""Near the end of the floats, products lose their digits and their errors vanish."""

_CHUNK_NUMBERS = 2**18
_SECONDS_FOR_A_NUMBER = 5e-8


class Compared(NamedTuple):
    """The kernel and the most that it can truly be, its bound and the least, and the purity.

    All are (n, m) but the probe's purity. Each field of a product is the product of that field.
    """

    kernel: np.ndarray
    highest_kernel: np.ndarray
    bound: np.ndarray
    lowest_bound: np.ndarray
    purity: float

    @property
    def margin(self) -> np.ndarray:
        """How far below zero rounding and truncation could take kernel - bound."""
        return (self.highest_kernel - self.kernel) + (self.bound - self.lowest_bound) + _UNDERFLOW


class Comparison:
    """A kernel's circuit, ready for any rows. It ignores the kernel's choice of backend."""

    def __init__(self, kernel: CVKernel, transmissivity: float = 1.0, tol: float = 1e-8) -> None:
        if not (isinstance(transmissivity, Real) and 0 <= float(transmissivity) <= 1):
            raise SettingsError(f"transmissivity must be in [0, 1], but is {transmissivity!r}.")
        self._kernel: CVKernel = kernel
        template = replace(kernel.template.folded, differentiable=None)  # No slopes are wanted.
        self._simulator: Simulator = Simulator(template, None, Accuracy(tol))
        self.split: Split = split_template(kernel.template)
        self._groups: list[_JoinedModes] = []
        for (network,) in factors(self.split.with_loss(transmissivity).network):
            if network.outputs:
                self._groups.append(_JoinedModes(Split.of(network), self._simulator))

    def __call__(self, X: Any, Y: Any = None) -> Compared:
        """Matrices between the rows of `X` and `Y`, or among those of `X`."""
        fields: list[Any] = [1.0] * len(Compared._fields)
        for tables in self._runs(X, Y):
            for group in self._groups:
                fields = [a * b for a, b in zip(fields, group.compare(tables), strict=True)]
        product = Compared(*fields)
        if not product.purity > _UNDERFLOW:
            raise LimitError(
                f"Over all the columns the probe's purity is below {_UNDERFLOW:g}, which is too "
                "small to compute with. Analyse fewer columns at a time."
            )
        return product

    def seconds(self, X: Any, Y: Any = None) -> float:
        """About how long those matrices take."""
        runs = self._runs(X, Y)
        return len(runs) * sum(group.seconds(runs[0]) for group in self._groups)

    def _runs(self, X: Any, Y: Any) -> list[Tables]:
        """The checked data for each run of the circuit."""
        tables = self._kernel.tables(*as_pair(X, Y))
        if not tables.pairs:
            raise DataError("The witness needs at least one row on each side.")
        require_memory(256 * tables.pairs, "The witness of so many pairs", "Use fewer rows.")
        check_rows(self._simulator, tables)
        return split_columns(self._simulator.template, tables)


class _JoinedModes:
    """One factor of the kernel and of its bound."""

    def __init__(self, parts: Split, simulator: Simulator) -> None:
        self._parts = parts
        self._simulator = simulator

    def compare(self, tables: Tables) -> Compared:
        network = self._parts.network
        rows, columns = self._simulator.batch(tables.left), self._simulator.batch(tables.right)
        rounding = rounding_errors(network, rows)[:, None] + rounding_errors(network, columns)
        purity, bound_error = self._purity
        if self._parts.only_displaces:
            bound = purity * self._coherent_kernel(rows, columns)
        else:
            bound = self._integrated(rows, columns, tables.is_symmetric)
            bound_error = self._bound.error
        kernel, kernel_error = self._overlaps(network, tables)
        highest = np.abs(kernel) + rounding + kernel_error
        lowest = np.maximum(bound - rounding - bound_error, 0)
        return Compared(kernel, highest, bound, lowest, purity.item())

    def seconds(self, tables: Tables) -> float:
        numbers = 1 if self._parts.only_displaces else self._bound.size
        overlaps = self._choices(self._parts.network, tables)[0].seconds
        return overlaps + tables.pairs * numbers * _SECONDS_FOR_A_NUMBER

    @cached_property
    def _purity(self) -> tuple[np.ndarray, float]:
        """tr ρ² of the probe, which no data enter, and its error."""
        any_row = np.zeros((1, self._simulator.template.columns or 1))
        return self._overlaps(self._parts.probe, Tables.of(any_row, None))

    @cached_property
    def _bound(self) -> Bound:
        probe, accuracy = self._parts.probe, self._simulator.accuracy
        with suppress(BackendError, LimitError):
            exact = ExactBound(probe, accuracy)
            if exact.error < truncation_error(probe):
                return exact
        return FockBound(probe, accuracy)

    def _choices(self, network: Network, tables: Tables) -> list[Choice]:
        """The backends whose error is bounded, in the order to try them."""
        sides = [(network, self._simulator.batch(rows)) for rows in (tables.left, tables.right)]
        choices = [c for c in self._simulator.rank(sides, tables.pairs) if c.backend.bounds_error]
        return sorted(choices, key=lambda c: c.seconds + _EXACTNESS_SECONDS * c.backend.truncates)

    def _overlaps(self, network: Network, tables: Tables) -> tuple[np.ndarray, float]:
        """The Gram matrix, and the most that the method can move an entry."""

        def on_backend(choice: Choice) -> tuple[np.ndarray, float]:
            groups, seconds = [Group(network, network)], choice.seconds / tables.pairs
            evaluator = Overlaps(self._simulator, groups, [choice], entry_seconds=seconds)
            left, right = tables.prepared_by(evaluator)
            error = max(simulation.error for simulation in left.states + right.states)
            gram = evaluator.matrix(left, right, tables.shape).fill()
            return gram, error + truncation_error(network) * choice.backend.truncates

        return try_in_turn(self._choices(network, tables), on_backend)

    def _coherent_kernel(self, rows: Batch, columns: Batch) -> np.ndarray:
        """exp(-|u - u′|²/4), for displacements, where u - u′ is the same at every point."""
        origin = np.zeros(2 * len(self._parts.encoding.outputs))
        mine = np.einsum("nab,nb->na", *self._encodings(rows, origin))
        theirs = np.einsum("nab,nb->na", *self._encodings(columns, origin))
        return np.exp(-cdist(mine, theirs, "sqeuclidean") / 4)

    def _integrated(self, rows: Batch, columns: Batch, is_symmetric: bool) -> np.ndarray:
        """The bound for any encoding, as an integral for each pair."""
        inverses, places = self._encodings(rows, self._bound.centre)
        other_inverses, other_places = self._encodings(columns, self._bound.centre)
        bound = np.empty((rows.size, columns.size))
        first, second = np.indices(bound.shape).reshape(2, -1)
        if is_symmetric:
            first, second = np.triu_indices(rows.size)

        def fill(chunk: slice) -> None:
            i, j = first[chunk], second[chunk]
            paths = Paths.of(inverses[i], other_inverses[j], places[i] - other_places[j])
            bound[i, j] = self._bound(paths)

        thread_map(fill, spans(len(first), max(1, _CHUNK_NUMBERS // self._bound.size)))
        if is_symmetric:
            bound[second, first] = bound[first, second]
        return bound

    def _encodings(self, batch: Batch, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """S⁻¹ = ΩᵀSᵀΩ as (n, 2M, 2M), and the place (n, 2M) that `centre` is carried to."""
        encoding = self._parts.encoding
        states, response = propagate(encoding, batch, encoding.outputs)
        transposed = np.broadcast_to(response.transpose(2, 0, 1), (batch.size, *response.shape[:2]))
        omega = np.kron(np.eye(len(encoding.outputs)), [[0, 1], [-1, 0]])
        return omega.T @ transposed @ omega, states.mean.T + centre @ transposed
