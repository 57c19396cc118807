"""The few gates that every operation reduces to, and that every backend runs.

Gates act on wires. A wire is one life of a mode: it starts in vacuum, or in the state that
its first gate prepares, and ends when the mode is measured or prepared again. ħ = 2.

=================  ============  ==========================================================
Name               Arguments     Action
=================  ============  ==========================================================
displace           q, p          adds to the quadratures
rotate             φ             exp(iφn)
squeeze            r, φ          ``Sgate``
split              θ, φ          ``BSgate``
shift              q, p          displaces the second wire by (q, p) times the first one's q
loss               η             mixes with vacuum
kerr, cross_kerr   κ             exp(iκn²), exp(iκn₁n₂)
cubic              γ             exp(iγq³/6)
thermal, fock      n             prepare a state
cat                a, φ, parity  prepare a state
gkp                θ, φ, ε       prepare a state
ket, density       array         prepare a state on any number of wires
herald_q           q             keep only this homodyne outcome
herald_count       n             keep only this photon number
herald_click                     keep only photon numbers above zero
=================  ============  ==========================================================
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .expressions import Expression, Value, apply, arcsinh, cos, exp, number, sin, sqrt, uses

GAUSSIAN_UNITARIES = frozenset({"displace", "rotate", "squeeze", "split", "shift"})
UNITARIES = GAUSSIAN_UNITARIES | {"kerr", "cross_kerr", "cubic"}
GAUSSIAN = GAUSSIAN_UNITARIES | {"loss", "thermal"}
PREPARATIONS = frozenset({"thermal", "fock", "cat", "gkp", "ket", "density"})
HERALDS = frozenset({"herald_q", "herald_count", "herald_click"})


@dataclass(frozen=True)
class Gate:
    """A primitive on some wires. `origin` is the user's line, as "file:7: Kgate"."""

    name: str
    wires: tuple[int, ...]
    args: tuple[Value, ...]
    origin: str = ""

    @property
    def uses(self) -> int:
        return uses(*self.args)

    @property
    def is_identity(self) -> bool:
        if self.name == "loss":
            return bool(self.args[0] == 1)
        if self.name in UNITARIES or self.name in ("thermal", "fock"):
            return all(strength == 0 for strength in self._strengths)
        return False

    @property
    def _strengths(self) -> tuple[Value, ...]:
        """The arguments that the gate's generator is proportional to."""
        return self.args if self.name in ("displace", "shift") else self.args[:1]

    def inverse(self) -> Gate:
        """The inverse of a unitary gate."""
        negated = tuple(-strength for strength in self._strengths)
        return replace(self, args=negated + self.args[len(negated) :])


def gate(name: str, wires: int | Iterable[int], *args: Value) -> Gate:
    """Shorthand that takes a lone wire, and any kind of number."""
    return Gate(
        name, (wires,) if isinstance(wires, int) else tuple(wires), tuple(map(number, args))
    )


def cos_sin(angle: Value) -> tuple[Value, Value]:
    """Cosine and sine, with exact zeros at right angles so that they cost nothing later."""
    if isinstance(angle, Expression):
        if angle.function is np.arccos:
            (cosine,) = angle.args
            return cosine, sqrt((1 - cosine) * (1 + cosine))
        return cos(angle), sin(angle)
    cosine, sine = math.cos(angle), math.sin(angle)
    rounding = 2.3e-16 * min(abs(angle), 1000)
    return cosine if abs(cosine) > rounding else 0.0, sine if abs(sine) > rounding else 0.0


Rows = Sequence[Sequence[Value]]


@dataclass(frozen=True)
class Channel:
    """A Gaussian gate: quadratures r = (q₀, p₀, q₁, ...) become ``matrix`` r + ``offset`` + noise.

    Each quadrature gets independent noise of standard deviation ``noise``.
    """

    matrix: Rows
    offset: Sequence[Value] = ()
    noise: Value = 0.0


def _displace(q: Value, p: Value) -> Channel:
    return Channel([[1, 0], [0, 1]], offset=(q, p))


def _rotate(phi: Value) -> Channel:
    c, s = cos_sin(phi)
    return Channel([[c, -s], [s, c]])


def _squeeze(r: Value, phi: Value) -> Channel:
    """Scale the axis at φ/2 by e^{-r} and the other by e^{r}. No cosh - sinh: it cancels."""
    c, s = cos_sin(phi / 2)
    short, long = exp(-r), exp(r)
    cross = (short - long) * (c * s)
    return Channel(
        [[short * (c * c) + long * (s * s), cross], [cross, short * (s * s) + long * (c * c)]]
    )


def _split(theta: Value, phi: Value) -> Channel:
    """a → t a - r* b and b → r a + t b, with t = cos θ and r = e^{iφ} sin θ = u + iv."""
    t, size = cos_sin(theta)
    u, v = (size * part for part in cos_sin(phi))
    return Channel([[t, 0, -u, -v], [0, t, v, -u], [u, -v, t, 0], [v, u, 0, t]])


def _shift(q: Value, p: Value) -> Channel:
    return Channel([[1, 0, 0, 0], [0, 1, p, -q], [q, 0, 1, 0], [p, 0, 0, 1]])


def _loss(transmissivity: Value) -> Channel:
    """Mix the mode with vacuum: V → ηV + (1 - η)."""
    kept = sqrt(transmissivity)
    return Channel([[kept, 0], [0, kept]], noise=sqrt(1 - transmissivity))


def _thermal(photons: Value) -> Channel:
    return Channel([[1, 0], [0, 1]], noise=sqrt(2 * photons))


CHANNELS: dict[str, Callable[..., Channel]] = {
    "displace": _displace,
    "rotate": _rotate,
    "squeeze": _squeeze,
    "split": _split,
    "shift": _shift,
    "loss": _loss,
    "thermal": _thermal,
}


def without_shifts(gates: Iterable[Gate]) -> Iterator[Gate]:
    """The same gates with each `shift` built from beam splitters and squeezers."""
    for original in gates:
        if original.name != "shift":
            yield original
            continue
        (control, target), (q, p) = original.wires, original.args
        direction = apply(np.arctan2, p, q)
        r = arcsinh(-apply(np.hypot, q, p) / 2)
        theta = apply(np.arctan2, -1.0, -apply(np.sinh, r)) / 2
        parts = [
            gate("rotate", target, -direction),
            gate("split", original.wires, theta, 0),
            gate("squeeze", control, r, 0),
            gate("squeeze", target, -r, 0),
            gate("split", original.wires, theta + math.pi / 2, 0),
            gate("rotate", target, direction),
        ]
        yield from (replace(part, origin=original.origin) for part in parts if not part.is_identity)
