"""The vacuum probability of any one-mode state, from homodyne samples.

With ħ = 2 it is the average over angles of a pattern function of the quadrature x,

    f(x; v) = ∫ |k| exp(ikx - vk²/2) dk = (2/v) (1 - 2u dawsn(u)),   u = x/√(2v),

with v = 1 - blur. It exists for efficiencies above ½. Over a normal x of mean m and variance V,
its mean is f(m; v + V).

A few angles cannot average f for a squeezed state, and a Gaussian fit is biased for any other
state. So the fit gives a first estimate, and the samples add only what f finds beyond it. That
remainder vanishes for a Gaussian state, and is the same at every angle for a state with no
phase. For all other states, what may lie between the angles is added to the error bar.
"""

import math
from typing import Any

import numpy as np
from scipy.special import dawsn

from .harmonics import harmonic_weights, harmonics, resolved_orders, top_level
from .samples import DOUBT, Samples

_HIGHEST_FITTED, _HIGHEST_ALIASED = 16, 200
_SAMPLES_FOR_AN_ORDER = 25
_SHIFTS = (0.0, -1.5, 1.5)
"""Moving f along x probes the samples' shape in other places, on the same scale."""

_SIGNIFICANT = 3.5
_FASTEST_FADING = 0.25


def _pattern_function(x: Any, width: Any) -> Any:
    """f(x; v) for v = `width`."""
    u = x / np.sqrt(2 * width)
    return 2 / width * (1 - 2 * u * dawsn(u))


def vacuum_estimate(
    samples: Samples, is_gaussian: bool, zero_error: float = math.inf
) -> tuple[float, float]:
    """The vacuum probability and its standard error. For a Gaussian state, those of the fit.

    Given the calibration's `zero_error`, it refuses samples that no state could give.
    """
    fit = samples.fit
    if is_gaussian:
        return fit.vacuum_probability, fit.standard_error
    highest = resolved_orders(samples, min(_HIGHEST_FITTED, len(samples) // _SAMPLES_FOR_AN_ORDER))
    orders = 2 * np.arange(-(highest // 2), highest // 2 + 1)
    weights = harmonic_weights(samples, orders)
    remainders = _remainders(samples, shift=0.0)
    coefficients = weights @ np.bincount(samples.group, remainders)
    value = fit.vacuum_probability + coefficients[highest // 2]
    average = weights[highest // 2]

    # The fit's errors enter twice, and cancel as far as the angles suffice.
    slopes = fit.slopes - _pattern_slopes(samples) @ (average * samples.counts)
    scatter = remainders - (coefficients @ harmonics(orders, samples.angles))[samples.group]
    scatter *= math.sqrt(len(samples) / (len(samples) - len(orders)))
    shares = average[samples.group] * scatter + slopes @ fit.influence
    noise, unresolved = np.linalg.norm(shares), _between_angles(samples, average)
    if unresolved < noise:
        _require_even_counts(samples, average[samples.group], zero_error)
    return float(value), math.hypot(noise, fit.curvature_error, unresolved)


def _require_even_counts(samples: Samples, weights: np.ndarray, zero_error: float) -> None:
    """Refuse samples that would need a negative chance of 2, 4, ... photons in the centred state.

    A photon in too large a unit is still as wide as the vacuum, but has finer features than any
    state. The mean of f(x; v) is the overlap with a thermal state, (1 - z) Σ Pₙ zⁿ for
    v = (1 + z)/(1 - z). So its second difference in z is P₂ + z²P₄ + ..., which is not negative.
    """
    step = (1 - samples.blur) / (3 + samples.blur)
    terms = np.zeros(len(samples))
    for z, factor in ((-step, 0.5), (0, -1), (step, 0.5)):
        width = (1 + z) / (1 - z) - samples.blur
        terms += factor / step**2 * _pattern_function(samples.centred, width) / (1 - z)
    chance = weights @ terms
    error = max(terms.std(), 1) * np.linalg.norm(weights)
    if chance < -0.02 - DOUBT * math.hypot(error, 2 * zero_error / samples.efficiency):
        raise samples.unphysical(f"would need a chance of {chance:.2f} for two photons")


def _remainders(samples: Samples, shift: float) -> np.ndarray:
    """f of each sample, less its mean under the Gaussian fit."""
    width = 1 - samples.blur
    expected = _pattern_function(samples.means - shift, width + samples.variances)
    return _pattern_function(samples.values - shift, width) - expected[samples.group]


def _pattern_slopes(samples: Samples) -> np.ndarray:
    """The slopes (5, K) of f's mean under the Gaussian fit at each angle, by the five moments."""
    width = 1 - samples.blur + samples.variances
    u = samples.means / np.sqrt(2 * width)
    value = _pattern_function(samples.means, width)
    by_u = -4 / width * (dawsn(u) + u * value * width / 2)
    by_mean = by_u / np.sqrt(2 * width)
    by_variance = -(value + u * by_u / 2) / width
    return np.vstack([samples.design[:2] * by_mean, samples.design[2:] * by_variance])


def _between_angles(samples: Samples, average: np.ndarray) -> float:
    """The likely error from harmonics of the remainder that the `average` over angles lets in.

    Up to the order of the state's highest number state, a harmonic may be as large as the
    remainder itself, even if it looks constant at the measured angles. Beyond, it starts from
    the variation that is seen, and fades as the harmonics of so wide a Gaussian state would.
    """
    size, variation = _remainder_sizes(samples)
    if not (size or variation):
        return 0.0
    offset = math.hypot(*samples.fit.mean)
    top = top_level(samples, offset)
    elongation = math.sqrt((samples.variances.max() + offset**2 + 1) / 2)
    fading = max((elongation - 1) / (elongation + 1), _FASTEST_FADING)

    turn, terms = np.exp(2j * samples.angles), average * samples.counts
    variance = 0.0
    for order in range(2, _HIGHEST_ALIASED, 2):
        terms = terms * turn
        amplitude = max(size, variation)
        if order > top:
            amplitude = variation * fading ** ((order - top) / 2)
        variance += (amplitude * abs(terms.sum())) ** 2
    return math.sqrt(variance)


def _remainder_sizes(samples: Samples) -> tuple[float, float]:
    """The remainder's largest size, and its largest change with the angle, if beyond the noise."""
    starts = [sector.start for sector in samples.sectors]
    counts = np.diff(starts, append=len(samples))
    size = variation = 0.0
    for shift in _SHIFTS:
        remainders = _remainders(samples, shift)
        means = np.add.reduceat(remainders, starts) / counts
        spreads = np.sqrt(np.add.reduceat(remainders**2, starts) / counts)
        noise = _SIGNIFICANT * np.maximum(spreads, remainders.std()) / np.sqrt(counts)
        sizes, changes = np.abs(means), np.abs(means - remainders.mean())
        size = sizes.max(initial=size, where=sizes > noise)
        variation = changes.max(initial=variation, where=changes > noise)
        # All angles together can show a remainder that none shows alone.
        if abs(remainders.mean()) > _SIGNIFICANT * remainders.std() / math.sqrt(len(samples)):
            size = max(size, sizes.max())
    return size, variation
