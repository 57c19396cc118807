"""What `Engine` returns: a Strawberry Fields result with an outcome-averaged state."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..errors import BackendError
from ..strawberry import sf
from .light import Light
from .state import AveragedState


@dataclass(frozen=True)
class Ending:
    """The light at the end of a program, and the form in which to show it.

    Attributes
    ----------
    wires
        The wire of each mode that is in use and unmeasured. The other modes hold vacuum.
    """

    light: Light
    wires: Mapping[int, int]
    form: type[AveragedState]
    hbar: float

    def state_of(self, modes: Sequence[int]) -> AveragedState:
        """These modes as a Strawberry Fields state."""
        network = self.light.network
        unused = max(network.wires, default=0) + 1
        network = network.marginal(self.wires.get(mode, unused + mode) for mode in modes)
        names = [f"q[{mode}]" for mode in modes]
        return self.form(replace(self.light, network=network), names, self.hbar)


class AveragedResult(sf.Result):  # type: ignore[name-defined]
    """An ``sf.Result`` whose state is averaged over all outcomes, not conditional on one.

    Attributes
    ----------
    heralded
        The modes whose last outcome was selected.
    unmeasured
        The modes that are in use, and unmeasured at the end.
    """

    def __init__(
        self,
        samples_dict: dict[int, list[np.ndarray]],
        heralded: frozenset[int],
        unmeasured: Sequence[int],
        ending: Ending | None,
        modes: Sequence[int],
    ) -> None:
        last = [samples_dict[mode][-1] for mode in sorted(samples_dict)]
        samples = np.transpose(last) if last else np.empty((0, 0))
        super().__init__({"output": [samples]}, samples_dict=samples_dict)
        self.heralded = heralded
        self.unmeasured = unmeasured
        self._ending = ending
        self._modes = modes

    def state_of(self, modes: Sequence[int]) -> AveragedState:
        """The state of these modes, whichever were asked for when the program ran."""
        if self._ending is None:
            raise BackendError(
                "The program's feedforward is not linear, so its state has no exact average over "
                "outcomes. Measure the modes in the program, and use result.samples."
            )
        return self._ending.state_of(modes)

    @cached_property
    def state(self) -> AveragedState | None:
        if not self._modes:
            return None
        return self.state_of(self._modes)

    def __repr__(self) -> str:
        shots, modes = self.samples.shape
        has_state = bool(self._modes and self._ending)
        return f"<Result: shots={shots}, num_modes={modes}, contains state={has_state}>"
