"""Oscilloscope traces, and the temporal mode that turns them into quadrature samples.

A homodyne detector's current i(t) holds every temporal mode at once. The quadrature of the mode
h is ∫ h(t) i(t) dt.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from ..checks import as_rows, positive_number
from ..errors import DataError, SettingsError

_FEWEST_POINTS = 4

_HUM_HERTZ, _HUM_SIZE = (50.0, 700.0, 5e3), 5.0
"""The low-frequency noise of simulated traces. Its amplitude is in units of the vacuum noise."""


@dataclass(frozen=True)
class ModeFunction:
    """A temporal mode h(t) for |t| < t₁. By default h(t) = t exp(-Γ²t²) (Anai et al., Eq. 8).

    That one is odd, so offsets and slow electrical noise cancel.

    Parameters
    ----------
    rate
        Γ, per second.
    half_width
        t₁, in seconds.
    shape
        Your own h, as a function of an array of seconds. It need not be normalised.
    centre
        The time in each frame at which the mode's t = 0 lies, as for a heralded photon. Each
        frame then gives one shot. None fills each frame with as many modes as fit.

    Examples
    --------
    >>> steady = np.full((1, 60), 0.7)
    >>> ModeFunction().quadratures(steady, 5e-9, "trace").round(12) + 0
    array([0., 0., 0.])
    """

    rate: float = 3e7
    half_width: float = 50e-9
    shape: Callable[[np.ndarray], Any] | None = None
    centre: float | None = None

    def __post_init__(self) -> None:
        positive_number(self.rate, "The mode's rate")
        positive_number(self.half_width, "The mode's half_width")
        is_time = isinstance(self.centre, Real) and math.isfinite(self.centre)
        if not (is_time or self.centre is None):
            raise SettingsError(f"The mode's centre must be a time, but is {self.centre!r}.")

    @classmethod
    def tabulated(cls, times: Any, values: Any, centre: float | None = None) -> ModeFunction:
        """The mode with these values at these times, in seconds. Their middle is its t = 0.

        >>> box = ModeFunction.tabulated([0, 10e-9, 20e-9, 30e-9], [1, 1, 1, 1])
        >>> box.quadratures(np.ones((1, 8)), 10e-9, "trace")
        array([2., 2.])
        """
        times, values = as_rows([np.ravel(times), np.ravel(values)], "The mode's times and values")
        if len(times) < 2 or np.diff(times).min() <= 0:
            raise DataError("The mode needs two or more times, and they must rise.")
        centred = times - (times[0] + times[-1]) / 2
        half_width = centred[-1] + np.diff(times).mean() / 2
        return cls(
            half_width=half_width, shape=partial(np.interp, xp=centred, fp=values), centre=centre
        )

    def weights(self, points: int, step: float) -> np.ndarray:
        """h at this many times, `step` seconds apart and centred on 0, scaled to unit length."""
        times = (np.arange(points) - (points - 1) / 2) * step
        if self.shape is None:
            values = times * np.exp(-((self.rate * times) ** 2))
        else:
            values = np.asarray(self.shape(times))
        if np.iscomplexobj(values) or values.shape != times.shape:
            raise SettingsError("The mode's shape must give one real number for each time.")
        values = np.where(np.abs(times) < self.half_width, values, 0)
        if not 0 < np.linalg.norm(values) < math.inf:
            raise SettingsError("The mode's shape must be finite, and not 0 at every time.")
        return values / np.linalg.norm(values)

    def window(self, step: float, source: str) -> int:
        """The points that one mode spans."""
        duration = 2 * self.half_width
        if self.shape is None:
            duration = min(duration, 4 / self.rate)
        if duration / step < _FEWEST_POINTS - 1e-6:
            raise DataError(
                f"{source}: points {step:.3g} s apart are too coarse for a mode that lasts "
                f"{duration:.3g} s. Is the time in seconds?"
            )
        return round(min(2 * self.half_width / step, 2**62))

    def around_centre(
        self, frames: np.ndarray, start: float, step: float, source: str
    ) -> np.ndarray:
        """The points that the mode covers, along the last axis, whose first time is `start`."""
        if self.centre is None:
            return frames
        window = self.window(step, source)
        first = round((self.centre - start) / step - (window - 1) / 2)
        if not 0 <= first <= frames.shape[-1] - window:
            raise DataError(
                f"{source}: a mode centred at {self.centre:.4g} s does not fit in frames from "
                f"{start:.4g} to {start + step * (frames.shape[-1] - 1):.4g} s."
            )
        return frames[..., first : first + window]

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
