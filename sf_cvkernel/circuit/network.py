"""A circuit reduced to primitive gates on wires: what the backends run."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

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
    def parameters(self) -> tuple[Expression, ...]:
        """The hyperparameters that are still symbols. A `Batch` gives their values."""
        return tuple(symbols([arg for gate in self.gates for arg in gate.args], Uses.PARAMETER))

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
