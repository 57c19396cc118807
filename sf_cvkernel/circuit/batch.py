"""The numbers that a batch of data rows gives to a circuit's expressions."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from .expressions import Array, Expression, Value, walk

if TYPE_CHECKING:
    from .network import Network

Slopes: TypeAlias = dict[Expression, Any]
"""The slope of one real number by the value of each expression.

A slope has the shape of that value in its batch: (size,) if data enter it, and otherwise it is one
number. By a complex value u + iv it is ∂/∂u + i ∂/∂v.
"""


class Batch:
    """Evaluates expressions on many settings at once, each expression only once.

    Parameters
    ----------
    data
        For each data placeholder, an array of shape (size,).
    size
        The number of settings.
    describe
        Says where a setting came from, such as "row 12", for error messages.
    parameters
        The value of each hyperparameter that the expressions hold as a symbol.
    """

    def __init__(
        self,
        data: Mapping[Expression, np.ndarray],
        size: int,
        describe: Callable[[int], str] = "row {}".format,
        parameters: Mapping[Expression, complex] | None = None,
    ) -> None:
        self.data = data
        self.size = size
        self.describe = describe
        self.parameters = parameters or {}
        self._known: dict[Expression, Any] = {**self.parameters, **data}

    def __getitem__(self, value: Value) -> Any:
        """A number, or shape (size,) if data enter the value. An array is (1 or size, ...)."""
        if isinstance(value, Array):
            columns = np.broadcast_arrays(*self.all(value.entries))
            return np.stack(columns, axis=-1).reshape(-1, *value.shape)
        return self.all([value])[0] if isinstance(value, Expression) else value

    def all(self, values: Any) -> list[Any]:
        """Evaluate a sequence of scalar values."""
        known = self._known

        def look_up(parts: Any) -> list[Any]:
            return [known[part] if type(part) is Expression else part for part in parts]

        with np.errstate(all="ignore"):  # A `Requirement` reports NaN, with its line and row.
            for node in walk(values, skip=known.__contains__):
                known[node] = node.function(*look_up(node.args))  # type: ignore[misc]
        return look_up(values)

    def take(self, indices: np.ndarray) -> Batch:
        """The settings at `indices`, which keep their descriptions."""
        data = {name: column[indices] for name, column in self.data.items()}

        def describe(index: int) -> str:
            return self.describe(int(indices[index]))

        return Batch(data, len(indices), describe, self.parameters)

    def constants(self) -> Batch:
        """One setting with the same hyperparameters, for a network that no data enter."""
        return Batch({}, 1, parameters=self.parameters)

    def settings_of(self, network: Network) -> tuple[complex, ...]:
        """The values of the network's hyperparameters. With it, they identify its states."""
        return tuple(self.parameters[name] for name in network.parameters)
