"""Before the device runs: the jobs that a data set needs, and a simulation of their shots."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from ... import limits
from ...backends import Accuracy
from ...checks import as_pair
from ...circuit.batch import Batch
from ...circuit.expressions import Substitution, placeholder
from ...engine.light import Light
from ...engine.outcomes import draw_shots
from ...errors import DataError, LimitError, SettingsError
from ...files import PathLike, write_table, writing_folder
from ...kernels import CVKernel
from ...readouts import Clicks
from ...readouts.draws import as_seed
from ..listing import require_empty
from ..pairs import MeasuredPairs, at_pairs, pair_columns, with_new_points
from ..tabulated import require_kind
from .program import JobProgram
from .shots import miss_value, shot_values, spell_pattern

JOBS_FILE = "jobs.csv"

_ATTEMPTS = 1000
"""Shots that are simulated for each coincidence, at most."""


def plan_jobs(
    kernel: CVKernel, X: Any, Y: Any = None, *, measured: MeasuredPairs | None = None
) -> dict[str, np.ndarray]:
    """The table of jobs that give ``kernel(X, Y)``, with a row for each pair to be measured.

    A pair that repeats is listed once, and in one order if the other must give the same. Pairs
    whose programs would be equal share a job.

    Parameters
    ----------
    kernel
        With the readout "counts", "clicks" or "parity", and the shots for each job.
    X, Y
        The data as the circuit is to see them. Nothing is scaled.
    measured
        What earlier jobs gave. Those pairs are left out.

    Examples
    --------
    >>> kernel = CVKernel("coherent", readout="counts", shots=1000)
    >>> table = plan_jobs(kernel, [[0.0, 1.0], [1.0, 1.0]])
    >>> table["job"].tolist(), table["xi"], table["xj"]
    (['job_0', 'job_1', 'job_2'], array([0., 0., 1.]), array([0., 1., 1.]))
    """
    return _Jobs.of(kernel, X, Y, measured).table


def write_jobs(
    folder: PathLike,
    kernel: CVKernel,
    X: Any,
    Y: Any = None,
    *,
    measured: MeasuredPairs | None = None,
) -> Path:
    """Write the table of `plan_jobs`, and a stock Blackbird program for each job.

    The folder must be new or empty. Returns the table's path.
    """
    require_empty(folder)
    jobs = _Jobs.of(kernel, X, Y, measured)
    with writing_folder(folder) as draft:
        jobs.write(draft)
    return Path(folder, JOBS_FILE)


def simulate_jobs(
    folder: PathLike,
    kernel: CVKernel,
    X: Any,
    Y: Any = None,
    *,
    measured: MeasuredPairs | None = None,
    totals: bool = False,
    random_state: Any = None,
) -> Path:
    """As `write_jobs`, and stand in for the device: write what its detectors would record.

    Parameters
    ----------
    totals
        Write each job's number of hits into the table, and no record of its shots. A circuit
        with ``Photon`` or ``PhaseNoise`` is always simulated so.
    random_state
        Seed of the shots. By default the kernel's.
    """
    require_empty(folder)
    jobs = _Jobs.of(kernel, X, Y, measured)
    seed = kernel.random_state if random_state is None else random_state
    generator = np.random.default_rng(as_seed(seed))
    with writing_folder(folder) as draft:
        if totals or jobs.program.leaves_out_noise:
            jobs.table["hits"] = _draw_hits(jobs, kernel, generator)
        else:
            for name, values in jobs.each().items():
                counts = _draw_counts(jobs.program, values, int(kernel.shots), generator)
                write_table(draft / f"{name}.csv", counts)
        jobs.write(draft)
    return Path(folder, JOBS_FILE)


@dataclass(frozen=True, eq=False)
class _Jobs:
    """A table of jobs. Each of its rows has two indices into `points`, in `pairs`."""

    program: JobProgram
    points: np.ndarray
    pairs: np.ndarray
    table: dict[str, np.ndarray]

    @classmethod
    def of(cls, kernel: CVKernel, X: Any, Y: Any, measured: MeasuredPairs | None) -> _Jobs:
        program, by_column = JobProgram.of(kernel), kernel.template.columns is None
        shots = program.readout.checked_shots(kernel.shots)
        if not 2 <= shots < math.inf:
            raise SettingsError(f"A job needs a finite number of shots from 2, not {shots:g}.")
        if measured is not None:
            _require_same_circuit(measured, program)
        points, pairs = _needed_pairs(kernel, X, Y, measured, program.has_two_orders)
        columns = pair_columns(points, pairs, by_column)
        table = {
            "job": _job_names(program, columns),
            **columns,
            "shots": int(shots),
            "pattern": spell_pattern(program.pattern),
            "readout": program.readout.name,
            **asdict(program.readout),  # type: ignore[call-overload]
            "circuit": program.fingerprint,
        }
        if kernel.column_scales is not None:
            table["column_scales"] = " ".join(map(repr, np.ravel(kernel.column_scales).tolist()))
        return cls(program, points, pairs, {k: np.full(len(pairs), v) for k, v in table.items()})

    def each(self) -> dict[str, dict[str, float]]:
        """For each job, the values of its program's placeholders."""
        names, rows = np.unique(self.table["job"], return_index=True)
        placeholders = self.program.circuit.placeholders
        jobs = {}
        for name, row in zip(names.tolist(), rows, strict=True):
            jobs[name] = {key: float(self.table[key][row]) for key in placeholders}
        return jobs

    def write(self, folder: Path) -> None:
        write_table(folder / JOBS_FILE, self.table)
        for name, values in self.each().items():
            (folder / f"{name}.xbb").write_text(self.program.text(name, values), encoding="utf-8")


