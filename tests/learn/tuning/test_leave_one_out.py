import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from sf_cvkernel.learn.tuning.leave_one_out import leave_one_out


@given(st.integers(0, 999), st.integers(2, 9))
def test_the_closed_form_is_what_refitting_without_each_row_gives(seed, count):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(count, 4)) + 2, rng.normal(size=(count, 2)) + 5
    weights, alphas = rng.uniform(0.1, 3, count), np.array([1e-3, 10])
    found = leave_one_out(X @ X.T, y, weights, alphas)
    for predictions, alpha in zip(found, alphas, strict=True):
        for row, others in enumerate(~np.eye(count, dtype=bool)):
            refitted = Ridge(alpha).fit(X[others], y[others], weights[others])
            assert_allclose(predictions[row], refitted.predict(X)[row], atol=1e-8)
