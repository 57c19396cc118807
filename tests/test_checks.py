import numpy as np
import pandas as pd
import pytest

from sf_cvkernel import CVKernel
from sf_cvkernel.checks import as_rows, positive_number, whole_number
from sf_cvkernel.errors import DataError, SettingsError

TIMES = pd.to_datetime(["2024-01-01", None, "2024-01-03"])
SPANS = TIMES - TIMES[0]


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"a": TIMES.fillna(TIMES[0]), "b": TIMES}),
        pd.DataFrame({"a": SPANS.fillna(SPANS[0]), "b": SPANS}).to_numpy(),
        pd.DataFrame({"a": [1.0, 2, 3], "b": TIMES.tz_localize("UTC")}),
        pd.DataFrame({"a": [1.0, 2, 3], "b": SPANS}),
        pd.DataFrame({"a": [1.0, 2, 3], "b": pd.array([1, None, 3], dtype="Int64")}),
        [[1.5, np.timedelta64(1, "s")], [2.5, np.timedelta64("NaT")]],
    ],
)
def test_a_missing_time_is_an_error_with_its_row_and_column(table):
    with pytest.raises(DataError, match="row 1, column 1"):
        CVKernel("coherent")(table)


def test_complete_times_are_numbers():
    assert as_rows(np.array([[1], [3]], "m8[s]"), "X").tolist() == [[1], [3]]


@pytest.mark.parametrize("value", [0, 1.5, True, "3", None, np.inf, np.nan, 11])
def test_a_count_must_be_whole_and_in_range(value):
    assert whole_number(1e1, "shots", most=10) == 10
    with pytest.raises(SettingsError, match="shots must be a whole number from 1 to 10"):
        whole_number(value, "shots", most=10)


@pytest.mark.parametrize("value", [0, -1, 1.5, True, np.nan])
def test_an_efficiency_must_be_in_range(value):
    assert positive_number(1, "efficiency", 1) == 1
    with pytest.raises(SettingsError, match=r"efficiency must be in \(0, 1\]"):
        positive_number(value, "efficiency", 1)
