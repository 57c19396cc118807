"""A kind of state of one's own. Channels and detectors are tested beside ours."""

from dataclasses import dataclass

import numpy as np
import pytest

from sf_cvkernel import CVKernel
from sf_cvkernel.backends import Backend, Simulation, selection
from sf_cvkernel.errors import BackendError
from sf_cvkernel.kernels import ProjectedKernel, gram_array
from sf_cvkernel.states import States


@dataclass(frozen=True)
class CoherentStates(States):
    amplitudes: np.ndarray

    def __len__(self):
        return len(self.amplitudes)

    @property
    def nbytes(self):
        return self.amplitudes.nbytes

    def take(self, index):
        return CoherentStates(self.amplitudes[index])

    @classmethod
    def join(cls, batches):
        return cls(np.concatenate([batch.amplitudes for batch in batches]))

    def overlaps(self, other, tol):
        return lambda i, j: np.exp(-(np.abs(self.amplitudes[i, None] - other.amplitudes[j]) ** 2))


class Classical(Backend):
    """One mode that is only displaced."""

    name = "classical"
    primitives = ("displace",)

    def simulate(self, network, batch, accuracy):
        amplitudes = np.zeros(batch.size, complex)
        for gate in network.gates:
            q, p = batch.all(gate.args)
            amplitudes += (q + 1j * p) / 2
        return Simulation(CoherentStates(amplitudes))

    def cost(self, sides, pairs, accuracy):
        return 0.0


X = np.random.default_rng(0).normal(size=(7, 2))
RBF = np.exp(-np.square(X[:, None] - X).sum(axis=2))


def test_one_class_of_states_serves_every_route():
    kernel = CVKernel("coherent", backend=Classical())
    np.testing.assert_allclose(kernel(X), RBF)
    np.testing.assert_allclose(gram_array(kernel, X, tile=3).compute(), RBF)
    np.testing.assert_allclose(ProjectedKernel(kernel)(X), ProjectedKernel(CVKernel("coherent"))(X))

    pair = CVKernel("Dgate({xj}) | 0\nDgate(-{xi}) | 0", backend=Classical())
    np.testing.assert_allclose(pair(X), RBF)
    kernel.set_params(readout="counts", shots=10**9, random_state=0)
    np.testing.assert_allclose(kernel(X), RBF, atol=1e-3)


def test_its_gradients_come_from_differences():
    _, pullback = CVKernel("coherent", backend=Classical()).vjp(X)
    np.testing.assert_allclose(pullback(np.ones((7, 7))).theta, [np.sum(2 * RBF * np.log(RBF))])


def test_its_backend_refuses_other_gates():
    with pytest.raises(BackendError, match='Sgate cannot run on the backend "classical"'):
        CVKernel("squeezing_phase", backend=Classical())(X)


def test_auto_takes_it_where_it_is_cheapest(monkeypatch):
    monkeypatch.setattr(selection, "AUTO", [Classical(), *selection.AUTO])
    assert CVKernel("coherent").explain(X).method == "classical"
    assert CVKernel("squeezing_phase").explain(X).method == "gaussian"
