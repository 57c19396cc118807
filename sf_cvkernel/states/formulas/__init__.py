"""Formulas that are written once, for one state or pair, and then run on many at a time.

The exact overlaps are long sums of products, whose shape depends on the circuit but not on
the data. A `Formula` records such a calculation. Whatever the circuit's structure makes zero
drops out as it is recorded, and whatever is asked for twice is kept once. A `Function` then runs
the record in one compiled loop, forwards for values and backwards for slopes. So a new circuit
needs no compiler, and no formula has a second version for its gradient.
"""

from .formula import LEFT, ONE, RIGHT, ZERO, Formula, Number, literal
from .functions import PairFunction, StateFunction

__all__ = [
    "LEFT",
    "ONE",
    "RIGHT",
    "ZERO",
    "Formula",
    "Number",
    "PairFunction",
    "StateFunction",
    "literal",
]
