"""Figures 1 and 2 of Ghobadi, "Nonclassical Kernels in Continuous Variable Systems".

Every number comes from the bundled circuits. The text gives no settings for its figures, so
the squeezing, the transmissivities and the ranges here are ours.
"""

import numpy as np

from ..analysis import loss_threshold, sensitivity, witness
from ..kernels import CVKernel
from .tables import ResultTable, stacked

SQUEEZING = 0.5
TRANSMISSIVITIES = (1.0, 0.8, 0.6, 0.4)
SQUEEZED, PHOTON, COHERENT = "squeezed", "single photon", "coherent"

_DISTANCES = np.arange(151) / 50
_SWEEP = np.arange(101) / 100


def reproduce() -> dict[str, ResultTable]:
    """The tables behind both figures, and the loss that each probe's witness survives."""
    probes = {
        SQUEEZED: CVKernel("displaced_squeezed", {"r": SQUEEZING}),
        PHOTON: CVKernel("displaced_photon"),
        COHERENT: CVKernel("coherent"),
    }
    profiles, sensitivities, thresholds = [], [], []
    for probe, kernel in probes.items():
        values = [sensitivity(kernel, transmissivity=eta).value for eta in _SWEEP]
        sensitivities.append({"probe": probe, "transmissivity": _SWEEP, "sensitivity": values})
        if probe != COHERENT:
            profiles += [_profile(probe, kernel, eta) for eta in TRANSMISSIVITIES]
            thresholds.append({"probe": probe, "least_transmissivity": loss_threshold(kernel)})
    return {
        "figure_1": stacked(profiles),
        "figure_2": stacked(sensitivities),
        "thresholds": stacked(thresholds),
    }


def _profile(probe: str, kernel: CVKernel, eta: float) -> dict[str, object]:
    """Kernel and witness along the first column, which is the squeezed quadrature."""
    found = witness(kernel, [[0, 0]], np.outer(_DISTANCES, [1, 0]), transmissivity=eta)
    return {
        "probe": probe,
        "transmissivity": eta,
        "distance": _DISTANCES,
        "kernel": found.kernel[0],
        "witness": found.values[0],
        "detected": found.detected[0].astype(int),
    }
