"""Every pattern of photon numbers, or of clicks, that some detectors can show."""

import math
from collections.abc import Iterable
from itertools import combinations, combinations_with_replacement

import numpy as np

from .. import limits
from ..errors import LimitError


def count_patterns(modes: int, most: int, least: int = 0) -> np.ndarray:
    """The patterns (P, M) of `least` to `most` photons in all, by rising total."""
    totals = range(least, most + 1)
    _require_few(sum(math.comb(total + modes - 1, total) for total in totals), modes, most)
    return _tallied([combinations_with_replacement(range(modes), n) for n in totals], modes)


def click_patterns(modes: int, most: int) -> np.ndarray:
    """The patterns (P, M) of up to `most` clicks, by rising number. A click is a 1."""
    totals = range(min(modes, most) + 1)
    _require_few(sum(math.comb(modes, total) for total in totals), modes, most)
    return _tallied([combinations(range(modes), n) for n in totals], modes)


def _tallied(choices: list[Iterable[tuple[int, ...]]], modes: int) -> np.ndarray:
    """From each total's choices of a mode for every photon, the photons in each mode."""
    blocks = []
    for of_one_total in choices:
        places = np.array(list(of_one_total), int)
        block = np.zeros((len(places), modes), int)
        np.add.at(block, (np.arange(len(places))[:, None], places), 1)
        blocks.append(block)
    return np.concatenate(blocks)


def _require_few(patterns: int, modes: int, most: int) -> None:
    if patterns > limits.PATTERNS:
        raise LimitError(
            f"Listing the outcomes of {most} photons in {modes} modes needs {patterns:,} patterns; "
            f"the limit is {limits.PATTERNS:,}. Use fewer photons or fewer modes."
        )
