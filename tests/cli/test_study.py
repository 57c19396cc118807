import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sf_cvkernel import CVKernel, CVKernelClassifier, CVKernelRegressor, load_model, save_model
from sf_cvkernel.lab import MeasuredKernel

IRIS = load_iris()
FEATURES = ["a", "b", "c", "d"]
FRAME = pd.DataFrame(IRIS.data, columns=FEATURES).assign(kind=IRIS.target_names[IRIS.target])
TRAIN, TEST = FRAME[::2], FRAME[1::2]


def scores(output):
    return [float(found) for found in re.findall(r"  (?:R² )?(-?\d\.\d{3})\b", output)]


def predictions(output):
    column = pd.read_csv(io.StringIO(output))["prediction"]
    if column.dtype == float:  # Older pandas rounds the last digit when it parses numbers.
        column = pd.read_csv(io.StringIO(output), dtype=object)["prediction"].map(float)
    return column.tolist()


@pytest.fixture(autouse=True)
def _data(run):
    TRAIN.to_csv("train.csv", index=False)
    TEST.to_csv("test.csv", index=False)


@pytest.fixture(scope="module")
def model():
    return CVKernelClassifier(CVKernel("coherent")).fit(TRAIN[FEATURES], TRAIN.kind)


def test_the_main_job_classifies_a_shipped_data_set(run):
    output = run("classify iris --circuit measurement_induced")
    assert "5-fold" in output
    assert scores(output) == pytest.approx([0.96, 0.96], abs=0.03)


def test_a_test_table_is_scored_as_python_scores_it(run, model):
    TEST[["kind", "d", "c", "b", "a"]].rename(columns=str.upper).to_csv("test.csv", sep=";")
    baseline = make_pipeline(StandardScaler(), SVC()).fit(TRAIN[FEATURES], TRAIN.kind)
    expected = [round(each.score(TEST[FEATURES], TEST.kind), 3) for each in (model, baseline)]
    assert scores(run("classify train.csv --circuit coherent --test test.csv")) == expected


def test_held_out_rows_are_not_fitted(run):
    rng = np.random.default_rng(0)
    np.save("noise.npy", np.column_stack([rng.normal(size=(100, 8)), np.arange(100) % 2]))
    assert max(scores(run("classify noise.npy --set r=2 -C 1000"))) < 0.7


def test_a_model_that_ignores_a_rare_class_shows_in_the_balanced_accuracy(run):
    noise = np.random.default_rng(0).normal(size=(100, 2))
    np.save("rare.npy", np.column_stack([noise, np.arange(100) < 5]))
    output = run("classify rare.npy --circuit coherent -C 0.01")
    assert "coherent      0.950  balanced 0.500" in output
    assert "The largest class, 0, has 95.0% of these rows." in output


def test_labels_that_differ_in_capitals_are_named_within_and_across_tables(run):
    TEST.replace("setosa", "Setosa").to_csv("test.csv", index=False)
    line = "classify train.csv --circuit coherent --test test.csv"
    assert "test.csv:2: the label 'Setosa' is 'setosa'" in run(line, fails=True)
    pd.concat([TRAIN, TEST.replace("setosa", "Setosa")]).to_csv("train.csv", index=False)
    assert "both 'setosa' and 'Setosa'" in run(line, fails=True)
    assert "4 classes" in run(f"{line} --case-sensitive")


def test_a_given_circuit_keeps_its_parameters(run):
    run("classify train.csv --circuit measurement_induced --set eta1=0.9 --save m.npz")
    expected = CVKernel("measurement_induced", {"eta1": 0.9}).parameter_values
    assert load_model("m.npz").kernel_.parameter_values == expected


@pytest.mark.parametrize(
    "save",
    [
        lambda: TEST[["d", "kind", "c", "b", "a"]].to_csv("new.csv"),
        lambda: TEST[["kind", *FEATURES]].to_csv("new.csv", index=False, header=False),
        lambda: TEST[FEATURES].to_csv("new.csv", index=False, header=False),
    ],
)
def test_predict_finds_the_features_wherever_training_had_them(run, model, save):
    TRAIN[["kind", *FEATURES]].to_csv("train.csv", index=False)
    run("classify train.csv --circuit coherent --label kind --save m.npz")
    save()
    assert predictions(run("predict m.npz new.csv")) == model.predict(TEST[FEATURES]).tolist()


