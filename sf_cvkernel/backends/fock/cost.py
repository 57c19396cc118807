"""How large a network's states will be in the number basis, judged from every row's gates.

Each wire is pictured as a spot in phase space: `brightness` |α|² from the origin, with the
variance `width` along its widest axis. Gates are taken never to undo each other, since a Kerr
gate between them would prevent it. The picture only ranks methods and sizes chunks of rows. No
result depends on it.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from ... import limits
from ...circuit.batch import Batch
from ...circuit.network import Network
from ...circuit.primitives import Gate
from ..base import Side
from .folding import Fold
from .stages import stages

# Seconds on one core of the benchmark machine.
_PER_GATE, _PER_ENTRY, _PER_PRODUCT = 8e-5, 3e-9, 1.2e-10


@dataclass
class Footprint:
    """The picture of each wire. A value is a number, or an array over the rows.

    Attributes
    ----------
    quanta
        Photons that were prepared as such, and so have no Poisson tail.
    mixing
        The mean number of photons so far that an environment has taken.
    heat
        The most thermal photons that a channel would have put into an empty mode.
    """

    brightness: dict[int, Any] = field(default_factory=lambda: defaultdict(float))
    width: dict[int, Any] = field(default_factory=lambda: defaultdict(lambda: 1.0))
    quanta: dict[int, Any] = field(default_factory=lambda: defaultdict(float))
    mixing: Any = 0.0
    heat: Any = 0.0

    def follow(self, gate: Gate, batch: Batch) -> None:
        """Update the picture for one gate."""
        wire = gate.wires[0]
        if gate.name == "displace":
            size = np.hypot(*batch.all(gate.args)) / 2
            self.brightness[wire] = (np.sqrt(self.brightness[wire]) + size) ** 2
        elif gate.name == "split":
            self._mix(wire, gate.wires[1], np.sin(batch[gate.args[0]]) ** 2)
        elif gate.name == "squeeze":
            self._stretch(wire, np.exp(2 * np.abs(batch[gate.args[0]])), 0.0)
        elif gate.name == "cubic":
            spread = self.width[wire] * (3 + self.quanta[wire]) + self.brightness[wire]
            self._stretch(wire, 1 + 2 * np.abs(batch[gate.args[0]]) * np.sqrt(spread), 0.0)
        elif gate.name == "fock":
            self.quanta[wire] = gate.args[0]
        elif gate.name in ("ket", "density"):
            self.quanta.update(dict.fromkeys(gate.wires, gate.args[0].shape[0] - 1))
        elif gate.name == "cat":
            self.brightness[wire] = batch[gate.args[0]] ** 2
        elif gate.name == "gkp":
            self.width[wire] = 1 / np.tanh(batch[gate.args[2]])
        elif gate.is_gaussian and len(gate.wires) == 1 and not gate.primitive.is_diagonal:
            self.follow_channel(Fold.of(gate), batch)
        elif gate.is_mixing:
            self.mixing = self.mixing + 0.1

    def follow_channel(self, fold: Fold, batch: Batch) -> None:
        """Update it for a one-mode Gaussian channel."""
        (wire,) = fold.network.outputs
        matrix, noise, offset = fold.channel(batch)
        for values in (self.brightness, self.width, self.quanta):
            values[wire] = values[fold.source]  # type: ignore[index]
        gain = _largest_eigenvalue(matrix @ matrix.swapaxes(1, 2))
        photons = self.brightness[wire] + self.quanta[wire] + (self.width[wire] - 1) / 4
        self.mixing = self.mixing + np.abs(1 - gain) * photons
        nu = np.sqrt(np.abs(np.linalg.det(matrix @ matrix.swapaxes(-1, -2) + noise)))
        self.heat = np.maximum(self.heat, (nu - 1) / 2)
        self._stretch(wire, gain, _largest_eigenvalue(noise))
        size = np.hypot(*offset) / 2
        self.brightness[wire] = (np.sqrt(self.brightness[wire]) + size) ** 2

    def _stretch(self, wire: int, gain: Any, noise: Any) -> None:
        self.brightness[wire] = self.brightness[wire] * gain
        self.width[wire] = np.maximum(self.width[wire] * gain + noise, 1)

    def _mix(self, first: int, second: int, share: Any) -> None:
        for values in (self.brightness, self.quanta):
            moved = share * (values[second] - values[first])
            values[first], values[second] = values[first] + moved, values[second] - moved
        widest = np.maximum(self.width[first], self.width[second])
        self.width[first] = self.width[second] = widest

    def spot(self, wires: Collection[int]) -> "Spot":
        """These wires together, in the row where each measure is largest."""
        brightness = sum(self.brightness[wire] for wire in wires)
        quanta = sum(self.quanta[wire] for wire in wires)
        width = _largest(reduce(np.maximum, [self.width[wire] for wire in wires], 1.0))
        radius = np.sqrt(brightness) + np.sqrt(quanta * width)
        return Spot(_largest(radius), _largest(brightness), width)


class Spot(NamedTuple):
    """How far some wires' light is from the origin, and what sets its tails."""

    radius: float
    brightness: float
    width: float

    def photons(self, depth: float) -> float:
        """The most photons that they hold together, down to amplitudes of e^{-depth}."""
        poisson = 1.6 * depth * _tail(math.sqrt(self.brightness / depth))
        squeezed = 2 * depth * _tail((self.width - 1) / 2)
        return min(self.radius**2 + math.hypot(poisson, squeezed), limits.FOCK_LEVELS)


