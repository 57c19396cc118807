"""A circuit reduced to primitive gates on wires: what the backends run."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, TypeVar

from scipy.cluster.hierarchy import DisjointSet

from .expressions import Expression, Uses, Value, symbols, uses
from .primitives import HERALDS, UNITARIES, Gate


@dataclass(frozen=True)
class Network:
    """Gates on wires, and the wires whose joint state is wanted. The rest are traced out."""

    gates: tuple[Gate, ...]
    outputs: tuple[int, ...]

    @cached_property
    def wires(self) -> tuple[int, ...]:
        """Every wire, in order of first use."""
        used = [wire for gate in self.gates for wire in gate.wires]
        return tuple(dict.fromkeys([*used, *self.outputs]))

    @cached_property
    def names(self) -> frozenset[str]:
        """The primitives in use."""
        return frozenset(gate.name for gate in self.gates)

    @cached_property
    def data(self) -> tuple[Expression, ...]:
        """The data placeholders in use."""
        return tuple(symbols([arg for gate in self.gates for arg in gate.args], Uses.DATA))

    @cached_property
    def is_pure(self) -> bool:
        """Whether the structure guarantees a pure state on the outputs."""
        projected = {g.wires[0] for g in self.gates if g.name in ("herald_q", "herald_count")}
        mixing = self.names & {"loss", "thermal", "density", "herald_click"}
        return not mixing and set(self.wires) == projected | set(self.outputs)

    def map(self, change: Callable[[Value], Value]) -> Network:
        """The network with `change` applied to each argument."""
        gates = tuple(replace(gate, args=tuple(map(change, gate.args))) for gate in self.gates)
        return Network(gates, self.outputs)

    def marginal(self, outputs: Iterable[int]) -> Network:
        """The network for these outputs alone, less the gates that cannot reach them."""
        wanted = tuple(outputs)
        reaching = set(wanted)
        kept = []
        for gate in reversed(self.gates):
            if gate.name in HERALDS or not reaching.isdisjoint(gate.wires):
                reaching.update(gate.wires)
                kept.append(gate)
        return Network(tuple(reversed(kept)), wanted)

    def without_closing_constants(self) -> Network:
        """Drop the last unitaries that no data enter: they change no overlap."""
        free = set(self.outputs)
        kept = []
        for gate in reversed(self.gates):
            if gate.name not in UNITARIES or uses(*gate.args) & Uses.DATA or set(gate.wires) - free:
                free.difference_update(gate.wires)
                kept.append(gate)
        return Network(tuple(reversed(kept)), self.outputs)

    @cached_property
    def _hash(self) -> int:
        return hash((self.gates, self.outputs))

    def __hash__(self) -> int:
        return self._hash

    def __getstate__(self) -> dict[str, Any]:
        return {"gates": self.gates, "outputs": self.outputs}


class Step(Protocol):
    """A gate, or something that stands for several."""

    @property
    def wires(self) -> tuple[int, ...]: ...

    @property
    def uses(self) -> int: ...


AnyStep = TypeVar("AnyStep", bound=Step)


def cut(steps: Iterable[AnyStep], kind: int) -> tuple[tuple[AnyStep, ...], tuple[AnyStep, ...]]:
    """The steps that no placeholder of this kind can influence, and those that it can."""
    early, late = [], []
    reached: set[int] = set()
    for step in steps:
        if step.uses & kind or not reached.isdisjoint(step.wires):
            reached.update(step.wires)
            late.append(step)
        else:
            early.append(step)
    return tuple(early), tuple(late)


def groups(*networks: Network) -> list[tuple[Network, ...]]:
    """Cut networks that share their outputs into the parts that no gate of any of them joins."""
    joined = DisjointSet(wire for network in networks for wire in network.wires)
    for network in networks:
        for gate in network.gates:
            for wire in gate.wires[1:]:
                joined.merge(gate.wires[0], wire)

    gates: dict[int, list[list[Gate]]] = {joined[wire]: [[] for _ in networks] for wire in joined}
    outputs: dict[int, list[int]] = {root: [] for root in gates}
    for wire in networks[0].outputs:
        outputs[joined[wire]].append(wire)
    for side, network in enumerate(networks):
        for gate in network.gates:
            gates[joined[gate.wires[0]]][side].append(gate)
    return [
        tuple(Network(tuple(side), tuple(outputs[root])) for side in sides)
        for root, sides in gates.items()
    ]
