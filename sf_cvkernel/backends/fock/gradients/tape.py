"""A run that notes how to undo each thing it does, and then goes back with a cotangent.

Only the inputs of channels, heralds and products are stored. So memory grows with those, and
not with the unitaries or the parameters.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ....circuit.batch import Batch
from ....circuit.expressions import Uses, Value
from ..budget import Ceiling, ErrorBudget
from ..gates import UNITARIES
from ..kraus import Kraus
from ..register import Register, rows_first, rows_last
from ..run import FockRun
from .pair import Retraced, before_normalising, before_product, before_squaring, surroundings

Undo = Callable[[Retraced, ErrorBudget], Sequence[Retraced]]
Found = list[tuple[Value, Any]]
"""Arguments or other expressions, each with its slope for each row."""


@dataclass(frozen=True)
class _TapeEntry:
    """Something done that left a register on `wires`: how to `undo` it, or what to `read` there."""

    wires: tuple[int, ...]
    ceiling: Ceiling
    undo: Undo | None = None
    read: Callable[[Retraced], Found] | None = None


class TapedRun(FockRun):
    """A `FockRun` with a tape.

    Parameters
    ----------
    reach
        The most ladder operators in the slope of any of the network's primitives. The slopes of a
        state lie that near to it, so a cotangent matters only that far beyond what it has held.
    """

    def __init__(self, batch: Batch, budget: ErrorBudget, track_tails: bool, reach: int) -> None:
        super().__init__(batch, replace(budget, keeps_slopes=True), track_tails)
        self.reach = reach
        self._tape: list[_TapeEntry] = []
        self._varying: set[int] = set()  # The wires that some symbol has reached.
        self._tops: dict[int, int] = {}
        self._top_total = 0
        self._last_seen: np.ndarray | None = None

    def pull_back(self, state: Register, cotangent: Register, tol: float) -> Found:
        """The slopes, given the last register and its cotangent."""
        magnified = self.budget.chance ** (1 if self.used_density else 0.5)
        pairs = {state.wires: Retraced.of(state, cotangent)}
        found: Found = []
        for entry in reversed(self._tape):
            if entry.wires not in pairs:  # It ends in a register that was traced out.
                continue
            if entry.read is not None:
                found += entry.read(pairs[entry.wires])
            if entry.undo is not None:
                budget = ErrorBudget(tol * magnified / 8, ceiling=entry.ceiling)
                for pair in entry.undo(pairs.pop(entry.wires), budget):
                    pairs[pair.both.wires] = pair
        return found

    def _ceiling(self, *registers: Register) -> Ceiling:
        for register in registers:
            if register.basis is not self._last_seen:
                for wire, top in zip(register.wires, register.basis.max(0).tolist(), strict=True):
                    self._tops[wire] = max(self._tops.get(wire, 0), top)
                self._top_total = max(self._top_total, int(register.basis.sum(axis=1).max()))
                self._last_seen = register.basis
        room = self.reach + 1
        each = {wire: self._tops[wire] + room for register in registers for wire in register.wires}
        return Ceiling(each, self._top_total + room)

    def _record(self, inputs: Sequence[Register], output: Register, undo: Undo) -> Register:
        ceiling = self._ceiling(*inputs, output)
        if any(not self._varying.isdisjoint(register.wires) for register in inputs):
            self._varying.update(output.wires)
            self._tape.append(_TapeEntry(output.wires, ceiling, undo=undo))
        return output

    def read(self, register: Register, read: Callable[[Retraced], Found]) -> None:
        """Read slopes off this register's pair on the way back."""
        self._varying.update(register.wires)
        self._tape.append(_TapeEntry(register.wires, self._ceiling(register), read=read))

    def joint_for(self, wires: tuple[int, ...], used: int) -> Register:
        """The wires' register, with a row for each setting if data are to enter it."""
        register = self.joint(wires)
        if used & Uses.DATA and register.rows < self.batch.size:
            shared = register

            def undo(pair: Retraced, budget: ErrorBudget) -> list[Retraced]:
                return [Retraced.of(shared, pair.cotangent)]

            register = self._record([shared], shared.with_rows(self.batch.size, self.budget), undo)
        self.keep(register)
        return register

    # How each change to a register is undone.

    def unitary(
        self, register: Register, name: str, wires: tuple[int, ...], args: Sequence[np.ndarray]
    ) -> Register:
        inverse = UNITARIES[name](*args).inverse()

        def undo(pair: Retraced, budget: ErrorBudget) -> list[Retraced]:
            return [replace(pair, both=inverse.apply(pair.both, wires, budget))]

        return self._record([register], super().unitary(register, name, wires, args), undo)

    def branch(self, register: Register, wire: int, table: Callable[[int], Kraus]) -> Register:
        return self.branches(register, wire, table)[0]

    def branches(
        self, register: Register, wire: int, table: Callable[[int], Kraus]
    ) -> tuple[Register, np.ndarray]:
        kraus = table(self._ceiling(register).each[wire] + 1)
        result, kets = kraus.apply(register, wire, self.budget)

        def undo(pair: Retraced, budget: ErrorBudget) -> list[Retraced]:
            cotangent = kraus.apply_adjoint(pair.cotangent, register, wire, kets, budget)
            return [Retraced.of(register, cotangent)]

        return self._record([register], result, undo), kets

    def self_adjoint(self, density: Register, channel: Callable[..., Register]) -> Register:
        def undo(pair: Retraced, budget: ErrorBudget) -> list[Retraced]:
            unit = replace(pair.both, data=pair.both.data[..., len(pair.scale) :])
            moved = channel(unit, budget=budget)
            return [Retraced.of(density, replace(moved, data=moved.data * pair.scale))]

        return self._record([density], super().self_adjoint(density, channel), undo)

    def tensor(self, first: Register, second: Register) -> Register:
        if first.is_density or second.is_density:
            first, second = self.as_density(first), self.as_density(second)
        product, (mine, theirs) = first.tensor(second, self.budget)

        def undo(pair: Retraced, budget: ErrorBudget) -> list[Retraced]:
            cotangent = pair.cotangent
            return [
                Retraced.of(first, before_product(cotangent, first, second, mine, theirs)),
                Retraced.of(second, before_product(cotangent, second, first, theirs, mine)),
            ]

        return self._record([first, second], product, undo)

    def as_density(self, register: Register) -> Register:
        if register.is_density:
            return register

        def undo(pair: Retraced, budget: ErrorBudget) -> list[Retraced]:
            return [Retraced.of(register, before_squaring(pair.cotangent, register))]

        return self._record([register], super().as_density(register), undo)

    def compressed(self, register: Register) -> Register:
        result, vectors = register.compressed(self.budget)

        def undo(pair: Retraced, budget: ErrorBudget) -> list[Retraced]:
            inverses = np.tile(vectors.conj().swapaxes(-1, -2), (2, 1, 1))
            spread = rows_first(pair.both.data) @ inverses
            return [replace(pair, both=replace(pair.both, data=rows_last(spread)))]

        return self._record([register], result, undo)

    def normalised(self, register: Register, trace: np.ndarray) -> Register:
        result = super().normalised(register, trace)

        def undo(pair: Retraced, budget: ErrorBudget) -> list[Retraced]:
            state = result
            if state.is_density:  # The trace counts wherever the state's slopes can lie.
                state = state.on(surroundings(state, self.reach)[0])
            cotangent = before_normalising(Retraced.of(state, pair.cotangent), trace)
            return [Retraced.of(register, cotangent)]

        return self._record([register], result, undo)

    def renamed(self, register: Register, old: int, new: int) -> Register:
        wires = register.wires
        self._tops[new] = max(self._tops.get(new, 0), self._tops.get(old, 0))

        def undo(pair: Retraced, budget: ErrorBudget) -> list[Retraced]:
            return [replace(pair, both=replace(pair.both, wires=wires))]

        return self._record([register], super().renamed(register, old, new), undo)
