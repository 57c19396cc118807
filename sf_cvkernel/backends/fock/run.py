"""One pass through a network for a chunk of rows.

Wires stay in separate registers until a gate joins them, and are traced out after their last
gate. A mixed state is held as kets for as long as they are fewer than its basis states.
"""

import copy
import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Self, TypeAlias

import numpy as np

from ...circuit.batch import Batch
from ...circuit.primitives import PRIMITIVES, Gate, without_shifts
from ...errors import CircuitError, LimitError
from . import channels
from .budget import ChunkTooLarge, ErrorBudget
from .channels import HERALDS
from .folding import Fold
from .gates import UNITARIES
from .kraus import Kraus
from .preparations import PREPARATIONS
from .register import Register

GateOrFold: TypeAlias = Gate | Fold

NAMES = frozenset({*UNITARIES, *PREPARATIONS, *HERALDS, "loss", "amplify", "dephase", "shift"})
"""The primitives that need no fold."""

SMALL_BASIS = 48
"""Up to this many states, a density matrix costs less than diagonalising for each row."""

_FEW_KETS = 4
"""So few kets are not worth compressing."""

_MOST_COMPRESSION = 4e9
"""The most products to spend on compressing one row's kets."""

_NO_NOISE = 1e-14
"""A smaller variance is rounding error in the normal form."""

_NEVER = 1e-100
"""Stands in for a chance of 0, so that the run can end and its herald be named."""


def truncations(step: GateOrFold) -> int:
    """About how often a step draws on the budget."""
    if isinstance(step, Fold):
        return 4
    if step.is_unitary:
        return 0 if step.primitive.is_diagonal else 1
    return 0 if step.name == "fock" else 2


