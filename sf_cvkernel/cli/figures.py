"""``sf-cvkernel report`` and ``sf-cvkernel reproduce``"""

from importlib import import_module
from pathlib import Path

import click

from .. import plots
from ..analysis import assess
from ..files import write_table, writing, writing_folder
from ..learn import ColumnEncoder
from .data import TableReader, training_options
from .kernel_options import KernelOptions, kernel_options
from .options import check_output
from .terminal import progress

_PAPERS = ("anai", "ghobadi")
"""Each has a module of that name in `papers` for its tables, and one in `plots` for its figures."""

_DOTS_PER_INCH = 150


@click.command("report")
@click.argument("circuit")
@click.argument("data")
@click.option("-o", "--output", metavar="FILE", help="The page.  [default: a new report.html]")
@click.option(
    "--rows",
    type=click.IntRange(4),
    help="The most rows to use.  [default: 1000, or fewer for a slow circuit]",
)
@training_options
@kernel_options
def report(
    circuit: str,
    data: str,
    output: str | None,
    rows: int | None,
    scale: bool,
    reader: TableReader,
    settings: KernelOptions,
) -> None:
    """Write one HTML page on whether CIRCUIT's kernel is nonclassical, and any good for DATA.

    DATA is a table with a column of class labels, or one of iris, wine, breast_cancer and digits.

    \b
      sf-cvkernel report single_photon iris --set scale=0.5
      sf-cvkernel report my_map.xbb data.csv --label kind -o my_map.html
    """
    output = output or _unused_name()
    check_output(output)
    kernel = settings.kernel(circuit)
    features, y, columns, _ = reader.labelled(data)
    encoder = ColumnEncoder(reader.impute)
    X = encoder.fit_transform(features)
    with progress("Assessing"):
        found = assess(kernel, X, y, rows=rows, scale=scale, random_state=settings.seed or 0)
        page = plots.report(found, _encoded_names(columns.feature_names, encoder), Path(data).name)
    with writing(output) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
    click.echo(found)
    click.echo(f"Wrote {output}.", err=True)


def _encoded_names(names: tuple[str, ...] | None, encoder: ColumnEncoder) -> list[str] | None:
    """The features' names, with one such as "colour=red" for each category."""
    if names is None:
        return None
    encoded = []
    for name, categories in zip(names, encoder.categories_, strict=True):
        if categories is None:
            encoded.append(name)
        else:
            encoded += [f"{name}={category}" for category in categories]
    return encoded


def _unused_name() -> str:
    """A file that the user did not name is never replaced."""
    path, number = Path("report.html"), 1
    while path.exists():
        number += 1
        path = Path(f"report-{number}.html")
    return str(path)


@click.command("reproduce")
@click.argument("paper", type=click.Choice(_PAPERS, case_sensitive=False))
@click.option("-o", "--output", metavar="FOLDER", required=True, help="Where the files go.")
def reproduce(paper: str, output: str) -> None:
    """Compute the figures of a paper from circuits, and write them as PNG and CSV.

    Ghobadi's text gives no settings for its figures, so those are ours.

    \b
      sf-cvkernel reproduce ghobadi -o figures
    """
    with writing_folder(output) as draft:
        tables = import_module(f"..papers.{paper}", __package__).reproduce()
        figures = import_module(f"..plots.{paper}", __package__).figures(tables)
        for name, table in tables.items():
            write_table(draft / f"{name}.csv", table)
        for name, figure in figures.items():
            figure.savefig(draft / f"{name}.png", dpi=_DOTS_PER_INCH)
    click.echo(f"Wrote {len(figures)} figures and {len(tables)} tables to {output}.", err=True)
