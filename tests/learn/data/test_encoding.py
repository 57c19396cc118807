import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import check_estimator

from sf_cvkernel import CVKernelClassifier, CVKernelRegressor, load_model, save_model
from sf_cvkernel.errors import DataError
from sf_cvkernel.learn import ColumnEncoder
from sf_cvkernel.learn.data.encoding import UnseenCategoryWarning


@pytest.fixture
def table(rng):
    """A gap in each column. The categories have falling frequencies, in alphabetical order."""
    colours = rng.permutation(["blue"] * 30 + ["green"] * 20 + ["red"] * 9).tolist()
    sizes = [np.nan, *rng.normal(size=59)]
    return pd.DataFrame({"size": sizes, "colour": pd.Categorical([*colours, None])})


@pytest.mark.parametrize("impute", [False, True])
def test_it_is_a_scikit_learn_transformer(impute):
    check_estimator(ColumnEncoder(impute), on_skip=None)


def test_it_is_scikit_learns_imputers_and_one_hot_encoder(table):
    sizes = SimpleImputer(strategy="median").fit_transform(table[["size"]])
    colours = SimpleImputer(strategy="most_frequent").fit_transform(table[["colour"]])
    expected = np.hstack([sizes, OneHotEncoder().fit_transform(colours).toarray()])
    assert_array_equal(ColumnEncoder(impute=True).fit_transform(table), expected)


def test_a_weight_counts_as_copies_of_a_row(table, rng):
    weights = rng.integers(0, 4, len(table)) * np.where(table["colour"] == "red", 9, 1)
    weighted = ColumnEncoder(impute=True).fit(table, sample_weight=weights)
    copied = ColumnEncoder(impute=True).fit(table.loc[table.index.repeat(weights)])
    assert_array_equal(weighted.transform(table), copied.transform(table))


@pytest.mark.parametrize("values", [[7, 7, 9], [True, True, False], pd.cut([1, 1, 9], 2)])
def test_categories_of_any_type_are_saved(values, tmp_path):
    table = pd.DataFrame({"kind": pd.Categorical(values)})
    save_model(CVKernelClassifier().fit(table, [0, 0, 1]), tmp_path / "model.npz")
    plain = table.astype(object)
    assert load_model(tmp_path / "model.npz").predict(plain).tolist() == [0, 0, 1]


def test_a_saved_model_fills_gaps_from_training_and_reports_a_new_category(table, tmp_path):
    heights = table["size"].fillna(0) + 3.0 * (table["colour"] == "red")
    model = CVKernelRegressor(impute=True).fit(table, heights)
    save_model(model, tmp_path / "model.npz")
    new = pd.DataFrame({"size": [None, 0.5, 0.5], "colour": ["red", None, "pink"]})
    with pytest.warns(UnseenCategoryWarning, match=r"'colour' has 1 row.*\['pink'\]"):
        found = load_model(tmp_path / "model.npz").predict(new)
    filled = pd.DataFrame({"size": [table["size"].median(), 0.5], "colour": ["red", "blue"]})
    assert_allclose(found[:2], model.predict(filled))
    assert_allclose(found[:2], [table["size"].median() + 3, 0.5], atol=0.1)
    with pytest.raises(DataError, match="same order"):
        model.predict(filled[["colour", "size"]])


@pytest.mark.parametrize("learnt", [[7, 7, 9], [7, 7, 9, "other"], ["7", "7", "9"]])
def test_a_category_is_known_whatever_else_its_column_holds(learnt):
    encoder = ColumnEncoder().fit(pd.DataFrame({"kind": pd.Categorical(learnt)}))
    alone = encoder.transform(pd.DataFrame({"kind": [9]}))
    with pytest.warns(UnseenCategoryWarning, match=r"1 row.*\['new'\]"):
        among_text = encoder.transform(pd.DataFrame({"kind": [9, "new"]}))
    assert alone[0, :2].tolist() == among_text[0, :2].tolist() == [0, 1]
    assert not among_text[1].any()


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_new_rows_with_categories_may_be_plain_lists(table):
    encoder = ColumnEncoder(impute=True).fit(table)
    assert encoder.transform([[0.5, "red"], [2, None]]).tolist() == [[0.5, 0, 0, 1], [2, 1, 0, 0]]


def test_only_the_commonest_categories_get_a_column():
    table = pd.DataFrame({"name": pd.Categorical([*range(5000), 4000])})
    with pytest.warns(UnseenCategoryWarning):
        encoded = ColumnEncoder().fit_transform(table)
    assert encoded.shape == (5001, 100)
    assert encoded[:, 0].sum() == 2


def test_a_column_with_no_value_in_training_is_ignored(rng):
    X = np.ma.masked_equal(np.column_stack([rng.normal(size=20), np.ones(20)]), 1)
    model = CVKernelRegressor(impute=True).fit(X, X[:, 0])
    assert_array_equal(model.predict([[0.3, 99]]), model.predict([[0.3, np.nan]]))


@pytest.mark.parametrize(
    ("size", "message"),
    [
        ([1, np.nan], "row 1, column 'size'. impute=True"),
        ([1, np.inf], "inf in row 1, column 'size'"),
        (["1", "2x"], "'size' does not hold real numbers.*'2x'"),
        (pd.date_range("2020", periods=2), "'size' does not hold real numbers"),
    ],
)
def test_a_bad_cell_is_named(size, message):
    table = pd.DataFrame({"colour": pd.Categorical(["a", "b"]), "size": size})
    with pytest.raises(DataError, match=message):
        CVKernelClassifier().fit(table, [0, 1])
