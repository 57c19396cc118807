"""What a simulation may drop, and how much memory it may take.

Errors add, since no later gate or channel can bring two states further apart. Projecting away
probability w moves a state, and so any overlap with it, by √w at most (the gentle measurement
lemma: Winter, IEEE Trans. Inf. Theory 45, 2481 (1999)). Leaving a part of weight w out of a
mixture moves it by only w. Heralds of chance p then magnify these by 1/√p and 1/p.
"""

import math
from dataclasses import dataclass

import numpy as np

from ... import limits
from ...errors import LimitError

CHUNK_ENTRIES = 2**22
"""The most complex numbers in one array, unless a single row needs more."""

_MOMENT_ROOM = 16
"""The lightest kets of a mixture hold the most photons, so they count for more in its moments."""

_SLOPE_ROOM = 1e4
"""For gradients, kets that are left out weigh at most this times what a projection drops."""


class ChunkTooLarge(Exception):
    """The same work should be done on fewer rows at a time. It carries their number."""


@dataclass(frozen=True)
class Ceiling:
    """The most photons on each wire, and on all together, that are of any interest."""

    each: dict[int, int]
    total: int

    def headroom(self, wires: tuple[int, ...], basis: np.ndarray) -> np.ndarray:
        """The photons (D, W) that each wire of each state could still gain."""
        on_wire = np.array([self.each[wire] for wire in wires], np.int64) - basis
        return np.minimum(on_wire, self.total - basis.sum(axis=1, keepdims=True))


@dataclass
class ErrorBudget:
    """An account of the error. What one step does not spend is left for those after it.

    Attributes
    ----------
    remaining
        The distance by which the state, before heralds magnify it, may still be moved.
    steps
        About how many steps have yet to draw on it. A wrong count costs only time.
    chance
        The least chance of all heralds together that the account allows for.
    keeps_slopes
        Whether gradients will follow. A part of weight w can have a slope of √w.
    ceiling
        Only on the way back of a gradient: the states beyond it are dropped for free.
    """

    remaining: float
    steps: int = 1
    chance: float = 1.0
    keeps_slopes: bool = False
    ceiling: Ceiling | None = None

    @property
    def amplitude(self) -> float:
        """The norm that the next truncation may project away. It never takes all that is left."""
        return self.remaining / (max(self.steps, 0) + 1)

    @property
    def weight(self) -> float:
        """The weight that it may leave out of a mixture."""
        weight = self.amplitude * math.sqrt(self.chance) / _MOMENT_ROOM
        if self.keeps_slopes:
            return min(weight, _SLOPE_ROOM * self.amplitude**2)
        return weight

    def project(self, probability: float) -> None:
        """Pay for projecting this probability away."""
        self.remaining -= min(math.sqrt(probability), self.amplitude)

    def leave_out(self, weight: float) -> None:
        """Pay for leaving this weight out of a mixture."""
        self.remaining -= min(weight, self.weight) / math.sqrt(self.chance)

    def reserve(self, entries: int, rows: int) -> None:
        """Check an array's size, in complex entries for each of its rows, before it is made."""
        if entries * rows <= CHUNK_ENTRIES:
            return
        if rows > 1 and self.ceiling is None:
            raise ChunkTooLarge(max(1, CHUNK_ENTRIES // (3 * entries)))
        advice = "Use weaker gates, fewer connected modes, or less loss."
        if entries > limits.FOCK_ENTRIES:
            raise LimitError(
                f"one state needs {16 * entries / 1e9:.3g} GB of memory in the Fock basis, and "
                f"the limit is {16 * limits.FOCK_ENTRIES / 1e9:.3g} GB. {advice}"
            )
        limits.require_memory(64 * entries * rows, "one state in the Fock basis", advice)


def reserve_basis(size: int) -> None:
    """Check the number of basis states before they are listed."""
    if size > limits.FOCK_BASIS:
        raise LimitError(
            f"the state spreads over {size:,} number states, too many to fit in memory; the limit "
            f"is {limits.FOCK_BASIS:,}. Use weaker gates or fewer connected modes."
        )


def too_many_levels() -> LimitError:
    return LimitError(
        f"the state needs more than {limits.FOCK_LEVELS} Fock levels in one mode, which is the "
        "limit. Use weaker gates or scale the data down."
    )


SIZES = np.unique([4, 6, 8, 12, *(k << shift for k in (4, 5, 6, 7) for shift in range(2, 12))])
SIZES = SIZES[SIZES <= limits.FOCK_LEVELS]
"""The sizes of working spaces. There are few, so that their spectra can be kept."""


def sizes_from(least: float) -> list[int]:
    """The sizes to try in turn, given a guess at the least that will do."""
    return SIZES[np.searchsorted(SIZES, least) :].tolist()


def top_band(size: np.ndarray | int) -> np.ndarray:
    """How many of a working space's last levels must stay empty, to show that it was enough."""
    return np.maximum(size // 16, 2)