def _require_same_circuit(measured: MeasuredPairs, program: JobProgram) -> None:
    require_kind(measured, MeasuredPairs, "measured")
    if measured.circuit_id not in ("", program.fingerprint):
        raise SettingsError(
            f"{measured.source} was measured with another circuit, parameters or detector: "
            f"{measured.circuit_id}, where these jobs have {program.fingerprint}."
        )


def _needed_pairs(
    kernel: CVKernel, X: Any, Y: Any, measured: MeasuredPairs | None, has_two_orders: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct points, and the indices (pairs, 2) of the pairs still to be measured."""
    template, tables = kernel.template, kernel.tables(*as_pair(X, Y))
    if not tables.pairs:
        raise DataError("The data must have a row to plan for.")
    if not template.is_pair:
        for rows in (tables.left, tables.right):
            template.lowered.check(template.batch(rows.values, label=f" of {rows.name or 'X'}"))

    width = template.columns or 1
    known = np.empty((0, width)) if measured is None else measured.arrays()["points"]
    inputs = np.vstack([tables.left.values, tables.right.values])
    points, indices = with_new_points(known, inputs.reshape(-1, width))
    left, right = np.split(indices.reshape(len(inputs), -1), [len(tables.left)])

    pairs = np.empty((0, 2), dtype=int)
    for mine, theirs in zip(map(np.unique, left.T), map(np.unique, right.T), strict=True):
        _require_few(len(mine) * len(theirs) // 2 - len(known) ** 2)
        grid = np.stack(np.meshgrid(mine, theirs), axis=-1).reshape(-1, 2)
        grid.sort(axis=1)
        if measured is not None:
            grid = grid[measured.lookup().find(*grid.T) < 0]
        pairs = np.unique(np.vstack([pairs, grid]), axis=0)
        _require_few(len(pairs))
    if not len(pairs):
        raise DataError("Every pair of these data is measured already, so no job is needed.")
    if has_two_orders:
        pairs = np.unique(np.vstack([pairs, pairs[:, ::-1]]), axis=0)
    return points, pairs


def _require_few(pairs: int) -> None:
    if pairs > limits.JOBS:
        raise LimitError(
            f"These data need more than {limits.JOBS:,} jobs. Take fewer rows, or round the "
            "values so that they repeat."
        )


def _job_names(program: JobProgram, columns: dict[str, np.ndarray]) -> np.ndarray:
    """Pairs whose gates agree to ten decimals get one name. Names rise down the table."""

    def describe(row: int) -> str:
        return ", ".join(f"{name} = {column[row]:.6g}" for name, column in columns.items())

    data = {placeholder(name): column for name, column in columns.items()}
    size = len(next(iter(columns.values())))
    settings = program.settings(program.template.batch_of(data, size, describe))
    _, firsts, places = np.unique(
        settings.round(10), axis=0, return_index=True, return_inverse=True
    )
    numbers = np.argsort(np.argsort(firsts))[places.ravel()]
    return np.array([f"job_{number:0{len(str(len(firsts) - 1))}}" for number in numbers])


def _draw_counts(
    program: JobProgram, values: dict[str, float], shots: int, generator: np.random.Generator
) -> dict[str, np.ndarray]:
    """What each detector records, with its loss and its dark counts. Discarded shots go."""
    template, readout = program.template.folded, program.readout
    network = template.network.map(Substitution({placeholder(k): v for k, v in values.items()}))
    light = Light(network, Batch({}, 1), Accuracy())
    modes = program.circuit.instructions[-1].modes
    order = [template.lowered.modes.index(mode) for mode in modes]

    kept = np.empty((0, len(modes)), dtype=int)
    for _ in range(_ATTEMPTS):
        photons = draw_shots(light, ["count"] * len(modes), shots, generator)[order].T
        counts = generator.binomial(photons.astype(int), readout.efficiency)
        if isinstance(readout, Clicks):
            counts = np.minimum(counts + generator.poisson(readout.dark_counts, counts.shape), 1)
        kept = np.vstack([kept, counts[~np.isnan(shot_values(counts, readout, program.pattern))]])
        if len(kept) >= shots:
            return {f"mode_{mode}": kept[:shots, k] for k, mode in enumerate(modes)}
    raise LimitError("Coincidences are too rare to be simulated shot by shot. Ask for totals.")


def _draw_hits(jobs: _Jobs, kernel: CVKernel, generator: np.random.Generator) -> np.ndarray:
    """For each row, how many of its job's shots show the pattern. Both orders share a chance."""
    if getattr(jobs.program.readout, "corrected", False):
        raise SettingsError("Totals of hits cannot be corrected for loss. Simulate it uncorrected.")
    unscaled = clone(kernel).set_params(column_scales=None)
    means = at_pairs(unscaled.expectation, jobs.points, jobs.pairs)
    miss = miss_value(jobs.program.pattern)
    chances = (means - miss) / (1 - miss)
    _, firsts, places = np.unique(jobs.table["job"], return_index=True, return_inverse=True)
    return generator.binomial(jobs.table["shots"][firsts], chances[firsts].clip(0, 1))[places]
