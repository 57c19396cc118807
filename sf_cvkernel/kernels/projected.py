"""Projected kernels, which compare states one mode at a time."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from numbers import Real
from typing import Any

import numpy as np

from ..circuit.network import Network
from ..circuit.template import Template
from ..errors import SettingsError
from .base import Trainable
from .feature_map import overlap_matrix
from .kernel import CVKernel
from .matrix import Matrix
from .parameters.training_range import checked_bounds
from .variant import Variant, normalised, summed, with_diagonals


class ProjectedKernel(Variant):
    """K(x, x′) = exp(-γ Σₖ ‖ρₖ(x) - ρₖ(x′)‖²), where ρₖ is the reduced state of mode k.

    The norm is Hilbert-Schmidt's. The overlap of whole states falls to zero as modes are
    added, whereas γ sets how fast this kernel falls.

    Parameters
    ----------
    kernel
        The feature map, with its settings. If it has ``normalize=True``, each reduced state is
        scaled to unit norm. A circuit of one column adds its modes once for each column.
    gamma
        γ, above zero.
    modes
        The subsystems, each a mode or a list of modes, such as ``[(0, 1), (2, 3)]``.
        None takes each unmeasured mode by itself.
    linear
        Give the mean of tr ρₖ(x)ρₖ(x′) over the subsystems instead. It takes no γ.
    gamma_bounds
        The (low, high) within which optimisers may change γ, or "fixed".

    Examples
    --------
    >>> kernel = ProjectedKernel(CVKernel("coherent"), gamma=0.5)
    >>> kernel([[0.0], [1.0]]).round(3)  # exp(-(1 - 1/e))
    array([[1.   , 0.531],
           [0.531, 1.   ]])
    """

    def __init__(
        self,
        kernel: CVKernel,
        gamma: float = 1.0,
        *,
        modes: Sequence[Any] | None = None,
        linear: bool = False,
        gamma_bounds: tuple[float, float] | str = (1e-3, 20.0),
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.modes = modes
        self.linear = linear
        self.gamma_bounds = gamma_bounds

    @property
    def trainables(self) -> list[Trainable]:
        if self.linear or np.array_equal(self.gamma_bounds, "fixed"):
            return super().trainables
        bounds = checked_bounds("gamma", self.gamma_bounds, (np.finfo(float).tiny, math.inf))
        return [Trainable("gamma", np.array([self._gamma()]), *bounds), *super().trainables]

    def _gamma(self) -> float:
        if not (isinstance(self.gamma, Real) and 0 < self.gamma < math.inf):
            raise SettingsError(f"gamma must be a finite number above 0, but is {self.gamma!r}.")
        return float(self.gamma)

    def _matrix(self, X: np.ndarray, Y: np.ndarray | None) -> Matrix:
        job, gamma = self._job(), self._gamma()
        parts = [
            [(network, batch) for batch in batches]
            for batches in self._batches(job, X, Y)
            for network in _reduced(job.template, _subsystems(self.modes, job.template))
        ]
        # A squared distance is made of four overlaps, and γ magnifies their errors.
        job = job if self.linear else job.shared(math.ceil(4 * gamma * len(parts)))
        overlaps: Any = partial(overlap_matrix, job)
        if self.kernel.normalize:
            overlaps = partial(normalised, overlaps)
        if self.linear:
            total = summed([overlaps(sides) for sides in parts])
            return replace(total, tile=lambda rows, columns: total.tile(rows, columns) / len(parts))
        terms, left, right = zip(*(with_diagonals(overlaps, sides) for sides in parts), strict=True)
        return _radial(summed(terms), np.sum(left, axis=0), np.sum(right, axis=0), gamma)


def _radial(products: Matrix, left: np.ndarray, right: np.ndarray, gamma: float) -> Matrix:
    """exp(-γ ‖a - b‖²), from the inner products ⟨a, b⟩ and each side's squared norms."""

    def tile(rows: slice, columns: slice) -> np.ndarray:
        block = products.tile(rows, columns)
        block -= left[rows, None] / 2
        block -= right[columns] / 2
        block *= 2 * gamma
        return np.exp(np.minimum(block, 0, out=block), out=block)

    return replace(products, tile=tile)


def _subsystems(modes: Any, template: Template) -> tuple[tuple[int, ...], ...]:
    known = template.lowered.modes
    chosen = known if modes is None else modes
    parts = [np.ravel(part).tolist() for part in chosen] if np.iterable(chosen) else []
    if not parts or not all(part and len(set(part) & set(known)) == len(part) for part in parts):
        raise SettingsError(
            f"modes must be a list of modes, or of lists of distinct modes, from the circuit's "
            f"unmeasured ones {list(known)}, but is {modes!r}."
        )
    return tuple(map(tuple, parts))


@lru_cache(maxsize=64)
def _reduced(template: Template, subsystems: tuple[tuple[int, ...], ...]) -> list[Network]:
    network = template.network
    wires = dict(zip(template.lowered.modes, network.outputs, strict=True))
    return [
        network.marginal(wires[mode] for mode in part).without_closing_constants()
        for part in subsystems
    ]
