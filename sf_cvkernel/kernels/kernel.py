"""The kernel that users call."""

from __future__ import annotations

import copy
import math
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np

from ..backends import Accuracy, find_backend
from ..checks import as_rows, positive_number, true_or_false, whole_number
from ..circuit import Circuit, CircuitLike, load_circuit
from ..circuit.template import Template, as_template
from ..errors import CVKernelError, DataError, SettingsError
from ..readouts import Counts, Readout, find_readout
from ..readouts.draws import as_seed
from .base import BaseKernel
from .evaluation import routes
from .evaluation.evaluator import Evaluator, Plan, Tables
from .evaluation.simulator import TIGHTEST_TOL, Simulator
from .evaluation.slopes import Totals
from .evaluation.standard_error import fewest_shots, standard_errors
from .explanation import Explanation
from .parameters.trainable import Trainable
from .parameters.training_range import COLUMN_SCALES, trainables

_DIFFERENCING_TOL = 1e-11
_EXPLAINED_COLUMNS = 4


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
        Numbers or arrays for the circuit's hyperparameters; the others keep their defaults. In
        ``set_params`` and in searches, each also goes by its own name, as in ``kernel__r``,
        unless one of these arguments has that name.
    backend
        "auto", "gaussian", "photons", "fock", "mps", "sf.gaussian", "sf.fock", "sf.bosonic", or
        a Strawberry Fields backend instance. None means "auto", unless the file's target is
        gaussian or fock.
    cutoff
        Fock levels per mode that the states must fit in. None finds what they need.
    tol
        The most that truncation may change an entry of the matrix.
    readout
        "exact", or the detector that estimates each entry: "counts", "clicks", "parity",
        "homodyne", or an object such as ``Clicks(efficiency=0.8)``.
    shots
        Shots for each circuit setting: for each pair and column, each homodyne angle, and each
        order of a pair if the two can differ. A readout needs them; ``math.inf``
        gives its expectation.
    random_state
        With an integer, a pair's estimate depends on nothing but that pair. With None or a
        NumPy generator, each call is a new run.
    normalize
        Divide by √(K(x, x) K(x′, x′)), so that mixed states also have a unit diagonal.
    column_scales
        A factor for each column, applied before the circuit sees the data.
    trainable
        What `theta` holds, and so what optimisers change: a list of names, or a mapping from
        names to (low, high). None means every real parameter that the readout lets vary, and
        `column_scales` if given.

    Examples
    --------
    >>> kernel = CVKernel("squeezing_phase", params={"r": 0.921})
    >>> kernel([[0.0], [3.1416]]).round(3)
    array([[1.   , 0.309],
           [0.309, 1.   ]])
    """

    _traced: list[str] | None = None
    """In a copy that `vjp` made, the circuit's parameters whose slopes are wanted."""

    def __init__(
        self,
        circuit: CircuitLike = "squeezing_phase",
        params: Mapping[str, Any] | None = None,
        *,
        backend: Any = None,
        cutoff: int | None = None,
        tol: float = 1e-6,
        readout: str | Readout = "exact",
        shots: Any = None,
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
        if not isinstance(circuit, str | os.PathLike):
            circuit = load_circuit(circuit)
        self._given = circuit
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
    def template(self) -> Template:
        """The circuit with its hyperparameters set, checked and read as a kernel."""
        return as_template(self.loaded_circuit, self.parameter_values, self._traced)

    @property
    def is_sampled(self) -> bool:
        return self._detector() is not None and self.shots < math.inf

    @property
    def is_positive_semidefinite(self) -> bool:
        return find_readout(self.readout) is None and self.template.is_overlap

    def frozen(self) -> Self:
        frozen = copy.copy(self)
        if self._detector() is not None:
            frozen.random_state = as_seed(self.random_state)
        return frozen

    def noiseless(self) -> Self:
        noiseless = copy.copy(self)
        if find_readout(self.readout) is not None:
            noiseless.shots, noiseless.random_state = math.inf, 0
        return noiseless

    def expectation(self, X: Any, Y: Any = None) -> np.ndarray:
        """The matrix that the readout tends to with ever more shots."""
        return self.noiseless()(X, Y)

    def standard_error(self, X: Any, Y: Any = None) -> np.ndarray:
        """How far each entry of ``self(X, Y)`` strays from `expectation`, as a root mean square.

        >>> kernel = CVKernel("coherent", readout="counts", shots=10_000)
        >>> kernel.standard_error([[0.0]], [[1.0]]).round(4)
        array([[0.0048]])
        """
        tables, readout = self.tables(*self._checked_pair(X, Y)), self._detector()
        if readout is None or self.shots == math.inf or not tables.pairs:
            return np.zeros(tables.shape)
        return standard_errors(self.simulator(), tables, self.normalize, readout, self.shots).fill()

    def shots_for(self, error: float, X: Any, Y: Any = None) -> int:
        """The fewest shots with which no entry has a standard error above `error`.

        >>> CVKernel("coherent", readout="counts").shots_for(0.01, [[0.0], [1.0]])
        2326
        """
        tables, readout = self.tables(*self._checked_pair(X, Y)), find_readout(self.readout)
        if readout is None:
            raise SettingsError('The exact kernel takes no shots. Set a readout, such as "counts".')
        if not tables.pairs:
            raise DataError("The data must have a row to plan shots for.")
        errors = partial(standard_errors, self.simulator(), tables, self.normalize, readout)
        return fewest_shots(errors, positive_number(error, "error"), readout.fewest_shots)

    def explain(self, X: Any) -> Explanation:
        """How ``self(X)`` is computed: the method for each group of modes, why, and how well.

        Each row is simulated, but of the pairs only a few between the outermost rows.

        >>> CVKernel("squeezing_phase").explain([[0.1, 0.2]])
        squeezing_phase: a feature map of one column at a time, simulated once for each row.
          mode 0: gaussian, no cutoff, because every gate is Gaussian.
          error bound: 0 (exact up to rounding)
        """
        tables = self.tables(*self._checked_pair(X, None))
        if not tables.pairs:
            raise DataError("X must have a row to explain.")
        notes = Explanation(self.loaded_circuit.name, "", (), self.tol)
        evaluator = self._evaluator(replace(self.simulator(), notes=notes), tables, random_state=0)
        prepared = evaluator.prepare(tables.left)
        tile = evaluator.compare(prepared, prepared)
        values = tables.left.values[:, :_EXPLAINED_COLUMNS]
        for low, high in set(zip(values.argmin(axis=0), values.argmax(axis=0), strict=True)):
            tile(slice(low, low + 1), slice(high, high + 1))

        readout = self._detector()
        if readout is None:
            return notes
        if not self.template.is_pair and notes.structure.startswith("a pair circuit"):
            notes.structure = f"{readout.test}, {notes.structure}"
        notes.readout = f"{readout}, with no shot noise"
        if self.shots < math.inf:
            notes.readout = f"{readout}, with {self.shots:,.0f} shots a setting"
        return notes

    def simulator(self) -> Simulator:
        """The circuit, the backend and the accuracy, checked and resolved."""
        circuit, backend, cutoff = self.loaded_circuit, self.backend, self.cutoff
        if backend is None:
            backend = "auto"
            if circuit.target in ("gaussian", "fock"):
                backend = circuit.target
            if cutoff is None and backend == "fock":
                cutoff = dict(circuit.target_options).get("cutoff_dim")
        true_or_false(self.normalize, "normalize")
        if cutoff is not None:
            cutoff = whole_number(cutoff, "cutoff")
        if not (isinstance(self.tol, Real) and TIGHTEST_TOL <= self.tol < 1):
            raise SettingsError(f"tol must be in [{TIGHTEST_TOL:g}, 1), but is {self.tol!r}.")
        accuracy, is_traced = Accuracy(float(self.tol), cutoff), self._traced is not None
        return Simulator(self.template, find_backend(backend), accuracy, is_traced=is_traced)

    def circuit_inputs(self, rows: np.ndarray) -> np.ndarray:
        """Checked rows as the circuit sees them: after `column_scales`."""
        self.template.check_width(rows.shape[1])
        scales = self._scales()
        if scales is None:
            return rows
        if len(scales) != rows.shape[1]:
            raise DataError(f"column_scales has {len(scales)} entries for {rows.shape[1]} columns.")
        return rows * scales

    def tables(self, X: np.ndarray, Y: np.ndarray | None) -> Tables:
        """`circuit_inputs` of both sides."""
        if Y is not None:
            Y = self.circuit_inputs(Y)
        return Tables.of(self.circuit_inputs(X), Y)

    def _scales(self) -> np.ndarray | None:
        if self.column_scales is None:
            return None
        return as_rows([np.atleast_1d(self.column_scales)], COLUMN_SCALES)[0]

    def _detector(self) -> Readout | None:
        """The readout, once its shots are checked; None for the exact kernel."""
        readout = find_readout(self.readout)
        if readout is not None:
            readout.checked_shots(self.shots)
        elif self.shots is not None:
            raise SettingsError(
                f'shots={self.shots!r} needs a readout: "counts", "clicks", "parity" or '
                '"homodyne". The readout "exact" takes no shots.'
            )
        return readout

    def _plan(self, X: np.ndarray, Y: np.ndarray | None) -> Plan:
        tables = self.tables(X, Y)
        return Plan(self._evaluator(self.simulator(), tables, self.random_state), tables)

    def _evaluator(self, simulator: Simulator, tables: Tables, random_state: Any) -> Evaluator:
        """Take one of the three routes."""
        readout = self._detector()
        if readout is not None:
            seed = as_seed(random_state)
            return routes.measured(simulator, tables, self.normalize, readout, self.shots, seed)
        if simulator.template.is_pair:
            return routes.measured(simulator, tables, self.normalize, Counts(), math.inf, 0)
        return routes.feature_map(simulator, tables, self.normalize)

    @property
    def trainables(self) -> list[Trainable]:
        values = self.loaded_circuit.settle(self.parameter_values)
        found = trainables(
            self.loaded_circuit, values, self._scales(), self.trainable, self.backend
        )
        if self.trainable is None and not self._can_read_out([t.name for t in found]):
            return [trainable for trainable in found if self._can_read_out([trainable.name])]
        return found

    def _can_read_out(self, names: list[str]) -> bool:
        """Whether the readout still applies once these vary. Counts cannot undo a new loss."""
        readout = find_readout(self.readout)
        try:
            if readout is not None:
                readout.experiment(self._differentiable(names).template)
        except SettingsError:
            return False
        return True

    def _set_trained(self, values: dict[str, Any]) -> None:
        self.column_scales = values.pop(COLUMN_SCALES, self.column_scales)
        self.params = {**(self.params or {}), **values}

    def _smooth(self) -> Self:
        smooth = self.noiseless()
        smooth.backend = self.simulator().backend or "auto"
        smooth.cutoff, smooth.tol = None, min(self.tol, _DIFFERENCING_TOL)
        return smooth

    def _differentiable(self, names: list[str]) -> Self:
        traced = copy.copy(self)
        traced._traced = names
        return traced

    def _chain(self, totals: Totals, data: dict[str, np.ndarray]) -> None:
        scales = self._scales()
        if scales is None:
            return
        for name, rows in data.items():
            totals.add_parameters({COLUMN_SCALES: (totals.rows[name] * rows).sum(axis=0)})
            totals.rows[name] *= scales

    def __reduce__(self) -> tuple[Any, ...]:
        # Another process may not know a user's own operation by name, so the circuit goes as read.
        with suppress(CVKernelError):  # A faulty circuit is reported where it is used.
            self._loaded = self.loaded_circuit
        return super().__reduce__()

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
        if not params:  # The circuit need not be read yet.
            return self
        values = dict(self.params or {})
        for name in self.loaded_circuit.parameters:
            value = params.pop(name, None)
            if value is not None:
                values[name] = value
        super().set_params(**params)  # It refuses the names that are left.
        self.params = values
        return self
