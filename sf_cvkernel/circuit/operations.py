"""The one table of operations: Strawberry Fields' names, parameters and meanings.

An operation is defined by the primitive gates it stands for. Its definition takes the wires
(its modes, then any ancillas) and the parameters' values.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, SupportsIndex

import numpy as np

from . import decompositions
from . import domains as d
from .channels import cos_sin
from .decompositions import Gates, Wires
from .expressions import (
    Array,
    Value,
    absolute,
    arcsinh,
    arctan,
    exp,
    imag,
    real,
)
from .primitives import Gate, gate

Kind = Literal["gate", "preparation", "deletion", "homodyne", "heterodyne", "count", "click"]
Definition = Callable[..., Iterable[Gate]]

REQUIRED = ...
QUARTER = math.pi / 4
RIGHT_ANGLE = math.pi / 2


@dataclass(frozen=True)
class Parameter:
    name: str
    domain: d.Domain
    default: Value = REQUIRED


@dataclass(frozen=True, eq=False)
class Operation:
    """One row of the table. `modes` is None where any number will do."""

    name: str
    kind: Kind
    modes: int | None
    parameters: tuple[Parameter, ...]
    definition: Definition
    ancillas: int

    @property
    def measures(self) -> bool:
        return self.kind not in ("gate", "preparation", "deletion")

    @property
    def is_built_in(self) -> bool:
        return _BUILT_IN.get(self.name) is self

    @property
    def latest(self) -> Operation:
        """The operation that has since been defined in its place, or else this one."""
        return OPERATIONS[self.name] if self in _REPLACED else self

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """Ours travel to another process by name. A user's operation travels whole."""
        if self.is_built_in:
            return _built_in, (self.name,)
        return super().__reduce_ex__(protocol)


OPERATIONS: dict[str, Operation] = {}
_REPLACED: set[Operation] = set()


def revision() -> int:
    """A number that changes when an operation is defined again. Caches add it to their keys."""
    return len(_REPLACED)


def _built_in(name: str) -> Operation:
    return _BUILT_IN[name]


SHORTHANDS: dict[str, tuple[str, tuple[Value, ...]]] = {
    "MeasureX": ("MeasureHomodyne", (0.0,)),
    "MeasureP": ("MeasureHomodyne", (RIGHT_ANGLE,)),
    "MeasureHD": ("MeasureHeterodyne", ()),
    "Fourier": ("Fouriergate", ()),
    "Vac": ("Vacuum", ()),
    "_Delete": ("Del", ()),
}


def operation(
    name: str,
    kind: Kind = "gate",
    modes: int | None = 1,
    ancillas: int = 0,
    **parameters: d.Domain | tuple[d.Domain, Value],
) -> Callable[[Definition], Definition]:
    """Add a definition to the table. Each keyword is a domain, or (domain, default)."""

    def register(definition: Definition) -> Definition:
        listed = tuple(
            Parameter(key, *spec) if isinstance(spec, tuple) else Parameter(key, spec)
            for key, spec in parameters.items()
        )
        if name in OPERATIONS:
            _REPLACED.add(OPERATIONS[name])
        OPERATIONS[name] = Operation(name, kind, modes, listed, definition, ancillas)
        return definition

    return register


def _primitive(name: str) -> Definition:
    return lambda wires, *args: [gate(name, wires, *args)]


_ANGLE = (d.REAL, 0.0)
_TOLERANCE = (d.OPTION, 1e-6)

