import math
from itertools import product

import numpy as np
import pytest
from scipy import stats

from sf_cvkernel import CVKernel
from sf_cvkernel.circuit.template import CLICK
from sf_cvkernel.errors import SettingsError
from sf_cvkernel.kernels import PowerKernel, ProjectedKernel
from sf_cvkernel.readouts import Clicks, Counts, Homodyne, Parity

X = np.array([[-0.6], [0.1], [0.9]])
S = (X - X.T) ** 2
SPLITTER = "BSgate(pi/4, 0) | [0, 1]\nRgate({x}) | 0"
CHIP = "Fock(1) | 0\nFock(1) | 1\n" + SPLITTER
CHIP_KERNEL = np.cos(X - X.T) ** 2
"""Two photons bunch, so the phase counts twice."""


def sampled(circuit, readout, params=None, shots=2000):
    return CVKernel(circuit, params, readout=readout, shots=shots, random_state=0)


def test_inefficient_counts_see_the_inversion_after_loss():
    assert sampled("coherent", Counts(0.6)).expectation(X) == pytest.approx(np.exp(-0.6 * S))
    n = np.arange(1, 40)[:, None, None]
    displaced_photon = stats.poisson.pmf(n - 1, S) / n * (n - S) ** 2
    expected = (displaced_photon * stats.binom.pmf(1, n, 0.6)).sum(axis=0)
    assert sampled("single_photon", Counts(0.6)).expectation(X) == pytest.approx(expected)


def test_inefficient_parity_is_the_overlap_of_the_lossy_states():
    s = 0.8 * S
    expected = np.exp(-s) * (0.68 - 0.96 * s + 0.64 * s**2)
    assert sampled("single_photon", Parity(0.8)).expectation(X) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("readout", "share"),
    [
        ("clicks", 1),
        (Clicks(0.7), 0.49),
        (Counts(0.7), 0.49),
        (Counts(0.7, corrected=True), 1),
        (Counts(0.7, coincidences=True), 1),
    ],
)
def test_single_photons_on_a_chip_must_all_arrive(readout, share):
    assert sampled(CHIP, readout).expectation(X) == pytest.approx(share * CHIP_KERNEL)


def test_a_dark_count_can_stand_in_for_a_lost_or_bunched_photon():
    eta, dark = 0.7, 1 - math.exp(-0.1)
    one, two = (1 - (1 - eta) ** n * (1 - dark) for n in (1, 2))
    expected = CHIP_KERNEL * one**2 + (1 - CHIP_KERNEL) * two * dark
    assert sampled(CHIP, Clicks(eta, 0.1)).expectation(X) == pytest.approx(expected)


def test_coincidences_reweigh_the_patterns_under_unequal_loss():
    text = (
        "Fock(1) | 0\nBSgate({xi} - {xj}, 0) | [0, 1]\nLossChannel(0.3) | 1\n"
        "MeasureFock(select=[1, 0]) | [0, 1]"
    )
    stays = np.cos(X - X.T) ** 2
    kernel = sampled(text, Counts(0.5, coincidences=True))
    expected = stays / (stays + 0.3 * (1 - stays))
    assert kernel.expectation(X) == pytest.approx(expected)
    assert np.abs(kernel(X) - expected).max() < 4 * kernel.standard_error(X).max()


