"""Kernels that are built on another kernel."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np

from ..errors import SettingsError
from .base import BaseKernel
from .evaluation.evaluator import Plan
from .evaluation.slopes import Totals
from .parameters.trainable import Trainable

_NESTED = "kernel__"


class Wrapper(BaseKernel):
    """A kernel built on `kernel`, whose parameters it offers as ``kernel__name``."""

    kernel: Any

    def _inner(self) -> BaseKernel:
        if not isinstance(self.kernel, BaseKernel):
            raise SettingsError(
                f"{type(self).__name__} needs a kernel such as CVKernel('entangled'), "
                f"but got {self.kernel!r}."
            )
        return self.kernel

    @property
    def trainables(self) -> list[Trainable]:
        return [replace(t, name=_NESTED + t.name) for t in self._inner().trainables]

    @property
    def is_sampled(self) -> bool:
        return self._inner().is_sampled

    @property
    def input_range(self) -> tuple[float, float] | None:
        return self._inner().input_range

    @property
    def column_names(self) -> tuple[Any, ...] | None:  # type: ignore[override]
        return self._inner().column_names

    def _inputs(self, rows: np.ndarray) -> np.ndarray:
        """The rows as `kernel` is to see them."""
        return rows

    def _input_slopes(self, rows: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """The slopes by `rows`, from those by their `_inputs`."""
        return slopes

    def _plan(self, X: np.ndarray, Y: np.ndarray | None) -> Plan:
        if Y is not None:
            Y = self._inputs(Y)
        return self._inner()._plan(self._inputs(X), Y)

    def noiseless(self) -> Self:
        return copy.copy(self).set_params(kernel=self._inner().noiseless())

    def _smooth(self) -> Self:
        return copy.copy(self).set_params(kernel=self._inner()._smooth())

    def _differentiable(self, names: list[str]) -> Self:
        _, nested = _split(dict.fromkeys(names))
        return copy.copy(self).set_params(kernel=self._inner()._differentiable(list(nested)))

    def _chain(self, totals: Totals, data: dict[str, np.ndarray]) -> None:
        self._inner()._chain(totals, {name: self._inputs(rows) for name, rows in data.items()})
        totals.parameters = {_NESTED + name: slope for name, slope in totals.parameters.items()}
        for name, rows in data.items():
            totals.rows[name] = self._input_slopes(rows, totals.rows[name])

    def _set_trained(self, values: dict[str, Any]) -> None:
        own, nested = _split(values)
        self.set_params(**own)
        self._inner()._set_trained(nested)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments and, if `deep`, the parameters of `kernel`."""
        nested = self._inner().get_params() if deep else {}
        return self._settings() | {_NESTED + name: value for name, value in nested.items()}

    def set_params(self, **params: Any) -> Self:
        """Set constructor arguments, and the parameters of `kernel`."""
        own, nested = _split(params)
        super().set_params(**own)
        if nested:
            self._inner().set_params(**nested)
        return self


def _split(params: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The wrapper's own parameters, and those of its kernel."""
    own = {name: value for name, value in params.items() if not name.startswith(_NESTED)}
    return own, {name.removeprefix(_NESTED): params[name] for name in params if name not in own}
