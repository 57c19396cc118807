"""What the commands share: kernel options, labelled tables, output paths and progress."""

from __future__ import annotations

import functools
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import click

from ..errors import SettingsError
from ..files import PathLike, check_writable
from ..kernels import CVKernel
from ..kernels.matrix import reporting
from ..units import db_to_r
from .data import DataOptions, Labelled, data_options, label_option

__all__ = [
    "DataOptions",
    "KernelOptions",
    "Labelled",
    "check_output",
    "data_options",
    "kernel_options",
    "label_option",
    "progress",
    "set_option",
]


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

_KERNEL_OPTIONS = [
    set_option,
    click.option(
        "--backend",
        metavar="NAME",
        help="auto, gaussian, photons, fock, sf.gaussian, sf.fock or sf.bosonic.",
    ),
    click.option("--cutoff", type=int, help="Fock levels per mode.  [default: as needed]"),
    click.option("--tol", type=float, help="Largest truncation error.  [default: 1e-6]"),
    click.option("--readout", metavar="NAME", help="exact, counts, clicks, parity or homodyne."),
    click.option("--shots", type=int, help="Shots for each setting of a sampled readout."),
    click.option(
        "--seed",
        "random_state",
        type=click.IntRange(0, 2**32 - 1),
        help="Seed of the shots, and of any split of the data.",
    ),
    click.option("--normalize", is_flag=True, help="Scale the kernel to a unit diagonal."),
]


@dataclass(frozen=True)
class KernelOptions:
    """The kernel's settings from the command line. What was not given is None, or empty."""

    params: dict[str, complex]
    backend: str | None
    cutoff: int | None
    tol: float | None
    readout: str | None
    shots: int | None
    random_state: int | None
    normalize: bool

    @property
    def given(self) -> dict[str, Any]:
        """The settings that were given, by their names in `CVKernel`. The seed is left out."""
        return {
            name: value
            for name, value in vars(self).items()
            if name != "random_state" and value is not None and value is not False and value != {}
        }

    def kernel(self, circuit: str) -> Any:
        """The kernel of a bundled name, a Blackbird file or a measured kernel's file."""
        seed = {} if self.readout is None else {"random_state": self.random_state}
        return CVKernel(circuit, **self.given, **seed)


def kernel_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the kernel's options, which it receives as `settings: KernelOptions`."""

    @functools.wraps(command)
    def gathered(**arguments: Any) -> None:
        values = {field.name: arguments.pop(field.name) for field in fields(KernelOptions)}
        command(settings=KernelOptions(**values), **arguments)

    return functools.reduce(lambda f, option: option(f), reversed(_KERNEL_OPTIONS), gathered)


def check_output(output: PathLike | None, inputs: Iterable[PathLike | None]) -> None:
    """Refuse, before the work starts, an output that is also an input or cannot be written."""
    if output is None:
        return
    check_writable(output)
    for source in filter(None, inputs):
        if Path(output).is_file() and os.path.isfile(source) and Path(output).samefile(source):  # noqa: PTH113
            raise SettingsError(f"{output} is an input of this command. Choose another output.")


@contextmanager
def progress(description: str) -> Iterator[None]:
    """Show how far each kernel matrix has come, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    from tqdm import tqdm

    lock = threading.Lock()
    with tqdm(desc=description, unit="tile", leave=False, delay=0.5) as bar:

        def advance(finished: int, total: int) -> None:
            with lock:
                if bar.total != total or bar.n >= total:
                    bar.reset(total)
                bar.update(finished)

        with reporting(advance):
            yield
