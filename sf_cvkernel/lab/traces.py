"""Oscilloscope traces, and the temporal mode that turns them into quadrature samples.

A homodyne detector's current i(t) holds every temporal mode at once. The quadrature of the mode
h is ∫ h(t) i(t) dt.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..checks import positive_number
from ..errors import DataError

_FEWEST_POINTS = 4

_HUM_HERTZ, _HUM_SIZE = (50.0, 700.0, 5e3), 5.0
"""The low-frequency noise of simulated traces. Its amplitude is in units of the vacuum noise."""


@dataclass(frozen=True)
class ModeFunction:
    """h(t) = t exp(-Γ²t²) for |t| < t₁, and 0 elsewhere (Anai et al., Eq. 8).

    It is odd, so offsets and slow electrical noise cancel.

    Parameters
    ----------
    rate
        Γ, per second.
    half_width
        t₁, in seconds.

    Examples
    --------
    >>> steady = np.full((1, 60), 0.7)
    >>> ModeFunction().quadratures(steady, 5e-9, "trace").round(12) + 0
    array([0., 0., 0.])
    """

    rate: float = 3e7
    half_width: float = 50e-9

    def __post_init__(self) -> None:
        positive_number(self.rate, "The mode's rate")
        positive_number(self.half_width, "The mode's half_width")

    def weights(self, points: int, step: float) -> np.ndarray:
        """h at this many times, `step` seconds apart and centred on 0, scaled to unit length."""
        times = (np.arange(points) - (points - 1) / 2) * step
        shape = times * np.exp(-((self.rate * times) ** 2)) * (np.abs(times) < self.half_width)
        return shape / np.linalg.norm(shape)

    def window(self, step: float, source: str) -> int:
        """The points that one mode spans."""
        if step * _FEWEST_POINTS > 2 * min(self.half_width, 2 / self.rate):
            raise DataError(
                f"{source}: points {step:.3g} s apart are too coarse for a mode with "
                f"t₁ = {self.half_width:.3g} s and Γ = {self.rate:.3g}/s. Is the time in seconds?"
            )
        return round(min(2 * self.half_width / step, 2**62))

    def quadratures(self, frames: np.ndarray, step: float, source: str) -> np.ndarray:
        """A sample from each mode that fits, side by side, in the middle of each row."""
        length, window = frames.shape[1], self.window(step, source)
        if length < window:
            raise DataError(
                f"{source}: a trace of {length * step:.3g} s is shorter than the mode, which "
                f"takes {2 * self.half_width:.3g} s."
            )
        if length < 2 * window:
            return frames @ self.weights(length, step)
        start = length % window // 2
        windows = frames[:, start : start + length // window * window].reshape(-1, window)
        return windows @ self.weights(window, step)

    def trace(self, samples: np.ndarray, step: float, generator: np.random.Generator) -> np.ndarray:
        """A simulated trace: these quadratures, vacuum in all other modes, and slow noise."""
        weights = self.weights(self.window(step, "The simulated trace"), step)
        windows = generator.standard_normal((len(samples), len(weights)))
        windows += np.outer(samples - windows @ weights, weights)
        times = step * len(weights) * np.arange(len(samples))[:, None]
        for hertz in _HUM_HERTZ:
            phases = 2 * math.pi * (hertz * times + generator.random())
            within = 2 * math.pi * hertz * step * np.arange(len(weights))
            windows += _HUM_SIZE * (
                np.sin(phases) * np.cos(within) + np.cos(phases) * np.sin(within)
            )
        return windows.ravel()


def frame_layout(times: np.ndarray, source: str) -> tuple[int, float]:
    """The points in a frame, and the seconds between them. Time runs back at each new frame."""
    lengths = np.diff([0, *(np.flatnonzero(np.diff(times) < 0) + 1), len(times)])
    uneven = np.flatnonzero(lengths != lengths[0])
    if uneven.size:
        raise DataError(
            f"{source} is truncated or out of order: frame {uneven[0] + 1} has "
            f"{lengths[uneven[0]]} points, but the first has {lengths[0]}."
        )
    frames = times.reshape(len(lengths), -1)
    step = (frames[0, -1] - frames[0, 0]) / max(lengths[0] - 1, 1)
    if not (step > 0 and (np.abs(np.diff(frames) - step) < step / 2).all()):
        raise DataError(
            f"{source}: the times must rise in even steps. Points may be missing, or the times "
            "may have been saved with too few digits."
        )
    return int(lengths[0]), float(step)
