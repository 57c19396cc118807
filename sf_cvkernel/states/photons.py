"""Number states sent through a Gaussian channel, with exact overlaps and no cutoff.

On unnormalised coherent states, |z⟩⟨w̄| acts as a Gaussian with vacuum covariance, the
complex mean (q, p) = (z + w, i(w - z)) and trace e^{zw}; and |n⟩⟨n| is n! times its term in
zⁿwⁿ. So an overlap is the Gaussian one times a loop hafnian of

    A = swap - CᵀS⁻¹C,   b = -CᵀS⁻¹δ,

over n! n′!, where C holds the response of δ to each z and w. For pure states the hafnian
is the squared modulus of one that is half the size.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ..errors import BackendError
from .base import States, Tile, product
from .gaussian import (
    SAFE_CONDITION,
    GaussianStates,
    lower_rows,
    pack,
    spread,
    take_shared,
    tiles,
    whitened,
)
from .hafnians import Order, Recurrence, estimated_terms, recurrence
from .loops import photons as photon_loop

MOST_IN_ONE_MODE = 10
"""The recurrence cancels digits as photons pile up: about 1e-12 is lost at this number."""

MOST_TERMS = 3e5


@dataclass(frozen=True, eq=False)
class PhotonStates(States):
    """The states that a Gaussian channel makes of a number state.

    Attributes
    ----------
    gaussian
        What the channel makes of vacuum.
    response : (2P, 2M, n or 1)
        How the output means change with the q and p of each input that holds photons.
    photons
        The photon number in each of those P inputs.
    pure
        Whether the channel is unitary.
    """

    gaussian: GaussianStates
    response: np.ndarray
    photons: tuple[int, ...]
    pure: bool

    def __len__(self) -> int:
        return len(self.gaussian)

    @property
    def nbytes(self) -> int:
        return self.gaussian.nbytes + self.response.nbytes

    def take(self, index: slice | np.ndarray) -> PhotonStates:
        response = take_shared(self.response, index)
        return replace(self, gaussian=self.gaussian.take(index), response=response)

    @classmethod
    def join(cls, batches: Sequence[PhotonStates]) -> PhotonStates:
        return replace(
            batches[0],
            gaussian=GaussianStates.join([batch.gaussian for batch in batches]),
            response=np.concatenate([spread(b.response, len(b)) for b in batches], axis=-1),
        )

    def overlaps(self, other: PhotonStates, tol: float) -> Tile:
        return product(self.overlap_factors([(self, other)], 1, tol))

    @classmethod
    def overlap_factors(
        cls, pairs: Sequence[tuple[PhotonStates, PhotonStates]], columns: int, tol: float
    ) -> list[Tile]:
        factors = []
        for left, right in pairs:
            if max(left.gaussian.condition, right.gaussian.condition) > SAFE_CONDITION / 100:
                raise BackendError("Photons squeezed by more than about 35 dB cannot be simulated.")
            if left.gaussian.root.shape[-1] == right.gaussian.root.shape[-1] == 1:
                factors += _displaced(left, right, columns)
            else:
                parts = (
                    (left.column(k, columns), right.column(k, columns)) for k in range(columns)
                )
                factors += [_general(*part) for part in parts]
        return factors


def _hafnian(left: PhotonStates, right: PhotonStates) -> tuple[Recurrence, bool, float]:
    """The steps to take, whether to square their result, and 1/(n! n′!)."""
    pure, photons = left.pure and right.pure, left.photons + right.photons
    weight = 1 / math.prod(map(math.factorial, photons))
    return recurrence(hafnian_order(photons, pure)), pure, weight


def _general(left: PhotonStates, right: PhotonStates) -> Tile:
    quadratures = len(left.gaussian.mean)
    steps, pure, weight = _hafnian(left, right)
    size, layout, entries = _tables(quadratures, len(left.photons), len(right.photons), pure)
    mine, theirs = (s.response.reshape(-1, s.response.shape[-1]) for s in (left, right))
    rows = [lower_rows(left.gaussian), mine, 0 * theirs[:, :1], left.gaussian.mean]
    columns = [lower_rows(right.gaussian), 0 * mine[:, :1], -theirs, -right.gaussian.mean]
    settings = quadratures, size, layout, entries, steps.ends, steps.terms, pure, weight
    registers = size * (size + 1) // 2 + 2 * (quadratures + len(entries) + len(steps.ends) + 1)
    packed = pack(rows, len(left)), pack(columns, len(right))
    return tiles(*packed, photon_loop.overlaps, registers, *settings)


def _displaced(left: PhotonStates, right: PhotonStates, columns: int) -> list[Tile]:
    """The data move only the means, so S and A are the same for every pair."""
    steps, pure, weight = _hafnian(left, right)
    white = whitened(left.gaussian, right.gaussian, columns)
    source, sign = (
        np.array(_variables(len(left.photons), len(right.photons), pure), int).reshape(-1, 2).T
    )
    response = np.concatenate([left.response[..., 0], -right.response[..., 0]]) @ white.matrix.T
    coupling = response[2 * source] + 1j * sign[:, None] * response[2 * source + 1]
    swap = (source[:, None] == source) & (sign[:, None] != sign)
    constants = (swap - 2 * coupling @ coupling.T)[np.tri(len(source), dtype=bool)].view(float)

    quadratures, count = len(white.matrix), len(left) // columns
    parts = np.stack([coupling.real, coupling.imag], axis=1).reshape(-1, quadratures)
    means = white.means.swapaxes(0, 1)
    entries = np.concatenate([means, -2 * parts @ means], axis=1)
    size = entries.shape[1]
    settings = quadratures, size, constants, steps.ends, steps.terms, pure, weight * white.scale
    registers = len(constants) + size + 2 * len(steps.ends) + 2
    factors = []
    # Columns share an exponential only as far as neither it nor their product leaves the range.
    with np.errstate(over="ignore"):
        farthest = np.square(np.ptp(means, axis=2)).sum(axis=1).max()
    per_pass = int(np.clip(600 / (farthest + 1), 1, columns))
    for first in range(0, columns, per_pass):
        packed = entries[first : first + per_pass].reshape(-1, entries.shape[2])
        sides = packed[:, :count], np.ascontiguousarray(packed[:, count:])
        factors.append(tiles(*sides, photon_loop.displaced_overlaps, registers, *settings))
    return factors


def _variables(mine: int, theirs: int, pure: bool) -> list[tuple[int, int]]:
    """Each variable's input, and the sign s in its column q + i s p: -1 for z and 1 for w."""
    signs = [(-1,)] * mine + [(1,)] * theirs if pure else [(-1, 1)] * (mine + theirs)
    return [(source, sign) for source, both in enumerate(signs) for sign in both]


