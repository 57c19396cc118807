"""Counts and clicks of Gaussian states, against exact probabilities."""

import itertools
import math
from functools import cache

import numpy as np
import pytest
from scipy import stats

from sf_cvkernel import Engine
from sf_cvkernel.engine import counting, counting_loops
from sf_cvkernel.errors import LimitError

SHOTS = 20_000


def shots_of(text, detector, modes, shots=SHOTS):
    line = f"{detector}() | {list(range(modes))}"
    return Engine("gaussian", random_state=0).run(text + line, shots=shots).samples


def mixed_squeezers(r, modes, transmissivity):
    lines = [f"Sgate({r}, {mode}) | {mode}" for mode in range(modes)]
    for mode in [*range(modes - 1)] * 2:
        lines.append(f"BSgate(0.7, {0.3 * mode}) | [{mode}, {mode + 1}]")
    lines += [f"LossChannel({transmissivity}) | {mode}" for mode in range(modes)]
    return "\n".join(lines) + "\n"


def p_value(samples, exact):
    """Pearson's test, with one class for all the patterns that are rare or not listed."""
    seen = np.zeros(exact.shape)
    np.add.at(seen, tuple(samples[(samples < exact.shape).all(axis=1)].T), 1)
    expected = len(samples) * exact
    is_common = expected > 10
    rest = len(samples) - expected[is_common].sum(), len(samples) - seen[is_common].sum()
    statistic = np.sum((seen - expected)[is_common] ** 2 / expected[is_common])
    statistic += (rest[0] - rest[1]) ** 2 / max(rest[0], 1)
    return stats.chi2(is_common.sum()).sf(statistic)


@pytest.mark.parametrize(
    ("text", "modes", "cutoff"),
    [
        (mixed_squeezers(1.5, 2, 0.8), 2, 20),
        (mixed_squeezers(0.6, 3, 0.7) + "Dgate(0.8, 1) | 0\nDgate(0.5, -2) | 2\n", 3, 7),
        ("Thermal(1) | 0\nCoherent(1, 2) | 1\nBSgate(0.5, 1) | [0, 1]\n", 2, 12),
    ],
    ids=["strong squeezing", "displaced", "classical"],
)
def test_counts_follow_the_walruss_probabilities(text, modes, cutoff):
    from thewalrus.quantum import density_matrix

    state = Engine().run(text).state
    density = density_matrix(state.means(), state.cov(), cutoff=cutoff)
    exact = np.einsum(density, np.repeat(range(modes), 2).tolist(), range(modes)).real
    assert p_value(shots_of(text, "MeasureFock", modes), exact) > 1e-3


def test_the_total_of_four_lossy_strong_squeezers_is_a_thinned_number_of_pairs():
    totals = shots_of(mixed_squeezers(1.5, 4, 0.7), "MeasureFock", 4, 5000).sum(axis=1)
    pairs = np.arange(200)
    chances = stats.nbinom(2, np.cosh(1.5) ** -2).pmf(pairs)
    exact = stats.binom(2 * pairs, 0.7).pmf(np.arange(60)[:, None]) @ chances
    assert p_value(totals[:, None], exact) > 1e-3


def test_clicks_are_counts_above_zero_and_follow_from_vacuum_probabilities():
    text = mixed_squeezers(0.7, 3, 0.8) + "Dgate(0.4, 1) | 1\n"
    result = Engine().run(text)
    exact = np.zeros((2, 2, 2))
    for pattern, dark in itertools.product(np.ndindex(2, 2, 2), repeat=2):
        modes = np.flatnonzero(dark).tolist()
        if all(np.logical_or(pattern, dark)):
            chance = dark_chance(result.state, modes)
            exact[pattern] += (-1) ** np.dot(pattern, dark) * chance
    assert p_value(shots_of(text, "MeasureThreshold", 3), exact) > 1e-3
    assert p_value(np.minimum(shots_of(text, "MeasureFock", 3), 1), exact) > 1e-3


