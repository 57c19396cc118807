import numpy as np
import pandas as pd
import pytest
from homodyne_records import Source, cat, displaced, even, flat, photon, pure, squeezed
from hypothesis import given
from hypothesis import strategies as st
from references import gaussian_gram

from sf_cvkernel import vacuum_probability
from sf_cvkernel.errors import DataError, SettingsError
from sf_cvkernel.readouts import tomography
from sf_cvkernel.readouts.tomogram import ANGLES

MEAN, COVARIANCE = np.array([0.7, -0.4]), np.array([[0.9, 0.6], [0.6, 2.5]])


def gaussian_record(rng, angles, mean=MEAN, covariance=COVARIANCE):
    axes = np.array([np.cos(angles), np.sin(angles)]).round(15)
    return rng.normal(mean @ axes, np.sqrt(np.sum(axes * (covariance @ axes), axis=0)))


def vacuum_share(mean, covariance):
    return gaussian_gram([(mean, covariance), (np.zeros(2), np.eye(2))])[0, 1]


@pytest.mark.parametrize("gaussian", [False, True])
@pytest.mark.parametrize(
    "angles", [ANGLES, (0.3, 1.1, 2.4), (0, 0.6, 1.2, 1.9, 4.0), np.sin(np.arange(3000.0)) * 3]
)
def test_a_gaussian_state_is_found_at_any_three_or_more_angles(angles, gaussian, rng):
    angles = np.resize(angles, 150_000)
    state = tomography(gaussian_record(rng, angles), angles=angles, gaussian=gaussian)
    assert state.mean == pytest.approx(MEAN, abs=0.02)
    assert state.covariance == pytest.approx(COVARIANCE, abs=0.05)
    error = state.standard_error
    assert abs(state.vacuum_probability - vacuum_share(MEAN, COVARIANCE)) < 4 * error < 0.013


@given(st.floats(0, 4.6), st.floats(1, 30), st.sampled_from([0, 1, 1e3]), st.booleans())
def test_a_gaussian_state_is_read_within_its_error_up_to_40_db(r, heat, offset, gaussian):
    mean, covariance = np.array([0, offset]), heat * np.diag(np.exp([-2 * r, 2 * r]))
    angles = np.repeat(ANGLES, 2000)
    record = gaussian_record(np.random.default_rng(0), angles, mean, covariance)
    state = tomography(record, angles=angles, gaussian=gaussian)
    truth = vacuum_share(mean, covariance)
    assert abs(state.vacuum_probability - truth) <= 4 * state.standard_error + 1e-9


@pytest.mark.parametrize(
    ("state", "angles", "efficiency"),
    [(photon(0.48), even(12), 1), (squeezed(0.921), ANGLES, 1), (cat(1.5), even(12), 0.8)],
)
def test_intervals_cover_the_truth_95_times_in_100(state, angles, efficiency, rng):
    source = Source(state, angles, efficiency)
    found = [tomography(source.groups(rng, 1962), efficiency=efficiency) for _ in range(300)]
    scores = np.array([(s.vacuum_probability - state[0, 0].real) / s.standard_error for s in found])
    assert 0.92 < np.mean(np.abs(scores) < 1.96) < 0.98
    assert abs(scores.mean()) < 0.2


def test_a_weak_photon_that_passes_for_gaussian_is_read_rightly_at_three_angles(rng):
    record = Source(photon(0.3), ANGLES).groups(rng, 60_000)
    assert vacuum_probability(record) == pytest.approx(0.7, abs=0.015)
    assert tomography(record).standard_error < 0.005


@pytest.mark.parametrize("angles", [ANGLES, even(3), even(4), np.linspace(0, 1.5, 9)])
@pytest.mark.parametrize(
    "state",
    [cat(1.5), displaced(photon(), 0.7), pure([1, 0, 0, 0, 0.2]), pure([1, 0, 0, 0, 0, 0, 1])],
)
def test_what_too_few_angles_cannot_tell_is_in_the_error_bar(state, angles, rng):
    found = tomography(Source(state, angles).groups(rng, 30_000))
    assert abs(found.vacuum_probability - state[0, 0].real) < 3 * found.standard_error


