"""Which column of a homodyne record is which: the times, the angles and the two detectors."""

import re
from dataclasses import dataclass

import numpy as np

from ..checks import positive_number
from ..errors import DataError, suggest
from .columns import RecordColumn, split_heading
from .traces import ModeFunction

USUAL_NAMES = {
    "time": ("time", "t", "times", "timestamp", "second", "seconds"),
    "angle": ("angle", "angles", "phase", "phases", "phi", "theta"),
    "ancilla": ("ancilla", "hd1"),
    "output": ("output", "hd2"),
}
SECONDS = {
    **dict.fromkeys(["s", "sec", "second", "seconds"], 1.0),
    **{"ms": 1e-3, "us": 1e-6, "μs": 1e-6, "ns": 1e-9, "ps": 1e-12},
}


@dataclass(frozen=True)
class RecordFormat:
    """How to read records whose headers do not say it all.

    Parameters
    ----------
    output, ancilla
        The columns of the output's detector (HD2) and the ancilla's (HD1), if not so named.
        A column is given by its heading, or by its position from 0.
    sample_rate
        Points per second, for traces with no time column.
    mode
        The temporal mode that is taken from traces.
    time, angle
        The columns of the times and of each shot's homodyne angle, if not so named.
    """

    output: str | int | None = None
    ancilla: str | int | None = None
    sample_rate: float | None = None
    mode: ModeFunction = ModeFunction()  # noqa: RUF009
    time: str | int | None = None
    angle: str | int | None = None

    def __post_init__(self) -> None:
        if self.sample_rate is not None:
            positive_number(self.sample_rate, "sample_rate")


def find_roles(
    columns: list[RecordColumn], form: RecordFormat, detectors: list[str], source: str
) -> dict[str, RecordColumn]:
    """Which column is which. Channel numbers say nothing of the wiring, so they are not guessed."""
    roles: dict[str, RecordColumn] = {}
    for role in ["time", "angle", *detectors]:
        unassigned = [column for column in columns if column not in roles.values()]
        if role == detectors[0] and len(unassigned) == 1:  # A file for each detector.
            _refuse_other_detector(unassigned[0], role, form, source)
            return {**roles, role: unassigned[0]}
        found = _find(columns, role, getattr(form, role), source)
        if len(found) > 1 or any(column not in unassigned for column in found):
            raise DataError(f"{source}: the {role} needs exactly one column of its own.")
        if found:
            roles[role] = found[0]

    rest = [column for column in columns if column not in roles.values()]
    has_header = any(column.heading for column in columns)
    may_start_with_times = not has_header and len(columns) > 1 and columns[0] in rest
    if may_start_with_times and "time" not in roles and _rises(columns[0].read()):
        roles["time"] = rest.pop(0)
    if detectors[0] not in roles:
        if not has_header and len(rest) == len(detectors) == 2 and "ancilla" not in roles:
            roles["ancilla"] = rest.pop(0)
        if len(rest) != 1:
            raise _unclear(columns, detectors[0], source)
        roles[detectors[0]] = rest.pop()
    if "time" not in roles and not form.sample_rate:
        _refuse_unread_times(rest, form.mode, source)
    return roles


def _find(
    columns: list[RecordColumn], role: str, given: str | int | None, source: str
) -> list[RecordColumn]:
    """The columns that the user gave this role, or else that their headings give it."""
    if given is None:
        found = [column for column in columns if column.name in USUAL_NAMES[role]]
        if role == "time" and not found:
            found = [column for column in columns if column.unit in SECONDS]
        return found
    if isinstance(given, str):
        found = [column for column in columns if column.name == split_heading(given)[0]]
        if found and any(column.heading for column in found):
            return found
    if re.fullmatch(r"-?\d{1,9}", str(given)):
        if not -len(columns) <= int(given) < len(columns):
            raise DataError(f"{source} has no column {given}: they are 0 to {len(columns) - 1}.")
        return [columns[int(given)]]
    headings = [column.heading for column in columns if column.heading]
    if headings:
        raise DataError(f"{source} has no column {given!r}. {suggest(str(given), headings)}")
    return []


def _refuse_other_detector(
    column: RecordColumn, role: str, form: RecordFormat, source: str
) -> None:
    """A file's only column is taken whatever its name, unless it is named as the other one."""
    (other,) = {"output", "ancilla"} - {role}
    names = {}
    for detector in (role, other):
        given = getattr(form, detector)
        names[detector] = USUAL_NAMES[detector] if given is None else [split_heading(str(given))[0]]
    if column.name in names[other] and column.name not in names[role]:
        raise DataError(f"{source} has only the {other}'s detector, but the {role}'s is needed.")


def _rises(values: np.ndarray) -> bool:
    """Unlike noise, time nearly always rises."""
    return bool(np.mean(np.diff(values, prepend=-np.inf) > 0) > 0.74)


def _unclear(columns: list[RecordColumn], detector: str, source: str) -> DataError:
    headings = [column.heading for column in columns]
    if any(headings):
        return DataError(
            f"{source}: it is unclear which of {headings[:8]} is the {detector}'s detector. Name "
            "the columns output and ancilla, or say which they are."
        )
    return DataError(
        f"{source} has {len(columns)} columns and no header. A record holds time (for a trace), "
        "ancilla and output, in that order. Or say which is which, by position."
    )


def _refuse_unread_times(unused: list[RecordColumn], mode: ModeFunction, source: str) -> None:
    """With its times unread, a trace's points would pass for shots."""
    for column in unused:
        try:
            values = column.read().ravel()
        except DataError:  # Text, such as a remark.
            continue
        if len(values) > 4 and _rises(values) and np.median(np.diff(values)) < mode.half_width:
            raise DataError(
                f"{source}: the column {column.heading!r} rises like the times of a trace. Head "
                'it "time", or say that it is the time column.'
            )
