"""The least overlap that a classical probe could have: Ghobadi's bound, for any Gaussian encoding.

A classical state's Wigner function obeys W(u) W(u′) ≥ exp(-|u - u′|²/4) W((u + u′)/2)², with
ħ = 2. An encoding carries the point u of the probe to r = Su + d. Take the u and u′ that two
rows carry to the same r, and integrate over r. The left side becomes the kernel, and the right

    bound = (4π)^M ∫ exp(-|u - u′|²/4) W((u + u′)/2)² dr.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np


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
    """About how many numbers one pair needs. Its memory and its time both follow."""

    error: float
    """The most that truncation or terms that cancel can move the bound."""

    @abstractmethod
    def __call__(self, paths: Paths) -> np.ndarray:
        """The bound for each pair."""
