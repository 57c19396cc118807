"""Backends that really run on ``sf.Engine``: the stock ones, and any third party's."""

from typing import Any

from ...errors import SettingsError
from ...strawberry import sf
from ..base import Backend
from .fock import StockFock
from .phase_space import StockPhaseSpace


def stock_backend(backend: Any) -> Backend:
    """Our wrapper for a Strawberry Fields backend, given by name or as an instance."""
    if not isinstance(backend, str | sf.backends.BaseBackend):
        raise SettingsError(
            f"backend must be a name or a Strawberry Fields backend, but got {backend!r}."
        )
    instance = sf.backends.load_backend(backend) if isinstance(backend, str) else backend
    return (StockFock if instance.supports("fock_basis") else StockPhaseSpace)(instance)
