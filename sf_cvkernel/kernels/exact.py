from typing import Any

from ..readouts import Counts
from .evaluation import routes
from .evaluation.evaluator import Plan, Tables


def exact_matrix(job: Any, X: Any, Y: Any) -> Any:
    tables = Tables.of(X, Y)
    return Plan(routes.measured(job, tables, False, Counts(), float("inf"), 0), tables).matrix()


def is_overlap(job: Any) -> bool:
    return job.template.is_overlap
