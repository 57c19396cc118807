"""The folder of files that a table of settings or of jobs names."""

import os
from collections import defaultdict
from pathlib import Path

from ..errors import DataError, SettingsError
from ..files import PathLike

_SUFFIXES = {".csv", ".dat", ".mat", ".npy", ".npz", ".tsv", ".txt"}

_DETECTOR_ENDINGS = (("_hd2", "_hd1"), ("_output", "_ancilla"))


class RecordFolder:
    """Finds records by name, with or without a suffix, and gives each out only once.

    Parameters
    ----------
    table
        The file that names the records.
    folder
        Where they are. None means beside the table.
    """

    def __init__(self, table: PathLike, folder: PathLike | None) -> None:
        self.path = Path(folder or Path(table).parent)
        self._users: dict[Path, str] = {}
        self._by_stem = defaultdict(list)
        for path in sorted(self.path.glob("*")):
            if path.suffix.lower() in _SUFFIXES:
                self._by_stem[path.stem.casefold()].append(path)

    def require(self, names: list[str], table: str) -> None:
        """Name all the records that are missing, before any is read."""
        missing = [name for name in names if not self._matches(name)]
        if missing:
            raise DataError(
                f"{len(missing)} record(s) of {table} are missing from {self.path}: "
                f"{', '.join(missing[:10])}{', ...' * (len(missing) > 10)}."
            )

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
            raise DataError(f"{place} needs the record {name!r}, which is not in {self.path}.")
        path, *others = found
        if others:
            raise DataError(f"{place} could mean {path} or {others[0]}. Keep only one.")
        user = self._users.setdefault(path, place)
        if user != place:
            raise DataError(f"{place} needs a record of its own, but {user} has {path} too.")
        return path

    def _matches(self, name: str) -> list[Path]:
        if os.path.isfile(self.path / name):  # noqa: PTH113 (Path.is_file fails on long names)
            return [self.path / name]
        return self._by_stem[name.casefold()]


def require_empty(folder: PathLike) -> None:
    """Refuse a folder with files in it, so that no real record is ever replaced."""
    if Path(folder).is_dir() and any(Path(folder).iterdir()):
        raise SettingsError(f"{folder} is not empty. A run needs a folder of its own.")
