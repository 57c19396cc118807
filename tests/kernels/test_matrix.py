import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sf_cvkernel import CVKernel
from sf_cvkernel.kernels.matrix import TiledMatrix


def chain(modes):
    gates = [f"Sgate(0.3, {{x}}) | {k}" for k in range(modes)]
    gates += [f"BSgate(0.5, {{x}}) | [0, {k}]" for k in range(1, modes)]
    return CVKernel("\n".join([*gates, "LossChannel(0.9) | 0"]))


@given(st.integers(1, 90), st.none() | st.integers(1, 400), st.floats(-10, -2))
def test_tiles_of_any_cost_cover_the_matrix(height, width, log_seconds):
    values = np.add.outer(np.arange(height), np.arange(width or height)) ** 2.0
    matrix = TiledMatrix(values.shape, lambda *at: values[at], width is None, 10**log_seconds)
    np.testing.assert_array_equal(matrix.fill(), values)


def test_costly_pairs_get_tiles_short_enough_to_interrupt():
    seconds = chain(128).plan(np.zeros((500, 1))).evaluator.seconds
    assert seconds > 1e-4
    for rows, columns in TiledMatrix((500, 500), None, True, seconds).blocks():
        assert (rows.stop - rows.start) * (columns.stop - columns.start) * seconds < 1


def test_a_job_of_hours_says_so_before_it_starts():
    with pytest.warns(RuntimeWarning, match=r"50000 × 50000 .* about [\d.e+]+ hours"):
        chain(128).plan(np.zeros((50_000, 1))).warn_if_long()


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_long_matrix_shows_progress_only_on_a_terminal(capsys, monkeypatch, is_terminal):
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    TiledMatrix((3, 3), lambda rows, columns: np.ones((1, 1)), False, seconds=1.0).fill()
    assert ("0/9" in capsys.readouterr().err) == is_terminal
