"""The shots here are drawn by NumPy: two coherent states leave Poisson light of mean |Δ|²."""

import shutil

import numpy as np
import pandas as pd
import pytest

from sf_cvkernel import CVKernel, CVKernelClassifier, load_model, save_model
from sf_cvkernel.errors import DataError, SettingsError
from sf_cvkernel.lab import load_measured, plan_jobs, read_jobs, simulate_jobs, write_jobs

KERNEL = CVKernel("Dgate({x0}) | 0\nDgate({x1}) | 1\n", readout="counts", shots=500)
X = np.array([[0.0, 0.1], [0.7, 0.5], [1.2, -0.3]])


@pytest.fixture
def table(tmp_path):
    return write_jobs(tmp_path / "jobs", KERNEL, X)


@pytest.fixture
def shots(table, rng):
    """Each job's shots, which are also saved beside the table."""
    drawn = {}
    for job in pd.read_csv(table).itertuples():
        means = [(job.xi0 - job.xj0) ** 2, (job.xi1 - job.xj1) ** 2]
        drawn[job.job] = pd.DataFrame(rng.poisson(means, (500, 2)), columns=["a", "b"])
        drawn[job.job].to_csv(table.with_name(f"{job.job}.csv"), index=False)
    return drawn


def edit(path, change):
    change(pd.read_csv(path)).to_csv(path, index=False)


def test_the_value_is_the_share_of_shots_and_the_error_binomial(table, shots):
    measured, share = read_jobs(table), (shots["job_1"].sum(axis=1) == 0).mean()
    assert measured(X)[1, 0] == pytest.approx(share)
    assert measured.standard_error(X)[0, 1] == pytest.approx(np.sqrt(share * (1 - share) / 499))
    assert measured(X).diagonal().tolist() == [1, 1, 1]
    assert measured.standard_error(X)[0, 0] == 1 / 500


def spelt(frame):
    patterns = "|" + frame.a.astype(str) + "," + frame.b.astype(str) + ">"
    return patterns.rename("pattern").value_counts().reset_index()


@pytest.mark.parametrize(
    "save",
    [
        lambda frame, path: np.save(path.with_suffix(".npy"), frame.to_numpy()),
        lambda frame, path: frame.to_csv(path, header=False, index=False),
        lambda frame, path: pd.DataFrame(frame.to_numpy()).to_csv(path),
        lambda frame, path: pd.DataFrame(frame.to_numpy()).to_csv(path, index=False),
        lambda frame, path: frame.rename_axis("shot").to_csv(path, sep=";"),
        lambda frame, path: frame.value_counts().reset_index().to_csv(path, index=False),
        lambda frame, path: spelt(frame).to_csv(path, index=False),
    ],
)
def test_every_form_of_a_record_gives_the_same_kernel(save, table, shots):
    expected = read_jobs(table)
    for job, frame in shots.items():
        table.with_name(f"{job}.csv").unlink()
        save(frame, table.with_name(f"{job}.csv"))
    assert read_jobs(table).values == pytest.approx(expected.values)
    assert read_jobs(table).errors == pytest.approx(expected.errors)


def test_one_file_for_all_jobs_and_totals_in_the_table_give_the_same_kernel(table, shots, tmp_path):
    expected = read_jobs(table)
    results = pd.concat([frame.assign(job=job) for job, frame in shots.items()])
    results.to_csv(tmp_path / "results.csv", index=False)
    assert read_jobs(table, tmp_path / "results.csv") == expected
    results[results.job != "job_4"].to_csv(tmp_path / "results.csv", index=False)
    with pytest.raises(DataError, match="job_4 is missing"):
        read_jobs(table, tmp_path / "results.csv")

    hits = [(frame.sum(axis=1) == 0).sum() for frame in shots.values()]
    alone = tmp_path / "totals.csv"
    pd.read_csv(table).assign(hits=hits).to_csv(alone, index=False, float_format="%.10g")
    assert read_jobs(alone)(X) == pytest.approx(expected(X))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.unlink(), "missing from .*: job_1"),
        (lambda path: edit(path, lambda r: r[:499]), "job_1 is truncated.*499"),
        (lambda path: edit(path, lambda r: pd.concat([r, r])), "job_1 is doubled"),
        (lambda path: shutil.copy(path, path.with_stem("job_2")), "job_1 is doubled: job_2"),
        (lambda path: shutil.copy(path, path.with_suffix(".txt")), r"job_1\.csv or .*job_1\.txt"),
        (
            lambda path: edit(path.with_stem("jobs"), lambda t: t.iloc[[0, 1, 1]]),
            "job_1 is doubled",
        ),
        (lambda path: edit(path, lambda r: r[["a"]]), r"job_1\.csv has 1 column"),
        (lambda path: edit(path, lambda r: r / 2), r"job_1\.csv:\d+.*no count"),
    ],
)
def test_a_faulty_job_is_named(damage, message, table, shots):
    damage(table.with_name("job_1.csv"))
    with pytest.raises(DataError, match=message):
        read_jobs(table)


def test_new_rows_need_only_their_own_jobs(tmp_path, rng):
    y = np.arange(16) % 2
    rows = rng.normal(y[:, None] * 1.5, 0.2, (16, 2))
    train, new = rows[:12], rows[12:]
    first = read_jobs(simulate_jobs(tmp_path / "first", KERNEL, train, totals=True))
    first.save(tmp_path / "first.npz")
    assert load_measured(tmp_path / "first.npz") == first
    with pytest.raises(DataError, match=r"no value for row 0.*further jobs"):
        CVKernelClassifier(kernel=first).fit(train, y[:12]).predict(new)

    assert len(plan_jobs(KERNEL, rows, train, measured=first)["job"]) == 4 * 12
    further = simulate_jobs(tmp_path / "more", KERNEL, new, train, measured=first, totals=True)
    both = read_jobs(further, measured=first)
    assert np.array_equal(both(train), first(train))
    save_model(CVKernelClassifier(kernel=both).fit(train, y[:12]), tmp_path / "model.npz")
    assert load_model(tmp_path / "model.npz").predict(new).tolist() == y[12:].tolist()

    with pytest.raises(DataError, match=r"is in .* and in"):
        read_jobs(further, measured=both)
    with pytest.raises(SettingsError, match="another circuit"):
        plan_jobs(
            CVKernel("Dgate({x0}, {x1}) | 0\n", readout="counts", shots=9), new, measured=first
        )
