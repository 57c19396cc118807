import copy
import pickle

import blackbird
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from references import (
    Dense,
    gaussian_gram,
    measurement_induced,
    random_lines,
    stock_program,
)
from references import blackbird as text_of
from sklearn.base import clone

from sf_cvkernel import CVKernel, Engine, bundled_circuits, load_circuit, sf, vacuum_probability
from sf_cvkernel.errors import CircuitError, SettingsError

ops = sf.ops


def moments(program):
    state = sf.Engine("gaussian").run(program).state
    return np.vstack([state.means(), state.cov()])


def through_stock_text(circuit):
    return sf.io.to_program(blackbird.loads(circuit.to_blackbird()))


@pytest.mark.parametrize("name", bundled_circuits())
def test_a_template_reads_back_from_its_text_and_its_pickle(name):
    circuit = load_circuit(name)
    again = load_circuit(circuit.to_blackbird())
    assert again.defaults == circuit.defaults
    assert [(i.name, i.args, i.modes) for i in again.instructions] == [
        (i.name, i.args, i.modes) for i in circuit.instructions
    ]
    assert pickle.loads(pickle.dumps(circuit)) == circuit


@pytest.mark.parametrize("name", bundled_circuits())
def test_every_bound_bundled_circuit_runs_on_the_stock_tools(name, monkeypatch):
    # The stock Fock backend would compile afresh for each number of modes, and for mixed states.
    stock = sf.backends.fockbackend.circuit.Circuit
    for loop in ("_apply_two_mode_passive", "_apply_S2"):
        monkeypatch.setattr(stock, loop, staticmethod(getattr(stock, loop).py_func))
    circuit = load_circuit(name)
    small = {"modes": 2, "photons": 0}
    if "subtracted" in circuit.parameters:  # Its tap is the second mode.
        small = {"modes": 1, "subtracted": 1}
    circuit = circuit.bind(**{key: small[key] for key in small if key in circuit.parameters})
    data = [n for n in circuit.placeholders if n not in circuit.parameters]
    plain = circuit.bind(**{n: 0.1 * k + 0.2 for k, n in enumerate(data)})
    is_gaussian = CVKernel(name).template.network.is_gaussian
    for program in (plain.to_program(), through_stock_text(plain)):
        options = {} if is_gaussian else {"cutoff_dim": 2 if len(circuit.modes) > 2 else 6}
        engine = sf.Engine("gaussian" if is_gaussian else "fock", backend_options=options)
        assert engine.run(program).state.num_modes == len(circuit.modes)


@given(st.integers(0, 2**32))
def test_exported_circuits_give_the_state_of_the_same_stock_program(seed):
    rng = np.random.default_rng(seed)
    lines, row = random_lines(rng, 3, 8, loss=0.2), rng.uniform(-1, 1, 2)
    lines.append(("Rgate", [0.0], [2]))
    plain = load_circuit(text_of(lines)).bind(x0=row[0], x1=row[1])
    expected = moments(stock_program(lines, 3, row))
    np.testing.assert_allclose(moments(plain.to_program()), expected, atol=1e-10)
    np.testing.assert_allclose(moments(through_stock_text(plain)), expected, atol=1e-10)


@pytest.mark.parametrize(
    "line",
    [("BSgate", [0.7, 0.4], [1, 0]), ("MZgate", [0.0, 0.9], [0, 1]), ("CXgate", [0.2], [1, 0])],
    ids=lambda line: line[0],
)
def test_exports_avoid_the_faults_of_the_stock_fock_backend(line):
    lines = [("Dgate", [0.3, 0.2], [0]), ("Sgate", [0.1, 0.0], [1]), line]
    program = load_circuit(text_of(lines)).to_program()
    ket = sf.Engine("fock", backend_options={"cutoff_dim": 12}).run(program).state.ket()
    assert abs(np.vdot(ket, Dense(2, 12).run(lines, None))) == pytest.approx(1, abs=1e-6)


def test_exported_thermal_loss_heats_only_its_own_mode():
    program = load_circuit("ThermalLossChannel(0.5, 2) | 0\nRgate(1) | 1").to_program()
    np.testing.assert_allclose(moments(program)[1:], np.diag([3, 1, 3, 1]), atol=1e-12)


def test_the_exported_measurement_induced_gate_averages_to_the_kernel():
    np.random.seed(0)
    program = load_circuit("measurement_induced").bind(r=0.6, xi=0.1, xj=1.2).to_program()
    shots = [vacuum_probability(sf.Engine("gaussian").run(program).state) for _ in range(400)]
    error = np.std(shots) / np.sqrt(len(shots))
    assert 0 < error < 0.01
    assert abs(np.mean(shots) - measurement_induced(1.1, 0.6)) < 4 * error


