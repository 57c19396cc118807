"""The options that set up a kernel."""

import os
import zipfile
from dataclasses import dataclass
from typing import Any

import click

from ..circuit import bundled_circuits
from ..errors import SettingsError
from ..kernels import CVKernel
from .options import gathered, options, set_option


@dataclass(frozen=True)
class KernelOptions:
    """The kernel's settings from the command line. What was not given is None, or empty."""

    params: dict[str, Any]
    backend: str | None
    cutoff: int | None
    tol: float | None
    readout: str | None
    shots: int | None
    seed: int | None
    normalize: bool | None

    @property
    def given(self) -> dict[str, Any]:
        """The settings that were given, by their names in `CVKernel`. The seed is left out."""
        settings = {**vars(self), "params": self.params or None, "seed": None}
        return {name: value for name, value in settings.items() if value is not None}

    def kernel(self, circuit: str) -> Any:
        """The kernel of a bundled name, a Blackbird file or a measured kernel's file."""
        if circuit in bundled_circuits() or not _is_archive(circuit):
            return CVKernel(circuit, random_state=self.seed, **self.given).frozen()
        if self.given:
            option = next(iter(self.given)).replace("params", "set")
            raise SettingsError(f"{circuit} is a measured kernel, so --{option} does not apply.")
        from ..lab import load_measured  # A circuit needs nothing of the lab.

        return load_measured(circuit)


def _is_archive(path: str) -> bool:
    return os.path.isfile(path) and (path.lower().endswith(".npz") or zipfile.is_zipfile(path))  # noqa: PTH113


_SEEDS = click.IntRange(0, 2**32 - 1)
_BACKENDS = "auto, gaussian, photons, fock, mps, sf.gaussian, sf.fock or sf.bosonic."

kernel_options = options(
    set_option,
    click.option("--backend", metavar="NAME", help=_BACKENDS),
    click.option("--cutoff", type=int, help="Fock levels per mode.  [default: as needed]"),
    click.option("--tol", type=float, help="Largest truncation error.  [default: 1e-6]"),
    click.option("--readout", metavar="NAME", help="exact, counts, clicks, parity or homodyne."),
    click.option("--shots", type=int, help="Shots for each setting of a sampled readout."),
    click.option("--seed", type=_SEEDS, help="Seed of the shots, and of any split of the data."),
    click.option("--normalize", is_flag=True, default=None, help="Scale to a unit diagonal."),
    gathered("settings", KernelOptions),
)
