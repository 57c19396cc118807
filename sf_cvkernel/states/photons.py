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
from . import photon_loop
from .base import States, Tile
from .gaussian import SAFE_CONDITION, GaussianStates, lower_rows, pack, spread, take_shared, tiles
from .hafnians import Order, estimated_terms, recurrence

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
        quadratures = len(self.gaussian.mean)
        if max(self.gaussian.condition, other.gaussian.condition) > SAFE_CONDITION / 100:
            raise BackendError("Photons squeezed by more than about 35 dB cannot be simulated.")
        pure = self.pure and other.pure
        photons = self.photons + other.photons
        steps = recurrence(hafnian_order(photons, pure))
        size, layout, entries = _tables(quadratures, len(self.photons), len(other.photons), pure)

        mine, theirs = (s.response.reshape(-1, s.response.shape[-1]) for s in (self, other))
        left = [lower_rows(self.gaussian), mine, 0 * theirs[:, :1], self.gaussian.mean]
        right = [lower_rows(other.gaussian), 0 * mine[:, :1], -theirs, -other.gaussian.mean]
        weight = 1 / math.prod(map(math.factorial, photons))
        settings = quadratures, size, layout, entries, steps.ends, steps.terms, pure, weight
        registers = size * (size + 1) // 2 + 2 * (quadratures + len(entries) + len(steps.ends) + 1)
        packed = pack(left, len(self)), pack(right, len(other))
        return tiles(*packed, photon_loop.overlaps, registers, *settings)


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
    # A variable is the rows of its q and p, and the sign s in its column q + i s p.
    signs = [(-1,)] * mine + [(1,)] * theirs if pure else [(-1, 1)] * inputs
    rows = range(quadratures, size - 1, 2)
    variables = [(q, q + 1, s) for q, both in zip(rows, signs, strict=True) for s in both]
    entries = [
        (place(q, q2), place(p, p2), place(p, q2), place(q, p2), s, s2, q == q2 and s != s2)
        for index, (q, p, s) in enumerate([*variables, (size - 1, size - 1, 0)])
        for q2, p2, s2 in variables[: index + 1]
    ]
    return size, np.array(layout, dtype=np.int64), np.array(entries, dtype=np.int64).reshape(-1, 7)