def test_two_live_programs_keep_their_own_measured_values():
    template = load_circuit("MeasureHomodyne(0, select={v}) | 1\nXgate(2*q1) | 0")
    programs = [template.bind(v=value).to_program() for value in (0.5, -1.5)]
    assert [moments(program)[0, 0] for program in programs] == pytest.approx([1, -3])


def test_exporting_a_program_needs_the_data():
    with pytest.raises(SettingsError, match=r"no value for 'x'.*bind"):
        load_circuit("squeezing_phase").to_program()


GATES = [
    ops.Sgate(0.3, 0.5), ops.Dgate(0.3, 1), ops.Pgate(0.4), ops.Fouriergate(), ops.Xgate(0.2),
    ops.BSgate(0.3, 0.5), ops.MZgate(0.3, 0.5), ops.sMZgate(0.3, 0.5), ops.S2gate(0.3, 0.5),
    ops.CXgate(0.3), ops.CZgate(0.3),
]  # fmt: skip


@pytest.mark.parametrize("gate", GATES, ids=lambda gate: type(gate).__name__)
def test_a_dagger_undoes_its_gate(gate):
    program = sf.Program(2)
    with program.context as q:
        ops.DisplacedSqueezed(0.4, 0.3, 0.2, 1.0) | q[0]
        gate | q[: gate.ns]
        gate.H | q[: gate.ns]
    expected = moments(
        stock_program([("DisplacedSqueezed", [0.4, 0.3, 0.2, 1.0], [0])], gate.ns, None)
    )
    np.testing.assert_allclose(
        moments(through_stock_text(load_circuit(program))), expected, atol=1e-12
    )


def test_a_program_with_feedforward_makes_a_kernel_that_can_be_copied(rng):
    program = sf.Program(2)
    x, gain = program.params("x", "gain")
    with program.context as q:
        ops.Dgate(sf.math.sin(x)) | q[1]
        ops.MeasureX | q[1]
        ops.Xgate(gain * q[1].par) | q[0]
    kernel = CVKernel(program, params={"gain": 0.5})
    X = rng.normal(size=(4, 1))
    expected = gaussian_gram([(np.array([np.sin(x), 0]), np.diag([1.25, 1])) for (x,) in X])
    for twin in (kernel, clone(kernel), copy.deepcopy(kernel), pickle.loads(pickle.dumps(kernel))):
        np.testing.assert_allclose(twin(X), expected, atol=1e-12)


def test_a_stock_blackbird_program_is_a_circuit(rng):
    text = "name a\nversion 1.0\ntype kernel (r=0.4)\nSgate({r}, 2*{x}) | 1\nBSgate() | [0, 1]\n"
    text += "MeasureP | 1\nZgate(0.5*q1) | 0\n"
    X = rng.normal(size=(4, 2))
    np.testing.assert_allclose(CVKernel(blackbird.loads(text))(X), CVKernel(text)(X), atol=1e-14)


def test_other_objects_are_refused():
    with pytest.raises(CircuitError, match="but got int"):
        load_circuit(3)


@pytest.mark.parametrize("readout_first", [False, True])
def test_a_deleted_mode_leaves_the_closing_detector_as_the_readout(readout_first):
    program = sf.Program(2)
    with program.context as q:
        ops.Dgate(program.params("xi") - program.params("xj")) | q[0]
        ops.BSgate(0.5) | q
        if not readout_first:
            ops.Del | q[1]
        ops.MeasureFock(select=1) | q[0]
        ops.Del | (q if readout_first else q[0])
    mean_photons = (0.8 * np.cos(0.5)) ** 2
    for circuit in (program, load_circuit(program).to_blackbird()):
        found = CVKernel(circuit)([[0.1]], [[0.9]])
        assert found.item() == pytest.approx(mean_photons * np.exp(-mean_photons))


@pytest.mark.parametrize(
    "line",
    [
        "float array S =\n  2, 0\n  0, 0.5\nGgate(S, [1, 2]) | 1",
        "float array A =\n  1\nBipartiteGraphEmbed(A) | [0, 1]",
        "float array A =\n  1, 0\n  0, 1\nGraphEmbed(A) | [1, 0]",
        "float array V =\n  2, 0\n  0, 0.5\nDgate(1) | 1\nGaussian(V, [1, 2]) | 1",
        "name MeasureMe\nS2gate(0.3) | [0, 1]\nDel | 1",
    ],
    ids=["Ggate", "edges", "identity graph", "squeezed in p", "Del"],
)
def test_exports_of_what_stock_lacks_or_gets_wrong_give_our_state(line):
    circuit = load_circuit(f"{line}\nBSgate(0.3) | [0, 1]")
    ours = Engine("gaussian").run(circuit).state
    for program in (circuit.to_program(), through_stock_text(circuit)):
        np.testing.assert_allclose(moments(program), [ours.means(), *ours.cov()], atol=1e-12)


