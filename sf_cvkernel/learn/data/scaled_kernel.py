"""A kernel that keeps the scaling it was trained with."""

from typing import Any

import numpy as np

from ...errors import SettingsError
from ...kernels.base import BaseKernel
from ...kernels.wrapper import Wrapper
from .scaling import ColumnScaler


class ScaledKernel(Wrapper):
    """`kernel`, on rows that have passed through a fitted `scaler`.

    It takes raw rows wherever it is used: `CVKernelClassifier` and `CVKernelRegressor` adopt
    its scaler and fit none of their own. `train_kernel` returns one.

    Examples
    --------
    >>> from sf_cvkernel import CVKernel
    >>> from sf_cvkernel.learn import ColumnScaler
    >>> kernel = ScaledKernel(CVKernel(), ColumnScaler().fit([[0.0], [1000.0]]))
    >>> kernel([[0.0]], [[1000.0]]).round(3)  # A phase difference of π.
    array([[0.309]])
    """

    takes_raw_rows = True

    def __init__(self, kernel: BaseKernel, scaler: ColumnScaler) -> None:
        self.kernel = kernel
        self.scaler = scaler

    @property
    def is_positive_semidefinite(self) -> bool:
        return self._inner().is_positive_semidefinite

    @property
    def input_range(self) -> None:
        return None

    @property
    def column_names(self) -> tuple[Any, ...] | None:  # type: ignore[override]
        # Every use of the kernel on data begins here.
        if not hasattr(self.scaler, "gain_"):
            raise SettingsError(f"ScaledKernel needs a fitted ColumnScaler, but got {self.scaler}.")
        return self.scaler.column_names_ or self._inner().column_names

    def _inputs(self, rows: np.ndarray) -> np.ndarray:
        return self.scaler.angles(rows)

    def _input_slopes(self, rows: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        return self.scaler.pull_back(rows, slopes)
