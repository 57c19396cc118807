"""How a kernel is computed, in words."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Method:
    """How one unconnected group of modes is simulated."""

    modes: tuple[int, ...]
    backend: str
    reason: str
    cutoff: int | None


@dataclass(frozen=True, repr=False)
class Explanation:
    """What `CVKernel.explain` found. Print it, or read its attributes."""

    circuit: str
    structure: str
    groups: tuple[Method, ...]
    tol: float

    @classmethod
    def of(cls, circuit: str, structure: str, methods: Iterable[Method], tol: float) -> Explanation:
        """Methods that repeat over columns or tiles count once, with their largest cutoff."""
        merged: dict[tuple[tuple[int, ...], str], Method] = {}
        for method in methods:
            if (seen := merged.get((method.modes, method.backend))) is not None:
                cutoff = max(seen.cutoff or 0, method.cutoff or 0) or None
                method = replace(seen, cutoff=cutoff)
            merged[method.modes, method.backend] = method
        return cls(circuit, structure, tuple(merged.values()), tol)

    @property
    def method(self) -> str:
        """The backends in use, such as "gaussian" or "gaussian + fock"."""
        return " + ".join(dict.fromkeys(group.backend for group in self.groups))

    @property
    def cutoff(self) -> int | None:
        """The most Fock levels that any mode needed; None if no basis was truncated."""
        return max(group.cutoff or 0 for group in self.groups) or None

    @property
    def error_bound(self) -> float:
        """The most that truncation can have changed an entry; 0 for exact methods."""
        return self.tol if self.cutoff else 0.0

    def __repr__(self) -> str:
        lines = [f"{self.circuit}: {self.structure}."]
        for group in self.groups:
            modes = f"mode{'s' * (len(group.modes) != 1)} {', '.join(map(str, group.modes))}"
            cutoff = f"cutoff {group.cutoff}" if group.cutoff else "no cutoff"
            name = modes if group.modes else "heralded modes"
            lines.append(f"  {name}: {group.backend}, {cutoff}, because {group.reason}.")
        bound = f"{self.error_bound:.1g}" if self.error_bound else "0 (exact up to rounding)"
        return "\n".join([*lines, f"  error bound: {bound}"])
