"""Options that need nothing of the kernel, and so load quickly."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import click

from ..units import db_to_r


def with_options(options: Sequence[Any], command: Callable[..., None]) -> Callable[..., None]:
    """Apply Click's decorators, so that --help lists them in this order."""
    for option in reversed(options):
        command = option(command)
    return command


def _parse_settings(_context: Any, _option: Any, settings: Iterable[str]) -> dict[str, complex]:
    values: dict[str, complex] = {}
    for setting in settings:
        name, _, text = (part.strip() for part in setting.partition("="))
        if name in values:
            raise click.BadParameter(f"{name} is set twice.")
        try:
            is_decibels = text.lower().endswith("db")
            value = db_to_r(float(text[:-2])) if is_decibels else complex(text)
        except ValueError:
            raise click.BadParameter(f"{setting!r} is not like r=0.9 or r=8dB.") from None
        values[name] = value if value.imag else value.real
    return values


set_option = click.option(
    "--set",
    "params",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_parse_settings,
    help="A circuit parameter, such as r=0.9 or r=8dB. May be repeated.",
)
