"""The few gates that every operation reduces to, and one record of what is known about each.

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
kerr, cross_kerr   κ             exp(iκn²), exp(iκn₁n₂)
cubic              γ             exp(iγq³/6)
loss               η             mixes with vacuum
amplify            G             amplifies, with the least noise that is possible
noise              Vq, Vp        displaces at random, with these variances
dephase            σ             rotates by a normal angle with this standard deviation
imperfect          V, g2         makes the one photon just prepared an imperfect one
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
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal, SupportsIndex

import numpy as np

from ..errors import CircuitError, suggest
from . import channels
from .channels import Channel
from .expressions import Value, apply, arcsinh, number, uses


@dataclass(frozen=True, eq=False)
class Primitive:
    """What is known about one primitive. Each default promises nothing, so it is always safe.

    Attributes
    ----------
    name
        What messages and backends know it by.
    kind
        A preparation is the first gate on its wires, and a herald the last.
    channel
        For a Gaussian primitive, the function from its arguments to its `Channel`.
    identity
        The leading arguments with which it does nothing, whatever the others are. A unitary's
        generator is proportional to these, so negating them gives its inverse.
    is_pure
        For a preparation, that its state is pure; for a herald, that it projects on one state.
    is_passive
        It never adds a photon.
    is_phase_covariant
        It commutes with turning all its wires by one angle.
    is_diagonal
        It leaves each wire's photon number alone.
    is_discrete
        For a herald, that its outcome has a probability, which may be zero, and not a density.
    stock
        The operation in Strawberry Fields that has the same arguments and meaning.
    """

    name: str
    kind: Literal["unitary", "channel", "preparation", "herald"] = "channel"
    channel: Callable[..., Channel] | None = None
    identity: tuple[float, ...] = ()
    is_pure: bool = False
    is_passive: bool = False
    is_phase_covariant: bool = False
    is_diagonal: bool = False
    is_discrete: bool = False
    stock: str | None = None

    def __post_init__(self) -> None:
        if self.kind == "unitary" and (not self.identity or any(self.identity)):
            raise CircuitError(
                f'The unitary "{self.name}" needs identity=(0,), with a zero for each leading '
                "argument that its generator is proportional to."
            )

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """Ours travel to another process by name. A user's record travels whole."""
        if PRIMITIVES.get(self.name) is self:
            return _built_in, (self.name,)
        return super().__reduce_ex__(protocol)


_PASSIVE: dict[str, Any] = {"is_passive": True, "is_phase_covariant": True}
_DIAGONAL: dict[str, Any] = {**_PASSIVE, "is_diagonal": True}

_RECORDS = (
    Primitive("displace", "unitary", channels.displace, (0, 0)),
    Primitive("rotate", "unitary", channels.rotate, (0,), stock="Rgate", **_DIAGONAL),
    Primitive("squeeze", "unitary", channels.squeeze, (0,), stock="Sgate"),
    Primitive("split", "unitary", channels.split, (0,), stock="BSgate", **_PASSIVE),
    Primitive("shift", "unitary", channels.shift, (0, 0)),
    Primitive("kerr", "unitary", identity=(0,), stock="Kgate", **_DIAGONAL),
    Primitive("cross_kerr", "unitary", identity=(0,), stock="CKgate", **_DIAGONAL),
    Primitive("cubic", "unitary", identity=(0,)),
    Primitive("loss", "channel", channels.loss, (1,), stock="LossChannel", **_PASSIVE),
    Primitive("amplify", "channel", channels.amplify, (1,), is_phase_covariant=True),
    Primitive("noise", "channel", channels.noise, (0, 0)),
    Primitive("dephase", "channel", identity=(0,), **_DIAGONAL),
    Primitive("imperfect", "channel", identity=(1, 0)),
    Primitive(
        "thermal", "preparation", channels.thermal, (0,), is_phase_covariant=True, stock="Thermal"
    ),
    Primitive(
        "fock", "preparation", identity=(0,), is_pure=True, is_phase_covariant=True, stock="Fock"
    ),
    Primitive("cat", "preparation", is_pure=True, stock="Catstate"),
    Primitive("gkp", "preparation", is_pure=True),
    Primitive("ket", "preparation", is_pure=True),
    Primitive("density", "preparation"),
    Primitive("herald_q", "herald", is_pure=True),
    Primitive("herald_count", "herald", is_pure=True, is_discrete=True, **_DIAGONAL),
    Primitive("herald_click", "herald", is_discrete=True, **_DIAGONAL),
)
PRIMITIVES = {record.name: record for record in _RECORDS}
"""The built-in primitives. A user's are not among them, so ask a gate for its record."""


