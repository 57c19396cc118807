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
from ...engine.light import Light
from ...engine.outcomes import draw_shots
from ...errors import CircuitError
from ...readouts import Homodyne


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
        template = template.folded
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
        batch = self._batch(xi.ravel(), xj.ravel())
        angle, gain = batch.all([self.splitter.args[0], self.feedforward.args[1]])
        return np.cos(angle).reshape(xi.shape) ** 2, (gain + np.zeros(xi.size)).reshape(xi.shape)

    def covariance(self, xi: float, xj: float) -> np.ndarray:
        """The output's covariance matrix, after the feedforward."""
        return self.detected_covariances(xi, np.array([xj]), is_optical=True)[0, :2, :2]

    def detected_covariances(self, xi: float, xj: np.ndarray, is_optical: bool) -> np.ndarray:
        """Of the output's q and p and the ancilla's measured quadrature, as (len(xj), 3, 3)."""
        batch = self._batch(np.full(len(xj), xi), xj)
        states = Light(self._detected(0, is_optical), batch, Accuracy()).gaussian()
        return np.broadcast_to(states.covariance[:3, :3], (3, 3, len(xj))).transpose(2, 0, 1)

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
        values = Substitution({placeholder("xi"): float(xi), placeholder("xj"): float(xj)})
        light = Light(self._detected(angle, is_optical).map(values), Batch({}, 1), Accuracy())
        return draw_shots(light, ["q", "q"], count, generator)

    def _detected(self, angle: float, is_optical: bool) -> Network:
        """What reaches the output's detector and the ancilla's, turned so that each measures q."""
        ancilla, output = self.feedforward.wires
        gates = self.template.network.gates
        if not is_optical:
            gates = gates[:-1]
        return Network((*gates, gate("rotate", output, -angle)), (output, ancilla))

    def _batch(self, xi: np.ndarray, xj: np.ndarray) -> Batch:
        def describe(index: int) -> str:
            return f"xi = {xi[index]:.4g} and xj = {xj[index]:.4g}"

        data = {placeholder("xi"): xi, placeholder("xj"): xj}
        batch = self.template.batch_of(data, len(xi), describe)
        self.template.lowered.check(batch)
        return batch
