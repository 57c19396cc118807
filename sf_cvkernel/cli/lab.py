"""``sf-cvkernel lab``"""

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ..errors import SettingsError
from ..files import write_table, writing
from ..files.tables import write_columns
from ..lab import (
    Lattice,
    MeasuredKernel,
    ModeFunction,
    RecordFormat,
    infer_loss,
    plan_run,
    read_run,
    simulate_run,
)
from ..lab.gate.plan import FILE_TYPES
from ..lab.gate.settings import Run
from ..learn import ColumnScaler
from .data import DataOptions, data_options, label_option
from .options import check_output
from .parameters import set_option, with_options

_PLAN_OPTIONS = [
    click.argument("data", required=False),
    click.option("--circuit", default="measurement_induced", show_default=True, metavar="CIRCUIT"),
    set_option,
    click.option("--points", default=Lattice.points, show_default=True, help="Of the lattice."),
    click.option("--shots", default=10_000, show_default=True, help="For each setting."),
    label_option,
    data_options,
]

_optical_option = click.option(
    "--optical", is_flag=True, help="The feedforward is optical, not done in post-processing."
)


def _plan_options(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command the arguments of `plan_run` as `plan`, and its input files as `inputs`."""

    @functools.wraps(function)
    def gathered(
        data: str | None, points: int, label: str | None, reading: DataOptions, **rest: Any
    ) -> None:
        plan = {name: rest.pop(name) for name in ("circuit", "params", "shots")}
        plan["lattice"] = Lattice(points=points)
        if data is not None:
            plan["X"] = ColumnScaler().fit_transform(reading.labelled(data, label).X)
        function(plan=plan, inputs=[data, plan["circuit"]], **rest)

    return with_options(_PLAN_OPTIONS, gathered)


@click.group("lab")
def command() -> None:
    """Plan a run of a measurement-induced gate, and turn its records into a kernel."""


@command.command("plan")
@_plan_options
@click.option("-o", "--output", metavar="FILE", help="A .csv file.  [default: print it]")
def plan_command(plan: dict[str, Any], inputs: list[str | None], output: str | None) -> None:
    """Write the settings (T, g, angle) to measure.

    With DATA, only those for the differences in that table, once its columns are scaled to
    the lattice. Without, all of them, which serves any data and cross-validation.

    \b
      sf-cvkernel lab plan --set r=6dB -o run/settings.csv
    """
    check_output(output, inputs)
    table = plan_run(**plan)
    if output is None:
        write_columns(sys.stdout, table)
    else:
        write_table(output, table)
        click.echo(f"Wrote {len(table['T'])} settings to {output}.", err=True)


@command.command("simulate")
@_plan_options
@click.option("-o", "--output", metavar="FOLDER", required=True, help="A new or empty folder.")
@click.option("--traces", is_flag=True, help="Write oscilloscope traces, not quadrature samples.")
@_optical_option
@click.option(
    "--type", "file_type", type=click.Choice(FILE_TYPES), default="npz", show_default=True
)
@click.option("--seed", "random_state", type=click.IntRange(0), help="Seed of the shots.")
def simulate_command(
    plan: dict[str, Any], inputs: list[str | None], output: str, **options: Any
) -> None:
    """Write the settings, and simulated records for them."""
    settings = simulate_run(output, **plan, **options)
    click.echo(f"Wrote {settings} and its simulated records.", err=True)


@command.command("read")
@click.argument("settings")
@click.option("-o", "--output", metavar="FILE", help="Save the measured kernel as a .npz file.")
@click.option("--records", metavar="FOLDER", help="[default: beside the settings]")
@click.option("--vacuum", metavar="FILE", help="[default: the record named vacuum]")
@_optical_option
@click.option("--as-recorded", is_flag=True, help="Correct nothing; assume nothing of the optics.")
@click.option("--output-column", metavar="NAME", help="The output's detector, HD2.")
@click.option("--ancilla-column", metavar="NAME", help="The ancilla's detector, HD1.")
@click.option("--sample-rate", type=float, help="Points a second, for traces with no times.")
@click.option("--mode-rate", default=ModeFunction.rate, help="Γ, per second.  [default: 3e7]")
@click.option("--mode-half-width", default=ModeFunction.half_width, help="t₁.  [default: 50e-9 s]")
def read_command(
    settings: str,
    output: str | None,
    records: str | None,
    vacuum: str | None,
    optical: bool,
    as_recorded: bool,
    output_column: str | None,
    ancilla_column: str | None,
    sample_rate: float | None,
    mode_rate: float,
    mode_half_width: float,
) -> None:
    """Find the kernel from the records that SETTINGS names, and print it as CSV.

    The saved kernel goes wherever a circuit does.

    \b
      sf-cvkernel lab read run/settings.csv -o measured.npz
      sf-cvkernel classify data.csv --circuit measured.npz
    """
    if output is not None and Path(output).suffix.lower() != ".npz":
        raise SettingsError(f"{output}: a measured kernel is saved as a .npz file.")
    mode = ModeFunction(mode_rate, mode_half_width)
    form = RecordFormat(output_column, ancilla_column, sample_rate, mode)
    check_output(output, Run.find(settings, records, vacuum).files)
    kernel = read_run(
        settings, records, vacuum=vacuum, optical=optical, form=form, as_recorded=as_recorded
    )
    if output is not None:
        kernel.save(output)
        click.echo(f"Wrote the measured kernel to {output}.", err=True)
    _print(kernel)


@command.command("show")
@click.argument("kernel")
@click.option("--plot", metavar="FILE", help="Draw the levels and the kernel, as a .png or .pdf.")
def show_command(kernel: str, plot: str | None) -> None:
    """Print a saved measured kernel, with its squeezing levels, as CSV."""
    check_output(plot, [kernel])
    measured = MeasuredKernel.load(kernel)
    if plot is not None:
        from ..plots.anai import measured_figure  # Matplotlib is slow to import.

        figure = measured_figure({Path(kernel).stem: measured})
        file_type = Path(plot).suffix.lower().removeprefix(".")
        if file_type not in figure.canvas.get_supported_filetypes():
            raise SettingsError(f"{plot}: a picture is saved as a .png, .pdf or .svg file.")
        with writing(plot) as draft:
            figure.savefig(draft, format=file_type)
    _print(measured)


@command.command("loss", context_settings={"ignore_unknown_options": True})
@click.argument("squeezing", type=float)
@click.argument("antisqueezing", type=float)
def loss_command(squeezing: float, antisqueezing: float) -> None:
    """Infer the loss and the pure squeezing from two measured levels in dB.

    \b
      sf-cvkernel lab loss -4.8 8.9
    """
    source = infer_loss(squeezing, antisqueezing)
    click.echo(f"loss {source.loss:.1%} (transmissivity {1 - source.loss:.4f})")
    click.echo(f"pure squeezing {source.squeezing_db:.2f} dB")


def _print(kernel: MeasuredKernel) -> None:
    for correction in kernel.corrections:
        click.echo(f"Corrected: {correction}.", err=True)
    shown = {}
    for name, column in kernel.table().items():
        shown[name] = [float(f"{value:.6g}") for value in column]
    write_columns(sys.stdout, shown)
