"""The overlaps of measured states, without bias and with error bars.

    tr ρρ′ = (1/π) ∫ dφ ∫ |k| dk χ(k, φ) χ′(k, φ)*

is a scalar product of two linear estimates. From independent samples it is unbiased. Of a record
with itself it also holds the square of the noise, which the blocks measure and which is taken
off: in effect, only different blocks are multiplied.

With Σ and Σ′ the estimates' covariances, the variance is χ′ᵀΣχ′ + χᵀΣ′χ + tr ΣΣ′. The last term,
noise times noise, rules for nearly orthogonal states and for a lossy detector.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...errors import CVKernelError, DataError
from ...limits import require_memory
from .characteristic import PolarGrid, characteristic, support
from .gaussian_fit import design
from .remainder import BLOCKS
from .state import Tomogram

FREEDOM = BLOCKS / 2
"""About the degrees of freedom of an error bar, which is a difference of sums over the blocks."""

_PARTS = 16
"""Fewer than the blocks, to keep a measured kernel small."""

_ROUGHEST_FIT = 0.3
"""The relative error of det V up to which error bars from a first-order expansion hold."""


class MeasuredOverlaps(NamedTuple):
    """A Gram matrix (n, m) of measured states, and each entry's standard error."""

    values: np.ndarray
    errors: np.ndarray


def state_overlaps(states: Any, others: Any = None) -> MeasuredOverlaps:
    """tr ρρ′ between measured `states` and `others`, or among `states`.

    The estimates are unbiased, the diagonal included. They are not clipped, so the matrix can be
    indefinite.

    Parameters
    ----------
    states, others
        Lists of what `tomography` returns. Different states must come from separate samples.

    Raises
    ------
    DataError
        If a state's angles or samples are too few to determine it.

    Examples
    --------
    >>> from sf_cvkernel.readouts import tomography
    >>> rng = np.random.default_rng(0)
    >>> angles = rng.uniform(0, np.pi, 20_000)
    >>> coherent = [tomography(rng.normal(q * np.cos(angles)), angles=angles) for q in (0, 2)]
    >>> values, errors = state_overlaps(coherent)
    >>> values.round(1)
    array([[1. , 0.4],
           [0.4, 1. ]])
    """
    states = as_tomograms(states, "states")
    others = states if others is None else as_tomograms(others, "others")
    pairs = StatePairs(states, others, centres(states), centres(others))
    values, errors, _ = pairs.estimate({1: 1.0})
    return MeasuredOverlaps(values, errors)


def as_tomograms(states: Any, name: str) -> list[Tomogram]:
    """The states as a list that is not empty."""
    listed = list(states) if np.iterable(states) else []
    if not (listed and all(isinstance(state, Tomogram) for state in listed)):
        raise DataError(f"{name} must be a list of one or more results of tomography.")
    return listed


def centres(states: Sequence[Tomogram]) -> np.ndarray:
    """The states' means, as (n, 2)."""
    return np.array([state.mean for state in states])


