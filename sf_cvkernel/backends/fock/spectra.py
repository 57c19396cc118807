"""Eigenvalues and real eigenvectors of the generators that the gates exponentiate.

A gate built as V e^{itλ} Vᵀ is unitary to rounding at any size. The usual recurrences for
its matrix elements are not: a displacement by 4 is off by 1e6 at 80 levels.
"""

from collections.abc import Callable
from functools import cache, wraps
from typing import TypeVar

import numpy as np
from scipy.linalg import eigh_tridiagonal

from .phase_loops import powers

Spectrum = tuple[np.ndarray, np.ndarray]

Solution = TypeVar("Solution")


def _cached_up_to(largest: int) -> Callable[[Callable[[int], Solution]], Callable[[int], Solution]]:
    """Keep the solutions of small problems: under 100 MB for each generator."""

    def decorate(solve: Callable[[int], Solution]) -> Callable[[int], Solution]:
        cached = cache(solve)
        return wraps(solve)(lambda size: cached(size) if size <= largest else solve(size))

    return decorate


def _tridiagonal(couplings: np.ndarray) -> Spectrum:
    values, vectors = eigh_tridiagonal(np.zeros(len(couplings) + 1), couplings)
    return values, np.ascontiguousarray(vectors)


@_cached_up_to(1536)
def position(levels: int) -> Spectrum:
    """q = a + a†."""
    return _tridiagonal(np.sqrt(np.arange(1.0, levels)))


@_cached_up_to(1536)
def pair_creation(levels: int) -> Spectrum:
    """(a² + a†²)/2, which couples the even levels and the odd ones separately."""
    values, vectors = np.empty(levels), np.zeros((levels, levels))
    for parity in (0, 1):
        n = np.arange(parity, levels, 2.0)[1:]
        values[parity::2], vectors[parity::2, parity::2] = _tridiagonal(np.sqrt(n * (n - 1)) / 2)
    return values, vectors


@_cached_up_to(320)
def exchange(photons: int) -> np.ndarray:
    """Eigenvectors of ab† + a†b on the states |N - n, n⟩, for eigenvalues -N, 2 - N, ..., N."""
    n = np.arange(1.0, photons + 1)
    return _tridiagonal(np.sqrt(n * n[::-1]))[1]


def phases(angles: np.ndarray) -> np.ndarray:
    """exp(i · angles), several times quicker than the complex exponential."""
    result = np.empty(np.shape(angles), complex)
    np.cos(angles, out=result.real)
    np.sin(angles, out=result.imag)
    return result


def multiples(counts: np.ndarray, angle: np.ndarray) -> np.ndarray:
    """exp(i · count · angle) as (counts, B), for whole counts."""
    return powers(counts, phases(angle))


def real_product(matrix: np.ndarray, data: np.ndarray) -> np.ndarray:
    """A real matrix on the first axis of a complex array, at half the cost of a complex one."""
    flat = np.ascontiguousarray(data).reshape(len(data), -1).view(np.float64)
    return (matrix @ flat).view(complex).reshape(len(matrix), *data.shape[1:])


def exponential(
    vectors: np.ndarray, factors: np.ndarray, columns: int
) -> Callable[[np.ndarray], np.ndarray]:
    """V diag(factors) Vᵀ, for factors (P, B), as a map on arrays (columns, R, B)."""
    inputs = vectors[:columns].T
    matrices: list[np.ndarray] = []

    def action(data: np.ndarray) -> np.ndarray:
        rows = factors.shape[1]
        if not matrices and data[0].size <= 2 * columns * rows:
            return real_product(vectors, real_product(inputs, data) * factors[:, None])
        if not matrices:  # So many vectors share each matrix that building it pays.
            built = real_product(vectors, inputs[:, :, None] * factors[:, None])
            matrices.append(np.ascontiguousarray(built.transpose(2, 0, 1)))
        if rows == 1:
            return (matrices[0][0] @ data.reshape(columns, -1)).reshape(-1, *data.shape[1:])
        return (matrices[0] @ np.ascontiguousarray(data.transpose(2, 0, 1))).transpose(1, 2, 0)

    return action
