"""``sf-cvkernel report``"""

from pathlib import Path

import click

from ..analysis import assess
from ..files import writing
from ..plots import report
from .data import DataOptions, data_options, label_option
from .options import KernelOptions, check_output, kernel_options
from .terminal import progress


@click.command("report")
@click.argument("circuit")
@click.argument("data")
@click.option("-o", "--output", metavar="FILE", help="The page.  [default: a new report.html]")
@label_option
@click.option(
    "--rows",
    type=click.IntRange(4),
    help="The most rows to use.  [default: 1000, or fewer for a slow circuit]",
)
@click.option("--scale/--no-scale", default=True, help="Map the columns to the circuit's range.")
@data_options
@kernel_options
def command(
    circuit: str,
    data: str,
    output: str | None,
    label: str | None,
    rows: int | None,
    scale: bool,
    reading: DataOptions,
    settings: KernelOptions,
) -> None:
    """Write one HTML page on whether CIRCUIT's kernel is nonclassical, and any good for DATA.

    DATA is a table with a column of class labels, or one of iris, wine, breast_cancer and digits.

    \b
      sf-cvkernel report single_photon iris --set scale=0.5
      sf-cvkernel report my_map.xbb data.csv --label kind -o my_map.html
    """
    output = output or _unused_name()
    check_output(output, [circuit, data])
    kernel = settings.kernel(circuit)
    X, y, columns = reading.labelled(data, label)
    with progress("Assessing"):
        found = assess(
            kernel, X, y, rows=rows, scale=scale, random_state=settings.random_state or 0
        )
        page = report(found, columns.feature_names, Path(data).name)
    with writing(output) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
    click.echo(found)
    click.echo(f"Wrote {output}.", err=True)


def _unused_name() -> str:
    """A file that the user did not name is never replaced."""
    path, number = Path("report.html"), 1
    while path.exists():
        path = Path(f"report-{(number := number + 1)}.html")
    return str(path)
