"""The Fock backend: chunks of rows, rare heralds, and the check of a fixed cutoff."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from ...circuit.batch import Batch
from ...circuit.network import Network
from ...circuit.primitives import Gate
from ...errors import CircuitError, CutoffError, LimitError, UnsupportedError
from ...limits import require_memory
from ...parallel import serial_blas, thread_count, thread_map
from ...states.fock import FockStates, LowRankStates
from ...states.fock.vectors import MEMORY_ADVICE
from ..base import Accuracy, Backend, Side, Simulation
from . import cost
from .budget import CHUNK_ENTRIES, Budget, ChunkTooLarge
from .gradients import RecordedChunk, pull_back
from .plan import plan
from .run import NAMES, Run

_FEW_ROWS = 16
_WORTH_THREADS, _GOOD_CHUNK = 2**15, 2**18
"""Entries of all the states together, and of one chunk's."""

_LARGEST_KEPT_START = 2**20

_RAREST_KET, _RAREST_DENSITY = 1e-16, 1e-10
"""Below these chances of a herald, the heralded state would be mostly rounding error."""


class Chunk(Protocol):
    """The states of some consecutive rows, and the run that made them."""

    @property
    def states(self) -> FockStates: ...

    @property
    def run(self) -> Run: ...


AnyChunk = TypeVar("AnyChunk", bound=Chunk)


class FockBackend(Backend):
    """Any circuit, in a number basis that follows the state from gate to gate.

    Truncation moves each state by at most tol/4 (see `budget`), and so an overlap of two by at
    most tol/2, wherever in the circuit it fell. The rest of `tol` is for `FockStates.overlaps`.
    """

    name = "fock"
    truncates = True

    def runs(self, gate: Gate) -> bool:
        return gate.name in NAMES or (gate.is_gaussian and len(gate.wires) == 1)

    def cost(self, sides: Sequence[Side], pairs: int, accuracy: Accuracy) -> float | None:
        if not all(self.can_run(network) for network, _ in sides):
            return None
        return cost.seconds(sides, pairs, accuracy.tol)

    def simulate(self, network: Network, batch: Batch, accuracy: Accuracy) -> Simulation:
        chunks = _in_chunks(network, batch, accuracy, partial(_forward, network, accuracy))
        return _joined(chunks, batch, accuracy)

    def differentiate(self, network: Network, batch: Batch, accuracy: Accuracy) -> Simulation:
        def recorded(as_density: bool) -> list[RecordedChunk]:
            work = partial(RecordedChunk, network, accuracy, as_density)
            return _in_chunks(network, batch, accuracy, work)

        try:
            chunks = recorded(as_density=False)
            if len({chunk.is_density for chunk in chunks}) > 1:  # One cotangent needs one form.
                chunks = recorded(as_density=True)
        except LimitError as error:  # The states alone may still fit, and give differences.
            raise UnsupportedError(f"Exact gradients take too much room: {error}") from None
        simulation = _joined(chunks, batch, accuracy)
        assert isinstance(simulation.states, FockStates)
        return replace(simulation, pullback=partial(pull_back, chunks, simulation.states))


class _Finished(NamedTuple):
    states: FockStates
    run: Run


def _forward(network: Network, accuracy: Accuracy, batch: Batch, budget: Budget) -> Chunk:
    parts = plan(network)
    track_tails = accuracy.cutoff is not None
    key = network, batch.settings_of(network), budget.remaining, budget.chance, track_tails
    starts = _starts(key)
    if starts:
        start = starts[0]
    else:
        start = Run(batch.constants(), budget, track_tails)
        start.advance(parts.constant, parts.needed)
        if start.entries <= _LARGEST_KEPT_START:
            starts.append(start)
    run = start.continued(batch)
    run.advance(parts.varying, parts.outputs)
    states = parts.states(*parts.finish(run), run.budget.remaining / 2)
    if len(states) < batch.size:
        states = states.take(np.zeros(batch.size, int))
    run.registers.clear()
    return _Finished(states, run)


@lru_cache(maxsize=16)
def _starts(key: tuple[object, ...]) -> list[Run]:
    """A place to keep the run through the steps that no data reach, for other chunks and calls."""
    return []


