"""The numbers that a batch of data rows gives to a circuit's expressions."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .expressions import Array, Expression, Value, walk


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
    """

    def __init__(
        self,
        data: Mapping[Expression, np.ndarray],
        size: int,
        describe: Callable[[int], str] = "row {}".format,
    ) -> None:
        self.data = data
        self.size = size
        self.describe = describe
        self._known: dict[Expression, Any] = dict(data)

    def __getitem__(self, value: Value) -> Any:
        """A constant unchanged, an expression as shape (size,), an array as (1 or size, ...)."""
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
        return Batch(data, len(indices), lambda index: self.describe(int(indices[index])))
