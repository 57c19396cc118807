"""A circuit's kernel beside its classical bound, each with the most that it can be off.

Both are products, over a row's columns and over the groups of modes that no gate joins.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from ...backends import Accuracy, Choice, rank, try_in_turn
from ...backends.gaussian.propagation import propagate
from ...checks import as_pair
from ...circuit.batch import Batch
from ...circuit.instruction import NO_DATA
from ...circuit.network import Network
from ...circuit.structure import factors
from ...errors import DataError, LimitError, SettingsError
from ...kernels import CVKernel
from ...kernels.evaluation.evaluator import Tables
from ...kernels.evaluation.simulator import Simulator
from ...kernels.matrix import TiledMatrix, spans
from ...limits import require_memory
from ...parallel import thread_map
from .bounds import Bound, Paths
from .fock_bound import FockBound
from .photon_bound import PhotonBound
from .probe import Split, split_template
from .rounding import rounding_errors

_TRUNCATION_ERROR = 1e-7
"""What a truncated state is trusted to, whatever was asked: about the root of a rounding error."""

_EXACTNESS_SECONDS = 1.0
"""Truncation widens the margin, so an exact method is worth waiting this much longer for."""

_UNDERFLOW = 1e-290
"""Near the end of the floats, products lose their digits and their errors vanish."""

_CHUNK_NUMBERS = 2**18
_SECONDS_FOR_A_NUMBER = 5e-8


@dataclass(frozen=True)
class Compared:
    """The kernel and its bound (n, m), the most that each can be off, and the probe's purity."""

    kernel: np.ndarray
    bound: np.ndarray
    kernel_error: np.ndarray
    bound_error: np.ndarray
    purity: float

    @property
    def margin(self) -> np.ndarray:
        """The most that their difference can be off."""
        return self.kernel_error + self.bound_error + _UNDERFLOW

    def __mul__(self, other: Compared) -> Compared:
        return Compared(
            self.kernel * other.kernel,
            self.bound * other.bound,
            _product_error(self.kernel, self.kernel_error, other.kernel, other.kernel_error),
            _product_error(self.bound, self.bound_error, other.bound, other.bound_error),
            self.purity * other.purity,
        )


def _product_error(a: np.ndarray, da: np.ndarray, b: np.ndarray, db: np.ndarray) -> np.ndarray:
    return da * (np.abs(b) + db) + np.abs(a) * db


class Comparison:
    """A kernel's circuit, ready for any rows. It ignores the kernel's choice of backend."""

    def __init__(self, kernel: CVKernel, transmissivity: float = 1.0, tol: float = 1e-8) -> None:
        if not (isinstance(transmissivity, Real) and 0 <= float(transmissivity) <= 1):
            raise SettingsError(f"transmissivity must be in [0, 1], but is {transmissivity!r}.")
        self._kernel: CVKernel = kernel
        self._simulator: Simulator = Simulator(kernel.template.folded, None, Accuracy(tol))
        self.split: Split = split_template(kernel.template)
        self._groups: list[_Group] = []
        for (network,) in factors(self.split.with_loss(transmissivity).network):
            if network.outputs:
                self._groups.append(_Group(Split.of(network), Accuracy(tol)))

    def __call__(self, X: Any, Y: Any = None) -> Compared:
        """Matrices between the rows of `X` and `Y`, or among those of `X`."""
        product = None
        for rows, columns in self._settings(X, Y):
            for group in self._groups:
                factor = group.compare(rows, columns)
                product = factor if product is None else product * factor
        if product is None or not product.purity > _UNDERFLOW:
            raise LimitError(
                f"Over all the columns the probe's purity is below {_UNDERFLOW:g}, which is too "
                "small to compute with. Analyse fewer columns at a time."
            )
        return product

    def seconds(self, X: Any, Y: Any = None) -> float:
        """About how long those matrices take."""
        settings = self._settings(X, Y)
        return len(settings) * sum(group.seconds(*settings[0]) for group in self._groups)

    def _settings(self, X: Any, Y: Any) -> list[tuple[Batch, Batch]]:
        """For each run of the circuit, the checked settings of the rows and of the columns."""
        X, Y = as_pair(X, Y)
        if Y is not None:
            Y = self._kernel.circuit_inputs(Y)
        tables = Tables.of(self._kernel.circuit_inputs(X), Y)
        if 0 in tables.shape:
            raise DataError("The witness needs at least one row on each side.")
        pairs = tables.shape[0] * tables.shape[1]
        require_memory(128 * pairs, f"The witness of {pairs:,} pairs", "Use fewer rows.")
        parts = [tables]
        if self._kernel.template.columns is None:
            parts = [tables.columns(span) for span in spans(tables.left.width, 1)]
        settings = []
        for part in parts:
            rows = columns = self._simulator.batch(part.left)
            self._simulator.template.lowered.check(rows)
            if not part.is_symmetric:
                columns = self._simulator.batch(part.right)
                self._simulator.template.lowered.check(columns)
            settings.append((rows, columns))
        return settings


