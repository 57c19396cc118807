import io
import json
import random
import zipfile

import numpy as np
import pytest

from sf_cvkernel.errors import DataError
from sf_cvkernel.files import read_archive, write_archive

HEADER = {"name": "é", "values": [0.1, None]}
ARRAYS = {
    "matrix": np.arange(6.0).reshape(2, 3).T,
    "text": np.array(["a", "é"]),
    "none": np.ones(0),
}
ENVELOPE = json.dumps(
    {"format": "sf_cvkernel", "kind": "model", "version": 1, "header": {}, "arrays": ["a"]}
)


@pytest.fixture
def path(tmp_path):
    write_archive(tmp_path / "saved", "model", 1, HEADER, ARRAYS)
    return tmp_path / "saved"


def assert_whole(archive):
    assert (archive.version, archive.header) == (1, HEADER)
    np.testing.assert_equal(archive.arrays, ARRAYS)


def npy(descr, shape):
    stream = io.BytesIO()
    header = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream, header)
    return stream.getvalue()


def test_an_archive_reads_back_and_numpy_opens_it(path):
    assert_whole(read_archive(path, "model"))
    with np.load(path, allow_pickle=False) as arrays:
        assert np.array_equal(arrays["matrix"], ARRAYS["matrix"])


def test_another_kind_or_a_newer_version_is_named(path):
    with pytest.raises(DataError, match="holds a model, but a kernel is needed"):
        read_archive(path, "kernel")
    write_archive(path, "model", 2, {}, {})
    with pytest.raises(DataError, match=r"version 2 .* Upgrade"):
        read_archive(path, "model")


@pytest.mark.parametrize(
    ("members", "compression", "message"),
    [
        ({"other.txt": "hello"}, 0, "not a model file"),
        ({"header.json": "[]"}, 0, "not a model file"),
        ({"header.json": "[" * 100_000}, 0, "damaged"),
        ({"header.json": ENVELOPE, "a.npy": npy("|O", (1,))}, 0, "plain numbers or text"),
        ({"header.json": ENVELOPE, "a.npy": npy("<f8", (10**12,))}, 0, "damaged"),
        ({"header.json": ENVELOPE, "a.npy": npy("<f8", (10**12, 0))}, 0, "damaged"),
        ({"header.json": ENVELOPE, "a.npy": bytes(10**6)}, zipfile.ZIP_DEFLATED, "compressed"),
    ],
)
def test_a_foreign_or_oversized_member_is_refused(path, members, compression, message):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    with pytest.raises(DataError, match=message):
        read_archive(path, "model")


def test_a_truncated_archive_is_refused(path):
    content = path.read_bytes()
    for length in range(0, len(content), 7):
        path.write_bytes(content[:length])
        with pytest.raises(DataError):
            read_archive(path, "model")


def test_changed_bytes_never_change_what_is_read(path):
    rng, content, refused = random.Random(0), path.read_bytes(), 0
    for _ in range(1500):
        damaged = bytearray(content)
        for _ in range(rng.randint(1, 2)):
            damaged[rng.randrange(len(damaged))] = rng.choice([0, 255, rng.randrange(256)])
        path.write_bytes(damaged)
        try:
            assert_whole(read_archive(path, "model"))
        except DataError:
            refused += 1
    assert refused > 1000
