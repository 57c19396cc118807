"""The fidelity of two states, F = (tr √(√ρ ρ′ √ρ))². If either is pure, it is their overlap.

Each kind of state has its own formula, in its ``fidelities.py``.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...circuit.structure import without_closing_constants
from ...errors import UnsupportedError
from ...states import Tile
from ..evaluation.evaluator import Evaluator, Tables
from ..evaluation.overlaps import Encoded, Overlaps
from ..evaluation.routes import feature_map
from ..evaluation.simulator import Simulator
from ..kernel import CVKernel
from .variant import Variant, by_mixed_group

_TIGHTEST_TOL = 1e-14
_PAIR_SECONDS = 2e-5


class FidelityKernel(Variant):
    """K(x, x′) = (tr √(√ρ ρ′ √ρ))², for the states ρ = ρ(x) and ρ′ = ρ(x′).

    Unlike the overlap, it is 1 for equal mixed states. Its matrix can be indefinite, which the
    estimators repair. Rounding limits it to about seven digits for mixed states.

    Parameters
    ----------
    kernel
        The feature map, with its settings.

    Examples
    --------
    >>> thermal = CVKernel("Thermal({x}) | 0")
    >>> FidelityKernel(thermal)([[1.0], [2.0]]).round(3)  # 1/(√((n + 1)(m + 1)) - √(nm))²
    array([[1.   , 0.933],
           [0.933, 1.   ]])
    """

    def __init__(self, kernel: CVKernel) -> None:
        self.kernel = kernel

    @property
    def is_positive_semidefinite(self) -> bool:
        return without_closing_constants(self._simulator().template.network).is_pure

    def _evaluator(self, simulator: Simulator, tables: Tables) -> Evaluator:
        if self.is_positive_semidefinite:
            return feature_map(simulator, tables, normalize=False)
        if simulator.is_traced:
            raise UnsupportedError("The fidelities of mixed states give no exact gradients.")
        if simulator.accuracy.cutoff is None:
            # An error ε in a state can move a fidelity by √ε.
            tol = max(simulator.accuracy.tol**2, _TIGHTEST_TOL)
            simulator = replace(simulator, accuracy=replace(simulator.accuracy, tol=tol))
        return by_mixed_group(simulator, tables, False, Fidelities)


@dataclass(frozen=True, eq=False)
class Fidelities(Overlaps):
    """The fidelity of one mixed group of modes, in one column."""

    @property
    def seconds(self) -> float:
        return self.entry_seconds + _PAIR_SECONDS

    def _tile(self, left: Encoded, right: Encoded, tol: float) -> Tile:
        return left.states[0].states.fidelities(right.states[0].states, tol)
