"""Bounds within which an optimiser meets no unphysical gate and no huge state.

They follow from the gates' domains and from interval arithmetic on their arguments, for data in
[-π/2, π/2]. Nothing is simulated.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache, reduce

import numpy as np

from ...backends import Backend
from ...circuit.expressions import (
    Expression,
    Substitution,
    Uses,
    Value,
    absolute,
    apply,
    component,
    placeholder,
    symbols,
    walk,
)
from ...circuit.lowering import Lowered
from ...circuit.network import Network
from .narrowing import Box, Condition, Point, conditions, narrowed, range_at

SCALE = placeholder("column scale")
"""Stands for each of the kernel's `column_scales`."""

_REACH = 3.0
"""Bounds reach this far from 0, or else twice as far as the starting value."""

_GROWTH = 0.5
"""In the Fock basis, how far a parameter that adds photons may grow."""

_GAUSSIAN_SQUEEZING, _PHOTON_SQUEEZING, _FOCK_SQUEEZING = 8.0, 3.5, 1.2
"""The r that squeezers in series may add up to: what each method does well and quickly."""


class DefaultBounds:
    """The bounds of each symbol of a circuit, drawn round one point.

    Attributes
    ----------
    box
        The bounds, of `SCALE` too if the centre has a value for it.
    unproved
        For each symbol whose bounds the user must give, the demand that could not be proved.
    """

    def __init__(self, lowered: Lowered, centre: Point, backend: Backend | None) -> None:
        self.centre = centre
        self.box: Box = {}
        self.unproved: dict[Expression, str] = {}
        self._scaled = Substitution({})
        if SCALE in centre:
            values = [requirement.value for requirement in lowered.requirements]
            self._scaled = Substitution({x: x * SCALE for x in symbols(values, Uses.DATA)})

        physical = physical_ranges(lowered)
        for symbol, value in centre.items():
            reach = max(_REACH, 2 * abs(value))
            self.box[symbol] = (0.0 if symbol is SCALE else -reach, reach)
            self._cut(symbol, *physical.get(symbol, (-reach, reach)))
        for condition in conditions(lowered.parameter_requirements + lowered.requirements):
            self._impose(condition)
        self._keep_states_small(lowered.network, backend)

    def _cut(self, symbol: Expression, low: float, high: float) -> None:
        old_low, old_high = self.box[symbol]
        self.box[symbol] = max(low, old_low), min(high, old_high)

    def _impose(self, condition: Condition) -> None:
        condition = replace(condition, value=self._scaled(condition.value))
        involved = symbols([condition.value], Uses.PARAMETER)
        if not involved:
            return
        found = narrowed(self.box, self.centre, condition)
        if found is None:
            self.unproved.update(dict.fromkeys(set(involved) - {SCALE}, condition.demand))
        else:
            self.box.update(found)

    def _keep_states_small(self, network: Network, backend: Backend | None) -> None:
        if _may_need_fock_basis(network, backend):
            most_squeezing = _FOCK_SQUEEZING
            for symbol in self._adding_photons(network):
                reach = abs(self.centre[symbol]) + _GROWTH
                self._cut(symbol, -reach, reach)
        elif not network.is_gaussian or (backend is not None and backend.name.startswith("sf.")):
            most_squeezing = _PHOTON_SQUEEZING  # Stock covariances lose digits sooner, too.
        else:
            most_squeezing = _GAUSSIAN_SQUEEZING

        # These states cease to exist, or to fit in memory, as some parameter goes to 0.
        if network.can_fail or network.names & {"cat", "gkp"}:
            for symbol in self.box.keys() - {SCALE}:
                self._cut(symbol, *_clear_of_edges(self.centre[symbol], *self.box[symbol]))

        total = _total_squeezing(network)
        _, at_centre = range_at(Condition(self._scaled(total), 0, np.inf), self.centre)
        self._impose(Condition(total, 0, max(most_squeezing, np.max(at_centre) + _GROWTH)))

    def _adding_photons(self, network: Network) -> set[Expression]:
        active = [gate for gate in network.gates if not gate.primitive.is_passive]
        sizes = [value for gate in active for value in gate.strengths or gate.args[:1]]
        return unbounded_symbols(
            self._scaled(size) for size in sizes if isinstance(size, Expression)
        )


@lru_cache(maxsize=64)
def bounds_round(
    lowered: Lowered, centre: tuple[tuple[Expression, float], ...], backend: Backend | None
) -> DefaultBounds:
    """The `DefaultBounds` round these values, kept for the next call."""
    return DefaultBounds(lowered, dict(centre), backend)


@lru_cache(maxsize=64)
def physical_ranges(lowered: Lowered) -> Box:
    """The ranges of the symbols that go straight into an operation."""
    ranges: Box = {}
    for requirement in lowered.parameter_requirements:
        if requirement.value.function is None:
            low, high = ranges.get(requirement.value, (-np.inf, np.inf))
            interval = requirement.interval
            ranges[requirement.value] = max(low, interval.low), min(high, interval.high)
    return ranges


def unbounded_symbols(values: Iterable[Value]) -> set[Expression]:
    """The hyperparameters that enter the values other than as an angle."""

    def is_oscillating(node: Expression) -> bool:
        is_phase = node.function is np.exp and node.uses & Uses.COMPLEX
        return bool(is_phase) or node.function in (np.sin, np.cos)

    inside = walk(values, skip=is_oscillating)
    return {node for node in inside if node.function is None and node.uses & Uses.PARAMETER}


def _may_need_fock_basis(network: Network, backend: Backend | None) -> bool:
    if backend is not None:
        return backend.truncates
    photons_only = all(
        gate.is_gaussian or gate.name in ("fock", "imperfect") for gate in network.gates
    )
    return not (network.is_gaussian or photons_only)


def _clear_of_edges(value: float, low: float, high: float) -> tuple[float, float]:
    """Bounds that stop short of 0 and of the physical limits, where a herald may never fire."""
    least = value - 0.9 * min(value - low, 1)
    most = value + 0.9 * min(high - value, 1)
    if value > 0:
        least = value - 0.9 * min(0.75 * value, value - low, 1)
    elif value < 0:
        most = value + 0.9 * min(-0.75 * value, high - value, 1)
    return least, most


def _total_squeezing(network: Network) -> Value:
    """The largest sum of |r| along any path through the network."""
    totals: dict[int, Value] = defaultdict(float)

    def largest(values: Iterable[Value]) -> Value:
        return reduce(lambda a, b: apply(np.maximum, a, b), dict.fromkeys(values))

    for gate in network.gates:
        total = largest(totals[wire] for wire in gate.wires)
        if gate.name == "squeeze" and not _comes_from_matrix(gate.args[0]):
            total = total + absolute(gate.args[0])
        totals.update(dict.fromkeys(gate.wires, total))
    return largest([0.0, *totals.values()])


def _comes_from_matrix(value: Value) -> bool:
    return any(node.function is component for node in walk([value]))