operation("Rgate", theta=d.REAL)(_primitive("rotate"))
operation("Sgate", r=d.SQUEEZING, phi=_ANGLE)(_primitive("squeeze"))
operation("BSgate", modes=2, theta=(d.REAL, QUARTER), phi=_ANGLE)(_primitive("split"))
operation("S2gate", modes=2, r=d.SQUEEZING, phi=_ANGLE)(decompositions.two_mode_squeezer)
operation("Kgate", kappa=d.REAL)(_primitive("kerr"))
operation("CKgate", modes=2, kappa=d.REAL)(_primitive("cross_kerr"))
operation("Vgate", gamma=d.REAL)(_primitive("cubic"))
operation("LossChannel", T=d.TRANSMISSIVITY)(_primitive("loss"))
operation("PhaseNoise", sigma=d.PHASE_SPREAD)(_primitive("dephase"))
operation("PassiveChannel", modes=None, T=d.CONTRACTION)(decompositions.passive_channel)
operation("Vacuum", "preparation")(lambda wires: [])
operation("Del", "deletion", modes=None)(lambda wires: [])
operation("Squeezed", "preparation", r=(d.INITIAL_SQUEEZING, 0.0), p=_ANGLE)(_primitive("squeeze"))
operation("Thermal", "preparation", n=(d.MEAN_PHOTONS, 0.0))(_primitive("thermal"))
operation("Fock", "preparation", n=(d.PHOTONS, 0.0))(_primitive("fock"))
operation("Ket", "preparation", modes=None, state=d.KET)(_primitive("ket"))
operation("DensityMatrix", "preparation", modes=None, state=d.DENSITY)(_primitive("density"))


@operation(
    "Photon",
    "preparation",
    indistinguishability=(d.INDISTINGUISHABILITY, 1.0),
    g2=(d.SECOND_ORDER, 0.0),
)
def photon(wires: Wires, indistinguishability: Value, g2: Value) -> Gates:
    """One photon from a real source. At the defaults the second gate vanishes, leaving Fock(1)."""
    yield gate("fock", wires, 1)
    yield gate("imperfect", wires, indistinguishability, g2)


@operation("Dgate", r=d.COMPLEX_AMPLITUDE, phi=_ANGLE)
@operation("Coherent", "preparation", r=(d.COMPLEX_AMPLITUDE, 0.0), phi=_ANGLE)
def displacement(wires: Wires, r: Value, phi: Value) -> Gates:
    """Displace by α = r e^{iφ}. The amplitude r may itself be complex."""
    c, s = cos_sin(phi)
    u, v = 2 * real(r), 2 * imag(r)
    yield gate("displace", wires, u * c - v * s, u * s + v * c)


@operation("Xgate", x=d.REAL)
def position_displacement(wires: Wires, x: Value) -> Gates:
    yield gate("displace", wires, x, 0)


@operation("Zgate", p=d.REAL)
def momentum_displacement(wires: Wires, p: Value) -> Gates:
    yield gate("displace", wires, 0, p)


@operation("Fouriergate")
def fourier(wires: Wires) -> Gates:
    yield gate("rotate", wires, RIGHT_ANGLE)


@operation("Pgate", s=d.REAL)
def shear(wires: Wires, s: Value) -> Gates:
    """p → p + sq."""
    angle = arctan(s / 2)
    yield gate("squeeze", wires, arcsinh(s / 2), -RIGHT_ANGLE - angle)
    yield gate("rotate", wires, angle)


@operation("CXgate", modes=2, s=(d.REAL, 1.0))
def controlled_position(wires: Wires, s: Value) -> Gates:
    yield gate("shift", wires, s, 0)


@operation("CZgate", modes=2, s=(d.REAL, 1.0))
def controlled_momentum(wires: Wires, s: Value) -> Gates:
    yield gate("shift", wires, 0, s)


@operation("MZgate", modes=2, phi_in=d.REAL, phi_ex=d.REAL)
def mach_zehnder(wires: Wires, phi_in: Value, phi_ex: Value) -> Gates:
    for phase in (phi_ex, phi_in):
        yield gate("rotate", wires[0], phase)
        yield gate("split", wires, QUARTER, RIGHT_ANGLE)


@operation("sMZgate", modes=2, phi_in=d.REAL, phi_ex=d.REAL)
def symmetric_mach_zehnder(wires: Wires, phi_in: Value, phi_ex: Value) -> Gates:
    yield gate("split", wires, QUARTER, RIGHT_ANGLE)
    yield gate("rotate", wires[0], phi_in - RIGHT_ANGLE)
    yield gate("rotate", wires[1], phi_ex - RIGHT_ANGLE)
    yield gate("split", wires, QUARTER, RIGHT_ANGLE)


