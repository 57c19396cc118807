"""MerLin: photons in an interferometer, for all rows at once.

Its circuits are built outside the timed call, to the peer's advantage.
"""

from functools import cache

import merlin
import numpy as np
import perceval
import torch
from merlin.pcvl_pytorch.locirc_to_tensor import CircuitConverter

from . import overlaps

_MOST_FOR_AMPLITUDES = 4
"""With more photons, or with loss, permanents of its unitaries are quicker."""


@cache
def _circuit(workload):
    """The circuit, and the matrix that takes a row to its input phases."""
    circuit, inputs = perceval.Circuit(workload.modes), []
    for name, args, modes in workload.lines:
        if name == "Rgate":
            ((factor, parameter, column),) = args[0].terms
            if parameter is None:
                inputs.append(factor * np.eye(workload.columns)[column])
                label = f"x{len(inputs):03}"
            else:
                label = f"t{parameter:03}"
            circuit.add(modes[0], perceval.PS(perceval.P(label)))
        elif name == "BSgate":
            theta, phi = args
            circuit.add(modes[0], perceval.BS.Ry(2 * theta, phi_bl=-phi, phi_br=phi))
    return circuit, np.transpose(inputs)


@cache
def _layer(workload):
    circuit, phases = _circuit(workload)
    return merlin.QuantumLayer(
        input_size=phases.shape[1],
        circuit=circuit,
        input_state=workload.photons,
        input_parameters=["x"],
        trainable_parameters=["t"] if workload.theta else [],
        measurement_strategy=merlin.MeasurementStrategy.amplitudes(merlin.ComputationSpace.FOCK),
        dtype=torch.float64,
    )


@cache
def _converter(workload):
    return CircuitConverter(_circuit(workload)[0], ["x"], dtype=torch.float64)


def _phases(workload, X):
    return torch.from_numpy(X @ _circuit(workload)[1])


@torch.no_grad()
def gram(workload, X):
    if workload.names - {"LossChannel"} != {"Fock", "BSgate", "Rgate"}:
        raise NotImplementedError
    if workload.transmissivity == 1 and sum(workload.photons) <= _MOST_FOR_AMPLITUDES:
        return overlaps.fock(_layer(workload)(_phases(workload, X)).numpy(), pure=True)
    unitaries = _converter(workload).to_tensor(_phases(workload, X), batch_size=len(X)).numpy()
    return overlaps.permanents(
        unitaries[:, :, np.flatnonzero(workload.photons)], workload.transmissivity
    )


def gradient(workload, X, theta, weights):
    layer = _layer(workload)
    (phases,) = layer.parameters()
    phases.data, phases.grad = torch.from_numpy(theta), None
    (torch.from_numpy(weights) * overlaps.kets(layer(_phases(workload, X)))).sum().backward()
    return phases.grad.numpy()
