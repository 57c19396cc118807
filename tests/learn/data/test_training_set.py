import numpy as np
from numpy.testing import assert_allclose

from sf_cvkernel.learn.data.training_set import TrainingSet


def test_a_sample_holds_enough_of_a_rare_class_at_its_true_share(rng):
    labels = (np.arange(10_000) < 20).astype(int)
    sample = TrainingSet.distinct(rng.normal(size=(10_000, 2)), labels, np.ones(10_000)).sample(
        200, 0
    )
    assert len(sample) == 200
    assert sample.targets.sum() >= 3  # In proportion it would have 0.4 rows.
    assert_allclose(np.average(sample.targets, weights=sample.weights), 0.002)


def test_copies_of_continuous_rows_stay_merged(rng):
    rows = np.repeat(rng.normal(size=(50, 3)), 4, axis=0)
    sample = TrainingSet.distinct(rows, rows[:, :1], np.ones(200)).sample(600, 0)
    assert sample.weights.tolist() == [4] * 50


def test_rows_that_new_data_will_repeat_keep_their_copies(rng):
    rows = rng.integers(0, 2, (200, 3)).astype(float)
    sample = TrainingSet.distinct(rows, rows[:, :1], np.ones(200)).sample(600, 0)
    assert sample.weights.tolist() == [1] * 200