class FockRun:
    """The registers of all wires so far, and what it took to reach them.

    Attributes
    ----------
    chance : (B,)
        The probability of all heralds so far.
    rarest_herald
        The least chance of one herald, and its line.
    used_density
        Whether a density matrix has been heralded or factored. Its rare parts have few digits.
    levels, entries
        The most levels that a wire has needed, and the most numbers that a row has.
    tails : (levels, B)
        If tracked, the most probability that any wire has had at or above each level.
    """

    def __init__(self, batch: Batch, budget: ErrorBudget, track_tails: bool = False) -> None:
        self.batch, self.budget, self.track_tails = batch, budget, track_tails
        self.registers: dict[int, Register] = {}
        self.chance = np.ones(1)
        self.rarest_herald = (1.0, "")
        self.used_density = False
        self.levels = self.entries = 1
        self.tails = np.ones((1, 1))

    def continued(self, batch: Batch) -> Self:
        """A copy that goes on with these rows."""
        run = copy.copy(self)
        run.batch, run.budget, run.registers = batch, replace(self.budget), dict(self.registers)
        return run

    def advance(self, steps: Sequence[GateOrFold], kept: Collection[int]) -> None:
        """Run the steps. Wires that are not `kept` are traced out as soon as they can be."""
        last_use = {wire: index for index, step in enumerate(steps) for wire in step.wires}
        for index, step in enumerate(steps):
            try:
                if isinstance(step, Fold):
                    self.fold(step)
                else:
                    self.gate(step)
                for wire in step.wires:
                    if last_use[wire] == index and wire not in kept and wire in self.registers:
                        self.keep(self.measure(self.registers.pop(wire), wire, channels.trace))
            except (CircuitError, LimitError) as error:
                if not step.origin or str(error).startswith(step.origin):
                    raise
                raise type(error)(f"{step.origin}: {error}") from None
            self.budget.steps -= truncations(step)

    def arguments(self, gate: Gate) -> list[np.ndarray]:
        """The gate's arguments, each of shape (B, ...), where B is 1 if no data enter it."""
        return [np.atleast_1d(self.batch[arg]) for arg in gate.args]

    def gate(self, gate: Gate) -> None:
        """Run one primitive."""
        if gate.name not in NAMES:
            self.fold(Fold.of(gate))
        elif gate.is_herald:
            self.herald(gate)
        else:
            self.act(gate.name, gate.wires, self.arguments(gate))

    def fold(self, fold: Fold) -> None:
        """Run a Gaussian stretch by its normal form, on the one wire that comes out of it."""
        actions = fold.actions(self.batch)
        if actions is None:
            self.unfold(fold)
            return
        (output,) = fold.network.outputs
        if fold.source is not None:
            register = self.joint((fold.source,))
            self.registers.pop(fold.source, None)
            self.keep(self.renamed(register, fold.source, output))
        for name, args in actions:
            self.act(name, (output,), args)

    def unfold(self, fold: Fold) -> None:
        """Run a fold gate by gate, ancillas and all."""
        gates = fold.network.gates
        if len(gates) == 1 and gates[0].name not in NAMES:
            if self.batch.size > 1 and fold.network.data:
                raise ChunkTooLarge(1)
            raise LimitError(
                "the channel treats the two quadratures so unequally that it would take extreme "
                "squeezing to run it in the Fock basis."
            )
        self.advance(list(without_shifts(gates)), fold.network.outputs)

    def act(self, name: str, wires: tuple[int, ...], args: Sequence[np.ndarray]) -> None:
        """Apply a preparation, a unitary or a channel, given its arguments as numbers."""
        if name in PREPARATIONS:
            register = PREPARATIONS[name](wires, self.budget, *args)
        elif name in UNITARIES:
            register = self.unitary(self.joint(wires), name, wires, args)
        else:
            register = self.channel(self.joint(wires), name, wires[0], args)
        self.keep(register)
        if name not in PRIMITIVES or not PRIMITIVES[name].is_diagonal:
            for wire in wires:
                self._watch(register, wire)

    def channel(
        self, register: Register, name: str, wire: int, args: Sequence[np.ndarray]
    ) -> Register:
        """The channels that `normal_form` knows, and phase noise. All may do nothing."""
        strength = args[0]
        if name == "blur":
            if strength.max() <= _NO_NOISE:
                return register
            blur = partial(channels.blurred, wire=wire, variance=strength, angle=args[1])
            return self.self_adjoint(self.as_density(register), blur)
        if name != "conjugate" and (strength == PRIMITIVES[name].identity).all():
            return register
        self.budget.reserve((int(register.photons(wire).max()) + 1) ** 2, len(strength))
        if name == "loss":
            return self.measure(register, wire, partial(channels.loss, transmissivity=strength))
        if name != "dephase":
            gained = channels.most_gained(register, wire, strength, self.budget)
            table = channels.amplify if name == "amplify" else channels.conjugate
            return self.measure(register, wire, partial(table, gain=strength, most_gained=gained))
        if register.is_density or len(register.wires) == 1:
            dephase = partial(channels.dephased, wire=wire, deviation=strength)
            return self.self_adjoint(self.as_density(register), dephase)
        return self.measure(register, wire, partial(channels.dephase, deviation=strength))

    def herald(self, gate: Gate) -> None:
        """Keep one outcome, note its chance, and normalise what is left."""
        (wire,), args = gate.wires, self.arguments(gate)
        register = self.joint(gate.wires)
        self.registers.pop(wire, None)
        self.used_density |= register.is_density
        selected = self.branch(register, wire, lambda levels: HERALDS[gate.name](levels, *args))
        trace = np.maximum(selected.populations().sum(axis=0), _NEVER)
        chance = trace
        if not gate.primitive.is_discrete:  # ⟨q| is no projector: on L levels its norm² is √L/π.
            chance = trace / max(1, math.sqrt(register.photons(wire).max() + 1) / 2)
        self.chance = np.maximum(self.chance * np.minimum(chance, 1), _NEVER)
        self.rarest_herald = min(self.rarest_herald, (chance.min(), gate.origin))
        self.keep(self.cheapest_form(self.normalised(selected, trace)))

    def measure(self, register: Register, wire: int, table: Callable[[int], Kraus]) -> Register:
        """Apply Kraus operators, as an environment that measures the wire would."""
        return self.cheapest_form(self.branch(register, wire, table))

    def cheapest_form(self, register: Register) -> Register:
        """Kets that have just multiplied, as fewer kets or as a density matrix."""
        size = len(register.basis)
        if register.is_density or register.rank <= min(_FEW_KETS, size):
            return register
        # A gradient cannot turn a density matrix back into kets, so it gives them up later.
        is_small = size <= SMALL_BASIS and register.rows > 1 and not self.budget.keeps_slopes
        # Compressing R kets takes DR² steps, and a step of a density matrix about 200 D².
        if is_small or register.rank**2 > min(4 * size**2, 200 * size, _MOST_COMPRESSION / size):
            return self.as_density(register)
        return self.compressed(register)

    def joint(self, wires: Sequence[int]) -> Register:
        """One register that holds all these wires."""
        parts = {self.registers.get(w) or Register.number_state((w,), [0]): None for w in wires}
        if not parts:
            return Register.number_state((), [])
        return reduce(self.tensor, parts)

    def keep(self, register: Register) -> None:
        """Make this the state of its wires."""
        self.registers.update(dict.fromkeys(register.wires, register))
        self.entries = max(self.entries, len(register.basis) * register.rank)

    def _watch(self, register: Register, wire: int) -> None:
        """Note the levels that the wire has reached, and its tails if they are tracked."""
        photons = register.photons(wire)
        self.levels = max(self.levels, int(photons.max()) + 1)
        if self.track_tails:
            spread = np.zeros((self.levels, register.rows))
            np.add.at(spread, photons, register.populations())
            self.tails = np.pad(self.tails, ((0, self.levels - len(self.tails)), (0, 0)))
            self.tails = np.maximum(self.tails, np.cumsum(spread[::-1], axis=0)[::-1])

    # Every change to a register is one of these, so that a gradient can record them.

    def unitary(
        self, register: Register, name: str, wires: tuple[int, ...], args: Sequence[np.ndarray]
    ) -> Register:
        return UNITARIES[name](*args).apply(register, wires, self.budget)

    def branch(self, register: Register, wire: int, table: Callable[[int], Kraus]) -> Register:
        kraus = table(int(register.photons(wire).max()) + 1)
        return kraus.apply(register, wire, self.budget)[0]

    def self_adjoint(self, density: Register, channel: Callable[..., Register]) -> Register:
        return channel(density, budget=self.budget)

    def tensor(self, first: Register, second: Register) -> Register:
        self.used_density |= first.is_density or second.is_density
        return first.as_kets(self.budget).tensor(second.as_kets(self.budget), self.budget)[0]

    def as_density(self, register: Register) -> Register:
        return register.as_density(self.budget)

    def compressed(self, register: Register) -> Register:
        return register.compressed(self.budget)[0]

    def normalised(self, register: Register, trace: np.ndarray) -> Register:
        return register.normalised(trace)

    def renamed(self, register: Register, old: int, new: int) -> Register:
        wires = tuple(new if wire == old else wire for wire in register.wires)
        return replace(register, wires=wires)
