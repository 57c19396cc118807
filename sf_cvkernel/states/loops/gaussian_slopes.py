"""Tuned loops for the slopes in `gaussian.slopes`.

Each takes the packed states in the rows of `left` and in the columns of `right`, and a weight for
each pair. It sums weight · ∂ log K over the other side, into `by_left` and `by_right`: the slopes
by the covariance's entries, and then by the mean.
"""

import numpy as np

from ...compiling import compiled
from .gaussian import factorise
from .lanes import WIDTH, Registers, add_to, lane_sum, load, registers, splat


@compiled
def one_mode(
    left: np.ndarray,
    right: np.ndarray,
    weights: np.ndarray,
    memory: np.ndarray,
    by_left: np.ndarray,
    by_right: np.ndarray,
) -> None:
    """States as in `gaussian.one_mode`, with their means."""
    for row in range(len(left)):
        a, b = left[row, 0], left[row, 1]
        by_qq, by_qp, by_pp, by_q, by_p = splat(0.0), splat(0.0), splat(0.0), splat(0.0), splat(0.0)
        for block in range(0, weights.shape[1], WIDTH):
            a2, b2 = load(right, 0, block), load(right, 1, block)
            spread = left[row, 2] + load(right, 2, block)
            q, p = left[row, 3] - load(right, 3, block), left[row, 4] - load(right, 4, block)
            sum_qq, cross = a * a + a2 * a2, a * b2 - a2 * b
            inverse = 1.0 / (sum_qq * spread + cross * cross)
            mine, theirs = b * q - a * p, b2 * q - a2 * p
            u_q = (b * mine + b2 * theirs + spread * q) * inverse
            u_p = (0.0 - a * mine - a2 * theirs) * inverse

            weight = load(weights, row, block)
            qq = 0.5 * weight * (u_q * u_q - (b * b + b2 * b2 + spread) * inverse)
            qp = 0.5 * weight * (u_q * u_p + (a * b + a2 * b2) * inverse)
            pp = 0.5 * weight * (u_p * u_p - sum_qq * inverse)
            by_qq, by_qp, by_pp = by_qq + qq, by_qp + qp, by_pp + pp
            by_q, by_p = by_q - weight * u_q, by_p - weight * u_p
            add_to(by_right, 0, block, qq)
            add_to(by_right, 1, block, qp)
            add_to(by_right, 2, block, pp)
            add_to(by_right, 3, block, weight * u_q)
            add_to(by_right, 4, block, weight * u_p)
        by_left[row] = (
            lane_sum(by_qq),
            lane_sum(by_qp),
            lane_sum(by_pp),
            lane_sum(by_q),
            lane_sum(by_p),
        )


@compiled
def many_modes(
    left: np.ndarray,
    right: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    width: int,
    memory: np.ndarray,
    by_left: np.ndarray,
    by_right: np.ndarray,
) -> None:
    """States as in `gaussian.many_modes`, of one factor."""
    quadratures, size = len(starts) - 1, len(right)
    work, inverse, totals = (
        registers(memory, 0),
        registers(memory, size),
        registers(memory, 2 * size),
    )
    scaled = registers(memory, 3 * size)
    column = registers(memory, 3 * size + 2 * quadratures)
    for row in range(len(left)):
        for k in range(size):
            totals[k] = splat(0.0)
        for block in range(0, weights.shape[1], WIDTH):
            for k in range(size):
                work[k] = left[row, k] + load(right, k, block)
            factorise(work, scaled, starts, width)
            _invert(work, scaled, column, inverse, starts, width)
            weight = load(weights, row, block)
            half = 0.5 * weight
            for a in range(quadratures):
                u = scaled[a]
                for b in range(max(0, a - width), a + 1):
                    slope = half * (u * scaled[b] - inverse[starts[a] + b])
                    totals[starts[a] + b] += slope
                    add_to(by_right, starts[a] + b, block, slope)
                totals[starts[quadratures] + a] -= weight * u
                add_to(by_right, starts[quadratures] + a, block, weight * u)
        for k in range(size):
            by_left[row, k] = lane_sum(totals[k])


@compiled
def _invert(
    work: Registers,
    scaled: Registers,
    column: Registers,
    inverse: Registers,
    starts: np.ndarray,
    width: int,
) -> None:
    """After `factorise`: the band of S⁻¹, and S⁻¹δ in the first registers of `scaled`.

    S⁻¹ = D⁻¹L⁻¹ + (1 - Lᵀ)S⁻¹ gives each column from later ones, without leaving the band
    (Takahashi's equations).
    """
    size = len(starts) - 1
    for b in range(size - 1, -1, -1):
        end = min(size, b + width + 1)
        for k in range(b + 1, end):
            column[k] = work[starts[k] + b] * scaled[size + b]
        diagonal, solution = scaled[size + b], scaled[b]
        for a in range(b + 1, end):
            entry = splat(0.0)
            for k in range(b + 1, a):
                entry -= column[k] * inverse[starts[a] + k]
            for k in range(a, end):
                entry -= column[k] * inverse[starts[k] + a]
            inverse[starts[a] + b] = entry
            diagonal -= column[a] * entry
            solution -= column[a] * scaled[a]
        inverse[starts[b] + b], scaled[b] = diagonal, solution
