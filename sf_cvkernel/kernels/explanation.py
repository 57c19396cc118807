"""How a kernel is computed, in words."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Method:
    """How one unconnected group of modes is simulated."""

    modes: tuple[int, ...]
    backend: str
    reason: str
    cutoff: int | None

    def __str__(self) -> str:
        modes = "heralded modes"
        if self.modes:
            modes = f"mode{'s' * (len(self.modes) > 1)} {', '.join(map(str, self.modes))}"
        cutoff = "no cutoff"
        if self.cutoff:
            cutoff = f"cutoff {self.cutoff}"
        return f"{modes}: {self.backend}, {cutoff}, because {self.reason}."


@dataclass(repr=False)
class Explanation:
    """What `CVKernel.explain` found. Print it, or read its attributes.

    Attributes
    ----------
    circuit
        The circuit's name.
    structure
        The route from rows to the matrix.
    groups
        The method for each unconnected group of modes.
    has_cancellation
        Whether terms of both signs are summed. Their rounding is then held within `tol`.
    is_bounded
        False if a method's error is only estimated, from how its results converge.
    has_exact_gradients
        False if a backend cannot run backwards, so that `vjp` takes differences.
    readout
        The detector and its shots, if there is one.
    """

    circuit: str
    structure: str
    groups: tuple[Method, ...]
    tol: float
    has_cancellation: bool = False
    is_bounded: bool = True
    has_exact_gradients: bool = True
    readout: str | None = None

    def add(self, method: Method) -> None:
        """A method that repeats over columns or tiles counts once, with its largest cutoff.

        One that took over from a backend that refused replaces that backend's entry.
        """
        groups = {(seen.modes, seen.backend): seen for seen in self.groups}
        for modes, backend in list(groups):
            if modes == method.modes and method.reason.startswith(f'"{backend}" refused'):
                del groups[modes, backend]
        seen = groups.setdefault((method.modes, method.backend), method)
        if (method.cutoff or 0) > (seen.cutoff or 0):
            groups[method.modes, method.backend] = method
        self.groups = tuple(groups.values())

    @property
    def method(self) -> str:
        """The backends in use, such as "gaussian" or "gaussian + fock"."""
        return " + ".join(dict.fromkeys(group.backend for group in self.groups))

    @property
    def cutoff(self) -> int | None:
        """The most Fock levels that any mode needed; None if no basis was truncated."""
        return max((group.cutoff or 0 for group in self.groups), default=0) or None

    @property
    def error_bound(self) -> float:
        """The most that truncation or cancellation can have changed an entry; 0 with neither."""
        if self.cutoff or self.has_cancellation:
            return self.tol
        return 0.0

    def __repr__(self) -> str:
        name, error = "error bound", f"{self.error_bound:.1g}"
        if not self.is_bounded:
            name, error = "error", f"{error}, as estimated from convergence, which is no bound"
        elif not self.error_bound:
            error = "0 (exact up to rounding)"
        if self.readout:
            name += " of the simulation"
        lines = [f"{self.circuit}: {self.structure}.", *map(str, self.groups), f"{name}: {error}"]
        if not self.has_exact_gradients:
            lines.append("gradients: from differences, at two or more matrices for each parameter")
        if self.readout:
            lines.append(f"readout: {self.readout}")
        return "\n  ".join(lines)
