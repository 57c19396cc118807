"""The kernel that a user gives an estimator: a circuit, one of ours, or an expression of them."""

import os
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.gaussian_process.kernels import Kernel

from ...checks import check_column_names
from ...circuit import load_circuit
from ...errors import CVKernelError, SettingsError
from ...kernels import CVKernel
from ...kernels.base import BaseKernel
from .matrix_kernels import FunctionKernel
from .scaled_kernel import ScaledKernel
from .scaling import HALF_PERIOD, ColumnScaler


def copy_kernel(kernel: Any) -> Kernel:
    """A kernel that may be changed, from a kernel or a circuit."""
    if isinstance(kernel, Kernel):
        return clone(kernel)
    return CVKernel(kernel)


def portable(kernel: Any) -> Any:
    """A kernel setting that another process can use: it knows no user's operation by name."""
    if isinstance(kernel, str | os.PathLike):
        with suppress(CVKernelError):  # Whatever is no circuit is dealt with at `fit`.
            circuit = load_circuit(kernel)
            if not all(line.operation.is_built_in for line in circuit.instructions):
                return circuit
    return kernel


def adopt_kernel(given: Any) -> Any:
    """A copy of a given kernel, which returns the same values at prediction as in training."""
    # A Blackbird program can be called too, to fill in its parameters.
    if callable(given) and not isinstance(given, Kernel) and not hasattr(given, "programtype"):
        return FunctionKernel(given)
    return _frozen(copy_kernel(given))


def with_scaler(
    kernel: Any, scale: bool | str, X: Any, weights: np.ndarray | None = None
) -> tuple[ColumnScaler | None, Any]:
    """The fitted scaler that goes before a kernel, if any, and the kernel that comes after it."""
    if isinstance(kernel, ScaledKernel):
        return deepcopy(kernel.scaler), kernel.kernel
    if not scale or _takes_raw_rows(kernel):
        return None, kernel
    scaler = ColumnScaler(interval=_input_interval(kernel))
    if isinstance(scale, str):
        scaler.method = scale
    return scaler.fit(X, sample_weight=weights), kernel


def check_scale(scale: Any) -> None:
    """Refuse a `scale` setting of the wrong type. The scaler checks a name."""
    if not isinstance(scale, bool | np.bool_ | str):
        raise SettingsError(f"scale must be True, False or a name, but is {scale!r}.")


def check_trained_columns(kernel: Any, X: Any) -> None:
    """Refuse a frame whose columns are not those that some part of the kernel was trained on."""
    for part in _parts(kernel):
        check_column_names(part.column_names, X)


def _frozen(kernel: Kernel) -> Kernel:
    """A copy whose sampling noise, if it has any, will be the same at prediction."""
    if isinstance(kernel, BaseKernel):
        return kernel.frozen()
    operands = {name: _frozen(operand) for name, operand in _operands(kernel).items()}
    return clone(kernel).set_params(**operands)


def _takes_raw_rows(kernel: Kernel) -> bool:
    """Whether an expression is made of kernels that scale rows themselves, or look them up."""
    answers = {getattr(part, "takes_raw_rows", False) for part in _parts(kernel)}
    if len(answers) > 1:
        raise SettingsError(
            "Some of the kernel's parts scale their own columns and some do not. "
            "Wrap the others in ScaledKernel, or set scale=False."
        )
    return True in answers


def _input_interval(kernel: Kernel) -> tuple[float, float]:
    """Where to scale columns to: half a period, unless the kernel was measured on its own range."""
    ranges = [part.input_range for part in _parts(kernel) if part.input_range]
    lows, highs = zip(*ranges or [HALF_PERIOD], strict=True)
    if not max(lows) < min(highs):
        raise SettingsError(f"The kernel's parts have ranges that do not meet: {ranges}.")
    return float(max(lows)), float(min(highs))


def _parts(kernel: Kernel) -> Iterator[BaseKernel]:
    """Our kernels within an expression."""
    if isinstance(kernel, BaseKernel):
        yield kernel
    elif isinstance(kernel, Kernel):
        for operand in _operands(kernel).values():
            yield from _parts(operand)


def _operands(kernel: Kernel) -> dict[str, Kernel]:
    """The kernels that a sum, product or power is made of, by their parameters' names."""
    settings = kernel.get_params(deep=False)
    return {name: value for name, value in settings.items() if isinstance(value, Kernel)}
