"""The kernel that users call."""

from __future__ import annotations

import copy
import math
import os
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np

from ..backends import Accuracy, find_backend
from ..checks import as_pair, as_rows
from ..circuit import Circuit, CircuitLike, load_circuit
from ..circuit.template import as_template
from ..errors import DataError, SettingsError
from ..readouts.detectors import Readout, find_readout
from ..readouts.draws import as_seed
from .base import BaseKernel, Trainable
from .exact import describe, exact_diagonal, exact_matrix, is_overlap
from .explanation import Explanation, Method
from .job import TIGHTEST_TOL, Job
from .matrix import Matrix
from .parameters.training_range import COLUMN_SCALES, trainables
from .sampled import Sampling

_DIFFERENCING_TOL = 1e-11


class CVKernel(BaseKernel):
    """The kernel of a photonic circuit.

    A feature map gives K(x, x′) = tr ρ(x)ρ(x′). A pair circuit gives the probability of its
    readout pattern, which is vacuum unless the circuit says otherwise.

    Parameters
    ----------
    circuit
        A bundled name, a path, Blackbird text, a Blackbird program or an ``sf.Program``.
        A file is read once, at first use.
    params
        Values of the circuit's hyperparameters; the others keep their defaults. In
        ``set_params`` and in searches, each also goes by its own name, as in ``kernel__r``.
    backend
        "auto", "gaussian", "photons", "fock", "sf.gaussian", "sf.fock", "sf.bosonic", or a
        Strawberry Fields backend instance. None means "auto", unless the file's target is
        gaussian or fock.
    cutoff
        Fock levels per mode that the states must fit in. None finds what they need.
    tol
        The most that truncation may change an entry of the matrix.
    readout
        "exact", or the detector that estimates each entry: "counts", "clicks", "parity",
        "homodyne", or an object such as ``Clicks(efficiency=0.8)``.
    shots
        Shots for each circuit setting: for each pair and column, and each homodyne angle.
        A readout needs them; ``math.inf`` gives its expectation.
    random_state
        With an integer, a pair's estimate depends on nothing but that pair. With None or a
        NumPy generator, each call is a new run.
    normalize
        Divide by √(K(x, x) K(x′, x′)), so that mixed states also have a unit diagonal.
    column_scales
        A factor for each column, applied before the circuit sees the data.
    trainable
        What `theta` holds, and so what optimisers change: a list of names, or a mapping from
        names to (low, high). None means every real parameter, and `column_scales` if given.

    Examples
    --------
    >>> kernel = CVKernel("squeezing_phase", params={"r": 0.921})
    >>> kernel([[0.0], [3.1416]]).round(3)
    array([[1.   , 0.309],
           [0.309, 1.   ]])
    """

    def __init__(
        self,
        circuit: CircuitLike = "squeezing_phase",
        params: Mapping[str, complex] | None = None,
        *,
        backend: Any = None,
        cutoff: int | None = None,
        tol: float = 1e-6,
        readout: str | Readout = "exact",
        shots: float | None = None,
        random_state: Any = None,
        normalize: bool = False,
        column_scales: Any = None,
        trainable: Any = None,
    ) -> None:
        self.circuit = circuit
        self.params = params
        self.backend = backend
        self.cutoff = cutoff
        self.tol = tol
        self.readout = readout
        self.shots = shots
        self.random_state = random_state
        self.normalize = normalize
        self.column_scales = column_scales
        self.trainable = trainable

    @property
    def circuit(self) -> CircuitLike:
        """The circuit as it was given."""
        return self._given

    @circuit.setter
    def circuit(self, circuit: CircuitLike) -> None:
        # Programs are mutable, and with feedforward they cannot be copied, so they are read now.
        self._given = circuit if isinstance(circuit, str | os.PathLike) else load_circuit(circuit)
        self._loaded: Circuit | None = None

    @property
    def loaded_circuit(self) -> Circuit:
        """The circuit as a `Circuit`."""
        if self._loaded is None:
            self._loaded = load_circuit(self._given)
        return self._loaded

    @property
    def parameter_values(self) -> dict[str, Any]:
        """The circuit's hyperparameters: those given, over its defaults."""
        if not isinstance(self.params, Mapping | None):
            raise SettingsError(f"params must be a dictionary, but is {self.params!r}.")
        return {**self.loaded_circuit.defaults, **(self.params or {})}

    @property
    def is_positive_semidefinite(self) -> bool:
        return find_readout(self.readout) is None and is_overlap(self.job())

    def frozen(self) -> Self:
        frozen = copy.copy(self)
        if self._sampling() is not None:
            frozen.random_state = as_seed(self.random_state)
        return frozen

    def expectation(self, X: Any, Y: Any = None) -> np.ndarray:
        """The matrix that the readout tends to with ever more shots."""
        return self._noiseless()(X, Y)

    def standard_error(self, X: Any, Y: Any = None) -> np.ndarray:
        """How far each entry of ``self(X, Y)`` strays from `expectation`, as a root mean square.

        >>> kernel = CVKernel("coherent", readout="counts", shots=10_000)
        >>> kernel.standard_error([[0.0]], [[1.0]]).round(4)
        array([[0.0048]])
        """
        rows, others = self._inputs(*as_pair(X, Y))
        shape = len(rows), len(rows if others is None else others)
        if (sampling := self._sampling()) is None or 0 in shape:
            return np.zeros(shape)
        return sampling.errors(rows, others).fill()

    def shots_for(self, error: float, X: Any, Y: Any = None) -> int:
        """The fewest shots with which no entry has a standard error above `error`.

        >>> CVKernel("coherent", readout="counts").shots_for(0.01, [[0.0], [1.0]])
        2326
        """
        rows, others = self._inputs(*as_pair(X, Y))
        if (sampling := self._noiseless()._sampling()) is None:
            raise SettingsError('The exact kernel takes no shots. Set a readout, such as "counts".')
        if not len(rows) or (others is not None and not len(others)):
            raise DataError("The data must have a row to plan shots for.")
        return sampling.shots_for(error, rows, others)

    def explain(self, X: Any) -> Explanation:
        """How ``self(X)`` is computed: the method for each group of modes, why, and how well.

        >>> CVKernel("squeezing_phase").explain([[0.1, 0.2]])
        squeezing_phase: a feature map of one column at a time, simulated once for each row.
          mode 0: gaussian, no cutoff, because every gate is Gaussian.
          error bound: 0 (exact up to rounding)
        """
        rows = as_rows(X, "X")
        if not len(rows):
            raise DataError("X must have a row to explain.")
        if (sampling := self._sampling()) is not None:
            return sampling.explain(self.circuit_inputs(rows))
        log: list[Method] = []
        matrix = exact_matrix(replace(self.job(), log=log), self.circuit_inputs(rows), None)
        if not log:  # Each pair is a simulation of its own.
            matrix.fill()
        return Explanation.of(self.loaded_circuit.name, describe(self.job()), log, self.tol)

    def job(self) -> Job:
        """The settings, checked and resolved."""
        circuit = self.loaded_circuit
        backend, cutoff = self.backend, self.cutoff
        if backend is None:
            backend = circuit.target if circuit.target in ("gaussian", "fock") else "auto"
            if cutoff is None and backend == "fock":
                cutoff = dict(circuit.target_options).get("cutoff_dim")
        if not (cutoff is None or (isinstance(cutoff, Real) and cutoff >= 1 and cutoff % 1 == 0)):
            raise SettingsError(f"cutoff must be None or a whole number from 1, but is {cutoff!r}.")
        if not (isinstance(self.tol, Real) and TIGHTEST_TOL <= self.tol < 1):
            raise SettingsError(f"tol must be in [{TIGHTEST_TOL:g}, 1), but is {self.tol!r}.")
        accuracy = Accuracy(float(self.tol), cutoff and int(cutoff))
        return Job(as_template(circuit, self.parameter_values), find_backend(backend), accuracy)

    def circuit_inputs(self, rows: np.ndarray) -> np.ndarray:
        """Checked rows as the circuit sees them: after `column_scales`."""
        self.job().template.check_width(rows.shape[1])
        if (scales := self._scales()) is None:
            return rows
        if len(scales) != rows.shape[1]:
            raise DataError(f"column_scales has {len(scales)} entries for {rows.shape[1]} columns.")
        return rows * scales

    def _scales(self) -> np.ndarray | None:
        if self.column_scales is None:
            return None
        return as_rows([np.atleast_1d(self.column_scales)], COLUMN_SCALES)[0]

    def _inputs(self, X: np.ndarray, Y: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
        return self.circuit_inputs(X), None if Y is None else self.circuit_inputs(Y)

    def _sampling(self) -> Sampling | None:
        """The readout's settings, checked; None for the exact kernel."""
        if (readout := find_readout(self.readout)) is None:
            if self.shots is not None:
                raise SettingsError(
                    f'shots={self.shots!r} needs a readout: "counts", "clicks", "parity" or '
                    '"homodyne". The readout "exact" takes no shots.'
                )
            return None
        job, shots = self.job(), readout.checked_shots(self.shots)
        # Truncation varies with the batch, and must stay far too small to change a count.
        is_drawn = shots < math.inf and job.accuracy.cutoff is None
        job = job.tightened() if is_drawn or self.normalize else job
        return Sampling(job, readout, shots, self.normalize)

    def _noiseless(self) -> Self:
        noiseless = copy.copy(self)
        if find_readout(self.readout) is not None:
            noiseless.shots, noiseless.random_state = math.inf, 0
        return noiseless

    def _matrix(self, X: np.ndarray, Y: np.ndarray | None) -> Matrix:
        rows, others = self._inputs(X, Y)
        if (sampling := self._sampling()) is not None:
            return sampling.estimates(rows, others, as_seed(self.random_state))
        job = self.job()
        if not self.normalize:
            return exact_matrix(job, rows, others)
        # Dividing by a small diagonal would magnify truncation errors, so allow next to none.
        job = job.tightened()
        norms = [self._norms(job, data) for data in (rows, others) if data is not None]
        matrix = exact_matrix(job, rows, others)
        return replace(
            matrix, tile=lambda i, j: matrix.tile(i, j) / np.outer(norms[0][i], norms[-1][j])
        )

    def _norms(self, job: Job, rows: np.ndarray) -> np.ndarray:
        diagonal = exact_diagonal(job, rows)
        if not diagonal.min() > 1e-290:
            raise DataError(f"Row {diagonal.argmin()} has K(x, x) = 0, so it cannot be normalised.")
        return np.sqrt(diagonal)

    def _diagonal(self, X: np.ndarray) -> np.ndarray:
        if self._sampling() is not None:
            return super()._diagonal(X)
        diagonal = exact_diagonal(self.job(), self.circuit_inputs(X))
        return np.ones(len(X)) if self.normalize else diagonal

    @property
    def trainables(self) -> list[Trainable]:
        self.loaded_circuit.settle(values := self.parameter_values)
        return trainables(self.loaded_circuit, values, self._scales(), self.trainable, self.backend)

    def _set_trained(self, values: dict[str, Any]) -> None:
        self.column_scales = values.pop(COLUMN_SCALES, self.column_scales)
        self.params = {**(self.params or {}), **values}

    def _smooth(self) -> CVKernel:
        smooth = self._noiseless()
        smooth.backend = self.job().backend or "auto"
        smooth.cutoff, smooth.tol = None, min(self.tol, _DIFFERENCING_TOL)
        return smooth

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments and, if `deep`, each of the circuit's hyperparameters."""
        if not deep:
            return self._settings()
        values = self.parameter_values
        return {
            name: values.get(name) for name in self.loaded_circuit.parameters
        } | self._settings()

    def set_params(self, **params: Any) -> Self:
        """Set constructor arguments, and the circuit's hyperparameters by their own names."""
        settings = self._settings()
        super().set_params(**{name: params.pop(name) for name in list(params) if name in settings})
        if params:
            own = {
                name: params.pop(name) for name in self.loaded_circuit.parameters if name in params
            }
            super().set_params(**params)
            given = {name: value for name, value in own.items() if value is not None}
            self.params = {**(self.params or {}), **given}
        return self
