"""How large a network's states will be in the number basis, judged from every row's gates.

Each wire is pictured as a spot in phase space: `brightness` |α|² from the origin, with the
variance `width` along its widest axis. Gates are taken never to undo each other, since a Kerr
gate between them would prevent it. The picture only ranks methods and sizes chunks of rows. No
result depends on it.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ... import limits
from ...circuit.batch import Batch
from ...circuit.network import Network
from ...circuit.primitives import Gate
from ..base import Side
from .folding import Fold, schedule

# Seconds on one core of the benchmark machine.
_PER_GATE, _PER_ENTRY, _PER_PRODUCT = 8e-5, 1e-8, 1.2e-10


@dataclass
class Light:
    """The picture of each wire. A value is a number, or an array over the rows.

    Attributes
    ----------
    quanta
        Photons that were prepared as such, and so have no Poisson tail.
    mixing
        The mean number of photons so far that an environment has taken or given.
    """

    brightness: dict[int, Any] = field(default_factory=lambda: defaultdict(float))
    width: dict[int, Any] = field(default_factory=lambda: defaultdict(lambda: 1.0))
    quanta: dict[int, Any] = field(default_factory=lambda: defaultdict(float))
    mixing: Any = 0.0

    def follow(self, gate: Gate, batch: Batch) -> None:
        """Update the picture for one gate."""
        wire = gate.wires[0]
        if gate.name == "displace":
            size = np.hypot(*batch.all(gate.args)) / 2
            self.brightness[wire] = (np.sqrt(self.brightness[wire]) + size) ** 2
        elif gate.name == "split":
            self._mix(*gate.wires, np.sin(batch[gate.args[0]]) ** 2)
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
        added = _largest_eigenvalue(noise)
        self.mixing = self.mixing + np.abs(1 - gain) * photons + np.abs(gain + added - 1) / 4
        self._stretch(wire, gain, added)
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

    def photons(self, wires: Sequence[int], depth: float) -> float:
        """The most photons that these wires hold together, down to amplitudes of e^{-depth}."""
        brightness = sum(self.brightness[wire] for wire in wires)
        quanta = sum(self.quanta[wire] for wire in wires)
        width = np.max([np.max(self.width[wire]) for wire in wires], initial=1)
        radius = np.sqrt(brightness) + np.sqrt(quanta * width)
        amplitude = np.sqrt(np.max(brightness)) + 1e-300
        poisson = 1.6 * depth / np.log1p(math.sqrt(depth) / amplitude)
        squeezed = 2 * depth / np.log1p(2 / (width - 1 + 1e-300))
        photons = np.max(radius) ** 2 + np.hypot(poisson, squeezed) - 0.2
        return float(np.fmin(np.maximum(photons, 0), limits.FOCK_LEVELS))


def _largest_eigenvalue(matrices: np.ndarray) -> np.ndarray:
    """Of symmetric matrices (B, 2, 2)."""
    (qq, qp), (_, pp) = matrices.transpose(1, 2, 0)
    return (qq + pp) / 2 + np.hypot((qq - pp) / 2, qp)


@dataclass(frozen=True)
class Size:
    """A network's states: the entries of one, those that an overlap takes, and the gates."""

    entries: float
    compared: float
    gates: int
    levels: float


def size(network: Network, batch: Batch, tol: float) -> Size:
    """An estimate that holds for the largest state of the batch."""
    light, steps = Light(), schedule(network)
    wires: dict[int, None] = dict.fromkeys(network.outputs)
    inner_mixing: Any = 0.0
    with np.errstate(all="ignore"):
        for step in steps:
            if isinstance(step, Fold):
                light.follow_channel(step, batch)
                inner_mixing = light.mixing
                continue
            light.follow(step, batch)
            if len(step.wires) > 1:
                wires.update(dict.fromkeys(step.wires))
            if step.name not in ("loss", "rotate"):
                inner_mixing = light.mixing
        depth = math.log(8 * len(steps) + 8) - math.log(tol)
        top = light.photons(list(wires), depth)
        compared_top = light.photons(list(wires), depth / 2.3)
    modes, outputs = len(wires), len(network.outputs)
    basis = _simplex(top, modes)
    if network.is_pure:
        return Size(basis, 4 * _simplex(compared_top, outputs), len(steps), top)
    mixing = float(np.fmin(np.max(inner_mixing), limits.FOCK_LEVELS))
    lost = 0.0
    if mixing > 0:
        lost = mixing + 0.35 * depth / math.log1p(1 / mixing)
    rank = min(_simplex(lost, modes) * _simplex(compared_top, modes - outputs), 2 * basis)
    return Size(
        min(basis * rank, limits.FOCK_ENTRIES),
        _simplex(1.3 * compared_top, 2 * outputs),
        len(steps),
        top,
    )


def _simplex(photons: float, modes: int) -> float:
    """The number states of so many modes with at most so many photons in all, up to the limit."""
    logarithm = math.lgamma(photons + modes + 1) - math.lgamma(photons + 1) - math.lgamma(modes + 1)
    return math.exp(min(logarithm, math.log(4 * limits.FOCK_BASIS)))


def seconds(sides: Sequence[Side], pairs: int, tol: float) -> float:
    """The time to simulate the sides and take `pairs` overlaps."""
    total, compared = 0.0, math.inf
    for network, batch in sides:
        found = size(network, batch, tol)
        rows = batch.size if network.data else 1
        per_gate = found.entries * (_PER_ENTRY / 3 + _PER_PRODUCT * min(found.levels, 500))
        total += found.gates * (_PER_GATE + rows * per_gate)
        compared = min(compared, found.compared)
    return total + pairs * (2e-9 + _PER_PRODUCT * compared / 2)
