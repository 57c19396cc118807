import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from references import GAUSSIAN_GATES, NONLINEAR_GATES, random_lines
from sklearn.base import clone

from sf_cvkernel import CVKernel
from sf_cvkernel.errors import DataError
from sf_cvkernel.kernels import FidelityKernel, PowerKernel, ProjectedKernel
from sf_cvkernel.readouts import Clicks, Counts, Homodyne, Readout

X = np.array([[-0.7, 0.2], [0.1, 0.0], [0.1, 0.0], [0.6, -0.5]])
"""It has equal rows, and zeros."""

Y = np.array([[0.3, 0.4], [0.6, -0.5]])


def by_differences(function, point, low=-np.inf, high=np.inf, step=1e-3):
    """The gradient of a scalar function, from a polynomial through five points within bounds."""
    point = np.array(point, dtype=float)
    slopes = np.empty(point.shape)
    low, high = np.broadcast_to(low, point.shape), np.broadcast_to(high, point.shape)
    for index in np.ndindex(point.shape):
        offsets = np.arange(-2, 3)
        if point[index] - 2 * step < low[index]:
            offsets = np.arange(5) / 2
        elif point[index] + 2 * step > high[index]:
            offsets = -np.arange(5) / 2
        values = []
        for offset in offsets:
            moved = point.copy()
            moved[index] += offset * step
            values.append(function(moved))
        slopes[index] = np.polyfit(offsets, values, 4)[-2] / step
    return slopes


def assert_slopes(kernel, X=X, Y=None, is_exact=True):
    gram, pullback = kernel.vjp(X, Y)
    np.testing.assert_allclose(gram, kernel(X, Y), rtol=0, atol=2e-6)
    rng = np.random.default_rng(0)
    weights = rng.normal(size=gram.shape) / len(gram)
    slopes, smooth = pullback(weights), kernel._smooth()
    if is_exact is not None:
        assert slopes.is_exact == is_exact

    def loss(kernel, X, Y):
        return (weights * kernel(X, Y)).sum()

    def by_theta(theta):
        return loss(smooth.clone_with_theta(theta), X, Y)

    close = {"rtol": 1e-6, "atol": 1e-6}
    expected = by_differences(by_theta, kernel.theta, *kernel.bounds.T)
    np.testing.assert_allclose(slopes.theta, expected, **close)

    # Along a random direction, an error in any one slope shows.
    along_x = rng.normal(size=X.shape) / 2
    (expected,) = by_differences(lambda step: loss(smooth, X + step * along_x, Y), [0])
    np.testing.assert_allclose(np.vdot(slopes.X, along_x), expected, **close)
    if Y is None:
        assert slopes.Y is None
        return
    along_y = rng.normal(size=Y.shape) / 2
    (expected,) = by_differences(lambda step: loss(smooth, X, Y + step * along_y), [0])
    np.testing.assert_allclose(np.vdot(slopes.Y, along_y), expected, **close)


@pytest.mark.parametrize("others", [None, Y, X.copy()], ids=["alone", "other", "equal"])
def test_a_stock_backend_has_slopes_from_differences(others):
    kernel = CVKernel("coherent", {"scale": 0.7}, backend="sf.gaussian")
    gram, pullback = kernel.vjp(X, others)
    gaps = X[:, None] - (X if others is None else others)
    weights = np.random.default_rng(0).normal(size=gram.shape)
    slopes, terms = pullback(weights), (weights * gram)[..., None] * gaps
    assert not slopes.is_exact
    assert "gradients: from differences" in repr(kernel.explain(X))
    assert CVKernel("coherent").explain(X).has_exact_gradients
    assert slopes.theta == pytest.approx(-1.4 * (terms * gaps).sum())
    by_x, by_y = -0.98 * terms.sum(axis=1), 0.98 * terms.sum(axis=0)
    if others is None:
        np.testing.assert_allclose(slopes.X, by_x + by_y, atol=1e-8)
    else:
        np.testing.assert_allclose(slopes.X, by_x, atol=1e-8)
        np.testing.assert_allclose(slopes.Y, by_y, atol=1e-8)


@pytest.mark.parametrize("backend", ["auto", "sf.gaussian"])
def test_later_changes_to_kernel_data_or_weights_reach_no_slope(backend):
    kernel, rows, weights = CVKernel(backend=backend), X.copy(), np.arange(16.0).reshape(4, 4)
    expected = kernel.vjp(rows)[1](weights)
    expected = expected.theta, expected.X
    gram, pullback = kernel.vjp(rows)
    kernel.set_params(r=0.1)
    rows += np.arange(4)[:, None]
    gram[:] = 0
    slopes = pullback(weights)
    weights[:] = 0
    np.testing.assert_array_equal(slopes.theta, expected[0])
    np.testing.assert_array_equal(slopes.X, expected[1])


def test_weights_of_the_wrong_shape_or_with_gaps_are_refused():
    _, pullback = CVKernel().vjp(X, Y)
    with pytest.raises(DataError, match=r"shape \(4, 2\), but have \(2, 4\)"):
        pullback(np.ones((2, 4)))
    with pytest.raises(DataError, match="weights must be finite"):
        pullback(np.full((4, 2), np.nan))


