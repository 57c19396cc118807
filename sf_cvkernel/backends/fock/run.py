"""One pass through a network for a chunk of rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, reduce

import numpy as np

from ...circuit.batch import Batch
from ...circuit.expressions import Uses
from ...circuit.network import Network
from ...circuit.primitives import Gate, without_shifts
from ...errors import CircuitError, LimitError
from . import channels, gates, preparations
from .folding import Fold, schedule
from .register import Register

PREPARATIONS: dict[str, Callable[..., Register]] = {
    name: getattr(preparations, name)
    for name in ("fock", "thermal", "cat", "gkp", "ket", "density")
}
ACTIONS: dict[str, Callable[..., Register]] = {
    name: getattr(gates, name)
    for name in ("displace", "rotate", "squeeze", "split", "kerr", "cross_kerr", "cubic")
} | {name: getattr(channels, name) for name in ("loss", "amplify", "blur")}
HERALDS: dict[str, Callable[..., Register]] = {
    name: getattr(channels, name) for name in ("herald_q", "herald_count", "herald_click")
}

Settled = dict[tuple[Gate, tuple[Register | None, ...], float], Register]
"""Results of gates that no data have reached, shared by all batches of one network."""

_LARGEST_SETTLED, _MOST_SETTLED = 2**16, 256


@lru_cache(maxsize=8)
def _settled(network: Network) -> Settled:
    return {}


class Run:
    """Simulates with each step dropping at most `budget` of the probability.

    The steps are the network's `schedule`, unless others are given.

    Attributes
    ----------
    chance : (B,)
        The probability of all heralds so far. What was dropped counts 1/chance times more.
    rarest_herald
        The line at which `chance` fell most.
    tails : (levels, B)
        The most probability that any wire has had at or above each level.
    """

    def __init__(
        self,
        network: Network,
        batch: Batch,
        budget: float,
        track_tails: bool,
        steps: Sequence[Gate | Fold] | None = None,
    ) -> None:
        self.settled = _settled(network)
        self.free_of_data: set[Register | None] = {None}
        self.batch = batch
        self.budget = budget
        self.track_tails = track_tails
        self.registers: dict[int, Register] = {}
        self.chance = np.ones(1)
        self.rarest_herald = (1.0, "")
        self.heralded_mixture = False
        self.levels = 1
        self.tails = np.ones((1, batch.size))
        self._run(schedule(network) if steps is None else steps, network.outputs)
        self.state = self._joint(network.outputs)

    def _run(self, steps: Sequence[Gate | Fold], kept: Sequence[int]) -> None:
        last_use = {wire: index for index, step in enumerate(steps) for wire in step.wires}
        for index, step in enumerate(steps):
            try:
                if isinstance(step, Fold):
                    self._fold(step)
                else:
                    self._gate(step)
                for wire in step.wires:
                    if last_use[wire] == index and wire not in kept and wire in self.registers:
                        self._keep(self.registers.pop(wire).traced(wire))
            except (CircuitError, LimitError) as error:
                if not step.origin or str(error).startswith(step.origin):
                    raise
                raise type(error)(f"{step.origin}: {error}") from None

    def _gate(self, gate: Gate) -> None:
        inputs = tuple(map(self.registers.get, gate.wires))
        is_settled = self.free_of_data.issuperset(inputs) and not gate.uses & Uses.DATA
        key = gate, inputs, self.budget
        if is_settled and key in self.settled:
            self._record(self.settled[key], gate.wires)
        else:
            args = [np.atleast_1d(self.batch[arg]) for arg in gate.args]
            self._apply(gate.name, gate.wires, args, gate.origin)
        result = self.registers[gate.wires[0]]
        has_room = key in self.settled or (
            result.data.nbytes < _LARGEST_SETTLED and len(self.settled) < _MOST_SETTLED
        )
        if is_settled and gate.name not in HERALDS and has_room:
            self.free_of_data.add(self.settled.setdefault(key, result))

    def _fold(self, fold: Fold) -> None:
        if (steps := fold.steps(self.batch)) is None:
            self._run(list(without_shifts(fold.network.gates)), fold.network.outputs)
            return
        (output,) = fold.network.outputs
        if fold.source is not None:
            register = self.registers.pop(fold.source)
            wires = tuple(output if wire == fold.source else wire for wire in register.wires)
            self._keep(replace(register, wires=wires))
        for name, args in steps:
            self._apply(name, (output,), args, fold.origin)

    def _apply(
        self, name: str, wires: tuple[int, ...], args: Sequence[np.ndarray], origin: str
    ) -> None:
        if name in PREPARATIONS:
            register = PREPARATIONS[name](wires, self.budget, *args)
        elif name in ACTIONS:
            register = ACTIONS[name](self._joint(wires), wires, self.budget, *args)
        else:
            register = self._normalised(HERALDS[name](self._joint(wires), *wires, *args), origin)
        self._record(register, wires)

    def _record(self, register: Register, wires: tuple[int, ...]) -> None:
        self._keep(register)
        for wire in wires:
            self._measure_tail(register, wire)

    def _normalised(self, register: Register, origin: str) -> Register:
        chance = np.maximum(register.populations().sum(axis=0), 1e-100)
        self.chance = np.maximum(self.chance * chance, 1e-100)
        self.rarest_herald = min(self.rarest_herald, (chance.min(), origin))
        self.heralded_mixture |= not register.pure
        return register.scaled(chance[None] ** -0.5)

    def _joint(self, wires: Sequence[int]) -> Register:
        """One register that holds all these wires."""
        parts = {self.registers.get(w) or Register.number_state((w,), [0]): None for w in wires}
        if not parts:
            return Register.number_state((), [])
        return reduce(lambda a, b: a.tensor(b, self.budget), parts)

    def _keep(self, register: Register) -> None:
        self.registers.update(dict.fromkeys(register.wires, register))

    def _measure_tail(self, register: Register, wire: int) -> None:
        photons = register.photons(wire)
        self.levels = max(self.levels, int(photons.max()) + 1)
        if self.track_tails:
            spread = np.zeros((self.levels, register.rows))
            np.add.at(spread, photons, register.populations())
            self.tails = np.pad(self.tails, ((0, self.levels - len(self.tails)), (0, 0)))
            self.tails = np.maximum(self.tails, np.cumsum(spread[::-1], axis=0)[::-1])
