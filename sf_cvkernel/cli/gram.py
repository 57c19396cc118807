"""``sf-cvkernel gram``"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from ..errors import SettingsError
from ..kernels import write_gram
from .data import TableReader, keep_option, table_options
from .kernel_options import KernelOptions, kernel_options
from .options import check_output, text_output
from .terminal import progress

_CONNECT_SECONDS = 10


@click.command("gram")
@click.argument("circuit")
@click.argument("data")
@click.argument("other", required=False)
@click.option("-o", "--output", metavar="FILE", help="A .npy or .csv file.  [default: print CSV]")
@click.option("--label", metavar="COLUMN", help="A label column to leave out; -1 is the last.")
@keep_option
@table_options
@kernel_options
@click.option("--scheduler", metavar="ADDRESS", help="Compute on this dask.distributed cluster.")
@click.option("--workers", type=click.IntRange(1), help="Compute on this many local processes.")
def gram(
    circuit: str,
    data: str,
    other: str | None,
    output: str | None,
    scheduler: str | None,
    workers: int | None,
    reader: TableReader,
    settings: KernelOptions,
) -> None:
    """Write the kernel matrix of DATA's rows against themselves, or against those of OTHER.

    CIRCUIT is a bundled name, a Blackbird file or a measured kernel. The data reach it as they
    are, unscaled. A .npy file is written in tiles, so it may be larger than memory.

    \b
      sf-cvkernel gram squeezing_phase data.csv --set r=8dB -o K.npy
    """
    suffix = Path(output or "").suffix.lower()
    if suffix not in (".npy", ".csv", ""):
        raise SettingsError(f"{output}: the output must be a .npy or .csv file.")
    if scheduler and workers:
        raise SettingsError("Give --scheduler or --workers, but not both.")
    if (scheduler or workers) and suffix != ".npy":
        raise SettingsError("A cluster writes a .npy file. Name one with -o.")
    check_output(output)
    kernel = settings.kernel(circuit)
    X, Y = reader.numbers(data, other, has_label=reader.label is not None)

    with _cluster(scheduler, workers) as client, progress("Kernel matrix"):
        if output and suffix == ".npy":
            write_gram(kernel, output, X, Y, client=client)
        else:
            matrix = kernel(X, Y)
    if suffix != ".npy":
        with text_output(output) as file:  # The shortest digits that read back to the same float.
            file.writelines(",".join(map(repr, row.tolist())) + "\n" for row in matrix)
    if output:
        click.echo(f"Wrote a {len(X)} × {len(X if Y is None else Y)} matrix to {output}.", err=True)


@contextmanager
def _cluster(scheduler: str | None, workers: int | None) -> Iterator[Any]:
    if not (scheduler or workers):
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise SettingsError("A cluster needs: pip install distributed") from None
    local = {"n_workers": workers, "threads_per_worker": 1, "dashboard_address": None}
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS) if scheduler else Client(**local)
    except (OSError, ValueError) as error:
        raise SettingsError(f"The cluster cannot be reached: {error}") from None
    with client:
        yield client
