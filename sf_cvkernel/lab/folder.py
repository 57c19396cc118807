"""The folder of files that a table of settings or of jobs names."""

import os
from collections import defaultdict
from pathlib import Path

from ..errors import DataError, SettingsError
from ..files import PathLike

_SUFFIXES = {".csv", ".dat", ".npy", ".npz", ".tsv", ".txt"}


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

    def take(self, name: str, place: str) -> Path:
        """The file of the record that the row at `place` calls `name`."""
        found = self._by_stem[name.casefold()]
        if os.path.isfile(self.path / name):  # noqa: PTH113 (Path.is_file fails on long names)
            found = [self.path / name]
        if not found:
            raise DataError(f"{place} needs the record {name!r}, which is not in {self.path}.")
        path, *others = found
        if others:
            raise DataError(f"{place} could mean {path} or {others[0]}. Keep only one.")
        user = self._users.setdefault(path, place)
        if user != place:
            raise DataError(f"{place} needs a record of its own, but {user} has {path} too.")
        return path


def require_empty(folder: PathLike) -> None:
    """Refuse a folder with files in it, so that no real record is ever replaced."""
    if Path(folder).is_dir() and any(Path(folder).iterdir()):
        raise SettingsError(f"{folder} is not empty. A run needs a folder of its own.")