@operation(
    "Interferometer",
    modes=None,
    U=d.UNITARY,
    mesh=(d.OPTION, "rectangular"),
    drop_identity=(d.FLAG, True),
    tol=_TOLERANCE,
)
def interferometer(wires: Wires, unitary: Array, *_: Value) -> Gates:
    return decompositions.interferometer(wires, unitary)


@operation(
    "GaussianTransform", modes=None, S=d.SYMPLECTIC, vacuum=(d.FLAG, False), tol=(d.OPTION, 1e-10)
)
def gaussian_transform(wires: Wires, matrix: Array, *_: Value) -> Gates:
    return decompositions.symplectic(wires, matrix)


@operation("Ggate", modes=None, S=d.SYMPLECTIC, d=d.MEANS)
def gaussian_gate(wires: Wires, matrix: Array, means: Array) -> Gates:
    yield from decompositions.symplectic(wires, matrix)
    yield from _add_means(wires, means)


@operation(
    "GraphEmbed",
    modes=None,
    A=d.GRAPH,
    mean_photon_per_mode=(d.GRAPH_PHOTONS, 1.0),
    make_traceless=(d.FLAG, False),
    tol=_TOLERANCE,
)
def graph(wires: Wires, adjacency: Array, photons: Value, traceless: bool, _: Value) -> Gates:
    return decompositions.graph(wires, adjacency, photons, traceless)


@operation(
    "BipartiteGraphEmbed",
    modes=None,
    A=d.BIPARTITE_GRAPH,
    mean_photon_per_mode=(d.GRAPH_PHOTONS, 1.0),
    edges=(d.FLAG, False),
    drop_identity=(d.FLAG, True),
    tol=_TOLERANCE,
)
def bipartite_graph(wires: Wires, adjacency: Array, photons: Value, *_: Value) -> Gates:
    return decompositions.bipartite_graph(wires, adjacency, photons)


@operation("ThermalLossChannel", T=d.TRANSMISSIVITY, nbar=d.MEAN_PHOTONS)
def thermal_loss(wires: Wires, transmissivity: Value, photons: Value) -> Gates:
    """V → TV + (1 - T)(2n + 1), which is a loss T/G and then a gain G = 1 + (1 - T)n."""
    gain = 1 + (1 - transmissivity) * photons
    yield gate("loss", wires, transmissivity / gain)
    yield gate("amplify", wires, gain)


@operation(
    "MSgate",
    r=d.SQUEEZING,
    phi=_ANGLE,
    r_anc=(d.INITIAL_SQUEEZING, 10.0),
    eta_anc=(d.EFFICIENCY, 1.0),
    avg=(d.FLAG, True),
)
def measured_squeezer(
    wires: Wires, r: Value, phi: Value, r_ancilla: Value, efficiency: Value, _: bool
) -> Gates:
    """An ideal squeezer, then noise. With T = exp(-2|r|) and the detector's efficiency η:

    the squeezed axis gains the variance (1 - T) exp(-2 r_anc), and the other (1/T - 1)(1 - η)/η.
    """

    def noise(squeezed: Value, stretched: Value) -> Value:
        """For an axis that is scaled by exp(-squeezed) or by exp(stretched); the other one is 0."""
        from_ancilla = (1 - exp(-2 * squeezed)) * exp(-2 * r_ancilla)
        from_detector = (exp(2 * stretched) - 1) * ((1 - efficiency) / efficiency)
        return from_ancilla + from_detector

    along_q, along_p = (absolute(r) + r) / 2, (absolute(r) - r) / 2
    yield gate("rotate", wires, -phi / 2)
    yield gate("squeeze", wires, r, 0)
    yield gate("noise", wires, noise(along_q, along_p), noise(along_p, along_q))
    yield gate("rotate", wires, phi / 2)


