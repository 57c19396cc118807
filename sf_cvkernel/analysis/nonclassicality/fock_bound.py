"""Ghobadi's bound for any probe in the number basis, by a quadrature that is exact for it."""

import math
from functools import cached_property
from typing import Any, cast

import numpy as np
from scipy.special import roots_hermitenorm

from ... import limits
from ...backends import Accuracy
from ...backends.selection import FOCK
from ...circuit.batch import Batch
from ...circuit.network import Network
from ...errors import LimitError
from ...states import FockStates
from ...states.hermite import degrees, hermite_functions, hermite_table, wigner_coefficients
from .bounds import Bound, Paths
from .rounding import truncation_error


class FockBound(Bound):
    """W² is a polynomial times exp(-|m|²) at the midpoint m, so Gauss-Hermite nodes are exact.

    The nodes follow the integrand's whole Gaussian part, which differs from pair to pair and
    may be arbitrarily narrow. Written as m = c + Lξ with L triangular, each quadrature depends
    on only the nodes before it, and W can be summed over one index at a time.
    """

    def __init__(self, probe: Network, accuracy: Accuracy) -> None:
        self._state = cast(FockStates, FOCK.simulate(probe, Batch({}, 1), accuracy).states)
        self.error = truncation_error(probe)
        highest, total = degrees(self._state)
        self._counts = np.minimum(np.cumsum(highest[::-1])[::-1], total) + 1
        self.centre = np.zeros(len(highest))
        nodes = math.prod(self._counts.tolist())
        if nodes > limits.WITNESS_NODES:
            raise LimitError(
                f"The witness of this non-Gaussian probe, with up to {total // 2} photons in "
                f"{len(highest) // 2} joined modes, needs {nodes:.2g} quadrature nodes; the limit "
                f"is {limits.WITNESS_NODES:.2g}. There is no such limit if the data only displace."
            )
        self.size = 8 * nodes

    @cached_property
    def _coefficients(self) -> np.ndarray:
        return wigner_coefficients(self._state)

    @cached_property
    def _rules(self) -> list[tuple[np.ndarray, Any]]:
        """Nodes ξ and weights for ∫ f(ξ) dξ / √(2π), from the Christoffel sum."""
        rules = []
        for count in self._counts:
            nodes, _ = roots_hermitenorm(count)  # Its own weights underflow at the far nodes.
            squares = np.square(hermite_table(nodes / math.sqrt(2), count)).sum(axis=0)
            rules.append((nodes, 1 / squares))
        return rules

    def __call__(self, paths: Paths) -> np.ndarray:
        pairs, quadratures, _ = paths.gap.shape
        y = np.concatenate([math.sqrt(2) * paths.midpoint, paths.gap / math.sqrt(2)], axis=1)
        basis, triangle = np.linalg.qr(y)
        pivots = np.abs(np.einsum("naa->na", triangle))
        # y is now basis @ (ξ, residual), and its first half is √2 m.
        on_midpoint = basis[:, :quadratures] / math.sqrt(2)
        centre = on_midpoint[..., -1] * triangle[:, -1:, -1]
        lower = np.linalg.qr(on_midpoint[..., :-1].swapaxes(1, 2)).R.swapaxes(1, 2)

        sums = self._coefficients.reshape(1, 1, -1)
        places = centre[:, None, :]
        log_weights = -(pivots[:, -1:] ** 2) / 2
        for axis, (nodes, weights) in enumerate(self._rules):
            places = places[:, :, None] + nodes[:, None] * lower[:, None, None, axis:, axis]
            here = places[..., 0]
            places = places[..., 1:].reshape(pairs, here[0].size, -1)
            log_weights = log_weights[..., None] + here**2 + np.log(weights) - nodes**2 / 2
            log_weights = log_weights.reshape(pairs, -1)
            sums = _summed_over_index(sums, here, self._coefficients.shape[axis])
        integral = np.sum(np.exp(log_weights) * sums[..., 0] ** 2, axis=1)
        return integral * np.prod(math.sqrt(2) / pivots[:, :-1], axis=1)


def _summed_over_index(sums: np.ndarray, x: np.ndarray, count: int) -> np.ndarray:
    """Sum the first index of (pairs, points, count · rest) at each x (pairs, points, nodes)."""
    terms = sums.reshape(*sums.shape[:2], count, -1)
    if terms.shape[-1] > 1:
        functions = np.moveaxis(hermite_table(x, count), 0, -1)
        return (functions @ terms).reshape(len(x), x[0].size, -1)
    # The last axis has the most points, so their Hermite functions are never all held at once.
    total = sum(phi * terms[:, :, k] for k, phi in enumerate(hermite_functions(x, count)))
    return np.reshape(total, (len(x), -1, 1))
