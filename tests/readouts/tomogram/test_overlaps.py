import numpy as np
import pytest
from homodyne_records import Source, cat, displaced, even, overlap, photon, pure, squeezed

from sf_cvkernel.errors import DataError
from sf_cvkernel.readouts.tomogram import ANGLES, state_overlaps, tomography


def gram(states):
    return np.array([[overlap(state, other) for other in states] for state in states])


def test_states_of_different_kinds_and_angles_overlap_as_their_density_matrices(rng):
    records = [
        (displaced(photon(0.8), 1 - 1j), ANGLES, 1, False),
        (cat(1.5j), even(16), 1, False),
        (displaced(squeezed(0.6j), 0.5), ANGLES, 1, False),
        (squeezed(0.4), ANGLES, 0.5, True),
        (pure([1, 1j]), np.sin(np.arange(200)) * 3, 0.85, False),
    ]
    states = [
        tomography(Source(state, angles, eta).groups(rng, 100_000), efficiency=eta, gaussian=fit)
        for state, angles, eta, fit in records
    ]
    values, errors = state_overlaps(states)
    assert np.all(np.abs(values - gram([record[0] for record in records])) < 3.5 * errors)
    assert errors.max() < 0.02
    np.testing.assert_allclose(
        state_overlaps(states[:2], states[1:]).values, values[:2, 1:], 0, 1e-4
    )


@pytest.mark.parametrize(
    ("state", "angles", "efficiency"),
    [(photon(0), even(12), 1), (photon(0.8), even(12), 0.85), (squeezed(0.6), ANGLES, 1)],
)
def test_overlaps_are_unbiased_and_their_intervals_cover_the_truth(state, angles, efficiency, rng):
    source = Source(state, angles, efficiency)
    states = [tomography(source.groups(rng, 2000), efficiency=efficiency) for _ in range(60)]
    values, errors = state_overlaps(states)
    misses = values - overlap(state, state)
    assert abs(misses.diagonal().mean()) < 3 * misses.diagonal().std() / 60**0.5
    assert 0.88 < np.mean(np.abs(misses) < 1.96 * errors) < 0.99


def test_one_record_read_twice_is_not_taken_for_two(rng):
    record = Source(photon(), even(12)).groups(rng, 1000)
    values, _ = state_overlaps([tomography(record), tomography(record)])
    np.testing.assert_allclose(values, values[0, 0], atol=1e-6)


def test_states_far_from_the_origin_cost_nothing_more(rng):
    states = [
        tomography({angle: rng.normal(q * np.cos(angle), 1, 10_000) for angle in ANGLES})
        for q in (1e6, 1e6 + 2)
    ]
    values, errors = state_overlaps(states)
    assert abs(values[0, 1] - np.exp(-1)) < 3 * errors[0, 1] < 0.03


@pytest.mark.parametrize(
    ("state", "angles", "shots", "efficiency", "cause"),
    [
        (cat(1.5), ANGLES, 9000, 1, "State 1: 3 homodyne angles"),
        (pure([1, 0, 0, 0, 0, 0, 1]), even(3), 9000, 1, "3 homodyne angles"),
        (photon(), even(12), 120, 1, "too few"),
        (cat(2.5), even(24), 9000, 0.6, "only noise"),
    ],
)
def test_what_the_samples_cannot_determine_is_refused(state, angles, shots, efficiency, cause, rng):
    vacuum = tomography(Source(photon(0), ANGLES).groups(rng, 3000))
    found = tomography(Source(state, angles, efficiency).groups(rng, shots), efficiency=efficiency)
    with pytest.raises(DataError, match=cause):
        state_overlaps([vacuum, found])


@pytest.mark.parametrize("states", [[], None, [np.zeros(100)]])
def test_what_is_no_list_of_tomograms_is_refused(states):
    with pytest.raises(DataError, match="results of tomography"):
        state_overlaps(states)


@pytest.mark.parametrize("is_shared", [True, False])
def test_the_noise_of_the_vacuum_record_is_in_the_error_bars(is_shared, rng):
    sources = [Source(displaced(photon(0.7), alpha), even(8)) for alpha in (0.4, 0.8)]
    truth = gram([displaced(photon(0.7), alpha) for alpha in (0.4, 0.8)])
    records = [source.groups(rng, 4000) for source in sources]
    scores = []
    for _ in range(30):
        blanks = rng.normal(size=(2, 200))[[0, 1 - is_shared]]
        states = [tomography(r, vacuum=blank) for r, blank in zip(records, blanks, strict=True)]
        values, errors = state_overlaps(states)
        scores.append((values - truth)[0] / errors[0])
    assert np.std(scores, axis=0) == pytest.approx([1, 1], abs=0.35)
