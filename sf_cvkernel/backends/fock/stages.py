"""A network's steps, cut into those that run once, those for each chunk, and closing losses."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...circuit.expressions import Uses
from ...circuit.network import Network
from ...circuit.primitives import Gate
from ...circuit.structure import cut
from ...states.fock import FockStates, LowRankStates
from .folding import Fold, schedule
from .register import Register, rows_first
from .run import SMALL_BASIS, FockRun, GateOrFold, truncations

_LEAST_WAITING = 1e-3
"""A lower transmissivity leaves so little of the state that it is better applied at once."""


class FockChunk:
    """The `states` of some consecutive rows, and the `run` that made them."""

    def __init__(self, states: FockStates, run: FockRun) -> None:
        if len(states) < run.batch.size:  # No data reached them.
            states = states.take(np.zeros(run.batch.size, int))
        run.registers.clear()
        self.states, self.run, self.entries = states, run, run.entries


@dataclass(frozen=True)
class Stages:
    """The parts of a network, in the order in which they run.

    Attributes
    ----------
    constant
        The steps that no data reach.
    needed
        The wires that must outlive those.
    varying
        The others, but for the losses.
    losses
        Losses that only rotations follow. They commute with those, so they can come last.
    truncations
        About how often all the steps draw on the budget.
    """

    outputs: tuple[int, ...]
    constant: tuple[GateOrFold, ...]
    needed: frozenset[int]
    varying: tuple[GateOrFold, ...]
    losses: tuple[Gate, ...]
    truncations: int

    def finish(self, run: FockRun, as_density: bool = False) -> tuple[Register, np.ndarray | None]:
        """The outputs' register, and the transmissivities (B, M) if its losses are to wait."""
        register = run.joint(self.outputs)
        transmissivities = np.ones((run.batch.size, len(self.outputs)))
        for gate in self.losses:
            transmissivities[:, self.outputs.index(gate.wires[0])] *= run.batch[gate.args[0]]
        is_small = len(register.basis) <= SMALL_BASIS
        if as_density or (is_small and (self.losses or register.rank > 1)):
            register = run.as_density(register)
        if not self.losses:
            return register, None
        if not register.is_density and transmissivities.min() >= _LEAST_WAITING:
            return register, transmissivities
        run.keep(register)
        run.advance(self.losses, self.outputs)
        return run.joint(self.outputs), None

    def states(
        self, register: Register, transmissivities: np.ndarray | None, tol: float | None
    ) -> FockStates:
        """What `finish` gave, as states, less entries of density matrices worth `tol`, if any."""
        basis = register.basis[:, register.columns(self.outputs)]
        if register.is_density:
            return FockStates.from_densities(basis, register.data, tol)
        if transmissivities is None and register.rank == 1:
            return FockStates(basis, register.data[:, 0].T, pure=True)
        if transmissivities is None:
            transmissivities = np.ones((register.rows, len(self.outputs)))
        kets = rows_first(register.data)
        kets = np.broadcast_to(kets, (len(transmissivities), *kets.shape[1:]))
        return LowRankStates(basis, kets, False, transmissivities)


@lru_cache(maxsize=256)
def stages(network: Network) -> Stages:
    steps: list[GateOrFold] = []
    losses: list[Gate] = []
    closing = set(network.outputs)
    for step in reversed(schedule(network)):
        if isinstance(step, Gate) and step.name == "loss" and step.wires[0] in closing:
            losses.append(step)
            continue
        steps.append(step)
        if isinstance(step, Fold) or step.name != "rotate":
            closing.difference_update(step.wires)
    constant, varying = cut(reversed(steps), Uses.DATA)
    needed = frozenset(network.outputs).union(*(step.wires for step in varying))
    count = sum(map(truncations, steps)) + len(network.wires)
    return Stages(network.outputs, constant, needed, varying, tuple(losses), count)
