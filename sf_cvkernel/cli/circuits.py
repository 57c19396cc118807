"""``sf-cvkernel circuits`` and ``sf-cvkernel show``"""

from pathlib import Path
from typing import Any

import click

from ..circuit import Circuit, bundled_circuits, load_circuit
from ..circuit.blackbird.reader import read_text
from ..circuit.template import as_template
from .options import describe_values, set_option


@click.command("circuits")
def circuits() -> None:
    """List the bundled circuits, with their kinds and their parameters' defaults."""
    rows = [("circuit", "kind", "columns", "modes", "parameters")]
    rows += [_row(name, load_circuit(name)) for name in bundled_circuits()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


def _row(name: str, circuit: Circuit) -> tuple[str, str, str, str, str]:
    template = as_template(circuit, {})
    return (
        name,
        "pair" if template.is_pair else "feature map",
        str(template.columns or "any"),
        str(len(circuit.modes)),
        ", ".join(describe_values(circuit.defaults, digits=3)),
    )


@click.command("show")
@click.argument("circuit")
@set_option
def show(circuit: str, params: dict[str, Any]) -> None:
    """Check CIRCUIT, a bundled name or a Blackbird file, and print it with a diagram.

    --set fills in placeholders, data included. With all the data set, the output is a plain
    program for stock Strawberry Fields.

    \b
      sf-cvkernel show measurement_induced > my_circuit.xbb
      sf-cvkernel show measurement_induced --set xi=0.1 --set xj=1.2
    """
    loaded = load_circuit(circuit)
    path = bundled_circuits().get(circuit, Path(circuit))
    if params or "|" in circuit:
        click.echo(loaded.bind(**params).to_blackbird(), nl=False)
    else:
        click.echo(read_text(path).rstrip("\n"))
    click.echo(f"\n{loaded}", err=True)  # So that the output stays a Blackbird file.
