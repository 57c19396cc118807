"""A batch of sums of Gaussians times polynomials. `terms` explains the form."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...errors import RoundingError, UnsupportedError
from ..base import Moments, Power, States, Tile, TilePullback, product
from ..formulas import ZERO, Number, literal
from . import traces
from .gaussians import Gaussians, tabulated
from .pairs import Pairing
from .plans import DISPLACED_GROWTH, Extent, plan
from .rounding import EPSILON, Rounding, check_rounding
from .terms import GaussianTerm
from .wide import wide_overlaps

_ANSWER_TOL = 1e-8
"""How closely moments, probabilities and Wigner functions must be known, which take no `tol`."""

_ONLY_BRANCH = np.array([1.0, 0.0]).reshape(2, 1, 1)


@dataclass(frozen=True, eq=False)
class GaussianSums(States):
    """Normalised states with F families and B branches each.

    Attributes
    ----------
    term
        The structure that all the families and states have in common.
    entries : (k, F, n)
        The table of values that `term` refers to.
    branches : (combs + 2, B, n)
        The value of each comb variable, and the real and imaginary parts of the amplitude.
    sizes : (F, B, n)
        The term |a⟩⟨b| of family f has a norm of at most ``sizes[f, a] * sizes[f, b]``.
    """

    term: GaussianTerm
    entries: np.ndarray
    branches: np.ndarray
    sizes: np.ndarray
    rounding: Rounding

    @classmethod
    def plain(cls, term: GaussianTerm, entries: np.ndarray, rounding: Rounding) -> GaussianSums:
        """States of one family and one branch, from their table (k, n)."""
        count = entries.shape[1]
        branches = _ONLY_BRANCH.repeat(count, axis=2)
        return cls(term, entries[:, None], branches, np.ones((1, 1, count)), rounding)

    def __len__(self) -> int:
        return self.sizes.shape[2]

    @property
    def nbytes(self) -> int:
        return self.entries.nbytes + self.branches.nbytes + self.sizes.nbytes

    @property
    def extent(self) -> Extent:
        families, branches, _ = self.sizes.shape
        return Extent(self.term, families, branches)

    def take(self, index: slice | np.ndarray) -> GaussianSums:
        arrays = self.entries[..., index], self.branches[..., index], self.sizes[..., index]
        return GaussianSums(self.term, *arrays, self.rounding)

    @classmethod
    def join(cls, batches: Sequence[GaussianSums]) -> GaussianSums:
        families, branches = np.max([batch.sizes.shape[:2] for batch in batches], axis=0)
        batches = [batch._padded(families, branches) for batch in batches]
        return cls(
            batches[0].term,
            np.concatenate([batch.entries for batch in batches], axis=2),
            np.concatenate([batch.branches for batch in batches], axis=2),
            np.concatenate([batch.sizes for batch in batches], axis=2),
            Rounding(*np.max([batch.rounding for batch in batches], axis=0).tolist()),
        )

    def _padded(self, families: int, branches: int) -> GaussianSums:
        """The same states, with further families and branches that weigh nothing."""
        _, own_families, own_branches = self.extent
        if (families, branches) == (own_families, own_branches):
            return self
        more_families, more_branches = (0, families - own_families), (0, branches - own_branches)
        entries = np.pad(self.entries, ((0, 0), more_families, (0, 0)), mode="edge")
        entries[self.term.weight_row, own_families:] = 0
        return replace(
            self,
            entries=entries,
            branches=np.pad(self.branches, ((0, 0), more_branches, (0, 0))),
            sizes=np.pad(self.sizes, (more_families, more_branches, (0, 0))),
        )

    def overlaps(self, other: States, tol: float) -> Tile:
        return product(self.overlap_factors([(self, other)], 1, tol))

    @classmethod
    def overlap_factors(
        cls, pairs: Sequence[tuple[GaussianSums, States]], columns: int, tol: float
    ) -> list[Tile]:
        tiles = []
        for left, other in pairs:
            right = _as_sums(other)
            chosen = plan(left.extent, right.extent)
            if not chosen.is_wide:
                tiles.append(Pairing(left, right, tol).tiles(columns))
                continue
            chosen.check(chosen.terms)
            check_rounding(left.rounding.of_overlap(right.rounding, chosen.growth), tol)
            for column in range(columns):
                parts = left.column(column, columns), right.column(column, columns)
                tiles.append(wide_overlaps(*parts, is_pure=chosen.route == "pure"))
        return tiles

    def overlap_pullback(self, other: GaussianSums, tol: float) -> TilePullback:
        if plan(self.extent, other.extent).is_wide:
            raise self._unsupported("exact gradients on so many modes")
        pairing = Pairing(self, other, tol)
        if pairing.is_precise:
            raise RoundingError("The states' terms cancel too far for exact gradients.")
        return pairing.pull_back

    def zeros(self) -> GaussianSums:
        """Room for the slopes by `entries` and `branches`."""
        return replace(
            self, entries=np.zeros(self.entries.shape), branches=np.zeros(self.branches.shape)
        )

    def as_cotangent(self) -> np.ndarray:
        """Such slopes with a row for each state."""
        parts = self.entries.reshape(-1, len(self)), self.branches.reshape(-1, len(self))
        return np.concatenate(parts).T

    def from_cotangent(self, cotangent: np.ndarray) -> GaussianSums:
        """The reverse of `as_cotangent`, for a cotangent of these states."""
        entries, branches = np.split(cotangent.T.copy(), [self.entries.size // len(self)])
        shaped = entries.reshape(self.entries.shape), branches.reshape(self.branches.shape)
        return GaussianSums(self.term, *shaped, self.sizes, self.rounding)

    def moments(self) -> Moments:
        self._check_overlaps("moments")
        self._check_rounding(photons=1)
        return traces.moments(self)

    def probabilities(self, patterns: np.ndarray) -> np.ndarray:
        self._check_rounding(photons=patterns.sum(axis=1).max())
        return traces.probabilities(self, patterns)

    def power(self, exponent: int, tol: float) -> Power:
        self._check_overlaps("powers")
        if self.term.environment != frozenset():
            raise self._unsupported("powers of mixed states")
        return Power.of(self, np.ones(len(self)))

    def wigner(self, q: np.ndarray, p: np.ndarray) -> np.ndarray:
        """W(r) is the overlap with a Gaussian of no width at r, over 4π."""
        self._check_rounding(photons=0)
        mean = Number.of(1), Number.of(2)
        nothing = ((ZERO, ZERO),) * 2
        point = GaussianTerm(
            nothing, (mean,), ((ZERO,),), literal(0.25 / math.pi), shared=(False, False)
        )
        grid = np.stack(np.meshgrid(q, p)).reshape(2, -1).astype(float)
        points = GaussianSums.plain(point, grid, Rounding())
        tile = Pairing(replace(self, rounding=Rounding()), points, tol=0.0).tiles()
        return tile(slice(0, len(self)), slice(0, len(points))).reshape(-1, len(p), len(q))

    def _check_overlaps(self, answers: str) -> None:
        if self.term.is_for_counting:
            raise UnsupportedError(f"Imperfect photons have counts and clicks, but no {answers}.")

    def _check_rounding(self, photons: int) -> None:
        """Refuse an answer that would round as an overlap with this many photons does."""
        growth = DISPLACED_GROWTH ** min(self.term.degree + photons, 600)
        check_rounding(
            self.rounding.of_overlap(Rounding(1.0, EPSILON, photons=photons), growth), _ANSWER_TOL
        )


def from_gaussians(
    members: Sequence[Gaussians], outcomes: Sequence[np.ndarray] = ()
) -> GaussianSums:
    """The states, given that their leading quadratures were measured with these `outcomes` (n,)."""
    by_state = np.reshape(outcomes, (len(outcomes), len(members))).T
    states = []
    for member, values in zip(members, by_state, strict=True):
        term, entries, norms, rounding = tabulated(member, values)
        sizes = np.sqrt(norms)[:, None, None]
        states.append(GaussianSums(term, entries[..., None], _ONLY_BRANCH, sizes, rounding))
    return GaussianSums.join(states)


def _as_sums(states: States) -> GaussianSums:
    """The one other kind that a sum meets is the bosonic backend's Gaussian states."""
    if isinstance(states, GaussianSums):
        return states
    pairs = zip(*states.moments(), strict=True)
    return from_gaussians([Gaussians(np.ones(1), mean[None], cov[None]) for mean, cov in pairs])
