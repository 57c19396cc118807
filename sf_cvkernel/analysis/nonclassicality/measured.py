"""Ghobadi's witness on what a lab measured, with no model of the probe.

If the data only displace the probe, by β, the classical bound is P exp(-|β|²), and the purity P
is the kernel's own diagonal. Other encodings need the probe's whole Wigner function.

Measured states need not even be copies of one probe. Two classical states are mixtures of coherent
states α and α′, whose overlap after a displacement is exp(-|α - α′ - β|²). Since cosh ≥ 1,

    (K(β) + K(-β)) / 2 ≥ K(0) exp(-|β|²).

With both states centred first, this is Ghobadi's bound if they are displaced copies.
"""

import math
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import norm
from scipy.stats import t as student

from ...errors import DataError
from ...lab.tabulated import TabulatedKernel
from ...readouts.tomogram import Tomogram
from ...readouts.tomogram.overlaps import FREEDOM, StatePairs, as_tomograms, centres
from ..inputs import as_circuit_kernel
from .comparison import Comparison
from .probe import NoWitness
from .result import Witness

_LEAST_ERROR = 1e-6
"""No table of values, and no quadrature in single precision, is trusted more closely."""


def witness_of_state(state: Tomogram, X: np.ndarray, Y: np.ndarray, false_alarm: float) -> Witness:
    """For one measured probe, displaced in the computer by α = x0 + i x1."""
    if X.shape[1] > 2 or not (len(X) and len(Y)):
        raise DataError("For a measured probe, give one or more rows of Re α, or of Re α and Im α.")
    to_quadratures = 2 * np.eye(X.shape[1], 2)
    places, other_places = X @ to_quadratures, Y @ to_quadratures
    return _of_pairs([state] * len(X), [state] * len(Y), places, other_places, false_alarm)


def witness_of_states(states: Any, false_alarm: float) -> Witness:
    """Among measured states, each at its own measured mean."""
    states = as_tomograms(states, "The states")
    return _of_pairs(states, states, centres(states), centres(states), false_alarm)


def _of_pairs(
    rows: list[Tomogram],
    columns: list[Tomogram],
    row_places: np.ndarray,
    column_places: np.ndarray,
    false_alarm: float,
) -> Witness:
    pairs = StatePairs(rows, columns, row_places, column_places)
    limit = np.exp(-cdist(row_places, column_places, "sqeuclidean") / 4)
    values, error, noise_alone = pairs.estimate({1: 0.5, -1: 0.5, 0: -limit})
    purities, _, _ = pairs.estimate({0: 1.0})
    bound = purities * limit

    # The error bar is itself estimated from the blocks, hence Student's law. Noise times noise
    # has an exponential tail, which the second term allows for.
    chance = false_alarm / values.size
    margin = student.isf(chance / 2, FREEDOM) * error - math.log(chance) * noise_alone / 2
    purity = float(purities.mean())
    return Witness(bound + values, bound, margin + _LEAST_ERROR, error, purity, limit, None)


def witness_of_kernel(
    measured: TabulatedKernel, X: np.ndarray, Y: np.ndarray, encoding: Any, false_alarm: float
) -> Witness:
    """For a measured kernel with error bars, whose data the circuit `encoding` displaces by."""
    comparison = Comparison(as_circuit_kernel(encoding))
    if not comparison.split.only_displaces:
        raise NoWitness(
            "The data do more than displace the probe, so the bound depends on the probe's Wigner "
            "function, which a measured kernel does not give."
        )
    X, Y = measured.snap(X), measured.snap(Y)
    ideal = comparison(X, Y)
    limit = ideal.lowest_bound / ideal.purity

    values, errors = measured(X, Y), measured.standard_error(X, Y)
    rows = np.vstack([X, Y])
    purities = measured.diag(rows)
    purity_errors = np.array([measured.standard_error(row[None])[0, 0] for row in rows])
    # Wilson's interval: an error bar from counts is too small where they are nearly all alike.
    deviations = norm.isf(false_alarm / (values.size + len(rows)))
    step = _resolution(np.append(values, purities), np.append(errors, purity_errors))
    slack = deviations**2 * step + _LEAST_ERROR

    def for_pairs(combine: Any, entries: np.ndarray) -> np.ndarray:
        return combine.outer(entries[: len(X)], entries[len(X) :]) * limit

    bound = for_pairs(np.minimum, purities)
    lowest = for_pairs(np.minimum, purities - deviations * purity_errors - slack)
    margin = deviations * errors + slack + bound - lowest
    error = np.hypot(errors, for_pairs(np.maximum, purity_errors))
    return Witness(values, bound, margin, error, float(purities.mean()), limit, comparison.split)


def _resolution(values: np.ndarray, errors: np.ndarray) -> float:
    """How far one shot moves an estimate: error²/(K(1 - K)), at the value nearest to ½."""
    spreads = np.abs(values * (1 - values))
    if not (errors.any() or spreads.any()):
        raise DataError("Every value is 0 or 1 with no error bar, so its precision is unknown.")
    best = np.argmax(np.where(errors > 0, spreads, -1))
    return float(errors[best] ** 2 / max(spreads[best], errors[best], 1e-300))
