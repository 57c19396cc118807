"""A gate's parameters from its records: both detectors' variances, and their covariance.

Neither κ nor the output alone tells the ancilla's squeezing from the loss before its detector.
The three moments of each record do.

For a record of N shots with the covariance matrix S, and the model's Σ, the matrix
log(S^(−1/2) Σ S^(−1/2)) is 0 up to noise. Its two diagonal entries have the variance 2/N and the
other 1/N. For d detectors, its mean is (d + 1)/2N times the identity.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...circuit import CircuitLike
from ...files import PathLike
from ...kernels import CVKernel
from ..fitting import CircuitFit, fit_parameters
from ..records import RecordFiles
from ..roles import RecordFormat
from .calibration import calibrate
from .induced_gate import InducedGate
from .settings import GateRun


def fit_run(
    settings: PathLike,
    circuit: CircuitLike = "measurement_induced",
    params: Mapping[str, complex] | None = None,
    free: Any = None,
    *,
    folder: PathLike | None = None,
    vacuum: RecordFiles | None = None,
    optical: bool = False,
    form: RecordFormat | None = None,
    as_recorded: bool = False,
) -> CircuitFit:
    """Fit the parameters of a measurement-induced gate to a run.

    The records are read as by `read_run`, whose keywords these are. The errors include the
    calibration's.

    Parameters
    ----------
    params
        The starting point, and the values of the parameters that are not fitted.
    free
        The parameters to fit, as for ``CVKernel(trainable=...)``. By default all.

    Examples
    --------
    >>> from sf_cvkernel.lab import Lattice, simulate_run
    >>> folder, lattice = getfixture("tmp_path"), Lattice(points=6)
    >>> settings = simulate_run(folder, params={"eta1": 0.6}, lattice=lattice, random_state=0)
    >>> fit = fit_run(settings, free=["r_ancilla", "eta1", "eta2"])
    >>> round(fit.values["eta1"], 1), fit.undetermined
    (0.6, ())
    """
    run = GateRun.find(settings, folder, vacuum)
    all_moments, calibration = calibrate(run, form or RecordFormat(), optical, as_recorded)
    values = run.lattice.grid[[moments.steps for moments in all_moments]]
    shots = np.concatenate([moments.shots for moments in all_moments])
    has_ancilla = np.concatenate([moments.has_ancilla for moments in all_moments])

    def residuals(kernel: CVKernel, shared: np.ndarray) -> np.ndarray:
        gate = InducedGate.of(kernel.template)
        states = gate.detected_covariances(run.lattice.low, values, optical)
        seen, expected = [], []
        for moments, state in zip(all_moments, states, strict=True):
            calibrated, phase = calibration.apply(moments, shared @ calibration.errors)
            seen.append(calibrated.covariances)
            expected.append(_at_angles(state, moments.angles + (phase or 0)))
        return _whitened(np.concatenate(seen), np.concatenate(expected), shots, has_ancilla)

    return fit_parameters(CVKernel(circuit, params), free, residuals, len(calibration.errors))


def _at_angles(state: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """From the covariance of (q, p, ancilla), those of the two detectors, as (angles, 2, 2)."""
    detectors = np.zeros((len(angles), 2, 3))
    detectors[:, 0, 0], detectors[:, 0, 1], detectors[:, 1, 2] = np.cos(angles), np.sin(angles), 1
    return detectors @ state @ detectors.transpose(0, 2, 1)


def _whitened(
    seen: np.ndarray, expected: np.ndarray, shots: np.ndarray, has_ancilla: np.ndarray
) -> np.ndarray:
    """Residuals of unit variance: three for each record, or one without the ancilla."""
    residuals = []
    for detectors, is_used in ((1, ~has_ancilla), (2, has_ancilla)):
        block = is_used, slice(detectors), slice(detectors)
        inverse_root = np.linalg.inv(np.linalg.cholesky(seen[block]))
        ratios, axes = np.linalg.eigh(
            inverse_root @ expected[block] @ inverse_root.transpose(0, 2, 1)
        )
        count = shots[is_used, None]
        logarithms = np.log(ratios) - (detectors + 1) / (2 * count)
        matrices = np.einsum("kac,kc,kbc->kab", axes, logarithms, axes)
        rows, columns = np.triu_indices(detectors)
        residuals.append(matrices[:, rows, columns] * np.sqrt(count / (1 + (rows == columns))))
    return np.concatenate(residuals, axis=None)
