"""The kernel that a user gives an estimator: a circuit, one of ours, or an expression of them."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from sklearn.base import clone
from sklearn.gaussian_process.kernels import Kernel

from ...errors import DataError, SettingsError
from ...kernels import CVKernel
from ...kernels.base import BaseKernel
from .scaled_kernel import ScaledKernel
from .scaling import HALF_PERIOD, ColumnScaler
from .training_set import Examples


def adopt(given: Any, scale: bool | str, examples: Examples) -> tuple[ColumnScaler | None, Kernel]:
    """The fitted scaler that goes before a given kernel, and a copy of that kernel."""
    kernel = _frozen(own_copy(given))
    if isinstance(kernel, ScaledKernel):
        if (width := kernel.scaler.n_features_in_) != (found := examples.rows.shape[1]):
            raise DataError(f"The kernel was trained on {width} column(s), but X has {found}.")
        return deepcopy(kernel.scaler), kernel.kernel
    if not scale or _scales_itself(kernel):
        return None, kernel
    scaler = ColumnScaler(scale if isinstance(scale, str) else "range", _input_interval(kernel))
    return scaler.fit(examples.rows, None, examples.weights), kernel


def own_copy(kernel: Any) -> Kernel:
    """A kernel that may be changed, from a kernel or a circuit."""
    return clone(kernel) if isinstance(kernel, Kernel) else CVKernel(kernel)


def _frozen(kernel: Kernel) -> Kernel:
    """A copy whose sampling noise, if it has any, will be the same at prediction."""
    if isinstance(kernel, BaseKernel):
        return kernel.frozen()
    return clone(kernel).set_params(**{name: _frozen(k) for name, k in _operands(kernel).items()})


def _scales_itself(kernel: Kernel) -> bool:
    """Whether an expression is made of trained kernels, which take raw rows."""
    trained = {isinstance(part, ScaledKernel) for part in _parts(kernel)}
    if len(trained) > 1:
        raise SettingsError(
            "Some of the kernel's parts scale their own columns and some do not. "
            "Wrap the others in ScaledKernel, or set scale=False."
        )
    return True in trained


def _input_interval(kernel: Kernel) -> tuple[float, float]:
    """Where to scale columns to: half a period, unless the kernel was measured on its own range."""
    ranges = [part.input_range for part in _parts(kernel) if part.input_range] or [HALF_PERIOD]
    low, high = max(low for low, _ in ranges), min(high for _, high in ranges)
    if not low < high:
        raise SettingsError(f"The kernel's parts have ranges that do not meet: {ranges}.")
    return float(low), float(high)


def _parts(kernel: Kernel) -> Iterator[BaseKernel]:
    """Our kernels within an expression."""
    if isinstance(kernel, BaseKernel):
        yield kernel
    else:
        for operand in _operands(kernel).values():
            yield from _parts(operand)


def _operands(kernel: Kernel) -> dict[str, Kernel]:
    return {name: k for name, k in kernel.get_params(deep=False).items() if isinstance(k, Kernel)}
