"""Circuits from every form that users give them in."""

import os
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, TypeAlias

from ..errors import CircuitError, suggest
from .blackbird.reader import read_blackbird, read_text
from .circuit import Circuit
from .expressions import number
from .instruction import Instruction
from .operations import revision
from .parameters import with_stock_entries
from .stock.hbar import in_our_units
from .stock.programs import read_blackbird_program, read_program

CircuitLike: TypeAlias = Any
"""A bundled name, a path, Blackbird text, a Blackbird program, an ``sf.Program`` or a `Circuit`."""


@cache
def bundled_circuits() -> dict[str, Path]:
    """The name and file of each circuit that comes with the package."""
    package = Path(__file__).parents[1]
    # A wheel has the folder inside the package; a checkout has it alongside.
    folder = next(f for f in (package / "circuits", package.parent / "circuits") if f.is_dir())
    return {path.stem: path for path in sorted(folder.glob("*.xbb"))}


def load_circuit(circuit: CircuitLike) -> Circuit:
    """Read a circuit.

    Parameters
    ----------
    circuit
        The name of a bundled circuit, the path of a Blackbird file, Blackbird text,
        a ``blackbird.BlackbirdProgram``, an ``sf.Program`` or a `Circuit`. An ``sf.Program``
        is read in the units of ``sf.hbar``, and all else with ħ = 2.

    Examples
    --------
    >>> load_circuit("measurement_induced").parameters[0]
    'r_ancilla'
    """
    if isinstance(circuit, Circuit):
        return circuit
    if isinstance(circuit, str):
        if "\n" in circuit or "|" in circuit:
            return _read(circuit, "<circuit>", Path())
        if circuit in bundled_circuits():
            return _read_bundled(circuit, revision())
    if isinstance(circuit, str | os.PathLike):
        return _read_file(Path(circuit))
    if hasattr(circuit, "reg_refs"):
        return _from_program(circuit)
    if hasattr(circuit, "programtype"):
        return _from_blackbird_program(circuit)
    raise CircuitError(
        "A circuit must be a bundled name, a path, Blackbird text, a Blackbird program or an "
        f"sf.Program, but got {type(circuit).__name__}."
    )


@lru_cache(maxsize=64)
def _read_bundled(name: str, _revision: int) -> Circuit:
    path = bundled_circuits()[name]
    return read_blackbird(read_text(path), path.name, path.parent)


def _read_file(path: Path) -> Circuit:
    if not os.path.lexists(path):
        hint = "" if path.suffix else f" {suggest(path.name, bundled_circuits())}"
        raise CircuitError(f"{path}: there is no such file or bundled circuit.{hint}")
    return _read(read_text(path), str(path), path.parent)


def _read(text: str, source: str, folder: Path) -> Circuit:
    """Text that includes other files is read afresh each time, since they may have changed."""
    if "include" in text:
        return read_blackbird(text, source, folder)
    return _read_once(text, source, folder, revision())


@lru_cache(maxsize=32)
def _read_once(text: str, source: str, folder: Path, _revision: int) -> Circuit:
    return read_blackbird(text, source, folder)


def _from_program(program: Any) -> Circuit:
    """A free parameter's bound value, or else its default, becomes our default."""
    from ..strawberry import sf

    instructions = in_our_units(tuple(read_program(program)), sf.hbar)
    name = program.name or "program"
    defaults = {}
    for key, parameter in program.free_params.items():
        defaults[key] = parameter.default if parameter.val is None else parameter.val
    return _circuit(name, instructions, defaults, program.target, program.backend_options)


def _from_blackbird_program(program: Any) -> Circuit:
    instructions = tuple(read_blackbird_program(program))
    defaults = program.programtype["options"] if program.programtype["name"] == "kernel" else {}
    target = program.target
    return _circuit(program.name, instructions, defaults, target["name"], target["options"])


def _circuit(
    name: str,
    instructions: tuple[Instruction, ...],
    defaults: dict[str, Any],
    target: str | None,
    options: dict[str, Any],
) -> Circuit:
    if not instructions:
        raise CircuitError(f"<{name}>: the circuit has no operations.")
    kept = tuple((key, number(options[key])) for key in options if key in ("cutoff_dim", "shots"))
    circuit = Circuit(name, instructions, (), target, kept, f"<{name}>")
    defaults = with_stock_entries(defaults, circuit.shapes)
    known = [key for key in circuit.parameters if defaults.get(key) is not None]
    return circuit.with_defaults({key: defaults[key] for key in known})
