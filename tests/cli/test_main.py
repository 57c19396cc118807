import os
import subprocess
import sys
import threading

import numpy as np
import pytest

from sf_cvkernel import bundled_circuits, load_circuit
from sf_cvkernel.cli import main
from sf_cvkernel.cli.terminal import progress
from sf_cvkernel.kernels.matrix import TiledMatrix


@pytest.mark.parametrize("name", main.list_commands(None))
def test_every_listed_command_has_help(run, name):
    assert name in run("--help")
    assert f" {name} [OPTIONS]" in run(f"{name} --help")


def test_a_misspelt_command_gets_a_suggestion(run):
    assert "Did you mean 'classify'" in run("clasify", fails=True)


def test_circuits_lists_every_bundled_one(run):
    assert [line.split()[0] for line in run("circuits").splitlines()[1:]] == [*bundled_circuits()]


def test_show_prints_the_file_or_the_bound_program(run):
    diagram = f"\n{load_circuit('coherent')}\n"
    assert run("show coherent") == bundled_circuits()["coherent"].read_text() + diagram
    bound = load_circuit("coherent").bind(x=0.5).to_blackbird()
    assert run("show coherent --set x=0.5") == bound + diagram


def test_an_error_is_one_line_without_a_traceback(tmp_path):
    (tmp_path / "bad.xbb").write_text("name bad\nversion 1.0\nSgat(1) | 0\n")
    line = [sys.executable, "-m", "sf_cvkernel", "show", tmp_path / "bad.xbb"]
    result = subprocess.run(line, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert len(result.stderr.splitlines()) == 1
    assert "bad.xbb:3" in result.stderr


def test_progress_shows_on_a_terminal(monkeypatch):
    pty, termios = pytest.importorskip("pty"), pytest.importorskip("termios")
    screen, device = pty.openpty()
    termios.tcsetwinsize(device, (24, 80))
    shown = bytearray()

    def watch():
        while b"1/2 tiles" not in shown:
            shown.extend(os.read(screen, 1000))

    def tile(rows, columns):
        if rows.start == 1:
            watcher.join(30)
        return np.ones((1, 1))

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    with os.fdopen(device, "w") as terminal:
        monkeypatch.setattr(sys, "stderr", terminal)
        with progress("Working"):
            TiledMatrix((2, 1), tile, is_symmetric=False, seconds=1.0).fill()
    os.close(screen)
    assert b"Working:  50%" in shown


def test_progress_starts_nothing_elsewhere(capsys):
    threads = threading.active_count()
    with progress("Working"):
        assert threading.active_count() <= threads
