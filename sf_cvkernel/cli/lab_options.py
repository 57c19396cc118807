"""The options that the ``lab`` commands share."""

from collections.abc import Collection
from dataclasses import fields
from inspect import signature
from typing import Any

import click
from click.core import ParameterSource

from ..errors import DataError, SettingsError
from ..lab import MeasuredPairs, ModeFunction, RecordFormat, load_measured
from ..lab.records import read_mode
from ..readouts import READOUTS, Readout
from .options import gathered, options, set_option


def _detector(
    readout: str | None, efficiency: Any, dark_counts: Any, corrected: bool, coincidences: bool
) -> Readout | None:
    """A detector of photons with its settings, if one is named."""
    settings = {"efficiency": efficiency, "dark_counts": dark_counts}
    settings |= {"corrected": corrected, "coincidences": coincidences}
    if readout is None:
        refuse_unused(settings, "a command without --readout")
        return None
    kind: Any = READOUTS[readout]
    known = {field.name for field in fields(kind)}
    refuse_unused(settings.keys() - known, f"the readout {readout}")
    return kind(**{name: settings[name] for name in known if _is_given(name)})


def _record_format(
    output_column: str | None,
    ancilla_column: str | None,
    time_column: str | None,
    angle_column: str | None,
    sample_rate: float | None,
    mode_rate: float,
    mode_half_width: float,
    mode_file: str | None,
    mode_centre: float | None,
) -> RecordFormat:
    mode = ModeFunction(mode_rate, mode_half_width, centre=mode_centre)
    if mode_file is not None:
        refuse_unused(["mode_rate", "mode_half_width"], "a mode from a file")
        mode = ModeFunction.tabulated(*read_mode(mode_file), mode_centre)
    return RecordFormat(output_column, ancilla_column, sample_rate, mode, time_column, angle_column)


def _earlier_jobs(measured: str | None) -> MeasuredPairs | None:
    if measured is None:
        return None
    kernel = load_measured(measured)
    if not isinstance(kernel, MeasuredPairs):
        raise DataError(f"{measured} holds a gate's lattice, to which no jobs can be added.")
    return kernel


def refuse_unused(names: Collection[str], subject: str) -> None:
    """Refuse any of these options that was given, since it would have no effect."""
    for option in click.get_current_context().command.params:
        if option.name in names and _is_given(option.name):
            raise SettingsError(f"{option.opts[-1]} does not apply to {subject}.")


def _is_given(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE


DETECTOR_NAMES = list(signature(_detector).parameters)
FORMAT_NAMES = list(signature(_record_format).parameters)

optical_option = click.option(
    "--optical", is_flag=True, help="The feedforward is optical, not done in post-processing."
)
earlier_option = options(
    click.option("--measured", metavar="FILE", help="The kernel of earlier jobs."),
    gathered("measured", _earlier_jobs),
)
circuit_options = options(
    click.option("--circuit", default="measurement_induced", show_default=True, metavar="CIRCUIT"),
    set_option,
)
readout_options = options(
    click.option("--readout", type=click.Choice(["counts", "clicks", "parity"])),
    click.option("--efficiency", type=float, help="The detectors'."),
    click.option("--dark-counts", type=float, help="For each detector and shot."),
    click.option("--corrected", is_flag=True, help="Undo the detectors' loss."),
    click.option("--coincidences", is_flag=True, help="Drop shots that lost photons."),
    gathered("readout", _detector),
)
format_options = options(
    click.option("--output-column", metavar="COLUMN", help="The output's detector, HD2."),
    click.option("--ancilla-column", metavar="COLUMN", help="The ancilla's detector, HD1."),
    click.option("--time-column", metavar="COLUMN", help="The times of a trace."),
    click.option("--angle-column", metavar="COLUMN", help="Each shot's homodyne angle."),
    click.option("--sample-rate", type=float, help="Points a second, for traces with no times."),
    click.option("--mode-rate", default=ModeFunction.rate, help="Γ, per second.  [default: 3e7]"),
    click.option("--mode-half-width", default=ModeFunction.half_width, help="t₁.  [default: 5e-8]"),
    click.option("--mode-file", metavar="FILE", help="Your own mode: times and values."),
    click.option("--mode-centre", type=float, help="The mode's time in each frame, in seconds."),
    gathered("form", _record_format),
)
