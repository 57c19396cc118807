import errno
import os
import threading

import pytest

from sf_cvkernel.errors import DataError
from sf_cvkernel.files import check_writable, writing, writing_folder


def write(path, text, then=None):
    with writing(path) as draft:
        draft.write_text(text)
        if then:
            raise then


def write_folder(path, names, then=None):
    with writing_folder(path) as drafts:
        for name in names:
            (drafts / name).write_text("new")
        if then:
            raise then


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("fault", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "Disk full"), DataError)],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, fault, seen):
    (tmp_path / "out").write_text("old")
    with pytest.raises(seen):
        write(tmp_path / "out", "new", then=fault)
    with pytest.raises(seen):
        write_folder(tmp_path, ["out", "more"], then=fault)
    with pytest.raises(seen):
        write_folder(tmp_path / "a" / "b", ["out"], then=fault)
    assert contents(tmp_path) == {"out": "old"}


def test_a_replaced_file_keeps_its_permissions_and_its_links(tmp_path):
    (tmp_path / "real").write_text("old")
    (tmp_path / "real").chmod(0o640)
    (tmp_path / "link").symlink_to("real")
    write(tmp_path / "link", "new")
    assert (tmp_path / "link").is_symlink()
    assert contents(tmp_path) == {"real": "new", "link": "new"}
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o640


def test_a_new_file_has_the_usual_permissions(tmp_path):
    (tmp_path / "usual").touch()
    write(tmp_path / "ours", "new")
    assert (tmp_path / "ours").stat().st_mode == (tmp_path / "usual").stat().st_mode


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append(pipe.read_text()), daemon=True)
    reader.start()
    write(pipe, "new")
    reader.join(10)
    assert received == ["new"]
    assert pipe.is_fifo()


@pytest.mark.parametrize(("name", "cause"), [("absent/out", "No such"), (".", "is a folder")])
def test_an_unusable_path_is_found_before_the_work(tmp_path, name, cause):
    with pytest.raises(DataError, match=f"cannot be written: .*{cause}"):
        check_writable(tmp_path / name)


def test_a_folder_keeps_its_other_files(tmp_path):
    (tmp_path / "a").write_text("old")
    (tmp_path / "notes").write_text("mine")
    write_folder(tmp_path, ["a", "b"])
    assert contents(tmp_path) == {"a": "new", "b": "new", "notes": "mine"}


def test_no_file_moves_into_a_folder_unless_all_can(tmp_path):
    (tmp_path / "a").write_text("old")
    (tmp_path / "b").mkdir()
    with pytest.raises(DataError, match="b is a folder"):
        write_folder(tmp_path, ["a", "b"])
    assert (tmp_path / "a").read_text() == "old"
