"""Every analysis of one kernel on one labelled data set."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from ..checks import as_rows
from ..errors import DataError, LimitError, SettingsError
from ..kernels import CVKernel
from ..kernels.base import BaseKernel
from ..learn import CVKernelClassifier
from ..parallel import serial_blas
from .accuracy import Accuracy, cross_validated, dealt
from .diagnostics import Concentration, Spectrum, alignment, concentration, spectrum
from .effort import affordable_entries
from .findings import findings
from .geometry import centre_of_mass, generalisation_term
from .inputs import as_kernel, encode_labels
from .probe import NoWitness
from .rbf import GeometricDifference, geometric_difference
from .shots import shots_to_resolve
from .survey import Survey, survey

_USUAL_ROWS = 1000
_FEWEST_ROWS = 40
_DIAGNOSED_ROWS = 300
_MOST_CLASSES = 100


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """What `assess` found. Print it for the findings in words.

    Attributes
    ----------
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
    survey, no_witness
        Ghobadi's analysis, or else the reason why there is none.
    """

    kernel: Any
    X: np.ndarray
    y: np.ndarray
    total_rows: int
    model: CVKernelClassifier
    inputs: np.ndarray
    gram: np.ndarray
    accuracy: Accuracy
    spectrum: Spectrum
    concentration: Concentration
    shots: float | None
    alignment: float
    geometric_difference: GeometricDifference
    spread: float
    generalisation_term: float
    survey: Survey | None
    no_witness: str | None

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
    >>> found.geometric_difference.is_negligible, found.survey.is_nonclassical
    (True, False)
    """
    kernel, data = as_kernel(kernel), as_rows(X, "X")
    kernel = kernel.frozen() if isinstance(kernel, BaseKernel) else kernel
    classes, codes = _classes(y, len(data))
    chosen = _sample(codes, _row_count(kernel, data, rows), random_state)
    chosen = np.random.default_rng(random_state).permutation(chosen)
    sample, codes = data[chosen], codes[chosen]
    classifier = partial(CVKernelClassifier, scale=scale, random_state=random_state)
    model = classifier(kernel).fit(sample, classes[codes])
    inputs = sample if model.scaler_ is None else model.scaler_.transform(sample)
    few, few_codes = inputs[:_DIAGNOSED_ROWS], codes[:_DIAGNOSED_ROWS]
    gram = kernel(few)
    difference = geometric_difference(gram, few)
    twin = classifier(CVKernel("coherent", {"scale": math.sqrt(difference.gamma)}))
    is_circuit = isinstance(kernel, CVKernel)
    present = np.unique(few_codes)
    terms = [generalisation_term(gram, np.where(few_codes == code, 1, -1)) for code in present]
    found, no_witness = _survey(kernel, inputs)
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
        # Shot noise would pass for contrast.
        concentration=concentration(kernel.expectation(few) if is_circuit else gram),
        shots=shots_to_resolve(kernel, few) if is_circuit else None,
        alignment=alignment(gram, few_codes),
        geometric_difference=difference,
        spread=centre_of_mass(gram).spread,
        generalisation_term=float(np.mean(terms)),
        survey=found,
        no_witness=no_witness,
    )


def _classes(y: Any, rows: int) -> tuple[np.ndarray, np.ndarray]:
    classes, codes = encode_labels(y, rows)
    if len(classes) > _MOST_CLASSES or np.sum(np.bincount(codes) > 1) < 2:
        raise DataError(
            f"The labels need two classes with two rows each, and {_MOST_CLASSES} classes at most, "
            f"but {rows:,} rows have {len(classes):,} different label(s)."
        )
    return classes, codes


def _row_count(kernel: Any, data: np.ndarray, rows: int | None) -> int:
    if rows is None:
        affordable = math.isqrt(int(affordable_entries(kernel, data.shape[1])))
        return min(max(affordable, _FEWEST_ROWS), _USUAL_ROWS)
    if not (isinstance(rows, Integral) and rows >= 4):
        raise SettingsError(f"rows must be None or a whole number from 4, but is {rows!r}.")
    return rows


def _sample(codes: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Rows in the classes' own proportions, but with two or more of each class that has them."""
    if len(codes) <= count:
        return np.arange(len(codes))
    sizes = np.bincount(codes)
    shares = np.maximum(sizes * count // len(codes), 2)
    shares[sizes.argmax()] += max(count - np.minimum(shares, sizes).sum(), 0)
    classes = np.split(dealt(codes, seed), np.cumsum(sizes)[:-1])
    return np.concatenate([rows[:share] for rows, share in zip(classes, shares, strict=True)])


def _survey(kernel: Any, inputs: np.ndarray) -> tuple[Survey | None, str | None]:
    if not isinstance(kernel, CVKernel):
        return None, f"The witness reads a circuit, and a {type(kernel).__name__} is not one."
    try:
        return survey(kernel, inputs), None
    except (NoWitness, LimitError) as error:
        return None, str(error)
