"""Feature maps: simulate n states, then take n² overlaps."""

from functools import lru_cache

import numpy as np

from ..circuit.batch import Batch
from ..circuit.network import Network
from ..circuit.structure import factors
from ..states import overlap_product
from .job import Job
from .matrix import Matrix


def feature_map(job: Job, X: np.ndarray, Y: np.ndarray | None) -> Matrix:
    """tr ρ(x)ρ(y). With no `Y`, among the rows of `X`."""
    template = job.template
    network = essential(template.network)
    sides = [(network, template.batch(X, label="" if Y is None else " of X"))]
    if Y is not None:
        sides.append((network, template.batch(Y, label=" of Y")))
    for _, batch in sides:
        template.lowered.check(batch)
    return overlap_matrix(job, sides, X.shape[1] if template.columns is None else 1)


essential = lru_cache(maxsize=64)(Network.without_closing_constants)


def overlap_matrix(job: Job, sides: list[tuple[Network, Batch]], columns: int = 1) -> Matrix:
    """Overlaps of the first side's states with the last one's.

    Each batch holds its `columns` one after another, and their overlaps are multiplied.
    """
    groups = factors(*(network for network, _ in sides))
    job = job.shared(len(groups) * columns)
    rows, others = (sides[k][1].size // columns for k in (0, -1))
    pairs = columns * rows * others // (2 if len(sides) == 1 else 1)

    runs = [
        job.simulate(
            [(network, batch) for network, (_, batch) in zip(group, sides, strict=True)], pairs
        )
        for group in groups
    ]
    tile = overlap_product([(s[0], s[-1]) for s, _ in runs], columns, min(tol for _, tol in runs))
    return Matrix((rows, others), tile, is_symmetric=len(sides) == 1)
