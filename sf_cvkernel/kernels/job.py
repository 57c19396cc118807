"""Everything that fixes a kernel's exact values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..backends import Accuracy, Backend, choose, simulate
from ..backends.selection import Side
from ..circuit.template import Template
from ..states import States
from .explanation import Method

TIGHTEST_TOL = 1e-12


@dataclass(frozen=True)
class Job:
    """A template, the backend asked for (None to choose), and the accuracy of one entry."""

    template: Template
    backend: Backend | None
    accuracy: Accuracy
    log: list[Method] | None = None
    """If given, gets an entry for each simulation."""

    def shared(self, factors: int) -> "Job":
        """The job for one of several factors. None exceeds 1, so their errors at most add."""
        return replace(self, accuracy=replace(self.accuracy, tol=self.accuracy.tol / factors))

    def tightened(self) -> "Job":
        """The job with next to no truncation, for uses that would magnify it."""
        tol = max(self.accuracy.tol / 1e4, TIGHTEST_TOL)
        return replace(self, accuracy=replace(self.accuracy, tol=tol))

    def simulate(
        self, sides: Sequence[Side], pairs: int, keep: bool = True
    ) -> tuple[list[States], float]:
        """Each side's states on one backend, and the tolerance left for their overlaps."""
        choice = choose(self.backend, sides, pairs, self.accuracy)
        runs = [simulate(choice.backend, *side, choice.accuracy, keep) for side in sides]
        if self.log is not None:
            modes = dict(
                zip(self.template.network.outputs, self.template.lowered.modes, strict=True)
            )
            cutoff = max(run.cutoff or 0 for run in runs) or None
            group = tuple(modes[wire] for wire in sides[0][0].outputs)
            self.log.append(Method(group, choice.backend.name, choice.reason, cutoff))
        return [run.states for run in runs], choice.accuracy.tol / 2