class StatePairs:
    """Pairs of measured states, each centred and then moved to a given place.

    Parameters
    ----------
    rows, columns
        The two lists of states. A state may occur many times.
    row_places, column_places : (n, 2), (m, 2)
        The q and p to move each to.
    """

    def __init__(
        self,
        rows: Sequence[Tomogram],
        columns: Sequence[Tomogram],
        row_places: np.ndarray,
        column_places: np.ndarray,
    ) -> None:
        # Equal samples are one record with one noise, even if they were read twice.
        states = [*rows, *columns]
        keys = [hash(state.samples.values.tobytes()) for state in states]
        _, firsts, records = np.unique(keys, return_index=True, return_inverse=True)
        self._rows, self._columns = np.split(records, [len(rows)])
        self._is_same = self._rows[:, None] == self._columns
        units = np.array([state.calibration.unit for state in states])
        self._shares_calibration = units[: len(rows), None] == units[len(rows) :]

        def each_record(work: Any) -> list[Any]:
            results = []
            for index in firsts:
                try:
                    results.append(work(states[index]))
                except CVKernelError as error:
                    place = index if index < len(rows) else f"{index - len(rows)} of the others"
                    raise type(error)(f"State {place}: {error}") from None
            return results

        radius = max(each_record(_checked_support))
        places = np.vstack([row_places, column_places])
        separation = math.hypot(*np.ptp(places, axis=0))
        nodes = math.prod(PolarGrid.shape_for(radius, separation))
        require_memory(
            8 * nodes * (2 * BLOCKS * (len(firsts) + 2) + 4 * len(states)),
            f"Comparing {len(firsts)} measured states",
            "Compare fewer at a time, or states that lie closer together.",
        )
        grid = PolarGrid.covering(radius, separation)
        parts = zip(*each_record(partial(_estimates, grid)), strict=True)
        # Each has the records and then the nodes as its last two axes.
        self._values, self._deviations, self._unresolved, self._drifts = (
            np.stack(part, axis=-3).reshape(*part[0].shape[:-2], len(firsts), nodes)
            for part in parts
        )

        along = (places - places.mean(axis=0)) @ design(grid.angles)[:2]
        phases = np.exp(1j * along[:, :, None] * grid.radii).astype(np.complex64)
        self._row_phases, self._column_phases = np.split(phases.reshape(-1, nodes), [len(rows)])

    def estimate(self, terms: Mapping[int, Any]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A weighted sum of overlaps, its standard error, and the part of that from noise alone.

        Parameters
        ----------
        terms
            The weight, one number or (n, m), of the overlap with the states at their places
            (key 1), at the origin (0), or at the opposite places (-1).
        """
        product = self._product(terms)
        values = product(self._values, self._values)
        first_order, noise_alone = np.zeros((2, *values.shape))
        for block, deviation in enumerate(self._deviations):
            own_noise = product(deviation, deviation) * self._is_same
            values -= own_noise
            first_order += (product(deviation, self._values) - own_noise) ** 2
            first_order += (product(self._values, deviation) - own_noise) ** 2
            # tr ΣΣ′ is a sum over all pairs of blocks, which neighbouring blocks stand for.
            before = self._deviations[block - 1]
            noise_alone += product(deviation, before) ** 2 + product(before, deviation) ** 2
        noise_alone *= BLOCKS / 2

        # Each first-order sum used a noisy χ, and so holds tr ΣΣ′ once already.
        variance = np.maximum(first_order - noise_alone, noise_alone)
        variance += product(self._unresolved, self._values) ** 2
        variance += product(self._values, self._unresolved) ** 2
        variance *= FREEDOM / (FREEDOM - 2)  # Student's law, since it is itself an estimate.
        repeats = 1 + self._is_same
        variance *= repeats
        for drift in self._drifts:
            mine, theirs = product(drift, self._values), product(self._values, drift)
            variance += mine**2 + theirs**2 + 2 * mine * theirs * self._shares_calibration
        return values, np.sqrt(variance), np.sqrt(repeats * noise_alone)

    def influences(self) -> tuple[np.ndarray, np.ndarray]:
        """How independent errors of unit size in the row's state move each overlap, to first order.

        Returns
        -------
        noise : (n, m, k)
            For the noise in each of k parts of its samples.
        calibration : (n, m, 2)
            For the errors of its zero and its unit.
        """
        product = self._product({1: 1.0})
        parts = [blocks.sum(axis=0) for blocks in np.split(self._deviations, _PARTS)]
        noise = [
            product(part, self._values) - product(part, part) * self._is_same for part in parts
        ]
        return np.dstack(noise), np.dstack([product(drift, self._values) for drift in self._drifts])

    def _product(self, terms: Mapping[int, Any]) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        """The weighted sum of scalar products, between a function of each row and each column."""
        phases = {key: (self._row_phases**key, self._column_phases**key) for key in terms}

        def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
            total = np.zeros(self._is_same.shape)
            for key, (row_phases, column_phases) in phases.items():
                moved = (left[self._rows] * row_phases).view(np.float32)
                other = (right[self._columns] * column_phases).view(np.float32)
                total += terms[key] * (moved @ other.T)
            return total

        return product


def _estimates(grid: PolarGrid, state: Tomogram) -> tuple[np.ndarray, ...]:
    """The state's `Characteristic`, and how the errors of its zero and its unit move χ."""
    radius = support(state.samples, state.is_gaussian)
    found = characteristic(state.samples, state.is_gaussian, grid, radius)
    drifts = np.zeros((2, *found.values.shape), np.complex64)
    for drift, variant in zip(drifts, state.calibration.variants(state.samples), strict=False):
        shift = (variant.fit.mean - state.mean) @ design(grid.angles)[:2]
        moved = characteristic(variant, state.is_gaussian, grid, radius).values
        drift[:] = moved * np.exp(1j * np.outer(shift, grid.radii)) - found.values
    return *found, drifts


def _checked_support(state: Tomogram) -> float:
    determinant, error = state.samples.fit.determinant()
    if not error < _ROUGHEST_FIT * determinant or len(state.samples) < 2 * BLOCKS:
        raise DataError(
            f"{len(state.samples):,} samples are too few for an overlap with an error bar: they "
            f"give det V = {determinant:.2g} ± {error:.2g}. Take more, most of all along the "
            "state's narrow axis."
        )
    return support(state.samples, state.is_gaussian)
