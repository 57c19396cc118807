"""What `Engine` returns: a Strawberry Fields result with an outcome-averaged state."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..backends import Accuracy
from ..circuit.network import Network
from ..errors import BackendError
from ..limits import require_memory
from ..strawberry import sf
from .outcomes import fock_state, gaussian_state


@dataclass(frozen=True)
class FinalState:
    """How to make the state at the end of a program.

    Attributes
    ----------
    wires
        The wire of each mode that is in use and unmeasured. The other modes hold vacuum.
    """

    network: Network
    wires: Mapping[int, int]
    is_gaussian: bool
    accuracy: Accuracy
    hbar: float

    def of(self, modes: Sequence[int]) -> Any:
        """These modes as a Strawberry Fields state."""
        if self.hbar != sf.hbar:
            raise BackendError(f"The program ran with sf.hbar = {self.hbar}. Set that again.")
        spare = max(self.network.wires, default=0) + 1
        network = self.network.marginal(self.wires.get(mode, spare + mode) for mode in modes)
        names = [f"q[{mode}]" for mode in modes]
        return self._gaussian(network, names) if self.is_gaussian else self._fock(network, names)

    def _gaussian(self, network: Network, names: list[str]) -> Any:
        state = gaussian_state(network)
        order = np.arange(2 * len(names)).reshape(-1, 2).T.ravel()  # All q, then all p.
        root = state.root[order, :, 0]
        moments = state.mean[order, 0], root @ root.T
        return sf.backends.states.BaseGaussianState(moments, len(names), names)

    def _fock(self, network: Network, names: list[str]) -> Any:
        state = fock_state(network, self.accuracy)
        cutoff = self.accuracy.cutoff or int(state.support.max()) + 1
        shape = (cutoff,) * state.support.shape[1]
        advice = "Ask for fewer modes, with run(..., modes=[...])."
        require_memory(32 * math.prod(shape), f"The state at cutoff {cutoff}", advice)
        fits = state.support.max(axis=1) < cutoff
        state = replace(state, support=state.support[fits], values=state.values[:, fits])
        data = _sparse_zeros(shape, state.support.max(axis=0), state.pure)
        if state.pure:
            data[*state.support.T] = state.values[0]
        else:  # Strawberry Fields gives each mode its row and then its column.
            basis, (density,) = state.densities()
            data[*(axis for column in basis.T for axis in (column[:, None], column))] = density
        return sf.backends.states.BaseFockState(data, len(names), state.pure, cutoff, names)


def _sparse_zeros(shape: tuple[int, ...], highest: np.ndarray, is_pure: bool) -> np.ndarray:
    """Zeros with the emptiest modes outermost in memory, so that their pages are never touched.

    A measured mode holds vacuum, but Strawberry Fields wants all its levels.
    """
    rows_and_columns = highest.reshape(1 if is_pure else 2, -1).T.ravel()
    return np.zeros(shape, complex).transpose(rows_and_columns.argsort(kind="stable").argsort())


class AveragedResult(sf.Result):  # type: ignore[name-defined]
    """An ``sf.Result`` whose state is averaged over all outcomes, not conditional on one.

    A Fock state is built on first use, since it can be far larger than the shots need.

    Attributes
    ----------
    heralded
        The modes whose last outcome was selected.
    unmeasured
        The modes that are in use, and unmeasured at the end.
    """

    def __init__(
        self,
        history: dict[int, list[np.ndarray]],
        heralded: frozenset[int],
        final: FinalState | None,
        modes: Sequence[int],
        unmeasured: Sequence[int],
    ) -> None:
        last = [history[mode][-1] for mode in sorted(history)]
        samples = np.transpose(last) if last else np.empty((0, 0))
        super().__init__({"output": [samples]}, samples_dict=history)
        self.heralded, self.unmeasured = heralded, unmeasured
        self._final, self._modes = final, modes
        self._state = final.of(modes) if modes and final and final.is_gaussian else None

    def state_of(self, modes: Sequence[int]) -> Any:
        """The state of these modes, whichever were asked for when the program ran."""
        if self._final is None:
            raise BackendError(
                "The program's feedforward is not linear, so its state has no exact average over "
                "outcomes. Measure the modes in the program, and use result.samples."
            )
        return self._final.of(modes)

    @property
    def state(self) -> Any:
        if self._state is None and self._modes:
            self._state = self.state_of(self._modes)
        return self._state

    def __repr__(self) -> str:
        shots, modes = self.samples.shape
        has_state = bool(self._modes and self._final)
        return f"<Result: shots={shots}, num_modes={modes}, contains state={has_state}>"
