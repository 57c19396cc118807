"""What the kernels of measured values share: they are a few arrays, and are saved as those."""

from abc import abstractmethod
from typing import Any

import numpy as np

from ..errors import SettingsError
from ..files import PathLike, write_archive
from ..kernels.base import BaseKernel
from ..kernels.explanation import Explanation, Method
from ..kernels.matrix import TiledMatrix
from ..states.base import Tile

KIND, VERSION = "measured kernel", 2


def require_kind(value: Any, kind: type, name: str) -> None:
    """Refuse, say, a circuit's name in place of its kernel."""
    if not isinstance(value, kind):
        raise SettingsError(f"{name} must be a {kind.__name__}, but is {value!r:.80}.")


class TabulatedKernel(BaseKernel):
    """A kernel that looks its values up. `source` says where they came from, for messages."""

    values: Any
    source: str

    @abstractmethod
    def arrays(self) -> dict[str, np.ndarray]:
        """The constructor's arrays by name, checked, with defaults for those not given."""

    @abstractmethod
    def header(self) -> dict[str, Any]:
        """The constructor's other arguments, as JSON values. `source` is not among them."""

    @abstractmethod
    def table(self) -> dict[str, np.ndarray]:
        """A row for each measured value."""

    @abstractmethod
    def _variances(self, left: np.ndarray, right: np.ndarray) -> Tile:
        """The entries' variances, between two sets of rows that the evaluator has prepared."""

    @abstractmethod
    def known_rows(self) -> np.ndarray:
        """The rows that it has values for. One column stands for any column."""

    def standard_error(self, X: Any, Y: Any = None) -> np.ndarray:
        """The standard error of each entry of ``self(X, Y)``."""
        plan = self.plan(X, Y)
        if not plan.tables.pairs:
            return np.empty(plan.tables.shape)
        left, right = plan.tables.prepared_by(plan.evaluator)
        tile = self._variances(left, right)
        variances = TiledMatrix(plan.tables.shape, tile, left is right, seconds=1e-4).fill()
        return np.sqrt(variances, out=variances)

    def snap(self, X: np.ndarray) -> np.ndarray:
        """The rows whose values are looked up for these."""
        return X

    def save(self, path: PathLike) -> None:
        """Write a ``.npz`` file for `load_measured`, with a JSON header and no pickle."""
        arrays = self.arrays()  # It checks what the header is made of too.
        write_archive(path, KIND, VERSION, self.header(), arrays)

    def explain(self, X: Any) -> Explanation:
        """How ``self(X)`` is computed."""
        self.diag(X)
        method = Method((0,), "lookup", "each value was measured", None)
        return Explanation(self.source, f"a table of {np.size(self.values)} values", (method,), 0.0)

    def __eq__(self, other: object) -> bool:
        """Equal tables are equal, NaN included, wherever they came from."""
        if not isinstance(other, TabulatedKernel) or self.header() != other.header():
            return False
        mine, theirs = self.arrays(), other.arrays()
        if mine.keys() != theirs.keys():
            return False
        return all(np.array_equal(mine[name], theirs[name], equal_nan=True) for name in mine)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {np.size(self.values)} values from {self.source}>"
