"""Options that need nothing of the kernel, and so load quickly."""

import functools
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields
from typing import Any

import click
import numpy as np

from ..files.reading import parse_array, read_bytes
from ..units import db_to_r

PARAMETER_FILES = "sf_cvkernel.parameter_files"
"""Where Click's context lists the files that --set has read, so that no output replaces one."""


def with_options(options: Sequence[Any], command: Callable[..., None]) -> Callable[..., None]:
    """Apply Click's decorators, so that --help lists them in this order."""
    for option in reversed(options):
        command = option(command)
    return command


def gathered(options: Sequence[Any], record: Any, name: str) -> Callable[[Any], Any]:
    """A decorator that gives a command these options, as one dataclass in the argument `name`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def with_record(**arguments: Any) -> None:
            values = {field.name: arguments.pop(field.name) for field in fields(record)}
            command(**{name: record(**values)}, **arguments)

        return with_options(options, with_record)

    return decorate


def _parse_settings(context: click.Context, _: Any, settings: Iterable[str]) -> dict[str, Any]:
    values = {}
    for setting in settings:
        name, _, text = (part.strip() for part in setting.partition("="))
        if name in values:
            raise click.BadParameter(f"{name} is set twice.")
        if text.lower().endswith(".npy"):
            values[name] = parse_array(read_bytes(text, copies=2), text)
            context.meta.setdefault(PARAMETER_FILES, []).append(text)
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
