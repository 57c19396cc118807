"""A kernel that is known for the pairs of rows that were measured, and for no others."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack
from scipy.spatial import KDTree

from ..checks import as_rows
from ..errors import DataError
from ..kernels.evaluation.evaluator import Evaluator, Plan, Rows, Tables
from ..kernels.matrix import spans
from ..states.base import Tile
from .tabulated import TabulatedKernel

_SAME, _SAME_SPREAD, _ROUNDING = 1e-8, 1e-5, 1e-14
"""Files drop some digits, so two values are one if they are this close relative to their column's
largest, and to its spread. Rounding alone never parts them."""

_PAIRS_AT_ONCE = 4096


@dataclass(eq=False, repr=False)
class MeasuredPairs(TabulatedKernel):
    """Measured values, looked up by the data that they were measured for.

    Make one with `read_jobs`, `read_states` or `load_measured`. Call it like any kernel, on those
    very rows: the estimators leave them unscaled.

    Parameters
    ----------
    points : (points, columns)
        The distinct rows, as the circuit saw them.
    pairs : (pairs, 2)
        Two indices into `points` for each measured value. Their order does not matter.
    values, errors, shots : (pairs,)
        Each pair's estimate, its standard error, and the shots of each of its jobs.
    groups : (pairs,)
        Pairs with the same number share one measurement, and so one error.
    point_errors, shared_errors : (pairs, 2k), (pairs, m)
        Where values rest on the same records: how each moves with k independent errors of its
        first point, k of its second, and m that all share. These are parts of `errors`.
    by_column
        Whether the circuit takes one column at a time. `points` then has one column, and the
        kernel is the product over the data's columns.
    column_scales
        The factors that took the data's columns to what the circuit saw.
    circuit_id, readout
        What was measured and how, so that runs of different circuits are never joined.
    source
        Where the values came from, for messages.

    Examples
    --------
    >>> kernel = MeasuredPairs([[0.0], [1.0]], [[0, 0], [0, 1]], [0.98, 0.4], [0.01, 0.02])
    >>> kernel([[0.0]], [[0.0], [1.0]]), kernel.standard_error([[1.0]], [[0.0]])
    (array([[0.98, 0.4 ]]), array([[0.02]]))
    """

    points: Any
    pairs: Any
    values: Any
    errors: Any
    _: KW_ONLY
    shots: Any = None
    groups: Any = None
    point_errors: Any = None
    shared_errors: Any = None
    by_column: bool = False
    column_scales: Any = None
    circuit_id: str = ""
    readout: str = ""
    source: str = "the measured kernel"

    takes_raw_rows = True

    def header(self) -> dict[str, Any]:
        return {
            "by_column": bool(self.by_column),
            "circuit_id": self.circuit_id,
            "readout": self.readout,
        }

    def arrays(self) -> dict[str, np.ndarray]:
        """Every array by name, checked. What was not given has its default."""
        points = as_rows(self.points, f"{self.source}: points")
        pairs, count = np.asarray(self.pairs), np.size(self.values)
        is_table = pairs.dtype.kind in "iu" and pairs.shape == (count, 2) and count
        if not (is_table and 0 <= pairs.min() <= pairs.max() < len(points)):
            raise DataError(f"{self.source}: pairs must hold two indices of points for each value.")
        arrays = {"points": points, "pairs": pairs.astype(np.int64)}
        defaults = {"shots": np.zeros(count), "groups": np.arange(count)}
        for name in ("values", "errors", "shots", "groups"):
            given = getattr(self, name)
            if given is None:
                given = defaults.get(name)
            (arrays[name],) = as_rows([given], f"{self.source}: {name}")
            if len(arrays[name]) != count or (name != "values" and arrays[name].min() < 0):
                raise DataError(f"{self.source}: {name} must be {count} numbers, none below 0.")
        for name, multiple in ("point_errors", 2), ("shared_errors", 1):
            if getattr(self, name) is not None:
                arrays[name] = as_rows(getattr(self, name), f"{self.source}: {name}")
                if len(arrays[name]) != count or arrays[name].shape[1] % multiple:
                    raise DataError(f"{self.source}: {name} has the shape {arrays[name].shape}.")
        if self.column_scales is not None:
            (arrays["column_scales"],) = as_rows([self.column_scales], "column_scales")
        return arrays

    def table(self) -> dict[str, np.ndarray]:
        """A row for each measured pair."""
        arrays = self.arrays()
        columns = pair_columns(arrays["points"], arrays["pairs"], self.by_column)
        return {**columns, "kernel": arrays["values"], "standard_error": arrays["errors"]}

    def known_rows(self) -> np.ndarray:
        arrays = self.arrays()
        return arrays["points"] / arrays.get("column_scales", 1)

    def common_errors(self) -> csr_array | None:
        """How each value moves with the independent errors that several share, (pairs, errors)."""
        arrays, parts = self.arrays(), []
        if "point_errors" in arrays:
            slopes, count = arrays["point_errors"], arrays["point_errors"].shape[1] // 2
            sources = count * arrays["pairs"][:, :, None] + np.arange(count)
            rows = np.repeat(np.arange(len(slopes)), 2 * count)
            parts.append(csr_array((slopes.ravel(), (rows, sources.ravel()))))
        if "shared_errors" in arrays:
            parts.append(csr_array(arrays["shared_errors"]))
        return csr_array(hstack(parts)) if parts else None

    def lookup(self) -> PairLookup:
        """The table, ready to be searched."""
        return PairLookup(self.arrays(), self.by_column, self.source)

    def _variances(self, left: np.ndarray, right: np.ndarray) -> Tile:
        """A product of independent factors m ± s has the variance Π(m² + s²) − Πm².

        Two columns that rest on one measurement add twice the product of their first-order errors.
        """
        lookup = self.lookup()

        def tile(rows: slice, columns: slice) -> np.ndarray:
            found = lookup.measured(left[:, rows, None], right[:, None, columns])
            values, errors = lookup.arrays["values"][found], lookup.arrays["errors"][found]
            groups = lookup.arrays["groups"][found]
            variances, squares = np.zeros(found.shape[1:]), np.ones(found.shape[1:])
            for value, error in zip(values, errors, strict=True):
                variances = variances * (value**2 + error**2) + squares * error**2
                squares *= value**2
            for a, b in combinations(range(len(found)), 2):
                is_shared = groups[a] == groups[b]
                others = np.delete(values[:, is_shared], a, axis=0).prod(axis=0)
                variances[is_shared] += 2 * (others * errors[a][is_shared]) ** 2
            return variances

        return tile

    def _plan(self, X: np.ndarray, Y: np.ndarray | None) -> Plan:
        return Plan(self.lookup(), Tables.of(X, Y))


@dataclass(frozen=True, eq=False)
class PairLookup(Evaluator):
    """Rows become indices of points, as (factors, rows), and pairs of those find their values."""

    arrays: dict[str, np.ndarray]
    by_column: bool
    source: str

    def prepare(self, rows: Rows) -> np.ndarray:
        points, inputs = self.arrays["points"], rows.values
        scales = self.arrays.get("column_scales", np.ones(inputs.shape[1]))
        width = len(scales) if self.by_column else points.shape[1]
        if inputs.shape[1] != width:
            raise DataError(f"{self.source} was measured for {width} column(s), not {rows.width}.")
        indices = nearest(points, (inputs * scales).reshape(-1, points.shape[1]))
        indices = indices.reshape(len(rows), -1)
        if indices.min() < 0:
            row = np.argmin(indices.min(axis=1))
            raise self._unmeasured(f"{rows.describe(int(row))}, which is {inputs[row].tolist()}")
        return indices.T

    def compare(self, left: np.ndarray, right: np.ndarray) -> Tile:
        def tile(rows: slice, columns: slice) -> np.ndarray:
            found = self.measured(left[:, rows, None], right[:, None, columns])
            return self.arrays["values"][found].prod(axis=0)

        return tile

    def diagonal(self, prepared: np.ndarray) -> np.ndarray:
        return self.arrays["values"][self.measured(prepared, prepared)].prod(axis=0)

    def find(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The place in the table of each pair of points, or -1. They broadcast together.

        An index past the last point is that of a new one, which no pair has.
        """
        keys, order = self._sorted_keys
        wanted = _pair_number(first, second)
        places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        return np.where(keys[places] == wanted, order[places], -1)

    def measured(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """As `find`, but it refuses a pair that is not there."""
        found = self.find(first, second)
        if found.min() < 0:
            pair = [side.flat[found.argmin()] for side in np.broadcast_arrays(first, second)]
            one, other = self.arrays["points"][pair].tolist()
            raise self._unmeasured(f"the pair {one} and {other}")
        return found

    @cached_property
    def _sorted_keys(self) -> tuple[np.ndarray, np.ndarray]:
        keys = _pair_number(*self.arrays["pairs"].T)
        order = np.argsort(keys)
        return keys[order], order

    def _unmeasured(self, subject: str) -> DataError:
        return DataError(
            f"{self.source} has no value for {subject}. It knows only the data that were measured, "
            "unscaled. Plan the further jobs with measured= (--measured)."
        )


def _pair_number(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One number for each unordered pair of indices."""
    return np.minimum(first, second) << 32 | np.maximum(first, second)


def nearest(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The index of the point that each row is, or -1."""
    if not len(points):
        return np.full(len(rows), -1)
    # Where values lie close together far from zero, as times do, it takes more digits to agree.
    sizes, spreads = np.abs(points).max(axis=0), np.ptp(points, axis=0)
    tolerances = np.clip(_SAME_SPREAD * spreads, _ROUNDING * sizes, _SAME * sizes)
    tolerances = np.where(spreads > 0, tolerances, _SAME * sizes)
    tolerances[sizes == 0] = _SAME
    distances, indices = KDTree(points / tolerances).query(rows / tolerances, p=np.inf)
    return np.where(distances < 1, indices, -1)


def with_new_points(points: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`points` followed by those distinct rows that they lack, and each row's index among them."""
    indices = nearest(points, rows)
    new, places = np.unique(rows[indices < 0], axis=0, return_inverse=True)
    indices[indices < 0] = len(points) + places.ravel()
    return np.vstack([points, new]), indices


def at_pairs(matrix_of: Callable[..., Any], points: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The entries of ``matrix_of(points, points)`` at (pairs, 2) indices, without all the rest."""
    order, entries = np.argsort(pairs[:, 0], kind="stable"), np.empty(len(pairs))
    for block in spans(len(pairs), _PAIRS_AT_ONCE):
        rows, row_of = np.unique(pairs[order[block], 0], return_inverse=True)
        columns, column_of = np.unique(pairs[order[block], 1], return_inverse=True)
        entries[order[block]] = matrix_of(points[rows], points[columns])[row_of, column_of]
    return entries


def pair_columns(points: np.ndarray, pairs: np.ndarray, by_column: bool) -> dict[str, np.ndarray]:
    """Pairs of points as the columns of a table, named as a pair circuit's placeholders are."""
    first, second = points[pairs.T]
    if by_column:
        return {"xi": first[:, 0], "xj": second[:, 0]}
    columns = {f"xi{k}": column for k, column in enumerate(first.T)}
    return columns | {f"xj{k}": column for k, column in enumerate(second.T)}
