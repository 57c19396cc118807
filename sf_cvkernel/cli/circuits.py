"""``sf-cvkernel circuits``"""

import click

from ..circuit import Circuit, bundled_circuits, load_circuit
from ..circuit.template import as_template


@click.command("circuits")
def command() -> None:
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
        ", ".join(f"{key}={value:.3g}" for key, value in circuit.defaults.items()),
    )
