"""DeepQuantum: all rows as one batch, in double precision."""

import deepquantum as dq
import numpy as np
import torch

from . import overlaps

METHODS = {"Sgate": "s", "Dgate": "d", "Rgate": "r", "BSgate": "bs", "Kgate": "k"}


def _double(values):
    return torch.tensor(values, dtype=torch.double)


def _gaussian_circuit(modes):
    return dq.QumodeCircuit(modes, "vac", cutoff=2, backend="gaussian")


@torch.no_grad()
def gram(workload, X):
    pure = "LossChannel" not in workload.names
    circuit = _gaussian_circuit(workload.modes)
    if workload.cutoff:
        start = [(1, workload.photons)]
        circuit = dq.QumodeCircuit(
            workload.modes, start, workload.cutoff, basis=False, den_mat=not pure
        )
    inputs = []
    for name, args, modes in overlaps.merged_displacements(workload.gates(X.T)):
        wires = modes if len(modes) > 1 else modes[0]
        if name == "LossChannel":
            circuit.loss_t(wires, _double(args[0]))
        elif name == "BSgate":
            circuit.bs(wires, _double(args))
        else:
            getattr(circuit, METHODS[name])(wires, encode=True)
            inputs += args
    result = circuit.to(torch.double)(_double(np.column_stack(np.broadcast_arrays(*inputs))))
    if workload.cutoff:
        return overlaps.fock(result.numpy(), pure)
    covariances, means = result
    return overlaps.gaussian(means[..., 0].numpy(), covariances.numpy())


@torch.no_grad()
def shots(count):
    """The ancilla's outcomes become the batch of a second circuit."""
    gate = _gaussian_circuit(2)
    gate.d(0, _double(np.hypot(0.5, 0.3)), _double(np.arctan2(0.3, 0.5)))
    gate.s(1, _double(1.15), _double(0.0))
    gate.bs([0, 1], _double([np.pi / 4, 0]))
    gate.homodyne_p(1)
    gate.to(torch.double)()
    outcomes = gate.measure_homodyne(count).reshape(-1, 1)
    correction = _gaussian_circuit(2)
    correction.z(0, encode=True)
    correction.to(torch.double)(outcomes, state=gate.state_measured)
    return correction.measure_homodyne(1, wires=0)[:, 1].numpy()
