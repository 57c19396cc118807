"""Gaussian ancillas folded away, so that the Fock simulator never holds them.

A stretch of Gaussian gates that takes one wire in, borrows ancillas and gives one wire out
is a one-mode channel V → XVXᵀ + Y. The Gaussian simulator finds X and Y; they are then
rebuilt from one-mode gates. A measurement-induced gate, a teleporter and thermal loss all
fold this way.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from ...circuit.batch import Batch
from ...circuit.expressions import Uses, uses
from ...circuit.network import Network
from ...circuit.primitives import GAUSSIAN, Gate, without_shifts
from ...circuit.structure import cut
from ..gaussian.propagation import propagate

Step = tuple[str, tuple[np.ndarray, ...]]
"""The name of a one-mode action, and its arguments."""

_LEAST_DETERMINANT = 1e-3


@dataclass(frozen=True)
class Fold:
    """Gaussian gates whose one output is `network`'s. `source` is None if only vacuum enters."""

    network: Network
    source: int | None

    @property
    def wires(self) -> tuple[int, ...]:
        return self.network.wires

    @property
    def uses(self) -> int:
        return uses(*self.network.data)

    @property
    def origin(self) -> str:
        return self.network.gates[-1].origin

    def channel(self, batch: Batch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """X (B, 2, 2), Y (B, 2, 2) and d (2, B). With no source X is 0, and Y is the state's V."""
        inputs = () if self.source is None else (self.source,)
        states, response = propagate(self.network, batch, inputs)
        covariance = states.covariance.transpose(2, 0, 1)
        if self.source is None:
            return np.zeros_like(covariance), covariance, states.mean
        matrix = response.transpose(2, 1, 0)
        return matrix, covariance - matrix @ matrix.swapaxes(1, 2), states.mean

    def steps(self, batch: Batch) -> list[Step] | None:
        """One-mode actions with the same effect; None if a quadrature is flipped or erased."""
        inputs = () if self.source is None else (self.source,)
        states, response = propagate(self.network, batch, inputs)
        covariance = states.covariance.transpose(2, 0, 1)
        displacement: Step = ("displace", tuple(states.mean))
        if self.source is None:
            purity = 1 / (states.root[0, 0] * states.root[1, 1])
            variances, angle = _principal_axes(covariance)
            squeezing = np.log(variances[1] * purity) / 2
            photons = np.maximum(1 / purity - 1, 0) / 2
            return [("thermal", (photons,)), ("squeeze", (squeezing, 2 * angle)), displacement]
        matrix = response.transpose(2, 1, 0)
        if np.linalg.det(matrix).min() < _LEAST_DETERMINANT:
            return None
        return [*_channel(matrix, covariance - matrix @ matrix.swapaxes(1, 2)), displacement]


def _principal_axes(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lesser and greater variance (2, B), and the angle of the lesser one's axis."""
    variances, axes = np.linalg.eigh(covariance)
    return np.maximum(variances.T, 0), np.arctan2(axes[:, 1, 0], axes[:, 0, 0])


def _channel(matrix: np.ndarray, noise: np.ndarray) -> Iterator[Step]:
    """A unitary, loss or gain τ = det X, the least squeezing that will do, and classical noise."""
    tau = np.linalg.det(matrix)
    tau[np.abs(tau - 1) < 1e-13] = 1
    (lesser, greater), angle = _principal_axes(noise)
    quantum = np.abs(1 - tau)
    ratio = np.divide(lesser, quantum, out=np.ones_like(tau), where=quantum > lesser)
    ratio = np.maximum(
        ratio, np.divide(quantum, greater, out=np.zeros_like(tau), where=greater > quantum)
    )
    r = -np.log(np.clip(ratio, 1e-12, 1)) / 2

    # As a map a → μa + νa†, X with the closing squeezer and the loss taken off.
    (qq, qp), (pq, pp) = matrix.transpose(1, 2, 0) / np.sqrt(tau)
    mu, nu = (qq + pp + 1j * (pq - qp)) / 2, (qq - pp + 1j * (pq + qp)) / 2
    cosh, sinh = np.cosh(r), np.sinh(r) * np.exp(2j * angle)
    mu, nu = cosh * mu + sinh * nu.conj(), cosh * nu + sinh * mu.conj()

    yield "rotate", (np.angle(mu),)
    yield "squeeze", (np.arcsinh(np.abs(nu)), np.angle(-nu) + np.angle(mu))
    yield "loss", (np.minimum(tau, 1),)
    yield "amplify", (np.maximum(tau, 1),)
    yield "squeeze", (r, 2 * angle)
    yield "blur", (np.maximum(lesser - quantum * np.exp(-2 * r), 0), angle)
    yield "blur", (np.maximum(greater - quantum * np.exp(2 * r), 0), angle + math.pi / 2)


@lru_cache(maxsize=256)
def schedule(network: Network) -> tuple[Gate | Fold, ...]:
    """The network's gates in an equivalent order, with every possible stretch folded."""
    remaining = list(network.gates)
    begun: set[int] = set()
    steps: list[Gate | Fold] = []
    while remaining:
        stretches, rest = _leading_stretches(remaining, begun)
        needed = _wires(rest) | set(network.outputs)
        due = begun.union(rest[0].wires if rest else network.wires)
        remaining = []
        for gates in stretches:
            if due.isdisjoint(_wires(gates)):  # An ancilla waits for the stretch that uses it.
                remaining += gates
            else:
                steps += _folded(gates, begun, needed)
                begun |= _wires(gates)
        if rest:
            steps += without_shifts(rest[:1])
            begun.update(rest[0].wires)
        remaining += rest[1:]
    constant, varying = cut(steps, Uses.DATA)  # The first kind runs once for all the rows.
    return constant + varying


def without_source_ancillas(network: Network, setting: Batch) -> Network:
    """For one setting, the network with each one-mode Gaussian state made without ancillas."""
    gates: list[Gate] = []
    for step in schedule(network):
        if isinstance(step, Gate):
            gates.append(step)
        elif step.source is None and len(step.wires) > 1:
            for name, args in step.steps(setting) or ():
                numbers = tuple(arg.item() for arg in args)
                gates.append(Gate(name, step.network.outputs, numbers, step.origin))
        else:
            gates += without_shifts(step.network.gates)
    return Network(tuple(gates), network.outputs)


def _wires(gates: list[Gate]) -> set[int]:
    return {wire for gate in gates for wire in gate.wires}


def _folded(gates: list[Gate], begun: set[int], needed: set[int]) -> Iterator[Gate | Fold]:
    """A stretch as one fold; or else gate by gate, after folding what feeds it from vacuum."""
    wires = _wires(gates)
    sources, outputs = wires & begun, tuple(wires & needed)
    lossy_source = not sources and any(gate.name in ("loss", "thermal") for gate in gates)
    if len(outputs) == 1 and (len(wires) > 1 or lossy_source):
        yield Fold(Network(tuple(gates), outputs), next(iter(sources), None))
        return
    if sources:
        feeders, gates = _leading_stretches(gates, set(), blocked=sources)
        for feeder in feeders:
            yield from _folded(feeder, set(), needed | _wires(gates))
    yield from without_shifts(gates)


def _leading_stretches(
    gates: list[Gate], begun: set[int], blocked: Iterable[int] = ()
) -> tuple[list[list[Gate]], list[Gate]]:
    """Connected sets of Gaussian gates that can go first and touch at most one begun wire."""
    joined = DisjointSet(wire for gate in gates for wire in gate.wires)
    sourced = set(begun)
    blocked = set(blocked)
    leading, rest = [], []
    for gate in gates:
        sources = len({joined[wire] for wire in gate.wires} & sourced)
        if gate.name in GAUSSIAN and sources <= 1 and blocked.isdisjoint(gate.wires):
            joined.merge(gate.wires[0], gate.wires[-1])
            sourced.update([joined[gate.wires[0]]] * sources)
            leading.append(gate)
        else:
            blocked.update(gate.wires)
            rest.append(gate)
    stretches: dict[int, list[Gate]] = {}
    for gate in leading:
        stretches.setdefault(joined[gate.wires[0]], []).append(gate)
    return list(stretches.values()), rest
