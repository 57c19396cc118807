"""Tuned loops for pure Gaussian states. `gaussian.wavefunctions` has the formula and the packing.

They follow the real loops in `gaussian` and `gaussian_slopes`, with two registers for each
complex number. S is symmetric with a positive real part, so it needs no pivoting.
"""

import numpy as np

from ...compiling import compiled
from .lanes import (
    WIDTH,
    Lanes,
    Registers,
    add_to,
    damped,
    gather,
    lane_sum,
    load,
    registers,
    splat,
    sqrt,
    store,
)


@compiled
def _factorise(work: Registers, scaled: Registers, modes: int) -> tuple[Lanes, Lanes]:
    """S = LDLᵀ, with v as one row more. Returns 1/|det(S/2)|² and Re(vᵀS⁻¹v).

    That leaves LD in `work`, and D⁻¹L⁻¹v and then D⁻¹ in `scaled`.
    """
    inverse_determinant, quadratic = splat(1.0), splat(0.0)
    for a in range(modes + 1):
        row = a * (a + 1)
        lost_re, lost_im = splat(0.0), splat(0.0)
        for b in range(a):
            other = b * (b + 1)
            re, im = work[row + 2 * b], work[row + 2 * b + 1]
            for k in range(0, 2 * b, 2):
                re = re - scaled[k] * work[other + k] + scaled[k + 1] * work[other + k + 1]
                im = im - scaled[k] * work[other + k + 1] - scaled[k + 1] * work[other + k]
            work[row + 2 * b], work[row + 2 * b + 1] = re, im
            over_re, over_im = scaled[2 * (modes + b)], scaled[2 * (modes + b) + 1]
            ratio_re, ratio_im = re * over_re - im * over_im, re * over_im + im * over_re
            scaled[2 * b], scaled[2 * b + 1] = ratio_re, ratio_im
            lost_re = lost_re + re * ratio_re - im * ratio_im
            lost_im = lost_im + re * ratio_im + im * ratio_re
        if a == modes:
            quadratic = lost_re
        else:
            re, minus_im = work[row + 2 * a] - lost_re, lost_im - work[row + 2 * a + 1]
            inverse = 1.0 / (re * re + minus_im * minus_im)
            scaled[2 * (modes + a)], scaled[2 * (modes + a) + 1] = re * inverse, minus_im * inverse
            inverse_determinant *= 4.0 * inverse
    return inverse_determinant, quadratic


@compiled
def overlaps(
    bras: np.ndarray, kets: np.ndarray, start: int, modes: int, memory: np.ndarray, tile: np.ndarray
) -> None:
    """Fill a tile for the rows of `bras` against the columns of `kets`, from `start` on."""
    size = len(kets)
    work, theirs, scaled = (
        registers(memory, 0),
        registers(memory, size),
        registers(memory, 2 * size),
    )
    for block in range(0, tile.shape[1], WIDTH):
        gather(theirs, kets, start + block)
        for row in range(len(bras)):
            for k in range(size):
                work[k] = bras[row, k] + theirs[k]
            inverse_determinant, quadratic = _factorise(work, scaled, modes)
            exponent = 0.5 * quadratic + work[size - 1]
            store(tile, row, block, damped(sqrt(inverse_determinant), exponent))


@compiled
def slopes(
    bras: np.ndarray,
    kets: np.ndarray,
    weights: np.ndarray,
    modes: int,
    memory: np.ndarray,
    by_bras: np.ndarray,
    by_kets: np.ndarray,
) -> None:
    """Weighted sums of the slopes of log K: -(uuᵀ/2 + S⁻¹) by S, u = S⁻¹v by v, and 1 by c."""
    size = len(kets)
    work, inverse, totals = (
        registers(memory, 0),
        registers(memory, size),
        registers(memory, 2 * size),
    )
    scaled, column = registers(memory, 3 * size), registers(memory, 3 * size + 4 * modes)
    for row in range(len(bras)):
        for k in range(size):
            totals[k] = splat(0.0)
        for block in range(0, weights.shape[1], WIDTH):
            for k in range(size):
                work[k] = bras[row, k] + load(kets, k, block)
            _factorise(work, scaled, modes)
            _invert(work, scaled, column, inverse, modes)
            # `work` is free again, and takes the slopes before their weight.
            for a in range(modes):
                re, im = -0.5 * scaled[2 * a], -0.5 * scaled[2 * a + 1]
                for b in range(0, 2 * a + 2, 2):
                    k = a * (a + 1) + b
                    work[k] = re * scaled[b] - im * scaled[b + 1] - inverse[k]
                    work[k + 1] = re * scaled[b + 1] + im * scaled[b] - inverse[k + 1]
            for k in range(2 * modes):
                work[modes * (modes + 1) + k] = scaled[k]
            work[size - 1] = splat(1.0)
            weight = load(weights, row, block)
            for k in range(size):
                slope = weight * work[k]
                totals[k] += slope
                add_to(by_kets, k, block, slope)
        for k in range(size):
            by_bras[row, k] = lane_sum(totals[k])


@compiled
def _invert(
    work: Registers, scaled: Registers, column: Registers, inverse: Registers, modes: int
) -> None:
    """After `_factorise`: S⁻¹, and S⁻¹v in the first registers of `scaled`."""
    for b in range(modes - 1, -1, -1):
        over_re, over_im = scaled[2 * (modes + b)], scaled[2 * (modes + b) + 1]
        for k in range(b + 1, modes):
            re, im = work[k * (k + 1) + 2 * b], work[k * (k + 1) + 2 * b + 1]
            column[2 * k], column[2 * k + 1] = (
                re * over_re - im * over_im,
                re * over_im + im * over_re,
            )
        # Downwards, so that the diagonal entry finds the rest of its column ready.
        for a in range(modes - 1, b - 1, -1):
            re, im = splat(0.0), splat(0.0)
            if a == b:
                re, im = over_re, over_im
            for k in range(b + 1, modes):
                place = max(a, k) * (max(a, k) + 1) + 2 * min(a, k)
                re = re - column[2 * k] * inverse[place] + column[2 * k + 1] * inverse[place + 1]
                im = im - column[2 * k] * inverse[place + 1] - column[2 * k + 1] * inverse[place]
            inverse[a * (a + 1) + 2 * b], inverse[a * (a + 1) + 2 * b + 1] = re, im
        re, im = scaled[2 * b], scaled[2 * b + 1]
        for k in range(2 * b + 2, 2 * modes, 2):
            re = re - column[k] * scaled[k] + column[k + 1] * scaled[k + 1]
            im = im - column[k] * scaled[k + 1] - column[k + 1] * scaled[k]
        scaled[2 * b], scaled[2 * b + 1] = re, im
