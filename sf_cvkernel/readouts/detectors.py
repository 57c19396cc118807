"""The detectors that see photons: counters, threshold detectors, and the swap test's parity."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from .. import limits
from ..checks import one_of
from ..circuit.template import CLICK, Template
from ..errors import LimitError, SettingsError
from .base import Detector, Readout
from .counting import PARITY, AllArrive, Coincidences, Corrected, undone
from .experiment import (
    Experiment,
    as_pair_circuit,
    gives_extra_photons,
    keeps_every_photon,
    refusal,
    refuse_distinguishable_photons,
    swap_test,
    wants_every_photon,
    with_loss,
)
from .homodyne import Homodyne


@dataclass(frozen=True)
class Counts(Detector):
    """Photon-number detectors: the share of shots that show the readout pattern.

    Parameters
    ----------
    efficiency
        The chance that a photon is seen. Unless it is corrected, it defines another kernel.
    corrected
        Undo that loss without bias, at the price of a larger error.
    coincidences
        Keep only the shots that show as many photons as the pattern has. `shots` counts those.

    Examples
    --------
    >>> from sf_cvkernel import CVKernel
    >>> kernel = CVKernel("coherent", readout=Counts(0.5, corrected=True), shots=10_000)
    >>> kernel.expectation([[0.0]], [[1.0]]).round(3), kernel.standard_error([[0]], [[1]]).round(4)
    (array([[0.368]]), array([[0.0093]]))
    """

    name: ClassVar[str] = "counts"
    corrected: bool = False
    coincidences: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.corrected and self.coincidences:
            raise SettingsError("corrected and coincidences both undo loss. Choose one of them.")

    def experiment(self, template: Template) -> Experiment:
        ideal = super().experiment(template)
        if self.efficiency == 1 and not self.coincidences:
            return ideal
        pair = as_pair_circuit(template, self.name)
        if self.coincidences and (CLICK in pair.pattern or not any(pair.pattern)):
            raise SettingsError(
                f"{template.circuit.source}: coincidences need a pattern of photon numbers that is "
                "not the vacuum, as number states at the inputs or MeasureFock(select=...) give."
            )

        if keeps_every_photon(pair):  # Then loss can only spoil the shot.
            chance = self.efficiency ** sum(pair.pattern)
            if self.coincidences:
                return ideal
            if self.corrected:
                return replace(ideal, statistics=AllArrive(chance))
            ((_, lossless),) = ideal.terms
            return Experiment(((chance, lossless),))
        if self.corrected:
            statistics = Corrected(pair.pattern, self.efficiency, pair.network.is_gaussian)
            return replace(ideal, observed=pair, statistics=statistics)
        lossy = with_loss(pair, self.efficiency)
        if self.coincidences:
            return Experiment(observed=lossy, statistics=Coincidences(pair.pattern))
        return Experiment.of(lossy, is_faithful=False)

    def shot_values(self, counts: np.ndarray, pattern: Sequence[int]) -> np.ndarray:
        if self.corrected:
            detectors = zip(np.transpose(counts), pattern, strict=True)
            return np.prod([undone(n, wanted, self.efficiency) for n, wanted in detectors], axis=0)
        values = super().shot_values(counts, pattern)
        if self.coincidences:
            values[np.sum(counts, axis=1) != sum(pattern)] = np.nan
        return values


@dataclass(frozen=True)
class Clicks(Detector):
    """Threshold detectors. Their faults are not corrected, so they define another kernel.

    They can look for single photons where no gate adds any: N clicks then mean N lone photons.

    Parameters
    ----------
    efficiency
        The chance that a photon is seen.
    dark_counts
        The mean number of dark counts, for each detector and shot.

    Examples
    --------
    >>> from sf_cvkernel import CVKernel
    >>> kernel = CVKernel("coherent", readout=Clicks(efficiency=0.5, dark_counts=0.01))
    >>> kernel.expectation([[0.0], [1.0]]).round(3)
    array([[0.99, 0.6 ],
           [0.6 , 0.99]])
    """

    name: ClassVar[str] = "clicks"
    dark_counts: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (isinstance(self.dark_counts, Real) and 0 <= self.dark_counts <= 1):
            raise SettingsError(
                "dark_counts is a mean number for each shot, in [0, 1], "
                f"but is {self.dark_counts!r}."
            )

    def experiment(self, template: Template) -> Experiment:
        pair = as_pair_circuit(template, self.name)
        if max(pair.pattern) > 0:
            if max(pair.pattern) > 1 or not wants_every_photon(pair):
                problem = "cannot tell photon numbers apart, but the circuit is projected on some"
                raise refusal(pair, self.name, problem)
            if not (self.dark_counts or any(map(gives_extra_photons, pair.network.gates))):
                return Counts(self.efficiency).experiment(template)
            clicks = replace(pair, pattern=tuple(CLICK * bool(n) for n in pair.pattern))
            return replace(self.experiment(clicks), is_faithful=False)
        if self.efficiency < 1:
            template = with_loss(pair, self.efficiency)
        is_faithful = self.efficiency == 1 and not self.dark_counts
        return Experiment(tuple(self._with_dark_counts(template)), is_faithful)

    def shot_values(self, counts: np.ndarray, pattern: Sequence[int]) -> np.ndarray:
        return super().shot_values(counts, [CLICK * bool(photons) for photons in pattern])

    def _with_dark_counts(self, template: Template) -> Iterator[tuple[float, Template]]:
        """Detectors in the dark must stay quiet. One that must click may do so with no light."""
        if not self.dark_counts:
            yield 1.0, template
            return
        if template.pattern.count(CLICK) > limits.CLICKS // 2:
            raise LimitError(
                f"With dark counts, a readout may select {limits.CLICKS // 2} clicks at most."
            )
        quiet = math.exp(-self.dark_counts)
        ways = {CLICK: [(1.0, CLICK), (1 - quiet, 0)], 0: [(quiet, 0)]}
        for case in product(*(ways[wanted] for wanted in template.pattern)):
            weights, pattern = zip(*case, strict=True)
            yield math.prod(weights), replace(template, pattern=pattern)


@dataclass(frozen=True)
class Parity(Detector):
    """The swap test: two states meet on balanced beam splitters.

    The mean photon-number parity of the difference ports is tr ρρ′, for mixed states too.
    An estimate can be negative.

    Parameters
    ----------
    efficiency
        The chance that a photon is seen. Uncorrected, it gives the overlap of the lossy states.
    corrected
        Undo that loss without bias, at the price of a larger error.
    """

    name: ClassVar[str] = "parity"
    test: ClassVar[str] = "the swap test"
    corrected: bool = False

    def experiment(self, template: Template) -> Experiment:
        if template.is_pair:
            raise refusal(template, self.name, "needs a feature map, but this is a pair circuit")
        refuse_distinguishable_photons(template)
        if self.efficiency == 1:
            return Experiment.of(template)
        if not self.corrected:  # Equal losses pass through a beam splitter.
            return Experiment.of(with_loss(template, self.efficiency), is_faithful=False)
        test = swap_test(template)
        signs = (PARITY,) * len(test.pattern)
        statistics = Corrected(signs, self.efficiency, test.network.is_gaussian)
        return replace(Experiment.of(template), observed=test, statistics=statistics)

    def variance(self, truth: np.ndarray, shots: float) -> np.ndarray:
        return 4 * super().variance((1 + truth) / 2, shots)

    def estimate(self, truth: np.ndarray, shots: float, keys: np.ndarray) -> np.ndarray:
        return 2 * super().estimate((1 + truth) / 2, shots, keys) - 1

    def shot_values(self, counts: np.ndarray, pattern: Sequence[int]) -> np.ndarray:
        efficiency = self.efficiency if self.corrected else 1.0
        return undone(np.sum(counts, axis=1), PARITY, efficiency)


READOUTS: dict[str, type[Readout]] = {
    readout.name: readout for readout in (Counts, Clicks, Parity, Homodyne)
}


def find_readout(readout: Any) -> Readout | None:
    """The readout that a user named or passed; None for "exact"."""
    if isinstance(readout, Readout):
        return readout
    if one_of(readout, "readout", ["exact", *READOUTS]) == "exact":
        return None
    return READOUTS[readout]()
