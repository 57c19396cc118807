"""A homodyne detector's zero and unit, in which the vacuum has mean 0 and variance 1."""

from __future__ import annotations

import math
import sys
from typing import Any, NamedTuple

from ...checks import positive_number
from ...errors import SettingsError
from .inputs import checked_samples
from .samples import Samples


class Calibration(NamedTuple):
    """The zero and the unit. `error` is 1/√N if N samples of the vacuum gave them, and else 0."""

    zero: float
    unit: float
    error: float

    @classmethod
    def of(cls, hbar: float | None, vacuum: Any) -> Calibration:
        """From a record of the vacuum, or else from ħ."""
        if vacuum is not None:
            if hbar is not None:
                raise SettingsError("hbar and vacuum both set the samples' unit. Give only one.")
            blank = checked_samples(vacuum, "The vacuum record")
            return cls(blank.mean(), blank.std(ddof=1), 1 / math.sqrt(len(blank)))
        if hbar is None:  # Nobody has set sf.hbar unless Strawberry Fields is imported.
            hbar = getattr(sys.modules.get("strawberryfields"), "hbar", 2.0)
        return cls(0.0, math.sqrt(positive_number(hbar, "hbar") / 2), 0.0)

    def variants(self, samples: Samples) -> list[Samples]:
        """The samples with the zero, and then the unit, off by one standard error."""
        if not self.error:
            return []
        values = samples.values * math.sqrt(samples.efficiency)
        moved = values + self.error, values * (1 + self.error / math.sqrt(2))
        return [Samples(each, samples.angles[samples.group], samples.efficiency) for each in moved]
