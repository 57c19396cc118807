"""Tables in the ARFF format of Weka and OpenML, read by SciPy."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.io import arff

from ..errors import DataError
from .numerals import to_floats
from .table import Cells, Table, spelt_out


@dataclass(frozen=True, eq=False)
class ArffTable(Table):
    """A table whose columns are floats, dates, or the bytes of a nominal attribute's values."""

    columns: Sequence[np.ndarray]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.columns[0]), len(self.columns)

    def holds_text(self, position: int) -> bool:
        return self.columns[position].dtype.kind != "f"

    def _cells(self, positions: Sequence[int]) -> list[Cells]:
        return [spelt_out(self.columns[position]) for position in positions]

    def _floats(self, positions: Sequence[int]) -> np.ndarray:
        values = np.empty((len(self), len(positions)))
        for index, position in enumerate(positions):
            if self.holds_text(position):
                values[:, index] = to_floats(self.text(position), ".")
            else:
                values[:, index] = self.columns[position]
        return values


def parse_arff(text: str, source: str) -> ArffTable:
    """The table in a dense ARFF file of numeric, nominal and date attributes."""
    stream = io.StringIO(text, newline=None)
    try:
        data, header = arff.loadarff(stream)
    except (OSError, ValueError, LookupError, RuntimeError, StopIteration, csv.Error) as error:
        line = stream.getvalue()[: stream.tell()].rstrip().count("\n") + 1
        raise DataError(
            f"{source}:{line}: this cannot be read as ARFF ({error!s:.200}). Every row needs all "
            "its values, and attributes must be numeric, or nominal in ASCII. Or save it as CSV."
        ) from None
    if not (len(data) and header.names()):
        raise DataError(f"{source} has no rows of data.")
    return ArffTable(source, tuple(header.names()), [data[name] for name in header.names()])
