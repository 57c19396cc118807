import numba
import numpy as np

from sf_cvkernel import CVKernel
from sf_cvkernel.compiling import compiled


def test_the_vector_exponential_is_right_to_rounding_over_its_whole_range():
    distances = np.sqrt(np.r_[0, np.geomspace(1e-18, 707, 5000)])[None]
    found = CVKernel("coherent")([[0.0]], distances.T)
    assert np.all(np.abs(found / np.exp(-(distances**2)) - 1) <= 1e-15 * (1 + distances**2))


def test_an_exponential_that_underflows_is_zero():
    for circuit in ("coherent", "single_photon", "Sgate(0.3, {x}) | 0\nDgate({x}) | 0"):
        assert not CVKernel(circuit)([[0.0]], [[50.0], [1e10], [1e140]]).any()


def test_loops_compile_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", _read_only)
    assert compiled(lambda x: x + 1)(1) == 2


def _read_only(locator):
    raise PermissionError
