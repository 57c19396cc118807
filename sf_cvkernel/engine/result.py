"""What `Engine` returns: a Strawberry Fields result with an outcome-averaged state."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..errors import BackendError
from ..strawberry import sf
from .programs import Lines
from .state import AveragedState


class AveragedResult(sf.Result):  # type: ignore[name-defined]
    """An ``sf.Result`` whose state is averaged over all outcomes, not conditional on one.

    Parameters
    ----------
    lines
        All that has run, from vacuum.
    whole
        The state of every mode, or None if it has no exact average.
    modes
        Those of `state`.
    """

    def __init__(
        self,
        samples_dict: dict[int, list[np.ndarray]],
        lines: Lines,
        whole: AveragedState | None,
        modes: Sequence[int],
    ) -> None:
        last = [samples_dict[mode][-1] for mode in sorted(samples_dict)]
        samples = np.transpose(last) if last else np.empty((0, 0))
        super().__init__({"output": [samples]}, samples_dict=samples_dict)
        self.lines = lines
        self._whole = whole
        self._modes = modes

    def state_of(self, modes: Sequence[int]) -> AveragedState:
        """The state of these modes, whichever were asked for when the program ran."""
        if self._whole is None:
            raise BackendError(
                "The program's feedforward is not linear, so its state has no exact average over "
                "outcomes. Measure the modes in the program, and use result.samples."
            )
        return self._whole.reduced(modes)

    @cached_property
    def state(self) -> AveragedState | None:
        if not self._modes:
            return None
        return self.state_of(self._modes)

    def __repr__(self) -> str:
        shots, modes = self.samples.shape
        has_state = bool(self._modes and self._whole)
        return f"<Result: shots={shots}, num_modes={modes}, contains state={has_state}>"
