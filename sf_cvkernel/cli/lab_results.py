"""The ``lab`` commands that come after a run."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from .. import lab
from ..errors import SettingsError
from ..files import read_table, writing
from ..files.formats import write_columns
from ..kernels import CVKernel
from ..lab.gate.settings import GateRun
from ..lab.tabulated import TabulatedKernel
from .data import header_option
from .lab_options import (
    DETECTOR_NAMES,
    FORMAT_NAMES,
    circuit_options,
    earlier_option,
    format_options,
    optical_option,
    readout_options,
    refuse_unused,
)
from .options import check_output, options

_output_option = click.option(
    "-o", "--output", metavar="FILE", help="Save the kernel as a .npz file."
)
_records_option = click.option("--records", metavar="PATH", help="[default: beside the table]")
_vacuum_option = click.option(
    "--vacuum",
    metavar="FILE",
    multiple=True,
    help="Twice for a file for each detector: HD2, HD1.  [default: vacuum]",
)
_GATE_NAMES = ["vacuum", "optical", "as_recorded", *FORMAT_NAMES]
_gate_options = options(
    _vacuum_option,
    optical_option,
    click.option("--as-recorded", is_flag=True, help="Correct nothing; assume nothing of optics."),
    format_options,
)


@click.command("read")
@click.argument("table")
@_output_option
@_records_option
@_gate_options
@readout_options
@earlier_option
def read_command(
    table: str, output: str | None, records: str | None, readout: Any, measured: Any, **gate: Any
) -> None:
    """Find the kernel from a TABLE of settings or of jobs and its records, and print it as CSV.

    The saved kernel goes wherever a circuit does. For jobs, --records may be one file for all of
    them, and --readout replaces the table's.

    \b
      sf-cvkernel lab read run/settings.csv -o measured.npz
      sf-cvkernel classify data.csv --circuit measured.npz
    """
    if read_table(table, header=True).find("job") is not None:
        refuse_unused(_GATE_NAMES, "jobs")
        _check_kernel_output(output)
        _finish(lab.read_jobs(table, records, readout=readout, measured=measured), output)
    else:
        refuse_unused([*DETECTOR_NAMES, "measured"], "a gate's settings")
        _check_kernel_output(output, GateRun.find(table, records, gate["vacuum"]).listing.files)
        _finish(lab.read_run(table, records, **gate), output)


@click.command("states")
@click.argument("table")
@_output_option
@_records_option
@_vacuum_option
@click.option("--hbar", type=float, help="Of calibrated samples, in place of a vacuum record.")
@click.option("--efficiency", default=1.0, help="The detector's, which is undone.")
@format_options
def states_command(table: str, output: str | None, records: str | None, **keywords: Any) -> None:
    """Find the overlaps of the states whose homodyne records TABLE names, and print them as CSV."""
    _check_kernel_output(output)
    states = lab.read_states(table, records, **keywords)
    check_output(output, states.files)
    _finish(states.kernel, output)


@click.command("estimate")
@click.argument("record")
@readout_options
@click.option("--pattern", help='What each detector must show, as in "1 0 1" or "any even".')
@header_option
def estimate_command(record: str, readout: Any, pattern: str | None, header: bool | None) -> None:
    """Find one kernel value from one RECORD of counts, clicks or parities.

    \b
      sf-cvkernel lab estimate swap_test.csv --readout parity
    """
    if readout is None:
        raise SettingsError("Say what was measured: --readout counts, clicks or parity.")
    value, error, shots = lab.read_shots(record, readout, pattern, header=header)
    click.echo(f"{value:.4f} ± {error:.2g} from {shots} shots")


@click.command("fit")
@click.argument("run")
@circuit_options
@click.option("--free", metavar="NAME", multiple=True, help="A parameter to fit.  [default: all]")
@_records_option
@_gate_options
@readout_options
def fit_command(
    run: str,
    circuit: str,
    params: dict[str, complex],
    free: tuple[str, ...],
    records: str | None,
    readout: Any,
    **gate: Any,
) -> None:
    """Fit a circuit's parameters to a RUN: a gate's table of settings, or a saved kernel.

    \b
      sf-cvkernel lab fit run/settings.csv --free r_ancilla --free eta1 --free eta2
    """
    if Path(run).suffix.lower() != ".npz":
        refuse_unused(DETECTOR_NAMES, "a gate's settings")
        click.echo(lab.fit_run(run, circuit, params, list(free) or None, folder=records, **gate))
        return
    refuse_unused([*_GATE_NAMES, "records"], "a saved kernel")
    kernel = CVKernel(circuit, params, readout=readout or "exact")
    click.echo(lab.fit_kernel(lab.load_measured(run), kernel, list(free) or None))


@click.command("show")
@click.argument("kernel")
@click.option("--plot", metavar="FILE", help="Draw a gate's levels and kernel, as a .png or .pdf.")
def show_command(kernel: str, plot: str | None) -> None:
    """Print a saved measured kernel as CSV; a gate's with its squeezing levels."""
    check_output(plot)
    measured = lab.load_measured(kernel)
    if plot is not None:
        from ..plots.anai import measured_figure  # Matplotlib is slow to import.

        if not isinstance(measured, lab.MeasuredKernel):
            raise SettingsError(f"{kernel} is no gate's kernel, so it has no levels to draw.")
        figure = measured_figure({Path(kernel).stem: measured})
        file_type = Path(plot).suffix.lower().removeprefix(".")
        if file_type not in figure.canvas.get_supported_filetypes():
            raise SettingsError(f"{plot}: a picture is saved as a .png, .pdf or .svg file.")
        with writing(plot) as draft:
            figure.savefig(draft, format=file_type)
    _finish(measured, None)


COMMANDS = [read_command, states_command, estimate_command, fit_command, show_command]


def _check_kernel_output(output: str | None, records: Iterable[Path] = ()) -> None:
    if output is not None and Path(output).suffix.lower() != ".npz":
        raise SettingsError(f"{output}: a measured kernel is saved as a .npz file.")
    check_output(output, records)


def _finish(kernel: TabulatedKernel, output: str | None) -> None:
    """Save the kernel if asked to, and print it to six digits."""
    if output is not None:
        kernel.save(output)
        click.echo(f"Wrote the measured kernel to {output}.", err=True)
    for correction in getattr(kernel, "corrections", ()):
        click.echo(f"Corrected: {correction}.", err=True)
    shown = {}
    for name, column in kernel.table().items():
        shown[name] = [float(f"{value:.6g}") for value in column]
    write_columns(sys.stdout, shown)
