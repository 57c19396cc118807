"""The homodyne readout: Gaussian tomography of one mode, and from it the vacuum probability.

For a state with mean μ and covariance V, that is 2 exp(-μᵀS⁻¹μ/2) / √det S, with S = V + 1
(Anai et al.). A detector of efficiency η sees √η μ and ηV + 1 - η. So dividing its samples by √η
gives the state's own, with added noise of variance (1 - η)/η.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..circuit.template import Template
from ..states import States
from . import shot_loops
from .axes import principal_axes
from .base import Detector
from .experiment import Experiment, as_pair_circuit, refusal, with_loss
from .tomogram import middle_slope, relative_variance


@dataclass(frozen=True)
class Homodyne(Detector):
    """Gaussian tomography at 0, π/4 and π/2, with `shots` at each angle.

    The angles count from the output's squeezed axis, as in Anai et al., who drop the phase
    shifts that the vacuum does not feel. The `truth` is a state's q, p, Vq and Vp on those axes.
    Past their 16 dB of antisqueezing, π/4 would bias the estimate, and a smaller angle is used.

    Parameters
    ----------
    efficiency
        The detector's transmissivity. Unless it is corrected, it defines another kernel.
    corrected
        Undo that loss, so that the estimate is of the circuit's own kernel, with a larger error.
    """

    name: ClassVar[str] = "homodyne"
    fewest_shots: ClassVar[int] = 3
    corrected: bool = False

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
        if self.efficiency == 1 or self.corrected:
            return Experiment.of(template, observed=pair)
        pair = with_loss(pair, self.efficiency)
        return Experiment.of(pair, is_faithful=False, observed=pair)

    def observe(self, states: States) -> np.ndarray:
        return principal_axes(states)

    def expectation(self, truth: np.ndarray) -> np.ndarray:
        widths = truth[2:] + 1
        distance = (truth[:2] ** 2 / widths).sum(axis=0)
        return 2 * np.exp(-distance / 2) / np.sqrt(widths.prod(axis=0))

    def variance(self, truth: np.ndarray, shots: float) -> np.ndarray:
        q, p, vq, vp = truth
        slope = middle_slope(vq, vp)
        angles = 0.0, np.arctan(slope), math.pi / 2
        between = (vq + slope**2 * vp) / (1 + slope**2)
        variances = [variance + self._noise for variance in (vq, between, vp)]
        relative = relative_variance((q, p, vq, vp, 0.0), angles, [shots] * 3, variances)
        return self.expectation(truth) ** 2 * relative

    def estimate(self, truth: np.ndarray, shots: float, keys: np.ndarray) -> np.ndarray:
        result = np.empty(len(keys))
        shot_loops.tomograms(truth, keys, float(shots), self._noise, result)
        return result

    @property
    def _noise(self) -> float:
        """The variance that the correction has to take off each quadrature."""
        if self.corrected:
            return 1 / self.efficiency - 1
        return 0.0
