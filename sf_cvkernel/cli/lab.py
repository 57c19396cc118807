"""``sf-cvkernel lab``, and the commands that come before a run."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import click
import numpy as np

from .. import lab
from ..errors import SettingsError
from ..files import write_table
from ..files.formats import write_columns
from ..kernels import CVKernel
from ..lab.gate.plan import FILE_TYPES
from ..learn import ColumnScaler
from . import lab_results
from .data import DataOptions, data_options, label_option
from .lab_options import (
    circuit_options,
    earlier_option,
    load_pairs,
    optical_option,
    readout_options,
    refuse_unused,
)
from .options import check_output
from .parameters import with_options

_PLAN_OPTIONS = [
    click.argument("data", required=False),
    circuit_options,
    click.option("--shots", default=10_000, show_default=True, help="For each setting or job."),
    click.option("--points", default=lab.Lattice.points, show_default=True, help="Of the lattice."),
    readout_options,
    click.option("--new", metavar="FILE", help="Plan these rows against those of DATA."),
    earlier_option,
    label_option,
    click.option("--unlabelled", is_flag=True, help="DATA has no label column."),
    data_options,
]


def _plan_options(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command `plan`: the arguments of `plan_run` or, with a readout, of `plan_jobs`."""

    @functools.wraps(function)
    def gathered(
        circuit: str,
        params: dict[str, complex],
        shots: int,
        points: int,
        readout: Any,
        measured: str | None,
        **rest: Any,
    ) -> None:
        inputs = [circuit, rest["data"], rest["new"]]
        tables = (rest.pop(name) for name in ("reading", "data", "new", "label", "unlabelled"))
        X, new = _rows(*tables)
        if readout is None:
            refuse_unused(["new", "measured"], "a plan without --readout")
            if X is not None:
                X = ColumnScaler().fit_transform(X)
            plan = {"circuit": circuit, "params": params, "X": X, "shots": shots}
            plan["lattice"] = lab.Lattice(points=points)
        else:
            refuse_unused(["points", "traces", "optical", "file_type"], "jobs")
            if X is None:
                raise SettingsError("Jobs are planned for the rows of a table. Name it as DATA.")
            kernel = CVKernel(circuit, params, readout=readout, shots=shots)
            plan = {"kernel": kernel, "X": X, "Y": new, "measured": load_pairs(measured)}
        function(plan=plan, inputs=inputs, **rest)

    return with_options(_PLAN_OPTIONS, gathered)


def _rows(
    reading: DataOptions, data: str | None, new: str | None, label: str | None, unlabelled: bool
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The features of DATA, and those of the new rows, whose columns are matched to them."""
    if data is None:
        return None, None
    table = reading.table(data)
    columns = reading.columns(table, None)
    if not unlabelled:
        columns = reading.labelled(data, label).columns
    X = reading.features(table, columns)
    if new is None:
        return X, None
    table = reading.table(new)
    return X, reading.features(table, reading.matching(table, columns))


@click.group("lab", commands=lab_results.COMMANDS)
def command() -> None:
    """Plan a run on real hardware, and turn its records into a kernel.

    Without --readout the run is that of a measurement-induced gate, on two homodyne detectors.
    With it, any circuit becomes jobs for a device that detects photons.
    """


@command.command("plan")
@_plan_options
@click.option("-o", "--output", metavar="PATH", help="A .csv file; for jobs, a new folder.")
def plan_command(plan: dict[str, Any], inputs: list[str | None], output: str | None) -> None:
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
    check_output(output, inputs)
    table = lab.plan_jobs(**plan) if "kernel" in plan else lab.plan_run(**plan)
    if output is None:
        write_columns(sys.stdout, table)
    else:
        write_table(output, table)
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
    plan: dict[str, Any],
    inputs: list[str | None],
    output: str,
    totals: bool,
    seed: int | None,
    **options: Any,
) -> None:
    """Write what `plan` does, and stand in for the lab: simulate the records."""
    if "kernel" in plan:
        table = lab.simulate_jobs(output, **plan, totals=totals, random_state=seed)
    else:
        refuse_unused(["totals"], "a plan without --readout")
        table = lab.simulate_run(output, **plan, **options, random_state=seed)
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
