"""MerLin: the amplitudes of photons in a lossless interferometer, for all rows at once."""

from functools import cache

import merlin
import perceval
import torch

from . import overlaps


@cache
def _layer(workload):
    """Built outside the timed call, to the peer's advantage."""
    circuit = perceval.Circuit(workload.modes)
    for name, args, modes in workload.lines:
        if name == "Rgate":
            circuit.add(modes[0], perceval.PS(perceval.P(f"x{args[0][1]}")))
        elif name == "BSgate":
            theta, phi = args
            circuit.add(modes[0], perceval.BS.Ry(2 * theta, phi_bl=-phi, phi_br=phi))
    return merlin.QuantumLayer(
        input_size=workload.columns,
        circuit=circuit,
        input_state=workload.photons,
        input_parameters=["x"],
        measurement_strategy=merlin.MeasurementStrategy.amplitudes(merlin.ComputationSpace.FOCK),
        dtype=torch.float64,
    )


@torch.no_grad()
def gram(workload, X):
    if workload.names != {"Fock", "BSgate", "Rgate"}:
        raise NotImplementedError
    return overlaps.fock(_layer(workload)(torch.from_numpy(X)).numpy(), pure=True)