def test_no_rows_have_zero_slopes():
    gram, pullback = CVKernel().vjp(X, Y[:0])
    slopes = pullback(gram)
    assert slopes.theta.tolist() == [0]
    assert (slopes.X.tolist(), slopes.Y.shape) == (np.zeros((4, 2)).tolist(), (0, 2))


def symbolic(lines, theta):
    """Blackbird in which every weight is a parameter, and their values: those in `theta` first."""
    text, params = "", {}
    for name, args, modes in lines:
        spelt = []
        for arg in args:
            weight, column = arg if isinstance(arg, tuple) else (arg, None)
            key = f"w{len(params)}"
            params[key] = weight
            if len(params) - 1 in theta:
                params[key] = float(name == "LossChannel")
            spelt.append(f"{{{key}}}" + f"*{{x{column}}}" * (column is not None))
        text += f"{name}({', '.join(spelt)}) | {modes}\n"
    return text, params


def random_kernel(seed, start, modes, depth, gates=GAUSSIAN_GATES, loss=0.4, **settings):
    """A random circuit, some of whose gates do nothing, with four of its weights trainable."""
    rng = np.random.default_rng(seed)
    lines = random_lines(rng, modes, depth, gates, loss, strength=0.5)
    count = sum(len(args) for _, args, _ in lines)
    chosen = rng.permutation(count)[:4]
    text, params = symbolic(lines, chosen[: rng.integers(3)])
    trainable = {f"w{k}": (-9, 9) for k in chosen}
    return CVKernel(start + text, params, trainable=trainable, **settings)


SEEDS = st.integers(0, 2**32)


@given(SEEDS, st.integers(1, 3), st.booleans(), st.booleans())
@settings(max_examples=10)
def test_gaussian_slopes_agree_with_differences(seed, modes, normalize, has_others):
    kernel = random_kernel(seed, "", modes, 5, normalize=normalize)
    assert_slopes(kernel, X, Y if has_others else None)


@pytest.mark.parametrize(
    "start",
    [
        "Fock(1) | 0\n",
        "Fock(1) | 0\nFock(2) | 1\n",
        "Catstate(0.9) | 0\n",
        "S2gate(0.4) | [0, 2]\nMeasureFock(select=1) | 2\n",
        "S2gate(0.4) | [0, 2]\nMeasureThreshold(select=1) | 2\n",
    ],
)
@given(seed=SEEDS, normalize=st.booleans())
@settings(max_examples=2)
def test_exact_non_gaussian_slopes_agree_with_differences(start, seed, normalize):
    assert_slopes(random_kernel(seed, start, 2, 3, backend="photons", normalize=normalize))


@pytest.mark.parametrize(("modes", "loss"), [(1, 0.6), (2, 0)])
@given(seed=SEEDS)
@settings(max_examples=3)
def test_number_basis_slopes_agree_with_differences(modes, loss, seed):
    gates = GAUSSIAN_GATES | NONLINEAR_GATES
    assert_slopes(random_kernel(seed, "", modes, 3, gates, loss, backend="fock"))


LOPSIDED = "Sgate({r}, {xj}) | 0\nDgate({xj}) | 0\nLossChannel({eta}) | 0\nDgate(-{r}*{xi}) | 0\n"
CLOSING_LOSS = "Sgate({r}, {xj}) | 0\nSgate(-{r}, {xi}) | 0\nLossChannel({eta}) | 0\n"
CLICKING = (
    "Dgate({xi} - {r}*{xj}) | 0\nSgate({r}) | 1\nBSgate(0.4, {xi}) | [0, 1]\n"
    "Dgate({eta}*{xj}) | 2\nMeasureThreshold(select=[1, 1, 1]) | [0, 1, 2]"
)
MIXED = "Sgate({r}, {x0}) | 0\nDgate({x1}) | 1\nBSgate(0.5, 0) | [0, 1]\nLossChannel({eta}) | 0\n"
BOUNDS = {"r": (-2, 2), "eta": (0, 1)}


def tunable(text, r=0.4, eta=0.7, **settings):
    return CVKernel(text, {"r": r, "eta": eta}, trainable=BOUNDS, **settings)


KERNELS = {
    "columns": CVKernel("squeezing_phase"),
    "no squeezing": CVKernel("squeezing_amplitude", {"scale": 0.0}),
    "column scales": CVKernel("coherent", column_scales=[0.7, 0.0]),
    "equal halves": CVKernel("squeezing_phase_direct"),
    "unequal halves": tunable(LOPSIDED, normalize=True),
    "no loss": tunable(LOPSIDED, r=0.0, eta=1.0),
    "closing loss": tunable(CLOSING_LOSS),
    "strong closing loss": tunable(CLOSING_LOSS, eta=0.1, normalize=True),
    "clicks": tunable(CLICKING),
    "faulty clicks": CVKernel(readout=Clicks(0.6, 0.1), shots=np.inf),
    "lossy homodyne": CVKernel("coherent", readout=Homodyne(0.6), shots=np.inf),
    "projected": ProjectedKernel(tunable(MIXED, column_scales=[1.0, 0.5]), gamma=0.7),
    "projected, normalised": ProjectedKernel(tunable(MIXED, eta=1.0, normalize=True)),
    "projected columns": ProjectedKernel(CVKernel("coherent"), linear=True),
    "power": PowerKernel(tunable(MIXED), 3),
    "normalised power": PowerKernel(tunable(MIXED, normalize=True)),
    "power of a pure state": PowerKernel(CVKernel()),
}


