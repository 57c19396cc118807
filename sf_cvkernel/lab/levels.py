"""Loss and pure squeezing, from the levels that a homodyne detector measured.

Squeezing r, seen through a transmissivity η, has the variances V∓ = 1 − η + η e^{∓2r}. So

    η = (1 − V₋)(V₊ − 1) / (V₊ + V₋ − 2)    and    e^{2r} = (V₊ − 1) / (1 − V₋).
"""

import math
from numbers import Real
from typing import NamedTuple

from ..errors import DataError


class Source(NamedTuple):
    """A pure squeezed state, and the loss between it and the detector."""

    loss: float
    squeezing_db: float


def infer_loss(squeezing_db: float, antisqueezing_db: float) -> Source:
    """The source that gives these two levels, in decibels above the vacuum's.

    Phase noise and electronic noise count as loss.

    Examples
    --------
    >>> source = infer_loss(-4.8, 8.9)
    >>> round(source.loss, 3), round(source.squeezing_db, 2)
    (0.258, 10.05)
    """
    are_numbers = all(isinstance(level, Real) for level in (squeezing_db, antisqueezing_db))
    if not (are_numbers and -200 < squeezing_db < 0 < antisqueezing_db < 200):
        raise DataError(
            "The squeezing level must be below 0 dB and the antisqueezing level above it, "
            f"as in -4.8 and 8.9, but they are {squeezing_db!r} and {antisqueezing_db!r}."
        )
    if -squeezing_db > antisqueezing_db:
        raise DataError(
            f"Levels of {squeezing_db:g} and {antisqueezing_db:g} dB break the uncertainty "
            "principle. Check the vacuum level."
        )
    below = -math.expm1(squeezing_db * math.log(10) / 10)  # 1 − V₋
    above = math.expm1(antisqueezing_db * math.log(10) / 10)  # V₊ − 1
    if above <= below:
        raise DataError("The levels are too close to the vacuum's to tell the loss.")
    transmissivity = below * above / (above - below)
    return Source(loss=max(1 - transmissivity, 0.0), squeezing_db=10 * math.log10(above / below))
