import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.utils import estimator_checks

from sf_cvkernel import load_circuit, sf
from sf_cvkernel.errors import CircuitError, DataError, LimitError, SettingsError
from sf_cvkernel.features import CVFeatures

GAUSSIAN = """
Sgate(0.3, {x0}) | 0
Dgate(0.4, {x1}) | 1
BSgate(0.6, {x1}) | [0, 1]
BSgate({x0}, 0.2) | [1, 2]
LossChannel(0.8) | 1
"""
TWO_PHOTONS = "Fock(1) | 0\nFock(1) | 1\nBSgate({x0}, 0) | [0, 1]\n"
X = np.array([[0.4, 1.1], [-0.9, 0.3]])
KINDS = ["quadratures", "photons", "probabilities", "clicks", "orbits", "events"]


def table(circuit, rows, kind, **options):
    features = CVFeatures(circuit, features=kind, **options).set_output(transform="pandas")
    return features.fit_transform(rows)


@pytest.fixture(scope="module")
def stock():
    program = load_circuit(GAUSSIAN).bind(x0=X[1, 0], x1=X[1, 1]).to_program()
    return sf.Engine("gaussian").run(program).state


@pytest.fixture(scope="module")
def chances(stock):
    """Every pattern's probability, from The Walrus."""
    return np.einsum("aabbcc->abc", stock.dm(cutoff=10)).real


def test_quadrature_moments_are_the_stock_backends(stock):
    row = table(GAUSSIAN, X, "quadratures").iloc[1]
    assert row[["q0", "q1", "q2", "p0", "p1", "p2"]].tolist() == pytest.approx(stock.means())
    assert row["cov(q0,p1)"] == pytest.approx(stock.cov()[0, 4])
    assert len(row) == 6 + 21


def test_patterns_orbits_events_and_clicks_are_sums_of_the_walruss_probabilities(chances):
    def row(kind, **options):
        return table(GAUSSIAN, X, kind, max_photons=3, **options).iloc[1]

    patterns = row("probabilities")
    assert patterns.index[:5].tolist() == [
        "P(0,0,0)",
        "P(1,0,0)",
        "P(0,1,0)",
        "P(0,0,1)",
        "P(2,0,0)",
    ]
    assert len(patterns) == 20
    for name, value in patterns.items():
        assert value == pytest.approx(chances[tuple(map(int, name[2:-1].split(",")))], abs=1e-6)
    orbit = sum(chances[pattern] for pattern in itertools.permutations([2, 1, 0]))
    assert row("orbits")["orbit(2,1)"] == pytest.approx(orbit, abs=1e-6)
    event = row("events", max_per_mode=2)["event(3)"]
    assert event == pytest.approx(orbit + chances[1, 1, 1], abs=1e-6)
    assert row("clicks")["clicks(1,0,1)"] == pytest.approx(chances[1:, 0, 1:].sum(), abs=1e-6)
    assert row("clicks").sum() == pytest.approx(1)


def test_photon_moments_are_those_of_the_walruss_probabilities(chances):
    photons = np.indices(chances.shape).reshape(3, -1)
    covariance = np.cov(photons, aweights=np.abs(chances.ravel()), ddof=0)
    expected = [*photons @ chances.ravel(), *covariance[np.triu_indices(3)]]
    assert table(GAUSSIAN, X, "photons").iloc[1].tolist() == pytest.approx(expected, abs=5e-5)


@given(st.floats(-2, 2))
def test_two_photons_interfere_as_hong_ou_and_mandel_found(angle):
    apart = np.cos(2 * angle) ** 2
    expected = {
        "probabilities": [0, 0, 0, (1 - apart) / 2, apart, (1 - apart) / 2],
        "clicks": [0, (1 - apart) / 2, (1 - apart) / 2, apart],
        "orbits": [0, 0, 1 - apart, apart],
        "photons": [1, 1, 1 - apart, apart - 1, 1 - apart],
    }
    for kind, values in expected.items():
        found = CVFeatures(TWO_PHOTONS, features=kind).fit_transform([[angle]])
        assert found[0] == pytest.approx(values, abs=1e-6)


def test_photons_that_are_partly_distinguishable_coincide():
    circuit = TWO_PHOTONS.replace("Fock(1)", "Photon(indistinguishability=0.9)")
    for kind, name in (("probabilities", "P(1,1)"), ("clicks", "clicks(1,1)")):
        assert table(circuit, [[np.pi / 4]], kind)[name][0] == pytest.approx(0.05)


def test_each_column_of_a_one_column_circuit_has_its_own_features():
    frame = pd.DataFrame(X, columns=["a", "b"])
    found = table("coherent", frame, "probabilities", max_photons=1)
    assert found.columns.tolist() == ["a: P(0)", "a: P(1)", "b: P(0)", "b: P(1)"]
    assert found.to_numpy() == pytest.approx(
        stats.poisson(X[..., None] ** 2).pmf([0, 1]).reshape(2, 4)
    )


@pytest.mark.parametrize(
    ("circuit", "kind"),
    [*((GAUSSIAN, kind) for kind in KINDS[:4]), ("Fock(1) | 0\nDgate({x1}) | 0", "quadratures")],
)
def test_estimates_from_shots_are_unbiased_and_shrink_as_the_root_of_their_number(circuit, kind):
    exact = table(circuit, X[:1], kind).to_numpy()

    def errors(shots):
        runs = [table(circuit, X[:1], kind, shots=shots, random_state=k) for k in range(25)]
        return np.concatenate(runs) - exact

    few, many = errors(25), errors(400)
    never_seen = 3 / (25 * 400)  # An outcome this rare may show in no run, and so have no spread.
    assert (np.abs(many.mean(axis=0)) < np.maximum(4 * many.std(axis=0) / 5, never_seen)).all()
    assert few.std() / many.std() == pytest.approx(4, rel=0.35)


def test_a_seeded_estimate_depends_only_on_its_row_and_column():
    rows = np.array([[0.5, 0.5], [1.0, 0.2]])
    features = CVFeatures("coherent", shots=50, random_state=3).fit(rows)
    found = features.transform(rows)
    assert np.array_equal(features.transform(rows[::-1]), found[::-1])
    assert not np.array_equal(*np.split(found[0], 2))
    features.set_params(random_state=None)
    assert not np.array_equal(features.transform(rows), features.transform(rows))


@pytest.mark.parametrize("options", [{}, {"features": "probabilities", "shots": 100}])
def test_scikit_learns_checks_pass(options):
    features = CVFeatures(**options)
    estimator_checks.check_estimator(features, on_skip=None)
    estimator_checks.check_transformer_get_feature_names_out_pandas("CVFeatures", features)
    estimator_checks.check_dataframe_column_names_consistency("CVFeatures", features)


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"circuit": "measurement_induced"}, CircuitError, "pair of rows"),
        ({"circuit": TWO_PHOTONS}, DataError, "1 column"),
        ({"circuit": "LossChannel({x}) | 0"}, CircuitError, "row 0, column 1|row 1, column 0"),
        ({"features": "click"}, SettingsError, "Did you mean 'clicks'"),
        ({"shots": 1}, SettingsError, "shots"),
        ({"circuit": GAUSSIAN, "features": "events", "max_photons": 500}, LimitError, "patterns"),
    ],
)
def test_what_has_no_features_is_refused(options, error, cause):
    with pytest.raises(error, match=cause):
        CVFeatures(**options).fit_transform(X)
