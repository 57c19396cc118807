"""Maximising an objective of the Gram matrix, by L-BFGS-B on the slopes of `kernel.vjp`."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from ...errors import CVKernelError
from ..data.scaling import scaled
from .coordinates import Coordinates
from .iterate import Iterate
from .objectives import NOISE_RATIOS, Objective

_TOLERANCE = 1e-6
_SLIGHT_GAIN, _SLIGHT_SLOPE = 0.3, 0.7
"""Under a prior, a search ends once two iterations add less than this to the log posterior, or
its slopes are less. One standard error from the maximum costs 0.5, so the rest would be noise."""

_LOG_NOISE_BOUNDS = np.log([NOISE_RATIOS[0], NOISE_RATIOS[-1] ** 2])


@dataclass(frozen=True)
class TrainingStep:
    """The objective, less any penalty, and the kernel's `theta`, after some iterations."""

    iteration: int
    score: float
    theta: np.ndarray = field(repr=False)


@dataclass
class Ascent:
    """Searches on one set of rows. `history` grows as they run, until `progress` stops them.

    Attributes
    ----------
    shrinkage
        The weight of the penalty |p|²/2 on a search's coordinates: that of a normal prior, if
        the objective is the log likelihood times this.
    converged
        Whether the latest search did.
    """

    rows: np.ndarray
    objective: Objective
    max_iter: int
    shrinkage: float = 0.0
    progress: Callable[[TrainingStep], object] | None = None
    history: list[TrainingStep] = field(default_factory=list)
    converged: bool = True
    is_stopped: bool = False

    def begin(self, start: Iterate, alternatives: Iterable[Iterate] = ()) -> Iterate:
        """The best of the start and its alternatives, each at its own best noise."""
        best_score, best = self._scored(start)
        self._record(best_score, best)
        if self.is_stopped:
            return best
        for alternative in alternatives:
            with suppress(CVKernelError):  # These data cannot go there.
                score, iterate = self._scored(alternative)
                if score > best_score:
                    best_score, best = score, iterate
        if best_score > self.history[-1].score:
            self._record(best_score, best)
        return best

    def climb(self, coordinates: Coordinates) -> Iterate:
        """The best iterate that a search finds. Its vector is p, with log λ at the end."""
        best = coordinates.start
        if self.is_stopped:
            return best
        first = np.append(np.zeros(len(coordinates.bounds)), np.log(best.noise))
        bounds = np.vstack([coordinates.bounds, _LOG_NOISE_BOUNDS])
        worst_loss = -np.inf
        scores: list[float] = []

        def loss(vector: np.ndarray) -> tuple[float, np.ndarray]:
            nonlocal worst_loss
            try:
                score, gradient = self.score_and_gradient(coordinates, vector)
            except CVKernelError:
                if worst_loss == -np.inf:  # The start itself fails.
                    raise
                # These data cannot go there. A worse value makes the line search step back.
                return worst_loss + 1, np.zeros_like(vector)
            worst_loss = max(worst_loss, -score)
            return -score, -gradient

        def has_levelled() -> bool:
            return len(scores) > 2 and scores[-1] - scores[-3] < _SLIGHT_GAIN * self.shrinkage

        def callback(intermediate_result: OptimizeResult) -> None:
            nonlocal best
            best = _iterate(coordinates, intermediate_result.x)
            scores.append(-intermediate_result.fun)
            self._record(scores[-1], best)
            if self.is_stopped or has_levelled():
                raise StopIteration

        least_slope = max(_TOLERANCE, _SLIGHT_SLOPE * self.shrinkage)
        options = {"ftol": _TOLERANCE, "gtol": least_slope, "maxls": 10, "maxiter": self.max_iter}
        result = minimize(
            loss,
            first,
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            callback=callback,
            options=options,
        )
        self.converged = bool(result.success or has_levelled()) and not self.is_stopped
        return best

    def score_and_gradient(
        self, coordinates: Coordinates, vector: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """The objective less the penalty, and its slope by the vector (p, log λ)."""
        point = vector[:-1]
        iterate = _iterate(coordinates, vector)
        gram, pullback = iterate.kernel.noiseless().vjp(scaled(iterate.scaler, self.rows))
        score = self.objective.score(gram, iterate.noise)
        gradient = coordinates.gradient(point, pullback(score.slope)) - self.shrinkage * point
        penalty = self.shrinkage * (point @ point) / 2
        return score.value - penalty, np.append(gradient, score.noise_slope)

    def _scored(self, iterate: Iterate) -> tuple[float, Iterate]:
        score, noise = self.objective.at_best_noise(iterate.gram(self.rows))
        return score, replace(iterate, noise=noise)

    def _record(self, score: float, iterate: Iterate) -> None:
        self.history.append(TrainingStep(len(self.history), float(score), iterate.theta))
        if self.progress is None:
            return
        try:
            self.progress(self.history[-1])
        except StopIteration:
            self.is_stopped, self.converged = True, False


def _iterate(coordinates: Coordinates, vector: np.ndarray) -> Iterate:
    return replace(coordinates.iterate(vector[:-1]), noise=float(np.exp(vector[-1])))
