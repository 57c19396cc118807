"""The stock Fock backend, with its truncation checked."""

import math
from dataclasses import replace

import numpy as np

from ...circuit.batch import Batch
from ...circuit.decompositions import dilated
from ...circuit.network import Network
from ...circuit.primitives import Gate
from ...errors import LimitError
from ...limits import require_memory
from ...states import FockStates
from ...states.fock.basis import find_rows
from ...strawberry import LOCK
from ..base import Accuracy, Simulation
from ..fock import FockBackend
from ..fock.backend import cutoff_error
from ..fock.budget import ErrorBudget
from ..fock.channels import trace
from ..fock.folding import without_source_ancillas
from ..fock.run import NAMES, FockRun
from ..fock.stages import stages
from . import states as stock_states
from .engine import StockBackend
from .programs import has_stock_form

_MOST_ENTRIES = 2**25
_MOST_LEVELS = 600
_NO_TRUNCATION = 1e-14


class StockFock(StockBackend):
    """Fock backends truncate silently, so a state counts once a larger cutoff agrees with it."""

    truncates = True
    bounds_error = False

    def runs(self, gate: Gate) -> bool:
        is_ours = gate.is_preparation or gate.is_herald  # Our own simulator does these.
        return has_stock_form(gate) or (is_ours and gate.name in NAMES)

    def simulate(self, network: Network, batch: Batch, accuracy: Accuracy) -> Simulation:
        if network.heralds:  # Ours can tell an impossible herald from a truncated one.
            FockBackend().simulate(network, batch, Accuracy())
        cutoff = accuracy.cutoff or 4
        states, worst = [], (0.0, 0)
        for index in range(batch.size):
            setting = batch.take(np.array([index]))
            # A squeezed ancilla would take two dense modes at a cutoff near 100.
            folded = without_source_ancillas(dilated(network), setting)
            # Once one mode has a cutoff, trying that is quicker than asking what it needs.
            if index == 0 or len(folded.wires) > 1:
                least = self._least_cutoff(folded, setting, accuracy.tol)
                cutoff = cutoff if accuracy.cutoff else max(cutoff, least)
            state, lost = self._state(folded, setting, cutoff)
            while True:
                more = _next_cutoff(cutoff)
                larger, lost_by_larger = self._state(folded, setting, more)
                error = max(lost, _distance(state, larger))
                if error <= accuracy.tol / 4:
                    break
                worst = max(worst, (min(error, 1), index))
                state, lost, cutoff = larger, lost_by_larger, more
            states.append(larger)
        if accuracy.cutoff is not None and cutoff > accuracy.cutoff:
            raise cutoff_error(accuracy.cutoff, worst[0], batch.describe(worst[1]), cutoff)
        return Simulation(FockStates.join(states), cutoff)

    def _least_cutoff(self, network: Network, setting: Batch, tol: float) -> int:
        """Levels that the state is sure to need, from our own far quicker simulator.

        That saves minutes of climbing from cutoff to cutoff, above all for a hopeless job.
        """
        gates = [gate for gate in network.gates if not gate.is_herald]
        run = FockRun(
            setting, ErrorBudget(math.sqrt(tol / 100) * len(gates), len(gates)), track_tails=True
        )
        run.advance(gates, ())
        least = int((run.tails > tol / 4).sum())
        self._require_room(network, setting, _next_cutoff(least))
        return least

    def _require_room(self, network: Network, setting: Batch, cutoff: int) -> None:
        mixed = any(gate.is_mixing and not gate.is_herald for gate in network.gates)
        entries = max(
            cutoff ** (len(network.wires) * (1 + mixed)), cutoff**4 * (len(network.wires) > 1)
        )
        if entries > _MOST_ENTRIES or cutoff > _MOST_LEVELS:
            raise LimitError(
                f'The backend "{self.name}" is not accurate for {setting.describe(0)} at any '
                f"cutoff that fits in memory (it would need {cutoff} or more). "
                'Use backend="fock".'
            )
        require_memory(96 * entries, f'The backend "{self.name}"', 'Use backend="fock".')

    def _state(self, network: Network, setting: Batch, cutoff: int) -> tuple[FockStates, float]:
        """The outputs' state at this cutoff, and the probability that went missing."""
        self._require_room(network, setting, cutoff)
        with LOCK:
            (state,) = self.run(network, setting, cutoff)
        register = replace(stock_states.fock_register(state), wires=network.wires)
        lost = abs(1 - register.populations().sum())
        run = FockRun(setting, ErrorBudget(_NO_TRUNCATION))
        run.keep(register)
        run.advance(network.heralds, network.wires)
        for wire in set(run.registers) - set(network.outputs):
            run.keep(run.measure(run.registers.pop(wire), wire, trace))
        if run.chance.min() <= 1e-100:
            lost = 1.0
        outputs = stages(Network((), network.outputs))
        return outputs.states(*outputs.finish(run), 0), lost


def _next_cutoff(cutoff: int) -> int:
    return cutoff + max(2, cutoff // 5)


def _distance(small: FockStates, large: FockStates) -> float:
    """How far two versions of a state differ where both exist, plus the weight of the rest."""
    if not (small.pure and large.pure):
        small, large = small.mixed(), large.mixed()
    places = find_rows(large.support, small.support)
    shared = np.where(places >= 0, large.values[0, places], 0)
    outside = np.linalg.norm(large.values) ** 2 - np.linalg.norm(shared) ** 2
    return float(np.linalg.norm(small.values[0] - shared) + outside)
