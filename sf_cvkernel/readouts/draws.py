"""Random numbers that depend on a key alone, whatever else is drawn, and wherever.

NumPy's generators are streams, and starting one costs as much as a hundred draws. Here a
64-bit key is the counter of SplitMix64, so each pair of rows has a stream of its own for free.
Each sampler takes the counter and returns it, advanced, with its draw.
"""

import math
from numbers import Integral
from typing import Any

import numpy as np

from ..compiling import compiled
from ..errors import SettingsError

Counter = np.uint64

_STRIDE = np.uint64(0x9E3779B97F4A7C15)

# Nearby probabilities give the same count unless they fall to different methods. So the methods
# meet at numbers that no circuit gives exactly, and rounding cannot change an estimate.
_ABOUT_HALF, _ABOUT_TEN = 0.5000001234, 10.01234


def as_seed(random_state: Any) -> int:
    """An integer as it is; otherwise one drawn from the generator, or for None from NumPy's."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**53))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random).randint(2**53, dtype=np.int64))
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    raise SettingsError(
        "random_state must be None, a whole number from 0, or a NumPy generator, "
        f"but is {random_state!r}."
    )


@compiled
def scrambled(bits: Any) -> Any:
    """SplitMix64's bijection of 64 bits, for one key or an array of them."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def row_keys(rows: np.ndarray) -> np.ndarray:
    """A key for each row that follows from its values."""
    return _row_keys(np.ascontiguousarray(rows + 0.0).view(np.uint64))  # -0.0 + 0.0 is 0.0.


@compiled
def _row_keys(bits: np.ndarray) -> np.ndarray:
    keys = np.zeros(len(bits), np.uint64)
    for row in range(len(bits)):
        for value in bits[row]:
            keys[row] = scrambled((keys[row] + _STRIDE) ^ value)
    return keys


def pair_keys(first: np.ndarray, second: np.ndarray, salt: np.uint64) -> np.ndarray:
    """Keys for the ordered pairs of rows with these keys."""
    return first * _STRIDE + salt + second


@compiled
def uniform(counter: Counter) -> tuple[Counter, float]:
    """Uniform on (0, 1), ends excluded."""
    counter += _STRIDE
    return counter, (np.int64(scrambled(counter) >> np.uint64(12)) + 0.5) * 2.0**-52


@compiled
def normals(counter: Counter) -> tuple[Counter, float, float]:
    """Two standard normal numbers, by Marsaglia's polar method."""
    while True:
        counter, u = uniform(counter)
        counter, v = uniform(counter)
        u, v = 2 * u - 1, 2 * v - 1
        radius = u * u + v * v
        if radius < 1:
            scale = math.sqrt(-2 * math.log(radius) / radius)
            return counter, u * scale, v * scale


@compiled
def normal_moments(counter: Counter, shots: float) -> tuple[Counter, float, float]:
    """The mean and the variance of three or more standard normal shots.

    The variance is χ² over its degrees of freedom, drawn by Marsaglia and Tsang's method.
    """
    shape = (shots - 1) / 2
    d = shape - 1 / 3
    c = 1 / math.sqrt(9 * d)
    counter, mean, z = normals(counter)
    while True:
        counter, u = uniform(counter)
        step = c * z
        growth = step * (3 + step * (3 + step))
        if step > -1 and (
            u < 1 - 0.0331 * z**4 or math.log(u) < z * z / 2 + d * (math.log1p(growth) - growth)
        ):
            return counter, mean / math.sqrt(shots), d * (1 + growth) / shape
        counter, z, _ = normals(counter)


@compiled
def binomial(counter: Counter, trials: float, chance: float) -> float:
    """The number of successes, at a cost that does not grow with `trials`."""
    is_flipped = chance > _ABOUT_HALF
    rare = 1 - chance if is_flipped else chance
    if rare <= 0:
        count = 0.0
    elif trials * rare < _ABOUT_TEN:
        count = _by_inversion(counter, trials, rare)
    else:
        count = _by_rejection(counter, trials, rare)
    return trials - count if is_flipped else count


@compiled
def _by_inversion(counter: Counter, n: float, p: float) -> float:
    _, u = uniform(counter)
    count, mass, odds = 0.0, math.exp(n * math.log1p(-p)), p / (1 - p)
    while u > mass > 1e-30 and count < n:
        u -= mass
        mass *= odds * (n - count) / (count + 1)
        count += 1
    return count


@compiled
def _by_rejection(counter: Counter, n: float, p: float) -> float:
    """Hörmann's transformed rejection with squeeze (BTRS), for np of 10 or more."""
    spread = math.sqrt(n * p * (1 - p))
    b = 1.15 + 2.53 * spread
    a = -0.0873 + 0.0248 * b + 0.01 * p
    while True:
        counter, u = uniform(counter)
        counter, v = uniform(counter)
        u -= 0.5
        margin = 0.5 - abs(u)
        count = np.floor((2 * a / margin + b) * u + n * p + 0.5)
        if margin >= 0.07 and v <= 0.92 - 4.2 / b:
            return count
        if 0 <= count <= n:
            mode = np.floor((n + 1) * p)
            height = v * (2.83 + 5.1 / b) * spread / (a / margin**2 + b)
            if math.log(height) <= _log_mass_ratio(n, p, count, mode):
                return count


@compiled
def _log_mass_ratio(n: float, p: float, k: float, m: float) -> float:
    """log P(k)/P(m), from Stirling's formula: differences of lgamma cancel at large n."""
    return (
        (m + 0.5) * math.log1p((m - k) / (k + 1))
        + (n - m + 0.5) * math.log1p((k - m) / (n - k + 1))
        + (k - m) * math.log(p * (n - k + 1) / ((1 - p) * (k + 1)))
        + (_stirling_rest(m) + _stirling_rest(n - m))
        - (_stirling_rest(k) + _stirling_rest(n - k))
    )


@compiled
def _stirling_rest(k: float) -> float:
    """log k! less Stirling's formula for Γ(k + 1)."""
    x = k + 1
    if x < 16:
        return math.lgamma(x) - (x - 0.5) * math.log(x) + x - math.log(2 * math.pi) / 2
    inverse = 1 / x
    return (1 / 12 - (1 / 360 - inverse**2 / 1260) * inverse**2) * inverse