@pytest.mark.parametrize("others", [None, Y], ids=["alone", "other"])
@pytest.mark.parametrize("case", KERNELS)
def test_every_route_has_exact_slopes(case, others):
    assert_slopes(KERNELS[case], X, others)


@pytest.mark.parametrize(
    "kernel",
    [
        tunable("Sgate({r}, {x}) | 0\nLossChannel({eta}) | 0", eta=0.0),
        tunable(CLOSING_LOSS, eta=1.0),
        PowerKernel(CVKernel("single_photon", {"eta": 0.7}), 3),
        FidelityKernel(tunable(MIXED)),
    ],
)
def test_slopes_are_right_where_the_reverse_pass_may_not_tell(kernel):
    assert_slopes(kernel, is_exact=None)


def test_the_measurement_induced_gate_has_no_slope_at_its_cusp():
    kernel = CVKernel("measurement_induced", trainable=["r", "eta1"])
    assert_slopes(kernel, X[[0, 3]], Y + 0.1)
    assert_slopes(kernel, X[[0, 1, 3]])
    slopes = kernel.vjp(X[1:2], X[2:3])[1]([[1.0]])
    assert slopes.is_exact
    assert not slopes.X.any()
    assert not slopes.Y.any()


@pytest.mark.parametrize("readout", ["counts", "parity", "homodyne"])
def test_a_sampled_kernel_keeps_its_noise_and_has_the_slopes_of_its_expectation(readout):
    kernel = CVKernel(readout=readout, shots=20, random_state=0)
    (gram, pullback), weights = kernel.vjp(X), np.arange(16.0).reshape(4, 4)
    found, expected = pullback(weights), CVKernel().vjp(X)[1](weights)
    np.testing.assert_array_equal(gram, kernel(X))
    np.testing.assert_allclose(found.theta, expected.theta)
    np.testing.assert_allclose(found.X, expected.X)


@pytest.mark.parametrize("text", ["Dgate({s}*{x}) | 0", "Dgate({s}*({xi} - {xj})) | 0"])
@pytest.mark.parametrize(("rows", "columns"), [(450, 2), (5, 70)])
def test_slopes_add_up_over_tiles_threads_and_columns(rng, text, rows, columns):
    X, weights = rng.normal(size=(rows, columns)), rng.normal(size=(rows, rows))
    gram, pullback = CVKernel(text, {"s": 0.2}, normalize=True).vjp(X)
    slopes, gaps = pullback(weights), X[:, None] - X
    terms = ((weights + weights.T) * gram)[..., None] * gaps
    np.testing.assert_allclose(slopes.theta, -0.2 * (terms * gaps).sum())
    np.testing.assert_allclose(slopes.X, -0.08 * terms.sum(axis=1), atol=1e-11)
    np.testing.assert_array_equal(slopes.X, pullback(weights).X)


def test_a_loss_that_the_readout_could_not_undo_is_not_trained_by_default():
    kernel = CVKernel("single_photon", readout="counts", shots=np.inf)
    assert [trainable.name for trainable in kernel.trainables] == ["scale"]
    assert_slopes(kernel)
    assert kernel.set_params(readout="parity").n_dims == 2


def test_array_and_complex_parameters_have_slopes_and_can_be_compared():
    text = "for int k in 0:2\n    Sgate({w[k]}, {x[k]}) | k\nDgate({a}) | 0\nRgate({x0}) | 0"
    kernel = CVKernel(text, {"w": np.array([0.3, 0.0]), "a": 0.2 + 0.1j}, trainable=["w", "a"])
    assert_slopes(kernel)
    assert kernel == clone(kernel) != clone(kernel).set_params(w=[0.3, 0.1])


def test_coincidences_of_a_symmetric_pair_circuit_have_slopes_from_differences():
    text = (
        "Fock(1) | 0\nBSgate({r}*cos({xi} - {xj}), 0) | [0, 1]\nLossChannel({eta}) | 1\n"
        "MeasureFock(select=[1, 0]) | [0, 1]"
    )
    kernel = tunable(text, readout=Counts(coincidences=True), shots=np.inf)
    assert_slopes(kernel, X[:, :1], is_exact=False)


class Halving(Readout):
    def expectation(self, truth):
        return truth / 2


@pytest.mark.parametrize(
    ("readout", "is_exact"), [("counts", True), ("homodyne", True), (Halving(), False)]
)
def test_explain_says_whether_a_readouts_gradient_is_exact(readout, is_exact):
    kernel, X = CVKernel("coherent", readout=readout, shots=100), [[0.0], [0.4]]
    _, pullback = kernel.vjp(X)
    assert kernel.explain(X).has_exact_gradients == pullback(np.ones((2, 2))).is_exact == is_exact
