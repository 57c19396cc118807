"""The Fock backend: how far a state may be off, rare heralds, and a fixed cutoff."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import TypeVar

import numpy as np

from ...circuit.batch import Batch
from ...circuit.network import Network
from ...circuit.primitives import Gate
from ...errors import CircuitError, CutoffError, LimitError, UnsupportedError
from ...states.fock import FockStates
from ..base import Accuracy, Backend, Side, Simulation
from . import cost
from .budget import ErrorBudget
from .chunks import FEW_ROWS, in_chunks
from .gradients import RecordedChunk, pull_back
from .run import NAMES, FockRun
from .stages import FockChunk, stages

_LARGEST_KEPT_START = 2**20

_WORTH_THREADS = 5e-3
"""Seconds. Quicker work is done in one chunk."""

_RAREST_KET, _RAREST_DENSITY = 1e-16, 1e-10
"""Below these chances of a herald, the heralded state would be mostly rounding error."""


AnyChunk = TypeVar("AnyChunk", bound=FockChunk)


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
        return Simulation(*_joined(chunks, batch, accuracy))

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
        states, levels = _joined(chunks, batch, accuracy)
        return Simulation(states, levels, pullback=partial(pull_back, chunks, states))


def _forward(network: Network, accuracy: Accuracy, batch: Batch, budget: ErrorBudget) -> FockChunk:
    parts = stages(network)
    track_tails = accuracy.cutoff is not None
    key = network, batch.settings_of(network), budget.remaining, budget.chance, track_tails
    starts = _starts(key)
    if starts:
        start = starts[0]
    else:
        start = FockRun(batch.constants(), budget, track_tails)
        start.advance(parts.constant, parts.needed)
        if start.entries <= _LARGEST_KEPT_START:
            starts.append(start)
    run = start.continued(batch)
    run.advance(parts.varying, parts.outputs)
    register, waiting = parts.finish(run)
    return FockChunk(parts.states(register, waiting, run.budget.remaining / 2), run)


@lru_cache(maxsize=16)
def _starts(key: tuple[object, ...]) -> list[FockRun]:
    """A place to keep the run through the steps that no data reach, for other chunks and calls."""
    return []


def _in_chunks(
    network: Network,
    batch: Batch,
    accuracy: Accuracy,
    work: Callable[[Batch, ErrorBudget], AnyChunk],
) -> list[AnyChunk]:
    """``work`` on all the rows, each chunk with a budget that allows for its heralds."""

    def within_budget(rows: Batch) -> AnyChunk:
        # Heralds magnify errors. So guess their chance, and run again if it turns out lower.
        chance = 0.01 if network.heralds else 1.0
        while True:
            distance = accuracy.tol / 4 * math.sqrt(chance)
            chunk = work(rows, ErrorBudget(distance, stages(network).truncations, chance))
            run = chunk.run
            if run.chance.min() >= chance:
                return chunk
            rarest = _RAREST_DENSITY if run.used_density else _RAREST_KET
            if chance <= rarest:
                where = f" for {rows.describe(int(run.chance.argmin()))}" if network.data else ""
                raise CircuitError(
                    f"{run.rarest_herald[1]} selects an outcome that never happens{where}: its "
                    f"probability is below {rarest:g}, so there is no state to herald."
                )
            chance = max(run.chance.min() / 2, rarest)

    entries = 1.0
    if batch.size > FEW_ROWS and network.data:
        size = cost.size(network, batch, accuracy.tol)
        if size.seconds * batch.size > _WORTH_THREADS:
            entries = size.entries
    return in_chunks(within_budget, batch, entries)


def _joined(
    chunks: Sequence[FockChunk], batch: Batch, accuracy: Accuracy
) -> tuple[FockStates, int]:
    """All the states, and the most levels that any needed."""
    if accuracy.cutoff is not None:
        _check_cutoff(chunks, accuracy.cutoff, accuracy.tol, batch)
    states = FockStates.join([chunk.states for chunk in chunks])
    return states, max(chunk.run.levels for chunk in chunks)


def _check_cutoff(chunks: Sequence[FockChunk], cutoff: int, tol: float, batch: Batch) -> None:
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
