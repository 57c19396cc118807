"""The vacuum probability of whatever a simulator or a detector returns."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from ..backends.stock.states import vacuum_chance
from ..errors import DataError
from ..readouts.tomogram import tomography
from .shots import is_drawn

_BY_ANGLE = "Pass homodyne samples at three angles as {angle: samples}"


def vacuum_probability(measured: Any, *, hbar: float | None = None, **options: Any) -> float:
    """The probability that no mode holds a photon.

    Parameters
    ----------
    measured
        One of:

        - the state of any Strawberry Fields backend;
        - photon counts or clicks, of shape (shots,) or (shots, modes);
        - homodyne samples of one mode, in any state, as ``{angle: samples}``, in radians.
          `tomography` gives the state and the standard error too;
        - an ``sf.Result``. Its unmeasured modes count or, if there are none, its photon counts.
    hbar
        The units of homodyne samples, whose vacuum variance is ħ/2. By default that of
        Strawberry Fields, which is 2 unless ``sf.hbar`` was set.
    **options
        For homodyne samples, the other arguments of `tomography`, such as ``angles``.

    Examples
    --------
    >>> vacuum_probability([[0, 0], [0, 2], [1, 1], [0, 0]])
    0.5
    """
    is_by_key = isinstance(measured, Mapping)
    if is_by_key and measured and all(map(_is_history, measured.keys(), measured.values())):
        raise DataError(
            "This is a result's samples_dict, whose keys are modes and not angles. "
            f"Pass the result itself. {_BY_ANGLE}."
        )
    if is_by_key or options:
        return tomography(measured, hbar, **options).vacuum_probability
    if hasattr(measured, "samples_dict"):
        return _of_result(measured)
    return _of_state(measured) if hasattr(measured, "num_modes") else _of_counts(measured)


def _is_history(key: Any, runs: Any) -> bool:
    """Whether these are a mode, and an array of shots for each time that it was measured."""
    return isinstance(key, Integral) and isinstance(runs, list) and any(map(np.ndim, runs[:1]))


def _of_state(state: Any) -> float:
    from .state import AveragedState

    if isinstance(state, AveragedState):
        return state.fidelity_vacuum()
    return vacuum_chance(state)


def _of_counts(samples: Any) -> float:
    try:
        counts = np.asarray(samples)
    except ValueError as error:
        raise DataError(f"Photon counts must make a table: {error}") from None
    if counts.dtype.kind not in "biufc" or counts.ndim not in (1, 2) or not counts.size:
        raise DataError(
            "Expected a state, a result, {angle: samples}, or counts of shape (shots, modes), "
            f"but got {type(samples).__name__} of shape {counts.shape}."
        )
    if not (np.isfinite(counts) & (counts == np.floor(np.abs(counts) * 1.0))).all():
        raise DataError(f"Photon counts must be whole numbers from 0. {_BY_ANGLE}.")
    return float(np.mean(~counts.reshape(len(counts), -1).any(axis=1)))


def _of_result(result: Any) -> float:
    from .result import AveragedResult

    history = result.samples_dict or {}
    counts = {mode: runs[-1] for mode, runs in history.items() if runs[-1].dtype.kind in "biu"}
    if isinstance(result, AveragedResult):
        return _of_our_result(result, counts)
    if any(run.dtype.kind not in "biu" for runs in history.values() for run in runs):
        raise DataError(
            "This result holds quadrature samples, so its state is conditional on one outcome, "
            "and its vacuum probability would be one noisy draw. Run the program on "
            f"sf_cvkernel.Engine, whose state is the average over outcomes. {_BY_ANGLE}."
        )
    if result.state is None or len(counts) >= result.state.num_modes:
        return _of_counts(result.samples)
    if counts:
        raise DataError(
            "This result counts photons on only some modes, so its state is conditional on one "
            "outcome. Pass result.samples for those modes. For the others, run the program on "
            "sf_cvkernel.Engine, whose state is the average over outcomes."
        )
    return _of_state(result.state)


def _of_our_result(result: Any, counts: dict[int, np.ndarray]) -> float:
    """From the modes that are left or, if there are none, from the counts that no herald fixed."""
    last = {mode: line.operation for line in result.lines for mode in line.modes}
    left = [mode for mode in last if not (last[mode].measures or last[mode].kind == "deletion")]
    if left or not result.samples_dict:
        return _of_state(result.state_of(left or [0]))
    measurements = [line for line in result.lines if line.operation.measures]
    is_free = {mode: is_drawn(line) for line in measurements for mode in line.modes}
    free = [column for mode, column in counts.items() if is_free[mode]]
    if not free:
        raise DataError(f"The result has no unmeasured mode and no photon counts. {_BY_ANGLE}.")
    return _of_counts(np.transpose(free))
