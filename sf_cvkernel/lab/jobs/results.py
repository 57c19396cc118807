"""After the device has run: a measured kernel from the table of jobs and their shots."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import DataError, SettingsError
from ...files import PathLike, Table, read_table
from ...readouts import Readout
from ..folder import RecordFolder
from ..pairs import MeasuredPairs, with_new_points
from .shots import Estimate, Shots, counting_readout, parse_pattern, whole_numbers

_SURPRISE = 50.0
"""Two records whose shots agree, though the chance of that is below e⁻⁵⁰, are copies."""


def read_jobs(
    table: PathLike,
    records: PathLike | None = None,
    *,
    readout: str | Readout | None = None,
    measured: MeasuredPairs | None = None,
) -> MeasuredPairs:
    """The kernel that a device measured, with its error bars.

    Parameters
    ----------
    table
        As `write_jobs` makes it. If it has gained a column ``hits``, no records are needed.
    records
        The folder that has a file for each job, by default the table's; or one file for all the
        jobs, with a column ``job``.
    readout
        In place of the table's, such as ``Counts(efficiency=0.8, corrected=True)``.
    measured
        What earlier jobs gave. The result holds those pairs too.

    Raises
    ------
    DataError
        It names a job that is missing, doubled or truncated.

    Examples
    --------
    >>> from sf_cvkernel import CVKernel
    >>> from sf_cvkernel.lab import simulate_jobs
    >>> X, kernel = [[0.0], [1.0]], CVKernel("coherent", readout="counts", shots=10_000)
    >>> measured = read_jobs(simulate_jobs(getfixture("tmp_path"), kernel, X, random_state=0))
    >>> measured(X).round(1), measured.standard_error(X)[0, 1].round(3).item()
    (array([[1. , 0.4],
           [0.4, 1. ]]), 0.005)
    """
    jobs = JobTable.read(table, readout)
    found = jobs.as_kernel(_estimates(jobs, records))
    if measured is None:
        return found
    return _joined(measured, found)


@dataclass(frozen=True, eq=False)
class JobTable:
    """A table of jobs. `rows` has each job's rows, in the table's order."""

    table: Table
    readout: Readout
    pattern: tuple[int, ...]
    rows: dict[str, list[int]]

    @classmethod
    def read(cls, path: PathLike, readout: str | Readout | None) -> JobTable:
        table = read_table(path, header=True)
        rows = defaultdict(list)
        for row, name in enumerate(table.text("job")):
            rows[name].append(row)
        detector = counting_readout(readout or _stated_readout(table))
        pattern = parse_pattern(_constant(table, "pattern"), detector, table.place(0))
        return cls(table, detector, pattern, dict(rows))

    def column(self, name: str) -> dict[str, int] | None:
        """Each job's whole number in this column, if the table has it."""
        if self.table.find(name) is None:
            return None
        numbers = whole_numbers(self.table, [name])[:, 0]
        for job, rows in self.rows.items():
            if np.ptp(numbers[rows]):
                raise DataError(
                    f"{self.table.place(rows[-1])}: the rows of {job} differ in {name}."
                )
        return {job: int(numbers[rows[0]]) for job, rows in self.rows.items()}

    def as_kernel(self, estimates: dict[str, Estimate]) -> MeasuredPairs:
        """Each unordered pair's value: its job's, or the mean of those of its two orders."""
        table, names = self.table, self.table.text("job")
        by_column = table.find("xi") is not None
        suffixes = [""]
        if not by_column:
            width = sum(table.find(f"xi{k}") is not None for k in range(table.shape[1]))
            suffixes = list(map(str, range(max(width, 1))))
        sides = [table.numbers([stem + suffix for suffix in suffixes]) for stem in ("xi", "xj")]
        points, indices = np.unique(np.vstack(sides), axis=0, return_inverse=True)

        jobs_of = defaultdict(set)
        seen: dict[tuple[int, int], int] = {}
        for row, (first, second) in enumerate(indices.reshape(2, -1).T.tolist()):
            earlier = seen.setdefault((first, second), row)
            if earlier != row:
                raise DataError(
                    f"{table.place(row)}: {names[row]} is doubled. It has the same pair as "
                    f"{names[earlier]} at {table.place(earlier)}."
                )
            jobs_of[min(first, second), max(first, second)].add(names[row])

        results = []
        groups: dict[frozenset[str], int] = {}
        for jobs in map(frozenset, jobs_of.values()):
            values, errors, shots = np.transpose([estimates[job] for job in sorted(jobs)])
            group = groups.setdefault(jobs, len(groups))
            results.append((values.mean(), np.linalg.norm(errors) / len(jobs), shots.mean(), group))
        values, errors, shots, shared = np.transpose(results)
        return MeasuredPairs(
            points,
            np.array(list(jobs_of)),
            values,
            errors,
            shots=shots,
            groups=shared,
            by_column=by_column,
            column_scales=_scales(table),
            circuit_id=_constant(table, "circuit", ""),
            readout=repr(self.readout),
            source=table.source,
        )


def _estimates(jobs: JobTable, records: PathLike | None) -> dict[str, Estimate]:
    planned = jobs.column("shots")
    estimates = {}
    owners: dict[bytes, str] = {}
    for job, source, shots in _each_job(jobs, records, planned):
        taken = int(shots.totals.sum())
        coincidences = int(shots.totals[~np.isnan(shots.values)].sum())
        if planned and planned[job] not in (taken, coincidences):
            fault = "truncated" if taken < planned[job] else "doubled, or too long"
            raise DataError(
                f"{job} is {fault}: {source} has {taken} shots, where "
                f"{jobs.table.place(jobs.rows[job][0])} plans {planned[job]}. If that is meant, "
                "change the shots there, or delete that column."
            )
        if _surprise(shots) > _SURPRISE:
            owner = owners.setdefault(hashlib.sha256(shots.values.tobytes()).digest(), job)
            if owner != job:
                raise DataError(f"{owner} is doubled: {job} has the very same shots, in {source}.")
        estimates[job] = shots.estimate(f"{job} in {source}")
    return estimates


