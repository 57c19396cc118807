"""The scikit-learn transformer."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from ..checks import as_data_errors, as_rows, one_of, whole_number
from ..circuit import CircuitLike
from ..engine.light import Light
from ..errors import CircuitError
from ..kernels import CVKernel
from ..limits import PHOTONS, SHOTS, require_memory
from ..readouts.draws import as_seed, row_keys
from .moments import MeansAndCovariances, PhotonNumbers, Quadratures
from .patterns import OUTCOMES, Outcomes

_MOMENTS = {"quadratures": Quadratures, "photons": PhotonNumbers}


class CVFeatures(TransformerMixin, BaseEstimator):
    """Turn each row into what detectors would see of its state.

    The rows reach the circuit as they are, unscaled. A circuit of one column encodes each column
    in a state of its own, and the columns' features stand side by side. ħ = 2.

    Parameters
    ----------
    circuit, params, backend, cutoff, tol
        A feature map and how to simulate it, as for `CVKernel`.
    features
        - "quadratures": the mean of each q and p, and then their covariances;
        - "photons": the mean photon numbers, and then their covariances;
        - "probabilities": the chance of each pattern of photon numbers, by rising total;
        - "clicks": the chance of each pattern of clicks, by rising number;
        - "orbits": the chance of each pattern, in any order of the modes;
        - "events": the chance of each total.
    max_photons
        The largest total of a pattern, or its most clicks.
    max_per_mode
        Leave out the patterns with more photons than this in any mode. None leaves out none.
    shots
        Estimate each state's features from this many shots. None gives the exact values.
    random_state
        With an integer, a row's estimates depend on nothing but that row. With None or a NumPy
        generator, each `transform` is a new run.

    Attributes
    ----------
    kernel_ : CVKernel
        The kernel of the same states.

    Examples
    --------
    >>> features = CVFeatures("coherent", features="probabilities", max_photons=2)
    >>> features.fit_transform([[0.0], [1.0]]).round(3)
    array([[1.   , 0.   , 0.   ],
           [0.368, 0.368, 0.184]])
    >>> features.get_feature_names_out().tolist()
    ['x0: P(0)', 'x0: P(1)', 'x0: P(2)']
    """

    def __init__(
        self,
        circuit: CircuitLike = "squeezing_phase",
        params: Mapping[str, Any] | None = None,
        *,
        features: str = "quadratures",
        max_photons: int = 2,
        max_per_mode: int | None = None,
        shots: int | None = None,
        random_state: Any = None,
        backend: Any = None,
        cutoff: int | None = None,
        tol: float = 1e-6,
    ) -> None:
        self.circuit = circuit
        self.params = params
        self.features = features
        self.max_photons = max_photons
        self.max_per_mode = max_per_mode
        self.shots = shots
        self.random_state = random_state
        self.backend = backend
        self.cutoff = cutoff
        self.tol = tol

    def fit(self, X: Any, y: Any = None) -> Self:
        """Read the circuit. Of `X`, only the columns' number and names are kept."""
        width = self._checked_rows(X, reset=True).shape[1]
        kernel = CVKernel(
            self.circuit, self.params, backend=self.backend, cutoff=self.cutoff, tol=self.tol
        )
        template = kernel.simulator().template
        if template.is_pair:
            raise CircuitError(
                f"{template.circuit.source} takes a pair of rows, so one row has no state to "
                "measure. Use a feature map, with {x} or {x0}, {x1}, ..."
            )
        template.check_width(width)
        self._observable = self._find_observable(template.lowered.modes)
        self.kernel_ = kernel
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The features, as (rows, features)."""
        check_is_fitted(self, "kernel_")
        rows = self._checked_rows(X, reset=False)
        simulator = self.kernel_.simulator()
        template = simulator.template
        batch = template.batch(rows)
        template.lowered.check(batch)
        size = batch.size * len(self._observable.names)
        require_memory(48 * size, f"Holding {size} features", "Use fewer rows at a time.")
        light = Light(template.network, batch, simulator.accuracy, simulator.backend)
        states_per_row = batch.size // len(rows)

        if self.shots is None:
            values = self._observable.exact(light)
        else:
            shots = whole_number(self.shots, "shots", self._observable.fewest_shots, SHOTS)
            generators = _generators(as_seed(self.random_state), np.hsplit(rows, states_per_row))
            values = self._observable.sampled(light, shots, generators)
        # A circuit of one column has run column after column.
        return np.hstack(np.split(values, states_per_row))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Names such as "cov(q0,p1)" or "P(1,0)", behind the column's if each has its own state."""
        check_is_fitted(self, "kernel_")
        with as_data_errors():  # The mixin gives the columns' own names, checked.
            columns = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        names = self._observable.names
        if self.kernel_.template.columns is None:
            names = [f"{column}: {name}" for column in columns for name in names]
        return np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _find_observable(self, modes: tuple[int, ...]) -> MeansAndCovariances | Outcomes:
        kind = one_of(self.features, "kind of features", [*_MOMENTS, *OUTCOMES])
        if kind in _MOMENTS:
            return _MOMENTS[kind](modes)
        max_photons = max_per_mode = whole_number(self.max_photons, "max_photons", 0, PHOTONS)
        if self.max_per_mode is not None:
            max_per_mode = whole_number(self.max_per_mode, "max_per_mode")
        return Outcomes(kind, len(modes), max_photons, max_per_mode)

    def _checked_rows(self, X: Any, reset: bool) -> np.ndarray:
        with as_data_errors():
            check_array(X, accept_sparse=True, ensure_all_finite=False, estimator=self)
            validate_data(self, X, reset=reset, skip_check_array=True)
        return as_rows(X, "X")


def _generators(seed: int, blocks: list[np.ndarray]) -> Iterator[np.random.Generator]:
    """For each state, one that depends only on `seed`, on its data and on their columns."""
    for column, block in enumerate(blocks):
        for key in row_keys(block).tolist():
            yield np.random.default_rng([seed, column, key])
