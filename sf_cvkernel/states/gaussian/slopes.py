"""Slopes of the logarithms of Gaussian overlaps. With S = V + V′ and u = S⁻¹(μ - μ′),

    ∂ log K/∂μ = -u,   ∂ log K/∂μ′ = u,   ∂ log K/∂V = ∂ log K/∂V′ = (uuᵀ - S⁻¹)/2.

A state's cotangent is the slopes by the covariance's entries in its band, then those by the mean
in the band's order, and for a pure state those by its wave function.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from ..base import TilePullback
from ..loops import gaussian_slopes as loops
from ..loops import wavefunctions as wave_loops
from ..loops.lanes import scratch
from ..packing import pack, zero_padded
from . import wavefunctions
from .band import Band
from .overlaps import common_band, one_mode_entries, whitened

if TYPE_CHECKING:
    from .states import GaussianStates


def log_pullback(left: GaussianStates, right: GaussianStates, parts: int = 1) -> TilePullback:
    """The reverse of log tr ρρ′, summed over each batch's consecutive parts."""
    band = common_band(left, right)
    if left.is_shared and right.is_shared:
        pullback = _shared_covariance(left, right, parts)
    elif parts > 1:
        return _part_by_part(left, right, parts)
    elif left.modes == 1:
        mine, theirs = (pack(one_mode_entries(s), len(s)) for s in (left, right))
        pullback = _looped(mine, theirs, loops.one_mode, 0)
    elif wavefunctions.suit(left, right, 1e-10):
        return _pure(left, right)
    else:
        order = list(band.order)
        mine = pack([left.stored(band), left.mean[order]], len(left))
        theirs = pack([right.stored(band), -right.mean[order]], len(right))
        registers = 3 * len(theirs) + 3 * len(order)
        pullback = _looped(mine, theirs, loops.many_modes, registers, band.starts, band.width)

    def cotangents(
        rows: slice, columns: slice, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        mine, theirs = pullback(rows, columns, weights)
        return as_cotangent(left, band, mine), as_cotangent(right, band, theirs)

    return cotangents


def by_moments(states: GaussianStates, cotangent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The slopes by the mean and by the covariance's entries, as the states' band orders them."""
    band = states.band
    by_entries, by_mean, by_wave = np.split(cotangent.T, [band.entries, _moment_count(states)])
    if by_wave.any():
        mean, covariance = wavefunctions.moment_slopes(states, by_wave)
        return by_mean + mean, by_entries + covariance[band.places]
    return by_mean, by_entries


def _moment_count(states: GaussianStates) -> int:
    return states.band.entries + 2 * states.modes


def as_cotangent(states: GaussianStates, band: Band, slopes: np.ndarray) -> np.ndarray:
    """Slopes by the moments, as `band` holds them, in the form of the states' cotangent."""
    if band != states.band:  # Then `band` is the full one.
        by_covariance = band.symmetric(slopes[:, : band.entries].T)
        by_mean = slopes[:, band.entries :][:, list(states.band.order)]
        slopes = np.hstack([by_covariance[states.band.places].T, by_mean])
    if states.is_pure and states.modes > 1:
        by_wave = np.zeros((len(slopes), wavefunctions.packed_size(states.modes)))
        return np.hstack([slopes, by_wave])
    return slopes


def _looped(
    left: np.ndarray,
    right: np.ndarray,
    loop: Callable[..., None],
    registers: int,
    *settings: object,
) -> TilePullback:
    """A pullback that runs a tuned loop on packed states. Each slope is packed as its entry is."""
    left = np.ascontiguousarray(left.T)

    def pullback(rows: slice, columns: slice, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # The last state fills the spare lanes, where the weights are zero.
        theirs = zero_padded(right[:, columns])
        count = weights.shape[1]
        theirs[:, count:] = theirs[:, count - 1 : count]
        if count < theirs.shape[1]:
            weights = zero_padded(weights)
        by_mine, by_theirs = np.empty((len(weights), len(right))), np.zeros(theirs.shape)
        weights = np.ascontiguousarray(weights)
        loop(left[rows], theirs, weights, *settings, scratch(registers), by_mine, by_theirs)
        return by_mine, by_theirs[:, :count].T

    return pullback


def _part_by_part(left: GaussianStates, right: GaussianStates, parts: int) -> TilePullback:
    each = [log_pullback(left.column(k, parts), right.column(k, parts)) for k in range(parts)]

    def pullback(rows: slice, columns: slice, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mine, theirs = zip(*(part(rows, columns, weights) for part in each), strict=True)
        return np.vstack(mine), np.vstack(theirs)

    return pullback


def _pure(left: GaussianStates, right: GaussianStates) -> TilePullback:
    bras, kets = left.wavefunctions.packed(True), right.wavefunctions.packed(False)
    by_waves = _looped(bras, kets, wave_loops.slopes, 3 * len(kets) + 6 * left.modes, left.modes)

    def pullback(rows: slice, columns: slice, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        by_bras, by_kets = by_waves(rows, columns, weights)
        by_bras[:, 1::2] *= -1
        mine, theirs = (
            np.hstack([np.zeros((len(slopes), _moment_count(left))), slopes])
            for slopes in (by_bras, by_kets)
        )
        return mine, theirs

    return pullback


def _shared_covariance(left: GaussianStates, right: GaussianStates, parts: int) -> TilePullback:
    """S is the same for every pair, so the sums over pairs are matrix products.

    A batch's states have one covariance, so its whole slope is booked to the first of them.
    """
    white = whitened(left, right, parts)
    places, matrix, size = left.band.places, white.matrix, len(white.matrix)
    points = np.ascontiguousarray(white.means.T).reshape(white.means.shape[2], parts * size)
    mine, theirs = np.split(points, [len(left) // parts])

    def by_state(rows: np.ndarray) -> np.ndarray:
        """From a row for all the parts to a row for each, part after part."""
        return rows.reshape(len(rows), parts, size).swapaxes(0, 1).reshape(parts * len(rows), size)

    def pullback(rows: slice, columns: slice, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x, y = mine[rows], theirs[columns]
        row_sums, column_sums = weights @ np.ones(len(y)), np.ones(len(x)) @ weights
        toward_y = by_state(weights @ y - row_sums[:, None] * x)
        toward_x = by_state(weights.T @ x - column_sums[:, None] * y)
        spread = -by_state(x).T @ toward_y - by_state(y).T @ toward_x  # Σ weight (x - y)(x - y)ᵀ
        by_sum = matrix.T @ (2 * spread - parts * row_sums.sum() * np.eye(size)) @ matrix

        def cotangent(toward: np.ndarray) -> np.ndarray:
            by_covariance = np.zeros((len(toward), len(places[0])))
            by_covariance[0] = by_sum[places]
            return np.hstack([by_covariance, 2 * toward @ matrix])

        return cotangent(toward_y), cotangent(toward_x)

    return pullback
