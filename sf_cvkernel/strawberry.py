"""Strawberry Fields, imported in spite of two names that its dependencies have dropped.

Version 0.23 asks for ``pkg_resources.resource_filename`` and ``scipy.integrate.simps``.
Both are lent for the length of the import and then taken back. Importing this module
takes seconds, so others import it inside the functions that need it.
"""

import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import scipy.integrate

__all__ = ["LOCK", "sf"]

LOCK = threading.RLock()
"""Held while a program is built or run: Strawberry Fields keeps that state in globals."""


def _resource_filename(package: str, resource: str) -> str:
    return str(Path(sys.modules[package].__path__[0], resource))


@contextmanager
def _dropped_names() -> Iterator[None]:
    with ExitStack() as lent:
        if "pkg_resources" not in sys.modules and find_spec("pkg_resources") is None:
            stand_in = ModuleType("pkg_resources")
            vars(stand_in)["resource_filename"] = _resource_filename
            sys.modules["pkg_resources"] = stand_in
            lent.callback(sys.modules.pop, "pkg_resources")
        if not hasattr(scipy.integrate, "simps"):
            scipy.integrate.simps = lambda y, x: scipy.integrate.simpson(y, x=x)
            lent.callback(delattr, scipy.integrate, "simps")
        yield


with _dropped_names(), warnings.catch_warnings():
    warnings.simplefilter("ignore")  # Deprecations inside its dependencies.
    import strawberryfields as sf
