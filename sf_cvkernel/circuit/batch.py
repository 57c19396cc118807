"""The numbers that a batch of data rows gives to a circuit's expressions, and their slopes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from .derivatives import Slopes, pull_back
from .evaluation import evaluate, evaluation_order
from .expressions import Array, Expression, Uses, Value
from .fusion import Stretch, fused_order

if TYPE_CHECKING:
    from .network import Network

__all__ = ["Batch", "Parameters", "Slopes"]

Columns: TypeAlias = Mapping[Expression, np.ndarray]


class Parameters(dict[Expression, Any]):
    """The value of each hyperparameter symbol. It must not change once it is made.

    Attributes
    ----------
    known
        The values found so far of expressions that no data enter. Every batch with these
        parameters shares them, so each is worked out once.
    """

    def __init__(self, values: Mapping[Expression, Any]) -> None:
        super().__init__(values)
        self.known = {symbol: np.asarray(value)[()] for symbol, value in values.items()}

    def __reduce__(self) -> tuple[Any, ...]:
        return Parameters, (dict(self),)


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
        data: Columns,
        size: int,
        describe: Callable[[int], str] = "row {}".format,
        parameters: Mapping[Expression, Any] | None = None,
    ) -> None:
        if not isinstance(parameters, Parameters):
            parameters = Parameters(parameters or {})
        self.data = data
        self.size = size
        self.describe = describe
        self.parameters = parameters
        self._known: dict[Expression, Any] = {**parameters.known, **data}

    def __getitem__(self, value: Value) -> Any:
        """A number, or shape (size,) if data enter the value. An array is (1 or size, ...)."""
        if isinstance(value, Array):
            columns = np.broadcast_arrays(*self.all(value.entries))
            return np.stack(columns, axis=-1).reshape(-1, *value.shape)
        if not isinstance(value, Expression):
            return value
        if value not in self._known:
            self.all([value])
        return self._known[value]

    def all(self, values: Iterable[Value]) -> list[Any]:
        """Evaluate a sequence of scalar values."""
        values, known = tuple(values), self._known
        missing = [value for value in values if type(value) is Expression and value not in known]
        if missing:
            with np.errstate(all="ignore"):  # A `Requirement` reports NaN, with its line and row.
                if any(value.uses & _BOTH_ROWS == _BOTH_ROWS for value in missing):
                    self._evaluate(fused_order(missing, known))
                else:
                    self._evaluate(evaluation_order(missing, known))
        return [known[value] if type(value) is Expression else value for value in values]

    def _evaluate(self, nodes: Iterable[Expression | Stretch]) -> None:
        known, shared = self._known, self.parameters.known
        for node in nodes:
            if isinstance(node, Stretch):
                node.run(known)
            elif node not in known:
                known[node] = evaluate(node, known)
                if not node.uses & _VARYING:
                    shared[node] = known[node]

    def pull_back(self, slopes: Slopes) -> Slopes:
        """Carry slopes by any expressions back to the data and the hyperparameters.

        Returns
        -------
        dict
            A slope for each symbol that the expressions hold: shape (size,) for data, and a
            number for a hyperparameter. NaN means that the expressions cannot tell, and that
            differences must; see `derivatives`.
        """
        with np.errstate(all="ignore"):  # The chain rule needs every step on the way.
            self._evaluate(evaluation_order(list(slopes)))
        return pull_back(slopes, self._known, self.size)

    def with_data(
        self, data: Columns, size: int, describe: Callable[[int], str] = "row {}".format
    ) -> Batch:
        """Other settings, with the same hyperparameters."""
        return Batch(data, size, describe, self.parameters)

    def take(self, indices: np.ndarray) -> Batch:
        """The settings at `indices`, which keep their descriptions."""
        data = {name: column[indices] for name, column in self.data.items()}

        def describe(index: int) -> str:
            return self.describe(int(indices[index]))

        return self.with_data(data, len(indices), describe)

    def constants(self) -> Batch:
        """One setting with the same hyperparameters, for a network that no data enter."""
        return self.with_data({}, 1)

    def settings_of(self, network: Network) -> tuple[float, ...]:
        """The values of the network's hyperparameters. With it, they identify its states."""
        return tuple(self.parameters[name] for name in network.parameters)


_VARYING = int(Uses.SYMBOLS & ~Uses.PARAMETER)
_BOTH_ROWS = int(Uses.DATA)
