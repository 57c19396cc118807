"""What the kernels share that compare a feature map's states in some other way."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ..circuit.batch import Batch
from ..errors import CircuitError, SettingsError
from .job import Job
from .kernel import CVKernel
from .matrix import Matrix
from .wrapper import Wrapper

Side = TypeVar("Side")


class Variant(Wrapper):
    """A kernel of the states that a `CVKernel` prepares."""

    @property
    def is_positive_semidefinite(self) -> bool:
        return True

    def _job(self) -> Job:
        name, kernel = type(self).__name__, self._inner()
        if not isinstance(kernel, CVKernel) or kernel.readout != "exact" or kernel.shots:
            raise SettingsError(
                f"{name} needs a CVKernel with the exact readout, but got {kernel!r}."
            )
        job = kernel.job()
        if job.template.is_pair:
            raise CircuitError(
                f"{name} needs a feature map, but {job.template.circuit.source} is a pair circuit, "
                "which gives a row no state of its own."
            )
        return job.tightened() if kernel.normalize else job

    def _batches(self, job: Job, X: np.ndarray, Y: np.ndarray | None) -> list[list[Batch]]:
        """For each copy of the circuit, the checked settings of `X` and, if given, of `Y`."""
        template = job.template
        copies = X.shape[1] if template.columns is None else 1
        sides = []
        for label, data in ({"": X} if Y is None else {" of X": X, " of Y": Y}).items():
            batch = template.batch(self.kernel.circuit_inputs(data), label=label)
            template.lowered.check(batch)
            sides.append([batch.take(rows) for rows in np.arange(batch.size).reshape(copies, -1)])
        return [list(batches) for batches in zip(*sides, strict=True)]


def with_diagonals(
    overlaps: Callable[[Sequence[Side]], Matrix], sides: Sequence[Side]
) -> tuple[Matrix, np.ndarray, np.ndarray]:
    """The overlaps of the first side with the last, and of each one's states with themselves."""
    matrix = overlaps(sides)
    own = [matrix] if len(sides) == 1 else [overlaps([side]) for side in sides]
    diagonals = [square.diagonal() for square in own]
    return matrix, diagonals[0], diagonals[-1]


def weighted(matrix: Matrix, left: np.ndarray, right: np.ndarray) -> Matrix:
    """The entries (i, j) times ``left[i] * right[j]``."""

    def tile(rows: slice, columns: slice) -> np.ndarray:
        block = matrix.tile(rows, columns)
        block *= left[rows, None]
        block *= right[columns]
        return block

    return replace(matrix, tile=tile)


def summed(terms: Sequence[Matrix]) -> Matrix:
    """The entrywise sum."""

    def tile(rows: slice, columns: slice) -> np.ndarray:
        block = terms[0].tile(rows, columns)
        for term in terms[1:]:
            block += term.tile(rows, columns)
        return block

    return replace(terms[0], tile=tile)


def normalised(overlaps: Callable[[Sequence[Side]], Matrix], sides: Sequence[Side]) -> Matrix:
    """The overlaps of states that are scaled to have overlap 1 with themselves."""
    matrix, left, right = with_diagonals(overlaps, sides)
    return weighted(matrix, left**-0.5, right**-0.5)
