"""States in the number basis, stored on just the basis states that they occupy."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...limits import require_memory
from ...parallel import thread_map
from ..base import Moments, Power, States, Tile, TilePullback
from ..hermite import wigner_on_grid
from ..packing import inner
from . import vectors
from .basis import distinct_rows, find_rows, group_maxima, peak_weights, significant
from .fidelities import fidelities
from .moments import quadrature_moments
from .staircase import Ladders, Staircase, row_blocks
from .vectors import MEMORY_ADVICE, Vectors, join_vectors

_FOR_SLOPES = 1e-5
"""An entry of weight w has a slope of up to √w, so gradients keep far smaller entries."""

EntriesPullback = Callable[[slice, np.ndarray], np.ndarray]
"""From some states' cotangent by their density matrices' entries, that by their own numbers."""


@dataclass(frozen=True, eq=False)
class FockStates(States):
    """Kets or density matrices as vectors, so that overlaps are one matrix product.

    Attributes
    ----------
    support : (F, M) if `pure`, else (F, 2M)
        The photon numbers of each amplitude, or those of each entry's row and then column.
    values : (n, F)
        Amplitudes; or entries of Re ρ + Im ρ, a real matrix with the same inner products.

    Mixed states may be `LowRankStates`, so call `mixed` before reading their attributes.
    """

    support: np.ndarray
    values: np.ndarray
    pure: bool

    @staticmethod
    def from_densities(basis: np.ndarray, densities: np.ndarray, tol: float | None) -> FockStates:
        """From matrices (D, D, n), less entries whose norm together is under `tol`, if given."""
        values = (densities.real + densities.imag).reshape(len(basis) ** 2, -1)
        kept = np.arange(len(values))
        if tol is not None:
            kept, _ = significant(peak_weights(values), tol**2)
        rows, columns = np.divmod(kept, len(basis))
        return FockStates(np.hstack([basis[rows], basis[columns]]), values[kept].T, pure=False)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def nbytes(self) -> int:
        return self.support.nbytes + self.values.nbytes

    def take(self, index: slice | np.ndarray) -> FockStates:
        return FockStates(self.support, self.values.T[:, index].T, self.pure)

    @classmethod
    def join(cls, batches: Sequence[FockStates]) -> FockStates:
        """One batch after another, in the smallest form that all of them have."""
        if len(batches) == 1:
            return batches[0]
        if any(batch.purification() is None for batch in batches):
            batches = [batch.mixed() for batch in batches]
        most_general = next((batch for batch in batches if not batch.pure), batches[0])
        return most_general._joined_alike(batches)

    def _joined_alike(self, batches: Sequence[FockStates]) -> FockStates:
        """Batches that can all take this one's form."""
        support, values = join_vectors([Vectors(b.support, b.values.T) for b in batches])
        return FockStates(support, values.T, self.pure)

    def purification(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Kets A (n, F, R) and transmissivities (n, M), if the states are AA† after that loss."""
        if not self.pure:
            return None
        return self.values[..., None], np.ones((len(self), self.support.shape[1]))

    def mixed(self) -> FockStates:
        """The states as entries of their density matrices."""
        entries, _ = self._entries(None, 0.0)
        return FockStates(entries.support, entries.values.T, pure=False)

    def densities(self) -> tuple[np.ndarray, np.ndarray]:
        """Number states (D, M) in rising order, and the density matrices (n, D, D) on them."""
        mixed = self.mixed()
        sides = np.split(mixed.support, 2, axis=1)
        basis = np.unique(distinct_rows(np.concatenate(sides))[0], axis=0)
        size = 64 * len(self) * len(basis) ** 2
        require_memory(size, "Making dense density matrices", MEMORY_ADVICE)
        rows, columns = (find_rows(basis, side) for side in sides)
        halves = np.zeros((len(self), len(basis), len(basis)))
        halves[:, rows, columns] = mixed.values / 2
        return basis, (1 + 1j) * halves + (1 - 1j) * halves.swapaxes(1, 2)

    def populations(self) -> tuple[np.ndarray, np.ndarray]:
        """Number states (D, M), and the probability (n, D) of each."""
        if self.pure:
            return self.support, np.abs(self.values) ** 2
        rows, columns = np.split(self.support, 2, axis=1)
        diagonal = (rows == columns).all(axis=1)
        return rows[diagonal], self.values[:, diagonal]

    def probabilities(self, patterns: np.ndarray) -> np.ndarray:
        basis, populations = self.populations()
        places = find_rows(basis, patterns)
        return np.where(places >= 0, np.maximum(populations[:, places], 0), 0.0)

    def moments(self) -> Moments:
        purification = self.purification()
        if purification is not None:
            kets, transmissivities = purification

            def entries(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
                places = find_rows(self.support, columns)
                return inner(kets[:, places], kets) * (places >= 0)

            return quadrature_moments(self.support, entries, transmissivities)

        def value(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
            places = find_rows(self.support, np.hstack([rows, columns]))
            return self.values[:, places] * (places >= 0)

        def from_values(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
            return ((1 + 1j) * value(rows, columns) + (1 - 1j) * value(columns, rows)) / 2

        basis, _ = distinct_rows(np.concatenate(np.split(self.support, 2, axis=1)))
        return quadrature_moments(basis, from_values, np.ones((len(self), basis.shape[1])))

    def power(self, exponent: int, tol: float) -> Power:
        if self.pure:
            return Power.of(self, np.ones(len(self)))

        def raise_block(rows: slice) -> tuple[FockStates, np.ndarray]:
            basis, densities = self.take(rows).densities()
            norms = np.linalg.norm(densities, axis=(1, 2), keepdims=True)  # Against underflow.
            raised = np.linalg.matrix_power(densities / norms, exponent)
            traces = np.einsum("naa->n", raised).real
            unit = FockStates.from_densities(basis, raised.transpose(1, 2, 0) / traces, tol)
            return unit, traces * norms.ravel() ** exponent

        basis, _ = self.populations()
        blocks = thread_map(raise_block, row_blocks(len(self), 2 * len(basis) ** 2))
        parts, traces = zip(*blocks, strict=True)
        return Power.of(FockStates.join(parts), np.concatenate(traces))

    def wigner(self, q: np.ndarray, p: np.ndarray) -> np.ndarray:
        each = (self.take(slice(k, k + 1)) for k in range(len(self)))
        return np.array([wigner_on_grid(state, q, p) for state in each])

    def overlaps(self, other: FockStates, tol: float) -> Tile:
        (rows, _), (columns, _) = self._both_as_vectors(other, tol / 8, for_slopes=False)
        return vectors.overlaps(rows, columns, tol)

    def fidelities(self, other: FockStates, tol: float) -> Tile:
        return fidelities(self, other, tol)

    def overlap_pullback(self, other: FockStates, tol: float) -> TilePullback:
        both = self._both_as_vectors(other, tol * _FOR_SLOPES, for_slopes=True)
        (rows, reverse_rows), (columns, reverse_columns) = both
        by_vectors = vectors.pullback(rows, columns, tol / 8)

        def pull(rows: slice, columns: slice, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            if other is self and rows == columns:  # The same states twice need reversing but once.
                both = reverse_rows(rows, by_vectors(rows, rows, weights + weights.T)[0])
                return both, np.zeros_like(both)
            by_rows, by_columns = by_vectors(rows, columns, weights)
            return reverse_rows(rows, by_rows), reverse_columns(columns, by_columns)

        return pull

    def _both_as_vectors(
        self, other: FockStates, tol: float, for_slopes: bool
    ) -> tuple[tuple[Vectors, EntriesPullback], tuple[Vectors, EntriesPullback]]:
        """Both batches as kets, or else both as the entries that matter to their overlaps."""

        def convert(states: FockStates, partner: FockStates) -> tuple[Vectors, EntriesPullback]:
            if self.pure and other.pure:
                return Vectors(states.support, states.values.T), _unchanged
            return states._entries(partner, tol, for_slopes)

        mine = convert(self, other)
        return mine, mine if other is self else convert(other, self)

    def _population_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """Number states (D, M), and for each a u such that |ρ[a, b]|² ≤ u[a] u[b] in every state.

        The largest populations would do. But stored entries may lack a faint population whose
        row they keep, or have rounded it to 0, so each of them raises u as far as it needs.
        """
        if self.purification() is not None:
            basis, populations = self.populations()
            return basis, populations.max(axis=0)
        basis, places = distinct_rows(np.concatenate(np.split(self.support, 2, axis=1)))
        others = np.roll(places, len(self.support))  # Each entry counts for its row and its column.
        sizes = np.tile(np.sqrt(peak_weights(self.values.T)), 2)
        diagonal = group_maxima(sizes * (places == others), places, len(basis))
        divisors = np.maximum(diagonal[others], sizes) + np.finfo(float).tiny
        return basis, group_maxima(sizes**2 / divisors, places, len(basis))

    def _entries(
        self, partner: FockStates | None, tol: float, for_slopes: bool = False
    ) -> tuple[Vectors, EntriesPullback]:
        """The density matrices, less entries that add under `tol` to overlaps with `partner`."""
        purification = self.purification()
        if purification is None:
            return Vectors(self.support, self.values.T), _unchanged
        kets, transmissivities = purification
        seen_through = transmissivities
        if for_slopes and not self.pure:  # A transmissivity of 1 has a slope too.
            seen_through = np.minimum(transmissivities, 0.99)
        ladders = Ladders(self.support, np.flatnonzero((seen_through < 1).any(axis=0)))
        peaks = importance = ladders.padded(inner(kets, kets).real.max(axis=0))
        if partner is not None:
            basis, bounds = partner._population_bounds()
            places = find_rows(basis, ladders.basis)
            theirs = bounds[places] * (places >= 0)
            if for_slopes:  # These states may be about to grow where only the partner is now.
                peaks = np.maximum(peaks, theirs)
            importance = np.sqrt(peaks * ladders.most_seen(theirs, seen_through))
        staircase = Staircase(ladders, kets, transmissivities, importance, tol)

        def reverse(rows: slice, cotangent: np.ndarray) -> np.ndarray:
            by_kets, by_transmissivity = staircase.pull_back(rows, cotangent.T)
            by_kets = np.ascontiguousarray(by_kets).reshape(len(cotangent), -1).view(float)
            return by_kets if self.pure else np.hstack([by_kets, by_transmissivity])

        return Vectors(staircase.support, staircase.values), reverse


def _unchanged(rows: slice, cotangent: np.ndarray) -> np.ndarray:
    return cotangent