def test_the_gaussian_fit_is_tighter_and_refuses_a_plain_photon(rng):
    record = Source(squeezed(0.921), ANGLES).groups(rng, 30_000)
    ratio = tomography(record).standard_error / tomography(record, gaussian=True).standard_error
    assert 1.1 < ratio < 2
    with pytest.raises(DataError, match="not Gaussian"):
        tomography(Source(photon(), ANGLES).groups(rng, 6000), gaussian=True)


def test_a_word_is_not_taken_for_gaussian_true(rng):
    with pytest.raises(SettingsError, match="True or False"):
        tomography({angle: rng.normal(size=50) for angle in ANGLES}, gaussian="no")


def test_groups_and_an_angle_for_each_sample_give_the_same_in_any_unit(rng):
    groups = Source(photon(0.6), even(5)).groups(rng, 1000)
    values, angles = flat(groups)
    order = rng.permutation(1000)
    found = tomography(pd.Series(values[order] / 2**0.5), angles=pd.Series(angles[order]), hbar=1)
    assert found.vacuum_probability == pytest.approx(tomography(groups).vacuum_probability)


@pytest.mark.parametrize("gaussian", [False, True])
def test_samples_below_the_uncertainty_relation_are_refused(gaussian, rng):
    record = {angle: rng.normal(0, 0.5**0.5, 600) for angle in ANGLES}
    with pytest.raises(DataError, match=r"uncertainty relation.*hbar"):
        tomography(record, gaussian=gaussian)


def test_an_efficiency_that_the_squeezing_rules_out_is_refused(rng):
    with pytest.raises(DataError, match=r"efficiency is higher than 0\.7"):
        tomography(Source(squeezed(0.9), even(6)).groups(rng, 30_000), efficiency=0.7)


def test_few_vacuum_samples_are_not_refused_by_chance(rng):
    for _ in range(200):
        assert tomography({angle: rng.normal(size=20) for angle in ANGLES}).standard_error > 0


def test_half_the_light_lost_is_undone_only_for_a_gaussian_state(rng):
    record = Source(squeezed(0.5), ANGLES, efficiency=0.4).groups(rng, 90_000)
    found = tomography(record, efficiency=0.4, gaussian=True)
    assert abs(found.vacuum_probability - 1 / np.cosh(0.5)) < 3 * found.standard_error < 0.03
    with pytest.raises(SettingsError, match="variance is infinite"):
        tomography(record, efficiency=0.4)


@pytest.mark.parametrize(
    ("angles", "shots", "cause"),
    [
        ((0, np.pi / 2), 50, "Missing: 0.7854"),
        ((0, np.pi / 4, np.pi), 50, "Missing: 1.571"),
        ((0, 45, 90), 50, "radians"),
        (ANGLES, 5, "too few samples"),
        ((), 5, "three different"),
    ],
)
def test_too_little_to_reconstruct_a_state_from_is_refused(angles, shots, cause, rng):
    with pytest.raises(DataError, match=cause):
        tomography({angle: rng.normal(size=shots) for angle in angles})


@pytest.mark.parametrize(
    "angles", [None, np.zeros(99), np.full(100, np.nan), ["a"] * 100, [[1], []]]
)
def test_samples_without_an_angle_each_are_refused(angles, rng):
    with pytest.raises(DataError, match="angles"):
        tomography(rng.normal(size=100), angles=angles)


def test_a_vacuum_record_gives_the_zero_the_unit_and_a_share_of_the_error(rng):
    record = Source(photon(0.2), even(6)).groups(rng, 6000)
    volts = {angle: 0.3 + 0.02 * values for angle, values in record.items()}
    found = [tomography(volts, vacuum=rng.normal(0.3, 0.02, 300)) for _ in range(100)]
    values = [state.vacuum_probability for state in found]
    assert np.mean(values) == pytest.approx(0.8, abs=0.04)
    assert np.std(values) == pytest.approx(found[0].standard_error, rel=0.25)


@pytest.mark.parametrize(("share", "unit"), [(0.48, 0.5**0.5), (1, 0.5**0.5), (1, 1e200)])
def test_a_photon_in_the_wrong_unit_is_refused_though_it_is_as_wide_as_vacuum(share, unit, rng):
    values, angles = flat(Source(photon(share), even(12)).groups(rng, 12_000))
    with pytest.raises(DataError, match="Check their unit"):
        tomography(unit * values, angles=angles)
