import numpy as np
import pytest

from sf_cvkernel import CVKernel
from sf_cvkernel.backends import cache
from sf_cvkernel.backends.fock import FockBackend


def test_each_unconnected_group_gets_its_own_method(rng):
    parts = ["Sgate(3, {x}) | 0", "Fock(1) | 1\nDgate(30*{x}) | 1", "Dgate(1) | 2\nKgate({x}) | 2"]
    kernel, X = CVKernel("\n".join(parts)), rng.normal(size=(5, 2)) / 30
    found = kernel.explain(X)
    assert [(group.modes, group.backend) for group in found.groups] == [
        ((0,), "gaussian"),
        ((1,), "photons"),
        ((2,), "fock"),
    ]
    assert found.cutoff > 10
    assert found.error_bound == 1e-6
    assert "<circuit>:5: Kgate" in str(found)
    np.testing.assert_allclose(
        kernel(X), np.prod([CVKernel(p)(X) for p in parts], axis=0), atol=1e-6
    )


def test_the_choice_between_photons_and_fock_follows_the_cost(rng):
    text = "Fock(4) | 0\nFock(4) | 1\nBSgate({x0}, 0) | [0, 1]\nSgate(0.05) | 0\nRgate({x1}) | 0"
    kernel, X = CVKernel(text), rng.normal(size=(2000, 2))
    assert kernel.explain(X[:5]).method == "photons"
    assert kernel.explain(X).method == "fock"
    assert CVKernel("displaced_fock").explain(30 * X).method == "photons"
    np.testing.assert_allclose(kernel(X)[:5, :5], kernel(X[:5]), atol=1e-9)


@pytest.fixture
def simulated(monkeypatch):
    sizes, original = [], FockBackend.simulate

    def counting(self, network, batch, accuracy):
        sizes.append(batch.size)
        return original(self, network, batch, accuracy)

    cache.clear()
    monkeypatch.setattr(FockBackend, "simulate", counting)
    return sizes


def test_costly_states_are_simulated_once(rng, simulated):
    X = rng.normal(size=(30, 1))
    first = CVKernel("kerr")(X[:20])
    mixed = CVKernel("kerr")(X[::-1], X[:20])
    assert simulated == [20, 10]
    np.testing.assert_allclose(mixed[::-1][:20], first, atol=1e-12)


def test_rows_from_several_cached_batches_come_back_in_their_order(rng, simulated):
    X, order = rng.normal(size=(12, 1)), rng.integers(12, size=40)
    CVKernel("kerr")(X[:4], X[4:8])
    gram = CVKernel("kerr")(X[order])
    assert simulated == [4, 4, len({*order} - {*range(8)})]
    cache.clear()
    np.testing.assert_allclose(gram, CVKernel("kerr")(X)[np.ix_(order, order)], atol=1e-6)


def test_cached_states_never_serve_other_parameters_or_changed_data(rng, simulated):
    kernel, X = CVKernel("kerr"), rng.normal(size=(5, 1))
    first = kernel(X)
    X *= 2
    np.testing.assert_allclose(kernel.set_params(scale=0.15)(X), first, atol=1e-12)
    assert not np.allclose(kernel.set_params(scale=0.3)(X), first)


def test_the_cache_is_bounded(rng, simulated, monkeypatch):
    monkeypatch.setattr(cache, "CAPACITY", 15_000)
    first, second = rng.normal(size=(2, 20, 1))
    for X in (first, first, second, first):
        CVKernel("kerr")(X)
    assert simulated == [20, 20, 20]
