"""``sf-cvkernel classify``"""

from typing import Any

import click

from ..learn import CVKernelClassifier
from .study import Study, study_options


@click.command("classify")
@study_options
@click.option("-C", "penalty", type=float, help="The SVM's penalty.  [default: chosen]")
def command(penalty: float | None, **arguments: Any) -> None:
    """Fit a classifier to DATA, and print its accuracy beside a standardised RBF SVM's.

    DATA is a table, or one of iris, wine, breast_cancer and digits. Without --test, up to 1000
    rows are cross-validated, and of more, a fifth is held out.

    \b
      sf-cvkernel classify iris --circuit measurement_induced
      sf-cvkernel classify train.csv --label kind --test test.csv --save model.npz
    """
    Study(**arguments).run(CVKernelClassifier(C=penalty))
