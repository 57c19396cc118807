"""Features that are the chances of outcomes: patterns of counts or clicks, orbits and events.

An orbit gathers the patterns that are permutations of each other. An event gathers those with the
same total, and with no more than so many photons in any mode. Both are from Schuld et al.,
"Measuring the similarity of graphs with a Gaussian boson sampler" (2020).
"""

import math
from collections.abc import Iterable, Sequence
from itertools import combinations_with_replacement

import numpy as np

from .. import limits
from ..engine.clicks import click_patterns, click_probabilities
from ..engine.light import Light
from ..errors import LimitError
from .observable import Observable


class Outcomes(Observable):
    """Outcomes that exclude each other. From shots, each feature is the share that show it."""

    def sampled(self, light: Light, shots: int, seeds: Sequence[int]) -> np.ndarray:
        chances = self.exact(light)
        chances /= np.maximum(chances.sum(axis=1, keepdims=True), 1)
        shares = np.empty_like(chances)
        for row, seed in enumerate(seeds):
            # The last outcome takes whatever chance is left: that of all the unlisted ones.
            counts = np.random.default_rng(seed).multinomial(shots, np.append(chances[row], 0))
            shares[row] = counts[:-1] / shots
        return shares


class CountPatterns(Outcomes):
    """Patterns of photon numbers by rising total, gathered into the classes that `name` gives."""

    def __init__(self, modes: int, max_photons: int, max_per_mode: int | None) -> None:
        _check_size(math.comb(modes + max_photons, modes))
        patterns = []
        for total in range(max_photons + 1):
            for places in combinations_with_replacement(range(modes), total):
                patterns.append(np.bincount(np.array(places, int), minlength=modes))
        self.patterns = np.array(patterns)
        if max_per_mode is not None:
            self.patterns = self.patterns[self.patterns.max(axis=1) <= max_per_mode]
        classes: dict[str, list[int]] = {}
        for place, pattern in enumerate(self.patterns.tolist()):
            classes.setdefault(self.name(pattern), []).append(place)
        self.names = list(classes)
        self._order = np.concatenate(list(classes.values()))
        self._starts = np.cumsum([0, *map(len, classes.values())])[:-1]

    def name(self, pattern: list[int]) -> str:
        return f"P({_listed(pattern)})"

    def exact(self, light: Light) -> np.ndarray:
        chances = light.probabilities(self.patterns[self._order])
        if len(self.names) == len(self.patterns):
            return chances
        return np.add.reduceat(chances, self._starts, axis=1)


class Orbits(CountPatterns):
    def name(self, pattern: list[int]) -> str:
        return f"orbit({_listed(sorted(filter(None, pattern), reverse=True))})"


class Events(CountPatterns):
    def name(self, pattern: list[int]) -> str:
        return f"event({sum(pattern)})"


class ClickPatterns(Outcomes):
    """Patterns of clicks, by rising number of clicks."""

    def __init__(self, modes: int, max_clicks: int) -> None:
        _check_size(sum(math.comb(modes, clicks) for clicks in range(min(modes, max_clicks) + 1)))
        self.patterns = click_patterns(modes, max_clicks)
        self.names = [f"clicks({_listed(pattern)})" for pattern in self.patterns.astype(int)]

    def exact(self, light: Light) -> np.ndarray:
        return click_probabilities(light, self.patterns)


def _listed(numbers: Iterable[int]) -> str:
    return ",".join(map(str, numbers))


def _check_size(patterns: int) -> None:
    if patterns > limits.FEATURE_PATTERNS:
        raise LimitError(
            f"The features need {patterns:,} patterns; the limit is {limits.FEATURE_PATTERNS:,}. "
            "Lower max_photons."
        )
