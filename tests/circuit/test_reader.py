from concurrent.futures import ThreadPoolExecutor

import blackbird
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sf_cvkernel import CVKernel, bundled_circuits, limits, load_circuit
from sf_cvkernel.errors import CircuitError, CVKernelError, LimitError, SettingsError

HEADER = "name test\nversion 1.0\n"


def calls(text, **values):
    circuit = load_circuit(text).bind(**values)
    return [(line.name, line.args, line.modes) for line in circuit.instructions]


def angle(expression, **values):
    return calls(f"Rgate({expression}) | 0", **values)[0][1][0]


@pytest.mark.parametrize(
    "name",
    [
        "sqrt",
        "exp",
        "log",
        "sin",
        "cos",
        "tan",
        "sinh",
        "cosh",
        "tanh",
        "arcsin",
        "arccos",
        "arctan",
        "arcsinh",
        "arccosh",
        "arctanh",
    ],
)
def test_every_function_applies_to_a_placeholder(name):
    x = 1.3 if name == "arccosh" else 0.3
    assert angle(f"{name}({{x}})", x=x) == getattr(np, name)(x)


arithmetic = st.recursive(
    st.sampled_from(["2", "0.5", "1e-1", "pi", "a", "3.25"]),
    lambda inner: (
        st.tuples(inner, st.sampled_from([" + ", " - ", "*", "/"]), inner).map("".join)
        | st.tuples(st.sampled_from(["sin({})", "({})**2", "(-({}))", "({})"]), inner).map(
            lambda pair: pair[0].format(pair[1])
        )
    ),
    max_leaves=8,
)


@settings(max_examples=60)
@given(arithmetic)
def test_arithmetic_agrees_with_stock_blackbird(expression):
    text = f"{HEADER}float a = 0.7\nRgate({expression}) | 0\n"
    with np.errstate(all="ignore"):
        expected = blackbird.loads(text).operations[0]["args"][0]
    if np.isfinite(expected):
        assert calls(text)[0][1][0] == pytest.approx(expected, rel=1e-12, abs=1e-12)
    else:
        with pytest.raises(CircuitError, match="finite"):
            load_circuit(text)


def test_variables_arrays_loops_and_keywords_agree_with_stock_blackbird():
    text = HEADER + (
        "int m = 1\nfloat array A[2, 2] =\n    0.1, 0.2\n    0.3, 0.4\n\n"
        "for int i in 0:4:2\n    Sgate(A[i + m], phi=i/2) | i + 1\n"
        "for float t in [0.5, 0.25]\n    BSgate(t, 0) | (m, 3)\n"
    )
    expected = [
        (op["op"], (*op["args"], *op["kwargs"].values()), tuple(op["modes"]))
        for op in blackbird.loads(text).operations
    ]
    assert calls(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "BSgate(0.5,5.)|[0,1]",
        "\ufeffBSgate(.5, 5) | [0, 1]\r\n",
        "BSgate(0.5,\t5)    |    (0, 1)  # S†",
        "for int i in 0:1\n    # a comment\n\n\tBSgate(0.5, 5) | i, i + 1",
        "  name indented\n  version 1.0\n  BSgate(phi=5, theta=0.5) | 0, 1",
        "for int i in 0:1\n  for int j in [1]\n    float t = j/2\n    BSgate(t, 5) | [i, j]",
    ],
)
def test_spellings_that_stock_blackbird_rejects_are_read(text, tmp_path):
    (tmp_path / "c.xbb").write_text(text, encoding="utf-8")
    assert calls(text) == calls(tmp_path / "c.xbb") == [("BSgate", (0.5, 5), (0, 1))]


@pytest.mark.parametrize("name", ["p0", "qq", "lambda", "q0", "pi", "name", "self", "θ"])
def test_any_name_can_be_a_parameter(name):
    assert angle(f"2*{{{name}}}", **{name: 0.25}) == 0.5


@pytest.mark.parametrize("expression", ["-{x}**2", "-2**2", "1+2j*{x}", "{x}*1+2j", "{x} - 1+2j"])
def test_expressions_that_stock_reads_against_convention_need_brackets(expression):
    with pytest.raises(CircuitError, match=r"<circuit>:1: .*ambiguous.*brackets"):
        angle(expression)


def test_powers_follow_convention_where_stock_agrees():
    assert angle("1 - {x}**2", x=3) == -8
    assert angle("2**3**2") == 512
    assert angle("2**-1") == 0.5


def test_array_entries_keep_their_order():
    text = "float array A =\n    {a}, {b}, 7\nfor int i in 0:3\n    Rgate(A[i]) | 0"
    assert [args[0] for _, args, _ in calls(text, a=1, b=2)] == [1, 2, 7]


def test_each_call_of_an_included_program_lands_on_its_own_modes(tmp_path):
    (tmp_path / "part.xbb").write_text("name Part\nMeasureX | 3\nXgate({g}*q3) | 5\n")
    (tmp_path / "main.xbb").write_text(
        'include "part.xbb"\nPart(g=2) | [0, 1]\nPart(g={g}) | [2, 0]'
    )
    expected = "MeasureX | 0\nXgate(2*q0) | 1\nMeasureX | 2\nXgate({g}*q2) | 0"
    assert calls(tmp_path / "main.xbb") == calls(expected)


