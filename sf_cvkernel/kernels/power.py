"""Ghobadi's kernel of a state's powers."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from numbers import Integral

import numpy as np

from .. import limits
from ..circuit.structure import factors
from ..errors import SettingsError
from .feature_map import essential, overlap_matrix
from .kernel import CVKernel
from .matrix import Matrix, multiplied
from .state_powers import Power, powers
from .variant import Variant, normalised, summed, weighted


class PowerKernel(Variant):
    """K(x, x′) = tr ρ(x)ⁿ ρ(x′)ⁿ.

    The power suppresses all but a mixed state's likeliest components, and leaves a pure
    state as it is. It is not ``kernel ** n``, which is (tr ρρ′)ⁿ.

    Parameters
    ----------
    kernel
        The feature map, with its settings. If it has ``normalize=True``, the diagonal is 1;
        otherwise it is tr ρ²ⁿ, which soon gets small.
    power
        n, a whole number from 1 to 100.

    Examples
    --------
    >>> lossy = CVKernel("single_photon", {"eta": 0.8})
    >>> PowerKernel(lossy, power=2).diag([[500.0]]).round(4)  # 0.8⁴ + 0.2⁴
    array([0.4112])
    """

    def __init__(self, kernel: CVKernel, power: int = 2) -> None:
        self.kernel = kernel
        self.power = power

    def _matrix(self, X: np.ndarray, Y: np.ndarray | None) -> Matrix:
        job, power = self._job(), self.power
        if not (isinstance(power, Integral) and 1 <= power <= limits.POWER):
            raise SettingsError(
                f"power must be a whole number from 1 to {limits.POWER}, but is {power!r}."
            )
        groups = [network for (network,) in factors(essential(job.template.network))]
        if power == 1 or all(network.is_pure for network in groups):
            return self.kernel._matrix(X, Y)

        copies = self._batches(job, X, Y)
        # ‖ρⁿ - σⁿ‖ ≤ n ‖ρ - σ‖, so the power magnifies truncation errors at most n times.
        job = job.shared(len(copies) * len(groups) * power)
        parts = []
        for batches in copies:
            for network in groups:
                if network.is_pure or not network.outputs:
                    parts.append(overlap_matrix(job, [(network, batch) for batch in batches]))
                else:
                    sides = powers(job, network, batches, power)
                    parts.append(self._compared(sides, job.accuracy.tol / 2))
        return multiplied(parts)

    def _compared(self, sides: list[Power], tol: float) -> Matrix:
        if self.kernel.normalize:
            return normalised(partial(_overlaps, tol), sides)
        return weighted(_overlaps(tol, sides), sides[0].trace, sides[-1].trace)


def _overlaps(tol: float, sides: Sequence[Power]) -> Matrix:
    """Overlaps of the states ρⁿ / tr ρⁿ."""
    mine, theirs = sides[0], sides[-1]
    shape = len(mine.trace), len(theirs.trace)
    terms = [
        (Matrix(shape, a.overlaps(b, tol), is_symmetric=len(sides) == 1), left, right)
        for left, a in zip(mine.shares, mine.components, strict=True)
        for right, b in zip(theirs.shares, theirs.components, strict=True)
    ]
    return terms[0][0] if len(terms) == 1 else summed([weighted(*term) for term in terms])
