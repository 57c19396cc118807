"""``sf-cvkernel regress``"""

from typing import Any

import click

from ..learn import CVKernelRegressor
from .study import Study, study_options


@click.command("regress")
@study_options
@click.option("--method", type=click.Choice(["ridge", "svr"]), default="ridge", show_default=True)
@click.option("--alpha", type=float, help="The penalty of ridge.  [default: chosen]")
@click.option("-C", "penalty", type=float, help="The penalty of svr.  [default: chosen]")
def command(method: str, alpha: float | None, penalty: float | None, **arguments: Any) -> None:
    """Fit a regressor to DATA, and print its scores beside a standardised RBF SVM's.

    DATA is a table, or the data set diabetes. Without --test, up to 1000 rows are
    cross-validated, and of more, a fifth is held out.

    \b
      sf-cvkernel regress diabetes --save model.npz
    """
    Study(**arguments).run(CVKernelRegressor(method=method, alpha=alpha, C=penalty))
