"""Maximising an objective of the Gram matrix over a kernel's `theta`."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from ...errors import CVKernelError
from ...kernels.base import BaseKernel
from .objectives import Score

_CONCENTRATED, _OPEN = 0.02, 0.1
"""Mean off-diagonal entries, over the diagonal, that give no usable slope, and a good one."""

_HALVINGS, _PROBE_ROWS = 30, 100


@dataclass(frozen=True)
class Step:
    """The objective, and the kernel's `theta`, after some iterations."""

    iteration: int
    score: float
    theta: np.ndarray = field(repr=False)


@dataclass
class Ascent:
    """L-BFGS-B within the kernel's bounds. `history` grows as it runs."""

    kernel: BaseKernel
    rows: np.ndarray
    objective: Callable[[np.ndarray], Score]
    progress: Callable[[Step], object] | None
    history: list[Step] = field(default_factory=list)

    def run(self, max_iter: int) -> bool:
        """Climb, and return whether the search converged."""
        bounds = self.kernel.bounds
        start = np.clip(self.kernel.theta, *bounds.T)
        try:
            self._record(self.score(start).value, start)
            opened = self._opened(start, bounds)
            if opened is not None and (value := self.score(opened).value) > self.history[0].score:
                self._record(value, opened)
        except StopIteration:
            return False
        last = self.history[-1]
        if last.iteration == max_iter:
            return False

        def theta(point: np.ndarray) -> np.ndarray:
            return np.clip(point * units, *bounds.T)

        def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
            try:
                value, gradient = self.score_and_gradient(theta(point))
            except CVKernelError:
                if np.array_equal(point, last.theta / units):
                    raise
                # These data cannot go there. A worse value makes the line search step back.
                return 1 - last.score, np.zeros_like(point)
            return -value, -gradient * units

        def callback(intermediate_result: OptimizeResult) -> None:
            self._record(-intermediate_result.fun, theta(intermediate_result.x))

        units = self._units(last.theta)
        options = {"maxiter": max_iter - last.iteration, "ftol": 1e-6, "gtol": 1e-6, "maxls": 10}
        result = minimize(
            loss,
            last.theta / units,
            jac=True,
            method="L-BFGS-B",
            bounds=bounds / units[:, None],
            callback=callback,
            options=options,
        )
        return bool(result.success)

    def score(self, theta: np.ndarray) -> Score:
        return self.objective(self.kernel.clone_with_theta(theta)(self.rows))

    def score_and_gradient(self, theta: np.ndarray) -> tuple[float, np.ndarray]:
        """Each derivative of the matrix is used up before the next one is made."""
        score = self.score(theta)
        derivatives = self.kernel.clone_with_theta(theta).derivatives(self.rows, rough=True)
        return score.value, np.array([np.einsum("ij,ij", score.slope, d) for d in derivatives])

    def _record(self, score: float, theta: np.ndarray) -> None:
        self.history.append(Step(len(self.history), float(score), theta))
        if self.progress is not None:
            self.progress(self.history[-1])

    def _blocks(self) -> list[np.ndarray]:
        """The entries of `theta` that belong to each hyperparameter."""
        sizes = [len(trainable.values) for trainable in self.kernel.trainables]
        return np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])

    def _units(self, theta: np.ndarray) -> np.ndarray:
        """Column scales move in units of their starting size, which depends on the data's."""
        units = np.ones(len(theta))
        for block in self._blocks():
            if len(block) > 1:
                units[block] = np.abs(theta[block]).max() or 1.0
        return units

    def _opened(self, theta: np.ndarray, bounds: np.ndarray) -> np.ndarray | None:
        """A start with one hyperparameter shrunk, if the matrix is too near the identity.

        A product over many columns is such a matrix, and the objective is flat around it.
        """
        if self._similarity(theta) > _CONCENTRATED:
            return None
        for block in sorted(self._blocks(), key=len, reverse=True):
            trial = theta.copy()
            for _ in range(_HALVINGS):
                trial[block] = np.clip(trial[block] / 2, *bounds[block].T)
                if self._similarity(trial) > _OPEN:
                    return trial
        return None

    def _similarity(self, theta: np.ndarray) -> float:
        rows = self.rows[:: -(-len(self.rows) // _PROBE_ROWS)]
        gram = self.kernel.clone_with_theta(theta)(rows)
        diagonal = np.trace(gram)
        return (gram.sum() / diagonal - 1) / (len(gram) - 1) if diagonal > 0 else 0.0
