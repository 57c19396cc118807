"""One block of a matrix-product state: how two are merged, and how one is split again.

A block Θ[α, n, β] is the whole state, with the Schmidt vectors α and β of the cuts to either side
standing for all the other modes. With Λ the Schmidt coefficients between two neighbours,

    Θ[α, n, m, β] = Σ_γ Θ[α, n, γ] Λ_γ⁻¹ Θ′[γ, m, β].

The way back is a singular value decomposition XΛY, which gives Θ′ = ΛY and the first block as ΘY†
(Vidal, Phys. Rev. Lett. 91, 147902 (2003); Hastings, J. Math. Phys. 50, 095207 (2009)).
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import svd

from ..errors import LimitError
from ..limits import MPS_BOND, require_memory
from .fock.basis import distinct_rows, group_maxima, peak_weights, significant
from .fock.vectors import Vectors, join_vectors
from .loops.mps import product_entries
from .packing import spread

_LARGEST_SIDE = 6 * MPS_BOND
_SMALLEST_COEFFICIENT = 1e-14
"""Stands in for a Schmidt coefficient of 0, so that Λ can be divided out again."""


@dataclass(frozen=True, eq=False)
class Block:
    """The entries of Θ that matter, for a batch of B states. B is 1 until data reach the block.

    Attributes
    ----------
    support : (E, 3) or (E, 4)
        Each entry's α, the photon numbers of one or two modes, and β.
    values : (E, B)
    schmidt : (left bond, B)
        The coefficients of the cut to its left.
    """

    support: np.ndarray
    values: np.ndarray
    schmidt: np.ndarray

    @property
    def modes(self) -> int:
        return self.support.shape[1] - 2

    @property
    def most_photons(self) -> int:
        return int(self.support[:, 1:-1].max())

    def take(self, index: slice | np.ndarray) -> Block:
        """Some of the states."""
        return Block(self.support, self.values[:, index], self.schmidt[:, index])

    @staticmethod
    def join(parts: Sequence[Block]) -> Block:
        """One batch after another."""
        support, values = join_vectors([Vectors(part.support, part.values) for part in parts])
        bond = max(len(part.schmidt) for part in parts)
        schmidt = []
        for part in parts:
            missing = (0, bond - len(part.schmidt)), (0, 0)
            schmidt.append(np.pad(part.schmidt, missing, constant_values=_SMALLEST_COEFFICIENT))
        return Block(support, values, np.hstack(schmidt))

    def select(self, entries: np.ndarray) -> Block:
        """Some of the entries."""
        return replace(self, support=self.support[entries], values=self.values[entries])

    def divided(self) -> np.ndarray:
        """The entries (E, B) of Λ⁻¹Θ."""
        return self.values * (1 / self.schmidt)[self.support[:, 0]]

    def envelope(self) -> np.ndarray:
        """For each entry, the most that any state weighs there or at any higher indices.

        An entry that is small by accident may well be large in the other state of an overlap.
        """
        places = tuple(self.support.T)
        peaks = np.zeros(self.support.max(axis=0) + 1)
        peaks[places] = peak_weights(self.values)
        falling = np.flip(peaks)
        for axis in range(peaks.ndim):
            np.maximum.accumulate(falling, axis, out=falling)
        return peaks[places]

    def merged(self, right: Block, amplitude: float) -> Block:
        """This block of one mode and the next as one, less entries of this norm in all."""
        count = max(self.values.shape[1], right.values.shape[1])
        bond = len(right.schmidt)
        heights, first, first_links = _by_bond(self.support, spread(self.values, count), bond)
        turned = np.roll(right.support, -1, axis=1)
        widths, second, second_links = _by_bond(turned, spread(right.divided(), count), bond)
        _require_weak_entanglement(min(len(heights), len(widths)), _LARGEST_SIDE)

        # By the triangle inequality, no state has a larger entry than this.
        bounds = np.abs(first).max(axis=2) @ np.abs(second).max(axis=2).T
        kept, _ = significant(bounds.ravel() ** 2, amplitude**2)
        require_memory(16 * len(kept) * count, "Merging two modes", "Use weaker gates.")
        rows, columns = np.divmod(kept, len(widths))
        links = np.minimum(first_links[rows], second_links[columns])
        values = product_entries(first, second, rows, columns, links)
        return Block(np.hstack([heights[rows], widths[columns]]), values, self.schmidt)

    def split(self, amplitude: float) -> tuple[Block, Block]:
        """This block of two modes as two, with the bond between them as short as it may be."""
        heights, rows = distinct_rows(self.support[:, :2])
        widths, columns = distinct_rows(self.support[:, 2:])
        _require_weak_entanglement(min(len(heights), len(widths)), _LARGEST_SIDE)
        shape = self.values.shape[1], len(heights), len(widths)
        require_memory(48 * math.prod(shape), "Splitting two modes", "Use weaker gates.")
        matrices = np.zeros(shape, complex)
        matrices[:, rows, columns] = self.values.T
        coefficients, vectors = _right_singular(matrices, amplitude**2 / 4)
        beyond = np.cumsum(coefficients[:, ::-1] ** 2, axis=1).max(axis=0)
        bond = max(int((beyond > amplitude**2 / 2).sum()), 1)
        _require_weak_entanglement(bond, MPS_BOND)

        schmidt = np.maximum(coefficients[:, :bond], _SMALLEST_COEFFICIENT)
        vectors, labels = vectors[:, :bond], np.arange(bond)[:, None]
        first = _entries(matrices @ vectors.conj().swapaxes(1, 2), heights, labels, amplitude / 2)
        second = _entries(schmidt[..., None] * vectors, labels, widths, amplitude / 2)
        return Block(*first, self.schmidt), Block(*second, schmidt.T)


def _by_bond(
    support: np.ndarray, values: np.ndarray, bond: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Entries as vectors along the bond in the support's last column.

    Returns the other two indices (H, 2), the vectors (H, bond, B), and where each one ends.
    """
    labels, places = distinct_rows(support[:, :2])
    vectors = np.zeros((len(labels), bond, values.shape[1]), complex)
    vectors[places, support[:, 2]] = values
    return labels, vectors, group_maxima(support[:, 2] + 1, places, len(labels))


