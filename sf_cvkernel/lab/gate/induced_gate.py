"""A measurement-induced gate as the lab sees it: two knobs and two homodyne detectors.

The input meets a squeezed ancilla on a beam splitter of transmissivity T. One port's p is
measured and added, times the gain g, to the other's. With g = √((1 − T)/T) that squeezes the
input by T (Filip, Marek and Andersen's gate, as in Anai et al., Fig. 1c).
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...backends import Accuracy
from ...circuit.batch import Batch
from ...circuit.expressions import Substitution, placeholder
from ...circuit.network import Network
from ...circuit.primitives import Gate, gate
from ...circuit.template import Template
from ...engine.outcomes import draw_outcomes, gaussian_state
from ...errors import CircuitError
from ...readouts.detectors import Homodyne


@dataclass(frozen=True)
class InducedGate:
    """A pair circuit whose data set a beam splitter, and the gain of a closing feedforward to p.

    The feedforward's wires are the ancilla's and the output's, in that order.
    """

    template: Template
    splitter: Gate
    feedforward: Gate

    @classmethod
    def of(cls, template: Template) -> "InducedGate":
        """Find the two knobs, or refuse a circuit that has others."""
        *optics, last = template.network.gates or [gate("rotate", 0, 0)]
        knobs = [step for step in optics if step.uses]
        measured = [detection.wires for detection in template.lowered.detections]
        if not (
            template.is_pair
            and template.columns is None
            and [(step.name, step.args[1:]) for step in knobs] == [("split", (0,))]
            and (last.name, last.args[0], last.wires[1:]) == ("shift", 0, template.network.outputs)
            and last.wires[:1] in measured
        ):
            raise CircuitError(
                f"{template.circuit.source} is not a measurement-induced gate. In one, {{xi}} and "
                "{xj} set only the angle of one BSgate and the gain of a closing Zgate(g*q1), as "
                'in the bundled "measurement_induced".'
            )
        Homodyne().experiment(template)  # Refuses what is not Gaussian.
        return cls(template, knobs[0], last)

    @property
    def has_plain_optics(self) -> bool:
        """Whether there is only loss, an ancilla squeezed in q and a detector of its p."""
        ancilla, _ = self.feedforward.wires
        first, *_ = self.template.network.gates
        plain = [self.splitter, self.feedforward, gate("rotate", ancilla, -math.pi / 2)]
        if first.name == "squeeze":
            plain.append(gate("squeeze", ancilla, abs(first.args[0]), 0))
        others = [step for step in self.template.network.gates if step.name != "loss"]
        return len(others) == len(plain) and all(step in plain for step in others)

    def knobs(self, xi: ArrayLike, xj: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The transmissivity T and the gain g for each pair of values."""
        xi, xj = np.broadcast_arrays(xi, xj)
        batch = Batch(
            {placeholder("xi"): xi.ravel(), placeholder("xj"): xj.ravel()},
            xi.size,
            lambda k: f"xi = {xi.flat[k]:.4g} and xj = {xj.flat[k]:.4g}",
        )
        self.template.lowered.check(batch)
        angle, gain = batch.all([self.splitter.args[0], self.feedforward.args[1]])
        return np.cos(angle).reshape(xi.shape) ** 2, (gain + np.zeros(xi.size)).reshape(xi.shape)

    def covariance(self, xi: float, xj: float) -> np.ndarray:
        """The output's covariance matrix."""
        return gaussian_state(self._network(xi, xj)).covariance[..., 0]

    def shots(
        self,
        xi: float,
        xj: float,
        angle: float,
        count: int,
        generator: np.random.Generator,
        is_optical: bool,
    ) -> np.ndarray:
        """What the output's detector at this angle and the ancilla's record, as (2, count)."""
        ancilla, output = self.feedforward.wires
        gates = self._network(xi, xj).gates
        if not is_optical:
            gates = gates[:-1]
        network = Network((*gates, gate("rotate", output, -angle)), (output, ancilla))
        found = draw_outcomes(network, (), Batch({}, count), generator, Accuracy())
        return np.stack([found[output], found[ancilla]])

    def _network(self, xi: float, xj: float) -> Network:
        """The gates with these values filled in."""
        values = {placeholder("xi"): float(xi), placeholder("xj"): float(xj)}
        return self.template.network.map(Substitution(values))
