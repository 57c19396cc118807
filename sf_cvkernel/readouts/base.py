"""What every detector offers: the experiment to run, and the statistics of its estimate."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np

from .. import limits
from ..checks import positive_number, true_or_false, whole_number
from ..circuit.template import CLICK, Template
from ..errors import LimitError, SettingsError
from ..states import States
from . import shot_loops
from .experiment import Experiment, as_pair_circuit, has_distinguishable_photons


class Readout:
    """A way to estimate a kernel value. As it stands: the share of shots that show the pattern.

    Subclass it for a detector of your own. `experiment` says which circuits to simulate. That
    gives the *truth* of each setting, by default its probability, and the other methods turn the
    truth of many settings, along its last axes, into estimates.
    """

    name: ClassVar[str] = "custom"
    test: ClassVar[str] = "the inversion U†(xi) U(xj)"
    """How it compares two states of a feature map."""
    fewest_shots: ClassVar[int] = 1
    observes_beside_terms: ClassVar[bool] = False
    """Whether the truth is both the value of the experiment's terms and what `observe` gives."""

    def experiment(self, template: Template) -> Experiment:
        """What to simulate for this kernel. It refuses a circuit that the detector cannot read."""
        pair = as_pair_circuit(template, self.name)
        if has_distinguishable_photons(template):
            return Experiment.of(pair, is_faithful=template.is_pair)
        return Experiment.of(template)

    def observe(self, states: States) -> np.ndarray:
        """The truth as (..., settings), from the output states of an `Experiment.observed`."""
        raise NotImplementedError

    def expectation(self, truth: np.ndarray) -> np.ndarray:
        """What the estimate tends to with ever more shots."""
        return truth

    def variance(self, truth: np.ndarray, shots: float) -> np.ndarray:
        """The estimate's mean squared error."""
        return np.maximum(truth * (1 - truth), 0) / shots

    def estimate(self, truth: np.ndarray, shots: float, keys: np.ndarray) -> np.ndarray:
        """One run's estimate of each setting. Its random numbers must follow from its key alone."""
        result = np.empty(len(keys))
        shot_loops.frequencies(truth, keys, float(shots), result)
        return result

    def shot_values(self, counts: np.ndarray, pattern: Sequence[int]) -> np.ndarray:
        """What each real shot adds to the estimate, which is the mean of these values.

        Parameters
        ----------
        counts : (shots, modes)
            The photons that each detector showed.
        pattern : (modes,)
            The photon numbers that are wanted, or `CLICK` for any but zero.

        Returns
        -------
        (shots,)
            NaN for a shot that is discarded.
        """
        counts, wanted = np.asarray(counts), np.asarray(pattern)
        is_right = np.where(wanted == CLICK, counts > 0, counts == wanted)
        return is_right.all(axis=1).astype(float)

    def checked_shots(self, shots: Any) -> float:
        """A whole number of shots, or infinity. Anything else is refused."""
        if shots is None:
            raise SettingsError(
                f'The readout "{self.name}" needs shots: a whole number, or inf for the '
                "detector's exact expectation."
            )
        if shots != math.inf and whole_number(shots, "shots", self.fewest_shots) > limits.SHOTS:
            raise LimitError(f"shots may be {limits.SHOTS:.0e} at most, or inf.")
        return float(shots)


@dataclass(frozen=True)
class Detector(Readout):
    """A readout whose detectors see each photon with the chance `efficiency`."""

    efficiency: float = 1.0

    def __post_init__(self) -> None:
        positive_number(self.efficiency, "efficiency", 1)
        for option in fields(self):
            if isinstance(option.default, bool):
                true_or_false(getattr(self, option.name), option.name)
