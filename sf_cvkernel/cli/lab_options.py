"""The options that the ``lab`` commands share."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import fields
from typing import Any

import click
from click.core import ParameterSource

from ..errors import DataError, SettingsError
from ..lab import MeasuredPairs, ModeFunction, RecordFormat, load_measured
from ..lab.records import read_mode
from ..readouts import READOUTS
from .parameters import set_option, with_options

Command = Callable[..., None]

optical_option = click.option(
    "--optical", is_flag=True, help="The feedforward is optical, not done in post-processing."
)
earlier_option = click.option("--measured", metavar="FILE", help="The kernel of earlier jobs.")

_READOUT_OPTIONS = [
    click.option("--readout", type=click.Choice(["counts", "clicks", "parity"])),
    click.option("--efficiency", type=float, help="The detectors'."),
    click.option("--dark-counts", type=float, help="For each detector and shot."),
    click.option("--corrected", is_flag=True, help="Undo the detectors' loss."),
    click.option("--coincidences", is_flag=True, help="Drop shots that lost photons."),
]
DETECTOR_NAMES = ["readout", "efficiency", "dark_counts", "corrected", "coincidences"]

_FORMAT_OPTIONS = [
    click.option("--output-column", metavar="COLUMN", help="The output's detector, HD2."),
    click.option("--ancilla-column", metavar="COLUMN", help="The ancilla's detector, HD1."),
    click.option("--time-column", metavar="COLUMN", help="The times of a trace."),
    click.option("--angle-column", metavar="COLUMN", help="Each shot's homodyne angle."),
    click.option("--sample-rate", type=float, help="Points a second, for traces with no times."),
    click.option("--mode-rate", default=ModeFunction.rate, help="Γ, per second.  [default: 3e7]"),
    click.option("--mode-half-width", default=ModeFunction.half_width, help="t₁.  [default: 5e-8]"),
    click.option("--mode-file", metavar="FILE", help="Your own mode: times and values."),
    click.option("--mode-centre", type=float, help="The mode's time in each frame, in seconds."),
]
_ROLES = ["output", "ancilla", "time", "angle"]
FORMAT_NAMES = [f"{role}_column" for role in _ROLES]
FORMAT_NAMES += ["sample_rate", "mode_rate", "mode_half_width", "mode_file", "mode_centre"]


def circuit_options(command: Command) -> Command:
    """Give a command `circuit` and `params`."""
    circuit = click.option(
        "--circuit", default="measurement_induced", show_default=True, metavar="CIRCUIT"
    )
    return with_options([circuit, set_option], command)


def readout_options(command: Command) -> Command:
    """Give a command `readout`: a detector of photons with its settings, or None."""

    @functools.wraps(command)
    def gathered(readout: str | None, **rest: Any) -> None:
        settings = {name: rest.pop(name) for name in DETECTOR_NAMES[1:]}
        if readout is None:
            refuse_unused(settings, "a command without --readout")
            return command(readout=None, **rest)
        known = {field.name for field in fields(READOUTS[readout])}  # type: ignore[arg-type]
        refuse_unused(settings.keys() - known, f"the readout {readout}")
        given = {name: value for name, value in settings.items() if _is_given(name)}
        return command(readout=READOUTS[readout](**given), **rest)

    return with_options(_READOUT_OPTIONS, gathered)


def format_options(command: Command) -> Command:
    """Give a command `form`: how its homodyne records are to be read."""

    @functools.wraps(command)
    def gathered(**rest: Any) -> None:
        given = {name: rest.pop(name) for name in FORMAT_NAMES}
        mode = ModeFunction(
            given["mode_rate"], given["mode_half_width"], centre=given["mode_centre"]
        )
        if given["mode_file"] is not None:
            refuse_unused(["mode_rate", "mode_half_width"], "a mode from a file")
            mode = ModeFunction.tabulated(*read_mode(given["mode_file"]), mode.centre)
        columns = {role: given[f"{role}_column"] for role in _ROLES}
        command(form=RecordFormat(**columns, sample_rate=given["sample_rate"], mode=mode), **rest)

    return with_options(_FORMAT_OPTIONS, gathered)


def load_pairs(path: str | None) -> MeasuredPairs | None:
    """The kernel that ``--measured`` names."""
    if path is None:
        return None
    kernel = load_measured(path)
    if not isinstance(kernel, MeasuredPairs):
        raise DataError(f"{path} holds a gate's lattice, to which no jobs can be added.")
    return kernel


def refuse_unused(names: Iterable[str], subject: str) -> None:
    """Refuse any of these options that was given, since it would have no effect."""
    names = set(names)
    for option in click.get_current_context().command.params:
        if option.name in names and _is_given(option.name):
            raise SettingsError(f"{option.opts[-1]} does not apply to {subject}.")


def _is_given(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE
