import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sf_cvkernel import CVKernel
from sf_cvkernel.lab import MeasuredKernel

X = np.random.default_rng(0).uniform(-1, 1, size=(12, 2))
FRAME = pd.DataFrame(X, columns=["a", "b"])


def squeezing_phase(r, rows, others):
    sines = np.sin((rows[:, None] - others) / 2)
    return np.prod((1 + (np.sinh(2 * r) * sines) ** 2) ** -0.5, axis=2)


@pytest.fixture(autouse=True)
def _data(run):
    FRAME.to_csv("data.csv", index=False)


@pytest.mark.parametrize("options", ["", "--backend fock --tol 1e-10", "--workers 2"])
def test_the_matrix_matches_the_closed_form(run, options):
    run(f"gram squeezing_phase data.csv --set r=3dB -o K.npy {options}")
    expected = squeezing_phase(0.15 * np.log(10), X, X)
    np.testing.assert_allclose(np.load("K.npy"), expected, atol=1e-9)


def test_csv_and_printed_output_keep_every_digit(run):
    np.save("data.npy", X)
    run("gram coherent data.npy -o K.csv")
    printed = run("gram coherent data.npy")
    assert printed == Path("K.csv").read_text()
    assert np.array_equal(np.loadtxt(io.StringIO(printed), delimiter=","), CVKernel("coherent")(X))


def test_a_second_table_is_matched_by_name_and_needs_no_label(run):
    FRAME.assign(kind="rose").to_csv("data.csv")
    FRAME[["b", "a"]][:3].to_csv("other.csv", index=False)
    assert "--label or --drop" in run("gram squeezing_phase data.csv", fails=True)
    run("gram squeezing_phase data.csv other.csv --label kind --set r=0.5 -o K.npy")
    np.testing.assert_allclose(np.load("K.npy"), squeezing_phase(0.5, X, X[:3]), atol=1e-12)


def test_a_column_called_label_is_no_feature(run):
    FRAME.assign(Label=np.arange(12) % 2).to_csv("data.csv", index=False)
    assert "left out" in run("gram squeezing_phase data.csv --set r=0.5 -o K.npy")
    np.testing.assert_allclose(np.load("K.npy"), squeezing_phase(0.5, X, X), atol=1e-12)


def test_a_seed_gives_the_sampled_matrix_of_python(run):
    run("gram coherent data.csv --readout counts --shots 50 --seed 4 -o K.npy")
    kernel = CVKernel("coherent", readout="counts", shots=50, random_state=4)
    assert np.array_equal(np.load("K.npy"), kernel(X))


def test_a_measured_kernel_stands_in_for_a_circuit(run):
    kernel = MeasuredKernel([1.0, 0.7, 0.4, 0.2])
    kernel.save("run.npz")
    run("gram run.npz data.csv -o K.npy")
    assert np.array_equal(np.load("K.npy"), kernel(X))
    assert "--set does not apply" in run("gram run.npz data.csv --set r=1", fails=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("squeezing_fase data.csv", "Did you mean 'squeezing_phase'"),
        ("coherent absent.csv", "absent.csv is neither a file"),
        ("coherent gap.csv", "gap.csv:3: column 'b' has no value"),
        ("entangled data.csv", "takes 4 column(s)"),
        ("coherent data.csv --set scael=1", "Did you mean 'scale'"),
        ("coherent data.csv --set scale", "is not like r=0.9"),
        ("coherent data.csv --set scale=nan", "finite"),
        ("single_photon data.csv --set eta=1.5", "1.5"),
        ("kerr data.csv --backend gaussian", "Kgate"),
    ],
)
@pytest.mark.parametrize("output", ["K.npy", "K.csv"])
def test_a_failure_names_its_cause_and_changes_no_file(run, arguments, message, output):
    Path("gap.csv").write_text("a,b\n1,2\n3,NaN\n")
    Path(output).write_text("earlier")
    assert message in run(f"gram {arguments} -o {output}", fails=True)
    assert Path(output).read_text() == "earlier"
    assert {path.name for path in Path().iterdir()} == {"data.csv", "gap.csv", output}


def test_an_input_is_never_the_output(run):
    Path("link.csv").symlink_to("data.csv")
    assert "is an input" in run("gram coherent data.csv -o link.csv", fails=True)


def test_the_output_is_checked_before_the_inputs_are_read(run):
    assert "cannot be written" in run("gram coherent absent.csv -o absent/K.npy", fails=True)


def test_a_parameter_may_be_a_list_or_an_array_file_that_no_output_replaces(run):
    text = "Dgate({w[0]}*{x0}) | 0\nSgate({w[1]}) | 1\nInterferometer({U}) | [0, 1]\nDel | 1\n"
    params = {"w": np.array([2, 0.3]), "U": np.array([[1, 1j], [1j, 1]]) / 2**0.5}
    Path("map.xbb").write_text(text)
    np.save("U.npy", params["U"])
    np.save("rows.npy", [0.1, 0.7])
    line = "gram map.xbb rows.npy --set w=[2,0.3] --set U=U.npy -o "
    run(line + "K.npy")
    assert np.load("K.npy") == pytest.approx(CVKernel(text, params)([[0.1], [0.7]]))
    assert "is an input" in run(line + "U.npy", fails=True)
    assert "is not like" in run("gram map.xbb rows.npy --set w=[2,", fails=True)
