"""The table of a run's settings, as it is read back with the files that it names."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...errors import CVKernelError, DataError
from ...files import PathLike
from ...readouts.tomogram import LARGEST_ANGLE, require_three_angles
from ..lattice import Lattice
from ..listing import Listing
from ..records import Record, RecordFiles, read_record
from ..roles import RecordFormat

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
    """The files of a run, all found and none yet read.

    Attributes
    ----------
    groups
        The rows of each difference, which have enough angles for the tomography of one state.
    """

    listing: Listing
    lattice: Lattice
    groups: list[list[Setting]]
    vacuum: tuple[Path, ...]
    has_other_optics: bool

    @classmethod
    def find(cls, path: PathLike, folder: PathLike | None, vacuum: RecordFiles | None) -> GateRun:
        listing = Listing(path, folder)
        lattice = _lattice(listing)
        groups = defaultdict(list)
        for setting in _settings(listing, lattice):
            groups[setting.steps].append(setting)
        for steps, group in groups.items():
            subject = f"{path}: the rows for the difference {steps * lattice.step:.6g}"
            require_three_angles([setting.angle for setting in group], subject)
        vacuum = listing.take_vacuum(vacuum, "The calibration against vacuum")
        is_marked = listing.has(AS_RECORDED) and listing.table.numbers([AS_RECORDED]).any()
        return cls(listing, lattice, list(groups.values()), vacuum, bool(is_marked))


def _lattice(listing: Listing) -> Lattice:
    """The lattice that the rows repeat, or else the default one."""
    names = ["low", "high", "points"]
    if not any(map(listing.has, names)):
        return Lattice()
    numbers: list[Any] = list(map(listing.number, names))
    try:
        return Lattice(*numbers)
    except CVKernelError as error:
        raise DataError(f"{listing.table.source}: {error}") from None


def _settings(listing: Listing, lattice: Lattice) -> Iterator[Setting]:
    table = listing.table
    numbers = table.numbers(["difference", "g", "angle", "shots"]).tolist()
    ancillas = [""] * len(table)
    if listing.has("ancilla_record"):
        ancillas = table.text("ancilla_record")
    for row, name in enumerate(table.text("record")):
        difference, gain, angle, shots = numbers[row]
        place = table.place(row)
        if abs(angle) > LARGEST_ANGLE:
            raise DataError(f"{place}: the angle must be in radians, but is {angle:g}.")
        files = listing.take_detectors(name, place)
        if ancillas[row]:
            files += (listing.take(ancillas[row], place),)
        yield Setting(_steps(difference, lattice, place), gain, angle, shots, files, place)


def _steps(difference: float, lattice: Lattice, place: str) -> int:
    steps = difference / lattice.step
    if not -0.5 < steps < lattice.points - 0.5 or abs(steps - round(steps)) > _OFF_LATTICE:
        raise DataError(
            f"{place}: the difference {difference:g} is not one of the lattice's, which go from 0 "
            f"to {lattice.high - lattice.low:.6g} in steps of {lattice.step:.6g}."
        )
    return round(steps)
