"""Output that appears whole or not at all."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

from ..errors import DataError

PathLike: TypeAlias = str | os.PathLike[str]

_DRAFT_PREFIX = ".sf-cvkernel-"


@contextmanager
def writing(path: PathLike) -> Iterator[Path]:
    """Yield a path to write to, whose file takes the place of `path` if the block succeeds.

    The draft has the target's name, so writers that go by the suffix work. A replaced file
    keeps its permissions, a symbolic link is written through, and a device or a pipe is sent
    the finished bytes.
    """
    with _explained(path):
        is_stream = _is_stream(path)
        target = Path(path) if is_stream else _replaceable(path)
        with _drafts(None if is_stream else target.parent) as drafts:
            draft = drafts / Path(path).name
            yield draft
            if is_stream:
                with draft.open("rb") as source, target.open("ab") as stream:
                    shutil.copyfileobj(source, stream)
            else:
                _flush(draft)
                _move(draft, target)


@contextmanager
def writing_folder(path: PathLike) -> Iterator[Path]:
    """Yield an empty folder, whose files move into the folder `path` if the block succeeds.

    The folder is made if need be. Files already in it stay, unless they have the same names.
    """
    folder = Path(os.path.realpath(path))
    with _explained(path), _drafts(_nearest_existing(folder)) as drafts:
        yield drafts
        # Whatever can fail is tried for every file before the first one moves.
        moves = {
            draft: _replaceable(folder / draft.relative_to(drafts))
            for draft in sorted(drafts.rglob("*"))
            if draft.is_file()
        }
        for draft in moves:
            _flush(draft)
        for parent in {folder, *(target.parent for target in moves.values())}:
            parent.mkdir(parents=True, exist_ok=True)
        for draft, target in moves.items():
            _move(draft, target)


def check_writable(path: PathLike) -> None:
    """Raise now the error that `writing` would raise once the work is done."""
    with _explained(path):
        if not _is_stream(path):
            with _drafts(_replaceable(path).parent):
                pass


@contextmanager
def _explained(path: PathLike) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # The reader has seen enough, as `head` does.
    except OSError as error:
        raise DataError(f"{path} cannot be written: {error.strerror or error}.") from None


@contextmanager
def _drafts(parent: Path | None) -> Iterator[Path]:
    with TemporaryDirectory(prefix=_DRAFT_PREFIX, dir=parent, ignore_cleanup_errors=True) as name:
        yield Path(name)


def _is_stream(path: PathLike) -> bool:
    """/dev/stdout counts even when it leads to a file, since the shell holds that file open."""
    given = Path(path).absolute()
    if given.is_dir() or not given.exists():
        return False
    return not given.is_file() or given.parent in (Path("/dev"), Path("/dev/fd"))


def _replaceable(path: PathLike) -> Path:
    """The real location. A rename would replace even a read-only file, so that is checked here."""
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise OSError(errno.EISDIR, f"{target.name} is a folder")
    if target.exists() and not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, f"{target.name} is read-only")
    return target


def _nearest_existing(path: Path) -> Path:
    return next(place for place in (path, *path.parents) if place.exists())


def _flush(draft: Path) -> None:
    """A full disk may show only now, and a crash must not leave an empty file under the name."""
    with draft.open("rb+") as file:
        os.fsync(file.fileno())


def _move(draft: Path, target: Path) -> None:
    if target.exists():
        shutil.copymode(target, draft)
    draft.replace(target)
