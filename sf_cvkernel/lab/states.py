"""A kernel from homodyne records of the encoded states themselves, which need not be Gaussian.

Each state is measured once, and every overlap tr ρρ′ is computed from two records. So n rows
cost n measurements, not n²/2.
"""

from __future__ import annotations

import math
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import CVKernelError, DataError
from ..files import PathLike, Table, read_table
from ..files.table import plain_name
from ..readouts.tomogram import Tomogram, state_overlaps, tomography
from .folder import RecordFolder
from .pairs import MeasuredPairs
from .records import Paths, Record, RecordFormat, as_paths, read_record


@dataclass(frozen=True, eq=False)
class MeasuredStates:
    """What `read_states` found.

    Attributes
    ----------
    X : (states, columns)
        Each state's data. If the table has none, the states are numbered from 0.
    states
        Each state's `Tomogram`.
    gram, errors : (states, states)
        The unbiased overlaps, and their standard errors with the calibration's included.
    files
        All that were read.
    """

    X: np.ndarray
    states: list[Tomogram]
    gram: np.ndarray
    errors: np.ndarray
    files: list[Path]

    @property
    def kernel(self) -> MeasuredPairs:
        """The overlaps as a kernel of the rows of `X`, to train on or to save."""
        upper = np.triu_indices(len(self.X))
        values, errors, source = self.gram[upper], self.errors[upper], str(self.files[0])
        return MeasuredPairs(self.X, np.transpose(upper), values, errors, source=source)


def read_states(
    table: PathLike,
    folder: PathLike | None = None,
    *,
    vacuum: Paths | None = None,
    hbar: float | None = None,
    efficiency: float = 1.0,
    form: RecordFormat | None = None,
) -> MeasuredStates:
    """The tomograms of one-mode states, and their Gram matrix.

    Parameters
    ----------
    table
        A row for each record. ``record`` names its file, and ``x``, or ``x0``, ``x1``, ..., are
        the data that the state encodes. Rows with equal data are one state. ``angle`` is the
        record's homodyne angle in radians, unless the record has a column of angles.
    folder
        Where the records are. By default, beside the table.
    vacuum
        The record that gives the detector's zero and unit. By default, the one named "vacuum".
    hbar
        For samples that are calibrated already: twice their vacuum variance. No vacuum record
        is then read.
    efficiency
        The detector's known efficiency, which is undone.
    form
        The records' columns, sample rate and temporal mode.
    """
    listing = read_table(table, header=True)
    records, files = RecordFolder(table, folder), [Path(table)]
    blank = None
    calibration: dict[str, Any] = {"hbar": hbar}
    if hbar is None:
        vacuum = vacuum or records.take_detectors("vacuum", "Without hbar, the calibration")
        files += as_paths(vacuum)
        blank = read_record(vacuum, form)
        calibration = {"vacuum": blank.samples[0]}

    # For each row of data: the place of its first line, and the samples and angles of each record.
    places: dict[tuple[float, ...], str] = {}
    parts = defaultdict(list)
    for row, (x, name) in enumerate(zip(_data(listing), listing.text("record"), strict=True)):
        paths = records.take_detectors(name, listing.place(row))
        files += paths
        record = read_record(paths, form)
        if blank and not math.isclose(record.step, blank.step, rel_tol=0.01):
            raise DataError(f"{record.source} and {blank.source} must be recorded alike.")
        places.setdefault(x, listing.place(row))
        parts[x].append([record.samples[0], _angles(record, listing, row)])

    states = []
    for x, place in places.items():
        samples, angles = np.hstack(parts[x])
        try:
            states.append(tomography(samples, angles=angles, efficiency=efficiency, **calibration))
        except CVKernelError as error:
            raise type(error)(f"{place}: {error}") from None
    gram, errors = state_overlaps(states)
    return MeasuredStates(np.array(list(places)), states, gram, errors, files)


def _data(listing: Table) -> list[tuple[float, ...]]:
    """Each row's data, or else its number."""
    names = [name for name in map(plain_name, listing.names or ()) if re.fullmatch(r"x\d*", name)]
    if not names:
        return [(float(row),) for row in range(len(listing))]
    names.sort(key=lambda name: int(name[1:] or 0))
    return list(map(tuple, listing.numbers(names).tolist()))


def _angles(record: Record, listing: Table, row: int) -> np.ndarray:
    """The homodyne angle of each shot, from the record or else from the table."""
    if record.angles is not None:
        if len(record.angles) != record.shots:
            raise DataError(
                f"{record.source} has {len(record.angles)} angles for {record.shots} shots."
            )
        return record.angles
    if listing.find("angle") is None:
        raise DataError(f'{record.source} has no column "angle", and neither has {listing.source}.')
    return np.full(record.shots, listing.numbers(["angle"])[row, 0])
