"""Strawberry Fields classes, repaired for the programs that we export.

Its compilers know an operation by its class name, so the preparations keep theirs.
"""

from typing import Any

import numpy as np
import sympy

from ...strawberry import sf


class Outcome(sf.parameters.MeasuredParameter):  # type: ignore[name-defined]
    """A measured value that belongs to one program.

    The stock class goes through SymPy's cache, so two programs that both use ``q1``
    share one symbol, and one of them reads the other's measurement.
    """

    def __new__(cls, register: Any) -> Any:
        return sympy.Symbol.__xnew__(cls, f"q{register.ind}")

    def _hashable_content(self) -> tuple[Any, ...]:
        return (*super()._hashable_content(), id(self))


class _AtAnyCutoff:
    """The stock preparations take only an array with exactly the backend's number of levels."""

    p: list[np.ndarray]

    def _at_cutoff(self, backend: Any) -> np.ndarray:
        cutoff, (state,) = backend.get_cutoff_dim(), self.p
        kept = state[(slice(cutoff),) * state.ndim]
        return np.pad(kept, (0, cutoff - len(kept)))


class Ket(_AtAnyCutoff, sf.ops.Ket):  # type: ignore[name-defined]
    def _apply(self, reg: Any, backend: Any, **_: Any) -> None:
        backend.prepare_ket_state(self._at_cutoff(backend), reg)


class DensityMatrix(_AtAnyCutoff, sf.ops.DensityMatrix):  # type: ignore[name-defined]
    def _apply(self, reg: Any, backend: Any, **_: Any) -> None:
        backend.prepare_dm_state(self._at_cutoff(backend), reg)


STATES: dict[str, Any] = {"Ket": Ket, "DensityMatrix": DensityMatrix}
