"""An engine's recent runs, from which an ``sf.Program(parent)`` continues.

Such a child keeps no reference to its parent. But making it locks the parent, and copies the
parent's registers and its set of unused modes. So a child is a program that starts with used modes,
and its parent is the earlier run that fits.
"""

from dataclasses import dataclass
from typing import Any

from ..circuit.expressions import Array
from ..errors import CircuitError
from .programs import Lines
from .shots import Readings, is_drawn, selecting

_REMEMBERED_RUNS = 64
_AS_A_LIST = "Run them as a list: engine.run([parent, child])."


@dataclass(frozen=True, eq=False)
class PastRun:
    """A program that has run, with all the lines and readings from vacuum to its end."""

    program: Any
    parent: Any
    lines: Lines
    readings: Readings

    def settled(self) -> Lines:
        """The lines with each outcome selected as it came out, since the user has seen it."""
        lines = []
        readings = iter(self.readings)
        for line in self.lines:
            if line.operation.measures:
                reading = next(readings)
            if is_drawn(line):
                if reading.shape[1] > 1 or line.argument("dark_counts") is not None:
                    raise CircuitError(
                        f"{line.origin} took several shots or had dark counts, so it left no one "
                        f"state for a child program to continue. {_AS_A_LIST}"
                    )
                is_count = reading.dtype.kind == "i"
                line = selecting(line, Array.of(reading[:, 0]) if is_count else reading.item())
            lines.append(line)
        return tuple(lines)


class History:
    """The latest run of each of the last few programs."""

    def __init__(self) -> None:
        self._runs: dict[int, PastRun] = {}
        self._has_forgotten = False

    def add(self, run: PastRun) -> None:
        self._runs.pop(id(run.program), None)
        self._runs[id(run.program)] = run
        if len(self._runs) > _REMEMBERED_RUNS:
            del self._runs[next(iter(self._runs))]
            self._has_forgotten = True

    def parent_of(self, program: Any) -> PastRun | None:
        """The run that this program continues; None if it starts from vacuum."""
        if program is None or program.init_unused_indices == set(program.init_reg_refs):
            return None
        fitting = [run for run in self._runs.values() if _may_precede(run.program, program)]
        if id(program) in self._runs and self._runs[id(program)].parent is not None:
            parent = self._runs[id(program)].parent
            fitting = [run for run in fitting if run.program is parent]
        # A locked program has a child. If none of its children has run, this is the one.
        continued = {id(run.parent) for run in self._runs.values()}
        waiting = [run for run in fitting if id(run.program) not in continued]
        candidates = waiting or fitting
        if len(candidates) == 1:
            return candidates[0]
        if candidates or self._has_forgotten:
            raise CircuitError(
                "This program continues a parent, but Strawberry Fields does not record which, "
                f"and the engine's last {_REMEMBERED_RUNS} runs leave it unclear. {_AS_A_LIST}"
            )
        return None


def _may_precede(earlier: Any, program: Any) -> bool:
    if earlier is program or not earlier.locked:
        return False
    return program.can_follow(earlier) and program.init_unused_indices == earlier.unused_indices
