"""Before the lab: the table of settings for a run, and a simulation of its records."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ...checks import one_of, whole_number
from ...circuit import CircuitLike, load_circuit
from ...circuit.template import as_template
from ...errors import DataError
from ...files import PathLike, write_table, writing_folder
from ...readouts.draws import as_seed
from ...readouts.tomogram import middle_slope
from ..lattice import Lattice
from ..listing import VACUUM_RECORD, require_empty
from ..traces import ModeFunction
from ..vacuum import FEWEST_SHOTS
from .induced_gate import InducedGate
from .settings import AS_RECORDED

SETTINGS_FILE = "settings.csv"
FILE_TYPES = ("npz", "npy", "csv")

_FINEST_ANGLE = math.radians(1)
"""About as well as a local oscillator's phase can be locked."""

_TRACE_STEP = 5e-9
_VOLTS = np.array([[0.021], [0.017]])
"""The vacuum noise of the two simulated detectors, which the calibration has to find."""


def plan_run(
    circuit: CircuitLike = "measurement_induced",
    params: Mapping[str, complex] | None = None,
    *,
    X: Any = None,
    lattice: Lattice | None = None,
    shots: int = 10_000,
) -> dict[str, np.ndarray]:
    """The table of settings to measure, with a row for each difference and homodyne angle.

    Parameters
    ----------
    X
        Data on the lattice's range. Only their differences are planned. None plans them all,
        which serves any data.
    shots
        For each row.

    Examples
    --------
    >>> table = plan_run(params={"r": 0.921})
    >>> len(table["T"]), table["T"][-1].round(4).item(), table["record"][-1].item()
    (78, 0.0251, 'd25_a90')
    """
    return _plan(_gate(circuit, params), X, lattice or Lattice(), shots)


def simulate_run(
    folder: PathLike,
    circuit: CircuitLike = "measurement_induced",
    params: Mapping[str, complex] | None = None,
    *,
    X: Any = None,
    lattice: Lattice | None = None,
    shots: int = 10_000,
    traces: bool = False,
    optical: bool = False,
    file_type: str = "npz",
    random_state: Any = None,
) -> Path:
    """Write the settings of `plan_run` and simulated records. Returns the settings' path.

    Parameters
    ----------
    folder
        A new or empty folder, so that no real record is ever replaced.
    traces
        Write oscilloscope traces with low-frequency noise, not quadrature samples.
    optical
        Do the feedforward before the output's detector, not in post-processing.
    file_type
        "npz", "npy" or "csv".
    """
    one_of(file_type, "file_type", FILE_TYPES)
    require_empty(folder)
    gate, lattice = _gate(circuit, params), lattice or Lattice()
    table = _plan(gate, X, lattice, shots)
    generator = np.random.default_rng(as_seed(random_state))

    def write(path: Path, samples: np.ndarray) -> None:
        """Save shots of shape (2, shots) as the two detectors would, in volts."""
        columns: dict[str, Any] = {}
        if traces:
            samples = np.stack(
                [ModeFunction().trace(row, _TRACE_STEP, generator) for row in samples]
            )
            columns["time"] = _TRACE_STEP * np.arange(samples.shape[1])
        output, ancilla = samples * _VOLTS
        columns.update(ancilla=ancilla, output=output)
        if file_type == "csv":
            write_table(path.with_suffix(".csv"), columns)
        elif file_type == "npy":
            np.save(path, np.column_stack(list(columns.values())))
        else:
            np.savez(path, **columns)

    with writing_folder(folder) as draft:
        write_table(draft / SETTINGS_FILE, table)
        rows = zip(table["record"], table["difference"], table["angle"], strict=True)
        for name, difference, angle in rows:
            pair = lattice.low, lattice.low + difference
            write(draft / name, gate.shots(*pair, angle, int(shots), generator, optical))
        # Every value shares the calibration's error, so the vacuum is worth a longer record.
        write(draft / VACUUM_RECORD, generator.standard_normal((2, 10 * int(shots))))
    return Path(folder, SETTINGS_FILE)


def _gate(circuit: CircuitLike, params: Mapping[str, complex] | None) -> InducedGate:
    return InducedGate.of(as_template(load_circuit(circuit), params or {}))


def _plan(gate: InducedGate, X: Any, lattice: Lattice, shots: Any) -> dict[str, np.ndarray]:
    shots = whole_number(shots, "shots", FEWEST_SHOTS)
    transmissivities, gains = gate.knobs(lattice.grid[:, None], lattice.grid)
    for knob in (transmissivities, gains):
        lattice.require_stationary(knob, gate.template.circuit.source, 1e-7)
    needed = np.arange(lattice.points)
    if X is not None:
        needed = lattice.steps_between(X)
    if not len(needed):
        raise DataError("X must have a row to plan for.")

    angles, names = [], []
    digits = len(str(lattice.points - 1))
    for step in needed:
        # For a long, thin state the middle angle moves towards q; see `middle_slope`.
        variances = gate.covariance(lattice.low, lattice.grid[step]).diagonal()
        for angle in (0.0, max(math.atan(middle_slope(*variances)), _FINEST_ANGLE), math.pi / 2):
            angles.append(angle)
            names.append(f"d{step:0{digits}}_a{math.degrees(angle):02.0f}")
    steps = np.repeat(needed, 3)
    table = {
        "difference": lattice.differences[steps],
        "T": transmissivities[0, steps],
        "g": gains[0, steps],
        "angle": angles,
        "shots": shots,
        "record": names,
        **asdict(lattice),
    }
    if not gate.has_plain_optics:
        table[AS_RECORDED] = 1
    return {name: np.full(len(steps), column) for name, column in table.items()}
