"""What ``classify`` and ``regress`` share: fit, score beside the baseline, and save."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np
from sklearn.base import clone, is_regressor
from sklearn.metrics import mean_squared_error, r2_score

from ..analysis.accuracy import FOLDS, dealt
from ..errors import DataError
from ..kernels import CVKernel
from ..learn import rbf_baseline, save_model
from .data import DataOptions, Labelled, data_options, label_option
from .options import KernelOptions, check_output, kernel_options
from .parameters import with_options
from .terminal import progress

_DEFAULT_CIRCUIT = "squeezing_phase"
_CROSS_VALIDATED_ROWS = 1000
"""With more rows than this, one fold is test enough."""

_BASELINE_ROWS = 20_000
"""libsvm's time grows with the square of the rows, so the baseline gets a sample past this."""

_OPTIONS = [
    click.argument("data"),
    click.option(
        "--circuit",
        metavar="CIRCUIT",
        help="A bundled name, a Blackbird file or a measured kernel. It keeps its parameters.  "
        "[default: a circuit and parameters chosen from the training rows]",
    ),
    label_option,
    click.option("--test", metavar="FILE", help="Score on this table, not on held-out rows."),
    click.option("--save", metavar="MODEL", help="Save the model, fitted on all of DATA."),
    click.option(
        "--scale/--no-scale", default=True, help="Map the columns to the circuit's range."
    ),
    data_options,
    kernel_options,
]


def study_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the arguments of `Study`, which it receives as keywords."""
    return with_options(_OPTIONS, command)


@dataclass(frozen=True)
class Study:
    """One run of a command that learns."""

    data: str
    circuit: str | None
    label: str | None
    test: str | None
    save: str | None
    scale: bool
    reading: DataOptions
    settings: KernelOptions

    def run(self, model: Any) -> None:
        """Print the scores of `model`, an estimator whose kernel is still to be set."""
        check_output(self.save, [self.data, self.test, self.circuit])
        circuit = self.circuit or (_DEFAULT_CIRCUIT if self.settings.given else None)
        kernel = circuit and self.settings.kernel(circuit)
        model.set_params(kernel=kernel, scale=self.scale, random_state=self.seed)
        numeric = is_regressor(model)
        training = self.reading.labelled(self.data, self.label, numeric=numeric)
        if self.test:
            splits = [(training, self.reading.labelled_like(self.test, training, numeric=numeric))]
            method = f"on the {len(splits[0][1].y)} rows of {self.test}"
        else:
            splits = list(self._splits(training, numeric))
            method = f"by {len(splits)}-fold cross-validation"
            method = method if len(splits) > 1 else f"on {len(splits[0][1].y)} held-out rows"
        click.echo(_summary(self.data, training, numeric))

        predictions = []
        for number, (seen, unseen) in enumerate(splits, 1):
            with progress("Fitting" + f" fold {number} of {len(splits)}" * (len(splits) > 1)):
                predictions.append(model.fit(seen.X, seen.y).predict(unseen.X))
        with progress("Fitting the baseline"):
            baseline = [self._baseline(seen, numeric).predict(unseen.X) for seen, unseen in splits]
        truth = np.concatenate([unseen.y for _, unseen in splits])
        scored = {_model_name(circuit): predictions, _baseline_name(splits[0][0]): baseline}
        click.echo(f"{'Scores' if numeric else 'Accuracy'} {method}:")
        for name, parts in scored.items():
            score = _score(truth, np.concatenate(parts), numeric)
            click.echo(f"  {name:{max(map(len, scored))}}  {score}")

        if self.save and not self.test:
            with progress("Fitting on all rows"):
                model = clone(model).fit(training.X, training.y)
        if not circuit and (self.save or len(splits) == 1):
            click.echo(f"Chosen: {_describe(model.kernel_)}")
        if self.save:
            self._save(model, training)

    @property
    def seed(self) -> int:
        return self.settings.random_state or 0

    def _splits(self, rows: Labelled, numeric: bool) -> Iterator[tuple[Labelled, Labelled]]:
        """Rows are dealt to the folds class by class, which suits even the rarest class."""
        count = len(rows.y)
        _, strata = np.unique(np.zeros(count) if numeric else rows.y, return_inverse=True)
        if (np.bincount(strata) > 1).sum() < (1 if numeric else 2):
            wanted = "two rows" if numeric else "two classes with two rows each"
            raise DataError(f"{self.data} needs at least {wanted}, so that rows can be held out.")
        order = dealt(strata, self.seed)
        for fold in range(min(FOLDS, count) if count <= _CROSS_VALIDATED_ROWS else 1):
            held = order[fold::FOLDS]
            yield rows.take(np.delete(np.arange(count), held)), rows.take(held)

    def _baseline(self, rows: Labelled, numeric: bool) -> Any:
        if len(rows.y) > _BASELINE_ROWS:
            rng = np.random.default_rng(self.seed)
            rows = rows.take(rng.choice(len(rows.y), _BASELINE_ROWS, replace=False))
        return rbf_baseline(numeric).fit(rows.X, rows.y)

    def _save(self, model: Any, training: Labelled) -> None:
        assert self.save
        model.columns_ = training.columns
        if names := training.columns.feature_names:
            model.feature_names_in_ = np.array(names, dtype=object)
        save_model(model, self.save)
        click.echo(f"Saved the model to {self.save}.")


def _summary(data: str, rows: Labelled, numeric: bool) -> str:
    label = rows.columns.label_name
    where = f"column {label!r}" if label else f"column {rows.columns.label}"
    target = "target" if numeric else f"{len(np.unique(rows.y))} classes"
    return f"{data}: {len(rows.y)} rows, {rows.X.shape[1]} feature(s), {target} in {where}"


def _model_name(circuit: str | None) -> str:
    if circuit is None:
        return "CV kernel (tuned)"
    return "CV kernel" if "|" in circuit else Path(circuit).name


def _describe(kernel: Any) -> str:
    if not isinstance(kernel, CVKernel):
        return repr(kernel)
    values = (f"{name}={value:.4g}" for name, value in kernel.parameter_values.items())
    return ", ".join([kernel.loaded_circuit.name, *values])


def _baseline_name(rows: Labelled) -> str:
    return "RBF baseline" + f" (from {_BASELINE_ROWS} rows)" * (len(rows.y) > _BASELINE_ROWS)


def _score(truth: np.ndarray, predicted: np.ndarray, numeric: bool) -> str:
    if not numeric:
        return f"{np.mean(truth == predicted):.3f}"
    error = np.sqrt(mean_squared_error(truth, predicted))
    return f"R² {r2_score(truth, predicted):.3f}  RMSE {error:.4g}"
