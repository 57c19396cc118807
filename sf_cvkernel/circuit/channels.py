"""What each Gaussian primitive does to the quadratures.

A Gaussian channel maps the mean m and the covariance V of (q₀, p₀, q₁, p₁, ...) as

    m → X m + d,    V → X V Xᵀ + Y

(Weedbrook et al., Rev. Mod. Phys. 84, 621 (2012)). Here ħ = 2, so the vacuum has V = 1. The
entries are numbers or expressions, so one definition serves every row and every gradient.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .expressions import Expression, Value, cos, exp, sin, sqrt


@dataclass(frozen=True)
class Channel:
    """A Gaussian channel on n wires.

    Attributes
    ----------
    matrix
        X, as 2n rows of 2n entries.
    offset
        d, with 2n entries, or empty for none.
    variances
        The diagonal of Y, with 2n entries, or empty for no noise. Each quadrature gets its own
        independent noise. A variance, unlike its root, has a finite slope where it vanishes.
    """

    matrix: Sequence[Sequence[Value]]
    offset: Sequence[Value] = ()
    variances: Sequence[Value] = ()


_IDENTITY = ((1, 0), (0, 1))


def cos_sin(angle: Value) -> tuple[Value, Value]:
    """Cosine and sine, with exact zeros at right angles so that they cost nothing later."""
    if isinstance(angle, Expression):
        if angle.function is np.arccos:
            (cosine,) = angle.args
            return cosine, sqrt((1 - cosine) * (1 + cosine))
        return cos(angle), sin(angle)
    cosine, sine = math.cos(angle), math.sin(angle)
    rounding = 2.3e-16 * min(abs(angle), 1000)
    if abs(cosine) <= rounding:
        cosine = 0.0
    if abs(sine) <= rounding:
        sine = 0.0
    return cosine, sine


def displace(q: Value, p: Value) -> Channel:
    """Add to the quadratures."""
    return Channel(_IDENTITY, offset=(q, p))


def rotate(phi: Value) -> Channel:
    """a → e^{iφ} a."""
    c, s = cos_sin(phi)
    return Channel([[c, -s], [s, c]])


def squeeze(r: Value, phi: Value) -> Channel:
    """Scale the axis at φ/2 by e^{-r} and the other by e^{r}. No cosh - sinh: it cancels."""
    c, s = cos_sin(phi / 2)
    short, long = exp(-r), exp(r)
    cross = (short - long) * (c * s)
    return Channel(
        [[short * (c * c) + long * (s * s), cross], [cross, short * (s * s) + long * (c * c)]]
    )


def split(theta: Value, phi: Value) -> Channel:
    """a → t a - r* b and b → r a + t b, with t = cos θ and r = e^{iφ} sin θ = u + iv."""
    t, size = cos_sin(theta)
    c, s = cos_sin(phi)
    u, v = size * c, size * s
    return Channel([[t, 0, -u, -v], [0, t, v, -u], [u, -v, t, 0], [v, u, 0, t]])


def shift(q: Value, p: Value) -> Channel:
    """Displace the second wire by (q, p) times the first one's q, which kicks back on its p."""
    return Channel([[1, 0, 0, 0], [0, 1, p, -q], [q, 0, 1, 0], [p, 0, 0, 1]])


def loss(transmissivity: Value) -> Channel:
    """Mix the mode with vacuum: V → ηV + (1 - η)."""
    kept, lost = sqrt(transmissivity), 1 - transmissivity
    return Channel([[kept, 0], [0, kept]], variances=(lost, lost))


def amplify(gain: Value) -> Channel:
    """The quantum-limited amplifier: V → GV + (G - 1)."""
    stretch, added = sqrt(gain), gain - 1
    return Channel([[stretch, 0], [0, stretch]], variances=(added, added))


def thermal(photons: Value) -> Channel:
    """Heat the vacuum to n photons on average: V = 1 + 2n."""
    return Channel(_IDENTITY, variances=(2 * photons, 2 * photons))


def noise(q_variance: Value, p_variance: Value) -> Channel:
    """Displace at random, by normal amounts with these variances."""
    return Channel(_IDENTITY, variances=(q_variance, p_variance))
