"""The ``sf-cvkernel`` command."""

import gc
import io
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pkgutil import resolve_name
from typing import Any

import click

from .. import __version__
from ..errors import CVKernelError, suggest

# Where each command is, and its summary. Only the one that runs is imported.
_COMMANDS = {
    "classify": ("study:classify", "Fit a classifier, and score it beside an RBF kernel."),
    "regress": ("study:regress", "Fit a regressor, and score it beside an RBF kernel."),
    "predict": ("predict:predict", "Apply a saved model to new rows."),
    "gram": ("gram:gram", "Write the kernel matrix of a table."),
    "lab": ("lab:command", "Plan a lab run, and turn its records into a kernel."),
    "report": ("figures:report", "Write a page on whether a kernel is nonclassical, and any good."),
    "reproduce": ("figures:reproduce", "Compute the figures of a paper."),
    "circuits": ("circuits:circuits", "List the bundled circuits."),
    "show": ("circuits:show", "Print a circuit."),
}


class _Commands(click.Group):
    """Loads commands on demand, and turns our errors into messages."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _COMMANDS:
            home, _ = _COMMANDS[cmd_name]
            return _imported(f"{__name__}.{home}")
        if not (ctx.resilient_parsing or cmd_name.startswith("-")):
            ctx.fail(f"There is no command {cmd_name!r}. {suggest(cmd_name, _COMMANDS)}")
        return None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings(), _orderly_termination():
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click leaves quietly when the reader has seen enough.
        except (CVKernelError, OSError) as error:
            raise click.ClickException(str(error)) from None
        except MemoryError:
            raise click.ClickException("There is not enough memory for this job.") from None


@cache
def _imported(name: str) -> click.Command:
    """What an import makes lives as long as the process, so the collector need never search it."""
    gc.disable()
    try:
        return resolve_name(name)
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def _orderly_termination() -> Iterator[None]:
    """A batch system's SIGTERM unwinds as Ctrl-C does, so that unfinished files are removed."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _show_warning(message: Warning | str, *_where: Any, **_more: Any) -> None:
    if not isinstance(message, DeprecationWarning):  # Those are between our dependencies.
        click.echo(f"Warning: {message}", err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="sf-cvkernel")
def main() -> None:
    """Continuous-variable quantum kernels from Blackbird circuits."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