def _entries(
    matrices: np.ndarray, row_labels: np.ndarray, column_labels: np.ndarray, amplitude: float
) -> tuple[np.ndarray, np.ndarray]:
    """The support and the values of matrices (B, rows, columns), less this norm."""
    values = np.ascontiguousarray(matrices.reshape(len(matrices), -1).T)
    kept, _ = significant(peak_weights(values), amplitude**2)
    rows, columns = np.divmod(kept, len(column_labels))
    return np.hstack([row_labels[rows], column_labels[columns]]), values[kept]


def _right_singular(matrices: np.ndarray, weight: float) -> tuple[np.ndarray, np.ndarray]:
    """Singular values (B, K) and right singular vectors (B, K, N).

    Each matrix goes without its lightest rows, and its lightest columns, up to this weight. Most
    states are far fainter than the batch's brightest, so that saves most of the work.
    """
    count, height, width = matrices.shape
    squares = matrices.real**2 + matrices.imag**2
    all_rows = _is_needed(squares.sum(axis=2), weight)
    all_columns = _is_needed(squares.sum(axis=1), weight)
    values = np.zeros((count, min(height, width)))
    vectors = np.zeros((count, min(height, width), width), complex)
    for index, (rows, columns) in enumerate(zip(all_rows, all_columns, strict=True)):
        matrix = matrices[index, rows][:, columns]
        try:
            _, found, right = np.linalg.svd(matrix, full_matrices=False)
        except np.linalg.LinAlgError:  # LAPACK's quick routine now and then fails to converge.
            _, found, right = svd(matrix, full_matrices=False, lapack_driver="gesvd")
        values[index, : len(found)] = found
        vectors[index][: len(found), columns] = right
    return values, vectors


def _is_needed(weights: np.ndarray, allowed: float) -> np.ndarray:
    """For each row of weights, False for the least of them, which add up to `allowed` at most."""
    order = np.argsort(weights, axis=1)
    totals = np.empty_like(weights)
    np.put_along_axis(totals, order, np.cumsum(np.sort(weights, axis=1), axis=1), axis=1)
    return totals > allowed


def _require_weak_entanglement(size: int, most: int) -> None:
    if size > most:
        raise LimitError(
            "the modes are too entangled for a matrix-product state, whose limit is "
            f"{MPS_BOND} Schmidt vectors at a cut. Use fewer layers, weaker gates or a larger tol."
        )
