import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.image import imread

from sf_cvkernel.cli import main

R = 0.5


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("ghobadi") / "figures"
    CliRunner().invoke(main, ["reproduce", "ghobadi", "-o", str(path)], catch_exceptions=False)
    return path


def test_figure_1_holds_the_papers_kernels_and_witnesses(folder):
    table = pd.read_csv(folder / "figure_1.csv")
    eta, s, is_photon = table.transmissivity, table.distance**2, table.probe == "single photon"
    purity = np.where(
        is_photon, 1 - 2 * eta + 2 * eta**2, (1 + 4 * eta * (1 - eta) * np.sinh(R) ** 2) ** -0.5
    )
    photon = np.exp(-s) * (purity + (2 * eta - 4 * eta**2) * s + eta**2 * s**2)
    squeezed = purity * np.exp(-s / (1 - eta + eta * np.exp(-2 * R)))
    kernel = np.where(is_photon, photon, squeezed)
    np.testing.assert_allclose(table.kernel, kernel, atol=1e-12, rtol=0)
    np.testing.assert_allclose(table.witness, kernel - purity * np.exp(-s), atol=1e-12, rtol=0)


def test_figure_2_holds_the_papers_sensitivities(folder):
    table = pd.read_csv(folder / "figure_2.csv")
    eta = table.transmissivity
    variances = np.select(
        [table.probe == "single photon", table.probe == "squeezed"],
        [(1 - 2 * eta + 2 * eta**2) / (1 - 4 * eta + 6 * eta**2), 1 - eta * (1 - np.exp(-2 * R))],
        1,
    )
    np.testing.assert_allclose(table.sensitivity, np.sqrt(variances), atol=1e-6, rtol=0)


@pytest.mark.parametrize("name", ["figure_1.png", "figure_2.png"])
def test_each_picture_has_coloured_curves(folder, name):
    assert np.ptp(imread(folder / name)[..., :3], axis=-1).max() > 0.5


def test_the_squeezed_probe_survives_any_loss_and_the_photon_half(folder):
    thresholds = pd.read_csv(folder / "thresholds.csv").least_transmissivity
    np.testing.assert_allclose(thresholds, [0, 0.5], atol=1e-6, rtol=0)
