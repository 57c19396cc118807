"""``sf-cvkernel classify`` and ``regress``: fit, score beside the baseline, and save."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import click
import numpy as np
from sklearn.base import clone, is_regressor
from sklearn.pipeline import make_pipeline

from ..errors import SettingsError, suggest
from ..kernels import CVKernel
from ..learn import ColumnEncoder, CVKernelClassifier, CVKernelRegressor, rbf_baseline, save_model
from ..learn.data.encoding import UnseenCategoryWarning
from .data import Labelled, TableReader, training_options
from .kernel_options import KernelOptions, kernel_options
from .options import check_output, describe_values, options
from .scores import held_out, print_scores
from .terminal import progress

Fold: TypeAlias = tuple[Labelled, Labelled]
"""The rows to fit, and the rows to score."""

_DEFAULT_CIRCUIT = "squeezing_phase"

_BASELINE_ROWS = 20_000
"""libsvm's time grows with the square of the rows, so the baseline gets a sample past this."""

_study_options = options(
    click.argument("data"),
    click.option(
        "--circuit",
        metavar="CIRCUIT",
        help="A bundled name, a Blackbird file or a measured kernel. It keeps its parameters.  "
        "[default: a circuit and parameters chosen from the training rows]",
    ),
    click.option("--test", metavar="FILE", help="Score on this table, not on held-out rows."),
    click.option("--save", metavar="MODEL", help="Save the model, fitted on all of DATA."),
    training_options,
    kernel_options,
)


@click.command("classify")
@_study_options
@click.option("-C", "penalty", type=float, help="The SVM's penalty.  [default: chosen]")
@click.option(
    "--class-weight",
    metavar="WEIGHTS",
    help="balanced, or weights such as rare=5,other=2.  [default: 1 for each class]",
)
def classify(penalty: float | None, class_weight: str | None, **arguments: Any) -> None:
    """Fit a classifier to DATA, and print its accuracy beside a standardised RBF SVM's.

    DATA is a table, or one of iris, wine, breast_cancer and digits. Without --test, up to 1000
    rows are cross-validated, and of more, a fifth is held out.

    \b
      sf-cvkernel classify iris --circuit measurement_induced
      sf-cvkernel classify train.csv --label kind --test test.csv --save model.npz
    """
    Study(**arguments).run(CVKernelClassifier(C=penalty), class_weight)


@click.command("regress")
@_study_options
@click.option("--method", type=click.Choice(["ridge", "svr"]), default="ridge", show_default=True)
@click.option("--alpha", type=float, help="The penalty of ridge.  [default: chosen]")
@click.option("-C", "penalty", type=float, help="The penalty of svr.  [default: chosen]")
def regress(method: str, alpha: float | None, penalty: float | None, **arguments: Any) -> None:
    """Fit a regressor to DATA, and print its scores beside a standardised RBF SVM's.

    DATA is a table, or the data set diabetes. Without --test, up to 1000 rows are
    cross-validated, and of more, a fifth is held out.

    \b
      sf-cvkernel regress diabetes --save model.npz
    """
    Study(**arguments).run(CVKernelRegressor(method=method, alpha=alpha, C=penalty))


