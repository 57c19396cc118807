"""Bytes and arrays from files that may be missing, damaged or too large."""

import io
import math
import warnings
from pathlib import Path
from tokenize import TokenError

import numpy as np
from numpy.lib import format as npy

from ..errors import DataError, LimitError
from ..limits import FILE_BYTES, require_memory
from .atomic import PathLike

_CHUNK = 2**24
_HEADER_BYTES = 2**14
_HEADER_READERS = {(1, 0): npy.read_array_header_1_0, (2, 0): npy.read_array_header_2_0}


def read_bytes(path: PathLike, copies: int) -> bytes:
    """The whole of a file or a pipe, if memory has room for `copies` times its size."""

    def check(size: int) -> None:
        if size > FILE_BYTES:
            raise LimitError(f"{path} is larger than the limit of {FILE_BYTES / 1e9:g} GB.")
        require_memory(copies * size, f"Reading {path}", "Split it into smaller files.")

    try:
        size = Path(path).stat().st_size
        check(size)
        with Path(path).open("rb") as file:
            chunks = [file.read(size)]
            for chunk in iter(lambda: file.read(_CHUNK), b""):  # A pipe does not tell its size.
                size += len(chunk)
                check(size)
                chunks.append(chunk)
        return b"".join(chunks)
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror or error}.") from None


def parse_array(content: bytes, source: str) -> np.ndarray:
    """The numbers or text in a ``.npy`` file.

    ``np.load`` would allocate whatever the header claims. Here the data must be there first.
    """
    stream = io.BytesIO(content[:_HEADER_BYTES])
    try:
        with warnings.catch_warnings(action="ignore"):
            shape, is_fortran, dtype = _HEADER_READERS[npy.read_magic(stream)](stream)
    except (ValueError, LookupError, TypeError, SyntaxError, TokenError, RecursionError):
        raise DataError(f"{source} is damaged, or is not a NumPy array.") from None
    if dtype.kind not in "biufcU" or not dtype.itemsize:
        raise DataError(f"{source} must hold plain numbers or text, but its type is {dtype}.")
    size = len(content) - stream.tell()
    is_plausible = len(shape) <= 32 and all(0 <= side <= max(size, 2**20) for side in shape)
    if not is_plausible or math.prod(shape) * dtype.itemsize != size:
        raise DataError(f"{source} is damaged: {size} bytes do not make an array of {shape}.")
    flat = np.frombuffer(content, dtype, offset=stream.tell()).astype(dtype.newbyteorder("="))
    if dtype.kind == "U" and flat.view(np.uint32).max(initial=0) > 0x10FFFF:
        raise DataError(f"{source} is damaged: its text is not Unicode.")
    try:
        return flat.reshape(shape, order="F" if is_fortran else "C")
    except (ValueError, TypeError):
        raise DataError(f"{source} is damaged: no array has the shape {shape}.") from None
