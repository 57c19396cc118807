"""The detectors that a kernel can be read out with, and the statistics of their estimates."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from .. import limits
from ..errors import LimitError, SettingsError, suggest
from . import shot_loops
from .tomogram import middle_slope, relative_variance


@dataclass(frozen=True)
class Readout:
    """A way to estimate a kernel value. As it stands: the frequency of an event.

    The methods take the `truth` of many circuit settings, along its last axis. Here that is
    the event's probability.
    """

    name: ClassVar[str]
    fewest_shots: ClassVar[int] = 1

    def expectation(self, truth: np.ndarray) -> np.ndarray:
        """What the estimate tends to with ever more shots."""
        return truth

    def variance(self, truth: np.ndarray, shots: float) -> np.ndarray:
        """The estimate's mean squared error."""
        return np.maximum(truth * (1 - truth), 0) / shots

    def estimate(self, truth: np.ndarray, shots: float, keys: np.ndarray) -> np.ndarray:
        """One run's estimate. A setting's key alone decides its luck."""
        result = np.empty(len(keys))
        shot_loops.frequencies(truth, keys, float(shots), result)
        return result

    def checked_shots(self, shots: Any) -> float:
        if shots is None:
            raise SettingsError(
                f'The readout "{self.name}" needs shots: a whole number, or inf for the '
                "detector's exact expectation."
            )
        is_number = isinstance(shots, Real) and not isinstance(shots, bool)
        if not (is_number and shots >= self.fewest_shots and (shots == math.inf or shots % 1 == 0)):
            raise SettingsError(
                f"shots must be a whole number from {self.fewest_shots}, or inf, but is {shots!r}."
            )
        if limits.SHOTS < shots < math.inf:
            raise LimitError(f"shots may be {limits.SHOTS:.0e} at most, or inf.")
        return float(shots)


@dataclass(frozen=True)
class Counts(Readout):
    """Ideal photon-number detectors: the share of shots that show the readout pattern."""

    name: ClassVar[str] = "counts"


@dataclass(frozen=True)
class Clicks(Readout):
    """Threshold detectors. Their faults are not corrected, so they define another kernel.

    Parameters
    ----------
    efficiency
        The chance that a photon is seen.
    dark_counts
        The mean number of dark counts, for each detector and shot.

    Examples
    --------
    >>> from sf_cvkernel import CVKernel
    >>> kernel = CVKernel("coherent", readout=Clicks(efficiency=0.5, dark_counts=0.01))
    >>> kernel.expectation([[0.0], [1.0]]).round(3)
    array([[0.99, 0.6 ],
           [0.6 , 0.99]])
    """

    name: ClassVar[str] = "clicks"
    efficiency: float = 1.0
    dark_counts: float = 0.0

    def __post_init__(self) -> None:
        _check_efficiency(self.efficiency)
        if not (isinstance(self.dark_counts, Real) and 0 <= self.dark_counts <= 1):
            raise SettingsError(
                "dark_counts is a mean number for each shot, in [0, 1], "
                f"but is {self.dark_counts!r}."
            )


@dataclass(frozen=True)
class Parity(Readout):
    """The swap test: two states meet on balanced beam splitters.

    The mean photon-number parity of the difference ports is tr ρρ′, for mixed states too.
    An estimate can be negative.
    """

    name: ClassVar[str] = "parity"

    def variance(self, truth: np.ndarray, shots: float) -> np.ndarray:
        return 4 * super().variance((1 + truth) / 2, shots)

    def estimate(self, truth: np.ndarray, shots: float, keys: np.ndarray) -> np.ndarray:
        return 2 * super().estimate((1 + truth) / 2, shots, keys) - 1


@dataclass(frozen=True)
class Homodyne(Readout):
    """Gaussian tomography at 0, π/4 and π/2, with `shots` at each angle.

    The angles count from the output's squeezed axis, as in Anai et al., who drop the phase
    shifts that the vacuum does not feel. The `truth` is a state's q, p, Vq and Vp on those axes.
    Past their 16 dB of antisqueezing, π/4 would bias the estimate, and a smaller angle is used.

    Parameters
    ----------
    efficiency
        The detector's transmissivity. It is not corrected, so it defines another kernel.
    """

    name: ClassVar[str] = "homodyne"
    fewest_shots: ClassVar[int] = 3
    efficiency: float = 1.0

    def __post_init__(self) -> None:
        _check_efficiency(self.efficiency)

    def expectation(self, truth: np.ndarray) -> np.ndarray:
        widths = truth[2:] + 1
        distance = (truth[:2] ** 2 / widths).sum(axis=0)
        return 2 * np.exp(-distance / 2) / np.sqrt(widths.prod(axis=0))

    def variance(self, truth: np.ndarray, shots: float) -> np.ndarray:
        q, p, vq, vp = truth
        slope = middle_slope(vq, vp)
        angles = 0.0, np.arctan(slope), math.pi / 2
        variances = vq, (vq + slope**2 * vp) / (1 + slope**2), vp
        relative = relative_variance((q, p, vq, vp, 0.0), angles, [shots] * 3, variances)
        return self.expectation(truth) ** 2 * relative

    def estimate(self, truth: np.ndarray, shots: float, keys: np.ndarray) -> np.ndarray:
        result = np.empty(len(keys))
        shot_loops.tomograms(truth, keys, float(shots), result)
        return result


READOUTS: dict[str, type[Readout]] = {
    readout.name: readout for readout in (Counts, Clicks, Parity, Homodyne)
}


def find_readout(readout: Any) -> Readout | None:
    """The readout that a user named or passed; None for "exact"."""
    if isinstance(readout, Counts | Clicks | Parity | Homodyne):
        return readout
    names = ["exact", *READOUTS]
    if not (isinstance(readout, str) and readout in names):
        raise SettingsError(f"There is no readout {readout!r}. {suggest(str(readout), names)}")
    return None if readout == "exact" else READOUTS[readout]()


def _check_efficiency(efficiency: Any) -> None:
    if not (isinstance(efficiency, Real) and 0 < float(efficiency) <= 1):
        raise SettingsError(f"efficiency must be in (0, 1], but is {efficiency!r}.")
