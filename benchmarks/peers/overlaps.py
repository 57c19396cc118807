"""Gram matrices in NumPy, from the states that a peer returns."""

from functools import cache
from itertools import combinations, product

import numpy as np
from scipy.linalg import blas, lapack


def by_strips(count, strip, pairs=8192):
    """A symmetric matrix from `strip(rows, columns)`, on the upper triangle, in cache."""
    gram, top = np.empty((count, count)), 0
    while top < count:
        rows = slice(top, top + max(1, pairs // (count - top)))
        gram[rows, top:] = block = strip(rows, slice(top, None))
        gram[top:, rows] = block.T
        top = rows.stop
    return gram


def eliminate(matrix, pivots):
    """Symmetric elimination in place, on lower rows whose entries are arrays over the pairs.

    Returns the determinant of the leading block, and leaves the rest as its Schur complement.
    """
    determinant = 1.0
    for pivot in range(pivots):
        determinant = determinant * matrix[pivot][pivot]
        inverse = 1 / matrix[pivot][pivot]
        for a in range(pivot + 1, len(matrix)):
            ratio = matrix[a][pivot] * inverse
            for b in range(pivot + 1, a + 1):
                matrix[a][b] = matrix[a][b] - ratio * matrix[b][pivot]
    return determinant


def _summed(matrices, rows, columns):
    return [
        list(row[: a + 1, rows, None] + row[: a + 1, None, columns])
        for a, row in enumerate(matrices)
    ]


def gaussian(means, covariances):
    """Elimination of V + V′, bordered by the difference of the means."""
    size = means.shape[1]
    means, covariances = means.T.copy(), covariances.transpose(1, 2, 0).copy()

    def strip(rows, columns):
        matrix = _summed(covariances, rows, columns)
        matrix.append([*(means[:, rows, None] - means[:, None, columns]), 0.0])
        determinant = eliminate(matrix, size)
        return np.exp(matrix[-1][-1] / 2) * np.sqrt(2**size / determinant)

    return by_strips(means.shape[1], strip)


def banded(means, bands):
    """One Cholesky factorisation for each pair, of bands (n, width + 1, R) in LAPACK's form."""
    bands = np.asfortranarray(bands.transpose(1, 2, 0) / 2)

    def strip(rows, columns):
        shifts = means[columns] - means[rows.start]
        diagonals = np.empty(shifts.shape)
        for k, band in enumerate(bands[..., columns].T):
            root, _ = lapack.dpbtrf(bands[..., rows.start] + band.T, lower=1, overwrite_ab=1)
            shifts[k], diagonals[k] = blas.dtbsv(len(root) - 1, root, shifts[k], lower=1), root[0]
        return np.exp(-np.square(shifts).sum(axis=1) / 4 - np.log(diagonals).sum(axis=1))[None]

    return by_strips(len(means), strip, pairs=1)


def hafnian(entry, size):
    """The sum over all pairings of `size` things, with ``entry(a, b)`` for a pair a > b."""
    entry = cache(entry)

    @cache
    def among(rest):
        if len(rest) == 2:
            return entry(rest[1], rest[0])
        first, *others = rest
        return sum(entry(a, first) * among(tuple(b for b in others if b != a)) for a in others)

    return among(tuple(range(size)))


def heralded(covariances, modes):
    """Undisplaced states, all q before all p, whose modes after `modes` each herald one photon.

    A herald brings two variables, z and its conjugate. Eliminating the other modes leaves a matrix
    of those variables, and the overlap is its hafnian.
    """
    everything = np.arange(covariances.shape[1]).reshape(2, -1)
    kept, tapped = everything[:, :modes].ravel(), everything[:, modes:].T.ravel()
    size, count = len(kept), len(tapped)
    inverse = np.linalg.inv(covariances[:, tapped[:, None], tapped] + np.eye(count))
    cross = covariances[:, kept[:, None], tapped]
    gain = cross @ inverse
    rest = covariances[:, kept[:, None], kept] - gain @ cross.swapaxes(1, 2)
    to_complex = np.kron(np.eye(count // 2), [[1, 1j], [1, -1j]])
    own = to_complex @ (np.eye(count) / 2 - inverse) @ to_complex.T
    rest, own, gain = rest.transpose(1, 2, 0).copy(), own.transpose(1, 2, 0).copy(), gain.T.copy()
    chances = hafnian(lambda a, b: own[a, b], count).real

    def strip(rows, columns):
        matrix = _summed(rest, rows, columns)
        for k, coupling in enumerate([*gain[:, :, rows, None], *-gain[:, :, None, columns]]):
            matrix.append([*coupling, *[0.0] * (k + 1)])
        determinant = eliminate(matrix, size)

        def real(a, b):
            return matrix[size + max(a, b)][size + min(a, b)]

        def entry(a, b):
            (q, s), (r, t) = ((k - k % 2, (-1) ** k) for k in (a, b))
            value = (
                real(q, r)
                - s * t * real(q + 1, r + 1)
                + 1j * (s * real(q + 1, r) + t * real(q, r + 1))
            )
            if a < count:
                value += own[a, b, rows, None]
            elif b >= count:
                value += own[a - count, b - count, columns]
            return value

        scale = np.sqrt(2**size / determinant) / np.outer(chances[rows], chances[columns])
        return scale * hafnian(entry, 2 * count).real

    return by_strips(len(covariances), strip, pairs=4096)


def permanents(mode_functions, transmissivity):
    """Single photons (rows, modes, N) with equal loss: a sum over which of them survive."""
    functions = mode_functions.transpose(2, 0, 1).copy()
    photons, lost = len(functions), 1 - transmissivity

    def strip(rows, columns):
        inner = [[a[rows].conj() @ b[columns].T for b in functions] for a in functions]
        minors, total = {((), ()): 1.0}, lost ** (2 * photons)
        for count in range(1, photons + 1):
            subsets = list(combinations(range(photons), count))
            smaller, minors = minors, {}
            for mine, theirs in product(subsets if lost else subsets[:1], subsets):
                minors[mine, theirs] = sum(
                    inner[mine[-1]][b] * smaller[mine[:-1], theirs[:k] + theirs[k + 1 :]]
                    for k, b in enumerate(theirs)
                )
            weight = (transmissivity**count * lost ** (photons - count)) ** 2
            if weight:
                total = total + weight * sum(m.real**2 + m.imag**2 for m in minors.values())
        return total

    return by_strips(len(mode_functions), strip, pairs=2048)


def kets(states):
    """|⟨ψ|ψ′⟩|², for NumPy arrays or PyTorch tensors."""
    vectors = states.reshape(len(states), -1)
    products = vectors.conj() @ vectors.T
    return products.real**2 + products.imag**2


def fock(states, pure):
    """One matrix product, without the entries that are zero in every state."""
    vectors = states.reshape(len(states), -1)
    if not (occupied := vectors.any(axis=0)).all():
        vectors = vectors[:, occupied]
    if pure:
        return kets(vectors)
    parts = vectors.real + vectors.imag
    return parts @ parts.T


def merged_displacements(gates):
    """Xgate then Zgate as the one Dgate that a peer's user would write."""
    for name, args, modes in gates:
        if name == "Xgate":
            _, (p,), _ = next(gates)
            yield "Dgate", [np.hypot(args[0], p) / 2, np.arctan2(p, args[0])], modes
        else:
            yield name, args, modes
