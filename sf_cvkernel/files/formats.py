"""Reading and writing tables."""

import codecs
import csv
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.lib.format import MAGIC_PREFIX

from ..errors import DataError
from .atomic import PathLike, writing
from .formulas import defuse
from .reading import parse_array, read_bytes
from .table import ArrayTable, Table

_ARFF_START = re.compile(rb"(?:\s|%.*)*+@relation\s", re.IGNORECASE)


def read_table(path: PathLike, header: bool | None = None, *, integers: bool = False) -> Table:
    """Read a ``.npy`` array, ARFF, or UTF-8 text with commas, semicolons, tabs, bars or spaces.

    Titles, comments, empty rows and columns, and the row names of pandas and R are left out.

    Parameters
    ----------
    header
        Whether a row names the columns. None tells from the file, and refuses if that is unclear.
    integers
        Whether the cells are known to be whole numbers, so that "0,1" is two of them.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "flowers.csv"
    >>> _ = path.write_text("Spring survey\\n\\nwidth;kind\\n1,5;rose\\n2,25;iris\\n")
    >>> table = read_table(path)
    >>> table.numbers(["width"]).tolist(), table.labels("kind").tolist(), table.place(0)[-5:]
    ([[1.5], [2.25]], ['rose', 'iris'], 'csv:4')
    """
    content = read_bytes(path, copies=8)
    if content.startswith(MAGIC_PREFIX):
        return _array_table(parse_array(content, str(path)), str(path))
    if not _is_text(content):
        raise DataError(f"{path} is neither UTF-8 text nor a .npy array. Save it as CSV UTF-8.")
    content = content.removeprefix(codecs.BOM_UTF8)
    # Each parser imports a library that is slow to load.
    if _ARFF_START.match(content):
        from .arff import parse_arff

        return parse_arff(content.decode(), str(path))
    from .delimited import parse_table

    return parse_table(content, str(path), header, integers)


def _is_text(content: bytes) -> bool:
    try:
        return b"\0" not in content and (content.isascii() or bool(content.decode()))
    except UnicodeDecodeError:
        return False


def write_table(path: PathLike, columns: Mapping[str, Any]) -> None:
    """Write named columns of equal length as CSV. Floats keep every digit.

    Text that a spreadsheet would run as a formula gets an apostrophe, which `read_table` removes.
    """
    with writing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        write_columns(file, columns)


def write_columns(file: Any, columns: Mapping[str, Any]) -> None:
    """Like `write_table`, to a text stream."""
    cells = [
        [defuse(cell) if isinstance(cell, str) else cell for cell in _as_list(column)]
        for column in columns.values()
    ]
    # A spreadsheet that splits at semicolons or tabs would find a new cell inside unquoted text.
    texts = (cell for column in (columns, *cells) for cell in column if isinstance(cell, str))
    is_risky = any(mark in text for text in set(texts) for mark in ";\t|\r")
    quoting: Any = csv.QUOTE_NONNUMERIC if is_risky else csv.QUOTE_MINIMAL
    writer = csv.writer(file, lineterminator="\n", quoting=quoting)
    writer.writerow(map(defuse, columns))
    writer.writerows(zip(*cells, strict=True))


def _as_list(column: Any) -> list[Any]:
    return column.tolist() if hasattr(column, "tolist") else list(column)


def _array_table(array: np.ndarray, source: str) -> Table:
    """A vector is one column."""
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2) or not array.size:
        raise DataError(
            f"{source} must hold real numbers in rows and columns, but holds {array.dtype} "
            f"of shape {array.shape}."
        )
    return ArrayTable(source, None, array.reshape(len(array), -1))
