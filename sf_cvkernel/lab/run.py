"""After the lab: a measured kernel from a table of settings and the records that it names."""

import math
import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import CVKernelError, DataError
from ..files import PathLike, Table, read_table
from ..readouts.tomogram import LARGEST_ANGLE, require_three_angles
from .calibration import Moments, Vacuum, output_state
from .lattice import Lattice
from .measured import MeasuredKernel
from .plan import FILE_TYPES, VACUUM_RECORD
from .records import RecordFormat, read_record

_SUFFIXES = {f".{name}" for name in (*FILE_TYPES, "txt", "tsv", "dat")}
_OFF_LATTICE = 0.1
"""Steps by which a difference may have been rounded."""


@dataclass(frozen=True)
class Setting:
    """One row of the table."""

    gain: float
    angle: float
    shots: float
    record: Path
    place: str


@dataclass(frozen=True)
class Run:
    """The files of a run, with the settings for each number of lattice steps."""

    source: str
    lattice: Lattice
    settings: dict[int, list[Setting]]
    vacuum: Path

    @classmethod
    def find(cls, settings: PathLike, folder: PathLike | None, vacuum: PathLike | None) -> "Run":
        table = read_table(settings, header=True)
        lattice = _lattice(table)
        shelf = _Shelf(Path(settings).parent if folder is None else Path(folder))
        grouped = defaultdict(list)
        numbers = table.numbers(["difference", "g", "angle", "shots"]).tolist()
        for row, name in enumerate(table.text("record")):
            (difference, gain, angle, shots), place = numbers[row], table.place(row)
            if abs(angle) > LARGEST_ANGLE:
                raise DataError(f"{place}: the angle must be in radians, but is {angle:g}.")
            setting = Setting(gain, angle, shots, shelf.take(name, place), place)
            grouped[_steps(difference, lattice, place)].append(setting)
        for steps, group in grouped.items():
            subject = f"{table.source}: the rows for the difference {steps * lattice.step:.6g}"
            require_three_angles([setting.angle for setting in group], subject)
        blank = Path(vacuum or shelf.take(VACUUM_RECORD, "The calibration against vacuum"))
        return cls(table.source, lattice, dict(grouped), blank)

    @property
    def files(self) -> list[Path]:
        records = [setting.record for group in self.settings.values() for setting in group]
        return [Path(self.source), self.vacuum, *records]

    def kernel(self, optical: bool, form: RecordFormat | None) -> MeasuredKernel:
        vacuum = Vacuum.of(read_record(self.vacuum, form))
        values, own = np.full((2, self.lattice.points), np.nan)
        shared = np.zeros((self.lattice.points, 4))
        for steps, group in self.settings.items():
            records = [_moments(setting, vacuum, optical, form) for setting in group]
            try:
                state, shared[steps] = output_state(records, vacuum)
            except DataError as error:
                raise DataError(f"{group[0].place}: {error}") from None
            _require_physical(state.vacuum_probability, state.standard_error, shared[steps], group)
            values[steps], own[steps] = state.vacuum_probability, state.standard_error
        errors = np.hypot(own, np.linalg.norm(shared, axis=1))
        shares = shared / np.where(errors > 0, errors, 1)[:, None]
        correlations = shares @ shares.T
        np.fill_diagonal(correlations, 1)
        ends = self.lattice.low, self.lattice.high
        return MeasuredKernel(values, errors, *ends, correlations=correlations, source=self.source)


def read_run(
    settings: PathLike,
    folder: PathLike | None = None,
    *,
    vacuum: PathLike | None = None,
    optical: bool = False,
    form: RecordFormat | None = None,
) -> MeasuredKernel:
    """Calibrate each record, do the feedforward, and find the kernel by Gaussian tomography.

    Parameters
    ----------
    settings
        A table as `plan_run` makes it.
    folder
        Where the records are. By default, beside the settings.
    vacuum
        The record with the signal blocked. By default, the one named "vacuum" in `folder`.
    optical
        Whether the feedforward was done before the output's detector.
    form
        The records' columns, sample rate and temporal mode.

    Examples
    --------
    >>> from sf_cvkernel.lab import simulate_run
    >>> folder = getfixture("tmp_path")
    >>> settings = simulate_run(folder, lattice=Lattice(points=3), random_state=0)
    >>> read_run(settings).values.round(1)
    array([1. , 0.4, 0.3])
    """
    return Run.find(settings, folder, vacuum).kernel(optical, form)


class _Shelf:
    """A folder's records, found by name with or without a suffix, and each used only once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.users: dict[Path, str] = {}
        self.by_stem = defaultdict(list)
        for path in sorted(folder.glob("*")):
            if path.suffix.lower() in _SUFFIXES:
                self.by_stem[path.stem.casefold()].append(path)

    def take(self, name: str, place: str) -> Path:
        exact = self.folder / name
        found = [exact] if os.path.isfile(exact) else self.by_stem[name.casefold()]  # noqa: PTH113
        if not found:
            raise DataError(f"{place} needs the record {name!r}, which is not in {self.folder}.")
        if found[1:]:
            raise DataError(f"{place} could mean {found[0]} or {found[1]}. Keep only one.")
        if (user := self.users.setdefault(found[0], place)) != place:
            raise DataError(f"{place} needs a record of its own, but {user} has {found[0]} too.")
        return found[0]


def _lattice(table: Table) -> Lattice:
    """The lattice that the rows repeat, or else the default one."""
    names = ["low", "high", "points"]
    if all(table.find(name) is None for name in names):
        return Lattice()
    rows = table.numbers(names)
    if (others := np.flatnonzero((rows != rows[0]).any(axis=1))).size:
        raise DataError(
            f"{table.place(others[0])}: low, high and points must be alike in all rows."
        )
    low, high, points = rows[0].tolist()
    try:
        return Lattice(low, high, int(points) if points.is_integer() else points)
    except CVKernelError as error:
        raise DataError(f"{table.source}: {error}") from None


def _steps(difference: float, lattice: Lattice, place: str) -> int:
    steps = difference / lattice.step
    if not -0.5 < steps < lattice.points - 0.5 or abs(steps - round(steps)) > _OFF_LATTICE:
        raise DataError(
            f"{place}: the difference {difference:g} is not one of the lattice's, which go from 0 "
            f"to {lattice.high - lattice.low:.6g} in steps of {lattice.step:.6g}."
        )
    return round(steps)


def _moments(setting: Setting, vacuum: Vacuum, optical: bool, form: RecordFormat | None) -> Moments:
    record = read_record(setting.record, form)
    if (found := record.samples.shape[1]) < setting.shots:
        raise DataError(
            f"{record.source} is truncated or has too few samples: {found}, where {setting.place} "
            f"plans {setting.shots:g} shots. If that is meant, lower the shots there."
        )
    return Moments.of(record, vacuum, setting.angle, 0.0 if optical else setting.gain)


def _require_physical(value: float, error: float, shared: np.ndarray, group: list[Setting]) -> None:
    if value > 1.01 + 6 * math.hypot(error, *shared):
        raise DataError(
            f"{group[0].record} and its fellow angles give a vacuum probability of {value:.3g}. "
            "The vacuum record must have the same gain, units and local oscillator power."
        )
