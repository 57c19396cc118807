"""`Engine` in the place of ``sf.Engine``: options, parameters, lists and child programs."""

import numpy as np
import pytest

from sf_cvkernel import Engine, sf
from sf_cvkernel.errors import CircuitError, SettingsError

ops = sf.ops


def displacing(start, shift):
    """A program on one mode, or the child of `start`, that adds to q."""
    program = sf.Program(start)
    with program.context as q:
        ops.Xgate(shift) | q[0]
    return program


def position(result):
    return result.state.means()[0]


def test_a_files_shots_and_a_programs_run_options_are_defaults(tmp_path):
    text = "name shots\nversion 1.0\ntarget gaussian (shots=10)\nMeasureX | 0\n"
    (tmp_path / "shots.xbb").write_text(text)
    for given in (text, tmp_path / "shots.xbb"):
        assert Engine().run(given).samples.shape == (10, 1)
    assert Engine().run(text, shots=3).samples.shape == (3, 1)
    program = displacing(3, 1)
    program.run_options["modes"] = [2, 0]
    assert Engine().run(program).state.means()[:2] == pytest.approx([0, 1])


def test_a_parameter_goes_by_object_by_name_or_by_its_default():
    program = sf.Program(1)
    x, unused = program.params("x", "unused")
    with program.context as q:
        ops.Xgate(x) | q[0]
    x.default = 0.5
    runs = [Engine().run(program, args=args) for args in ({}, {x: 1, unused: 7}, {"x": 2})]
    assert [position(result) for result in runs] == pytest.approx([0.5, 1, 2])
    with pytest.raises(SettingsError, match="no parameter 'y'"):
        Engine().run(program, args={"y": 1})


def test_a_measured_register_holds_its_shots():
    program = displacing(2, 1)
    with program.context as q:
        ops.MeasureX | q[0]
    result = Engine().run(program, shots=4)
    assert np.array_equal(q[0].val, result.samples[:, 0])
    assert q[1].val is None


def test_a_single_shot_squeezer_is_refused():
    with pytest.raises(CircuitError, match="avg=False"):
        Engine().run("MSgate(0.3, 0, 1, 1, avg=False) | 0")


@pytest.mark.parametrize("backend", ["gaussian", "fock"])
def test_an_empty_program_leaves_vacuum(backend):
    result = Engine(backend).run(sf.Program(2))
    assert result.samples.shape == (0, 0)
    assert result.state.fock_prob([0, 0]) == pytest.approx(1)


def test_only_a_list_or_a_child_continues():
    engine, first, second = Engine(), displacing(1, 1), displacing(1, 10)
    assert position(engine.run([first, second, first])) == pytest.approx(12)
    assert position(engine.run(first)) == pytest.approx(1)
    assert position(engine.run(second)) == pytest.approx(10)
    child, sibling = displacing(first, 100), displacing(first, 200)
    assert position(engine.run(child)) == pytest.approx(101)
    assert position(engine.run(sibling)) == pytest.approx(201)
    assert position(engine.run(displacing(child, 1000))) == pytest.approx(1101)
    assert position(engine.run(child)) == pytest.approx(101)
    engine.reset()
    assert position(engine.run(child)) == pytest.approx(100)


def test_each_child_in_a_loop_finds_its_own_parent():
    engine = Engine()
    for shift in range(1, 80):
        parent = displacing(1, shift)
        child = displacing(parent, 0.5)
        engine.run(parent)
        assert position(engine.run(child)) == pytest.approx(shift + 0.5)


def test_a_child_with_two_possible_parents_is_refused():
    engine, parents = Engine(), [displacing(1, 1), displacing(1, 2)]
    children = [displacing(parent, 10) for parent in parents]
    for parent in parents:
        engine.run(parent)
    with pytest.raises(CircuitError, match="as a list"):
        engine.run(children[0])
    assert position(engine.run([parents[0], children[0]])) == pytest.approx(11)


def measured_twins(detector):
    parent = sf.Program(2)
    with parent.context as q:
        ops.S2gate(1) | q
        detector | q[0]
    return parent, sf.Program(parent)


def test_a_child_continues_from_the_count_that_its_parent_showed():
    parent, child = measured_twins(ops.MeasureFock())
    with child.context as q:
        ops.MeasureFock() | q[1]
    engine = Engine(random_state=0)
    for _ in range(4):
        count = engine.run(parent).samples.item()
        assert engine.run(child, shots=3).samples.tolist() == [[count]] * 3
    engine.run(parent, shots=2)
    with pytest.raises(CircuitError, match="several shots"):
        engine.run(child)


def test_a_child_feeds_its_parents_outcome_forward_at_any_hbar(monkeypatch):
    monkeypatch.setattr(sf, "hbar", 1)
    parent, child = measured_twins(ops.MeasureX)
    with child.context as q:
        ops.Xgate(-np.tanh(2) * q[0].par) | q[1]
    engine = Engine(random_state=0)
    engine.run(parent)
    for result in (engine.run(child), engine.run([parent, child], shots=5)):
        assert result.state.quad_expectation(1) == pytest.approx((0, 0.5 / np.cosh(2)))


def test_a_list_must_keep_its_modes_and_reset_updates_the_cutoff():
    engine = Engine("fock", {"cutoff_dim": 8})
    with pytest.raises(SettingsError, match="does not start with the modes"):
        engine.run([sf.Program(1), sf.Program(2)])
    engine.reset({"cutoff_dim": 12})
    assert engine.run(displacing(1, 1)).state.ket().shape == (12,)
