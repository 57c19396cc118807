import numpy as np
import pandas as pd
import pytest

from sf_cvkernel import CVKernel, MeasuredKernel, sf
from sf_cvkernel.errors import CircuitError, LimitError, SettingsError
from sf_cvkernel.lab import plan_jobs, read_jobs, simulate_jobs, write_jobs
from sf_cvkernel.lab.pairs import at_pairs
from sf_cvkernel.readouts import Clicks, Counts, Parity

CHIP = """
Fock(1) | 1
BSgate({x0}, 0.3) | [1, 0]
Rgate({x1}) | 0
BSgate(0.7, {x0}) | [0, 1]
Dgate(0.2*{x1}, 1) | 1
"""
HERALDED = "S2gate(0.4) | [0, 1]\nMeasureFock(select=1) | 0\nDgate({x}) | 1\n"
FED_FORWARD = "Sgate(0.4) | 0\nBSgate(0.6, 0) | [0, 1]\nMeasureX | 0\nXgate({x}*q0) | 1\n"
LOPSIDED = "Dgate({xj}) | 0\nLossChannel(0.5) | 0\nDgate(-{xi}) | 0\n"


def stock_expectation(path, pattern):
    """The job's text on stock Strawberry Fields, less its detectors."""
    text, detectors = path.read_text().rsplit("\n", 2)[:2]
    assert detectors.startswith("MeasureFock()")
    state = sf.Engine("fock", backend_options={"cutoff_dim": 9}).run(sf.io.loads(text + "\n")).state
    if pattern == "any even":
        return state.parity_expectation([1])
    return state.fock_prob(list(map(int, pattern.split())))


@pytest.mark.parametrize(
    ("circuit", "params", "readout", "X"),
    [
        (CHIP, None, "counts", [[0.3, 0.9], [1.1, -0.4]]),
        ("single_photon_pair", {"eta": 0.8}, "counts", [[0.1], [0.5]]),
        ("single_photon", {"eta": 0.7}, "parity", [[0.1], [0.4]]),
    ],
)
def test_a_job_on_stock_strawberry_fields_gives_the_kernel(circuit, params, readout, X, tmp_path):
    kernel = CVKernel(circuit, params, readout=readout, shots=100)
    table = pd.read_csv(write_jobs(tmp_path, kernel, X), dtype={"pattern": str})
    job = table.iloc[1]
    found = stock_expectation(tmp_path / f"{job.job}.xbb", job.pattern)
    assert found == pytest.approx(CVKernel(circuit, params)(X)[0, 1], abs=2e-4)


@pytest.mark.parametrize("totals", [False, True])
@pytest.mark.parametrize(
    ("circuit", "readout"),
    [
        (CHIP, "counts"),
        ("squeezing_amplitude", Clicks(efficiency=0.7, dark_counts=0.05)),
        (LOPSIDED, "counts"),
        (HERALDED, "parity"),
        ("single_photon", Parity(efficiency=0.7)),
        (FED_FORWARD, "parity"),
    ],
)
def test_the_stand_in_gives_the_kernel_within_its_error_bars(circuit, readout, totals, tmp_path):
    kernel, X = CVKernel(circuit, readout=readout, shots=3000), [[0.1, 0.6], [0.6, -0.3]]
    measured = read_jobs(simulate_jobs(tmp_path, kernel, X, totals=totals, random_state=0))
    assert np.all(np.abs(measured(X) - kernel.expectation(X)) < 4 * measured.standard_error(X))
    assert measured.standard_error(X).max() < 0.03


def test_symmetry_and_repeats_cost_no_job():
    X = [[0.0, 1.0], [1.0, 0.0], [0.0, 1.0], [2.0, 0.0]]
    assert len(plan_jobs(CVKernel("coherent", readout="counts", shots=10), X)["job"]) == 6
    assert len(plan_jobs(CVKernel(CHIP, readout="counts", shots=10), X)["job"]) == 6
    assert len(plan_jobs(CVKernel(LOPSIDED, readout="counts", shots=10), X)["job"]) == 9


