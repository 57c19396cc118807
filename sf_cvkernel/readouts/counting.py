"""Statistics of photon counters that discard shots, or that undo a known loss.

After a detector of efficiency η shows n photons, these values have the mean that an ideal
detector would have given, because a binomial thinning takes uⁿ to (1 - η + ηu)ᵐ:

    k photons:  C(n, k) η⁻ᵏ (1 - 1/η)ⁿ⁻ᵏ         parity:  (1 - 2/η)ⁿ

Their squares grow with n, so the variance is infinite if the photon numbers fall off too slowly.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import comb
from scipy.stats import binom

from ..circuit.template import CLICK
from ..errors import DataError, SettingsError
from ..limits import require_memory
from ..states import States
from ..states.gaussian.inverses import inverted
from . import shot_loops
from .base import Readout
from .patterns import count_patterns

PARITY = -2
"""In a pattern: the sign (-1)ⁿ, in place of one photon number."""

_RAREST = 1e-11
"""Below this, a simulated probability may be truncation or rounding."""

_MISSING_SHARE = 1e-3
"""What a sum over photon numbers may leave out of a shot's mean square."""

_SMALLEST_MEAN_SQUARE = 1e-3
"""A smaller mean square is found only as closely as this one."""


def undone(counts: np.ndarray, wanted: int, efficiency: float) -> np.ndarray:
    """One detector's unbiased value for each count. `wanted` is an entry of a pattern."""
    counts = np.asarray(counts, dtype=int)
    if wanted == PARITY:
        return (1 - 2 / efficiency) ** counts
    if wanted == CLICK:
        return 1 - undone(counts, 0, efficiency)
    extra = np.maximum(counts - wanted, 0)
    return comb(counts, wanted) * efficiency**-wanted * (1 - 1 / efficiency) ** extra


def _of_total(states: States, modes: int, total: int) -> tuple[np.ndarray, np.ndarray]:
    """The patterns (P, M) of so many photons, and their probabilities (n, P)."""
    patterns = count_patterns(modes, total, total)
    require_memory(24 * len(states) * len(patterns), "Summing over patterns", "Use fewer rows.")
    return patterns, states.probabilities(patterns)


@dataclass(frozen=True)
class Coincidences(Readout):
    """The share of the pattern, among the shots that show as many photons as it has."""

    pattern: tuple[int, ...]

    def observe(self, states: States) -> np.ndarray:
        total = sum(self.pattern)
        patterns, probabilities = _of_total(states, len(self.pattern), total)
        accepted = probabilities.sum(axis=1)
        if not accepted.min() > _RAREST:
            raise DataError(
                f"A coincidence of {total} photons has the probability "
                f"{accepted.min():.1g} for some pair of rows, which is too rare to select."
            )
        (wanted,) = probabilities[:, (patterns == self.pattern).all(axis=1)].T
        return wanted / accepted


@dataclass(frozen=True)
class AllArrive(Readout):
    """Corrected counts of a fixed number of photons, which all arrive with this `chance`."""

    chance: float

    def variance(self, truth: np.ndarray, shots: float) -> np.ndarray:
        return super().variance(self.chance * truth, shots) / self.chance**2

    def estimate(self, truth: np.ndarray, shots: float, keys: np.ndarray) -> np.ndarray:
        return super().estimate(self.chance * truth, shots, keys) / self.chance


@dataclass(frozen=True)
class Corrected(Readout):
    """The mean of `undone` over the shots. The truth is one shot's mean and mean square.

    An estimate is drawn from the normal distribution with the true mean and variance.

    Attributes
    ----------
    is_gaussian
        Whether the circuit makes Gaussian states.
    """

    pattern: tuple[int, ...]
    efficiency: float
    is_gaussian: bool

    observes_beside_terms: ClassVar[bool] = True

    def observe(self, states: States) -> np.ndarray:
        """The mean square. The mean is the ideal detector's value."""
        if self.is_gaussian and set(self.pattern) in ({0}, {PARITY}):
            return self._in_closed_form(states)
        return self._over_photon_numbers(states)

    def expectation(self, truth: np.ndarray) -> np.ndarray:
        return truth[0]

    def variance(self, truth: np.ndarray, shots: float) -> np.ndarray:
        mean, mean_square = truth
        return np.maximum(mean_square - mean**2, 0) / shots

    def estimate(self, truth: np.ndarray, shots: float, keys: np.ndarray) -> np.ndarray:
        noise = np.empty(len(keys))
        shot_loops.standard_normals(keys, noise)
        return self.expectation(truth) + noise * np.sqrt(self.variance(truth, shots))

    def _in_closed_form(self, states: States) -> np.ndarray:
        """A shot's value is uᴺ for N photons in all, so its mean square is a generating function.

        With s = η(1 - u²) and S = 2 + s(V - 1), that is exp(-s μᵀS⁻¹μ/2) / √det(S/2) while S > 0.
        """
        mean, covariance = states.moments()
        s = self.efficiency * (1 - undone(np.array(1), self.pattern[0], self.efficiency) ** 2)
        halved = s / 2 * covariance + (1 - s / 2) * np.eye(2 * len(self.pattern))
        with np.errstate(all="ignore"):  # Unless S > 0, its log determinant is NaN.
            inverse, log_determinant = inverted(halved.transpose(1, 2, 0))
            distance = np.einsum("na,abn,nb->n", mean, inverse, mean) / 2
            logarithm = -(s * distance + log_determinant) / 2
        if not logarithm.max() < math.log(1e100):
            raise self._too_noisy()
        return np.exp(logarithm)

    def _over_photon_numbers(self, states: States) -> np.ndarray:
        """Sum by rising total photon number, for each state until the rest cannot matter."""
        mean_square, missing = np.zeros(len(states)), np.ones(len(states))
        is_open = np.ones(len(states), bool)
        modes, total = len(self.pattern), 0
        while is_open.any():
            patterns, probabilities = _of_total(states, modes, total)
            probabilities = probabilities * is_open[:, None]
            mean_square += probabilities @ self._mean_squares(patterns)
            missing -= probabilities.sum(axis=1)
            total += 1

            # The rest may start at the pattern, or two photons up, as in squeezed light.
            later = max(total + 1, np.maximum(self.pattern, 0).sum())
            weight = max(self._mean_squares(count_patterns(modes, later, later)).max(), 1)
            allowed = _MISSING_SHARE * np.maximum(mean_square, _SMALLEST_MEAN_SQUARE) / weight
            is_open &= np.maximum(missing, _RAREST) > allowed
            if (is_open & (allowed < _RAREST)).any():  # Even unseen rarities would matter.
                raise self._too_noisy()
        return mean_square

    def _mean_squares(self, patterns: np.ndarray) -> np.ndarray:
        """A shot's mean square, if these photon numbers (P, M) meet the detectors."""
        eta, seen = self.efficiency, np.arange(patterns.max() + 1)
        thinning = binom.pmf(seen, seen[:, None], eta)
        squares = np.ones(len(patterns))
        for wanted, photons in zip(self.pattern, patterns.T, strict=True):
            squares *= (thinning @ undone(seen, wanted, eta) ** 2)[photons]
        return squares

    def _too_noisy(self) -> SettingsError:
        return SettingsError(
            f"Undoing an efficiency of {self.efficiency:g} would give some pair of rows an "
            "infinite variance, or one too large to compute: its rare shots with many photons "
            "outweigh all the others. Use weaker gates or a better detector, or corrected=False."
        )
