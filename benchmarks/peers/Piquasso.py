"""Piquasso: one run for each row. Its cutoff bounds the total photon number."""

import numpy as np
import piquasso as pq

from . import overlaps

GATES = {
    "Sgate": pq.Squeezing,
    "Dgate": pq.Displacement,
    "Rgate": pq.Phaseshifter,
    "BSgate": pq.Beamsplitter,
    "Kgate": pq.Kerr,
    "LossChannel": lambda transmissivity: pq.Attenuator(np.arccos(np.sqrt(transmissivity))),
}


def gram(workload, X):
    pure, photons = "LossChannel" not in workload.names, tuple(workload.photons)
    if not workload.cutoff:
        simulator, start = pq.GaussianSimulator(d=workload.modes), pq.Vacuum
    else:
        kind = pq.PureFockSimulator if pure else pq.FockSimulator
        simulator = kind(d=workload.modes, config=pq.Config(cutoff=workload.cutoff))

        def start():
            return pq.NumberState(photons) if pure else pq.DensityMatrix(ket=photons, bra=photons)

    def state(row):
        gates = overlaps.merged_displacements(workload.gates(row))
        steps = [GATES[name](*args).on_modes(*modes) for name, args, modes in gates]
        return simulator.execute(pq.Program([start(), *steps])).state

    states = [state(row) for row in X]
    if workload.cutoff:
        arrays = [s.state_vector if pure else s.density_matrix for s in states]
        return overlaps.fock(np.array(arrays), pure)
    means = np.array([s.xxpp_mean_vector for s in states])
    return overlaps.gaussian(means, np.array([s.xxpp_covariance_matrix for s in states]) / 2)
