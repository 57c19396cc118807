"""The table of a run's settings, as it is read back with the files that it names."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...errors import CVKernelError, DataError
from ...files import PathLike, Table, read_table
from ...readouts.tomogram import LARGEST_ANGLE, require_three_angles
from ..folder import RecordFolder
from ..lattice import Lattice
from ..records import Paths, Record, RecordFormat, as_paths, read_record

VACUUM_RECORD = "vacuum"

AS_RECORDED = "as_recorded"
"""The column that marks a gate with other optics than the tests of the records assume."""

_OFF_LATTICE = 0.1
"""Steps by which a difference may have been rounded."""


@dataclass(frozen=True)
class Setting:
    """One row of the table. `steps` is its difference on the lattice, and `place` its line."""

    steps: int
    gain: float
    angle: float
    shots: float
    files: tuple[Path, ...]
    place: str

    @property
    def weight(self) -> float:
        """g sin φ: how much of the ancilla the feedforward adds to the output."""
        return round(self.gain * math.sin(self.angle), 14)

    def read(self, form: RecordFormat) -> Record:
        record = read_record(self.files, form)
        if record.shots < self.shots:
            raise DataError(
                f"{record.source} is truncated or has too few samples: {record.shots}, where "
                f"{self.place} plans {self.shots:g} shots. If that is meant, lower the shots there."
            )
        return record


@dataclass(frozen=True)
class GateRun:
    """The files of a run, all found and none yet read."""

    source: str
    lattice: Lattice
    settings: list[Setting]
    vacuum: tuple[Path, ...]
    has_other_optics: bool

    @classmethod
    def find(cls, path: PathLike, folder: PathLike | None, vacuum: Paths | None) -> GateRun:
        table = read_table(path, header=True)
        lattice, records = _lattice(table), RecordFolder(path, folder)
        numbers = table.numbers(["difference", "g", "angle", "shots"]).tolist()
        ancillas = [""] * len(table)
        if table.find("ancilla_record") is not None:
            ancillas = table.text("ancilla_record")
        settings = []
        for row, name in enumerate(table.text("record")):
            difference, gain, angle, shots = numbers[row]
            place = table.place(row)
            if abs(angle) > LARGEST_ANGLE:
                raise DataError(f"{place}: the angle must be in radians, but is {angle:g}.")
            steps = _steps(difference, lattice, place)
            files = records.take_detectors(name, place)
            if ancillas[row]:
                files += (records.take(ancillas[row], place),)
            settings.append(Setting(steps, gain, angle, shots, files, place))
        vacuum = vacuum or records.take_detectors(VACUUM_RECORD, "The calibration against vacuum")
        is_marked = table.find(AS_RECORDED) is not None and table.numbers([AS_RECORDED]).any()
        return cls(table.source, lattice, settings, as_paths(vacuum), bool(is_marked))

    @property
    def files(self) -> list[Path]:
        records = [path for setting in self.settings for path in setting.files]
        return [Path(self.source), *self.vacuum, *records]

    def by_difference(self) -> list[list[Setting]]:
        """The rows in groups, each with enough angles for the tomography of one state."""
        groups = defaultdict(list)
        for setting in self.settings:
            groups[setting.steps].append(setting)
        for steps, group in groups.items():
            subject = f"{self.source}: the rows for the difference {steps * self.lattice.step:.6g}"
            require_three_angles([setting.angle for setting in group], subject)
        return list(groups.values())


def _lattice(table: Table) -> Lattice:
    """The lattice that the rows repeat, or else the default one."""
    names = ["low", "high", "points"]
    if all(table.find(name) is None for name in names):
        return Lattice()
    rows = table.numbers(names)
    differs = np.any(rows != rows[0], axis=1)
    if differs.any():
        place = table.place(differs.argmax())
        raise DataError(f"{place}: low, high and points must be alike in all rows.")
    try:
        return Lattice(*rows[0].tolist())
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
