"""What all commands share: groups of options, ``--set``, and their output."""

import functools
import inspect
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import click
import numpy as np

from ..errors import SettingsError
from ..files import PathLike, check_writable, writing
from ..files.reading import parse_array, read_bytes
from ..units import db_to_r

Command = Callable[..., None]

_PARAMETER_FILES = "sf_cvkernel.parameter_files"
"""Where Click's context lists the files that --set has read, so that no output replaces one."""

_OUTPUTS = ("output", "save", "plot")


def options(*decorators: Callable[..., Any]) -> Callable[[Command], Command]:
    """Click's decorators as one, so that --help lists them in this order."""

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def gathered(name: str, build: Callable[..., Any]) -> Callable[[Command], Command]:
    """Hand a command one argument `name`, which `build` makes from the arguments that it names."""
    wanted = inspect.signature(build).parameters.keys()

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_built(**arguments: Any) -> None:
            parts = {key: arguments.pop(key) for key in wanted & arguments.keys()}
            command(**{name: build(**parts)}, **arguments)

        return with_built

    return decorate


def check_output(output: PathLike | None, records: Iterable[PathLike] = ()) -> None:
    """Refuse, before the work starts, an output that cannot be written or is also an input.

    The inputs are the files that any other argument of the command names, and the `records`.
    """
    if output is None:
        return
    if Path(output).suffix.lower() == ".xbb":  # The circuit may include it.
        raise SettingsError(f"{output} is the name of a circuit file. Choose another output.")
    check_writable(output)
    context = click.get_current_context()
    inputs = [*records, *context.meta.get(_PARAMETER_FILES, [])]
    for name, value in context.params.items():
        if isinstance(value, str) and name not in _OUTPUTS:
            inputs.append(value)
    if Path(output).is_file() and any(map(Path(output).samefile, filter(os.path.isfile, inputs))):
        raise SettingsError(f"{output} is an input of this command. Choose another output.")


@contextmanager
def text_output(output: PathLike | None) -> Iterator[IO[str]]:
    """A UTF-8 stream to the file, which appears once it is whole, or else to standard output."""
    if output:
        with writing(output) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            yield file
    else:
        yield click.open_file("-", "w", encoding="utf-8")


def _parse_settings(context: click.Context, _: Any, settings: Iterable[str]) -> dict[str, Any]:
    values = {}
    for setting in settings:
        name, _, text = (part.strip() for part in setting.partition("="))
        if name in values:
            raise click.BadParameter(f"{name} is set twice.")
        if text.lower().endswith(".npy"):
            values[name] = parse_array(read_bytes(text, copies=2), text)
            context.meta.setdefault(_PARAMETER_FILES, []).append(text)
            continue
        try:
            values[name] = _parse_value(text)
        except (ValueError, TypeError, RecursionError):
            raise click.BadParameter(
                f"{setting!r} is not like r=0.9, r=8dB, w=[0.1,0.2] or U=unitary.npy."
            ) from None
    return values


def _parse_value(text: str) -> Any:
    if text.startswith("["):
        return np.array(json.loads(text), dtype=float)
    if text.lower().endswith("db"):
        return db_to_r(float(text[:-2]))
    value = complex(text)
    return value if value.imag else value.real


def describe_values(values: Mapping[str, Any], digits: int) -> list[str]:
    """Each parameter as "r=0.9". An array shows only its shape."""
    described = []
    for name, value in values.items():
        if np.ndim(value):
            described.append(f"{name}=[{'×'.join(map(str, np.shape(value)))} values]")
        else:
            described.append(f"{name}={value:.{digits}g}")
    return described


set_option = click.option(
    "--set",
    "params",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_parse_settings,
    help="A parameter, such as r=0.9, r=8dB, w=[0.1,0.2] or U=unitary.npy. May be repeated.",
)
