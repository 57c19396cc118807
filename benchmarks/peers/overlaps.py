"""Gram matrices in NumPy, from the states that a peer returns."""

import numpy as np


def by_strips(count, strip, pairs=8192):
    """A symmetric matrix from `strip(rows, columns)`, on the upper triangle, in cache."""
    gram, top = np.empty((count, count)), 0
    while top < count:
        rows = slice(top, top + max(1, pairs // (count - top)))
        gram[rows, top:] = block = strip(rows, slice(top, None))
        gram[top:, rows] = block.T
        top = rows.stop
    return gram


def gaussian(means, covariances):
    """Symmetric elimination of V + V′, with one array over the pairs for each entry."""
    size = means.shape[1]
    means, covariances = means.T.copy(), covariances.transpose(1, 2, 0).copy()

    def strip(rows, columns):
        total = {
            (a, b): covariances[a, b, rows, None] + covariances[a, b, None, columns]
            for a in range(size)
            for b in range(a + 1)
        }
        shift = [mean[rows, None] - mean[None, columns] for mean in means]
        determinant, quadratic = 1.0, 0.0
        for pivot in range(size):
            inverse = 1 / total[pivot, pivot]
            determinant = determinant * total[pivot, pivot]
            quadratic = quadratic + shift[pivot] * shift[pivot] * inverse
            for a in range(pivot + 1, size):
                ratio = total[a, pivot] * inverse
                shift[a] -= ratio * shift[pivot]
                for b in range(pivot + 1, a + 1):
                    total[a, b] -= ratio * total[b, pivot]
        return np.exp(-quadratic / 2) * np.sqrt(2**size / determinant)

    return by_strips(means.shape[1], strip)


def fock(states, pure):
    """One matrix product, without the entries that are zero in every state."""
    vectors = states.reshape(len(states), -1)
    if not (occupied := vectors.any(axis=0)).all():
        vectors = vectors[:, occupied]
    if pure:
        products = vectors.conj() @ vectors.T
        return products.real**2 + products.imag**2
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
