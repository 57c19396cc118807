"""The least overlap that a classical probe could have: Ghobadi's bound, for any Gaussian encoding.

A classical state's Wigner function obeys W(u) W(u′) ≥ exp(-|u - u′|²/4) W((u + u′)/2)², with
ħ = 2. An encoding carries the point u of the probe to r = Su + d. Take the u and u′ that two
rows carry to the same r, and integrate over r. The left side becomes the kernel, and the right

    bound = (4π)^M ∫ exp(-|u - u′|²/4) W((u + u′)/2)² dr.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..states import GaussianStates
from ..states.hafnians import estimated_terms, recurrence
from ..states.photons import hafnian_order


@dataclass(frozen=True)
class Paths:
    """(u + u′)/2 and u - u′ for a batch of pairs. Both act on (r, 1): shape (pairs, 2M, 2M + 1).

    The midpoint is measured from the probe's `Bound.centre`.
    """

    midpoint: np.ndarray
    gap: np.ndarray

    @classmethod
    def of(cls, inverse: np.ndarray, other_inverse: np.ndarray, separation: np.ndarray) -> Paths:
        """From S⁻¹, S′⁻¹, and how far the first row carries the centre beyond the second."""
        offset = other_inverse @ separation[..., None]
        mine = np.concatenate([inverse, np.zeros_like(offset)], axis=-1)
        theirs = np.concatenate([other_inverse, offset], axis=-1)
        return cls((mine + theirs) / 2, mine - theirs)


class Bound(ABC):
    """The integral for one probe."""

    centre: np.ndarray
    """A point in the middle of the probe, so that large offsets cost no digits."""

    size: int
    """About how many numbers one pair needs at once."""

    work: float
    """About how many multiplications one pair needs."""

    @abstractmethod
    def __call__(self, paths: Paths) -> np.ndarray: ...


class PhotonBound(Bound):
    """For number states sent through a Gaussian channel. With no photons, for Gaussian probes.

    As in `states.photons`, W is a derivative of a Gaussian by its mean. So the integrand is
    exp(-|y|²/2) with y linear in r and in the means, and a QR factorisation integrates r out.
    """

    def __init__(
        self, gaussian: GaussianStates, response: np.ndarray, photons: tuple[int, ...]
    ) -> None:
        self.centre = gaussian.mean[:, 0]
        self._whiten = np.linalg.inv(gaussian.root[..., 0])
        self._response = np.kron(np.eye(2), self._whiten @ response.T)
        self._photons = photons + photons
        order = hafnian_order(self._photons, pure=False)
        columns = len(self.centre) + len(order) + 1
        self.size = 6 * len(self.centre) * columns + int(estimated_terms(order))
        self.work = 3000 + 3 * len(self.centre) * columns**2 + 20 * estimated_terms(order)

    def __call__(self, paths: Paths) -> np.ndarray:
        pairs, quadratures, _ = paths.gap.shape
        whitened = self._whiten @ paths.midpoint
        y = np.concatenate([whitened, whitened, paths.gap / math.sqrt(2)], axis=1)
        means = np.zeros((pairs, 3 * quadratures, self._response.shape[1]))
        means[:, : 2 * quadratures] = -self._response
        triangle: Any = np.linalg.qr(
            np.concatenate([y[..., :-1], means, y[..., -1:]], -1), mode="r"
        )
        pivots = np.abs(np.einsum("naa->na", triangle[:, :quadratures, :quadratures]))
        scale = np.prod(math.sqrt(2) * self._whiten.diagonal() ** 2 / pivots, axis=1)
        rest = triangle[:, quadratures:, quadratures:]
        gaussian = np.abs(scale) * np.exp(-np.square(rest[..., -1]).sum(axis=1) / 2)
        return gaussian * self._photon_factor(rest) if self._photons else gaussian

    def _photon_factor(self, rest: np.ndarray) -> np.ndarray:
        """The loop hafnian of what is left of y, in the variables (q, p) = (z + w, i(w - z))."""
        inputs = len(self._photons)
        change = np.eye(2 * inputs + 1, dtype=complex)
        change[:-1, :-1] = np.kron(np.eye(inputs), [[1, 1], [-1j, 1j]])
        columns = rest @ change
        matrix = -columns.swapaxes(1, 2) @ columns
        matrix[:, :-1, :-1] += np.kron(np.eye(inputs), [[0, 1], [1, 0]])
        entries = np.ascontiguousarray(matrix[:, np.tri(2 * inputs + 1, dtype=bool)].T)

        steps = recurrence(hafnian_order(self._photons, pure=False))
        values = np.ones((len(steps.ends) + 1, len(rest)), complex)
        for step, terms in enumerate(np.split(steps.terms, steps.ends[:-1]), 1):
            entry, source, multiplicity = terms.T
            values[step] = multiplicity @ (entries[entry] * values[source])
        return values[-1].real / math.prod(map(math.factorial, self._photons))
