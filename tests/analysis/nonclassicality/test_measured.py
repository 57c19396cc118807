import numpy as np
import pytest
from homodyne_records import Source, displaced, even, photon, squeezed

from sf_cvkernel import CVKernel
from sf_cvkernel.analysis import NoWitness, witness
from sf_cvkernel.errors import DataError, SettingsError
from sf_cvkernel.lab import MeasuredKernel
from sf_cvkernel.readouts import tomography

STEPS = np.linspace(0, 3, 11)
X, S = STEPS[:, None], STEPS**2


def photon_witness(eta, s):
    return s * np.exp(-s) * (2 * eta - 4 * eta**2 + eta**2 * s)


def measured(state, rng, shots=20_000, efficiency=1.0):
    return tomography(Source(state, even(12), efficiency).groups(rng, shots), efficiency=efficiency)


def counted(values, shots, rng):
    shares = rng.binomial(shots, values) / shots
    return MeasuredKernel(shares, np.sqrt(shares * (1 - shares) / shots), 0, 3)


@pytest.mark.parametrize("efficiency", [1, 0.85])
def test_one_measured_photon_meets_ghobadis_formula(efficiency, rng):
    found = witness(measured(photon(0.9), rng, 60_000, efficiency), [[0]], X)
    assert np.all(np.abs(found.values - photon_witness(0.9, S)) < 4 * found.standard_error + 1e-6)
    assert found.purity == pytest.approx(0.82, abs=0.04)
    assert found.is_nonclassical


def test_measured_squeezing_is_detected_along_its_narrow_axis_only(rng):
    found = witness(measured(squeezed(0.5), rng), [[0, 0]], [[0.6, 0], [0, 0.6]])
    assert found.detected.tolist() == [[True, False]]


def test_measured_states_are_compared_at_their_own_means(rng):
    found = witness([measured(displaced(photon(), alpha), rng) for alpha in (0, 0.7j)])
    assert abs(found.values[0, 1] - photon_witness(1, 0.49)) < 4 * found.standard_error[0, 1]
    assert repr(found).startswith("nonclassical in 2 of 4 entries")


def test_unlike_classical_states_are_not_taken_for_copies_of_one_probe(rng):
    def mixture(alpha):
        return (displaced(photon(0), alpha) + displaced(photon(0), -alpha)) / 2

    states = [mixture(0.8), displaced(mixture(0.8j), 0.2), photon(0)]
    assert not witness([measured(state, rng) for state in states], false_alarm=0.01).is_nonclassical


def test_measured_coherent_states_are_flagged_less_often_than_asked(rng):
    source = Source(displaced(photon(0), 0.5), even(12))
    states = [tomography(source.groups(rng, 1200)) for _ in range(40)]
    assert sum(witness(s, [[0]], [[0.8]], false_alarm=0.1).is_nonclassical for s in states) <= 4


def test_a_measured_kernel_takes_its_purity_from_its_own_diagonal(rng):
    lossy = np.exp(-S) * 0.68 + photon_witness(0.8, S)
    found = witness(counted(lossy, 100_000, rng), X[:1], X, encoding="single_photon")
    assert np.all(np.abs(found.values - photon_witness(0.8, S)) < 4 * found.standard_error)
    assert found.is_nonclassical
    # This thermal probe lies below the bound of the pure photon that it was meant to be.
    thermal = counted(np.exp(-S / 2) / 2, 100_000, rng)
    assert not witness(thermal, X, encoding="single_photon").is_nonclassical


def test_counts_of_zero_and_rows_between_lattice_points_raise_no_alarm(rng):
    rows = rng.uniform(0, 3, (12, 2))
    for shots in (30, 1000, 10**9):
        kernel = counted(np.exp(-S), shots, rng)
        assert not witness(kernel, rows, encoding="coherent", false_alarm=0.01).is_nonclassical


def test_a_measured_kernel_is_refused_where_its_bound_is_unknown():
    kernel = MeasuredKernel.from_kernel(CVKernel())
    with pytest.raises(NoWitness, match="more than displace"):
        witness(kernel, [[0], [1]], encoding="squeezing_phase")
    with pytest.raises(SettingsError, match="encoding="):
        witness(kernel, [[0], [1]])
    with pytest.raises(DataError, match="precision is unknown"):
        witness(MeasuredKernel([1, 0], [0, 0], 0, 3), [[0], [3]], encoding="coherent")


def test_a_short_vacuum_record_does_not_make_coherent_light_look_squeezed(rng):
    record = Source(displaced(photon(0), 0.5), even(12)).groups(rng, 30_000)
    vacuum = rng.normal(size=200)
    vacuum = 1.1 * (vacuum - vacuum.mean()) / vacuum.std()  # Two standard errors too wide.
    found = witness(tomography(record, vacuum=vacuum), [[0]], [[1]], false_alarm=0.01)
    assert -3 < found.values / found.standard_error < -1.5
    assert not found.is_nonclassical
