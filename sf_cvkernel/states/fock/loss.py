"""Loss, applied to some entries of density matrices.

Each of n photons survives on its own with probability η, so the Kraus operators are

    Aₖ |n⟩ = f(n, k) |n - k⟩,    f(n, k)² = C(n, k) ηⁿ⁻ᵏ (1 - η)ᵏ,

and the entry ρ[a, b] adds f(a, k) f(b, k) ρ[a, b] to the entry [a - k, b - k]
(Ivan, Sabapathy and Simon, Phys. Rev. A 84, 042311 (2011)).
"""

import numpy as np
from scipy.special import gammaln, xlogy

from ...compiling import compiled
from .basis import distinct_rows, group_maxima, positions_in_runs


def binomial(trials: np.ndarray, hits: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """Binomial probabilities, with the axis of `chance` as a new last axis."""
    misses = np.maximum(trials - hits, 0)
    ways = gammaln(trials + 1) - gammaln(hits + 1) - gammaln(misses + 1)
    ways = np.where(hits <= trials, ways, -np.inf)
    logarithm = xlogy(hits[..., None], chance) + xlogy(misses[..., None], 1 - chance)
    return np.exp(ways[..., None] + logarithm)


def loss_amplitudes(levels: int, transmissivity: np.ndarray) -> np.ndarray:
    """f(n, k) as (levels, levels, B), with B = 1 if all the transmissivities are equal."""
    if (transmissivity == transmissivity[0]).all():
        transmissivity = transmissivity[:1]
    photons = np.arange(levels)
    return np.sqrt(binomial(photons[:, None], photons[None], 1 - transmissivity))


def with_lower_states(basis: np.ndarray, modes: np.ndarray) -> np.ndarray:
    """The basis, and after it every state that losing photons from these modes can lead to."""
    for mode in modes:
        emptied = basis.copy()
        emptied[:, mode] = 0
        bottoms, ladder = distinct_rows(emptied)
        tops = group_maxima(basis[:, mode], ladder, len(bottoms))
        lower = np.repeat(bottoms, tops, axis=0)
        lower[:, mode] = positions_in_runs(tops)
        basis, _ = distinct_rows(np.concatenate([basis, lower]))
    return basis


@compiled
def lose(
    entries: np.ndarray,
    lowered: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    amplitudes: np.ndarray,
    is_adjoint: bool,
) -> np.ndarray:
    """One mode's loss, or its adjoint, on real `entries` (E, B).

    Entry e has ``left[e]`` and ``right[e]`` photons of that mode in its row and its column.
    ``lowered[e]`` is the entry with one fewer in both, or -1.
    """
    result = np.zeros_like(entries)
    for upper in range(len(entries)):
        a, b = left[upper], right[upper]
        lower, lost = upper, 0
        while lower >= 0:
            source, target = upper, lower
            if is_adjoint:
                source, target = lower, upper
            if amplitudes.shape[2] == 1:
                factor = amplitudes[a, lost, 0] * amplitudes[b, lost, 0]
                for row in range(entries.shape[1]):
                    result[target, row] += factor * entries[source, row]
            else:
                for row in range(entries.shape[1]):
                    factor = amplitudes[a, lost, row] * amplitudes[b, lost, row]
                    result[target, row] += factor * entries[source, row]
            lower, lost = lowered[lower], lost + 1
    return result


@compiled
def by_log_transmissivity(
    slopes: np.ndarray,
    entries: np.ndarray,
    lowered: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
) -> np.ndarray:
    """The slope (B,) by ln η, from those by the final entries: η dρ/dη = {n, ρ}/2 - aρa†."""
    result = np.zeros(entries.shape[1])
    for upper in range(len(entries)):
        number, jump = (left[upper] + right[upper]) / 2, np.sqrt(left[upper] * right[upper])
        own, below, values = slopes[upper], slopes[lowered[upper]], entries[upper]
        for row in range(len(result)):
            result[row] += (number * own[row] - jump * below[row]) * values[row]
    return result
