"""``sf-cvkernel predict``"""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np

from ..errors import DataError, SettingsError
from ..files import Columns, writing
from ..files.formats import write_columns
from ..learn import load_model
from .data import TableReader, table_options
from .options import check_output, text_output
from .terminal import progress


@click.command("predict")
@click.argument("model_path", metavar="MODEL")
@click.argument("data")
@click.option("-o", "--output", metavar="FILE", help="A .csv or .npy file.  [default: print CSV]")
@click.option("--probabilities", is_flag=True, help="Add each class's probability to the CSV.")
@table_options
def predict(
    model_path: str, data: str, output: str | None, probabilities: bool, reader: TableReader
) -> None:
    """Predict a label for each row of DATA with a saved MODEL.

    Columns are found by name if both DATA and the training table have a header. Otherwise DATA
    must have the training table's columns, or just its features.

    \b
      sf-cvkernel predict model.npz new.csv -o predictions.csv
    """
    is_array = Path(output or "").suffix.lower() == ".npy"
    check_output(output)
    model = load_model(model_path)
    if probabilities and (is_array or not hasattr(model, "classes_")):
        raise SettingsError("--probabilities needs a classifier, and CSV output.")
    rows = _rows(reader, data, model)

    with progress("Predicting"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")  # Matched above.
        predicted = model.predict(rows)
        columns = _named(predicted)
        if probabilities:
            names = (f"P({label})" for label in model.classes_)
            columns |= zip(names, model.predict_proba(rows).T, strict=True)
    if output and is_array:
        with writing(output) as draft, draft.open("wb") as file:
            np.save(file, np.array(predicted.tolist()), allow_pickle=False)
    else:
        with text_output(output) as text:
            write_columns(text, columns)


def _rows(reader: TableReader, data: str, model: Any) -> Any:
    """A model that was fitted in Python knows only its features' number, and perhaps names."""
    count, names = model.n_features_in_, getattr(model, "feature_names_in_", None)
    plain = Columns(count, tuple(range(count)), names=None if names is None else tuple(names))
    columns = getattr(model, "columns_", plain)
    if not isinstance(columns, Columns):
        raise DataError("The model's record of its columns is damaged.")
    if getattr(model, "encoder_", None) is None:
        return reader.rows_like(data, columns)
    known = model.encoder_.categories_
    categorical = [index for index in range(count) if known[index] is not None]
    rows = replace(reader, impute=model.impute).rows_like(data, columns, categorical)
    if categorical:
        rows.columns = model.column_names_ or range(count)
    return rows


def _named(predicted: np.ndarray) -> dict[str, np.ndarray]:
    if predicted.ndim == 1:
        return {"prediction": predicted}
    return {f"prediction{i}": column for i, column in enumerate(predicted.T)}
