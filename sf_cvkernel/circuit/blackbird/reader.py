"""Blackbird programs, read into circuits.

Reading unrolls the loops. If a loop's range, an index or a mode holds a hyperparameter, the
circuit's size depends on it: the circuit then keeps its `Script`, to be read again for each size.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from ...errors import SettingsError
from ..circuit import Circuit
from ..expressions import (
    DATA_NAME,
    Array,
    Expression,
    name_and_index,
)
from ..operations import revision
from ..parameters import checked_value, replacements, to_value
from .budget import Budget
from .interpreter import Interpreter, Sizes, read_text

__all__ = ["Script", "read_blackbird", "read_text"]


def read_blackbird(text: str, source: str, folder: Path) -> Circuit:
    """Read a program. Its includes must lie within `folder`."""
    budget = Budget(folder.resolve())
    reader = Interpreter(source, folder, budget)
    circuit = reader.read(text)
    if reader.needed:
        script = Script(text, source, folder, tuple(budget.files.items()))
        circuit = replace(circuit, script=script)
        if script.can_be_read(circuit.defaults):
            circuit = replace(circuit, instructions=script.read(circuit.defaults).instructions)
    return reader.with_checked_defaults(circuit)


@dataclass(frozen=True)
class Script:
    """The text of a circuit whose size depends on hyperparameters, and of the files it includes."""

    text: str
    source: str
    folder: Path
    files: tuple[tuple[Path, str], ...]

    @property
    def parameters(self) -> list[str]:
        """Every hyperparameter in the text, even those that some sizes leave unused."""
        names = re.findall(r"\{\s*(\w+)", re.sub(r"#.*", "", self.text))
        return [name for name in names if not DATA_NAME.fullmatch(name)]

    def can_be_read(self, values: Mapping[str, Any]) -> bool:
        """Whether the values decide the size."""
        return not self._read(values)[1]

    def read(self, values: Mapping[str, Any]) -> Circuit:
        """The circuit of the size that these values give. The size is no parameter of it."""
        circuit, missing = self._read(values)
        if missing:
            raise SettingsError(
                f"{self.source}: no value for the parameter {missing!r}, which sets the circuit's "
                f"size. Pass one, or give a default with the line 'type kernel ({missing}=...)'."
            )
        return circuit

    def _read(self, values: Mapping[str, Any]) -> tuple[Circuit, str]:
        """Read up to each size in turn. The name is that of a size without a value, or empty."""
        sizes: Sizes = ()
        while True:
            circuit, needed = _attempt(self, sizes, revision())
            if not needed:
                return circuit, ""
            for size in needed:
                name, index = name_and_index(size)
                if name not in values:
                    return circuit, name
                value = to_value(checked_value(values[name], name, self.source))
                if isinstance(value, Array) and not index:
                    raise SettingsError(f"{self.source}: {name!r} is a size, so must be a number.")
                sizes += tuple(replacements([size], {name: value}, self.source).items())


@lru_cache(maxsize=64)
def _attempt(
    script: Script, sizes: Sizes, _revision: int
) -> tuple[Circuit, tuple[Expression, ...]]:
    """The circuit with these sizes, and the sizes at which reading stopped."""
    budget = Budget(script.folder.resolve(), dict(script.files))
    reader = Interpreter(script.source, script.folder, budget, sizes=sizes)
    circuit = reader.read(script.text)
    in_use = tuple(item for item in circuit.default_values if item[0] in circuit.parameters)
    return replace(circuit, default_values=in_use), reader.needed