def _in_chunks(
    network: Network, batch: Batch, accuracy: Accuracy, work: Callable[[Batch, Budget], AnyChunk]
) -> list[AnyChunk]:
    """All the rows, a few at a time. The first chunks show how many the others should have."""

    def chunks(rows: np.ndarray) -> list[AnyChunk]:
        try:
            chunk = _with_heralds_allowed_for(network, batch.take(rows), accuracy, work)
        except ChunkTooLarge as error:
            count = math.ceil(len(rows) / min(error.args[0], len(rows) // 2))
            return [chunk for part in np.array_split(rows, count) for chunk in chunks(part)]
        # Joined states all take the basis of the largest, so any chunk can show that none fit.
        size = 3 * chunk.states.values.nbytes // len(rows) * batch.size
        require_memory(size, f"Simulating {batch.size} states in the Fock basis", MEMORY_ADVICE)
        return [chunk]

    rows = np.arange(batch.size)
    with serial_blas():
        if batch.size <= _FEW_ROWS or not network.data:
            return chunks(rows)
        parts = _parts(rows, cost.size(network, batch, accuracy.tol).entries)
        first = parts[: thread_count()]
        done = [chunk for found in thread_map(chunks, first) for chunk in found]
        rest = rows[sum(map(len, first)) :]
        if len(rest):
            parts = _parts(rest, max(chunk.run.entries for chunk in done))
            done += [chunk for found in thread_map(chunks, parts) for chunk in found]
    return done


def _parts(rows: np.ndarray, entries: float) -> list[np.ndarray]:
    """Chunks that stay in the cache if they can, but have rows enough to share each gate's plan."""
    if len(rows) * entries < _WORTH_THREADS:
        return [rows]
    size = max(_GOOD_CHUNK / entries, min(_FEW_ROWS, CHUNK_ENTRIES / (8 * entries)), 1)
    rounds = math.ceil(len(rows) / (size * thread_count()))
    return np.array_split(rows, min(rounds * thread_count(), len(rows)))


def _with_heralds_allowed_for(
    network: Network, batch: Batch, accuracy: Accuracy, work: Callable[[Batch, Budget], AnyChunk]
) -> AnyChunk:
    """Heralds magnify errors. So guess their chance, and run again if it turns out lower."""
    chance = 0.01 if network.heralds else 1.0
    while True:
        distance = accuracy.tol / 4 * math.sqrt(chance)
        chunk = work(batch, Budget(distance, plan(network).truncations, chance))
        run = chunk.run
        if run.chance.min() >= chance:
            return chunk
        rarest = _RAREST_DENSITY if run.heralded_density else _RAREST_KET
        if chance <= rarest:
            where = f" for {batch.describe(int(run.chance.argmin()))}" if network.data else ""
            raise CircuitError(
                f"{run.rarest_herald[1]} selects an outcome that never happens{where}: its "
                f"probability is below {rarest:g}, so there is no state to herald."
            )
        chance = max(run.chance.min() / 2, rarest)


def _joined(chunks: Sequence[Chunk], batch: Batch, accuracy: Accuracy) -> Simulation:
    if accuracy.cutoff is not None:
        _check_cutoff(chunks, accuracy.cutoff, accuracy.tol, batch)
    states = LowRankStates.join([chunk.states for chunk in chunks])
    return Simulation(states, max(chunk.run.levels for chunk in chunks))


def _check_cutoff(chunks: Sequence[Chunk], cutoff: int, tol: float, batch: Batch) -> None:
    """Refuse a cutoff above which some mode ever holds a noticeable part of the state."""
    tails = [np.broadcast_to(c.run.tails, (len(c.run.tails), len(c.states))) for c in chunks]
    lost = np.concatenate([tail[cutoff : cutoff + 1].sum(axis=0) for tail in tails])
    if lost.max() > tol / 2:
        enough = max(int((tail.max(axis=1) > tol / 2).sum()) for tail in tails)
        raise cutoff_error(cutoff, lost.max(), batch.describe(int(lost.argmax())), enough)


def cutoff_error(cutoff: int, lost: float, where: str, enough: int) -> CutoffError:
    return CutoffError(
        f"cutoff={cutoff} loses {100 * lost:.3g}% of the state for {where}; {enough} is enough. "
        "Leave cutoff unset to have it chosen."
    )