def test_predict_takes_a_model_from_python(run, model):
    save_model(model, "m.npz")
    run("predict m.npz test.csv --probabilities -o out.csv")
    written = pd.read_csv("out.csv", dtype=object)
    assert np.array_equal(written.iloc[:, 1:].map(float), model.predict_proba(TEST[FEATURES]))
    run("predict m.npz test.csv -o out.npy")
    assert np.load("out.npy").tolist() == written.prediction.tolist()


def test_regress_scores_and_predicts_as_python_does(run):
    output = run("regress train.csv --circuit coherent --drop kind --test test.csv --save m.npz")
    X, new = (frame[FEATURES[:3]].to_numpy() for frame in (TRAIN, TEST))
    expected = CVKernelRegressor("coherent").fit(X, TRAIN.d).predict(new)
    assert scores(output)[0] == round(r2_score(TEST.d, expected), 3)
    assert predictions(run("predict m.npz test.csv")) == pytest.approx(expected, abs=1e-9)


def test_a_measured_kernel_classifies_and_is_saved_inside_the_model(run):
    MeasuredKernel(np.exp(-(np.linspace(0, 2, 26) ** 2))).save("run.npz")
    run("classify train.csv --circuit run.npz --save m.npz")
    Path("run.npz").unlink()
    assert np.mean(predictions(run("predict m.npz test.csv")) == TEST.kind.to_numpy()) > 0.9


@pytest.mark.parametrize(
    ("trained", "tested"),
    [
        (["1", "2", "x"], ["1", "2"]),
        (["0.5", "1", "2"], ["0.50", "1"]),
        (["1", "2", "3"], ["1.0", "2"]),
    ],
)
def test_labels_match_across_tables_however_each_is_typed(run, trained, tested):
    for name, labels in (("train.csv", trained * 4), ("test.csv", tested)):
        rows = (f"{i % 3 + 0.5},{label}\n" for i, label in enumerate(labels))
        Path(name).write_text("x,y\n" + "".join(rows))
    assert scores(run("classify train.csv --circuit coherent --test test.csv")) == [1, 1]


def test_row_numbers_do_not_become_a_feature_unasked(run):
    numbered = FRAME.set_axis(range(1, 151))
    numbered.to_csv("named.csv", index_label="Id")
    numbered.to_csv("bare.csv", header=False)
    assert "4 feature(s)" in run("classify named.csv --circuit coherent")
    assert "5 feature(s)" in run("classify named.csv --circuit coherent --keep id")
    assert "--drop 0" in run("classify bare.csv --circuit coherent", fails=True)
    assert "4 feature(s)" in run("classify bare.csv --circuit coherent --drop 0")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("classify diabetes", "Use regress"),
        ("regress train.csv", "train.csv:2: column 'kind' has 'setosa'"),
        ("classify train.csv --label knid", "Did you mean 'kind'"),
        ("classify train.csv --save train.csv", "is an input"),
        ("classify train.csv --test iris", "lacks the column(s) 'a'"),
        ("classify train.csv --test bare.csv", "lacks the label"),
        ("classify train.csv --test coded.csv", "none of the training classes"),
        ("classify first.csv", "Say which with --label"),
        ("classify one.csv", "two classes"),
        ("predict train.csv test.csv", "not a model file"),
    ],
)
def test_a_mistake_is_named(run, line, message):
    TEST[FEATURES].to_csv("bare.csv", index=False)
    TEST.assign(kind=1).to_csv("coded.csv", index=False)
    TRAIN[:10].to_csv("one.csv", index=False)
    Path("first.csv").write_text("label,a,b\n1,2,3\n0,2,4\n")
    assert message in run(line, fails=True)


def test_a_class_that_only_the_test_table_has_is_reported(run):
    Path("train.csv").write_text("x,kind\n0,rose\n0.1,rose\n1,iris\n1.1,iris\n")
    Path("test.csv").write_text("x,kind\n0,rosa\n1,iris\n")
    assert "training lacks: ['rosa']" in run(
        "classify train.csv --circuit coherent --test test.csv"
    )
