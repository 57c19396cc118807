"""The homodyne readout: Gaussian tomography of one mode, and from it the vacuum probability.

For a state with mean μ and covariance V, that is 2 exp(-μᵀS⁻¹μ/2) / √det S, with S = V + 1
(Anai et al.). A detector of efficiency η sees √η μ and ηV + 1 - η. So dividing its samples by √η
gives the state's own, with added noise of variance (1 - η)/η.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..circuit.template import Template
from ..states import GaussianStates, States
from ..states.packing import spread
from . import shot_loops
from .base import Detector
from .experiment import Experiment, as_pair_circuit, refusal, with_loss
from .tomogram.gaussian_fit import curvature_error, log_overlap_slopes, middle_slope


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
        if not isinstance(states, GaussianStates):
            states = GaussianStates.from_covariance(*states.moments())
        root = np.ascontiguousarray(spread(states.root, len(states)))
        truth = np.empty((4, len(states)))
        shot_loops.principal_axes(np.ascontiguousarray(states.mean), root, truth)
        return truth

    def expectation(self, truth: np.ndarray) -> np.ndarray:
        widths = truth[2:] + 1
        distance = (truth[:2] ** 2 / widths).sum(axis=0)
        return 2 * np.exp(-distance / 2) / np.sqrt(widths.prod(axis=0))

    def variance(self, truth: np.ndarray, shots: float) -> np.ndarray:
        """The errors of three means and three variances, carried through the fit.

        The middle angle measures q + tp, whose variance D gives Vqp = (D - Vq - t²Vp)/2t. Its
        mean is one more than the fit needs, which lowers the errors of q and p.
        """
        q, p, vq, vp = truth
        (by_q, by_p, by_vq, by_vp, by_vqp), determinant = log_overlap_slopes((q, p, vq, vp, 0.0))
        t = middle_slope(vq, vp)
        # What q and tp add to D, with the detector's noise.
        from_q, from_p = vq + self._noise, t**2 * (vp + self._noise)
        middle = from_q + from_p

        of_means = by_q**2 * from_q + (by_p / t) ** 2 * from_p
        of_means -= (by_q * from_q + by_p / t * from_p) ** 2 / (2 * middle)
        by_middle = by_vqp / (2 * t)
        of_variances = (by_middle * middle) ** 2
        of_variances += ((by_vq - by_middle) * from_q) ** 2
        of_variances += ((by_vp / t**2 - by_middle) * from_p) ** 2
        vqp_variance = (middle**2 + from_q**2 + from_p**2) / (2 * t**2 * (shots - 1))
        curvature = curvature_error(vq, vp, vqp_variance, determinant)
        relative = of_means / shots + 2 * of_variances / (shots - 1) + curvature**2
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
