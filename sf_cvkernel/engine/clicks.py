"""The chances of click patterns, from the chances that sets of modes are dark.

Exactly the modes C click with the chance Σ (-1)^(|C| - |U|) D(U), over all subsets U of C. Here
D(U) is the chance of no photon outside U. For a Gaussian state of mean μ and covariance V, with
ħ = 2, W = (V + 1)⁻¹ and u = Wμ,

    D(U) = √det 2W exp(-μᵀu/2) · exp(u_Uᵀ W_UU⁻¹ u_U / 2) / √det 2W_UU.
"""

import numpy as np

from ..limits import require_memory
from .light import Light

_NUMBERS_AT_ONCE = 2**22


def click_probabilities(light: Light, patterns: np.ndarray) -> np.ndarray:
    """The chances (n, P) of the patterns that `click_patterns` lists."""
    size = light.batch.size * len(patterns)
    require_memory(24 * size, f"Holding {size} probabilities", "Ask for fewer patterns.")
    patterns = patterns.astype(bool)
    if light.network.is_gaussian and light.backend is None:
        chances = _gaussian_darkness(light, patterns)
    else:
        outside = [light.of(np.flatnonzero(~pattern).tolist()) for pattern in patterns]
        chances = np.column_stack([part.vacuum_probability() for part in outside])

    # Mode by mode, "unseen" less "dark" leaves "clicks".
    places = {pattern.tobytes(): place for place, pattern in enumerate(patterns)}
    for mode in range(light.modes):
        unseen = np.flatnonzero(patterns[:, mode])
        darkened = patterns[unseen]
        darkened[:, mode] = False
        chances[:, unseen] -= chances[:, [places[pattern.tobytes()] for pattern in darkened]]
    return np.maximum(chances, 0)


def _gaussian_darkness(light: Light, unseen: np.ndarray) -> np.ndarray:
    """D(U) as (n, P), for the sets U in the rows of `unseen`."""
    mean, covariance = light.moments()
    precision = np.linalg.inv(covariance + np.eye(2 * light.modes))
    pull = (precision @ mean[..., None])[..., 0]
    logarithms = np.zeros((len(mean), len(unseen)))
    sizes = unseen.sum(axis=1)
    for size in range(1, sizes.max() + 1):
        alike = np.flatnonzero(sizes == size)
        step = max(1, _NUMBERS_AT_ONCE // (len(mean) * 4 * size**2))
        for sets in np.split(alike, range(step, len(alike), step)):
            rows = np.nonzero(unseen[sets].repeat(2, axis=1))[1].reshape(len(sets), -1)
            block = precision[:, rows[:, :, None], rows[:, None]]
            logarithms[:, sets] = _log_weight(block, pull[:, rows])
    return np.exp(logarithms - _log_weight(precision, pull)[:, None])


def _log_weight(precision: np.ndarray, pull: np.ndarray) -> np.ndarray:
    """The logarithm of exp(uᵀW⁻¹u/2) / √det 2W, for stacks of W and u."""
    logarithm = -np.linalg.slogdet(2 * precision)[1]
    if pull.any():
        logarithm += np.sum(pull * np.linalg.solve(precision, pull[..., None])[..., 0], axis=-1)
    return logarithm / 2
