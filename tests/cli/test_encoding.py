"""Tables as they come: categories, gaps, rare classes and ARFF."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sf_cvkernel import CVKernelClassifier, load_model

COLOURS = ["red", "blue", "dark green"] * 10
FRAME = pd.DataFrame({"size": np.linspace(0.5, 3.4, 30).round(1), "colour": COLOURS})
FRAME["kind"] = np.where(FRAME.colour == "blue", "iris", "rose")
FIT = "classify train.csv --circuit coherent -C 10"


def predictions(output):
    return pd.read_csv(io.StringIO(output[output.index("prediction") :])).prediction.tolist()


@pytest.mark.parametrize("header", [True, False])
def test_a_text_column_is_a_category_in_training_and_in_the_saved_model(run, header):
    FRAME.to_csv("train.csv", index=False, header=header)
    output = run(f"{FIT} --save m.npz")
    assert "Read as categories: ['colour']" in output or not header
    assert "coherent      1.000" in output
    Path("new.csv").write_text("Size,Colour\n1.5,blue\n2.5,dark\xa0green\n", encoding="utf-8")
    assert predictions(run("predict m.npz new.csv")) == ["iris", "rose"]


@pytest.mark.filterwarnings("default::UserWarning")
def test_a_category_first_seen_at_prediction_is_reported(run):
    FRAME.to_csv("train.csv", index=False)
    FRAME.replace("red", "pink").rename(columns=str.upper).to_csv("new.csv", index=False)
    for line in (f"{FIT} --test new.csv --save m.npz", "predict m.npz new.csv"):
        output = run(line)
        assert output.count("Warning: Column 'colour' has 10 row(s)") == 1
        assert "'pink'" in output
    assert len(predictions(output)) == 30


def test_gaps_stop_the_command_unless_they_are_filled_as_python_fills_them(run):
    gappy = FRAME.copy()
    gappy.loc[3, "size"] = gappy.loc[4, "colour"] = np.nan
    gappy.to_csv("train.csv", index=False, na_rep="?")
    assert "train.csv:5: column 'size' has no value" in run(FIT, fails=True)
    run(f"{FIT} --impute --save m.npz")
    X = gappy[["size", "colour"]].astype({"colour": "category"})
    expected = CVKernelClassifier("coherent", C=10, impute=True).fit(X, gappy.kind)
    assert load_model("m.npz").decision_function(X) == pytest.approx(expected.decision_function(X))
    assert predictions(run("predict m.npz train.csv")) == expected.predict(X).tolist()


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.5", "2.5", "l.5"] * 10, "train.csv:4: column 'size' has 'l.5'"),
        (["2024-01-05", "NaT", "2024-02-05"] * 10, "holds dates or times"),
        ([f"{mass} kg" for mass in range(30)], "numbers with text around them"),
        ([f"plant {number}" for number in range(30)], "30 different texts"),
    ],
)
def test_what_only_looks_like_categories_is_refused_unless_declared(run, cells, message):
    FRAME.assign(size=cells).to_csv("train.csv", index=False)
    assert message in run(f"{FIT} --impute", fails=True)
    assert "categories: ['size', 'colour']" in run(f"{FIT} --impute --category size")


def test_class_weights_reach_the_classifier(run):
    FRAME.to_csv("train.csv", index=False)
    for given, expected in (("balanced", "balanced"), ("iris=5", {"iris": 5, "rose": 1})):
        run(f"{FIT} --class-weight {given} --test train.csv --save m.npz")
        assert load_model("m.npz").class_weight == expected
    assert "Did you mean 'iris'" in run(f"{FIT} --class-weight irs=5", fails=True)
    assert "must be balanced" in run(f"{FIT} --class-weight even", fails=True)


ARFF = """% A survey
@RELATION garden
@attribute size real
@attribute bed {1, 2}
@attribute kind {rose, iris}
@data
"""


def test_arff_gives_names_declared_categories_and_gaps(run):
    Path("train.csv").write_text(ARFF + "?,1,rose\n" + "0.5,1,rose\n1.5,2,iris\n" * 5)
    assert "row 0: column 'size' has no value" in run(FIT, fails=True)
    output = run(f"{FIT} --impute")
    assert "11 rows, 2 feature(s), 2 classes in column 'kind'" in output
    assert "Read as categories: ['bed']" in output


@pytest.mark.parametrize("row", ["0.5,3,rose", "x,1,rose", "0.5,1", "{0 0.5}"])
def test_a_bad_arff_row_is_named_by_its_line(run, row):
    Path("train.csv").write_text(f"{ARFF}0.5,1,rose\n{row}\n1.5,2,iris\n")
    assert "train.csv:8: this cannot be read as ARFF" in run(FIT, fails=True)
