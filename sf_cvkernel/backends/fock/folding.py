"""The order in which gates run, with Gaussian ancillas folded away so that none is ever held.

A stretch of Gaussian gates that takes one wire in, borrows ancillas and gives one wire out is a
one-mode channel V → XVXᵀ + Y: a fold. The Gaussian simulator finds X and Y, and `normal_form`
rebuilds them from one-mode actions. A measurement-induced gate, a teleporter and thermal loss all
fold this way, and so does any one-mode Gaussian primitive that a user defines.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from ...circuit.batch import Batch
from ...circuit.expressions import Uses, uses
from ...circuit.network import Network
from ...circuit.primitives import Gate, without_shifts
from ...circuit.structure import cut
from ..gaussian.propagation import propagate
from .normal_form import Action, channel_actions, state_actions


@dataclass(frozen=True)
class Fold:
    """Gaussian gates whose one output is `network`'s. `source` is None if only vacuum enters."""

    network: Network
    source: int | None

    @classmethod
    def of(cls, gate: Gate) -> Fold:
        """A one-mode Gaussian primitive by itself."""
        return cls(Network((gate,), gate.wires), None if gate.is_preparation else gate.wires[0])

    @property
    def wires(self) -> tuple[int, ...]:
        return self.network.wires

    @property
    def inputs(self) -> tuple[int, ...]:
        return () if self.source is None else (self.source,)

    @cached_property
    def uses(self) -> int:
        return uses(*self.network.data, *self.network.parameters)

    @property
    def origin(self) -> str:
        return self.network.gates[-1].origin

    def channel(self, batch: Batch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """X (B, 2, 2), Y (B, 2, 2) and d (2, B). With no source X is 0, and Y is the state's V."""
        states, response = propagate(self.network, batch, self.inputs)
        covariance = states.covariance.transpose(2, 0, 1)
        if self.source is None:
            return np.zeros_like(covariance), covariance, states.mean
        matrix = response.transpose(2, 1, 0)
        return matrix, covariance - matrix @ matrix.swapaxes(-1, -2), states.mean

    def actions(self, batch: Batch) -> list[Action] | None:
        """One-mode actions with the same effect; None if they would need extreme squeezing."""
        if not self.network.data:
            batch = batch.constants()
        if self.source is None:
            states, _ = propagate(self.network, batch)
            determinant = (states.root[0, 0] * states.root[1, 1]) ** 2  # V's own would cancel.
            actions = state_actions(states.covariance.transpose(2, 0, 1), determinant)
            return [*actions, Action("displace", tuple(states.mean))]
        matrix, noise, offset = self.channel(batch)
        found = channel_actions(matrix, noise)
        return None if found is None else [*found, Action("displace", tuple(offset))]


@lru_cache(maxsize=256)
def schedule(network: Network) -> tuple[Gate | Fold, ...]:
    """The network's gates in an equivalent order, with every possible stretch folded.

    The steps that no data reach come first, so that they can run once for all the rows.
    """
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
    constant, varying = cut(steps, Uses.DATA)
    return constant + varying


def without_source_ancillas(network: Network, setting: Batch) -> Network:
    """For one setting, the network with each one-mode Gaussian state made without ancillas."""
    gates: list[Gate] = []
    for step in schedule(network):
        if isinstance(step, Gate):
            gates.append(step)
        elif step.source is None and len(step.wires) > 1:
            for name, args in step.actions(setting) or ():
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
    lossy_source = not sources and any(gate.is_mixing for gate in gates)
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
        if gate.is_gaussian and sources <= 1 and blocked.isdisjoint(gate.wires):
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
