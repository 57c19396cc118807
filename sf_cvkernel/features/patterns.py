"""Features that are the chances of outcomes: patterns of counts or clicks, orbits and events.

An orbit gathers the patterns that are permutations of each other. An event gathers those with the
same total, and with no more than so many photons in any mode. Both are from Schuld et al.,
"Measuring the similarity of graphs with a Gaussian boson sampler" (2020).
"""

from collections.abc import Callable, Iterable

import numpy as np

from ..engine.clicks import click_probabilities
from ..engine.light import Light
from ..readouts.patterns import click_patterns, count_patterns

OUTCOMES: dict[str, tuple[str, Callable[[list[int]], list[int]]]] = {
    "probabilities": ("P", list),
    "clicks": ("clicks", list),
    "orbits": ("orbit", lambda pattern: sorted(filter(None, pattern), reverse=True)),
    "events": ("event", lambda pattern: [sum(pattern)]),
}
"""For each kind, the stem of its features' names, and what it keeps of a pattern."""


class Outcomes:
    """The chances of outcomes that exclude each other, by rising total.

    Each is the sum over the patterns that give it, and has one of the `names`.
    """

    fewest_shots = 1

    def __init__(self, kind: str, modes: int, max_photons: int, max_per_mode: int) -> None:
        self._are_clicks = kind == "clicks"
        patterns = (click_patterns if self._are_clicks else count_patterns)(modes, max_photons)
        stem, outcome = OUTCOMES[kind]
        members: dict[str, list[np.ndarray]] = {}
        for pattern in patterns[patterns.max(axis=1) <= max_per_mode]:
            numbers = ",".join(map(str, outcome(pattern.tolist())))
            members.setdefault(f"{stem}({numbers})", []).append(pattern)
        self.names = list(members)
        self._patterns = np.concatenate(list(members.values()))
        self._starts = np.cumsum([0, *map(len, members.values())])[:-1]

    def exact(self, light: Light) -> np.ndarray:
        """The chances, as (n, F)."""
        if self._are_clicks:
            return click_probabilities(light, self._patterns)
        chances = light.probabilities(self._patterns)
        if len(self.names) == len(self._patterns):
            return chances
        return np.add.reduceat(chances, self._starts, axis=1)

    def sampled(
        self, light: Light, shots: int, generators: Iterable[np.random.Generator]
    ) -> np.ndarray:
        """The share of the shots that show each. Every state has its own generator."""
        chances = self.exact(light)
        chances /= np.maximum(chances.sum(axis=1, keepdims=True), 1)
        for row, generator in zip(chances, generators, strict=True):
            # The last outcome takes whatever chance is left: that of all the unlisted ones.
            row[:] = generator.multinomial(shots, np.append(row, 0))[:-1]
        return chances / shots
