"""A kernel as a PyTorch module, so that a network can feed a circuit and both train together.

This is the only module that imports PyTorch. The circuit is simulated as always, in NumPy and
double precision on the CPU, and `vjp` supplies the backward pass.
"""

from typing import Any

import numpy as np

from .checks import as_rows, check_column_names
from .errors import SettingsError
from .kernels.base import BaseKernel
from .learn.data.user_kernel import copy_kernel

try:
    import torch
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "sf_cvkernel.torch needs PyTorch. Install it with: pip install torch", name="torch"
    ) from error

__all__ = ["KernelModule"]


class KernelModule(torch.nn.Module):
    """``module(X, Y=None)`` is the kernel matrix as a tensor, with gradients by `theta`, X and Y.

    The matrix has the type and the device of X. Second derivatives are not available.

    Parameters
    ----------
    kernel
        A `CVKernel`, a variant, a trained kernel or a circuit. It is left unchanged.

    Attributes
    ----------
    theta : (n_dims,)
        The kernel's trainable values, as a parameter. Each call first puts back within the
        kernel's bounds any value that an optimiser has stepped past them.
    """

    def __init__(self, kernel: Any) -> None:
        super().__init__()
        self._start = copy_kernel(kernel)
        if not isinstance(self._start, BaseKernel):
            raise SettingsError(
                f"KernelModule needs a CVKernel or a variant of one, but got {kernel!r}. "
                "Add or multiply the matrices of several modules in PyTorch."
            )
        self._bounds = self._start.bounds
        self.theta = torch.nn.Parameter(torch.tensor(self._start.theta))

    @property
    def kernel(self) -> BaseKernel:
        """A copy of the kernel at the present `theta`, for scikit-learn or `save_model`."""
        return self._start.clone_with_theta(np.clip(_array(self.theta), *self._bounds.T))

    def forward(self, X: Any, Y: Any = None) -> torch.Tensor:
        """The matrix (n, m) of the rows X (n, columns) against Y (m, columns), or else X."""
        with torch.no_grad():
            low, high = self.theta.new_tensor(self._bounds).T
            if (self.theta < low).any() or (self.theta > high).any():
                self.theta.clamp_(low, high)
        if Y is None or Y is X:
            return _Gram.apply(self.kernel, self.theta, self._tensor(X, "X"), None)
        return _Gram.apply(self.kernel, self.theta, self._tensor(X, "X"), self._tensor(Y, "Y"))

    def extra_repr(self) -> str:
        return repr(self.kernel)

    def _tensor(self, rows: Any, name: str) -> torch.Tensor:
        if isinstance(rows, torch.Tensor) and rows.is_floating_point():
            return rows
        check_column_names(self._start.column_names, rows)
        return torch.tensor(as_rows(rows, name).copy())


class _Gram(torch.autograd.Function):
    """`kernel` is at `theta` already. That is passed so that autograd knows where slopes go."""

    @staticmethod
    def forward(context: Any, kernel: BaseKernel, theta: Any, X: Any, Y: Any) -> torch.Tensor:
        others = None if Y is None else _array(Y)
        if not any(context.needs_input_grad):
            return X.new_tensor(kernel(_array(X), others))
        gram, context.pullback = kernel.vjp(_array(X), others)
        context.inputs = {"theta": theta, "X": X, "Y": Y}
        return X.new_tensor(gram)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, weights: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        slopes = context.pullback(_array(weights))
        gradients: list[torch.Tensor | None] = [None] * 4
        for place, (name, tensor) in enumerate(context.inputs.items(), start=1):
            if context.needs_input_grad[place]:  # Some slopes are computed only when asked for.
                gradients[place] = tensor.new_tensor(getattr(slopes, name))
        return tuple(gradients)


def _array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().cpu().double().numpy()
