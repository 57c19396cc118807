import re

import numpy as np
import pytest
from references import Dense, differences, measurement_induced, mixture_gram, squeezing_phase
from scipy.stats import poisson

from sf_cvkernel import CVKernel, db_to_r, limits, load_circuit, sf
from sf_cvkernel.backends.fock.spectra import multiples
from sf_cvkernel.errors import CircuitError, CutoffError, LimitError

ops = sf.ops
ANGLES = np.array([[-1.5], [0.0], [0.1], [1.6]])
DELTA = differences(ANGLES)[..., 0]


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-6)


def test_strong_squeezing_needs_no_cutoff():
    kernel = CVKernel("squeezing_phase", {"r": 1.5}, backend="fock")
    assert_close(kernel(ANGLES), squeezing_phase(DELTA, 1.5))


def test_a_bright_coherent_state_needs_no_cutoff():
    kernel = CVKernel("Dgate(5, 0.2*{x}) | 0", backend="fock")
    assert_close(kernel(ANGLES), np.exp(-50 * (1 - np.cos(0.2 * DELTA))))


def test_the_paper_circuits_run_at_the_papers_settings():
    direct, induced = (
        CVKernel(name, backend="fock")(ANGLES)
        for name in ("squeezing_phase_direct", "measurement_induced")
    )
    assert_close(direct, squeezing_phase(DELTA, db_to_r(8)))
    assert_close(induced, measurement_induced(DELTA, db_to_r(8)))


@pytest.mark.parametrize("rows", [5, 700])
def test_kerr_on_a_coherent_state_is_a_poisson_sum(rng, rows):
    X, n = rng.normal(size=(rows, 1)), np.arange(50)
    waves = np.exp(0.3j * X * n**2) * np.sqrt(poisson.pmf(n, 4))
    assert_close(CVKernel("kerr", {"a": 2})(X), np.abs(waves @ waves.conj().T) ** 2)


def test_a_state_that_is_large_only_in_mid_circuit_is_right():
    text = "Dgate(6) | 0\nKgate(2*pi) | 0\nDgate({x} - 6) | 0"
    assert_close(CVKernel(text)(ANGLES), np.exp(-(DELTA**2)))
    with pytest.raises(CutoffError):
        CVKernel(text, cutoff=30)(ANGLES)


def test_new_rows_get_the_levels_that_they_need(rng):
    kernel = CVKernel("coherent", backend="fock")
    X, Y = rng.normal(size=(300, 1)), np.linspace([-12], [12], 400)
    kernel(X)
    assert_close(kernel(Y, X), np.exp(-(differences(Y, X)[..., 0] ** 2)))


@pytest.mark.parametrize("tol", [1e-3, 1e-6, 1e-10])
def test_the_error_stays_under_tol_over_many_columns(rng, tol):
    X = rng.normal(size=(600, 6)) / 3
    found = CVKernel("squeezing_phase", backend="fock", tol=tol)(X)
    assert np.abs(found - squeezing_phase(differences(X), db_to_r(8)).prod(axis=-1)).max() < tol


@pytest.mark.parametrize("backend", ["fock", "sf.fock"])
def test_a_low_cutoff_is_an_error_that_names_one_that_works(backend):
    kernel = CVKernel("squeezing_phase", {"r": 1.0}, backend=backend, cutoff=10)
    with pytest.raises(CutoffError, match=r"cutoff=10 loses .*% of the state for row") as caught:
        kernel(ANGLES)
    enough = int(re.search(r"(\d+) is enough", str(caught.value))[1])
    assert_close(kernel.set_params(cutoff=enough)(ANGLES), squeezing_phase(DELTA, 1.0))


def test_the_files_target_sets_the_backend_and_cutoff():
    text = "target fock (cutoff_dim=5)\nDgate({x}) | 0"
    with pytest.raises(CutoffError, match="cutoff=5"):
        CVKernel(text)(ANGLES)
    assert CVKernel(text, backend="auto").explain(ANGLES).method == "gaussian"


