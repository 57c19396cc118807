"""What a state's characteristic function χ(k, φ) holds beyond that of its Gaussian fit.

For the noise, the samples are dealt into `BLOCKS` alike blocks. A block's *deviation* is its share
of the error, so the variance of any linear function of χ is its sum of squares over them.
"""

import math

import numpy as np

from ...errors import DataError
from .harmonics import harmonic_weights, orders_within, resolved_orders, top_level
from .samples import DOUBT, Samples

BLOCKS = 64

_MOST_UNRESOLVED = 0.01
"""The share of tr ρ² that the finest harmonics may hold, if finer ones cannot be measured."""


class Remainder:
    """The harmonics of the blurred, centred state's χ, less those of its Gaussian fit.

    Attributes
    ----------
    orders : (H,)
    blocks : (BLOCKS, H, radii)
        Each block's share of each harmonic.
    fit_slopes : (5, H, radii)
        The harmonics of the fit's χ times each moment's design, as these angles would find them.
    """

    def __init__(self, samples: Samples, k: np.ndarray, radius: float) -> None:
        self._samples = samples
        self._wanted = orders_within(radius)
        highest = resolved_orders(samples, self._wanted)
        self.orders = np.arange(-highest, highest + 1)
        is_odd = self.orders % 2 == 1
        weights = np.empty((len(self.orders), len(samples.angles)))
        for parity in (is_odd, ~is_odd):
            weights[parity] = harmonic_weights(samples, self.orders[parity])

        self.blocks = np.empty((BLOCKS, len(self.orders), len(k)))
        self.fit_slopes = np.zeros((5, len(self.orders), len(k)))
        for block in range(BLOCKS):
            group = samples.group[block::BLOCKS]
            # Single precision is ample beside the noise, and its sines are ten times as quick.
            phases = np.outer(samples.centred[block::BLOCKS], k).astype(np.float32)
            fitted = np.exp(-np.outer(samples.variances[group], k**2 / 2))
            own = weights[:, group]
            self.blocks[block, ~is_odd] = own[~is_odd] @ (np.cos(phases) - fitted)
            self.blocks[block, is_odd] = own[is_odd] @ np.sin(phases)
            self.fit_slopes += samples.design[:, None, group] * own @ fitted
        # The mean moves only odd harmonics, and the covariance only even ones.
        self.fit_slopes[:2, ~is_odd] = self.fit_slopes[2:, is_odd] = 0

    def unresolved(self, weights: np.ndarray) -> np.ndarray:
        """The finest harmonics (H, radii), if they show that finer ones have been missed.

        `weights` are those of the radii in tr ρ². Harmonics that hold much of it are refused.
        """
        highest = self.orders[-1]
        is_finest = np.abs(self.orders) >= highest - 1
        if top_level(self._samples) >= 2 * (highest + 1):
            is_finest[:] = True  # Such a state could look the same at every measured angle.
        blocks = self.blocks * is_finest[:, None] * (highest < self._wanted)

        scaled = (blocks * np.sqrt(weights)).reshape(BLOCKS, -1)
        noise = deviations_of(scaled) @ deviations_of(scaled).T
        power = np.square(scaled.sum(axis=0)).sum() - noise.trace()
        doubt = DOUBT * math.sqrt(2) * np.linalg.norm(noise)
        if power > _MOST_UNRESOLVED + doubt:
            raise DataError(
                f"{len(self._samples.angles):,} homodyne angles, spread as these are, cannot "
                "determine this state, which is neither Gaussian nor the same at every angle. "
                f"Measure at about {self._wanted} angles, evenly spread over π."
            )
        return blocks.sum(axis=0) * (power > doubt)


def deviations_of(blocks: np.ndarray) -> np.ndarray:
    """The blocks' shares of the error in their sum."""
    return (blocks - blocks.mean(axis=0)) * math.sqrt(BLOCKS / (BLOCKS - 1))