def squeezed_vacuum(r, n):
    even = stats.nbinom.pmf(n // 2, 0.5, 1 / np.cosh(r) ** 2)
    return np.where(n % 2, 0, even)


N = np.arange(120)
LOSSY_PHOTONS = np.zeros(120)
LOSSY_PHOTONS[:3] = 0.04 + 0.16 + 0.32, 0.16, 0.32
"""At the difference port of two photons with 20% loss: pairs bunch, and lone ones go either way."""

CLICKING = "Dgate(abs({xi} - {xj})) | 0\nMeasureThreshold(select=1) | 0"

# circuit, params, readout, the pair's gap, the pattern, and the photons before the detector
CORRECTED = {
    "coherent": ("coherent", None, Counts(0.4, corrected=True), 1, 0, stats.poisson.pmf(N, 1)),
    "squeezed": ("squeezing_amplitude", None, Counts(0.6, True), 0.8, 0, squeezed_vacuum(0.8, N)),
    "click": (CLICKING, None, Counts(0.7, True), 1, CLICK, stats.poisson.pmf(N, 1)),
    "photon": (
        "single_photon",
        None,
        Counts(0.7, True),
        0.5,
        1,
        stats.poisson.pmf(N, 0.25) * (N - 0.25) ** 2 / 0.25,
    ),
    "parity": ("coherent", None, Parity(0.7, True), 1, 0, stats.poisson.pmf(N, 0.5)),
    "parity of photons": ("single_photon", {"eta": 0.8}, Parity(0.6, True), 0, 0, LOSSY_PHOTONS),
}


@pytest.mark.parametrize("case", CORRECTED)
def test_corrected_shots_are_unbiased_and_have_the_stated_error(case):
    circuit, params, readout, gap, wanted, arriving = CORRECTED[case]
    seen = arriving @ stats.binom.pmf(N, N[:, None], readout.efficiency)
    values = readout.shot_values(N[:, None], [wanted])
    mean, variance = seen @ values, seen @ values**2 - (seen @ values) ** 2

    kernel, pair = sampled(circuit, readout, params), ([[0.0]], [[gap]])
    assert mean == pytest.approx(CVKernel(circuit, params)(*pair).item())
    assert kernel.expectation(*pair) == pytest.approx(mean)
    assert kernel.standard_error(*pair) == pytest.approx((variance / 2000) ** 0.5, rel=1e-3)


@pytest.mark.parametrize(
    ("circuit", "readout"),
    [
        (CHIP, Counts(0.6, corrected=True)),
        ("coherent", Counts(0.4, corrected=True)),
        ("Thermal(0.1) | 0\nDgate({x}) | 0", Parity(0.8, corrected=True)),
        ("squeezing_phase", Homodyne(0.7, corrected=True)),
        ("coherent", Homodyne(0.3, corrected=True)),
        ("measurement_induced", Homodyne(0.7, corrected=True)),
    ],
)
def test_95_percent_intervals_of_corrected_estimates_cover_the_lossless_kernel(circuit, readout):
    left, right = np.linspace([0], [0.4], 60), np.linspace([0.6], [1], 60)
    kernel = sampled(circuit, readout, shots=10_000)
    misses = (kernel(left, right) - CVKernel(circuit)(left, right)) / kernel.standard_error(
        left, right
    )
    assert abs(misses.mean()) < 0.08
    assert 0.935 < np.mean(np.abs(misses) < 1.96) < 0.965


def test_corrected_homodyne_has_the_spread_of_real_lossy_samples(rng):
    eta, variances = 0.6, np.exp([-1.6, 1.6])
    seen = eta * np.array([*variances, variances.mean()]) + 1 - eta
    found = (seen * rng.chisquare(1999, (4000, 3)) / 1999 - 1 + eta) / eta
    vq, vp, between = found.T
    real = 2 / np.sqrt((vq + 1) * (vp + 1) - (between - (vq + vp) / 2) ** 2)
    kernel = sampled("squeezing_amplitude", Homodyne(eta, corrected=True))
    assert kernel.standard_error([[0.0]], [[0.8]]) == pytest.approx(real.std(), rel=0.04)


@pytest.mark.parametrize("start", ["", "Fock(1) | 0\n"])
@pytest.mark.parametrize("readout", [Counts(0.3, corrected=True), Parity(0.6, corrected=True)])
def test_a_correction_with_infinite_variance_is_refused(start, readout):
    kernel = sampled(start + "Sgate({x}) | 0", readout)
    assert np.isfinite(kernel([[0.0]], [[0.02]])).all()
    for method in (kernel, kernel.standard_error):
        with pytest.raises(SettingsError, match="infinite variance"):
            method([[0.0]], [[0.7]])


def test_shot_values_select_the_pattern():
    counts = np.array(list(product(range(3), repeat=2)))
    assert counts[Counts().shot_values(counts, [1, 0]) == 1].tolist() == [[1, 0]]
    assert counts[Clicks().shot_values(counts, [1, 0]) == 1].tolist() == [[1, 0], [2, 0]]
    assert np.nanmean(Counts(coincidences=True).shot_values(counts, [1, 1])) == 1 / 3


@pytest.mark.parametrize(
    "kernel",
    [
        CVKernel("Photon(0.9) | 0\n" + SPLITTER),
        CVKernel("Photon(g2=0.1) | 0\n" + SPLITTER, readout="parity", shots=10),
        PowerKernel(CVKernel("Photon(0.9) | 0\n" + SPLITTER)),
        ProjectedKernel(CVKernel("Photon(0.9) | 0\n" + SPLITTER)),
    ],
)
def test_distinguishable_photons_need_a_counting_readout(kernel):
    with pytest.raises(SettingsError, match=r'Photon gives distinguishable.*readout="counts"'):
        kernel(X)


def test_impossible_corrections_and_selections_are_refused():
    for detector in (Counts, Clicks, Parity, Homodyne):
        with pytest.raises(SettingsError, match="efficiency"):
            detector(efficiency=0)
    with pytest.raises(SettingsError, match="corrected must be True or False"):
        Parity(corrected="no")
    with pytest.raises(SettingsError, match="Choose one"):
        Counts(0.5, corrected=True, coincidences=True)
    with pytest.raises(SettingsError, match="not the vacuum"):
        sampled("coherent", Counts(coincidences=True))(X)


@pytest.mark.parametrize("readout", [Counts(0.7), Clicks(0.7), Counts(0.7, coincidences=True)])
def test_partly_distinguishable_photons_fill_in_the_dip(readout):
    same = 0.8
    kernel = sampled(f"Photon({same}) | 0\nPhoton({same}) | 1\n{SPLITTER}", readout)
    expected = same * CHIP_KERNEL + (1 - same) * (1 + CHIP_KERNEL) / 2
    if not getattr(readout, "coincidences", False):
        expected *= 0.49
    assert kernel.expectation(X) == pytest.approx(expected)


def test_a_second_photon_matters_differently_to_each_detector():
    g2, eta = 0.1, 0.6
    second = (1 - g2 - math.sqrt(1 - 2 * g2)) / g2
    stays, leaves = eta * np.cos((X - X.T) / 2) ** 2, eta * np.sin((X - X.T) / 2) ** 2
    one_seen = 1 - second + 2 * second * (1 - eta)
    for readout, expected in [
        (Counts(eta), one_seen * stays),
        (Clicks(eta), one_seen * stays + second * stays**2),
        (Counts(eta, coincidences=True), stays / (stays + leaves)),
    ]:
        kernel = sampled(f"Photon(g2={g2}) | 0\n{SPLITTER}", readout)
        assert kernel.expectation(X) == pytest.approx(expected)
