"""Records reduced to what a Gaussian state needs: means and covariances, in vacuum units.

Everywhere in this folder, detector 0 is the output's (HD2), at the homodyne angle φ, and
detector 1 is the ancilla's (HD1), locked on p. The quadrature after feedforward is

    output + g sin φ · ancilla        (Anai et al., Eq. 22).
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import kurtosis, skew

from ...readouts.tomogram import gaussian_samples
from ..records import Record
from ..vacuum import Vacuum, require_usable
from .settings import Setting

OUTPUT, ANCILLA = 0, 1


@dataclass(frozen=True, eq=False)
class DetectorMoments:
    """The records of one lattice difference, in vacuum units.

    Attributes
    ----------
    settings
        Each record's row of the table.
    shots : (records,)
    means : (records, 2)
    covariances : (records, 2, 2)
    is_optical
        Whether the output's detector saw the feedforward already.
    """

    settings: list[Setting]
    shots: np.ndarray
    means: np.ndarray
    covariances: np.ndarray
    is_optical: bool

    @classmethod
    def of(
        cls, settings: list[Setting], records: Iterable[Record], vacuum: Vacuum, is_optical: bool
    ) -> DetectorMoments:
        shots, means, covariances = [], [], []
        for setting, record in zip(settings, records, strict=True):
            weight = setting.weight * (not is_optical)
            vacuum.require_alike(record, needs_ancilla=weight != 0)
            samples = vacuum.calibrated(record)
            for detector in samples[: 1 + bool(weight)]:
                require_usable(detector, record.source)
            quadratures = samples[OUTPUT] + weight * samples[ANCILLA]
            if not _has_harmless_tails(quadratures):
                gaussian_samples(quadratures, record.source)
            shots.append(record.shots)
            means.append(samples.mean(axis=1))
            covariances.append(np.cov(samples))
        return cls(settings, np.array(shots), np.array(means), np.array(covariances), is_optical)

    @property
    def name(self) -> str:
        """The records, as messages call them."""
        first, *others = (setting.files[0] for setting in self.settings)
        return ", ".join([str(first), *(path.name for path in others[:5])])

    @property
    def steps(self) -> int:
        """The difference, in steps of the lattice."""
        return self.settings[0].steps

    @property
    def angles(self) -> np.ndarray:
        return np.array([setting.angle for setting in self.settings])

    @property
    def gain(self) -> float:
        """g, of the record in which it counts most."""
        return max(self.settings, key=lambda setting: abs(setting.weight)).gain

    @property
    def has_ancilla(self) -> np.ndarray:
        """For each record, whether the ancilla's detector is in it."""
        return self.variances(ANCILLA) > 1e-12

    @property
    def precision(self) -> np.ndarray:
        """For each record, the relative standard error of a variance."""
        return np.sqrt(2 / (self.shots - 1))

    def variances(self, detector: int) -> np.ndarray:
        return self.covariances[:, detector, detector]

    def recalibrated(self, offsets: np.ndarray, scales: np.ndarray) -> DetectorMoments:
        """With each detector's samples x replaced by (x + offset) · scale."""
        means = (self.means + offsets) * scales
        return replace(self, means=means, covariances=self.covariances * np.outer(scales, scales))

    def on_axes(self, phase: float) -> AxisMoments:
        """The variances along q and p, if each record was taken at its angle plus `phase`.

        The gate squeezes along q, so V(φ) = Vq cos²φ + Vp sin²φ, and only p is correlated with
        the ancilla. The matrix for p comes whole from the records nearest to p: the feedforward
        cancels most of its entries, and their sampling noise must cancel with them.
        """
        sines, cosines = np.sin(self.angles + phase), np.cos(self.angles + phase)
        design = np.column_stack([cosines**2, sines**2])
        seen = self.variances(OUTPUT)
        (vq, _), covariance = weighted_fit(design, seen, seen * self.precision)

        nearness = np.sin(self.angles) ** 2
        near_p = np.flatnonzero(nearness > 0.9 * nearness.max())
        matrices = self.covariances[near_p]
        matrices[:, OUTPUT, OUTPUT] -= vq * cosines[near_p] ** 2
        matrices[:, OUTPUT, :] /= sines[near_p, None]
        matrices[:, :, OUTPUT] /= sines[near_p, None]
        along_p = np.average(matrices, axis=0, weights=self.shots[near_p])
        has_ancilla = bool(self.has_ancilla[near_p].all())
        return AxisMoments(
            vq, math.sqrt(covariance[0, 0]), along_p, self.shots[near_p].sum(), has_ancilla
        )


@dataclass(frozen=True, eq=False)
class AxisMoments:
    """What the detectors saw along the output's own axes.

    Attributes
    ----------
    vq, vq_error
        The variance of the output's q, and its standard error.
    along_p : (2, 2)
        The covariance matrix of the output's p and the ancilla's p, from `shots` shots.
    """

    vq: float
    vq_error: float
    along_p: np.ndarray
    shots: int
    has_ancilla: bool

    @property
    def correlation(self) -> float:
        """Of the two detectors, along p. It is 0 without the ancilla's."""
        if not self.has_ancilla:
            return 0.0
        return self.along_p[OUTPUT, ANCILLA] / math.sqrt(abs(self.along_p.diagonal().prod()))


def weighted_fit(
    design: np.ndarray, values: np.ndarray, errors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The x that best solves ``design @ x = values ± errors``, and its covariance matrix."""
    inverse = np.linalg.pinv(design.round(15) / errors[:, None])
    return inverse @ (values / errors), inverse @ inverse.T


def _has_harmless_tails(samples: np.ndarray) -> bool:
    """Phase jitter gives a squeezed quadrature long tails, which κ hardly feels.

    An excess kurtosis k changes κ by the fraction k V² / 8(V + 1)². Up to 1% passes.
    """
    variance = samples.var()
    change = kurtosis(samples) * (variance / (variance + 1)) ** 2 / 8
    return 0 <= change < 0.01 and abs(skew(samples)) < 0.15
