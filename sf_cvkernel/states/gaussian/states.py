"""Gaussian states, which their quadratures' mean μ and covariance V describe in full."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from ...errors import BackendError
from ..base import Moments, Power, States, Tile, TilePullback, product, transposed
from ..packing import spread, take_shared
from . import counts, powers
from .band import Band
from .fidelities import fidelities
from .overlaps import SAFE_CONDITION, Pair, Route, route
from .slopes import log_pullback
from .wavefunctions import WaveFunctions


class GaussianStates(States):
    """Gaussian states with ħ = 2, quadratures in the order q₀, p₀, q₁, p₁, ...

    Attributes
    ----------
    mean : (2M, n)
    root : (2M, 2M, n), or (2M, 2M, 1) if all the states share it
        Lower triangular, with covariance = root rootᵀ. The root keeps the squeezed
        variances, which rounding wipes out of a strongly squeezed covariance.
    is_pure
        Whether the circuit's structure guarantees pure states.
    """

    def __init__(self, mean: np.ndarray, root: np.ndarray, is_pure: bool = False) -> None:
        self.mean = mean
        self.root = root
        self.is_pure = is_pure

    @classmethod
    def from_covariance(cls, mean: np.ndarray, covariance: np.ndarray) -> GaussianStates:
        """From means (n, 2M) and covariances (n, 2M, 2M)."""
        try:
            states = cls(mean.T, np.linalg.cholesky(covariance).transpose(1, 2, 0))
            if states.condition <= SAFE_CONDITION:
                return states
        except np.linalg.LinAlgError:
            pass
        raise BackendError(
            "The state is squeezed too strongly for its covariance matrix to hold it accurately. "
            'The backend "gaussian" can simulate it.'
        )

    @classmethod
    def vacuum(cls, modes: int) -> GaussianStates:
        return cls(np.zeros((2 * modes, 1)), np.eye(2 * modes)[:, :, None])

    def __len__(self) -> int:
        return self.mean.shape[1]

    @property
    def nbytes(self) -> int:
        return self.mean.nbytes + self.root.nbytes

    @property
    def modes(self) -> int:
        return len(self.mean) // 2

    @property
    def is_shared(self) -> bool:
        """Whether all the states have one covariance."""
        return self.root.shape[-1] == 1 or not self.modes

    @property
    def band(self) -> Band:
        """The covariance's entries that can differ from zero."""
        return Band.full(len(self.mean))

    def stored(self, band: Band) -> np.ndarray:
        """The covariance's entries in this band, as (k, n or 1)."""
        return self.covariance[band.places]

    @cached_property
    def variances(self) -> np.ndarray:
        """The covariance's diagonal, as (2M, n or 1)."""
        return np.einsum("akn,akn->an", self.root, self.root)

    @cached_property
    def wavefunctions(self) -> WaveFunctions:
        """The same states as wave functions, if they are pure."""
        return WaveFunctions.of(self)

    @cached_property
    def condition_bound(self) -> float:
        """A quick bound on `condition`: by the uncertainty relation, (V⁻¹)qq ≤ Vpp."""
        return float(np.max(self.variances[::2] * self.variances[1::2], initial=1))

    @property
    def is_well_conditioned(self) -> bool:
        """Whether sums of covariances can be eliminated as they are, without their roots."""
        return self.condition_bound <= SAFE_CONDITION or self.condition <= SAFE_CONDITION

    @property
    def covariance(self) -> np.ndarray:
        """Shape (2M, 2M, n or 1)."""
        if len(self.root) <= 8:
            return np.einsum("akn,bkn->abn", self.root, self.root)
        root = np.ascontiguousarray(self.root.transpose(2, 0, 1))
        return (root @ root.transpose(0, 2, 1)).transpose(1, 2, 0)

    @cached_property
    def condition(self) -> float:
        """How much the covariance magnifies rounding errors.

        This is the largest diagonal entry of its inverse, once it is scaled to a unit
        diagonal. The scaling makes squeezing along q or p harmless.
        """
        root = self.root
        with np.errstate(all="ignore"):
            if len(root) == 2:
                ratio = root[1, 0] / root[1, 1]
                return float(1 + np.maximum(ratio.max(), -ratio.min()) ** 2)
            spreads = np.sqrt(self.variances)
            inverse = np.zeros(root.shape)
            for a in range(len(root)):
                inverse[a, :a] = -np.einsum("kn,kbn->bn", root[a, :a], inverse[:a, :a])
                inverse[a, a] = spreads[a]
                inverse[a, : a + 1] /= root[a, a]
            return float(np.einsum("abn,abn->bn", inverse, inverse).max(initial=1))

    def take(self, index: slice | np.ndarray) -> GaussianStates:
        return GaussianStates(self.mean[:, index], take_shared(self.root, index), self.is_pure)

    def column(self, index: int, columns: int) -> GaussianStates:
        if columns == 1:  # It keeps what it has worked out about itself.
            return self
        return super().column(index, columns)

    @classmethod
    def join(cls, batches: Sequence[GaussianStates]) -> GaussianStates:
        first = batches[0]
        mean = np.concatenate([batch.mean for batch in batches], axis=-1)
        is_pure = all(batch.is_pure for batch in batches)
        if all(batch.is_shared and np.array_equal(batch.root, first.root) for batch in batches):
            return GaussianStates(mean, first.root, is_pure)
        root = np.concatenate([spread(batch.root, len(batch)) for batch in batches], axis=-1)
        return GaussianStates(mean, root, is_pure)

    def moments(self) -> Moments:
        covariance = spread(self.covariance, len(self))
        return Moments(self.mean.T, covariance.transpose(2, 0, 1))

    def probabilities(self, patterns: np.ndarray) -> np.ndarray:
        return counts.probabilities(self, patterns)

    def wigner(self, q: np.ndarray, p: np.ndarray) -> np.ndarray:
        """The normal density, by substitution through the root [[a, 0], [b, c]]."""
        (a, _), (b, c) = self.root[..., None, None]
        mean_q, mean_p = self.mean[..., None, None]
        first = (q - mean_q) / a
        second = (p[:, None] - mean_p - b * first) / c
        return np.exp(-(first**2 + second**2) / 2) / (2 * np.pi * np.abs(a * c))

    def power(self, exponent: int, tol: float) -> Power:
        root, trace = powers.raised(self.root, exponent)
        pullback = partial(powers.pull_back, self, exponent, trace)
        return Power.of(GaussianStates(self.mean, root), spread(trace, len(self)), pullback)

    def overlaps(self, other: GaussianStates, tol: float) -> Tile:
        return product(self.overlap_factors([(self, other)], 1, tol))

    def fidelities(self, other: GaussianStates, tol: float) -> Tile:
        return fidelities(self, other, tol)

    @classmethod
    def overlap_factors(
        cls, pairs: Sequence[tuple[GaussianStates, States]], columns: int, tol: float
    ) -> list[Tile]:
        """Factors that the same loop can do share one pass, and one exponential."""
        passes: dict[tuple[Route, Band | None], list[Pair]] = defaultdict(list)
        factors: list[Tile] = []
        for left, right in pairs:
            if isinstance(right, GaussianStates):
                passes[route(left, right, tol)].append((left, right))
            else:  # A more general kind of state knows how to meet a Gaussian one.
                factors += map(transposed, right.overlap_factors([(right, left)], columns, tol))
        return factors + [run(members, columns) for (run, _), members in passes.items()]

    def log_overlap_pullback(self, other: GaussianStates, columns: int = 1) -> TilePullback:
        return log_pullback(self, other, columns)

    def overlap_pullback(self, other: GaussianStates, tol: float) -> TilePullback:
        values, by_logarithm = self.overlaps(other, tol), log_pullback(self, other)
        return lambda rows, columns, weights: by_logarithm(
            rows, columns, weights * values(rows, columns)
        )


