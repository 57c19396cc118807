"""``sf-cvkernel lab``, and the commands that come before a run."""

from typing import Any

import click

from .. import lab
from ..errors import SettingsError
from ..files.formats import write_columns
from ..kernels import CVKernel
from ..lab.gate.plan import FILE_TYPES
from ..learn import ColumnScaler
from . import lab_results
from .data import TableReader, keep_option, label_option, table_options
from .lab_options import (
    circuit_options,
    earlier_option,
    optical_option,
    readout_options,
    refuse_unused,
)
from .options import check_output, gathered, options, text_output


def _plan(
    data: str | None,
    circuit: str,
    params: dict[str, Any],
    shots: int,
    points: int,
    readout: Any,
    new: str | None,
    measured: lab.MeasuredPairs | None,
    unlabelled: bool,
    reader: TableReader,
) -> dict[str, Any]:
    """The arguments of `plan_run` or, with a readout, of `plan_jobs`."""
    X = Y = None
    if unlabelled:
        refuse_unused(["label"], "--unlabelled data")
    if data is not None:
        X, Y = reader.numbers(data, new, has_label=not unlabelled)
    if readout is not None:
        refuse_unused(["points", "traces", "optical", "file_type"], "jobs")
        if X is None:
            raise SettingsError("Jobs are planned for the rows of a table. Name it as DATA.")
        kernel = CVKernel(circuit, params, readout=readout, shots=shots)
        return {"kernel": kernel, "X": X, "Y": Y, "measured": measured}
    refuse_unused(["new", "measured", "totals"], "a plan without --readout")
    if X is not None:
        X = ColumnScaler().fit_transform(X)
    lattice = lab.Lattice(points=points)
    return {"circuit": circuit, "params": params, "X": X, "shots": shots, "lattice": lattice}


_plan_options = options(
    click.argument("data", required=False),
    circuit_options,
    click.option("--shots", default=10_000, show_default=True, help="For each setting or job."),
    click.option("--points", default=lab.Lattice.points, show_default=True, help="Of the lattice."),
    readout_options,
    click.option("--new", metavar="FILE", help="Plan these rows against those of DATA."),
    earlier_option,
    label_option,
    click.option("--unlabelled", is_flag=True, help="DATA has no label column."),
    keep_option,
    table_options,
    gathered("plan", _plan),
)


@click.group("lab", commands=lab_results.COMMANDS)
def command() -> None:
    """Plan a run on real hardware, and turn its records into a kernel.

    Without --readout the run is that of a measurement-induced gate, on two homodyne detectors.
    With it, any circuit becomes jobs for a device that detects photons.
    """


@command.command("plan")
@_plan_options
@click.option("-o", "--output", metavar="PATH", help="A .csv file; for jobs, a new folder.")
def plan_command(plan: dict[str, Any], output: str | None) -> None:
    """Write a gate's settings (T, g, angle), or a device's jobs. Without -o, print the table.

    For a gate, DATA limits the plan to its differences, once its columns are scaled to the
    lattice. Without it, the plan serves any data. Jobs take DATA's values as they are.

    \b
      sf-cvkernel lab plan --set r=6dB -o run/settings.csv
      sf-cvkernel lab plan data.csv --circuit single_photon --readout counts -o jobs
    """
    if "kernel" in plan and output is not None:
        click.echo(f"Wrote {lab.write_jobs(output, **plan)} and its programs.", err=True)
        return
    check_output(output)
    table = lab.plan_jobs(**plan) if "kernel" in plan else lab.plan_run(**plan)
    with text_output(output) as file:
        write_columns(file, table)
    if output is not None:
        click.echo(f"Wrote {len(table['T'])} settings to {output}.", err=True)


@command.command("simulate")
@_plan_options
@click.option("-o", "--output", metavar="FOLDER", required=True, help="A new or empty folder.")
@click.option("--totals", is_flag=True, help="Write each job's hits, not its shots.")
@click.option("--traces", is_flag=True, help="Write oscilloscope traces, not quadrature samples.")
@optical_option
@click.option(
    "--type", "file_type", type=click.Choice(FILE_TYPES), default="npz", show_default=True
)
@click.option("--seed", type=click.IntRange(0), help="Seed of the shots.")
def simulate_command(
    plan: dict[str, Any], output: str, totals: bool, seed: int | None, **gate: Any
) -> None:
    """Write what `plan` does, and stand in for the lab: simulate the records."""
    if "kernel" in plan:
        table = lab.simulate_jobs(output, **plan, totals=totals, random_state=seed)
    else:
        table = lab.simulate_run(output, **plan, **gate, random_state=seed)
    click.echo(f"Wrote {table} and its simulated records.", err=True)


@command.command("loss", context_settings={"ignore_unknown_options": True})
@click.argument("squeezing", type=float)
@click.argument("antisqueezing", type=float)
def loss_command(squeezing: float, antisqueezing: float) -> None:
    """Infer the loss and the pure squeezing from two measured levels in dB.

    \b
      sf-cvkernel lab loss -4.8 8.9
    """
    source = lab.infer_loss(squeezing, antisqueezing)
    click.echo(f"loss {source.loss:.1%} (transmissivity {1 - source.loss:.4f})")
    click.echo(f"pure squeezing {source.squeezing_db:.2f} dB")
