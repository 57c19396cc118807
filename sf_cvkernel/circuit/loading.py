"""Circuits from every form that users give them in."""

import os
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, TypeAlias

from ..errors import CircuitError, suggest
from .blackbird.reader import read_blackbird, read_text
from .circuit import Circuit
from .expressions import number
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
        a ``blackbird.BlackbirdProgram``, an ``sf.Program`` or a `Circuit`.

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
            return _read_bundled(circuit)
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


@cache
def _read_bundled(name: str) -> Circuit:
    path = bundled_circuits()[name]
    return read_blackbird(read_text(path), path.name, path.parent)


def _read_file(path: Path) -> Circuit:
    if not os.path.lexists(path):
        hint = "" if path.suffix else f" {suggest(path.name, bundled_circuits())}"
        raise CircuitError(f"{path}: there is no such file or bundled circuit.{hint}")
    return _read(read_text(path), str(path), path.parent)


def _read(text: str, source: str, folder: Path) -> Circuit:
    """Text that includes other files is read afresh each time, since they may have changed."""
    return (read_blackbird if "include" in text else _read_once)(text, source, folder)


_read_once = lru_cache(maxsize=32)(read_blackbird)


def _from_program(program: Any) -> Circuit:
    """A free parameter's bound value, or else its default, becomes our default."""
    source = f"<{program.name or 'program'}>"
    circuit = Circuit(program.name or "program", tuple(read_program(program)), source=source)
    defaults = {
        name: parameter.default if parameter.val is None else parameter.val
        for name, parameter in program.free_params.items()
    }
    return _with_header(circuit, defaults, program.target, program.backend_options)


def _from_blackbird_program(program: Any) -> Circuit:
    instructions = tuple(read_blackbird_program(program))
    circuit = Circuit(program.name, instructions, source=f"<{program.name}>")
    defaults = program.programtype["options"] if program.programtype["name"] == "kernel" else {}
    return _with_header(circuit, defaults, program.target["name"], program.target["options"])


def _with_header(
    circuit: Circuit, defaults: dict[str, Any], target: str | None, options: dict[str, Any]
) -> Circuit:
    if not circuit.instructions:
        raise CircuitError(f"{circuit.source}: the circuit has no operations.")
    if not (defaults or target or options):
        return circuit
    known = [name for name in circuit.parameters if defaults.get(name) is not None]
    return Circuit(
        circuit.name,
        circuit.instructions,
        tuple((name, number(defaults[name])) for name in known),
        target,
        tuple((key, number(value)) for key, value in options.items() if key == "cutoff_dim"),
        circuit.source,
    )