def test_an_edited_include_is_read_again(tmp_path):
    (tmp_path / "main.xbb").write_text('include "part.xbb"\nPart | 0\n')
    for value in (1, 2):
        (tmp_path / "part.xbb").write_text(f"name Part\nRgate({value}) | 0\n")
        assert calls(tmp_path / "main.xbb") == [("Rgate", (value,), (0,))]


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("main.xbb", "includes itself"),
        ("../outside.xbb", "within the circuit's folder"),
        ("link.xbb", "within the circuit's folder"),
        ("{folder}/part.xbb", "relative path"),
        ("missing.xbb", "No such file"),
    ],
)
def test_includes_stay_within_the_folder(tmp_path, target, message):
    folder = tmp_path / "inside"
    folder.mkdir()
    for path in (tmp_path / "outside.xbb", folder / "part.xbb"):
        path.write_text("Rgate(1) | 0\n")
    (folder / "link.xbb").symlink_to(tmp_path / "outside.xbb")
    (folder / "main.xbb").write_text(f'include "{target.format(folder=folder)}"\nRgate(1) | 0\n')
    with pytest.raises(CircuitError, match=rf"main.xbb:1: .*{message}"):
        load_circuit(folder / "main.xbb")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("Sgate(0.1 | 0", r"unexpected '\|' at column 11"),
        ("Sgate(0.1)", "ends too soon"),
        ("Sgat(0.1) | 0", "no operation 'Sgat'. Did you mean 'Sgate'"),
        ("LossChannel(1.5) | 0", r"transmissivity in \[0, 1\], but got 1.5"),
        ("Rgate(sqrt(-1)) | 0", "finite real number, but got nan"),
        ("Rgate(9**9**9) | 0", "but got inf"),
        ("Catstate(1+2j) | 0", "real amplitude"),
        ("Rgate(1) | -1", "mode -1"),
        ("Rgate(1) | [0, 1]", r"acts on 1 mode\(s\), but got 2"),
        ("BSgate() | [1, 1]", "different modes"),
        ("Sgate(0.1, angle=2) | 0", "no argument 'angle'"),
        ("Sgate(0.1, r=2) | 0", "twice"),
        ("Sgate() | 0", "missing its argument 'r'"),
        ("Rgate(1, 2) | 0", "too many arguments"),
        ("Rgate(x) | 0", r"'x' is not defined. .*\{x\}"),
        ('Rgate("1") | 0', "finite real number"),
        ("Rgate(__import__(1)) | 0", "no function '__import__'"),
        ("Fock(1.5) | 0", "whole photon number"),
        ("Fock({x}) | 0", "fixed, whole photon number"),
        ("Xgate(q1) | 0", "q1 before that mode is measured"),
        ("Xgate(q01) | 0", "'q01' is not defined"),
        ("MeasureFock(select=1) | [0, 1]", "for each mode"),
        ("int n = 2.5", "declared int"),
        ("for int i in 0:3", "needs indented lines"),
        ("Interferometer([1, 0]) | [0, 1]", "unitary matrix"),
        ("Ket([1, 1]) | 0", "normalised ket"),
        ("type kernel (rr=1)", "no such parameter"),
    ],
)
def test_errors_give_file_line_and_cause(tmp_path, line, message):
    path = tmp_path / "my_map.xbb"
    path.write_text(f"{HEADER}\n{line}\nRgate({{r}}) | 0\n")
    with pytest.raises(CircuitError, match=rf"my_map.xbb:4: .*{message}"):
        load_circuit(path)


def test_a_misspelt_bundled_name_gets_a_suggestion():
    with pytest.raises(CircuitError, match="Did you mean 'squeezing_phase'"):
        load_circuit("squeezing_phaze")


def test_parsing_in_threads_gives_each_text_its_own_values():
    def read(k):
        return calls(f"float a = {k}\nfor int i in 0:20\n    Rgate(a) | i\n")

    with ThreadPoolExecutor(4) as pool:
        for k, lines in enumerate(pool.map(read, range(100))):
            assert lines == [("Rgate", (k,), (i,)) for i in range(20)]


@pytest.mark.parametrize(
    "text",
    [
        "#" * limits.CIRCUIT_BYTES + "\nRgate(1) | 0",
        "for int i in 0:1e30\n    Rgate(1) | 0",
        "for int i in 0:40000\n  for int j in 0:40000\n    float a = j\nRgate(1) | 0",
        "".join(f"{' ' * k}for int i in 0:1\n" for k in range(20)) + " " * 20 + "Rgate(1) | 0",
        "Rgate(1) | 1000000000",
        "float array U[100000, 100000] =\n    {U}\nRgate(1) | 0",
    ],
    ids=["size", "loop", "nested loops", "nesting", "mode", "array"],
)
def test_circuits_past_a_limit_are_refused(text):
    with pytest.raises(LimitError, match=r"limit|at most"):
        load_circuit(text)


