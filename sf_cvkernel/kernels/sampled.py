"""A kernel as a detector estimates it: each factor from its own shots, then their product."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from numbers import Real

import numpy as np
from scipy.optimize import brentq

from .. import limits
from ..errors import DataError, LimitError, SettingsError
from ..parallel import thread_map
from ..readouts.detectors import Homodyne, Readout
from ..readouts.draws import pair_keys
from ..readouts.experiment import experiment
from .exact import describe
from .explanation import Explanation, Method
from .job import Job
from .matrix import Matrix, multiplied, spans
from .pair_circuit import with_repeats_looked_up
from .sampled_settings import KeyedValues, orders

Moments = Callable[[slice, slice], tuple[np.ndarray, np.ndarray]]
"""The expectation and the variance of each estimate in a tile."""


@dataclass(frozen=True, repr=False)
class SampledExplanation(Explanation):
    """An `Explanation`, with the readout."""

    readout: Readout
    shots: float

    def __repr__(self) -> str:
        noise = "no shot noise" if self.shots == math.inf else f"{self.shots:,.0f} shots a setting"
        simulation = super().__repr__().replace("error bound", "error bound of the simulation")
        return f"{simulation}\n  readout: {self.readout}, with {noise}"


@dataclass(frozen=True)
class Sampling:
    """Everything that fixes a sampled kernel's values, but the seed."""

    job: Job
    readout: Readout
    shots: float
    normalize: bool

    def estimates(self, X: np.ndarray, Y: np.ndarray | None, seed: int) -> Matrix:
        """One run's matrix. With infinite shots, its expectation."""
        job, factors = self._factors(X, Y)
        salts = np.random.SeedSequence(seed).generate_state(len(factors), np.uint64)
        return multiplied(
            [self._factor(job, sides, salt) for sides, salt in zip(factors, salts, strict=True)]
        )

    def errors(self, X: np.ndarray, Y: np.ndarray | None) -> Matrix:
        """The standard deviation of each entry, over runs."""
        job, factors = self._factors(X, Y)
        if self.shots == math.inf:
            return _matrix(factors[0], lambda i, j: np.zeros((i.stop - i.start, j.stop - j.start)))
        moments, sizes = zip(*(self._moments(job, sides) for sides in factors), strict=True)

        def tile(rows: slice, columns: slice) -> np.ndarray:
            return product_error([factor(rows, columns) for factor in moments])

        return _matrix(factors[0], tile, min(sizes))

    def shots_for(self, error: float, X: np.ndarray, Y: np.ndarray | None) -> int:
        """The fewest shots with which no entry's standard error exceeds `error`."""
        if not (isinstance(error, Real) and 0 < error < math.inf):
            raise SettingsError(f"error must be a positive number, but is {error!r}.")

        @cache
        def excess(log_shots: float) -> float:
            matrix = replace(self, shots=math.exp(log_shots)).errors(X, Y)
            return math.log(max(_largest(matrix), 1e-300) / error)

        low, high = math.log(self.readout.fewest_shots), math.log(limits.SHOTS)
        if excess(low) <= 0:
            return self.readout.fewest_shots
        if excess(high) > 0:
            raise LimitError(f"An error of {error:g} needs more than {limits.SHOTS:.0e} shots.")
        return math.ceil(math.exp(brentq(excess, low, high, xtol=1e-11)))

    def explain(self, X: np.ndarray) -> SampledExplanation:
        log: list[Method] = []
        matrix = replace(self, job=replace(self.job, log=log)).estimates(X, None, 0)
        if not log:  # Each pair is a simulation of its own.
            _largest(matrix)
        _, template = experiment(self.job.template, self.readout).terms[0]
        route = describe(replace(self.job, template=template))
        if isinstance(self.readout, Homodyne):
            route = "a pair circuit whose output state is simulated for each pair"
        if template.is_pair and not self.job.template.is_pair:
            route = f"the inversion U†(xi) U(xj), {route}"
        found = Explanation.of(template.circuit.name, route, log, self.job.accuracy.tol)
        return SampledExplanation(**vars(found), readout=self.readout, shots=self.shots)

    def _factors(self, X: np.ndarray, Y: np.ndarray | None) -> tuple[Job, list[list[KeyedValues]]]:
        """The job for one factor, and each factor's sides: X, and Y if there is one."""
        template = self.job.template
        experiment(template, self.readout)
        data = {"": X} if Y is None else {" of X": X, " of Y": Y}
        for label, rows in data.items() if not template.is_pair else ():
            template.lowered.check(template.batch(rows, label=label))
        parts = {"": slice(None)}
        if template.columns is None:
            parts = {f", column {k}": slice(k, k + 1) for k in range(X.shape[1])}
        return self.job.shared(len(parts)), [
            [KeyedValues(v[:, part], np.arange(len(v)), name + of) for of, v in data.items()]
            for name, part in parts.items()
        ]

    def _factor(self, job: Job, sides: list[KeyedValues], salt: np.uint64) -> Matrix:
        """One factor. Equal values share their luck, so repeated ones are looked up."""
        return with_repeats_looked_up(lambda some: self._normalised(job, some, salt), sides)

    def _normalised(self, job: Job, sides: list[KeyedValues], salt: np.uint64) -> Matrix:
        matrix = self._drawn(job, sides, salt)
        if not self.normalize:
            return matrix
        norms = [_positive(self._drawn(job, [side], salt).diagonal(), side) for side in sides]
        return replace(
            matrix,
            tile=lambda i, j: matrix.tile(i, j) / np.sqrt(np.outer(norms[0][i], norms[-1][j])),
        )

    def _drawn(self, job: Job, sides: list[KeyedValues], salt: np.uint64) -> Matrix:
        settings = orders(job, self.readout, sides)

        def tile(rows: slice, columns: slice) -> np.ndarray:
            mine, theirs = sides[0].keys[rows, None], sides[-1].keys[columns]
            pairs = [(mine, theirs), (theirs, mine)]
            if len(settings.truths) == 1:
                pairs = [(np.minimum(mine, theirs), np.maximum(mine, theirs))]
            values = [
                self.readout.expectation(truth(rows, columns))
                if self.shots == math.inf
                else self.readout.estimate(
                    truth(rows, columns), self.shots, pair_keys(*pair, salt).ravel()
                )
                for truth, pair in zip(settings.truths, pairs, strict=True)
            ]
            mean = (values[0] + values[1]) / 2 if values[1:] else values[0]
            return mean.reshape(len(mine), len(theirs))

        return _matrix(sides, tile, settings.side)

    def _moments(self, job: Job, sides: list[KeyedValues]) -> tuple[Moments, int]:
        """One factor's moments, and the side of the tiles that suit them."""
        settings = orders(job, self.readout, sides)
        norms = [self._own_moments(job, side) for side in sides] if self.normalize else []

        def moments(rows: slice, columns: slice) -> tuple[np.ndarray, np.ndarray]:
            is_same = sides[0].keys[rows, None] == sides[-1].keys[columns]
            truths = [truth(rows, columns) for truth in settings.truths]
            mean = np.mean([self.readout.expectation(t) for t in truths], axis=0)
            variance = np.mean([self.readout.variance(t, self.shots) for t in truths], axis=0)
            mean, variance = mean.reshape(is_same.shape), variance.reshape(is_same.shape)
            if not norms:  # The two orders of equal values are one setting.
                return mean, np.where(is_same, variance, variance / len(truths))
            (mine, my_noise), (theirs, their_noise) = norms[0][:, rows, None], norms[-1][:, columns]
            variance = variance / len(truths) + mean**2 * (my_noise + their_noise) / 4
            return mean / np.sqrt(mine * theirs), np.where(is_same, 0, variance / (mine * theirs))

        return moments, settings.side

    def _own_moments(self, job: Job, side: KeyedValues) -> np.ndarray:
        """K(x, x) for each row, and the relative variance of its estimate."""
        moments, _ = replace(self, normalize=False)._moments(job, [side])
        mean, variance = (
            _matrix([side], lambda i, j, k=k: moments(i, j)[k]).diagonal() for k in (0, 1)
        )
        return np.stack([mean, variance / _positive(mean, side) ** 2])


def product_error(factors: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """The standard deviation of a product of independent factors, from (mean, variance) each."""
    mean, variance = factors[0]
    for next_mean, next_variance in factors[1:]:
        variance = variance * (next_mean**2 + next_variance) + mean**2 * next_variance
        mean = mean * next_mean
    return np.sqrt(variance)


def _matrix(
    sides: list[KeyedValues], tile: Callable[..., np.ndarray], side: int = Matrix.side
) -> Matrix:
    return Matrix((len(sides[0].rows), len(sides[-1].rows)), tile, len(sides) == 1, side)


def _positive(diagonal: np.ndarray, side: KeyedValues) -> np.ndarray:
    if not diagonal.min() > 1e-150:
        where = side.describe(int(diagonal.argmin()))
        raise DataError(
            f"K(x, x) came out as {diagonal.min():.2g} for {where}, "
            "so it cannot be normalised. Take more shots, or leave normalize off."
        )
    return diagonal


def _largest(matrix: Matrix) -> float:
    rows, columns = (spans(count, matrix.side) for count in matrix.shape)
    tiles = [(i, j) for i in rows for j in columns if not matrix.is_symmetric or i.start <= j.start]
    return max(thread_map(lambda tile: float(matrix.tile(*tile).max()), tiles))
