"""The limits on a program's size, counted down as it is read."""

from dataclasses import dataclass, field
from pathlib import Path

from ... import limits
from ...errors import LimitError


@dataclass
class Budget:
    """What one program and all its includes may still use, and the files read so far."""

    root: Path
    files: dict[Path, str] = field(default_factory=dict)
    characters: int = limits.CIRCUIT_BYTES
    operations: int = limits.OPERATIONS
    steps: int = limits.EXPRESSION_STEPS

    def spend(self, characters: int = 0, operations: int = 0, steps: int = 0) -> None:
        self.characters -= characters
        self.operations -= operations
        self.steps -= steps
        for left, limit, what in (
            (self.characters, limits.CIRCUIT_BYTES, "characters"),
            (self.operations, limits.OPERATIONS, "operations"),
            (self.steps, limits.EXPRESSION_STEPS, "arithmetic steps"),
        ):
            if left < 0:
                raise LimitError(f"the circuit is past the limit of {limit:,} {what}.")
