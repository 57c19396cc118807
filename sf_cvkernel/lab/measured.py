"""A kernel that is looked up in a table of measured values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from scipy.linalg import toeplitz

from ..errors import DataError, SettingsError
from ..files import PathLike, interpreting, read_archive
from ..kernels.evaluation.evaluator import Evaluator, Plan, Rows, Tables
from ..kernels.kernel import CVKernel
from ..states.base import Tile, product
from .lattice import Lattice, distances
from .pairs import MeasuredPairs
from .tabulated import KIND, VERSION, TabulatedKernel, require_kind


@dataclass(eq=False, repr=False)
class MeasuredKernel(TabulatedKernel):
    """The product over columns of κ(|x - x′|), with each value snapped to a lattice.

    Make one with `read_run`, `from_kernel` or `load`, or from your own numbers.

    Parameters
    ----------
    values
        κ at 0, 1, 2, ... steps of the lattice, which has as many points. NaN is not measured.
    errors
        The standard error of each value, if known.
    low, high
        The lattice's ends. Data outside them are refused; the estimators scale data to fit.
    correlations
        The correlation matrix of the errors. None means that they are independent.
    levels, level_errors : (points, 2)
        The output's variances along q and p, in dB above the vacuum's: its squeezing and its
        antisqueezing. None or NaN is not measured.
    corrections
        The mistakes that `read_run` found in the records and put right, in words.
    source
        Where the values came from, for messages.

    Examples
    --------
    >>> kernel = MeasuredKernel([1.0, 0.8, 0.5], low=0, high=1)
    >>> kernel([[0.0, 0.0]], [[0.45, 0.0], [0.5, 0.9]])
    array([[0.8, 0.4]])
    """

    values: Any
    errors: Any = None
    low: float = Lattice.low
    high: float = Lattice.high
    _: KW_ONLY
    correlations: Any = None
    levels: Any = None
    level_errors: Any = None
    corrections: Sequence[str] = ()
    source: str = "the measured kernel"

    @classmethod
    def from_kernel(cls, kernel: CVKernel, lattice: Lattice | None = None) -> MeasuredKernel:
        """One value for each difference on the lattice, by the kernel's own readout.

        >>> simulated = CVKernel("measurement_induced", readout="homodyne", shots=10**6)
        >>> MeasuredKernel.from_kernel(simulated).values[[0, 25]].round(2)
        array([1.  , 0.27])
        """
        require_kind(kernel, CVKernel, "kernel")
        lattice = lattice or Lattice()
        grid, name = lattice.grid[:, None], kernel.loaded_circuit.name
        lattice.require_stationary(kernel.expectation(grid), name, max(10 * kernel.tol, 1e-9))
        values, errors = kernel(grid[:1], grid)[0], kernel.standard_error(grid[:1], grid)[0]
        return cls(values, errors, lattice.low, lattice.high, source=f"the simulation of {name}")

    @classmethod
    def load(cls, path: PathLike) -> MeasuredKernel:
        """Read what `save` wrote."""
        kernel = load_measured(path)
        if not isinstance(kernel, MeasuredKernel):
            raise DataError(f"{path} holds measured pairs, not a lattice. Use load_measured.")
        return kernel

    def header(self) -> dict[str, Any]:
        corrections = list(self.corrections)
        return {"low": float(self.low), "high": float(self.high), "corrections": corrections}

    @property
    def lattice(self) -> Lattice:
        return Lattice(self.low, self.high, len(self.arrays()["values"]))

    @property
    def input_range(self) -> tuple[float, float]:
        return self.low, self.high

    def known_rows(self) -> np.ndarray:
        return self.lattice.grid[:, None]

    def snap(self, X: np.ndarray) -> np.ndarray:
        return self.lattice.snap(X)

    def table(self) -> dict[str, np.ndarray]:
        """A row for each measured difference: κ and, if known, the output's levels in dB."""
        arrays = self.arrays()
        columns = {
            "difference": self.lattice.differences,
            "kernel": arrays["values"],
            "standard_error": arrays["errors"],
        }
        if not np.isnan(arrays["levels"]).all():
            for axis, name in enumerate(["squeezing", "antisqueezing"]):
                columns[f"{name}_db"] = arrays["levels"][:, axis]
                columns[f"{name}_error"] = arrays["level_errors"][:, axis]
        is_measured = ~np.isnan(arrays["values"])
        return {name: column[is_measured] for name, column in columns.items()}

    def _variances(self, left: np.ndarray, right: np.ndarray) -> Tile:
        """To first order. Columns share values, and so errors."""
        arrays = self.arrays()
        if (np.isnan(arrays["errors"]) > np.isnan(arrays["values"])).any():
            raise SettingsError(f"{self.source} does not have an error for each of its values.")
        values, errors = arrays["values"], np.nan_to_num(arrays["errors"])
        covariance = np.outer(errors, errors) * arrays["correlations"]

        def tile(rows: slice, columns: slice) -> np.ndarray:
            """By the product rule, column after column: each entry's slope by each value."""
            all_steps = np.abs(left[:, rows, None] - right[:, None, columns])
            entries = np.ones(all_steps[0].size)
            slopes = np.zeros((len(entries), len(values)))
            for steps in all_steps.reshape(len(left), -1):
                slopes *= values[steps, None]
                slopes[np.arange(len(entries)), steps] += entries
                entries *= values[steps]
            variances = np.einsum("ab,ab->a", slopes @ covariance, slopes)
            return np.maximum(variances, 0).reshape(all_steps.shape[1:])

        return tile

    def _plan(self, X: np.ndarray, Y: np.ndarray | None) -> Plan:
        """Refuse data that are off the range, or that need a difference that was not measured."""
        lattice, values = self.lattice, self.arrays()["values"]
        left = right = lattice.indices(X, "X", self.source)
        if Y is not None:
            right = lattice.indices(Y, "Y", self.source)
        if np.isnan(values).any():
            for column in range(X.shape[1]):
                steps = distances(left[:, column], right[:, column])
                lacking = steps[np.isnan(values[steps])]
                if lacking.size:
                    raise DataError(
                        f"Column {column} needs the difference {lacking[0] * lattice.step:.6g}, "
                        f"which {self.source} has no value for. Plan the run for these data too, "
                        "or for the whole lattice."
                    )
        return Plan(_LatticeLookup(lattice, toeplitz(values)), Tables.of(X, Y))

    def arrays(self) -> dict[str, np.ndarray]:
        """Every array by name, checked, with NaN for what is not known."""
        points = np.size(self.values)
        try:
            Lattice(self.low, self.high, points)
        except SettingsError as error:
            raise DataError(f"{self.source}: {error}") from None
        arrays = {
            "values": np.full(points, np.nan),
            "errors": np.full(points, np.nan),
            "correlations": np.eye(points),
            "levels": np.full((points, 2), np.nan),
            "level_errors": np.full((points, 2), np.nan),
        }
        for name, default in arrays.items():
            if getattr(self, name) is None:
                continue
            array = np.asarray(getattr(self, name))
            is_table = array.dtype.kind in "fiu" and array.shape == default.shape
            if not is_table or np.isinf(array).any():
                raise DataError(
                    f"{self.source}: {name} must be finite numbers of shape {default.shape}."
                )
            arrays[name] = array.astype(float, copy=False)

        if np.isnan(arrays["values"]).all() or np.any(np.abs(arrays["values"]) > 2):
            raise DataError(f"{self.source}: the values must be probabilities, and not all NaN.")
        if np.any(arrays["errors"] < 0) or np.any(arrays["level_errors"] < 0):
            raise DataError(f"{self.source}: each value's error must be 0 or more.")
        if not np.all(np.abs(arrays["correlations"]) <= 1 + 1e-9):
            raise DataError(f"{self.source}: the correlations must be in [-1, 1].")
        return arrays


