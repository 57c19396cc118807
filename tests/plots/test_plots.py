import io

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot, rc_context
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression

from sf_cvkernel import CVKernel, plots
from sf_cvkernel.analysis import assess
from sf_cvkernel.errors import SettingsError
from sf_cvkernel.lab import MeasuredKernel, MeasuredPairs

X = np.random.default_rng(0).uniform(-1, 1, (40, 3))
Y = np.where(X[:, 0] > 0, "_$x_$", "<b>")


@pytest.fixture
def ax():
    return Figure().subplots()


def drawn_text(ax):
    svg = io.StringIO()
    with rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg, format="svg")
    return svg.getvalue()


def test_a_profile_follows_the_chosen_column(ax):
    assert plots.kernel_profile("displaced_squeezed", ax, at=[1, 2], column=1, span=2) is ax
    offsets, values = ax.lines[0].get_data()
    np.testing.assert_allclose(values, np.exp(-(offsets**2) / np.e), atol=1e-12)
    with pytest.raises(SettingsError, match="column must be from 0 to 1"):
        plots.kernel_profile("displaced_squeezed", ax, column=2)


def test_a_plot_without_axes_makes_a_figure():
    ax = plots.kernel_profile("coherent")
    assert ax.figure is pyplot.gcf()
    pyplot.close(ax.figure)


def test_a_gram_matrix_is_grouped_by_class_with_its_labels_as_text(ax):
    plots.gram_matrix(Y[:, None] == Y, Y, ax)
    ordered = np.sort(Y)
    np.testing.assert_array_equal(ax.images[0].get_array(), ordered[:, None] == ordered)
    assert ">_$x_$</text>" in drawn_text(ax)


def test_a_boundary_shows_names_and_labels_as_text(ax):
    frame = pd.DataFrame(X[:, :2], columns=["$a_$", "<i>"])
    plots.decision_boundary(LogisticRegression().fit(frame, Y), frame, Y, ax, resolution=20)
    text = drawn_text(ax)
    assert all(f">{word}</text>" in text for word in ("$a_$", "&lt;i&gt;", "_$x_$", "&lt;b&gt;"))


@pytest.mark.parametrize("columns", [1, 2, 3])
def test_rows_lie_in_the_region_that_is_predicted_for_them(ax, columns):
    rows = np.column_stack([X[:, :2], 100 * X[:, :2].sum(axis=1)])[:, :columns]
    rows = rows[np.abs(X[:, 0]) > 0.2]
    labels = rows[:, 0] > 0
    plots.decision_boundary(LogisticRegression(C=1e4).fit(rows, labels), rows, labels, ax)
    first_region, first_rows, _, second_rows = ax.collections
    assert first_region.get_paths()[0].contains_points(first_rows.get_offsets()).all()
    assert not first_region.get_paths()[0].contains_points(second_rows.get_offsets()).any()


def test_the_witness_is_shaded_just_where_it_detects(ax):
    plots.witness("single_photon", ax, span=(0, 2), transmissivity=0.8)
    (shaded,) = ax.collections[0].get_paths()
    assert shaded.vertices[:, 0].max() == pytest.approx((4 - 2 / 0.8) ** 0.5, abs=0.01)


def test_a_sampled_witness_has_a_band_and_a_classical_one_no_shading(ax):
    plots.witness(CVKernel("coherent", readout="counts", shots=100, random_state=0), ax)
    shading, band = ax.collections
    assert not shading.get_paths()
    assert band.get_paths()


def test_a_wigner_function_is_drawn_where_the_state_is(ax):
    plots.wigner_function("displaced_squeezed", [1, -2], ax)
    assert (np.mean(ax.get_xlim()), np.mean(ax.get_ylim())) == pytest.approx((2, -4))


def test_a_measured_kernel_is_drawn_where_it_was_measured_with_its_errors(ax):
    plots.kernel_profile(MeasuredKernel([1, 0.8, np.nan, 0.3], [0.1, 0.2, np.nan, 0.1], 2, 5), ax)
    np.testing.assert_allclose(ax.lines[0].get_data(), [[0, 1, 3], [1, 0.8, 0.3]])
    np.testing.assert_allclose(ax.collections[0].get_segments()[1], [[1, 0.6], [1, 1]])


def test_a_measured_kernel_without_errors_is_drawn_from_any_row(ax):
    plots.kernel_profile(MeasuredKernel([0.9, 0.8, 0.3], low=0, high=2), ax, at=[0, 1.1], column=1)
    np.testing.assert_allclose(ax.lines[0].get_data(), [[-1, 0, 1], [0.72, 0.81, 0.72]])


def test_the_report_of_a_measured_kernel_draws_all_its_plots():
    page = plots.report(assess(MeasuredKernel.from_kernel(CVKernel()), X[:, :2], Y))
    assert page.count("<img") == 4
    assert "Not drawn" not in page


def test_measured_pairs_are_drawn_with_their_witness(ax):
    pairs, values = [[0, 0], [1, 1], [2, 2], [3, 3], [0, 1], [0, 3]], [0.9] * 4 + [0.3, 0.1]
    kernel = MeasuredPairs([[1.0], [1.5], [2.0], [3.0]], pairs, values, [0.001] * 6)
    plots.kernel_profile(kernel, ax)
    plots.witness(kernel, ax, encoding="coherent")
    offsets, expected = np.array([0, 0.5, 2]), np.array([0.9, 0.3, 0.1])
    np.testing.assert_allclose(ax.lines[0].get_data(), [offsets, expected])
    witness = expected - 0.9 * np.exp(-(offsets**2))
    np.testing.assert_allclose(ax.lines[1].get_ydata(), witness, atol=1e-9)
