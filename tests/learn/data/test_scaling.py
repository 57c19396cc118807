import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from sf_cvkernel.errors import SettingsError
from sf_cvkernel.learn import ColumnScaler
from sf_cvkernel.learn.data.scaling import METHODS

every_method = pytest.mark.parametrize("method", METHODS)
any_table = arrays(float, (6, 2), elements=st.floats(allow_nan=False, allow_infinity=False))


@every_method
def test_it_is_a_scikit_learn_transformer(method):
    check_estimator(ColumnScaler(method), on_skip=None)


def test_range_is_a_clipping_min_max_scaler(rng):
    X, new = rng.normal(size=(30, 3)), 3 * rng.normal(size=(30, 3))
    expected = MinMaxScaler((-np.pi / 2, np.pi / 2), clip=True).fit(X).transform(new)
    assert_allclose(ColumnScaler().fit(X).transform(new), expected, atol=1e-14)


def test_standard_is_proportional_to_weighted_z_scores(rng):
    X, weights = rng.lognormal(size=(30, 3)), rng.random(30)
    expected = StandardScaler().fit(X, sample_weight=weights).transform(X)
    found = ColumnScaler("standard").fit(X, sample_weight=weights).transform(X)
    assert_allclose(found, expected / np.abs(expected).max() * np.pi / 4, atol=1e-14)


def test_common_keeps_the_proportions_of_columns(rng):
    X = rng.normal(size=(30, 3)) * [1, 10, 100]
    ratios = ColumnScaler("common").fit_transform(X).std(axis=0) / X.std(axis=0)
    assert_allclose(ratios, ratios[0])


def test_one_outlier_does_not_flatten_the_rest_under_robust(rng):
    X = np.append(rng.normal(size=99), 1e9).reshape(-1, 1)
    assert ColumnScaler("robust").fit_transform(X)[:99].std() > 0.01


@every_method
@given(any_table, any_table)
def test_any_finite_data_land_in_the_interval(method, X, new):
    angles = ColumnScaler(method, (0, 1)).fit(X).transform(np.vstack([X, new]))
    assert ((angles >= 0) & (angles <= 1)).all()


@every_method
@pytest.mark.parametrize(("factor", "offset"), [(1e300, 0), (1e-300, 0), (1, 1e6)])
def test_the_unit_and_origin_do_not_matter(method, factor, offset, rng):
    X = rng.normal(size=(21, 2))
    scaler = ColumnScaler(method)
    assert_allclose(scaler.fit_transform(X * factor + offset), scaler.fit_transform(X), atol=1e-8)


@every_method
def test_a_column_that_is_constant_up_to_rounding_is_ignored(method):
    scaler = ColumnScaler(method).fit([[0.3, 0], [0.1 + 0.2, 1]])
    assert scaler.transform([[0.3, 0], [99, 1]])[:, 0].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("settings", "message"), [({"method": "Robust"}, "'robust'"), ({"interval": (1, 0)}, "low")]
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(SettingsError, match=message):
        ColumnScaler(**settings).fit([[0.0]])


@every_method
def test_slopes_are_pulled_back_through_the_mixing_and_both_clips(method, rng):
    scaler = ColumnScaler(method).fit(rng.lognormal(size=(30, 3)) * [1, 50, 0])
    scaler.mixing_ = 2 * rng.normal(size=(3, 3))
    X, weights, direction = rng.normal(size=(3, 40, 3)) * [9, 50, 1]
    up, down = (np.vdot(weights, scaler.transform(X + h * direction)) for h in (1e-7, -1e-7))
    assert np.vdot(scaler.pull_back(X, weights), direction) == pytest.approx((up - down) / 2e-7)


def test_a_mixed_row_is_the_same_to_the_last_bit_in_any_company(rng):
    X = rng.normal(size=(50, 17))
    scaler = ColumnScaler("standard").fit(X)
    scaler.mixing_ = rng.normal(size=(17, 17)) / 9
    alone = np.vstack([scaler.transform([row]) for row in X])
    assert (alone == scaler.transform(np.asfortranarray(X))).all()
