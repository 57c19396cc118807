import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from references import (
    Dense,
    blackbird,
    differences,
    measurement_induced,
    random_lines,
    squeezing_phase,
    stock_program,
)

from sf_cvkernel import CVKernel, db_to_r, sf
from sf_cvkernel.backends.gaussian.backend import GaussianBackend
from sf_cvkernel.errors import CircuitError, LimitError
from sf_cvkernel.kernels.evaluation.overlaps import Overlaps
from sf_cvkernel.kernels.evaluation.pair_by_pair import PairByPair
from sf_cvkernel.readouts import Clicks


@pytest.mark.parametrize("decibels", [2, 4, 6, 8, 40])
def test_the_paper_circuits_match_their_closed_forms(decibels):
    delta, params = np.linspace(0, np.pi, 26)[:, None], {"r": db_to_r(decibels)}
    for name, closed_form in [
        ("squeezing_phase", squeezing_phase),
        ("squeezing_phase_direct", squeezing_phase),
        ("measurement_induced", measurement_induced),
    ]:
        found = CVKernel(name, params)(delta, [[0.0]])
        np.testing.assert_allclose(found, closed_form(delta, params["r"]), rtol=0, atol=1e-11)


@pytest.mark.parametrize("step", [0, 0.25], ids=["distinct", "repeated"])
def test_pair_matrices_are_right_across_tiles(rng, step):
    X, Y = rng.uniform(-1.5, 1.5, (350, 2)), rng.uniform(-1.5, 1.5, (170, 2))
    if step:
        X, Y = np.round(X / step) * step, np.round(Y / step) * step
    kernel = CVKernel("measurement_induced", {"r": 0.7})
    for other in (None, Y):
        expected = measurement_induced(differences(X, other), 0.7).prod(axis=-1)
        np.testing.assert_allclose(kernel(X, other), expected, rtol=0, atol=1e-11)
    np.testing.assert_allclose(kernel.diag(X), 1, atol=1e-12)


@given(st.integers(0, 2**32), st.integers(1, 3), st.booleans())
def test_a_lossy_pair_circuit_gives_the_mean_of_its_two_orders(seed, modes, interleaved):
    rng = np.random.default_rng(seed)
    first, second = (random_lines(rng, modes, 4, loss=0.4) for _ in range(2))
    parts = [(first, "j"), (second, "i"), *[(first, "j")] * interleaved]
    text = "".join(blackbird(lines).replace("{x", "{x" + side) for lines, side in parts)
    X = rng.uniform(-1, 1, (3, 2))

    def probability(**rows):
        programs = [stock_program(lines, modes, rows[side]) for lines, side in parts]
        return sf.Engine("gaussian").run(programs).state.fidelity_vacuum()

    ordered = np.real([[probability(i=a, j=b) for b in X] for a in X])
    kernel = CVKernel(text)
    np.testing.assert_allclose(kernel(X), (ordered + ordered.T) / 2, atol=1e-11)
    np.testing.assert_allclose(kernel(X[:1], X), kernel(X)[:1], atol=1e-13)
    np.testing.assert_allclose(kernel.diag(X), ordered.diagonal(), atol=1e-11)


def test_orders_are_averaged_before_columns_are_multiplied(rng):
    X = rng.normal(size=(4, 3))
    ordered = np.exp(-((X[:, None] - 2 * X[None]) ** 2))
    expected = ((ordered + ordered.swapaxes(0, 1)) / 2).prod(axis=-1)
    for text in ("Dgate({xi} - 2*{xj}) | 0", "Dgate({xi}) | 0\nDgate(-2*{xj}) | 0"):
        np.testing.assert_allclose(CVKernel(text)(X), expected, atol=1e-13)


@pytest.mark.parametrize(
    ("expression", "orders"),
    [
        ("cos({xi} - {xj})", "one order"),
        ("{xj}*{xi} + abs(sin({xj} - {xi}))", "one order"),
        ("sin({xi} - {xj}) + 1", "both orders"),
        ("{xi}/{xj}", "both orders"),
        ("({xi} - {xj})**3 + {xi} + {xj}", "both orders"),
    ],
)
def test_the_second_order_is_skipped_only_where_it_is_the_same(expression, orders):
    assert CVKernel(f"Dgate({expression}) | 0").explain([[1.0]]).structure.endswith(orders)


@pytest.mark.parametrize("backend", ["auto", "fock", "sf.fock"])
def test_the_photon_pair_circuit_matches_its_feature_map(rng, backend):
    X = rng.normal(size=(4, 2)) / 2
    found = CVKernel("single_photon_pair", backend=backend)(X)
    np.testing.assert_allclose(found, CVKernel("single_photon")(X), atol=1e-6)


