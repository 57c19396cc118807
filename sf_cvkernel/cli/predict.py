"""``sf-cvkernel predict``"""

import io
import warnings
from pathlib import Path
from typing import Any

import click
import numpy as np

from ..errors import DataError, SettingsError
from ..files import Columns, Table, write_table, writing
from ..files.formats import write_columns
from ..learn import load_model
from .data import DataOptions, Encoding, case_option, header_option
from .options import check_output
from .terminal import progress


@click.command("predict")
@click.argument("model_path", metavar="MODEL")
@click.argument("data")
@click.option("-o", "--output", metavar="FILE", help="A .csv or .npy file.  [default: print CSV]")
@click.option("--probabilities", is_flag=True, help="Add each class's probability to the CSV.")
@click.option("--drop", metavar="COLUMN", multiple=True, help="A column to leave out.")
@header_option
@case_option
def predict(
    model_path: str,
    data: str,
    output: str | None,
    probabilities: bool,
    drop: tuple[str, ...],
    header: bool | None,
    case_sensitive: bool,
) -> None:
    """Predict a label for each row of DATA with a saved MODEL.

    Columns are found by name if both DATA and the training table have a header. Otherwise DATA
    must have the training table's columns, or just its features.

    \b
      sf-cvkernel predict model.npz new.csv -o predictions.csv
    """
    is_array = Path(output or "").suffix.lower() == ".npy"
    check_output(output, [model_path, data])
    model = load_model(model_path)
    if probabilities and (is_array or not hasattr(model, "classes_")):
        raise SettingsError("--probabilities needs a classifier, and CSV output.")
    reading = DataOptions(drop=drop, header=header, case_sensitive=case_sensitive)
    rows = _rows(reading, reading.table(data), model)

    with progress("Predicting"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")  # Matched above.
        predicted = model.predict(rows)
        columns = _named(predicted)
        if probabilities:
            names = (f"P({label})" for label in model.classes_)
            columns |= zip(names, model.predict_proba(rows).T, strict=True)
    if output is None:
        text = io.StringIO()
        write_columns(text, columns)
        click.echo(text.getvalue().encode(), nl=False)
    elif is_array:
        with writing(output) as draft, draft.open("wb") as file:
            np.save(file, np.array(predicted.tolist()), allow_pickle=False)
    else:
        write_table(output, columns)


def _rows(reading: DataOptions, table: Table, model: Any) -> Any:
    """A model that was fitted in Python knows only its features' number, and perhaps names."""
    count, names = model.n_features_in_, getattr(model, "feature_names_in_", None)
    plain = Columns(count, tuple(range(count)), names=None if names is None else tuple(names))
    columns = getattr(model, "columns_", plain)
    if not isinstance(columns, Columns):
        raise DataError("The model's record of its columns is damaged.")
    columns = reading.matching(table, columns)
    if getattr(model, "encoder_", None) is None:
        return reading.features(table, columns)
    known = model.encoder_.categories_
    categorical = tuple(index for index in range(count) if known[index] is not None)
    rows = reading.features(table, columns, Encoding(categorical, model.impute))
    if categorical:
        rows.columns = model.column_names_ or range(count)
    return rows


def _named(predicted: np.ndarray) -> dict[str, np.ndarray]:
    if predicted.ndim == 1:
        return {"prediction": predicted}
    return {f"prediction{i}": column for i, column in enumerate(predicted.T)}
