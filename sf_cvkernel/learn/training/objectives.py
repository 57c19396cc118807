"""How well a Gram matrix K suits the targets T (n, outputs), and the slope of that score by K.

Alignment (Cortes, Mohri and Rostamizadeh, 2012), where H centres:

    A = ⟨HKH, TTᵀ⟩ / (‖HKH‖ ‖TTᵀ‖)

Log marginal likelihood (Rasmussen and Williams, chapter 5) for each entry of T, if its columns
are N(0, aC) with C = K/u + λI, where u is K's mean diagonal and a takes its best value:

    a = tr(TᵀC⁻¹T) / T.size        L = -(1 + log 2πa + (log det C)/n) / 2
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from ...errors import RoundingError, SettingsError
from ..tuning.leave_one_out import centred

NOISE_RATIOS = np.geomspace(1e-6, 1e3, 37)
"""The values of λ that a search may start from."""

_ROUNDING = 1e-12
_LEAST_CONTRAST = 0.25


class Score(NamedTuple):
    """An objective's value, and its derivatives by the Gram matrix (n, n) and by log λ."""

    value: float
    slope: np.ndarray
    noise_slope: float = 0.0


class Objective(ABC):
    """A score of the Gram matrix. The noise ratio λ is trained with it, if it has any effect."""

    @abstractmethod
    def score(self, gram: np.ndarray, noise: float) -> Score:
        """The score, which training raises."""

    def at_best_noise(self, gram: np.ndarray) -> tuple[float, float]:
        """The score at the λ to start from, and that λ."""
        return self.score(gram, 1.0).value, 1.0


@dataclass(frozen=True)
class Likelihood(Objective):
    """The log marginal likelihood of a Gaussian process, for each entry of `targets`."""

    targets: np.ndarray

    def score(self, gram: np.ndarray, noise: float) -> Score:
        rows, outputs = self.targets.shape
        unit = _mean_diagonal(gram)
        covariance = gram / unit
        covariance[np.diag_indices(rows)] += noise
        factor, failure = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
        if failure:
            raise RoundingError("The Gram matrix is too indefinite for so little noise.")
        log_determinant = 2 * np.log(factor.diagonal()).sum()
        inverse, _ = lapack.dpotri(factor, lower=True, overwrite_c=True)
        inverse += np.tril(inverse, -1).T
        solved = inverse @ self.targets
        amplitude = np.vdot(self.targets, solved) / self.targets.size
        value = -(1 + np.log(2 * np.pi * amplitude) + log_determinant / rows) / 2

        by_covariance = solved @ solved.T / (amplitude * outputs)
        by_covariance -= inverse.T
        by_covariance /= 2 * rows
        noise_slope = noise * np.trace(by_covariance)
        # L is blind to the size of C, so a change of u acts just as the same change of λ does.
        by_covariance[np.diag_indices(rows)] += noise_slope / rows
        return Score(float(value), by_covariance / unit, float(noise_slope))

    def at_best_noise(self, gram: np.ndarray) -> tuple[float, float]:
        """L at the best of `NOISE_RATIOS`, counted from the least that makes C positive."""
        spectrum, vectors = np.linalg.eigh(gram / _mean_diagonal(gram))
        energies = np.square(vectors.T @ self.targets).sum(axis=1)
        noises = NOISE_RATIOS + max(-spectrum[0], 0)
        variances = spectrum + noises[:, None]
        amplitudes = (energies / variances).sum(axis=1) / self.targets.size
        values = -(1 + np.log(2 * np.pi * amplitudes) + np.log(variances).mean(axis=1)) / 2
        return float(values.max()), float(noises[values.argmax()])


@dataclass(frozen=True)
class Alignment(Objective):
    """The centred alignment A, times c(2 - c) where the contrast c = 4‖HKH‖/‖K‖ is under 1.

    A is blind to size, and often peaks as K tends to a constant, which is useless at any
    ordinary regularisation. The fade keeps training away from there.
    """

    targets: np.ndarray

    def score(self, gram: np.ndarray, noise: float) -> Score:
        cosine = centred_alignment(gram, self.targets)
        if cosine == 0:
            return Score(0.0, np.zeros_like(gram))
        centred_gram = centred(gram, np.ones(len(gram)))
        size = np.linalg.norm(centred_gram)
        whole = np.linalg.norm(gram)
        ideal = self.targets @ self.targets.T
        ideal /= np.linalg.norm(ideal)
        slope = (ideal - cosine / size * centred_gram) / size

        contrast = size / whole / _LEAST_CONTRAST
        if contrast >= 1:
            return Score(cosine, slope)
        fade = contrast * (2 - contrast)
        slope *= fade
        slope += 2 * cosine * contrast * (1 - contrast) * (centred_gram / size**2 - gram / whole**2)
        return Score(float(fade * cosine), slope)


@dataclass(frozen=True)
class UserObjective(Objective):
    """A user's function from the Gram matrix and `y` to a score and its slope, checked."""

    function: Callable[[np.ndarray, np.ndarray], Any]
    y: np.ndarray

    def score(self, gram: np.ndarray, noise: float) -> Score:
        result = self.function(gram, self.y)
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise SettingsError(
                "objective(gram, y) must return a score and its slope by gram, "
                f"but returned a {type(result).__name__}."
            )
        value, slope = map(np.asarray, result)
        if value.shape != () or slope.shape != gram.shape:
            raise SettingsError(
                f"objective(gram, y) must return a number and a slope of the shape {gram.shape}, "
                f"but returned the shapes {value.shape} and {slope.shape}."
            )
        if not np.isfinite(value) or not np.isfinite(slope).all():
            raise SettingsError("objective(gram, y) returned a score or slope that is not finite.")
        return Score(float(value), slope)


def centred_alignment(gram: np.ndarray, targets: np.ndarray) -> float:
    """A, for centred targets (n, outputs). It is 0 if every row has the same state."""
    centred_gram = centred(gram, np.ones(len(gram)))
    size = np.linalg.norm(centred_gram)
    if size <= _ROUNDING * np.linalg.norm(gram):
        return 0.0
    overlap = np.vdot(targets, centred_gram @ targets)
    return float(overlap / size / np.linalg.norm(targets.T @ targets))


def _mean_diagonal(gram: np.ndarray) -> float:
    return float(gram.diagonal().mean()) or 1.0


OBJECTIVES: dict[str, Callable[[np.ndarray], Objective]] = {
    "alignment": Alignment,
    "likelihood": Likelihood,
}
