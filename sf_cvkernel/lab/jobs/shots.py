"""A device's shots, from its files to an estimate of one kernel value.

The readout gives each shot a value: 1 or 0 for showing the pattern, ±1 for a parity, or a weight
that undoes a known loss. The estimate is their mean, and its error that of a mean.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...circuit.template import CLICK
from ...errors import DataError, SettingsError
from ...files import PathLike, Table, read_table
from ...files.table import plain_name
from ...readouts import Clicks, Counts, Parity, Readout, find_readout

EVEN, ANY = -2, -3
"""In a pattern: a detector whose count goes into the parity, and one that is not looked at."""

_WORDS = {"click": CLICK, "even": EVEN, "any": ANY}
_LABELS = {"job", "shot"}
_TOTALS = {"total", "totals", "shots", "count", "counts", "frequency", "occurrences"}
_PATTERNS = {"pattern", "state", "outcome"}


class Estimate(NamedTuple):
    """A kernel value, its standard error, and the shots that it rests on."""

    value: float
    error: float
    shots: int


@dataclass(frozen=True, eq=False)
class Shots:
    """Rows of a record: each row's value, and how many shots it stands for. Both are (rows,).

    A value of NaN marks shots that the readout discards.
    """

    values: np.ndarray
    totals: np.ndarray

    @classmethod
    def of(cls, table: Table, readout: Readout, pattern: Sequence[int]) -> Shots:
        """From counts, clicks or parities, with a row for each shot or a column of totals."""
        names = _headings(table)
        columns = [k for k, name in enumerate(names) if name not in _LABELS]
        totals = np.ones(len(table))
        if len(columns) > 1 and _TOTALS.intersection(names):
            position = next(k for k in reversed(columns) if names[k] in _TOTALS)
            columns.remove(position)
            totals = whole_numbers(table, [position])[:, 0]

        name = names[columns[0]] if len(columns) == 1 else None
        if name in _PATTERNS:
            counts = _spelt_patterns(table, columns[0], len(pattern))
        elif name is not None and EVEN in pattern and _holds_parities(table, columns[0], name):
            _require_uncorrected(readout, f"the parities in {table.source}")
            return cls(table.numbers(columns)[:, 0], totals)
        else:
            counts = whole_numbers(table, _in_mode_order(columns, names))

        used = [n for n in pattern if n != ANY]
        if counts.shape[1] != len(pattern):
            _require_no_empty_column(table)
        if counts.shape[1] not in (len(pattern), len(used)):
            raise DataError(
                f"{table.source} has {counts.shape[1]} column(s) of counts for {len(pattern)} "
                'detector(s). Head a column of totals "total", and one of shot numbers "shot".'
            )
        if counts.shape[1] == len(used):
            pattern = used
        return cls(shot_values(counts, readout, pattern), totals)

    @classmethod
    def of_hits(cls, hits: int, shots: int, readout: Readout, pattern: Sequence[int]) -> Shots:
        """From the number of shots that showed the pattern, or an even parity."""
        _require_uncorrected(readout, "totals of hits")
        return cls(np.array([1.0, miss_value(pattern)]), np.array([hits, shots - hits]))

    def take(self, rows: Any) -> Shots:
        return Shots(self.values[rows], self.totals[rows])

    def estimate(self, source: str) -> Estimate:
        kept = self.take(~np.isnan(self.values) & (self.totals > 0))
        shots = kept.totals.sum()
        if shots < 2:
            raise DataError(f"{source} has {shots:.0f} usable shot(s), too few for an error bar.")
        mean = np.average(kept.values, weights=kept.totals)
        spread = (kept.values - mean) ** 2 @ kept.totals
        if kept._has_heavy_tail():
            raise DataError(
                f"{source}: once the loss is undone, the rarest counts weigh the most, so the "
                "variance may be infinite. Read it uncorrected, or use a better detector."
            )
        # Shots that all agree show only that the exceptions are rarer than one in so many.
        error = max(np.sqrt(spread / (shots - 1) / shots), 1 / shots)
        return Estimate(float(mean), float(error), int(shots))

    def _has_heavy_tail(self) -> bool:
        """Whether the variance is still growing where the shots run out.

        Undoing a loss gives high counts large weights. Sort the shots by octaves of weight: the
        last octave that is well sampled must not be the one that adds most to the variance.
        """
        octaves = np.log2(np.maximum(np.abs(self.values), 1)).clip(max=1000).astype(int)
        is_sampled = np.bincount(octaves, self.totals) >= 10
        shares = np.bincount(octaves, self.totals * self.values**2) * is_sampled
        last = np.flatnonzero(is_sampled).max(initial=0)
        return bool(2 <= last < octaves.max() and shares.argmax() == last)


def read_shots(
    path: PathLike, readout: str | Readout, pattern: Any = None, *, header: bool | None = None
) -> Estimate:
    """One kernel value from one record, such as that of a swap test.

    Parameters
    ----------
    path
        A table with a column for each detector, and a row for each shot or a column of totals.
    readout
        "counts", "clicks", "parity", or an object such as ``Parity(0.8, corrected=True)``.
    pattern
        For each detector a photon number, "click", "even" for a difference port, or "any". By
        default no detector may see a photon; for "parity", the second half are difference ports.
    header
        Whether a row names the columns. None tells from the file.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "swap.csv"
    >>> _ = path.write_text("sum,difference,total\\n0,0,800\\n2,0,100\\n1,1,100\\n")
    >>> value, error, shots = read_shots(path, "parity")
    >>> round(value, 3), round(error, 3), shots
    (0.8, 0.019, 1000)
    """
    detector, table = counting_readout(readout), read_table(path, header, integers=True)
    if pattern is None:
        pattern = _usual_pattern(table, detector)
    shots = Shots.of(table, detector, parse_pattern(pattern, detector, "pattern"))
    return shots.estimate(table.source)


def shot_values(counts: np.ndarray, readout: Readout, pattern: Sequence[int]) -> np.ndarray:
    """The value of each shot, from counts of shape (shots, detectors)."""
    wanted = np.array(pattern)
    is_used = wanted != ANY
    wanted[wanted == EVEN] = 0
    return readout.shot_values(counts[:, is_used], wanted[is_used].tolist())


def miss_value(pattern: Sequence[int]) -> float:
    """The value of a shot that is no hit: an odd parity, or else another pattern."""
    return -1.0 if EVEN in pattern else 0.0


def counting_readout(readout: Any) -> Counts | Clicks | Parity:
    """The readout that a user named or passed, if it detects photons."""
    found = find_readout(readout)
    if not isinstance(found, Counts | Clicks | Parity):
        raise SettingsError(
            f'Jobs need the readout "counts", "clicks" or "parity", not {readout!r}. For homodyne '
            "records, see plan_run and read_states."
        )
    return found


def parse_pattern(pattern: Any, readout: Readout, place: str) -> tuple[int, ...]:
    """From words or numbers, in a list or in one text."""
    words = re.findall(r"[^\s,]+", pattern) if isinstance(pattern, str) else np.ravel(pattern)
    entries = []
    for word in map(str, words):
        if word.lower() not in _WORDS and not re.fullmatch(r"\d{1,9}(\.0)?", word):
            raise DataError(f"{place}: {word!r} is neither a photon number nor click, even or any.")
        entries.append(_WORDS.get(word.lower()) or int(float(word)))
    used = set(entries) - {ANY}
    is_mixed = EVEN in used and len(used) > 1
    if not used or is_mixed or (EVEN in used) != isinstance(readout, Parity):
        raise DataError(f'{place}: {pattern!r} is no pattern for the readout "{readout.name}".')
    return tuple(entries)


def spell_pattern(pattern: Sequence[int]) -> str:
    """As `parse_pattern` reads it."""
    words = {entry: word for word, entry in _WORDS.items()}
    return " ".join(words.get(entry, str(entry)) for entry in pattern)


def whole_numbers(table: Table, columns: Sequence[int | str]) -> np.ndarray:
    """These columns as integers from 0, of shape (rows, columns)."""
    numbers = table.numbers(columns)
    is_bad = (numbers < 0) | (numbers % 1 != 0) | (numbers > 2**53)
    if is_bad.any():
        row, index = np.argwhere(is_bad)[0]
        column = table.describe(table.position(columns[index]))
        raise DataError(
            f"{table.place(row)}: {column} has {numbers[row, index]:g}, which is no count."
        )
    return numbers.astype(np.int64)


def _in_mode_order(columns: list[int], names: list[str]) -> list[int]:
    """Headings such as mode_0, mode_1 put the detectors in order. Others keep their places."""
    if all(re.fullmatch(r"mode\d{1,9}", names[k]) for k in columns):
        return sorted(columns, key=lambda k: int(names[k].removeprefix("mode")))
    return columns


def _headings(table: Table) -> list[str]:
    return [plain_name(name) for name in table.names or [""] * table.shape[1]]


def _usual_pattern(table: Table, readout: Readout) -> list[Any]:
    """The pattern for a record whose columns are its detectors."""
    _require_no_empty_column(table)
    names = _headings(table)
    detectors = max(sum(name not in _LABELS | _TOTALS for name in names), 1)
    pattern: list[Any] = [0] * detectors
    has_lone_port = False
    if isinstance(readout, Parity):
        pattern = ["any"] * (detectors // 2) + ["even"] * (detectors - detectors // 2)
        has_lone_port = detectors > 1 and detectors % 2 == 1
    if has_lone_port or _PATTERNS.intersection(names):
        raise SettingsError(f"{table.source}: say what each detector must show, with a pattern.")
    return pattern


def _require_no_empty_column(table: Table) -> None:
    """Without headings, a detector whose counts were lost looks like a trailing separator."""
    if table.names is None and table.empty_columns:
        raise DataError(
            f"{table.source} has an empty column, which may be a detector's. Fill it in or remove "
            "it, or give a pattern for just the columns that hold counts."
        )


def _holds_parities(table: Table, position: int, name: str) -> bool:
    """Whether a lone column holds ±1, and not the counts of one difference port."""
    values = table.numbers([position])[:, 0]
    are_signs = np.all(np.abs(values) == 1)
    if name == "parity" and not are_signs:
        raise DataError(f"{table.place(int(np.argmax(np.abs(values) != 1)))}: a parity is 1 or -1.")
    if not are_signs:
        return False
    if name != "parity" and values.min() > 0:
        raise DataError(
            f'{table.source} has only ones, which may be parities or counts. Head them "parity".'
        )
    return True


def _spelt_patterns(table: Table, position: int, detectors: int) -> np.ndarray:
    """Counts from cells such as "0 1 0", "|0,1,0>" or "010", as (rows, detectors)."""
    counts = []
    for row, cell in enumerate(table.text(position)):
        numbers = re.findall(r"\d{1,9}", cell)
        if cell.isdigit() and detectors > 1:
            numbers = list(cell)
        if len(numbers) != detectors or re.search(r"[-.]", cell):
            raise DataError(
                f"{table.place(row)}: {cell[:40]!r} is not {detectors} photon number(s)."
            )
        counts.append(numbers)
    return np.array(counts, dtype=np.int64)


def _require_uncorrected(readout: Readout, subject: str) -> None:
    if getattr(readout, "corrected", False):
        raise DataError(f"Undoing a detector's loss needs its counts, which {subject} do not give.")
