"""MrMustard 1.0: all rows as one batch. It has no Kerr gate, so closing ones are applied here."""

from functools import reduce
from itertools import groupby
from operator import rshift

import numpy as np
from mrmustard import lab, settings

from . import overlaps

GATES = {
    "Sgate": lambda modes, r, phi: lab.Sgate(*modes, r, phi),
    "Dgate": lambda modes, r, phi: lab.Dgate(*modes, r * np.cos(phi), r * np.sin(phi)),
    "Rgate": lambda modes, phi: lab.Rgate(*modes, phi),
    "BSgate": lambda modes, theta, phi: lab.BSgate(tuple(modes), theta, phi),
    "LossChannel": lambda modes, transmissivity: lab.Attenuator(*modes, transmissivity),
}


def gram(workload, X):
    pure = "LossChannel" not in workload.names
    inputs = [
        lab.Number(k, n).to_bargmann() if n else lab.Vacuum(k)
        for k, n in enumerate(workload.photons)
    ]
    state = reduce(rshift, inputs)
    gates = list(overlaps.merged_displacements(workload.gates(X.T)))
    gaussian = [gate for gate in gates if gate[0] != "Kgate"]
    for is_mesh, run in groupby(gaussian, key=lambda gate: gate[0] == "BSgate"):
        parts = [GATES[name](modes, *args) for name, args, modes in run]
        for part in [reduce(rshift, parts)] if is_mesh else parts:
            state = _applied(state, part)
    if not workload.cutoff:
        covariances, means, _ = state.phase_space(0)
        scale = 2 / settings.HBAR
        return overlaps.gaussian(means.real * np.sqrt(scale), covariances.real * scale)
    array = state.fock_array((workload.cutoff,) * (workload.modes * (1 if pure else 2)))
    for _, (kappa,), (mode,) in (gate for gate in gates if gate[0] == "Kgate"):
        phases = np.exp(1j * np.outer(kappa, np.arange(workload.cutoff) ** 2))
        array = array * np.expand_dims(phases, [1 + k for k in range(workload.modes) if k != mode])
    return overlaps.fock(array, pure)


def _applied(state, part):
    """`>>` would take the outer product of two batches, so batched gates are zipped."""
    if not part.ansatz.batch_shape:
        return state >> part
    result = state.contract(part, mode="zip")
    if isinstance(state, lab.DM):
        result = result.contract(part.adjoint, mode="zip")
    return (lab.DM if isinstance(state, lab.DM) else lab.Ket).from_ansatz(
        result.modes, result.ansatz
    )
