"""What the commands share: kernel options and output paths."""

from __future__ import annotations

import os
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from ..circuit import bundled_circuits
from ..errors import SettingsError
from ..files import PathLike, check_writable
from ..kernels import CVKernel
from ..lab import load_measured
from .parameters import PARAMETER_FILES, gathered, set_option

_KERNEL_OPTIONS = [
    set_option,
    click.option(
        "--backend",
        metavar="NAME",
        help="auto, gaussian, photons, fock, mps, sf.gaussian, sf.fock or sf.bosonic.",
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

    params: dict[str, Any]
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
        if circuit in bundled_circuits() or not _is_archive(circuit):
            return CVKernel(circuit, random_state=self.random_state, **self.given).frozen()
        if self.given:
            option = next(iter(self.given)).replace("params", "set")
            raise SettingsError(f"{circuit} is a measured kernel, so --{option} does not apply.")
        return load_measured(circuit)


def _is_archive(path: str) -> bool:
    return os.path.isfile(path) and (path.lower().endswith(".npz") or zipfile.is_zipfile(path))  # noqa: PTH113


kernel_options = gathered(_KERNEL_OPTIONS, KernelOptions, "settings")


def check_output(output: PathLike | None, inputs: Iterable[PathLike | None]) -> None:
    """Refuse, before the work starts, an output that is also an input or cannot be written."""
    if output is None:
        return
    if Path(output).suffix.lower() == ".xbb":  # The circuit may include it.
        raise SettingsError(f"{output} is the name of a circuit file. Choose another output.")
    check_writable(output)
    parameter_files = click.get_current_context().meta.get(PARAMETER_FILES, [])
    for source in filter(None, [*inputs, *parameter_files]):
        if Path(output).is_file() and os.path.isfile(source) and Path(output).samefile(source):  # noqa: PTH113
            raise SettingsError(f"{output} is an input of this command. Choose another output.")