class _Group:
    """Modes that gates join. For a symmetric matrix, `rows` and `columns` are one object."""

    def __init__(self, parts: Split, accuracy: Accuracy) -> None:
        self._parts = parts
        self._accuracy = accuracy

    def compare(self, rows: Batch, columns: Batch) -> Compared:
        network = self._parts.network
        purity, purity_error = self._purity
        rounding = rounding_errors(network, rows)[:, None] + rounding_errors(network, columns)
        if self._parts.only_displaces:
            bound, bound_error = purity * self._coherent_kernel(rows, columns), purity_error
        else:
            bound = self._integrated(rows, columns)
            bound_error = self._truncation_error * self._bound.truncates
        kernel, error = self._overlaps(network, rows, columns)
        return Compared(kernel, bound, rounding + error, rounding + bound_error, purity)

    def seconds(self, rows: Batch, columns: Batch) -> float:
        seconds = self._choices(self._parts.network, rows, columns)[0].seconds
        numbers = 1 if self._parts.only_displaces else self._bound.size
        return seconds + _pair_count(rows, columns) * numbers * _SECONDS_FOR_A_NUMBER

    @property
    def _truncation_error(self) -> float:
        return _TRUNCATION_ERROR * 2 ** (len(self._parts.probe.outputs) - 1)

    @cached_property
    def _purity(self) -> tuple[float, float]:
        """tr ρ² of the probe, and its error."""
        values, error = self._overlaps(self._parts.probe, NO_DATA, NO_DATA)
        return float(values[0, 0]), error

    @cached_property
    def _bound(self) -> Bound:
        if PhotonBound.takes(self._parts.probe):
            return PhotonBound(self._parts.probe)
        return FockBound(self._parts.probe, self._accuracy)

    def _choices(self, network: Network, rows: Batch, columns: Batch) -> list[Choice]:
        """The backends whose error is bounded, in the order to try them."""
        sides = [(network, rows)]
        if columns is not rows:
            sides.append((network, columns))
        choices = rank(None, sides, _pair_count(rows, columns), self._accuracy)
        choices = [choice for choice in choices if choice.backend.bounds_error]
        return sorted(choices, key=lambda c: c.seconds + _EXACTNESS_SECONDS * c.backend.truncates)

    def _overlaps(self, network: Network, rows: Batch, columns: Batch) -> tuple[np.ndarray, float]:
        """The Gram matrix, and the most that the method can move an entry."""

        def on_backend(choice: Choice) -> tuple[np.ndarray, float]:
            left = right = choice.backend.simulate(network, rows, choice.accuracy)
            if columns is not rows:
                right = choice.backend.simulate(network, columns, choice.accuracy)
            tile = left.states.overlaps(right.states, choice.accuracy.tol / 2)
            gram = TiledMatrix((rows.size, columns.size), tile, left is right).fill()
            error = max(left.error, right.error)
            return gram, error + self._truncation_error * choice.backend.truncates

        return try_in_turn(self._choices(network, rows, columns), on_backend)

    def _coherent_kernel(self, rows: Batch, columns: Batch) -> np.ndarray:
        """exp(-|u - u′|²/4), for displacements, where u - u′ is the same at every point."""
        origin = np.zeros(2 * len(self._parts.encoding.outputs))
        mine = np.einsum("nab,nb->na", *self._encodings(rows, origin))
        theirs = np.einsum("nab,nb->na", *self._encodings(columns, origin))
        return np.exp(-cdist(mine, theirs, "sqeuclidean") / 4)

    def _integrated(self, rows: Batch, columns: Batch) -> np.ndarray:
        """The bound for any encoding, as an integral for each pair."""
        inverses, places = self._encodings(rows, self._bound.centre)
        other_inverses, other_places = self._encodings(columns, self._bound.centre)
        bound = np.empty((rows.size, columns.size))
        first, second = np.indices(bound.shape).reshape(2, -1)
        if columns is rows:
            first, second = np.triu_indices(rows.size)

        def fill(chunk: slice) -> None:
            i, j = first[chunk], second[chunk]
            paths = Paths.of(inverses[i], other_inverses[j], places[i] - other_places[j])
            bound[i, j] = self._bound(paths)

        thread_map(fill, spans(len(first), max(1, _CHUNK_NUMBERS // self._bound.size)))
        if columns is rows:
            bound[second, first] = bound[first, second]
        return bound

    def _encodings(self, batch: Batch, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """S⁻¹ = ΩᵀSᵀΩ as (n, 2M, 2M), and the place (n, 2M) that `centre` is carried to."""
        encoding = self._parts.encoding
        states, response = propagate(encoding, batch, encoding.outputs)
        transposed = np.broadcast_to(response.transpose(2, 0, 1), (batch.size, *response.shape[:2]))
        omega = np.kron(np.eye(len(encoding.outputs)), [[0, 1], [-1, 0]])
        return omega.T @ transposed @ omega, states.mean.T + centre @ transposed


def _pair_count(rows: Batch, columns: Batch) -> int:
    if columns is rows:
        return rows.size * (rows.size + 1) // 2
    return rows.size * columns.size
