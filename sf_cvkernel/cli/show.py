"""``sf-cvkernel show``"""

from pathlib import Path

import click

from ..circuit import bundled_circuits, load_circuit
from ..circuit.blackbird.reader import read_text
from .parameters import set_option


@click.command("show")
@click.argument("circuit")
@set_option
def command(circuit: str, params: dict[str, complex]) -> None:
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
