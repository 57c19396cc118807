"""Strawberry Fields: one engine run for each row, or for each shot."""

import numpy as np

from sf_cvkernel import sf

from . import overlaps


def _state(workload, row):
    program = sf.Program(workload.modes)
    with program.context as q:
        if workload.cutoff:  # One Ket keeps the simulation pure, which Fock(n) would not.
            ket = np.zeros((workload.cutoff,) * workload.modes, complex)
            ket[tuple(workload.photons)] = 1
            sf.ops.Ket(ket) | q
        for name, args, modes in overlaps.merged_displacements(workload.gates(row)):
            getattr(sf.ops, name)(*args) | [q[mode] for mode in modes]
    if workload.cutoff:
        return sf.Engine("fock", backend_options={"cutoff_dim": workload.cutoff}).run(program).state
    return sf.Engine("gaussian").run(program).state


def gram(workload, X):
    states = [_state(workload, row) for row in X]
    if not workload.cutoff:
        return overlaps.gaussian(
            np.array([s.means() for s in states]), np.array([s.cov() for s in states])
        )
    if states[0].is_pure:
        return overlaps.fock(np.array([state.ket() for state in states]), pure=True)
    return overlaps.fock(np.array([state.dm() for state in states]), pure=False)


def feedforward_program():
    program = sf.Program(2)
    with program.context as q:
        sf.ops.Coherent(np.hypot(0.5, 0.3), np.arctan2(0.3, 0.5)) | q[0]
        sf.ops.Squeezed(1.15) | q[1]
        sf.ops.BSgate(np.pi / 4, 0) | (q[0], q[1])
        sf.ops.MeasureP | q[1]
        sf.ops.Zgate(q[1].par) | q[0]
        sf.ops.MeasureP | q[0]
    return program


def shots(count):
    program = feedforward_program()
    return np.ravel([sf.Engine("gaussian").run(program).samples[0, 0] for _ in range(count)])
