"""The container of saved models and measured kernels: a JSON header and arrays, in a zip."""

import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from ..errors import CVKernelError, DataError, LimitError
from ..limits import ARCHIVE_HEADER_BYTES
from .atomic import PathLike, writing
from .reading import parse_array, read_bytes

_FORMAT = "sf_cvkernel"
_HEADER = "header.json"


class Archive(NamedTuple):
    """What `write_archive` was given."""

    version: int
    header: dict[str, Any]
    arrays: dict[str, np.ndarray]


def write_archive(
    path: PathLike, kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    """Save a header of JSON values, and arrays of numbers or text.

    The same contents always give the same bytes.
    """
    envelope = {"format": _FORMAT, "kind": kind, "version": version, "header": header}
    envelope["arrays"] = list(arrays)  # A zip's own list of members has no checksum.
    text = json.dumps(envelope, indent=1, allow_nan=False)
    if len(text) > ARCHIVE_HEADER_BYTES:
        raise LimitError(f"{path}: the header is past the limit of {ARCHIVE_HEADER_BYTES} bytes.")
    with writing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), text)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def read_archive(path: PathLike, kind: str, newest: int = 1) -> Archive:
    """Read a file of this `kind`, of any version from 1 to `newest`."""
    content = read_bytes(path, copies=3)
    if not content.startswith(b"PK"):
        raise DataError(f"{path} is not a {kind} file of sf_cvkernel.")
    with interpreting(path, kind), zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {member.filename: member for member in archive.infolist()}
        if _HEADER not in members:
            raise DataError(f"{path} is not a {kind} file of sf_cvkernel.")
        _check_sizes(path, members, len(content))
        envelope = json.loads(archive.read(members.pop(_HEADER)))
        _check_envelope(path, envelope, kind, newest)
        arrays = {
            name: parse_array(archive.read(members.pop(f"{name}.npy")), f"{path}: {name}")
            for name in envelope["arrays"]
        }
        return Archive(envelope["version"], {**envelope["header"]}, arrays)


@contextmanager
def interpreting(path: PathLike, kind: str) -> Iterator[None]:
    """Within this block, a missing or ill-typed entry is reported as damage to the file."""
    try:
        yield
    except CVKernelError:
        raise
    except (
        ArithmeticError,
        AttributeError,
        EOFError,
        LookupError,
        RuntimeError,
        TypeError,
        ValueError,
        zipfile.BadZipFile,
    ) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise DataError(f"{path} is a damaged {kind} file: {cause[:200].rstrip('.')}.") from error


def _check_sizes(path: PathLike, members: Mapping[str, zipfile.ZipInfo], size: int) -> None:
    """Uncompressed members that do not overlap cannot unpack to more than the file's size."""
    if any(member.compress_type != zipfile.ZIP_STORED for member in members.values()):
        raise DataError(f"{path} is damaged or was repacked: its members must not be compressed.")
    if sum(max(member.file_size, member.compress_size) for member in members.values()) > size:
        raise DataError(f"{path} is damaged: its members are larger than the file.")
    if members[_HEADER].file_size > ARCHIVE_HEADER_BYTES:
        raise LimitError(f"{path}: the header is past the limit of {ARCHIVE_HEADER_BYTES} bytes.")


def _check_envelope(path: PathLike, envelope: Any, kind: str, newest: int) -> None:
    if not isinstance(envelope, dict) or envelope.get("format") != _FORMAT:
        raise DataError(f"{path} is not a {kind} file of sf_cvkernel.")
    if envelope["kind"] != kind:
        raise DataError(f"{path} holds a {envelope['kind']!s:.40}, but a {kind} is needed.")
    if envelope["version"] not in range(1, newest + 1):
        raise DataError(
            f"{path} has version {envelope['version']!r:.40} of the {kind} format, but this "
            f"release reads up to version {newest}. Upgrade sf_cvkernel."
        )
