import numpy as np
import pytest

from sf_cvkernel import load_circuit, sf
from sf_cvkernel.analysis import wigner_function
from sf_cvkernel.errors import DataError, SettingsError


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("kerr", {"x": 2.0}),
        ("cat", {"x": 0.7}),
        ("displaced_photon", {"x0": 0.3, "x1": -0.6}),
    ],
)
def test_number_basis_states_match_the_stock_fock_backend(name, row):
    q, p, values = wigner_function(name, list(row.values()), points=21)
    engine = sf.Engine("fock", backend_options={"cutoff_dim": 30})
    state = engine.run(load_circuit(name).bind(**row).to_program()).state
    np.testing.assert_allclose(values, state.wigner(0, q, p), atol=1e-6)


def test_one_mode_of_an_entangled_state_matches_the_stock_gaussian_backend():
    row = {"x0": 0.3, "x1": -0.6, "x2": 1.0, "x3": 0.2}
    q, p, values = wigner_function("entangled", list(row.values()), mode=2, points=21)
    state = sf.Engine("gaussian").run(load_circuit("entangled").bind(**row).to_program()).state
    np.testing.assert_allclose(values, state.wigner(2, q, p), atol=1e-12)


def test_the_window_follows_a_photon_far_from_the_origin():
    q, p, values = wigner_function("single_photon", 7.0)
    squares = (q - 14) ** 2 + p[:, None] ** 2
    np.testing.assert_allclose(values, (squares - 1) * np.exp(-squares / 2) / 2 / np.pi, atol=1e-6)
    assert values.sum() * (q[1] - q[0]) ** 2 == pytest.approx(1, abs=1e-3)


def test_a_pair_circuits_state_overlaps_the_vacuum_by_the_kernel():
    q, p, values = wigner_function("measurement_induced", np.pi + 0.1, other=0.1)
    vacuum = 2 * np.exp(-(q**2 + p[:, None] ** 2) / 2)
    assert (values * vacuum).sum() * (q[1] - q[0]) ** 2 == pytest.approx(0.272036, abs=1e-6)


def test_a_measured_mode_or_a_whole_row_of_a_column_circuit_is_refused():
    with pytest.raises(SettingsError, match=r"unmeasured \[0\]"):
        wigner_function("photon_subtracted", 0.1, mode=1)
    with pytest.raises(DataError, match="one column"):
        wigner_function("cat", [0.1, 0.2])
