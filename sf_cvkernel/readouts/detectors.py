"""The detectors that a kernel can be read out with, and the statistics of their estimates."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from .. import limits
from ..checks import positive_number
from ..circuit.template import CLICK, Template
from ..errors import LimitError, SettingsError, suggest
from ..states import States
from . import shot_loops
from .axes import principal_axes
from .base import Readout
from .experiment import Experiment, as_pair_circuit, refusal, with_loss
from .tomogram import middle_slope, relative_variance


@dataclass(frozen=True)
class Counts(Readout):
    """Ideal photon-number detectors: the share of shots that show the readout pattern."""

    name: ClassVar[str] = "counts"


@dataclass(frozen=True)
class Clicks(Readout):
    """Threshold detectors. Their faults are not corrected, so they define another kernel.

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
    efficiency: float = 1.0
    dark_counts: float = 0.0

    def __post_init__(self) -> None:
        positive_number(self.efficiency, "efficiency", 1)
        if not (isinstance(self.dark_counts, Real) and 0 <= self.dark_counts <= 1):
            raise SettingsError(
                "dark_counts is a mean number for each shot, in [0, 1], "
                f"but is {self.dark_counts!r}."
            )

    def experiment(self, template: Template) -> Experiment:
        pair = as_pair_circuit(template, self.name)
        if max(pair.pattern) > 0:
            problem = "cannot tell photon numbers apart, but the circuit is projected on some"
            raise refusal(pair, self.name, problem)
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
class Parity(Readout):
    """The swap test: two states meet on balanced beam splitters.

    The mean photon-number parity of the difference ports is tr ρρ′, for mixed states too.
    An estimate can be negative.
    """

    name: ClassVar[str] = "parity"

    def experiment(self, template: Template) -> Experiment:
        if template.is_pair:
            raise refusal(template, self.name, "needs a feature map, but this is a pair circuit")
        return Experiment.of(template)

    def variance(self, truth: np.ndarray, shots: float) -> np.ndarray:
        return 4 * super().variance((1 + truth) / 2, shots)

    def estimate(self, truth: np.ndarray, shots: float, keys: np.ndarray) -> np.ndarray:
        return 2 * super().estimate((1 + truth) / 2, shots, keys) - 1

    def shot_values(self, counts: np.ndarray, pattern: Sequence[int]) -> np.ndarray:
        return (-1.0) ** counts.sum(axis=1)


@dataclass(frozen=True)
class Homodyne(Readout):
    """Gaussian tomography at 0, π/4 and π/2, with `shots` at each angle.

    The angles count from the output's squeezed axis, as in Anai et al., who drop the phase
    shifts that the vacuum does not feel. The `truth` is a state's q, p, Vq and Vp on those axes.
    Past their 16 dB of antisqueezing, π/4 would bias the estimate, and a smaller angle is used.

    Parameters
    ----------
    efficiency
        The detector's transmissivity. It is not corrected, so it defines another kernel.
    """

    name: ClassVar[str] = "homodyne"
    fewest_shots: ClassVar[int] = 3
    efficiency: float = 1.0

    def __post_init__(self) -> None:
        positive_number(self.efficiency, "efficiency", 1)

    def experiment(self, template: Template) -> Experiment:
        pair = as_pair_circuit(template, self.name)
        network = pair.network.marginal(pair.network.outputs)
        for step in network.gates:
            if not (step.is_gaussian or step.name == "herald_q"):
                problem = f"is Gaussian tomography, but {step.origin} is not Gaussian"
                raise refusal(pair, self.name, problem)
        if len(network.outputs) > 1:
            problem = f"measures one output mode, but the circuit has {len(network.outputs)}"
            raise refusal(pair, self.name, problem)
        if any(pair.pattern):
            problem = "finds the vacuum probability, but the circuit selects photons"
            raise refusal(pair, self.name, problem)
        if self.efficiency == 1:
            return Experiment.of(template, observed=pair)
        pair = with_loss(pair, self.efficiency)
        return Experiment.of(pair, is_faithful=False, observed=pair)

    def observe(self, states: States, template: Template) -> np.ndarray:
        return principal_axes(states)

    def expectation(self, truth: np.ndarray) -> np.ndarray:
        widths = truth[2:] + 1
        distance = (truth[:2] ** 2 / widths).sum(axis=0)
        return 2 * np.exp(-distance / 2) / np.sqrt(widths.prod(axis=0))

    def variance(self, truth: np.ndarray, shots: float) -> np.ndarray:
        q, p, vq, vp = truth
        slope = middle_slope(vq, vp)
        angles = 0.0, np.arctan(slope), math.pi / 2
        variances = vq, (vq + slope**2 * vp) / (1 + slope**2), vp
        relative = relative_variance((q, p, vq, vp, 0.0), angles, [shots] * 3, variances)
        return self.expectation(truth) ** 2 * relative

    def estimate(self, truth: np.ndarray, shots: float, keys: np.ndarray) -> np.ndarray:
        result = np.empty(len(keys))
        shot_loops.tomograms(truth, keys, float(shots), result)
        return result


READOUTS: dict[str, type[Readout]] = {
    readout.name: readout for readout in (Counts, Clicks, Parity, Homodyne)
}


def find_readout(readout: Any) -> Readout | None:
    """The readout that a user named or passed; None for "exact"."""
    if isinstance(readout, Readout):
        return readout
    names = ["exact", *READOUTS]
    if not (isinstance(readout, str) and readout in names):
        raise SettingsError(f"There is no readout {readout!r}. {suggest(str(readout), names)}")
    if readout == "exact":
        return None
    return READOUTS[readout]()
