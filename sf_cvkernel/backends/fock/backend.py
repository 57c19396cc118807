"""The Fock backend: error budgets, chunks of rows, and the check of a fixed cutoff."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ...circuit.batch import Batch
from ...circuit.network import Network
from ...circuit.primitives import GAUSSIAN, HERALDS, PREPARATIONS, UNITARIES
from ...errors import CircuitError, CutoffError
from ...limits import require_memory
from ...parallel import serial_blas, thread_count, thread_map
from ...states.fock import FockStates
from ...states.fock.vectors import MEMORY_ADVICE
from ..base import Accuracy, Backend, Side, Simulation
from .cost import seconds
from .folding import Fold, schedule
from .register import ChunkTooLarge
from .run import Run

_FEW_ROWS = 64
_CHUNK_BYTES = 2**23
_RAREST_KET, _RAREST_MIXTURE = 1e-16, 1e-10
"""Below these chances of a herald, the heralded state would be mostly rounding error."""


@dataclass(frozen=True)
class _Chunk:
    states: FockStates
    levels: int
    tails: np.ndarray


class FockBackend(Backend):
    """Any circuit, in a number basis that follows the state from gate to gate.

    Dropping probability w moves a state by √w, and later gates cannot make that worse.
    So if each of S steps drops at most (tol / 8S)², an overlap of two states moves by at
    most tol/2, wherever in the circuit the truncation fell. The other half of `tol` is
    left for `FockStates.overlaps`.
    """

    name = "fock"
    primitives = GAUSSIAN | UNITARIES | PREPARATIONS | HERALDS

    truncates = True

    def cost(self, sides: Sequence[Side], pairs: int, accuracy: Accuracy) -> float | None:
        if not all(self.can_run(network) for network, _ in sides):
            return None
        return seconds(sides, pairs, accuracy.tol)

    def simulate(self, network: Network, batch: Batch, accuracy: Accuracy) -> Simulation:
        def chunks(rows: np.ndarray) -> list[_Chunk]:
            try:
                return [_simulate(network, batch.take(rows), accuracy)]
            except ChunkTooLarge as error:
                size = min(error.args[0], len(rows) // 2)
            return [chunk for part in _parts(rows, size) for chunk in chunks(part)]

        done = []
        with serial_blas():
            if batch.size <= _FEW_ROWS:
                with suppress(ChunkTooLarge):
                    done = [_simulate(network, batch, accuracy)]
            if not done:
                first, rest = np.split(np.arange(batch.size), [1])
                done = chunks(first)  # Shows how large the states are.
                row_bytes = done[0].states.values.nbytes
                _require_room(row_bytes, batch.size)
                rounds = math.ceil(len(rest) * row_bytes / (_CHUNK_BYTES * thread_count()))
                size = math.ceil(len(rest) / (rounds * thread_count()))
                done += [c for part in thread_map(chunks, _parts(rest, size)) for c in part]
        if accuracy.cutoff is not None:
            _check_cutoff(done, accuracy.cutoff, accuracy.tol, batch)
        states = FockStates.join([chunk.states for chunk in done])
        return Simulation(states, max(chunk.levels for chunk in done))


def _parts(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return np.array_split(rows, math.ceil(len(rows) / size))


def _require_room(row_bytes: int, rows: int) -> None:
    require_memory(
        3 * row_bytes * rows, f"Simulating {rows} states in the Fock basis", MEMORY_ADVICE
    )


def _simulate(network: Network, batch: Batch, accuracy: Accuracy) -> _Chunk:
    budget = (accuracy.tol / (8 * _truncations(network))) ** 2
    assumed_chance = 0.01 if network.names & HERALDS else 1.0
    while True:
        run = Run(network, batch, budget * assumed_chance, accuracy.cutoff is not None)
        rarest = _RAREST_MIXTURE if run.heralded_mixture else _RAREST_KET
        if run.chance.min() >= assumed_chance:
            break
        if assumed_chance <= rarest:
            where = f" for {batch.describe(int(run.chance.argmin()))}" if network.data else ""
            raise CircuitError(
                f"{run.rarest_herald[1]} selects an outcome that never happens{where}: its "
                f"probability is below {rarest:g}, so there is no state to herald."
            )
        assumed_chance = max(run.chance.min() / 2, rarest)

    states = run.state.as_states(network.outputs, math.sqrt(budget))
    if len(states) < batch.size:
        states = states.take(np.zeros(batch.size, int))
    return _Chunk(states, run.levels, run.tails)


def _truncations(network: Network) -> int:
    """The most steps that can drop probability. Phase gates never do."""
    costs = [
        max(8, 6 * len(step.network.gates)) if isinstance(step, Fold) else len(step.wires)
        for step in schedule(network)
        if isinstance(step, Fold) or step.name not in ("rotate", "kerr", "fock")
    ]
    return sum(costs) + len(network.outputs) + 1


def _check_cutoff(chunks: list[_Chunk], cutoff: int, tol: float, batch: Batch) -> None:
    """Refuse a cutoff above which some mode ever holds a noticeable part of the state."""
    lost = np.concatenate([chunk.tails[cutoff : cutoff + 1].sum(axis=0) for chunk in chunks])
    if lost.max() > tol / 2:
        enough = max(int((chunk.tails.max(axis=1) > tol / 2).sum()) for chunk in chunks)
        raise cutoff_error(cutoff, lost.max(), batch.describe(int(lost.argmax())), enough)


def cutoff_error(cutoff: int, lost: float, where: str, enough: int) -> CutoffError:
    return CutoffError(
        f"cutoff={cutoff} loses {100 * lost:.3g}% of the state for {where}; {enough} is enough. "
        "Leave cutoff unset to have it chosen."
    )