@pytest.mark.parametrize("backend", ["auto", "fock"])
@pytest.mark.parametrize(
    ("readout", "pattern"),
    [
        ("", np.s_[0, 0]),
        ("MeasureFock() | [0, 1]", np.s_[0, 0]),
        ("MeasureFock(select=[2, 1]) | [1, 0]", np.s_[1, 2]),
        ("MeasureThreshold(select=[1, 1]) | [0, 1]", np.s_[1:, 1:]),
        ("MeasureThreshold(select=1) | 0\nMeasureFock(select=1) | 1", np.s_[1:, 1]),
        ("MeasureFock() | 1", np.s_[0, :]),
        ("MeasureFock(select=1) | 0\nMeasureX | 1", np.s_[1, :]),
    ],
)
def test_closing_detectors_are_the_readout(readout, pattern, backend):
    lines = [
        ("Fock", [1], [0]),
        ("Dgate", [(0.5, 1), 0.3], [1]),
        ("BSgate", [0.6, 0.2], [0, 1]),
        ("Sgate", [0.2, (1.0, 0)], [0]),
        ("LossChannel", [0.8], [0]),
    ]
    text = blackbird(lines).replace("{x0}", "{xi}").replace("{x1}", "{xj}") + readout
    kets = [Dense(2, 20).run(lines, row) for row in ([0.4, -0.9], [-0.9, 0.4])]
    expected = np.mean([np.sum(np.abs(k.reshape(20, 20, -1)[pattern]) ** 2) for k in kets])
    assert CVKernel(text, backend=backend)([[0.4]], [[-0.9]]) == pytest.approx(expected, abs=1e-7)


def test_an_unphysical_pair_names_both_rows():
    with pytest.raises(CircuitError, match=r"is 2 for row 0, column 0 with row 1, column 0"):
        CVKernel("Dgate(1) | 0\nLossChannel(({xi} - {xj})**2/2) | 0")([[0.0], [2.0]])


@pytest.mark.parametrize("backend", ["auto", "fock", "sf.gaussian"])
def test_a_click_may_follow_a_homodyne_herald(backend):
    text = (
        "Sgate(0.5, {xj}) | 0\nBSgate(0.5, 0) | [0, 1]\nMeasureHomodyne(0, select=0) | 1\n"
        "Sgate(-0.5, {xi}) | 0\nMeasureThreshold(select=1) | 0"
    )
    assert CVKernel(text, backend=backend)([[0.0]], [[1.0]]) == pytest.approx(0.1146, abs=5e-5)


def test_a_cat_is_read_out_on_the_stock_bosonic_backend():
    text = "Catstate(1) | 0\nDgate({xj}) | 0\nDgate(-{xi}) | 0"
    amplitude = np.exp(-(1.5**2) / 2) + np.exp(-(0.5**2) / 2)
    expected = amplitude**2 / (2 + 2 * np.exp(-2))
    assert CVKernel(text, backend="sf.bosonic")([[0.0]], [[0.5]]) == pytest.approx(expected)


def test_explain_simulates_a_number_of_pairs_that_grows_only_as_the_rows(rng):
    simulated = []

    class Counting(GaussianBackend):
        def simulate(self, network, batch, accuracy):
            simulated.append(batch.size)
            return super().simulate(network, batch, accuracy)

    kernel = CVKernel("measurement_induced", backend=Counting(), normalize=True)
    assert "for each pair" in kernel.explain(rng.integers(400, size=(5000, 1))).structure
    assert sum(simulated) < 3 * 5000


KERR = "Dgate(0.7) | 0\nKgate({x}) | 0\nBSgate(0.5, {x}) | [0, 1]"


@pytest.mark.parametrize("efficiency", [0.19, 0.2, 0.6, 0.95])
def test_closing_loss_works_at_any_efficiency(efficiency):
    def no_click(xi, xj):
        forward = [("Dgate", [0.7], [0]), ("Kgate", [xj], [0]), ("BSgate", [0.5, xj], [0, 1])]
        backward = [("BSgate", [-0.5, xi], [0, 1]), ("Kgate", [-xi], [0]), ("Dgate", [-0.7], [0])]
        ket = Dense(2, 22).run(forward + backward, []).reshape(22, 22)
        unseen = (1 - efficiency) ** np.arange(22)
        return unseen @ np.abs(ket) ** 2 @ unseen

    found = CVKernel(KERR, readout=Clicks(efficiency)).expectation([[0.3]], [[-0.5]])
    assert found == pytest.approx((no_click(0.3, -0.5) + no_click(-0.5, 0.3)) / 2, abs=1e-6)


@pytest.mark.parametrize(("early", "late"), [("{xi}", "{xj}"), ("{xj}", "{xi}")])
def test_draws_are_the_same_if_the_halves_are_refused(monkeypatch, early, late):
    text = f"Fock(1) | 0\nDgate({early}) | 0\nDgate(-0.5*{late}) | 0\nLossChannel(0.7) | 0"
    kernel, X = CVKernel(text, readout="counts", shots=1000, random_state=0), [[0.1], [0.8], [1.3]]
    monkeypatch.setattr(PairByPair, "seconds", 1.0)
    assert "cut into" in kernel.explain(X).structure
    expected = kernel(X)

    def refuse(self, rows):
        raise LimitError("Too large.")

    monkeypatch.setattr(Overlaps, "prepare", refuse)
    np.testing.assert_array_equal(kernel(X), expected)
