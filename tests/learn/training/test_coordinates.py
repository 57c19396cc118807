import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sf_cvkernel import CVKernel
from sf_cvkernel.learn import ColumnScaler
from sf_cvkernel.learn.training.ascent import Ascent
from sf_cvkernel.learn.training.coordinates import Mixing, Theta
from sf_cvkernel.learn.training.iterate import Iterate
from sf_cvkernel.learn.training.objectives import Likelihood

X = np.random.default_rng(0).uniform(size=(12, 4)) * [1, 10, 100, 0]
KERNEL = CVKernel(
    column_scales=[0.5, 0.9, 0.7, 0.6], trainable={"r": None, "column_scales": (0, 1)}
)
START = Iterate(ColumnScaler().fit(X), KERNEL)


@pytest.mark.parametrize("kind", [Theta, lambda start: Mixing(start, X)])
def test_the_origin_is_the_start(kind):
    mixed = Mixing(START, X).iterate(np.linspace(-0.3, 0.3, 17))
    for start in (START, mixed):
        coordinates = kind(start)
        origin = coordinates.iterate(np.zeros(len(coordinates.bounds)))
        assert_allclose(origin.gram(X), start.gram(X), atol=1e-12)


@pytest.mark.parametrize("kind", [Theta, lambda start: Mixing(start, X, focused=True)])
@settings(max_examples=8)
@given(st.integers(0, 1000))
def test_the_gradient_is_the_derivative_even_with_clipped_angles_and_scales(kind, seed):
    rng = np.random.default_rng(seed)
    coordinates = kind(START)
    ascent = Ascent(X, Likelihood(rng.normal(size=(12, 2))), max_iter=1, shrinkage=0.1)
    vector = np.append(rng.uniform(*np.clip(coordinates.bounds, -0.7, 0.7).T), -1)
    direction = rng.normal(size=len(vector))
    (up, _), (_, gradient), (down, _) = (
        ascent.score_and_gradient(coordinates, vector + h * direction) for h in (1e-6, 0, -1e-6)
    )
    assert gradient @ direction == pytest.approx((up - down) / 2e-6, abs=1e-6)
