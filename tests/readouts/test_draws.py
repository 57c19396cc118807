import numpy as np
import pytest
from scipy import stats

from sf_cvkernel.errors import SettingsError
from sf_cvkernel.readouts import Counts, Homodyne
from sf_cvkernel.readouts.draws import as_seed, normal_moments, row_keys, scrambled
from sf_cvkernel.readouts.tomogram import ANGLES, fit


def keys(count):
    """Consecutive keys, which are the hardest for a counter-based generator."""
    return np.arange(count, dtype=np.uint64)


def test_the_hash_gives_the_first_output_of_splitmix64():
    assert scrambled(np.uint64(0x9E3779B97F4A7C15)) == 0xE220A8397B1DCDAF


@pytest.mark.parametrize(
    ("shots", "chance"),
    [
        (1, 0.3),
        (20, 0.5),
        (21, 0.5),
        (100, 0.09),
        (100, 0.11),
        (1000, 0.9),
        (10**4, 0.9995),
        (10**4, 0.31),
        (10**9, 2e-9),
        (10**14, 0.4),
    ],
)
def test_counts_are_binomial(shots, chance):
    draws = 400_000
    counts = np.rint(shots * Counts().estimate(np.full(draws, chance), shots, keys(draws)))
    law = stats.binom(shots, chance)
    edges = np.unique(np.floor(stats.norm(law.mean(), law.std()).ppf(np.linspace(1e-3, 0.999, 60))))
    edges = edges[(edges >= 0) & (edges < shots)]
    if law.var() > 1e12:  # Normal to 1e-6 here, where SciPy 1.11 gets the binomial wrong.
        law = stats.norm(law.mean() - 0.5, law.std())
    expected = draws * np.diff([0, *law.cdf(edges), 1])
    assert stats.chisquare(np.bincount(np.searchsorted(edges, counts)), expected).pvalue > 1e-3


def test_certain_and_impossible_events_have_no_noise():
    chances = np.array([0.0, -1e-17, 1.0, 1 + 1e-15])
    assert Counts().estimate(chances, 1e4, keys(4)).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("chance", [0.5, 0.001, 0.25])
def test_rounding_in_a_probability_changes_no_count(chance):
    below, above = (np.full(2000, np.nextafter(chance, side)) for side in (0, 1))
    assert np.array_equal(*(Counts().estimate(p, 1e4, keys(2000)) for p in (below, above)))


@pytest.mark.parametrize("shots", [3, 10, 10_000, 10**12])
def test_sample_moments_are_normal_and_chi_squared_and_independent(shots):
    found = [normal_moments(key, float(shots))[1:] for key in scrambled(keys(20_000))]
    means, variances = np.transpose(found)
    assert stats.kstest(means * shots**0.5, "norm").pvalue > 1e-3
    assert stats.kstest(variances * (shots - 1), stats.chi2(shots - 1).cdf).pvalue > 1e-3
    assert abs(np.corrcoef(means**2, variances)[0, 1]) < 0.03


@pytest.mark.parametrize("state", [(0, 0, 1, 1), (0, 0, 0.3, 40), (1.2, -2, 0.5, 6)])
def test_drawn_tomograms_are_distributed_as_those_of_real_shots(state, rng):
    q, p, vq, vp = state

    def quadrature(angle):
        both = rng.normal([q, p], np.sqrt([vq, vp]), (20, 2))
        return both @ [np.cos(angle), np.sin(angle)]

    def fitted():
        shots = np.array([quadrature(angle) for angle in ANGLES])
        return fit(ANGLES, np.full(3, 20), shots.mean(axis=1), shots.var(axis=1, ddof=1))

    real = [fitted().vacuum_probability for _ in range(2000)]
    truth = np.tile(np.array(state, float)[:, None], 100_000)
    assert stats.ks_2samp(real, Homodyne().estimate(truth, 20, keys(100_000))).pvalue > 1e-3


def test_keys_follow_values_and_their_order_but_not_the_sign_of_zero():
    found = row_keys(np.array([[0.0, 1.0], [-0.0, 1.0], [1.0, 0.0]]))
    assert found[0] == found[1] != found[2]


@pytest.mark.parametrize("bad", [-1, 0.5, "seven"])
def test_a_seed_must_be_a_whole_number(bad):
    with pytest.raises(SettingsError, match="random_state"):
        as_seed(bad)