@pytest.mark.parametrize(
    "text",
    [
        "Dgate(100*{x}) | 0\nKgate({x}) | 0",
        "for int k in 0:12\n  Dgate(3, {x}) | k\nfor int k in 0:11\n  CKgate({x}) | [k, k + 1]",
    ],
    ids=["levels", "modes"],
)
def test_a_state_that_cannot_fit_is_refused(text):
    with pytest.raises(LimitError, match=r"<circuit>:\d.*limit"):
        CVKernel(text, backend="fock")(ANGLES)


def stock_kets(prepare, cutoff):
    """The prepared state, displaced by each of `ANGLES` in a plain simulation."""
    program = sf.Program(1)
    with program.context as q:
        prepare | q[0]
    dense = Dense(1, cutoff)
    ket = sf.Engine("fock", backend_options={"cutoff_dim": cutoff}).run(program).state.ket()
    return [dense.kraus("Dgate", 0.3 * x, 1.0)[0](ket[:, None]) for (x,) in ANGLES]


@pytest.mark.parametrize(
    ("line", "prepare"),
    [
        ("Catstate(1.5, 0.4, 1)", ops.Catstate(1.5, 0.4, 1)),
        ("Catstate(-0.8, 0, 0.3)", ops.Catstate(-0.8, 0, 0.3)),
        ("GKP([1, 0.7], 0.3)", ops.GKP([1, 0.7], 0.3)),
    ],
    ids=["odd cat", "cat", "gkp"],
)
@pytest.mark.parametrize("backend", ["fock", "sf.bosonic", "sf.fock"])
def test_cat_and_gkp_states_match_stock_kets(line, prepare, backend):
    kernel = CVKernel(f"{line} | 0\nDgate(0.3*{{x}}, 1) | 0", backend=backend)
    assert_close(kernel(ANGLES), mixture_gram(stock_kets(prepare, 70)))


@pytest.mark.parametrize("backend", ["fock", "sf.fock"])
def test_kets_and_density_matrices_keep_their_order_of_modes(rng, backend):
    kets = rng.normal(size=(2, 3, 3)) + 1j * rng.normal(size=(2, 3, 3))
    kets /= np.linalg.norm(kets, axis=(1, 2), keepdims=True)
    density = np.einsum("kac,kbd->abcd", kets, kets.conj()) / 2
    for prepare, parts in (
        (ops.Ket(kets[0]), kets[:1]),
        (ops.DensityMatrix(density), kets / 2**0.5),
    ):
        program = sf.Program(2)
        with program.context as q:
            prepare | (q[1], q[0])
            ops.Kgate(program.params("x")) | q[0]
        evolved = [(parts * np.exp(1j * x * np.arange(3) ** 2)).reshape(-1, 9).T for (x,) in ANGLES]
        kernel = CVKernel(program, backend=backend)
        assert_close(kernel(ANGLES), mixture_gram(evolved))
        assert_close(CVKernel(kernel.loaded_circuit.to_blackbird())(ANGLES), mixture_gram(evolved))


@pytest.mark.parametrize(("backend", "tap"), [("fock", 0.05), ("fock", 1e-8), ("sf.fock", 0.05)])
def test_subtracting_a_photon_leaves_a_squeezed_photon(backend, tap):
    r = np.arctanh((1 - tap) * np.tanh(0.3))
    kernel = CVKernel("photon_subtracted", {"r": 0.3, "tap": tap}, backend=backend)
    assert_close(kernel(ANGLES), squeezing_phase(DELTA, r) ** 3)


def test_a_click_heralds_a_mixture_of_photon_numbers():
    kernel = CVKernel("S2gate(0.4) | [0, 1]\nMeasureThreshold(select=1) | 1\nDgate({x}) | 0")
    ratio, n = np.tanh(0.4) ** 2, np.arange(60)
    kets = np.diag(np.sqrt((1 - ratio) * ratio ** (n - 1.0) * (n > 0)))
    expected = mixture_gram([Dense(1, 60).kraus("Dgate", x)[0](kets) for (x,) in ANGLES])
    assert_close(kernel(ANGLES), expected)


@pytest.mark.parametrize("select", ["Homodyne(0.3, select=0.8)", "Heterodyne(select=0.2-0.5j)"])
def test_gaussian_heralds_agree_with_the_gaussian_backend(select):
    text = f"Sgate(0.5, {{x}}) | 0\nDgate(0.3) | 0\nBSgate(0.6) | [0, 1]\nMeasure{select} | 1"
    assert_close(CVKernel(text, backend="fock")(ANGLES), CVKernel(text)(ANGLES))


