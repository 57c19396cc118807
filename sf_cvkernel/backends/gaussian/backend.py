"""The batched Gaussian simulator, and its extension to number states at the inputs."""

from collections.abc import Sequence

import numpy as np

from ... import limits
from ...circuit.batch import Batch
from ...circuit.expressions import Uses
from ...circuit.network import Network
from ...circuit.primitives import GAUSSIAN, Gate
from ...errors import BackendError, LimitError
from ...states import GaussianStates
from ...states.gaussian import pack
from ...states.loops.lanes import padded, scratch
from ..base import Accuracy, Backend, Side, Simulation
from . import loop as gaussian_loop
from .tape import Tape, record

_WORST_CONDITION = 1e18
"""A root with this `condition` has lost 1e-7 to rounding. Squeezing by r = 10.7 reaches it."""


class GaussianBackend(Backend):
    """Means and covariances: exact for Gaussian circuits."""

    name = "gaussian"
    primitives = GAUSSIAN | {"herald_q"}
    is_costly = False

    def runs(self, gate: Gate) -> bool:
        return gate.is_gaussian or gate.name == "herald_q"

    def simulate(self, network: Network, batch: Batch, accuracy: Accuracy) -> Simulation:
        states, _ = propagate(network, batch)
        return Simulation(conditioned(states, network, batch))

    def cost(self, sides: Sequence[Side], pairs: int, accuracy: Accuracy) -> float | None:
        """A pair takes one elimination of its covariance, unless the data move only the means."""
        seconds, per_pair = 0.0, 0.0
        for network, batch in sides:
            if not self.can_run(network):
                return None
            size = 2 * len(network.outputs)
            seconds += 2e-9 * batch.size * (size + 1) * (len(network.gates) + size**2)
            is_shared = not any(g.uses & Uses.DATA for g in network.gates if g.name != "displace")
            per_pair = max(per_pair, 0.1e-9 * size if is_shared else 0.025e-9 * (size + 2) ** 3)
        return seconds + pairs * (1e-9 + per_pair)


def propagate(
    network: Network, batch: Batch, inputs: tuple[int, ...] = ()
) -> tuple[GaussianStates, np.ndarray]:
    """Send vacuum through the network's Gaussian gates.

    Returns
    -------
    states
        The heralded quadratures, not yet conditioned on, and then the outputs.
    response : (2·inputs, rows, n or 1)
        The change of each row's mean with the q and p of each wire in `inputs`.
    """
    modes = len(network.outputs) + sum(gate.name == "herald_q" for gate in network.gates)
    if modes > limits.CONNECTED_MODES:
        raise LimitError(f"The circuit joins {modes} modes; the limit is {limits.CONNECTED_MODES}.")
    tape = record(network, inputs)
    varying = pack([values[None] for values in batch.all(tape.varying)], batch.size)
    if tape.is_shared:
        mean, _, _ = _run(tape, varying, means_only=True)
        _, root, response = _run(tape, np.ascontiguousarray(varying[:, :1]))
    else:
        mean, root, response = _run(tape, varying)
    states = GaussianStates(mean, root)
    if not (states.condition <= _WORST_CONDITION and np.abs(mean).max(initial=0) < 1e150):
        raise BackendError(
            "The circuit squeezes or displaces too strongly for double precision: "
            "the limit is about 90 dB in all."
        )
    return states, response


def _run(tape: Tape, varying: np.ndarray, means_only: bool = False) -> list[np.ndarray]:
    count, rows = varying.shape[1], tape.rows
    noises, inputs = (
        (tape.noises[:0], tape.inputs[:0]) if means_only else (tape.noises, tape.inputs)
    )
    shapes = [(rows,), (0 if means_only else rows, rows), (len(inputs), rows)]
    registers = 1 + rows * (1 + len(noises)) + len(tape.constants) + len(varying) + len(tape.ends)
    limits.require_memory(
        32 * padded(count) * rows * (1 + shapes[1][0] + len(inputs)) + 256 * registers,
        f"Simulating {count} states of {rows // 2} modes",
        "Use fewer rows at a time.",
    )
    results = [
        np.empty((rows * height, padded(count))) for height in (1, shapes[1][0], len(inputs))
    ]
    gaussian_loop.run(
        tape.constants, varying, tape.ends, tape.terms, tape.mean, noises, inputs,
        scratch(registers), *results,
    )  # fmt: skip
    return [r[:, :count].reshape(*shape, count) for r, shape in zip(results, shapes, strict=True)]


def conditioned(states: GaussianStates, network: Network, batch: Batch) -> GaussianStates:
    """The outputs, given that the leading quadratures show the network's heralded values."""
    heralds = [gate.args[0] for gate in network.gates if gate.name == "herald_q"]
    mean, root = states.mean, states.root
    for value in batch.all(heralds):
        mean = mean[1:] + root[1:, 0] * ((value - mean[0]) / root[0, 0])
        root = root[1:, 1:]
    return GaussianStates(mean, root) if heralds else states