def test_an_exported_displacement_follows_a_heterodyne_outcome():
    circuit = load_circuit("MeasureHD(select=0.1-0.2j) | 1\nDgate(2*q1, pi/2) | 0")
    assert moments(circuit.to_program())[0, ::2] == pytest.approx([0.8, 0.4])
    with pytest.raises(CircuitError, match="Use to_program"):
        circuit.to_blackbird()


def photon_means(program, cutoff):
    state = sf.Engine("fock", backend_options={"cutoff_dim": cutoff}).run(program).state
    return [state.mean_photon(mode)[0] for mode in range(state.num_modes)]


@pytest.mark.parametrize(
    ("text", "expected", "has_text"),
    [
        ("Ket([0.6, 0.8j]) | 0", [0.64], True),
        ("Ket([0, 0.6, 0.8, 0]) | [1, 0]", [0.36, 0.64], True),
        ("float array R =\n  0.3, 0\n  0, 0.7\nDensityMatrix(R) | 0", [0.7], True),
        ("Ket([0, 0.6, 0, 0, 0.8, 0, 0, 0]) | [0, 1, 2]", [0.64, 0, 0.36], False),
        (
            "float array R =\n  0, 0, 0, 0\n  0, 0.3, 0, 0\n  0, 0, 0.7, 0\n  0, 0, 0, 0\n"
            "DensityMatrix(R) | [0, 1]",
            [0.7, 0.3],
            False,
        ),
    ],
    ids=["ket", "two-mode ket", "density", "three-mode ket", "two-mode density"],
)
def test_exported_number_basis_states_are_the_same_states(text, expected, has_text):
    circuit = load_circuit(text)
    assert photon_means(circuit.to_program(), cutoff=4) == pytest.approx(expected)
    if has_text:
        assert photon_means(through_stock_text(circuit), cutoff=2) == pytest.approx(expected)
    else:
        with pytest.raises(CircuitError, match="Use to_program"):
            circuit.to_blackbird()


def test_an_exported_transform_on_descending_modes_is_right_on_the_stock_fock_backend():
    rows = "0.6, -0.8, 0, 0\n  0.8, 0.6, 0, 0\n  0, 0, 0.6, -0.8\n  0, 0, 0.8, 0.6"
    text = f"float array S =\n  {rows}\nDgate(0.3) | 0\nDgate(0.1) | 1\n"
    program = load_circuit(text + "GaussianTransform(S) | [1, 0]").to_program()
    assert photon_means(program, cutoff=8) == pytest.approx([0.26**2, 0.18**2], abs=1e-8)


def test_text_that_strawberry_fields_writes_is_read():
    program = sf.Program(3)
    with program.context as q:
        ops.Fouriergate() | q[0]
        ops.Del | q[1:]
    written = sf.io.to_blackbird(program)
    for circuit in (written, written.serialize()):
        lines = load_circuit(circuit).instructions
        assert [(line.name, line.modes) for line in lines] == [
            ("Fouriergate", (0,)),
            ("Del", (1, 2)),
        ]


@pytest.mark.parametrize("hbar", [1, 3.5])
def test_a_program_means_the_same_light_at_any_hbar(hbar, monkeypatch):
    circuit = load_circuit(
        "Gaussian([[3, 0], [0, 1]], r=[1, 0.5]) | 0\nXgate(1) | 0\nZgate(0.5) | 1\n"
        "S2gate(0.4) | [0, 1]\nMeasureHomodyne(0, select=0.7) | 1\nDgate(0.3*q1) | 0"
    )

    def photons():
        return sf.Engine("gaussian").run(circuit.to_program()).state.mean_photon(0)

    expected = photons()
    monkeypatch.setattr(sf, "hbar", hbar)
    np.testing.assert_allclose(photons(), expected, atol=5e-3)  # Stock homodyne adds some noise.
    plain = load_circuit("Xgate(1) | 0\nVgate(0.1) | 0")
    again = load_circuit(plain.to_program())
    assert [line.args[0] for line in again.instructions] == pytest.approx([1, 0.1])


def test_a_programs_kernel_is_that_of_the_states_that_a_stock_engine_makes(monkeypatch):
    monkeypatch.setattr(sf, "hbar", 1)
    program = sf.Program(1)
    with program.context as q:
        ops.Xgate(program.params("x")) | q[0]
    state = sf.Engine("gaussian").run(program, args={"x": 1.0}).state
    assert CVKernel(program)([[0.0]], [[1.0]]).item() == pytest.approx(state.fidelity_vacuum())


@pytest.mark.parametrize("line", ["Photon(0.9) | 0", "Photon(g2=0.02) | 0", "PhaseNoise(0.1) | 0"])
def test_noise_that_strawberry_fields_lacks_is_not_exported(line):
    for export in (load_circuit(line).to_program, load_circuit(line).to_blackbird):
        with pytest.raises(CircuitError, match=r":1: Ph\w+ cannot be exported: .* has no"):
            export()
    assert "Fock(1) | 0" in load_circuit("Photon() | 0").to_blackbird()