def _tail(mean: float) -> float:
    """The levels over which a geometric distribution of this mean falls by a factor e."""
    return 1 / math.log1p(1 / mean) if mean > 0 else 0.0


def _largest(values: Any) -> float:
    """Over the rows. Overflow counts as far beyond every limit."""
    largest = float(np.asarray(values).max())
    return largest if largest < 1e100 else 1e100


def _largest_eigenvalue(matrices: np.ndarray) -> np.ndarray:
    """Of symmetric matrices (B, 2, 2)."""
    (qq, qp), (_, pp) = matrices.transpose(1, 2, 0)
    return (qq + pp) / 2 + np.hypot((qq - pp) / 2, qp)


@dataclass(frozen=True)
class StateSize:
    """The entries of one state and those that an overlap takes, and the seconds for each state."""

    entries: float
    compared: float
    seconds: float


def size(network: Network, batch: Batch, tol: float) -> StateSize:
    """An estimate that holds for the largest state of the batch."""
    footprint, parts = Footprint(), stages(network)
    steps = parts.constant + parts.varying
    wires = set(network.outputs)
    depth = math.log(4 * parts.truncations + 4) - math.log(tol)
    with np.errstate(all="ignore"):
        for step in steps:
            if isinstance(step, Fold):
                footprint.follow_channel(step, batch)
            else:
                footprint.follow(step, batch)
                wires.update(step.wires)
        spot = footprint.spot(wires)
    # What an overlap leaves out counts only in second order, so half the depth will do.
    top, compared_top = spot.photons(depth), spot.photons(depth / 2.3)
    modes, outputs = len(wires), len(network.outputs)
    basis = simplex(top, modes)
    if top >= limits.FOCK_LEVELS or basis > 4 * limits.FOCK_BASIS:
        return StateSize(limits.FOCK_ENTRIES, math.inf, math.inf)
    per_gate = _PER_ENTRY + _PER_PRODUCT * min(top, 500)
    if network.is_pure:
        compared = 2 * simplex(compared_top, outputs)
        return StateSize(basis, compared, len(parts.varying) * basis * per_gate)

    mixing, heat = _largest(footprint.mixing), _largest(footprint.heat)
    exchanged = mixing + depth * (0.3 * _tail(mixing) + _tail(heat))
    rank = simplex(min(exchanged, limits.FOCK_LEVELS), modes)
    traced = max(modes - outputs - sum(gate.primitive.is_pure for gate in network.heralds), 0)
    entries = min(basis * min(rank * simplex(compared_top, traced), 2 * basis), limits.FOCK_ENTRIES)
    compared = simplex(1.15 * compared_top + spot.radius**2, 2 * outputs)
    per_compared = _PER_ENTRY + _PER_PRODUCT * (entries / basis + 4 * compared_top)
    return StateSize(
        entries, compared, len(parts.varying) * entries * per_gate + compared * per_compared
    )


def simplex(photons: float, modes: int) -> float:
    """The number states of so many modes with at most so many photons in all, up to the limit."""
    logarithm = math.lgamma(photons + modes + 1) - math.lgamma(photons + 1) - math.lgamma(modes + 1)
    return math.exp(min(logarithm, math.log(2 * limits.FOCK_ENTRIES)))


def seconds(sides: Sequence[Side], pairs: int, tol: float) -> float:
    """The time to simulate the sides and take `pairs` overlaps; infinite past the limits."""
    total, compared = 0.0, math.inf
    for network, batch in sides:
        found = size(network, batch, tol)
        if found.entries >= limits.FOCK_ENTRIES:
            return math.inf
        total += _PER_GATE * len(network.gates) + batch.size * found.seconds
        compared = min(compared, found.compared)
    return total + pairs * (2e-9 + _PER_PRODUCT * compared / 2)