def test_an_impossible_herald_names_its_line_and_row():
    kernel = CVKernel("Dgate({x}) | 0\nBSgate() | [0, 1]\nMeasureFock(select=1) | 1")
    with pytest.raises(CircuitError, match=r":3: MeasureFock .* never happens for row 1"):
        kernel(ANGLES)


def test_an_unselected_count_is_a_trace():
    counted = CVKernel("Fock(2) | 0\nDgate({x}) | 0\nBSgate(pi/6) | [0, 1]\nMeasureFock() | 1")
    lossy = CVKernel("Fock(2) | 0\nDgate({x}) | 0\nLossChannel(0.75) | 0", backend="fock")
    assert_close(counted(ANGLES), lossy(ANGLES))


def test_a_photon_passes_the_measurement_induced_gate_at_the_papers_settings():
    """The ancilla is prepared before the gate that uses it, and must still fold away."""
    gate = load_circuit("measurement_induced").to_blackbird()
    text = gate.replace("Squeezed(", "Fock(1) | 0\nSqueezed(")
    exact, folded = (CVKernel(text, backend=b)([[-1.5]], [[1.6]]) for b in ("photons", "fock"))
    assert_close(folded, exact)


def test_a_source_with_its_own_ancilla_folds_before_it_meets_a_photon():
    text = """Fock(1) | 0
        Squeezed(3) | 2
        BSgate(0.02) | [2, 1]
        MeasureP | 2
        Zgate(-0.07*q2) | 1
        Rgate({x}) | 1
        BSgate(0.4) | [0, 1]"""
    assert_close(CVKernel(text, backend="fock")(ANGLES), CVKernel(text, backend="photons")(ANGLES))


@pytest.mark.parametrize("line", ["Rgate({x}) | 0", "BSgate({x}) | [0, 1]"])
def test_huge_angles_lose_no_digits(line):
    text, X = f"Coherent(1.5) | 0\n{line}", [[0.0], [1e13 + 0.1], [1e308]]
    assert_close(CVKernel(text, backend="fock")(X), CVKernel(text, backend="gaussian")(X))


@pytest.mark.parametrize("line", ["CXgate(1e300*{x}) | [0, 1]", "Dgate(1e200*{x}) | 0"])
def test_absurdly_strong_gates_are_refused(line):
    with pytest.raises(LimitError, match="Fock levels"):
        CVKernel(line, backend="fock")(ANGLES)


def test_a_few_large_states_are_refused_after_the_first(monkeypatch):
    monkeypatch.setattr(limits, "free_memory", lambda: 10**8)
    text = "for int k in 0:4\n  Dgate(1.5, {x}) | k\nfor int k in 0:3\n  CKgate({x}) | [k, k + 1]"
    with pytest.raises(LimitError, match="Simulating 60 states"):
        CVKernel(text, backend="fock")(np.linspace([0], [1], 60))


def test_phases_by_repeated_squaring_match_the_exponential(rng):
    counts, angles = np.array([-4095, -3, 0, 1, 2, 4095**2]), rng.uniform(-3, 3, 7)
    expected = np.exp(1j * np.outer(counts, angles))
    np.testing.assert_allclose(multiples(counts, angles), expected, rtol=0, atol=1e-7)
    np.testing.assert_allclose(np.abs(multiples(counts, angles)), 1, rtol=0, atol=1e-14)


def test_mixed_states_that_share_no_number_state_have_no_overlap():
    text = """Fock(1) | 1
        Coherent(1.5) | 0
        Thermal(0.3) | 2
        BSgate(0.4 + 0.1*{xj}, 0) | [0, 2]
        CKgate({xj}) | [0, 1]
        Dgate(-{xi}) | 0"""
    gram, pullback = CVKernel(text, backend="fock").vjp([[0.1], [0.6]])
    assert not gram.any()
    assert not pullback(np.ones((2, 2))).X.any()
    assert not CVKernel(text, backend="fock")([[0.1], [0.6]]).any()