def dark_chance(state, modes):
    if not modes:
        return 1
    mean, covariance = state.reduced_gaussian(modes)
    husimi = stats.multivariate_normal(mean, covariance + np.eye(len(mean)))
    return husimi.pdf(0 * mean) * (4 * np.pi) ** len(modes)


def test_a_quadrature_displaces_the_light_that_is_counted():
    text = "S2gate(0.7) | [0, 1]\nBSgate(pi/4, 0) | [1, 2]\nMeasureX | 0\n"
    samples = Engine(random_state=0).run(text + "MeasureFock() | [1, 2]", shots=SHOTS).samples
    for photons in range(3):
        quadratures = samples[samples[:, 1:].sum(axis=1) == photons, 0]
        assert quadratures.var() == pytest.approx(2 * photons + 1, rel=0.08)


def test_each_shot_can_have_its_own_squeezing():
    text = "MeasureX | 0\nS2gate((1 + sign(q0))/2) | [1, 2]\nMeasureFock() | [1, 2]"
    quadrature, signal, idler = Engine(random_state=0).run(text, shots=600).samples.T
    assert np.array_equal(signal, idler)
    assert not signal[quadrature < 0].any()
    assert signal[quadrature > 0].mean() == pytest.approx(np.sinh(1) ** 2, abs=0.35)


def test_the_loops_give_the_amplitudes_of_the_plain_recurrence(rng):
    couplings = rng.normal(size=(4, 4, 2)) @ [0.08, 0.08j]
    couplings += couplings.T
    drive = rng.normal(size=(4, 2)) @ [0.5, 0.5j]

    @cache
    def derivative(modes):
        if not modes:
            return 1
        first, *rest = modes
        total = drive[first] * derivative(tuple(rest))
        for k, other in enumerate(rest):
            total += couplings[first, other] * derivative(tuple(rest[:k] + rest[k + 1 :]))
        return total

    polynomial = counting_loops._polynomial(couplings, drive, np.array([3, 0, 2]))
    plain = [
        derivative((0, 0, 0, 2, 2) + (3,) * n) / (12 * math.factorial(n)) ** 0.5 for n in range(9)
    ]
    assert counting_loops._ket(polynomial, couplings[3, 3], drive[3])[0][:9] == pytest.approx(plain)


def test_the_slow_recurrence_draws_the_same_shots_as_the_quick_one(monkeypatch):
    text = mixed_squeezers(1, 3, 0.9) + "Dgate(1, 1) | 0\n"
    quick = shots_of(text, "MeasureFock", 3, 60)

    def give_up(couplings, drives, *_):
        return np.full(len(drives), counting_loops.ROUNDED_AWAY)

    monkeypatch.setattr(counting, "draw_counts", give_up)
    assert np.array_equal(shots_of(text, "MeasureFock", 3, 60), quick)


def test_bright_squeezed_light_has_its_quiet_total():
    text = "Sgate(0.5) | 0\nDgate(10) | 0\nBSgate(0.6, 0) | [0, 1]\nBSgate(0.7, 1) | [1, 2]\n"
    totals = shots_of(text, "MeasureFock", 3, 300).sum(axis=1)
    assert totals.mean() == pytest.approx(100 + np.sinh(0.5) ** 2, abs=1.2)
    assert totals.var() == pytest.approx(100 / np.e + np.sinh(1) ** 2 / 2, rel=0.25)


def test_too_many_photons_are_refused_but_their_clicks_are_not(monkeypatch):
    monkeypatch.setattr("sf_cvkernel.limits.COUNT_TABLE", 1000)
    with pytest.raises(LimitError, match="MeasureThreshold"):
        shots_of(mixed_squeezers(1.5, 8, 0.9), "MeasureFock", 8)
    assert shots_of(mixed_squeezers(3, 8, 0.9), "MeasureThreshold", 8).mean() > 0.9