def _built_in(name: str) -> Primitive:
    if name not in PRIMITIVES:
        raise CircuitError(f'there is no primitive "{name}". {suggest(name, PRIMITIVES)}')
    return PRIMITIVES[name]


_UNKNOWN = Primitive("")


@dataclass(frozen=True)
class Gate:
    """A primitive on some wires. `origin` is the user's line, as "file:7: Kgate".

    A gate carries its record, so a user's own primitive needs no table, here or in a worker.
    """

    name: str
    wires: tuple[int, ...]
    args: tuple[Value, ...]
    origin: str = ""
    primitive: Primitive = field(default=_UNKNOWN, repr=False)

    def __post_init__(self) -> None:
        if self.primitive.name != self.name:
            object.__setattr__(self, "primitive", _built_in(self.name))

    @property
    def uses(self) -> int:
        """The `Uses` bits of its arguments."""
        return uses(*self.args)

    @property
    def is_unitary(self) -> bool:
        return self.primitive.kind == "unitary"

    @property
    def is_preparation(self) -> bool:
        return self.primitive.kind == "preparation"

    @property
    def is_herald(self) -> bool:
        return self.primitive.kind == "herald"

    @property
    def is_gaussian(self) -> bool:
        """Whether it has a `channel`. A herald has none."""
        return self.primitive.channel is not None

    @property
    def is_mixing(self) -> bool:
        """Whether it may leave a pure state mixed."""
        return not (self.is_unitary or self.primitive.is_pure)

    @property
    def conserves_photons(self) -> bool:
        """Whether it is a unitary that commutes with the total photon number."""
        return self.is_unitary and self.primitive.is_passive

    @property
    def strengths(self) -> tuple[Value, ...]:
        """The leading arguments, which decide whether it does anything."""
        return self.args[: len(self.primitive.identity)]

    @property
    def is_identity(self) -> bool:
        """Whether its strengths are numbers with which it does nothing."""
        return bool(self.strengths) and self.strengths == self.primitive.identity

    def channel(self) -> Channel:
        """What a Gaussian gate does to the quadratures."""
        assert self.primitive.channel is not None
        return self.primitive.channel(*self.args)

    def inverse(self) -> Gate:
        """The inverse of a unitary gate."""
        negated = tuple(-strength for strength in self.strengths)
        return replace(self, args=negated + self.args[len(negated) :])


def gate(primitive: str | Primitive, wires: int | Iterable[int], *args: Value) -> Gate:
    """A gate of a built-in primitive, by its name, or of a record of your own."""
    if isinstance(primitive, str):
        primitive = _built_in(primitive)
    elif PRIMITIVES.get(primitive.name, primitive) is not primitive:
        raise CircuitError(f'"{primitive.name}" is a built-in primitive. Give yours another name.')
    if isinstance(wires, int):
        wires = [wires]
    return Gate(primitive.name, tuple(wires), tuple(map(number, args)), "", primitive)


def without_shifts(gates: Iterable[Gate]) -> Iterator[Gate]:
    """The same gates with each `shift` built from beam splitters and squeezers."""
    for original in gates:
        if original.name != "shift":
            yield original
            continue
        (control, target), (q, p) = original.wires, original.args
        # Along one axis the gain keeps its sign, so that it has a slope at 0.
        if p == 0:
            direction, gain = 0.0, q
        elif q == 0:
            direction, gain = math.pi / 2, p
        else:
            direction, gain = apply(np.arctan2, p, q), apply(np.hypot, q, p)
        r = arcsinh(-gain / 2)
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
