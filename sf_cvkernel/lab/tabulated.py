"""What the kernels of measured values share: they are a few arrays, and are saved as those."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np

from ..files import Archive, PathLike, interpreting, write_archive
from ..kernels.base import BaseKernel
from ..kernels.explanation import Explanation, Method

KIND, VERSION = "measured kernel", 2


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

    @classmethod
    def from_archive(cls, archive: Archive, path: PathLike) -> Self:
        """From the contents of the file at `path`. Version 1 lacks only what has a default."""
        with interpreting(path, KIND):
            kernel = cls(**(archive.header | archive.arrays), source=str(path))  # type: ignore[call-arg]
            kernel.arrays()
            missing = kernel.header().keys() - archive.header.keys() - {"corrections"}
            if missing:
                raise KeyError(min(missing))
        return kernel

    def save(self, path: PathLike) -> None:
        """Write a ``.npz`` file for `load_measured`, with a JSON header and no pickle."""
        arrays = self.arrays()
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