def test_pairs_with_one_program_share_a_job_and_its_error(tmp_path):
    kernel = CVKernel("Dgate({xj} - {xi}) | 0\n", readout="counts", shots=1000)
    X = 0.1 * np.arange(6)[:, None]
    measured = read_jobs(simulate_jobs(tmp_path, kernel, X, totals=True, random_state=0))
    assert len(list(tmp_path.glob("*.xbb"))) <= 11
    value, error = measured([[0.0]], [[0.3]]), measured.standard_error([[0.0]], [[0.3]])
    assert measured([[0.0, 0.2]], [[0.3, 0.5]]) == pytest.approx(value**2)
    assert measured.standard_error([[0.0, 0.2]], [[0.3, 0.5]]) == pytest.approx(
        2 * value * error, rel=1e-3
    )


def test_column_scales_reach_the_jobs_and_the_lookup(tmp_path):
    kernel = CVKernel("coherent", readout="counts", shots=10**8, column_scales=[0.3, 2])
    X = [[0.0, 0.1], [1.0, 0.4]]
    measured = read_jobs(simulate_jobs(tmp_path, kernel, X, totals=True))
    assert measured(X)[0, 1] == pytest.approx(np.exp(-0.09 - 0.36), abs=1e-3)


@pytest.mark.parametrize(
    ("settings", "X", "error", "cause"),
    [
        ({"readout": "homodyne"}, [[0.0]], SettingsError, "Jobs need the readout"),
        ({"shots": np.inf}, [[0.0]], SettingsError, "finite number of shots"),
        ({"normalize": True}, [[0.0]], SettingsError, "normalize"),
        (
            {"circuit": "LossChannel({x}) | 0\n", "readout": "parity"},
            [[0.5], [2]],
            CircuitError,
            "row 1",
        ),
        ({"circuit": HERALDED}, [[0.0]], SettingsError, "parity"),
        ({}, np.arange(5000.0)[:, None], LimitError, "jobs"),
    ],
)
def test_what_no_device_could_run_is_refused(settings, X, error, cause):
    kernel = CVKernel("coherent", readout="counts", shots=10).set_params(**settings)
    with pytest.raises(error, match=cause):
        plan_jobs(kernel, X)


@pytest.mark.parametrize("readout", [Counts(0.7, corrected=True), Counts(0.7, coincidences=True)])
def test_the_table_carries_a_readout_that_undoes_loss(readout, tmp_path):
    circuit, X = "Fock(1) | 0\nFock(1) | 1\nBSgate({x}, 0) | [0, 1]\n", [[0.0], [0.4]]
    kernel = CVKernel(circuit, readout=readout, shots=4000, random_state=0)
    measured = read_jobs(simulate_jobs(tmp_path, kernel, X))
    error = measured.standard_error(X)[0, 1]
    assert abs(measured(X)[0, 1] - np.cos(0.8) ** 2) < 4 * error
    assert error == pytest.approx(kernel.standard_error(X)[0, 1], rel=0.1)


def test_a_circuits_name_or_a_lattice_in_the_wrong_place_is_refused():
    with pytest.raises(SettingsError, match="kernel must be a CVKernel, but is 'coherent'"):
        plan_jobs("coherent", [[0.0]])
    kernel = CVKernel("coherent", readout="counts", shots=10)
    with pytest.raises(SettingsError, match="measured must be a MeasuredPairs"):
        plan_jobs(kernel, [[0.0]], measured=MeasuredKernel([1, 0.5]))


def test_one_new_row_against_many_costs_only_its_own_pairs():
    X = np.linspace(-2, 2, 5000)[:, None]
    kernel = CVKernel("coherent", readout="counts", shots=10**9)
    jobs = plan_jobs(kernel, [[0.3]], X)
    points, indices = np.unique([jobs["xi"], jobs["xj"]], return_inverse=True)
    entries = []

    def counted(rows, columns):
        entries.append(len(rows) * len(columns))
        return kernel.expectation(rows, columns)

    values = at_pairs(counted, points[:, None], indices.reshape(2, -1).T)
    assert values == pytest.approx(np.exp(-((jobs["xi"] - jobs["xj"]) ** 2)))
    assert sum(entries) < 5000**2 / 5
