import numpy as np
import pytest
from homodyne_records import GRID, WAVES, Source, cat, displaced, even, flat, photon, squeezed

from sf_cvkernel.errors import DataError, LimitError
from sf_cvkernel.readouts import tomography
from sf_cvkernel.readouts.tomogram import ANGLES


def distance(found, state):
    return np.linalg.norm(found - state[: len(found), : len(found)])


@pytest.mark.parametrize(
    ("state", "angles", "efficiency"),
    [
        (photon(0.8), ANGLES, 1),
        (cat(1.5), even(12), 0.75),
        (cat(2 * np.exp(0.4j)), np.linspace(-3, 3, 400), 1),
        (displaced(squeezed(0.7j), 0.5j), even(24), 1),
    ],
)
def test_the_most_likely_state_is_a_state_near_the_true_one(state, angles, efficiency, rng):
    values, phases = flat(Source(state, angles, efficiency).groups(rng, 100_000))
    found = tomography(values, angles=phases, efficiency=efficiency).density_matrix
    assert distance(found, state) < 0.07
    assert found.trace() == pytest.approx(1)
    assert np.linalg.eigvalsh(found).min() > -1e-12


def test_plain_iteration_finds_the_same_maximum(rng):
    record = Source(displaced(photon(0.7), 0.3j), even(12)).groups(rng, 1200)
    found = tomography(record).density_matrix
    values, angles = flat(record)
    levels = np.arange(len(found))
    kets = np.array([np.interp(values, GRID, WAVES[n]) * np.exp(1j * n * angles) for n in levels])
    state = np.eye(len(found))
    for _ in range(600):
        slope = kets / np.sum(kets.conj() * (state @ kets), axis=0) @ kets.conj().T
        state = slope @ state @ slope
        state /= state.trace()
    assert distance(found, state) < 0.01


def test_the_gaussian_fit_gives_its_own_density_matrix(rng):
    state = displaced(squeezed(0.6j), 0.2 + 0.5j)
    record = Source(state, ANGLES, efficiency=0.9).groups(rng, 300_000)
    assert distance(tomography(record, efficiency=0.9, gaussian=True).density_matrix, state) < 0.01


def test_a_displaced_photons_wigner_function_is_negative_where_it_was_moved_to(rng):
    found = tomography(Source(displaced(photon(), 0.5j), even(12)).groups(rng, 60_000))
    q, p = np.linspace(-3, 3, 7), np.linspace(-3, 5, 9)
    squares = q**2 + (p[:, None] - 1) ** 2
    expected = (squares - 1) * np.exp(-squares / 2) / (2 * np.pi)
    np.testing.assert_allclose(found.wigner(q, p), expected, atol=0.01)


def test_a_cat_at_few_angles_has_no_density_matrix(rng):
    found = tomography(Source(cat(1.5), even(4)).groups(rng, 10_000))
    with pytest.raises(DataError, match=r"4 homodyne angles.*Measure at about"):
        found.density_matrix  # noqa: B018


def test_a_state_past_the_limit_of_levels_has_only_its_moments(rng):
    found = tomography({angle: rng.normal(100 * np.cos(angle), 1, 500) for angle in ANGLES})
    assert found.mean == pytest.approx([100, 0], abs=0.2)
    with pytest.raises(LimitError, match="levels"):
        found.density_matrix  # noqa: B018