class BandedStates(GaussianStates):
    """Well-conditioned Gaussian states of many modes, held as just the band of each covariance."""

    def __init__(self, mean: np.ndarray, entries: np.ndarray, band: Band) -> None:
        self.mean = mean
        self.is_pure = False  # Their wave functions would have no band.
        self._entries = entries
        self._band = band

    @property
    def nbytes(self) -> int:
        return self.mean.nbytes + self._entries.nbytes

    @property
    def is_shared(self) -> bool:
        return False

    @property
    def band(self) -> Band:
        return self._band

    def stored(self, band: Band) -> np.ndarray:
        if band == self._band:
            return self._entries
        return super().stored(band)

    @cached_property
    def variances(self) -> np.ndarray:
        positions = np.argsort(self._band.order)
        return self._entries[self._band.starts[positions] + positions]

    @property
    def covariance(self) -> np.ndarray:
        return self._band.symmetric(self._entries)

    @cached_property
    def root(self) -> np.ndarray:  # type: ignore[override]
        return np.linalg.cholesky(self.covariance.transpose(2, 0, 1)).transpose(1, 2, 0)

    def take(self, index: slice | np.ndarray) -> BandedStates:
        return BandedStates(self.mean[:, index], self._entries[:, index], self._band)

    @classmethod
    def join(cls, batches: Sequence[GaussianStates]) -> GaussianStates:  # type: ignore[override]
        band = batches[0].band
        if any(batch.band != band for batch in batches):
            return super().join(batches)
        mean = np.concatenate([batch.mean for batch in batches], axis=-1)
        return cls(mean, np.concatenate([batch.stored(band) for batch in batches], axis=-1), band)