def load_measured(path: PathLike) -> MeasuredKernel | MeasuredPairs:
    """Read what either's `save` wrote. Version 1 lacks only what has a default."""
    archive = read_archive(path, KIND, VERSION)
    kind: Any = MeasuredPairs if "pairs" in archive.arrays else MeasuredKernel
    with interpreting(path, KIND):
        kernel = kind(**(archive.header | archive.arrays), source=str(path))
        kernel.arrays()
        missing = kernel.header().keys() - archive.header.keys() - {"corrections"}
        if missing:
            raise KeyError(min(missing))
    return kernel


@dataclass(frozen=True, eq=False)
class _LatticeLookup(Evaluator):
    """Rows become lattice indices, as (columns, rows). `table` has κ for each two indices."""

    lattice: Lattice
    table: np.ndarray

    def prepare(self, rows: Rows) -> np.ndarray:
        return self.lattice.indices(rows.values).T.copy()

    def compare(self, left: np.ndarray, right: np.ndarray) -> Tile:
        def factor(mine: np.ndarray, theirs: np.ndarray) -> Tile:
            return lambda rows, columns: self.table.take(theirs[columns], axis=1)[mine[rows]]

        return product(list(map(factor, left, right)))

    def diagonal(self, prepared: np.ndarray) -> np.ndarray:
        return self.table[prepared, prepared].prod(axis=0)
