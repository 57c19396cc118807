"""Feedforward as a gate.

Measuring q on one wire and displacing another by g·q gives, averaged over outcomes, the
same state as a `shift` gate between them. So linear feedforward needs no sampling.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..errors import CircuitError
from .expressions import Expression, Uses, Value, apply, outcome_mode, symbols, uses, walk
from .primitives import Gate


class NonlinearFeedforward(CircuitError):
    """The outcome-averaged circuit has no exact form."""

    def __init__(self, origin: str) -> None:
        super().__init__(origin)

    def __str__(self) -> str:
        return (
            f"{self.args[0]} uses a measured value nonlinearly, so its average over outcomes has "
            "no exact form. Feedforward must be a displacement (Xgate, Zgate, Dgate) that is "
            "linear in homodyne or heterodyne outcomes."
        )


def deferred(gate: Gate) -> Iterator[Gate]:
    """The gate with no outcomes in it. Here the outcome qN is the q of *wire* N."""
    outcomes = symbols(gate.args, Uses.OUTCOME)
    if not outcomes:
        yield gate
        return
    if gate.name != "displace":
        raise NonlinearFeedforward(gate.origin)
    for outcome in outcomes:
        gains = tuple(_coefficient(arg, outcome, gate.origin) for arg in gate.args)
        yield Gate("shift", (outcome_mode(outcome), *gate.wires), gains, gate.origin)
    yield replace(gate, args=tuple(_coefficient(arg, None, gate.origin) for arg in gate.args))


def _coefficient(value: Value, outcome: Expression | None, origin: str) -> Value:
    """In a value that is linear in the outcomes, the factor of one; for None, the constant term."""
    found: dict[Value, Value] = {}

    def term(part: Value) -> Value:
        return found.get(part, part if outcome is None else 0.0)

    for node in walk([value], skip=lambda node: not node.uses & Uses.OUTCOME):
        varying = [bool(uses(arg) & Uses.OUTCOME) for arg in node.args]
        if node.function is None:
            found[node] = float(node is outcome)
        elif node.function in (np.add, np.subtract, np.negative, np.real, np.imag):
            found[node] = apply(node.function, *map(term, node.args))
        elif (node.function, varying) in _SCALINGS:
            scaled = term(node.args[varying.index(True)])
            parts = [scaled if v else a for a, v in zip(node.args, varying, strict=True)]
            found[node] = 0.0 if scaled == 0 else apply(node.function, *parts)
        else:
            raise NonlinearFeedforward(origin)
    return term(value)


_SCALINGS = [(np.multiply, [True, False]), (np.multiply, [False, True]), (np.divide, [True, False])]
