"""Figures 1 and 2 of Ghobadi, "Nonclassical Kernels in Continuous Variable Systems".

Every number comes from the bundled circuits. The text gives no settings for its figures, so
the squeezing, the transmissivities and the ranges here are ours.
"""

from typing import Any

import numpy as np

from ..analysis import loss_threshold, sensitivity, witness
from ..kernels import CVKernel

Table = dict[str, np.ndarray]

SQUEEZING = 0.5
TRANSMISSIVITIES = (1.0, 0.8, 0.6, 0.4)
SQUEEZED, PHOTON, COHERENT = "squeezed", "single photon", "coherent"

_DISTANCES = np.arange(151) / 50
_SWEEP = np.arange(101) / 100


def reproduce() -> dict[str, Table]:
    """The tables behind both figures, and the loss that each probe's witness survives.

    >>> reproduce()["thresholds"]["least_transmissivity"].round(6)
    array([0. , 0.5])
    """
    nonclassical = {
        SQUEEZED: CVKernel("displaced_squeezed", {"r": SQUEEZING}),
        PHOTON: CVKernel("displaced_photon"),
    }
    probes = {**nonclassical, COHERENT: CVKernel("coherent")}
    profiles = [_profile(*probe, eta) for probe in nonclassical.items() for eta in TRANSMISSIVITIES]
    thresholds = [loss_threshold(kernel) for kernel in nonclassical.values()]
    return {
        "figure_1": _stacked(profiles),
        "figure_2": _stacked([_sensitivities(*probe) for probe in probes.items()]),
        "thresholds": _table(probe=list(nonclassical), least_transmissivity=thresholds),
    }


def _profile(probe: str, kernel: CVKernel, eta: float) -> Table:
    """Along the first column, which is the squeezed quadrature, as in the text."""
    found = witness(kernel, [[0, 0]], np.outer(_DISTANCES, [1, 0]), transmissivity=eta)
    return _table(
        probe=probe,
        transmissivity=eta,
        distance=_DISTANCES,
        kernel=found.kernel[0],
        witness=found.values[0],
        detected=found.detected[0].astype(int),
    )


def _sensitivities(probe: str, kernel: CVKernel) -> Table:
    values = [sensitivity(kernel, transmissivity=eta).value for eta in _SWEEP]
    return _table(probe=probe, transmissivity=_SWEEP, sensitivity=values)


def _table(**columns: Any) -> Table:
    return dict(zip(columns, np.broadcast_arrays(*columns.values()), strict=True))


def _stacked(tables: list[Table]) -> Table:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
