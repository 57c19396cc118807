import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import poisson

from sf_cvkernel import CVKernel
from sf_cvkernel.errors import RoundingError

HEAD = "name test\nversion 1.0\n"
X = np.array([[-1.2], [0.1], [0.9]])
GAPS = X - X.T


def assert_gradient(kernel, formula, rows=X):
    """A complex step differentiates the closed form without rounding error."""
    theta = kernel.theta
    expected = np.dstack([formula(*(theta + 1e-30j * e)).imag / 1e-30 for e in np.eye(len(theta))])
    gram, gradient = kernel(rows, eval_gradient=True)
    np.testing.assert_allclose(gram, formula(*theta), rtol=0, atol=1e-6)
    np.testing.assert_allclose(gradient, expected, rtol=0, atol=1e-6)


def squeezing_phase(r):
    return (1 + (np.sinh(2 * r) * np.sin(GAPS / 2)) ** 2) ** -0.5


def lossy_photon(eta, scale):
    s = (scale * GAPS) ** 2
    return np.exp(-s) * (1 - 2 * eta + 2 * eta**2 + (2 * eta - 4 * eta**2) * s + eta**2 * s**2)


@pytest.mark.parametrize("backend", ["gaussian", "fock", "sf.gaussian", "sf.bosonic", "sf.fock"])
@pytest.mark.parametrize("circuit", ["squeezing_phase", "squeezing_phase_direct"])
@pytest.mark.parametrize("bounds", [None, (0.3, 1), (0, 0.3)])
def test_squeezing_has_its_closed_form_gradient_on_every_backend(backend, circuit, bounds):
    kernel = CVKernel(circuit, {"r": 0.3}, backend=backend, trainable={"r": bounds})
    assert_gradient(kernel, squeezing_phase)


@given(st.floats(-3, 3))
def test_squeezing_has_its_closed_form_gradient_across_its_bounds(r):
    assert_gradient(CVKernel(params={"r": r}), squeezing_phase)


@pytest.mark.parametrize("backend", ["photons", "fock", "sf.fock"])
@pytest.mark.parametrize("eta", [0, 1e-7, 0.6, 1])
def test_loss_has_its_closed_form_gradient_up_to_its_physical_limits(backend, eta):
    kernel = CVKernel("single_photon", {"eta": eta, "scale": 0.5}, backend=backend)
    assert_gradient(kernel, lossy_photon)


def test_a_kerr_gate_has_its_closed_form_gradient():
    n = np.arange(60)

    def formula(a, scale):
        weights = poisson.pmf(n, 1) * np.exp(1 - a**2) * a ** (2 * n)
        phases = scale * GAPS[..., None] * n**2
        return (np.cos(phases) @ weights) ** 2 + (np.sin(phases) @ weights) ** 2

    assert_gradient(CVKernel("kerr"), formula)
    assert_gradient(CVKernel("kerr", {"a": 1.5, "scale": 3}), formula)


@pytest.mark.parametrize("backend", ["gaussian", "fock", "sf.gaussian"])
@pytest.mark.parametrize("angle", [0.0, 0.7, np.pi / 2])
def test_a_parameter_inside_a_matrix_has_its_closed_form_gradient(backend, angle):
    circuit = HEAD + (
        "float array U =\n    cos({t}), -sin({t})\n    sin({t}), cos({t})\n\n"
        "Coherent(1) | 0\nInterferometer(U) | [0, 1]\nRgate({x}) | 1"
    )
    kernel = CVKernel(circuit, {"t": angle}, backend=backend)
    assert_gradient(kernel, lambda t: np.exp(-2 * np.sin(t) ** 2 * (1 - np.cos(GAPS))))


@pytest.mark.parametrize("variance", [1.0, 2.5])
def test_a_parameter_inside_a_covariance_has_a_gradient_at_the_edge_of_physics(variance):
    circuit = HEAD + "float array V =\n    {v}, 0\n    0, 1\n\nGaussian(V) | 0\nXgate({x}) | 0"
    kernel = CVKernel(circuit, {"v": variance})
    assert_gradient(kernel, lambda v: np.exp(-(GAPS**2) / (4 * v)) / np.sqrt(v))


@pytest.mark.parametrize("size", [1.0, 1e3, 1e7])
def test_column_scales_have_their_gradient_in_any_units(size, rng):
    rows, scales = size * rng.normal(size=(5, 2)), np.array([0.5, 0.9]) / size
    kernel = CVKernel("coherent", column_scales=scales, trainable="column_scales")
    gram, gradient = kernel(rows, eval_gradient=True)
    expected = -2 * scales * (rows[:, None] - rows) ** 2 * gram[..., None]
    np.testing.assert_allclose(gradient / size, expected / size, rtol=0, atol=1e-6)


def test_a_sampled_kernel_has_the_gradient_of_its_expectation():
    kernel = CVKernel(params={"r": 0.4}, readout="counts", shots=10)
    expected = squeezing_phase(0.4 + 1e-30j).imag / 1e-30
    np.testing.assert_allclose(kernel(X, eval_gradient=True)[1][..., 0], expected, atol=1e-6)


def test_gradients_have_the_shape_of_the_matrix_and_leave_the_kernel_alone():
    kernel = CVKernel("single_photon")
    assert kernel(X, X[:2], eval_gradient=True)[1].shape == (3, 2, 2)
    assert kernel(X[:0], eval_gradient=True)[1].shape == (0, 0, 2)
    assert kernel == CVKernel("single_photon")
    assert CVKernel(trainable=[])(X, eval_gradient=True)[1].shape == (3, 3, 0)


@pytest.mark.parametrize("scale", [1.0, 0.7])
@pytest.mark.parametrize("scaled", ["scale", "column_scales"])
def test_data_far_from_zero_have_their_gradient(scale, scaled):
    rows = 1.7e9 + np.array([[-1.2], [0.1], [0.9], [1e6]])
    gaps = rows - rows.T
    value = scale if scaled == "scale" else [scale]
    kernel = CVKernel("coherent", trainable=[scaled]).set_params(**{scaled: value})
    expected = -2 * scale * gaps**2 * np.exp(-((scale * gaps) ** 2))
    for others, part in (None, slice(None)), (rows[1:], slice(1, None)):
        gradient = kernel(rows, others, eval_gradient=True)[1][..., 0]
        np.testing.assert_allclose(gradient, expected[:, part], rtol=0, atol=1e-6)


def test_differences_that_rounding_would_spoil_are_refused():
    with pytest.raises(RoundingError, match="Subtract each column's mean"):
        CVKernel("coherent", backend="sf.gaussian")(1.7e9 + X, eval_gradient=True)
