"""A kernel that keeps the scaling it was trained with."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...errors import DataError
from ...kernels.base import BaseKernel
from ...kernels.wrapper import Wrapper

if TYPE_CHECKING:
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

    def __init__(self, kernel: BaseKernel, scaler: ColumnScaler) -> None:
        self.kernel = kernel
        self.scaler = scaler

    @property
    def is_positive_semidefinite(self) -> bool:
        return self._inner().is_positive_semidefinite

    @property
    def input_range(self) -> None:
        return None

    def _inputs(self, rows: np.ndarray) -> np.ndarray:
        if rows.shape[1] != (width := self.scaler.n_features_in_):
            raise DataError(
                f"The kernel was trained on {width} column(s), but the data have {rows.shape[1]}."
            )
        return self.scaler.angles(rows)
