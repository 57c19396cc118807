"""A table of settings, jobs or states, and the folder of records that its rows name."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..errors import DataError, SettingsError
from ..files import PathLike, read_table
from .records import RecordFiles, as_paths

VACUUM_RECORD = "vacuum"

_SUFFIXES = {".csv", ".dat", ".mat", ".npy", ".npz", ".tsv", ".txt"}
_DETECTOR_ENDINGS = (("_hd2", "_hd1"), ("_output", "_ancilla"))


class Listing:
    """Finds records by name, with or without a suffix, and gives each out only once.

    Parameters
    ----------
    path
        The table's file.
    folder
        Where the records are. None means beside the table.

    Attributes
    ----------
    table
        The rows, under their header.
    files
        The table's file, and every record that has been given out.
    """

    def __init__(self, path: PathLike, folder: PathLike | None) -> None:
        self.table = read_table(path, header=True)
        self.folder = Path(folder or Path(path).parent)
        self.files = [Path(path)]
        self._users: dict[Path, str] = {}
        self._by_stem = defaultdict(list)
        for file in sorted(self.folder.glob("*")):
            if file.suffix.lower() in _SUFFIXES:
                self._by_stem[file.stem.casefold()].append(file)

    def has(self, column: str) -> bool:
        return self.table.find(column) is not None

    def text(self, column: str) -> str:
        """The text that every row has in this column."""
        return self.alike(column, self.table.text(column), range(len(self.table)))

    def number(self, column: str) -> float:
        """The number that every row has in this column."""
        numbers = self.table.numbers([column])[:, 0].tolist()
        return self.alike(column, numbers, range(len(self.table)))

    def alike(self, column: str, cells: list[Any], rows: Iterable[int]) -> Any:
        """The value that these rows share among a column's `cells`."""
        first, *others = rows
        for row in others:
            if cells[row] != cells[first]:
                raise DataError(
                    f"{self.table.place(row)}: {column} must be as at {self.table.place(first)}."
                )
        return cells[first]

    def require(self, names: Iterable[str]) -> None:
        """Name all the records that are missing, before any is read."""
        missing = [name for name in names if not self._matches(name)]
        if missing:
            raise DataError(
                f"{len(missing)} record(s) of {self.table.source} are missing from {self.folder}: "
                f"{', '.join(missing[:10])}{', ...' * (len(missing) > 10)}."
            )

    def take_vacuum(self, given: RecordFiles | None, purpose: str) -> tuple[Path, ...]:
        """The files of the vacuum record: those `given`, or else those of its usual name."""
        if not given:
            return self.take_detectors(VACUUM_RECORD, purpose)
        self.files += as_paths(given)
        return as_paths(given)

    def take_detectors(self, name: str, place: str) -> tuple[Path, ...]:
        """One file for both detectors, or else one for each, as NAME_hd2 and NAME_hd1."""
        for output, ancilla in _DETECTOR_ENDINGS:
            if self._matches(name + output) and not self._matches(name):
                names = [name + output, name + ancilla]
                return tuple(self.take(each, place) for each in names if self._matches(each))
        return (self.take(name, place),)

    def take(self, name: str, place: str) -> Path:
        """The file of the record that the row at `place` calls `name`."""
        found = self._matches(name)
        if not found:
            raise DataError(f"{place} needs the record {name!r}, which is not in {self.folder}.")
        path, *others = found
        if others:
            raise DataError(f"{place} could mean {path} or {others[0]}. Keep only one.")
        user = self._users.setdefault(path, place)
        if user != place:
            raise DataError(f"{place} needs a record of its own, but {user} has {path} too.")
        self.files.append(path)
        return path

    def _matches(self, name: str) -> list[Path]:
        if os.path.isfile(self.folder / name):  # noqa: PTH113 (Path.is_file fails on long names)
            return [self.folder / name]
        return self._by_stem[name.casefold()]


def require_empty(folder: PathLike) -> None:
    """Refuse a folder with files in it, so that no real record is ever replaced."""
    if Path(folder).is_dir() and any(Path(folder).iterdir()):
        raise SettingsError(f"{folder} is not empty. A run needs a folder of its own.")