def hafnian_order(photons: tuple[int, ...], pure: bool) -> Order:
    """How often each variable repeats, for the inputs of both states together."""
    return photons if pure else tuple(n for n in photons for _ in "zw")


def is_tractable(photons: tuple[int, ...], pure: bool) -> bool:
    """Whether the hafnian for these inputs, of both states, is small and accurate enough."""
    terms = estimated_terms(hafnian_order(photons, pure))
    return max(photons, default=0) <= MOST_IN_ONE_MODE and terms <= MOST_TERMS


@lru_cache(maxsize=64)
def _tables(
    quadratures: int, mine: int, theirs: int, pure: bool
) -> tuple[int, np.ndarray, np.ndarray]:
    """The size of the matrix [[S, C, δ], ...] to eliminate, and the loop's index tables."""
    inputs = mine + theirs
    size = quadratures + 2 * inputs + 1

    def place(a: int, b: int) -> int:
        return max(a, b) * (max(a, b) + 1) // 2 + min(a, b)

    layout = [place(a, b) for a in range(size) for b in range(min(a + 1, quadratures))]
    variables = [
        (quadratures + 2 * source, quadratures + 2 * source + 1, sign)
        for source, sign in _variables(mine, theirs, pure)
    ]
    entries = [
        (place(q, q2), place(p, p2), place(p, q2), place(q, p2), s, s2, q == q2 and s != s2)
        for index, (q, p, s) in enumerate([*variables, (size - 1, size - 1, 0)])
        for q2, p2, s2 in variables[: index + 1]
    ]
    return size, np.array(layout, dtype=np.int64), np.array(entries, dtype=np.int64).reshape(-1, 7)
