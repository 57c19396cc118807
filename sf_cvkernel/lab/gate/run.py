"""After the lab: a measured kernel from a table of settings and the records that it names."""

import math

import numpy as np

from ...errors import DataError
from ...files import PathLike
from ..measured import MeasuredKernel
from ..records import RecordFiles
from ..roles import RecordFormat
from .calibration import RunCalibration, calibrate
from .moments import DetectorMoments
from .settings import GateRun


def read_run(
    settings: PathLike,
    folder: PathLike | None = None,
    *,
    vacuum: RecordFiles | None = None,
    optical: bool = False,
    form: RecordFormat | None = None,
    as_recorded: bool = False,
) -> MeasuredKernel:
    """Calibrate each record, do the feedforward, and find the kernel by Gaussian tomography.

    The records are first tested against what the optics must give. A delay between the
    detectors, an offset of the phase and a wrong shot-noise level are measured and corrected,
    and listed in the kernel's `corrections`. Other mistakes are refused, with their likely cause.

    Parameters
    ----------
    settings
        A table as `plan_run` makes it.
    folder
        Where the records are. By default, beside the settings.
    vacuum
        The record with all light blocked but the local oscillators, the squeezed ancilla too.
        By default, the one named "vacuum" in `folder`. It may be a file for each detector.
    optical
        Whether the feedforward was done before the output's detector.
    form
        The records' columns, sample rate and temporal mode.
    as_recorded
        Correct nothing, and assume nothing of the optics: for a gate whose input is not the
        vacuum, or that adds noise of its own.

    Examples
    --------
    >>> from sf_cvkernel.lab import Lattice, simulate_run
    >>> folder = getfixture("tmp_path")
    >>> kernel = read_run(simulate_run(folder, lattice=Lattice(points=3), random_state=0))
    >>> kernel.values.round(1), kernel.levels[-1].round()
    (array([1. , 0.4, 0.3]), array([-5., 16.]))
    """
    run = GateRun.find(settings, folder, vacuum)
    all_moments, calibration = calibrate(run, form or RecordFormat(), optical, as_recorded)

    # The last axis is κ, Vq, Vp. The calibration's errors are shared by all differences.
    values, own_errors = np.full((2, run.lattice.points, 3), np.nan)
    shared_errors = np.zeros((run.lattice.points, len(calibration.errors), 3))
    for moments in all_moments:
        output = calibration.output(moments)
        values[moments.steps], own_errors[moments.steps] = output.values, output.errors
        shared_errors[moments.steps] = _shifts(moments, calibration)
    errors = np.hypot(own_errors, np.linalg.norm(shared_errors, axis=1))
    for moments in all_moments:
        _require_probability(values[moments.steps, 0], errors[moments.steps, 0], moments)

    shares = np.nan_to_num(shared_errors[..., 0] / errors[:, :1])
    correlations = shares @ shares.T
    np.fill_diagonal(correlations, 1)
    variances, variance_errors = values[:, 1:], errors[:, 1:]
    return MeasuredKernel(
        values[:, 0],
        errors[:, 0],
        run.lattice.low,
        run.lattice.high,
        correlations=correlations,
        levels=10 * np.log10(variances),
        level_errors=10 / math.log(10) * variance_errors / variances,
        corrections=calibration.corrections,
        source=str(settings),
    )


def _shifts(moments: DetectorMoments, calibration: RunCalibration) -> np.ndarray:
    """How far κ, Vq and Vp move with each error of the calibration, as (errors, 3)."""
    small = 1e-3
    shifts = []
    for error in calibration.errors:
        above = calibration.output(moments, small * error)
        below = calibration.output(moments, -small * error)
        shifts.append((above.values - below.values) / (2 * small))
    return np.array(shifts)


def _require_probability(kappa: float, error: float, moments: DetectorMoments) -> None:
    if kappa > 1.01 + 6 * error:
        raise DataError(
            f"{moments.name} give a vacuum probability of {kappa:.3g}. "
            "The vacuum record must have the same gain, units and local oscillator power."
        )