def test_deep_and_shared_expressions_cost_no_stack_and_no_blow_up():
    deep = "Rgate(" + "sin(" * 3000 + "{x}" + ")" * 3001 + " | 0\n"
    shared = "float a = {x}\n" + "float a = (a + a)/2\n" * 200 + "Dgate(a) | 0"
    circuit = load_circuit(load_circuit(deep + shared).to_blackbird())
    assert CVKernel(circuit)([[0.0], [1.0]])[0, 1] == pytest.approx(np.exp(-1))


PIECES = [
    *'()[]{},|=:-*/"#\n\t 019.j\0é',
    *["**", "q0", "q1", "{x}", "{xi}", "1e999", "True", "pi", "A", "array", "for", "select="],
    *["\nMeasureX | 0\n", "\nMeasureHD | 1\n", "\nfloat array A =\n    1, {x}\n", '"s"', "[1]"],
]


@settings(max_examples=300)
@given(st.sampled_from(sorted(bundled_circuits())), st.randoms(use_true_random=False))
def test_mangled_circuits_give_a_kernel_or_our_own_error(name, random):
    text = load_circuit(name).to_blackbird()
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(text))
        text = text[:at] + random.choice(PIECES) + text[at + random.randint(0, 4) :]
    try:
        kernel = CVKernel(text)
        gram = kernel(np.linspace([0.1], [0.4], 2).repeat(kernel.template.columns or 1, 1))
    except CVKernelError:
        return
    assert ((gram > -1e-6) & (gram < 1 + 1e-6)).all()


def test_a_column_with_a_zero_weight_still_counts():
    assert CVKernel("Dgate({x0}, 0*{x1}) | 0")([[0, 5], [1, 7]])[0, 1] == pytest.approx(np.exp(-1))


def test_a_variable_never_comes_to_mean_a_later_outcome():
    step = "MeasureX(select={x}) | 1\nfloat shift = q1\n"
    with pytest.raises(CircuitError, match=r":4: 'shift' .* measured again at <circuit>:3"):
        load_circuit(f"{step}MeasureP | 1\nXgate(shift) | 0")
    twice = CVKernel(f"{step}Xgate(shift) | 0\n" * 2)
    assert twice([[0.0]], [[1.0]]).item() == pytest.approx(np.exp(-1))


def test_a_detector_that_would_hide_its_data_is_refused():
    loop = "for int k in 0:2\n  Dgate({xi} - {xj}) | k\n"
    with pytest.raises(CircuitError, match=":3: MeasureFock is not part of the readout"):
        CVKernel(loop + "  MeasureFock | k")([[0.0]])
    closed = CVKernel(loop + "MeasureFock | [0, 1]")
    assert closed([[0.0]], [[1.0]]).item() == pytest.approx(np.exp(-2))


def test_a_parameter_past_the_range_of_floats_is_refused():
    with pytest.raises(SettingsError, match="must be a finite number"):
        load_circuit("Rgate({r}) | 0").bind(r=10**400)


def test_a_huge_constant_angle_is_still_a_rotation():
    kernel = CVKernel("Dgate({x}) | 0\nRgate(1e20) | 0\nLossChannel(0.5) | 0")
    assert kernel([[0.0]], [[1.0]]).item() == pytest.approx(np.exp(-0.5))


def test_an_included_program_cannot_overwrite_the_outcome_that_it_is_given(tmp_path):
    (tmp_path / "part.xbb").write_text("name part\nMeasureP | 0\nXgate({a}) | 1")
    (tmp_path / "main.xbb").write_text('include "part.xbb"\nMeasureX | 0\npart(a=q0) | [0, 1]')
    with pytest.raises(CircuitError, match=r"measures again at .*part.xbb:2"):
        load_circuit(tmp_path / "main.xbb")


def test_a_graph_cannot_be_scaled_by_an_outcome():
    with pytest.raises(CircuitError, match=":4: GraphEmbed needs an unmeasured mean photon"):
        load_circuit("float array A =\n  1\nMeasureX | 1\nGraphEmbed(A, q1) | 0")


@pytest.mark.parametrize(
    "text", ["for int k in 0:2\n    Rgate(1) | k\n  Rgate(2) | 0", "float array A =\n    1\n  2"]
)
def test_a_line_indented_between_a_block_and_its_head_is_refused(text):
    with pytest.raises(CircuitError, match=r"<circuit>:3: this line is indented less"):
        load_circuit(text)


@pytest.mark.parametrize("sum_", ["2.0--1.5+1j", "2.0 - -1.5+1j", "2.0-+1.5+1j", "--1.5+1j"])
def test_a_signed_complex_number_after_a_minus_needs_brackets(sum_):
    with pytest.raises(CircuitError, match="ambiguous"):
        load_circuit(f"Dgate({sum_}) | 0")


def test_several_modes_can_be_deleted_at_once():
    kernel = CVKernel("Dgate({x}) | 0\nBSgate() | [0, 1]\nBSgate() | [0, 2]\nDel | [0, 1]")
    assert kernel([[0.0]], [[2.0]]).item() == pytest.approx(np.exp(-1))
