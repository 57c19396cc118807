"""The package as pip builds, installs and upgrades it."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import venv
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
COHERENT = "import sf_cvkernel as s; print(s.CVKernel('coherent')([[0.0], [1.0]])[0, 1])"


def run(*command, folder, **variables):
    environment = {name: v for name, v in os.environ.items() if name != "PYTHONPATH"} | variables
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    leftovers = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist")
    return shutil.copytree(ROOT, tmp_path / "source", ignore=leftovers)


def test_an_upgrade_runs_its_own_loops_and_not_the_ones_compiled_before(source, tmp_path):
    venv.create(tmp_path / "used")
    paths = sysconfig.get_paths("venv", {"base": tmp_path / "used", "platbase": tmp_path / "used"})
    Path(paths["purelib"], "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    python = Path(paths["scripts"], "python")

    def install_and_use():
        offline = "--no-deps", "--no-index", "--no-build-isolation", "--no-compile"
        run(python, "-m", "pip", "install", "--force-reinstall", *offline, source, folder=tmp_path)
        return float(run(python, "-c", COHERENT, folder=tmp_path))

    assert install_and_use() == pytest.approx(np.exp(-1))
    assert list(Path(paths["purelib"]).rglob("*.nbc"))

    # The loop's own file stays as it is. The exponential that it inlines is doubled.
    lanes = source / "sf_cvkernel/states/loops/lanes.py"
    text = lanes.read_text(encoding="utf-8")
    lanes.write_text(text.replace("[1 / math.factorial", "[2 / math.factorial"), encoding="utf-8")
    assert install_and_use() == pytest.approx(2 * np.exp(-1))


def test_the_source_distribution_holds_every_test_and_what_they_read(source):
    build = "from setuptools.build_meta import build_sdist; build_sdist('dist')"
    folders = "tests", "docs", "notebooks", "circuits"
    needed = {f for folder in folders for f in (source / folder).rglob("*") if f.is_file()}
    run(sys.executable, "-c", build, folder=source)
    with tarfile.open(next(source.glob("dist/*.tar.gz"))) as archive:
        shipped = {source.joinpath(*Path(name).parts[1:]) for name in archive.getnames()}
    assert needed - shipped == set()


def test_kernels_work_with_numbas_compiler_switched_off(tmp_path):
    settings = {"NUMBA_DISABLE_JIT": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    found = run(sys.executable, "-c", COHERENT, folder=ROOT, **settings)
    assert float(found) == pytest.approx(np.exp(-1))
