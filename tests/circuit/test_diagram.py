from dataclasses import replace

import pytest

from sf_cvkernel import bundled_circuits, load_circuit


def circuit(*lines):
    return load_circuit("\n".join(["name test", "version 1.0", "", *lines, ""]))


def test_a_gate_on_distant_modes_crosses_those_between_and_shows_which_is_first():
    drawn = circuit("Fock(1) | 1", "BSgate({x}, 1) | [10, 0]", "Rgate(2) | 1")
    assert str(drawn).splitlines() == [
        "test",
        " 0: ──────────╭BSgate───────────────────",
        " 1: ─Fock(1)──│────────────────Rgate(2)─",
        "10: ──────────╰BSgate({x}, 1)───────────",
    ]


def test_feedforward_stands_after_the_measurement_that_it_reads():
    assert str(circuit("MeasureX | 0", "Xgate(2*q0) | 1")).splitlines()[1:] == [
        "0: ─MeasureHomodyne(0)══════════════",
        "1: ─────────────────────Xgate(2*q0)─",
    ]


@pytest.mark.parametrize("name", bundled_circuits())
def test_every_bundled_circuit_fits_the_page_with_all_its_operations(name):
    drawn = load_circuit(name)
    assert max(map(len, str(drawn).splitlines()[1:])) <= 100
    assert all(line.name in str(drawn) for line in drawn.instructions)


def test_a_long_circuit_is_cut_short():
    assert str(circuit("for int k in 0:1000", "    Rgate(k) | 0")).endswith("600 more operations")


def test_a_notebook_shows_the_name_as_text():
    assert "&lt;b&gt;" in replace(circuit("Rgate(1) | 0"), name="<b>")._repr_html_()
