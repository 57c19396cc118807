"""The errors that a user's circuit, data or settings can cause."""

from collections.abc import Iterable
from difflib import get_close_matches


class CVKernelError(ValueError):
    """Base of every error that the caller can put right."""


class CircuitError(CVKernelError):
    """The circuit is malformed, unphysical, or not a kernel."""


class DataError(CVKernelError):
    """The data, or a file that holds them, cannot be used."""


class SettingsError(CVKernelError):
    """A parameter or option is missing, unknown or out of range."""


class BackendError(CVKernelError):
    """The chosen backend cannot give this result accurately."""


class CutoffError(BackendError):
    """The Fock cutoff is too low for the requested accuracy."""


class RoundingError(BackendError):
    """Terms cancel so far that rounding would spoil the result."""


class UnsupportedError(BackendError):
    """This backend, or this kind of state, has no method for what was asked."""


class LimitError(CVKernelError):
    """The job is past a stated limit of size, or would not fit in memory."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    names = {candidate.lower(): candidate for candidate in sorted(known)}
    if nearest := get_close_matches(name.lower()[:100], names, n=1):
        return f"Did you mean {names[nearest[0]]!r}?"
    if not names:
        return "There are none."
    listed = list(names.values())
    return f"Choose from {', '.join(listed[:20])}{', ...' if len(listed) > 20 else ''}."