def _each_job(
    jobs: JobTable, records: PathLike | None, planned: dict[str, int] | None
) -> Iterator[tuple[str, str, Shots]]:
    """Each job's name, file and shots, from whichever of the three forms the results have."""
    table, hits = jobs.table, None
    if records is None:
        hits = jobs.column("hits")
    if hits is not None:
        for job, rows in jobs.rows.items():
            if planned is None or hits[job] > planned[job]:
                raise DataError(
                    f"{table.place(rows[0])}: {job} needs shots, no fewer than its hits."
                )
            yield job, table.source, Shots.of_hits(hits[job], planned[job], jobs.readout)
    elif records is not None and Path(records).is_file():
        yield from _from_one_file(jobs, read_table(records, header=True))
    else:
        folder = RecordFolder(table.source, records)
        folder.require(list(jobs.rows), table.source)
        for job, rows in jobs.rows.items():
            path = folder.take(job, table.place(rows[0]))
            record = _own_table(path, (planned or {}).get(job))
            yield job, str(path), Shots.of(record, jobs.readout, jobs.pattern)


def _from_one_file(jobs: JobTable, results: Table) -> Iterator[tuple[str, str, Shots]]:
    shots, rows = Shots.of(results, jobs.readout, jobs.pattern), defaultdict(list)
    for row, job in enumerate(results.text("job")):
        if job not in jobs.rows:
            raise DataError(f"{results.place(row)}: {jobs.table.source} has no job {job!r}.")
        rows[job].append(row)
    for job in jobs.rows:
        if job not in rows:
            raise DataError(f"{job} is missing from {results.source}.")
        yield job, results.source, shots.take(rows[job])


def _own_table(path: Path, planned: int | None) -> Table:
    """A first row 0, 1, 2, ... is a shot or pandas' header. The planned shots tell which."""
    try:
        table = read_table(path, integers=True)
    except DataError:
        if planned is None:
            raise
        table = read_table(path, header=False, integers=True)
    if table.names is None and len(table) - 1 == planned:
        first_row = [table.text(k)[0] for k in range(table.shape[1])]
        if first_row == list(map(str, range(table.shape[1]))):
            return read_table(path, header=True)
    return table


def _surprise(shots: Shots) -> float:
    """−log of the chance that another run gives these values in this order. Totals have none."""
    if shots.totals.max() > 1:
        return 0.0
    _, counts = np.unique(shots.values, return_counts=True)
    return float(-counts @ np.log(counts / counts.sum()))


def _stated_readout(table: Table) -> Readout:
    """The readout that the table names, with whichever of its settings the table has."""
    try:
        usual = counting_readout(_constant(table, "readout").lower())
        settings: dict[str, Any] = {}
        for field in fields(usual):  # type: ignore[arg-type]
            if table.find(field.name) is None:
                continue
            text = _constant(table, field.name).lower()
            if not isinstance(getattr(usual, field.name), bool):
                settings[field.name] = float(table.numbers([field.name])[0, 0])
            elif text in ("true", "false", "1", "0"):
                settings[field.name] = text in ("true", "1")
            else:
                raise SettingsError(f"{field.name} must be True or False, but is {text!r}.")
        return type(usual)(**settings)
    except SettingsError as error:
        raise DataError(f"{table.place(0)}: {error}") from None


def _scales(table: Table) -> np.ndarray | None:
    text = _constant(table, "column_scales", "")
    try:
        return np.array(text.split(), dtype=float) if text else None
    except ValueError:
        raise DataError(f"{table.place(0)}: column_scales must be numbers, not {text!r}.") from None


def _constant(table: Table, name: str, default: str | None = None) -> str:
    """The cell that every row has in this column. With a default, the column may be absent."""
    if default is not None and table.find(name) is None:
        return default
    first, *others = table.text(name)
    for row, cell in enumerate(others, 1):
        if cell != first:
            raise DataError(f"{table.place(row)}: {name} must be alike in all rows.")
    return first


def _joined(earlier: MeasuredPairs, later: MeasuredPairs) -> MeasuredPairs:
    """Both runs' pairs in one kernel."""
    for name in ("circuit_id", "readout", "by_column", "column_scales"):
        if not np.array_equal(getattr(earlier, name), getattr(later, name)):
            raise DataError(
                f"{earlier.source} and {later.source} cannot be joined: their {name} is "
                f"{getattr(earlier, name)} and {getattr(later, name)}."
            )
    old, new = earlier.arrays(), later.arrays()
    points, indices = with_new_points(old["points"], new["points"])
    new["pairs"], new["groups"] = indices[new["pairs"]], new["groups"] + old["groups"].max() + 1
    among_old = np.where(new["pairs"] < len(old["points"]), new["pairs"], -1)
    is_doubled = earlier.lookup().find(*among_old.T) >= 0
    if is_doubled.any():
        first, second = points[new["pairs"][is_doubled.argmax()]].tolist()
        raise DataError(
            f"The pair {first} and {second} is in {earlier.source} and in {later.source}."
        )
    stacked = {
        k: np.concatenate([old[k], new[k]]) for k in old if k not in ("points", "column_scales")
    }
    return MeasuredPairs(**{**later.get_params(), **stacked, "points": points})
