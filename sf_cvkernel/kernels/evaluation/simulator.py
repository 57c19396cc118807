"""A circuit with its backend and accuracy: all that fixes a kernel's exact values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...backends import Accuracy, Backend, Choice, Side, Simulation, rank, simulate
from ...circuit.batch import Batch, Slopes
from ...circuit.expressions import Expression
from ...circuit.network import Network
from ...circuit.template import Template
from ...errors import RoundingError
from ..explanation import Explanation, Method
from .evaluator import Rows

TIGHTEST_TOL = 1e-12

_TRUNCATED_ROUNDING = 1e-14
"""About what rounding adds to an overlap in the number basis, however small the overlap is."""

_ORDINARY_ROUNDING = 1e-11
"""An error up to this counts as exact."""

_DIFFERENCES_COST = 20
"""About how many matrices a gradient from differences takes."""

_HARMLESS_ROUNDING = 1e-9
"""Rounding that stays under this is never refused, whatever share of `tol` is left for it."""


@dataclass(frozen=True)
class Simulator:
    """Runs parts of one circuit.

    Attributes
    ----------
    backend
        The backend that the user asked for, or None to choose by cost.
    accuracy
        How close each value must be.
    notes
        If given, the route and each simulation are noted there, for `CVKernel.explain`.
    is_traced
        Whether the states must be made so that they can be run backwards.
    """

    template: Template
    backend: Backend | None
    accuracy: Accuracy
    notes: Explanation | None = None
    is_traced: bool = False

    def shared(self, factors: float) -> Simulator:
        """The simulator of one of several factors. None exceeds 1, so their errors at most add."""
        if factors == 1:
            return self
        accuracy = Accuracy(self.accuracy.tol / factors, self.accuracy.cutoff)
        return Simulator(self.template, self.backend, accuracy, self.notes, self.is_traced)

    def running(self, template: Template) -> Simulator:
        """The same settings for another template, such as a readout's experiment."""
        return Simulator(template, self.backend, self.accuracy, self.notes, self.is_traced)

    @property
    def may_look_up(self) -> bool:
        """Whether equal rows may be merged: not for their own slopes, nor for a quick `explain`."""
        return self.notes is None and not self.is_traced

    def runs_per_row(self, rows: Rows) -> int:
        """One, unless the circuit takes one column at a time."""
        if self.template.columns is None:
            return rows.width
        return 1

    def batch(self, rows: Rows) -> Batch:
        """The circuit's settings for these rows. In a pair circuit, each is both xi and xj."""
        template = self.template
        # A circuit of one column gets the columns one after another.
        settings = np.ascontiguousarray(rows.values.T).reshape(template.columns or 1, -1)
        data: dict[Expression, np.ndarray] = {}
        for stem in stems(template):
            data.update(zip(template.placeholders(stem), settings, strict=True))
        return template.batch_of(data, settings.shape[1], rows.describe)

    def rank(self, sides: Sequence[Side], pairs: int) -> list[Choice]:
        """The backends that may run these sides and compare them, the cheapest first."""
        choices = rank(self.backend, sides, pairs, self.accuracy)
        if not self.is_traced:
            return choices
        # If the cheapest gives no gradients, its differences beat a much slower backend.
        affordable = _DIFFERENCES_COST * choices[0].seconds + 0.1
        return [choice for choice in choices if choice.seconds <= affordable]

    def run(
        self, choice: Choice, side: Side, magnification: float, keep: bool, trace: bool = False
    ) -> Simulation:
        """The network's states, closely enough for errors that will be magnified so much.

        With `keep`, the cache holds them for later calls. With `trace`, they can be run backwards.
        """
        (network, batch), accuracy = side, tightened(choice, magnification)
        if trace:
            simulation = choice.backend.differentiate(network, batch, accuracy)
        else:
            simulation = simulate(choice.backend, network, batch, accuracy, keep)
        if simulation.cutoff:
            self.check_rounding(_TRUNCATED_ROUNDING * magnification)
        self._note(choice, network, simulation, magnification)
        return simulation

    def check_rounding(self, error: float) -> None:
        """Refuse an error from rounding, as it will stand in the result, that passes `tol`."""
        if error > max(self.accuracy.tol, _HARMLESS_ROUNDING):
            raise RoundingError(
                f"{self.template.circuit.source}: K(x, x) is so small that rounding would change "
                f"the normalised kernel by {error:.0e}. Leave normalize off, or read out a "
                "likelier pattern. In place of rare clicks, select counts: they cancel no digits."
            )

    def note_route(self, route: str) -> None:
        """Keep the route for `explain`. The columns that the circuit takes go in its braces."""
        if self.notes is None:
            return
        columns = "one column at a time"
        if self.template.columns is not None:
            columns = f"{self.template.columns} column(s)"
        self.notes.structure = route.format(columns)

    def _note(
        self, choice: Choice, network: Network, simulation: Simulation, magnification: float
    ) -> None:
        """Keep, for `explain`, how a group of modes was simulated."""
        if self.notes is None:
            return
        template = self.template
        mode_of = dict(zip(template.network.outputs, template.lowered.modes, strict=True))
        modes = tuple(mode_of[wire] for wire in network.outputs)
        backend = choice.backend
        self.notes.add(Method(modes, backend.name, choice.reason, simulation.cutoff))
        self.notes.has_cancellation |= simulation.error * magnification > _ORDINARY_ROUNDING
        self.notes.is_bounded &= backend.bounds_error
        self.notes.has_exact_gradients &= type(backend).differentiate is not Backend.differentiate


def stems(template: Template) -> tuple[str, ...]:
    """How the circuit spells the data."""
    if template.is_pair:
        return "xi", "xj"
    return ("x",)


def symbol_slopes(batch: Batch, cotangents: Mapping[Simulation, np.ndarray]) -> Slopes:
    """From the cotangents of states that were traced, the slopes by the data and parameters."""
    by_argument: Slopes = {}
    for simulation, cotangent in cotangents.items():
        assert simulation.pullback is not None
        for argument, slope in simulation.pullback(cotangent).items():
            by_argument[argument] = by_argument.get(argument, 0.0) + slope
    return batch.pull_back(by_argument)


def tightened(choice: Choice, magnification: float) -> Accuracy:
    """The accuracy that leaves room for a later step to magnify errors."""
    if magnification == 1:
        return choice.accuracy
    tol = choice.accuracy.tol / magnification
    if choice.backend.truncates:  # A closer basis would only fill with rounding errors.
        tol = max(tol, _TRUNCATED_ROUNDING)
    return replace(choice.accuracy, tol=tol)
