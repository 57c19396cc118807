"""Exact kernel values for either kind of template."""

import numpy as np

from .feature_map import feature_map
from .job import Job
from .matrix import Matrix
from .pair_circuit import pair_circuit, pair_diagonal, structure


def exact_matrix(job: Job, X: np.ndarray, Y: np.ndarray | None) -> Matrix:
    """The kernel between the rows of `X` and `Y`, or among those of `X`."""
    return (pair_circuit if job.template.is_pair else feature_map)(job, X, Y)


def exact_diagonal(job: Job, X: np.ndarray) -> np.ndarray:
    return pair_diagonal(job, X) if job.template.is_pair else feature_map(job, X, None).diagonal()


def is_overlap(job: Job) -> bool:
    """Whether the exact kernel is an inner product of states, and so positive semidefinite."""
    if not job.template.is_pair:
        return True
    cut = structure(job.template).halves
    return cut is not None and cut.state == cut.effect


def describe(job: Job) -> str:
    """The route that `exact_matrix` takes, in words."""
    template = job.template
    of = "one column at a time" if template.columns is None else f"{template.columns} column(s)"
    if not template.is_pair:
        return f"a feature map of {of}, simulated once for each row"
    if structure(template).halves is not None:
        return f"a pair circuit of {of}, cut into a state and an effect for each row"
    orders = "one order" if structure(template).is_symmetric else "both orders"
    return f"a pair circuit of {of}, simulated for each pair in {orders}"
