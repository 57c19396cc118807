"""Every analysis of one kernel on one labelled data set."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.utils import resample

from ..checks import as_rows, whole_number
from ..errors import BackendError, DataError, LimitError
from ..kernels import CVKernel
from ..kernels.base import BaseKernel
from ..learn import CVKernelClassifier
from ..learn.data.inputs import checked_labels
from ..learn.data.scaling import scaled
from ..learn.data.user_kernel import adopt_kernel, with_scaler
from ..parallel import serial_blas
from .accuracy import HeldOutAccuracy, cross_validated
from .diagnostics import Concentration, Spectrum, alignment, concentration, spectrum
from .findings import findings
from .geometry import centre_of_mass, generalisation_term
from .inputs import as_kernel
from .nonclassicality.probe import NoWitness
from .nonclassicality.summary import Nonclassicality, nonclassicality
from .rbf import GeometricDifference, geometric_difference
from .shots import shots_to_resolve

_USUAL_ROWS = 1000
_FEWEST_ROWS = 40
_DIAGNOSED_ROWS = 300
_MOST_CLASSES = 100
_FASTEST = 1e9
"""Entries a second, for a kernel that gives no estimate of its cost."""


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """What `assess` found. Print it for the findings in words.

    Attributes
    ----------
    kernel
        The kernel that comes after the scaling.
    X, y
        The rows that were cross-validated, in random order, out of `total_rows`.
    model
        The classifier, fitted on those.
    inputs
        Those rows as the kernel sees them.
    gram
        The kernel among the first of them, which the diagnostics are of.
    generalisation_term
        B for the targets ±1; with more than two classes, its mean over each against the rest.
    nonclassicality, no_witness
        Ghobadi's analysis, or else the reason why there is none.
    entries_per_second
        About how quickly the kernel is computed, by its backends' own estimate.
    """

    kernel: Any
    X: np.ndarray
    y: np.ndarray
    total_rows: int
    model: CVKernelClassifier
    inputs: np.ndarray
    gram: np.ndarray
    accuracy: HeldOutAccuracy
    spectrum: Spectrum
    concentration: Concentration
    shots: float | None
    alignment: float
    geometric_difference: GeometricDifference
    spread: float
    generalisation_term: float
    nonclassicality: Nonclassicality | None
    no_witness: str | None
    entries_per_second: float

    def __repr__(self) -> str:
        return "\n".join(f"{finding.verdict} {finding.evidence}" for finding in findings(self))


@serial_blas()  # The matrices are small, and BLAS's threads would mostly wait for each other.
def assess(
    kernel: Any,
    X: Any,
    y: Any,
    *,
    rows: int | None = None,
    scale: bool = True,
    random_state: int = 0,
) -> Assessment:
    """Is this kernel nonclassical, and does it classify these data better than an RBF kernel?

    Parameters
    ----------
    kernel
        A kernel, or a circuit. It keeps its parameters.
    X, y
        Rows and their class labels.
    rows
        The most rows to use, sampled class by class. None takes 1,000, or fewer if the circuit
        is slow for each pair.
    scale
        Map the columns to the circuit's range, as `CVKernelClassifier` does.
    random_state
        Seeds the sample and the folds.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> found = assess("coherent", *load_iris(return_X_y=True))
    >>> found.geometric_difference.is_negligible, found.nonclassicality.is_nonclassical
    (True, False)
    """
    kernel, data = adopt_kernel(as_kernel(kernel)), as_rows(X, "X")
    classes, codes = _classes(y, len(data))
    speed = _entries_per_second(kernel, data[:_USUAL_ROWS], scale)
    if rows is None:
        rows = min(max(math.isqrt(int(speed)), _FEWEST_ROWS), _USUAL_ROWS)
    chosen = _sample(codes, whole_number(rows, "rows", least=4), random_state)
    sample, codes = data[chosen], codes[chosen]

    model = CVKernelClassifier(kernel, scale=scale, random_state=random_state)
    model.fit(sample, classes[codes])
    # A trained kernel brings its own scaler, which the model has taken off it.
    kernel, inputs = model.kernel_, scaled(model.scaler_, sample)

    few, few_codes = inputs[:_DIAGNOSED_ROWS], codes[:_DIAGNOSED_ROWS]
    gram = noiseless = kernel(few)
    difference = geometric_difference(gram, few)
    rbf = CVKernel("coherent", {"scale": math.sqrt(difference.gamma)})
    twin = make_pipeline(model.scaler_, clone(model).set_params(kernel=rbf, scale=False))
    terms = [generalisation_term(gram, np.where(few_codes == k, 1, -1)) for k in set(few_codes)]

    shots = found = None
    no_witness = f"The witness reads a circuit, and a {type(kernel).__name__} is not one."
    if isinstance(kernel, CVKernel):
        noiseless = kernel.expectation(few)  # Shot noise would pass for contrast.
        shots = shots_to_resolve(kernel, few)
        try:
            found = nonclassicality(kernel, inputs)
        except (NoWitness, BackendError, LimitError) as reason:
            no_witness = str(reason)
    return Assessment(
        kernel=kernel,
        X=sample,
        y=classes[codes],
        total_rows=len(data),
        model=model,
        inputs=inputs,
        gram=gram,
        accuracy=cross_validated(model, twin, sample, codes, random_state),
        spectrum=spectrum(gram),
        concentration=concentration(noiseless),
        shots=shots,
        alignment=alignment(gram, few_codes),
        geometric_difference=difference,
        spread=centre_of_mass(gram).spread,
        generalisation_term=float(np.mean(terms)),
        nonclassicality=found,
        no_witness=None if found else no_witness,
        entries_per_second=speed,
    )


def _classes(y: Any, rows: int) -> tuple[np.ndarray, np.ndarray]:
    classes, codes = checked_labels(y, rows)
    if len(classes) > _MOST_CLASSES or np.sum(np.bincount(codes) > 1) < 2:
        raise DataError(
            f"The labels need two classes with two rows each, and {_MOST_CLASSES} classes at most, "
            f"but {rows:,} rows have {len(classes):,} different label(s)."
        )
    return classes, codes


def _entries_per_second(kernel: Any, rows: np.ndarray, scale: bool) -> float:
    """From the backends' estimates and not from a clock, so that results repeat."""
    if not isinstance(kernel, BaseKernel):
        return _FASTEST
    scaler, kernel = with_scaler(kernel, scale, rows)
    return 1 / max(kernel.plan(scaled(scaler, rows)).evaluator.seconds, 1 / _FASTEST)


def _sample(codes: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Rows in random order: two of each class, and the rest in the classes' own proportions."""
    order = np.random.default_rng(seed).permutation(len(codes))
    pairs = np.concatenate([order[codes[order] == code][:2] for code in np.unique(codes)])
    if len(codes) <= max(count, len(pairs)):
        return order
    rest = np.setdiff1d(order, pairs)
    size = max(count - len(pairs), 1)
    more = resample(rest, replace=False, n_samples=size, stratify=codes[rest], random_state=seed)
    return order[np.isin(order, [*pairs, *more])]