@dataclass(frozen=True)
class Study:
    """One run of a command that learns."""

    data: str
    circuit: str | None
    test: str | None
    save: str | None
    scale: bool
    reader: TableReader
    settings: KernelOptions

    @property
    def seed(self) -> int:
        return self.settings.seed or 0

    def run(self, model: Any, class_weight: str | None = None) -> None:
        """Print the scores of `model`, an estimator whose kernel is still to be set."""
        check_output(self.save)
        circuit = self.circuit
        if self.settings.given and not circuit:
            circuit = _DEFAULT_CIRCUIT
        kernel = self.settings.kernel(circuit) if circuit else None
        impute, regression = self.reader.impute, is_regressor(model)
        model.set_params(kernel=kernel, scale=self.scale, impute=impute, random_state=self.seed)

        training = self.reader.labelled(self.data, regression)
        if class_weight:
            model.set_params(class_weight=_class_weights(class_weight, training.y))
        splits, method = self._splits(training, regression)
        click.echo(_summary(self.data, training, regression))
        if training.categorical:
            click.echo(f"Read as categories: {training.X.columns[training.categorical].tolist()}")

        truth = np.concatenate([unseen.y for _, unseen in splits])
        predictions = {
            _model_name(circuit): self._predictions(model, splits),
            _baseline_name(splits): self._baseline_predictions(model, splits),
        }
        print_scores(truth, predictions, method, regression)

        if self.save and not self.test:
            with progress("Fitting on all rows"):
                model = clone(model).fit(training.X, training.y)
        if not circuit and (self.save or len(splits) == 1):
            click.echo(f"Chosen: {_describe(model.kernel_)}")
        if self.save:
            _save(model, training, self.save)

    def _splits(self, rows: Labelled, regression: bool) -> tuple[list[Fold], str]:
        """The splits, and how the output describes them."""
        if self.test:
            unseen = self.reader.labelled_like(self.test, rows, regression)
            return [(rows, unseen)], f"on the {len(unseen.y)} rows of {self.test}"
        folds = held_out(self.data, rows.y, regression, self.seed)
        splits = [(rows.take(fitted), rows.take(held)) for fitted, held in folds]
        if len(folds) > 1:
            return splits, f"by {len(folds)}-fold cross-validation"
        ((_, held),) = folds
        return splits, f"on {len(held)} held-out rows"

    def _predictions(self, model: Any, splits: list[Fold]) -> np.ndarray:
        parts = []
        for number, (seen, unseen) in enumerate(splits, 1):
            with progress(f"Fitting {number} of {len(splits)}"), warnings.catch_warnings():
                if not self.test:  # A fold is bound to miss a category that has just one row.
                    warnings.simplefilter("ignore", UnseenCategoryWarning)
                parts.append(model.fit(seen.X, seen.y).predict(unseen.X))
        return np.concatenate(parts)

    def _baseline_predictions(self, model: Any, splits: list[Fold]) -> np.ndarray:
        generator = np.random.default_rng(self.seed)
        machine = rbf_baseline(is_regressor(model), getattr(model, "class_weight", None))
        baseline = make_pipeline(ColumnEncoder(self.reader.impute), machine)
        parts = []
        quietly = warnings.catch_warnings(action="ignore", category=UnseenCategoryWarning)
        with progress("Fitting the baseline"), quietly:
            for seen, unseen in splits:
                if len(seen.y) > _BASELINE_ROWS:
                    seen = seen.take(generator.choice(len(seen.y), _BASELINE_ROWS, replace=False))
                parts.append(baseline.fit(seen.X, seen.y).predict(unseen.X))
        return np.concatenate(parts)


def _class_weights(text: str, y: np.ndarray) -> str | dict[Any, float]:
    """The classifier's ``class_weight``, from "balanced" or from text such as "a=5,b=2"."""
    if text == "balanced":
        return text
    classes = {str(label): label for label in y.tolist()}
    weights = dict.fromkeys(classes.values(), 1.0)
    for setting in text.split(","):
        name, _, weight = (part.strip() for part in setting.rpartition("="))
        if name and name not in classes:
            raise SettingsError(f"--class-weight: no class is {name!r}. {suggest(name, classes)}")
        try:
            weights[classes[name]] = float(weight)
        except (KeyError, ValueError):
            raise SettingsError(
                f"--class-weight must be balanced, or like rare=5,other=2, but is {text!r}."
            ) from None
    return weights


def _save(model: Any, training: Labelled, path: str) -> None:
    model.columns_ = training.columns
    if training.columns.feature_names:
        model.feature_names_in_ = np.array(training.columns.feature_names, dtype=object)
    save_model(model, path)
    click.echo(f"Saved the model to {path}.")


def _summary(data: str, rows: Labelled, regression: bool) -> str:
    label = rows.columns.label_name or rows.columns.label
    target = "target" if regression else f"{len(np.unique(rows.y))} classes"
    return f"{data}: {len(rows.y)} rows, {rows.X.shape[1]} feature(s), {target} in column {label!r}"


def _model_name(circuit: str | None) -> str:
    if circuit is None:
        return "CV kernel (tuned)"
    return "CV kernel" if "|" in circuit else Path(circuit).name


def _describe(kernel: Any) -> str:
    if not isinstance(kernel, CVKernel):
        return repr(kernel)
    values = describe_values(kernel.parameter_values, digits=4)
    return ", ".join([kernel.loaded_circuit.name, *values])


def _baseline_name(splits: list[Fold]) -> str:
    if any(len(seen.y) > _BASELINE_ROWS for seen, _ in splits):
        return f"RBF baseline (from {_BASELINE_ROWS} rows)"
    return "RBF baseline"