@operation(
    "DisplacedSqueezed",
    "preparation",
    r_d=(d.COMPLEX_AMPLITUDE, 0.0),
    phi_d=_ANGLE,
    r_s=(d.INITIAL_SQUEEZING, 0.0),
    phi_s=_ANGLE,
)
def displaced_squeezed(wires: Wires, r_d: Value, phi_d: Value, r_s: Value, phi_s: Value) -> Gates:
    yield gate("squeeze", wires, r_s, phi_s)
    yield from displacement(wires, r_d, phi_d)


@operation(
    "Gaussian",
    "preparation",
    modes=None,
    V=d.COVARIANCE,
    r=(d.MEANS, None),
    decomp=(d.FLAG, True),
    tol=_TOLERANCE,
)
def gaussian_state(wires: Wires, covariance: Array, means: Array | None, *_: Value) -> Gates:
    yield from decompositions.gaussian_state(wires, covariance)
    if means is not None:
        yield from _add_means(wires, means)


def _add_means(wires: Wires, means: Array) -> Gates:
    for wire, q, p in zip(wires, *np.reshape(means.entries, (2, -1)), strict=True):
        yield gate("displace", wire, q, p)


@operation(
    "Catstate",
    "preparation",
    a=(d.AMPLITUDE, 0.0),
    phi=_ANGLE,
    p=(d.REAL, 0.0),
    representation=(d.OPTION, "complex"),
    ampl_cutoff=(d.OPTION, 1e-12),
    D=(d.OPTION, 2.0),
)
def cat(wires: Wires, amplitude: Value, phi: Value, parity: Value, *_: Value) -> Gates:
    yield gate("cat", wires, amplitude, phi, parity)


@operation(
    "GKP",
    "preparation",
    state=(d.QUBIT_ANGLES, Array.of([0, 0])),
    epsilon=(d.DAMPING, 0.2),
    ampl_cutoff=(d.OPTION, 1e-12),
    representation=(d.OPTION, "real"),
    shape=(d.OneOf('the shape "square"', ("square",)), "square"),
)
def gkp(wires: Wires, angles: Array, damping: Value, *_: Value) -> Gates:
    yield gate("gkp", wires, *angles.entries, damping)


# A measurement's definition leaves its outcome in the q or the photon number of its wires.


@operation("MeasureHomodyne", "homodyne", phi=d.REAL, select=(d.REAL, None))
def homodyne(wires: Wires, phi: Value, select: Value) -> Gates:
    yield gate("rotate", wires, -phi)
    if select is not None:
        yield gate("herald_q", wires, select)


@operation("MeasureHeterodyne", "heterodyne", ancillas=1, select=(d.COMPLEX, None))
def heterodyne(wires: Wires, select: Value) -> Gates:
    """Two homodyne detectors behind a beam splitter; α = (q₀ + i q₁) / √2."""
    yield gate("split", wires, QUARTER, -RIGHT_ANGLE)
    if select is not None:
        yield gate("herald_q", wires[0], math.sqrt(2) * real(select))
        yield gate("herald_q", wires[1], math.sqrt(2) * imag(select))


@operation("MeasureFock", "count", None, select=(d.COUNTS, None), dark_counts=(d.RATES, None))
def count(wires: Wires, select: Array | None, _: Array | None) -> Gates:
    for wire, photons in _selected(wires, select):
        yield gate("herald_count", wire, photons)


@operation("MeasureThreshold", "click", None, select=(d.CLICKS, None))
def threshold(wires: Wires, select: Array | None) -> Gates:
    for wire, click in _selected(wires, select):
        yield gate("herald_click", wire) if click else gate("herald_count", wire, 0)


def _selected(wires: Wires, select: Array | None) -> Iterator[tuple[int, Value]]:
    return iter(()) if select is None else zip(wires, select.entries, strict=True)


_BUILT_IN = dict(OPERATIONS)
