import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sf_cvkernel
from sf_cvkernel import CVKernel
from sf_cvkernel.errors import DataError, SettingsError
from sf_cvkernel.kernels import ProjectedKernel
from sf_cvkernel.learn import ColumnScaler, ScaledKernel

torch = pytest.importorskip("torch")
KernelModule = pytest.importorskip("sf_cvkernel.torch").KernelModule

KERNELS = {
    "Gaussian": CVKernel("displaced_squeezed", {"eta": 0.8}, column_scales=[0.8, 1.2]),
    "pair circuit": CVKernel("measurement_induced", trainable=["r"]),
    "photons": CVKernel("displaced_photon", {"eta": 0.8}, normalize=True),
    "Fock": CVKernel("kerr", tol=1e-11),
    "variant": ProjectedKernel(CVKernel("coherent")),
    "scaled": ScaledKernel(CVKernel(), ColumnScaler("robust").fit([[-2, -1], [0, 0], [1, 3]])),
    "nothing to train": CVKernel(trainable=[]),
}


def tensors(rng, *counts):
    return [torch.tensor(rng.uniform(-1, 1, (count, 2)), requires_grad=True) for count in counts]


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("counts", [(3,), (2, 3)])
def test_gradcheck_passes_by_the_parameters_and_the_rows(name, counts, rng):
    module = KernelModule(KERNELS[name])

    def gram(theta, *rows):
        return torch.func.functional_call(module, {"theta": theta}, rows)

    inputs = (module.theta.detach().clone().requires_grad_(), *tensors(rng, *counts))
    assert torch.autograd.gradcheck(gram, inputs, eps=1e-5, fast_mode=True)


@pytest.mark.parametrize("second", [lambda hidden: hidden, torch.clone])
def test_a_network_gets_the_gradients_of_the_closed_form(second, rng):
    network, module = torch.nn.Linear(2, 3), KernelModule(CVKernel("coherent", {"scale": 0.7}))
    hidden = network(tensors(rng, 5)[0].float())
    weights = torch.tensor(rng.normal(size=(5, 5)), dtype=torch.float32)
    ours = module(hidden, second(hidden))
    closed = torch.exp(-(module.theta**2) * ((hidden[:, None] - hidden) ** 2).sum(axis=2))
    assert ours.dtype == torch.float32
    for parameter in (network.weight, module.theta):
        (found,), (expected,) = (
            torch.autograd.grad((weights * gram).sum(), parameter, retain_graph=True)
            for gram in (ours, closed)
        )
        assert_allclose(found, expected, atol=1e-5)  # The network is in single precision.


def test_an_optimiser_stays_within_the_bounds_and_leaves_the_given_kernel_alone():
    kernel = CVKernel("displaced_squeezed", {"eta": 0.9}, trainable=["eta"])
    module = KernelModule(kernel)
    optimiser = torch.optim.SGD(module.parameters(), lr=10)
    for _ in range(3):
        optimiser.zero_grad()
        (-module([[0.3, 0.3]]).sum()).backward()  # The purity, which no loss maximises.
        optimiser.step()
    assert module.kernel.params == {"eta": 1.0}
    assert module([[0.3, 0.3]]).item() == pytest.approx(1)
    assert kernel.params == {"eta": 0.9}


def test_the_manuals_example_trains_the_circuit():
    page = (Path(__file__).parents[2] / "docs/training.md").read_text("utf-8")
    X = np.random.default_rng(0).uniform(-1, 1, (150, 6))
    namespace = {"X": X, "y": X[:, 0] > 0}
    torch.manual_seed(0)
    exec(re.search(r"```py\n(.*?)```", page, re.DOTALL)[1], namespace)
    assert (namespace["model"][2].kernel.theta != CVKernel("entangled").theta).any()


def test_a_state_dict_carries_the_trained_values():
    module = KernelModule("coherent")
    module.load_state_dict(KernelModule(CVKernel("coherent", {"scale": 0.5})).state_dict())
    with torch.no_grad():
        assert module(torch.tensor([[0]]), np.array([[2]])).item() == pytest.approx(np.exp(-1))


def test_bad_input_gets_our_errors():
    with pytest.raises(SettingsError, match="needs a CVKernel"):
        KernelModule(2 * CVKernel())
    with pytest.raises(DataError, match="row 1, column 0"):
        KernelModule("coherent")(torch.tensor([[0.0], [torch.nan]]))


def test_nothing_else_imports_torch():
    package = Path(sf_cvkernel.__file__).parent
    importing = re.compile(r"^\s*(import torch|from (\.*)torch\b)", re.MULTILINE)
    files = [path for path in package.rglob("*.py") if importing.search(path.read_text("utf-8"))]
    assert files == [package / "torch.py"]
