"""A kernel from homodyne records of the encoded states themselves, which need not be Gaussian.

Each state is measured once, and every overlap tr ρρ′ is computed from two records. So n rows
cost n measurements, not n²/2.
"""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import CVKernelError, DataError, SettingsError
from ..files import PathLike, Table
from ..files.table import plain_name
from ..readouts.tomogram import Tomogram, tomography
from ..readouts.tomogram.overlaps import StatePairs, centres
from .listing import Listing
from .pairs import MeasuredPairs
from .records import Record, RecordFiles, read_record
from .roles import RecordFormat
from .vacuum import Vacuum, require_separate_shots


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
    kernel
        The overlaps as a kernel of the rows of `X`, to train on, to fit or to save.
    """

    X: np.ndarray
    states: list[Tomogram]
    gram: np.ndarray
    errors: np.ndarray
    files: list[Path]
    kernel: MeasuredPairs


def read_states(
    table: PathLike,
    folder: PathLike | None = None,
    *,
    vacuum: RecordFiles | None = None,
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
        For samples that are calibrated already: twice their vacuum variance. It replaces the
        vacuum record.
    efficiency
        The detector's known efficiency, which is undone.
    form
        The records' columns, sample rate and temporal mode.
    """
    if vacuum and hbar is not None:
        raise SettingsError("hbar and vacuum both set the samples' unit. Give only one.")
    listing, blank = Listing(table, folder), None
    calibration: dict[str, Any] = {"hbar": hbar}
    if hbar is None:
        files = listing.take_vacuum(vacuum, "Without hbar, the calibration")
        blank = Vacuum(read_record(files, form))
        calibration = {"vacuum": blank.record.samples[0]}

    # For each row of data: the place of its first line, and the samples and angles of each record.
    places: dict[tuple[float, ...], str] = {}
    parts = defaultdict(list)
    names = listing.table.text("record")
    for row, x in enumerate(_data(listing.table)):
        place = listing.table.place(row)
        record = read_record(listing.take_detectors(names[row], place), form)
        if blank:
            blank.require_alike(record)
        places.setdefault(x, place)
        parts[x].append([record.samples[0], _angles(record, listing, row)])

    states = []
    for x, place in places.items():
        samples, angles = np.hstack(parts[x])
        try:
            states.append(tomography(samples, angles=angles, efficiency=efficiency, **calibration))
        except CVKernelError as error:
            raise type(error)(f"{place}: {error}") from None
    return _compared(np.array(list(places)), states, listing.files)


def _compared(X: np.ndarray, states: list[Tomogram], files: list[Path]) -> MeasuredStates:
    """The overlaps, and what their errors have in common: each state, and the calibration."""
    pairs = StatePairs(states, states, centres(states), centres(states))
    gram, errors, _ = pairs.estimate({1: 1.0})
    noise, calibration = pairs.influences()
    i, j = np.triu_indices(len(X))
    kernel = MeasuredPairs(
        X,
        np.column_stack([i, j]),
        gram[i, j],
        errors[i, j],
        point_errors=np.hstack([noise[i, j], noise[j, i]]),
        shared_errors=calibration[i, j] + calibration[j, i],
        source=str(files[0]),
    )
    return MeasuredStates(X, states, gram, errors, files, kernel)


def _data(table: Table) -> list[tuple[float, ...]]:
    """Each row's data, or else its number."""
    names = [name for name in map(plain_name, table.names or ()) if re.fullmatch(r"x\d*", name)]
    if not names:
        return [(float(row),) for row in range(len(table))]
    names.sort(key=lambda name: int(name[1:] or 0))
    return list(map(tuple, table.numbers(names).tolist()))


def _angles(record: Record, listing: Listing, row: int) -> np.ndarray:
    """The homodyne angle of each shot, from the record or else from the table."""
    if record.angles is not None:
        if len(record.angles) != record.shots:
            raise DataError(
                f"{record.source} has {len(record.angles)} angles for {record.shots} shots."
            )
        return record.angles
    if not listing.has("angle"):
        raise DataError(f'{record.source} has no column "angle", and neither has its table.')
    require_separate_shots(record.samples[0], record.source)
    return np.full(record.shots, listing.table.numbers(["angle"])[row, 0])
