"""The ways to cut a network: in time, and into groups of modes."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Protocol, TypeVar

from scipy.cluster.hierarchy import DisjointSet

from ..expressions import Uses
from ..network import Network
from ..primitives import Gate


class GateLike(Protocol):
    """A gate, or something that stands for several."""

    @property
    def wires(self) -> tuple[int, ...]: ...

    @property
    def uses(self) -> int: ...


AnyGate = TypeVar("AnyGate", bound=GateLike)


def cut(steps: Iterable[AnyGate], kind: int) -> tuple[tuple[AnyGate, ...], tuple[AnyGate, ...]]:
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


def closing(network: Network, belongs: Callable[[Gate], bool]) -> tuple[Network, Network]:
    """The network in two parts. The second has all the gates of a kind that can come last."""
    head, tail = [], []
    free = set(network.outputs)
    for gate in reversed(network.gates):
        if belongs(gate) and free.issuperset(gate.wires):
            tail.append(gate)
        else:
            free.difference_update(gate.wires)
            head.append(gate)
    return Network(tuple(head[::-1]), network.outputs), Network(tuple(tail[::-1]), network.outputs)


@lru_cache(maxsize=256)
def without_closing_constants(network: Network) -> Network:
    """Drop the last unitaries that no data enter: they change no overlap."""
    head, _ = closing(network, lambda gate: gate.is_unitary and not gate.uses & Uses.DATA)
    return head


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


@lru_cache(maxsize=256)
def factors(*networks: Network) -> tuple[tuple[Network, ...], ...]:
    """The unconnected groups that matter: those with an output, or with a herald that can fail."""
    return tuple(
        group
        for group in groups(*(network.marginal(network.outputs) for network in networks))
        if group[0].outputs or group[0].can_fail
    )
