"""After the device has run: a measured kernel from the table of jobs and their shots."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from ...errors import DataError, SettingsError
from ...files import PathLike, Table, read_table
from ...readouts import Readout
from ..listing import Listing
from ..pairs import MeasuredPairs, with_new_points
from ..tabulated import require_kind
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
    jobs = JobTable.read(table, records, readout)
    found = jobs.as_kernel(_estimates(jobs, records))
    if measured is None:
        return found
    return _joined(measured, found)


@dataclass(frozen=True, eq=False)
class JobTable:
    """A table of jobs. `rows` has each job's rows, in the table's order."""

    listing: Listing
    readout: Readout
    pattern: tuple[int, ...]
    rows: dict[str, list[int]]

    @classmethod
    def read(
        cls, path: PathLike, records: PathLike | None, readout: str | Readout | None
    ) -> JobTable:
        listing, rows = Listing(path, records), defaultdict(list)
        for row, name in enumerate(listing.table.text("job")):
            rows[name].append(row)
        detector = counting_readout(readout or _stated_readout(listing))
        pattern = parse_pattern(listing.text("pattern"), detector, listing.table.place(0))
        return cls(listing, detector, pattern, dict(rows))

    def place(self, job: str) -> str:
        """Where the job's first row is."""
        return self.listing.table.place(self.rows[job][0])

    def column(self, name: str) -> dict[str, int]:
        """Each job's whole number in this column. It is empty if the table has no such column."""
        if not self.listing.has(name):
            return {}
        numbers = whole_numbers(self.listing.table, [name])[:, 0].tolist()
        return {job: self.listing.alike(name, numbers, rows) for job, rows in self.rows.items()}

    def as_kernel(self, estimates: dict[str, Estimate]) -> MeasuredPairs:
        """Each unordered pair's value: its job's, or the mean of those of its two orders."""
        listing, table = self.listing, self.listing.table
        names, by_column = table.text("job"), listing.has("xi")
        suffixes = [""]
        if not by_column:
            width = sum(listing.has(f"xi{k}") for k in range(table.shape[1]))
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
            column_scales=_scales(listing),
            circuit_id=listing.text("circuit") if listing.has("circuit") else "",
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
                f"{job} is {fault}: {source} has {taken} shots, where {jobs.place(job)} plans "
                f"{planned[job]}. If that is meant, change the shots there, or delete that column."
            )
        if _surprise(shots) > _SURPRISE:
            owner = owners.setdefault(hashlib.sha256(shots.values.tobytes()).digest(), job)
            if owner != job:
                raise DataError(f"{owner} is doubled: {job} has the very same shots, in {source}.")
        estimates[job] = shots.estimate(f"{job} in {source}")
    return estimates


def _each_job(
    jobs: JobTable, records: PathLike | None, planned: dict[str, int]
) -> Iterator[tuple[str, str, Shots]]:
    """Each job's name, file and shots, from whichever of the three forms the results have."""
    listing = jobs.listing
    if records is None and listing.has("hits"):
        for job, hits in jobs.column("hits").items():
            if hits > planned.get(job, -1):
                raise DataError(f"{jobs.place(job)}: {job} needs shots, no fewer than its hits.")
            shots = Shots.of_hits(hits, planned[job], jobs.readout, jobs.pattern)
            yield job, listing.table.source, shots
    elif records is not None and Path(records).is_file():
        yield from _from_one_file(jobs, read_table(records, header=True))
    else:
        listing.require(jobs.rows)
        for job in jobs.rows:
            path = listing.take(job, jobs.place(job))
            record = _own_table(path, planned.get(job))
            yield job, str(path), Shots.of(record, jobs.readout, jobs.pattern)


def _from_one_file(jobs: JobTable, results: Table) -> Iterator[tuple[str, str, Shots]]:
    shots, rows = Shots.of(results, jobs.readout, jobs.pattern), defaultdict(list)
    for row, job in enumerate(results.text("job")):
        if job not in jobs.rows:
            raise DataError(f"{results.place(row)}: the table has no job {job!r}.")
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


def _stated_readout(listing: Listing) -> Readout:
    """The readout that the table names, with whichever of its settings the table has."""
    try:
        kind = type(counting_readout(listing.text("readout").lower()))
        settings = {}
        for field in fields(kind):
            if listing.has(field.name):
                value: Any = listing.number(field.name)
                if isinstance(field.default, bool) and value in (0, 1):
                    value = bool(value)
                settings[field.name] = value
        return kind(**settings)
    except SettingsError as error:
        raise DataError(f"{listing.table.place(0)}: {error}") from None


def _scales(listing: Listing) -> np.ndarray | None:
    if not listing.has("column_scales"):
        return None
    text = listing.text("column_scales")
    try:
        return np.array(text.split(), dtype=float)
    except ValueError:
        place = listing.table.place(0)
        raise DataError(f"{place}: column_scales must be numbers, not {text!r}.") from None


def _joined(earlier: MeasuredPairs, later: MeasuredPairs) -> MeasuredPairs:
    """Both runs' pairs in one kernel."""
    require_kind(earlier, MeasuredPairs, "measured")
    for name in ("circuit_id", "readout", "by_column", "column_scales"):
        if not np.array_equal(getattr(earlier, name), getattr(later, name)):
            raise DataError(
                f"{earlier.source} and {later.source} cannot be joined: their {name} is "
                f"{getattr(earlier, name)} and {getattr(later, name)}."
            )
    old, new = earlier.arrays(), later.arrays()
    points, indices = with_new_points(old["points"], new["points"])
    new["pairs"], new["groups"] = indices[new["pairs"]], new["groups"] + old["groups"].max() + 1
    is_doubled = earlier.lookup().find(*new["pairs"].T) >= 0
    if is_doubled.any():
        first, second = points[new["pairs"][is_doubled.argmax()]].tolist()
        raise DataError(
            f"The pair {first} and {second} is in {earlier.source} and in {later.source}."
        )
    for name in ("pairs", "values", "errors", "shots", "groups"):
        new[name] = np.concatenate([old[name], new[name]])
    return clone(later).set_params(**{**new, "points": points})
