from typing import Any

from ..backends import first_that_works, simulate
from .matrix import TiledMatrix


def overlap_matrix(job: Any, sides: list[Any]) -> TiledMatrix:
    shape = sides[0][1].size, sides[-1][1].size

    def work(choice: Any) -> TiledMatrix:
        states = [simulate(choice.backend, n, b, choice.accuracy).states for n, b in sides]
        tile = states[0].overlaps(states[-1], choice.accuracy.tol / 2)
        return TiledMatrix(shape, tile, len(sides) == 1)

    return first_that_works(job.backend, sides, shape[0] * shape[1], job.accuracy, work)
