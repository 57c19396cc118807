"""``sf-cvkernel reproduce``"""

from importlib import import_module

import click

from ..files import write_table, writing_folder

_PAPERS = ("anai", "ghobadi")
"""Each has a module of that name in `papers` for its tables, and one in `plots` for its figures."""

_DOTS_PER_INCH = 150


@click.command("reproduce")
@click.argument("paper", type=click.Choice(_PAPERS, case_sensitive=False))
@click.option("-o", "--output", metavar="FOLDER", required=True, help="Where the files go.")
def command(paper: str, output: str) -> None:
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
