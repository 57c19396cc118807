"""A circuit reduced to primitive gates on wires: what the backends run."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from .batch import Batch
from .expressions import Expression, Uses, Value, symbols, uses
from .primitives import Gate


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
    def parameters(self) -> tuple[Expression, ...]:
        """The hyperparameters that are still symbols. A `Batch` gives their values."""
        return tuple(symbols([arg for gate in self.gates for arg in gate.args], Uses.PARAMETER))

    @cached_property
    def is_pure(self) -> bool:
        """Whether the structure guarantees a pure state on the outputs."""
        if any(gate.is_mixing for gate in self.gates):
            return False
        projected = {gate.wires[0] for gate in self.heralds}
        return set(self.wires) == projected | set(self.outputs)

    @cached_property
    def is_gaussian(self) -> bool:
        """Whether it holds only Gaussian gates and homodyne heralds, so its state is Gaussian."""
        return all(gate.is_gaussian or gate.name == "herald_q" for gate in self.gates)

    @cached_property
    def heralds(self) -> tuple[Gate, ...]:
        """The gates that keep one outcome of a measurement, in order."""
        return tuple(gate for gate in self.gates if gate.is_herald)

    @cached_property
    def can_fail(self) -> bool:
        """Whether it keeps an outcome of a photon counter, whose probability may be zero."""
        return any(gate.primitive.is_discrete for gate in self.heralds)

    @cached_property
    def _may_idle(self) -> dict[int, tuple[Value, ...]]:
        """By position, the strengths of the gates that hyperparameters alone can switch off."""
        found = {}
        for position, gate in enumerate(self.gates):
            if uses(*gate.strengths) & Uses.SYMBOLS == Uses.PARAMETER:
                found[position] = gate.strengths
        return found

    def idle_gates(self, constants: Batch) -> frozenset[int]:
        """The positions of the gates that do nothing, given the values of the hyperparameters."""
        constants.all(value for strengths in self._may_idle.values() for value in strengths)
        return frozenset(
            position
            for position, strengths in self._may_idle.items()
            if tuple(map(constants.__getitem__, strengths))
            == self.gates[position].primitive.identity
        )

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
            if gate.is_herald or not reaching.isdisjoint(gate.wires):
                reaching.update(gate.wires)
                kept.append(gate)
        return Network(tuple(reversed(kept)), wanted)

    @cached_property
    def _hash(self) -> int:
        return hash((self.gates, self.outputs))

    def __hash__(self) -> int:
        return self._hash

    def __getstate__(self) -> dict[str, Any]:
        return {"gates": self.gates, "outputs": self.outputs}
