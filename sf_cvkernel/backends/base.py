"""What every way of simulating a network offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, SupportsIndex, TypeAlias

import numpy as np

from ..circuit.batch import Batch, Slopes
from ..circuit.network import Network
from ..circuit.primitives import Gate
from ..errors import BackendError, UnsupportedError
from ..states import States

Side: TypeAlias = tuple[Network, Batch]
"""One side of a kernel matrix: a network, and the settings of its rows or of its columns."""


@dataclass(frozen=True)
class Accuracy:
    """How close one overlap must be, and the cutoff if the user fixed one.

    A backend's states may be off by half of `tol`. The other half is for their overlaps.
    """

    tol: float = 1e-6
    cutoff: int | None = None


@dataclass(frozen=True)
class Simulation:
    """The states that a backend made.

    Attributes
    ----------
    cutoff
        The most Fock levels that a mode needed; None if no basis was truncated.
    error
        The most that anything but a cutoff can move an overlap, such as the rounding of terms
        that cancel. It is 0 for a method that is exact up to ordinary rounding.
    pullback
        From `Backend.differentiate`: takes the states' cotangent to the slopes by the gates'
        arguments, or by any expressions that they were evaluated from.
    """

    states: States
    cutoff: int | None = None
    error: float = 0.0
    pullback: Callable[[np.ndarray], Slopes] | None = None

    @staticmethod
    def join(parts: Sequence["Simulation"]) -> "Simulation":
        """The states of one part after another, with the largest cutoff and error of any."""
        states = [part.states for part in parts]
        cutoff = max(part.cutoff or 0 for part in parts) or None
        return Simulation(type(states[0]).join(states), cutoff, max(part.error for part in parts))


class Backend(ABC):
    """Turns a network and a batch of data into states."""

    name: str
    primitives: Collection[str] = ()
    """The names of the gates that it can run, unless it has a `runs` of its own."""
    is_named = False
    """Whether the package made it from its name, so that it has no settings that could change."""
    is_costly: ClassVar[bool] = True
    """Whether looking a state up is quicker than simulating it again."""
    truncates: ClassVar[bool] = False
    """Whether it works in a finite number basis, so that more photons cost more time."""
    bounds_error: ClassVar[bool] = True
    """False if its error is only estimated, from how its results converge."""

    @abstractmethod
    def simulate(self, network: Network, batch: Batch, accuracy: Accuracy) -> Simulation:
        """The state of the network's outputs for each setting in the batch."""

    def differentiate(self, network: Network, batch: Batch, accuracy: Accuracy) -> Simulation:
        """The same with a `pullback`. Without this method, gradients come from differences."""
        raise UnsupportedError(f'The backend "{self.name}" gives no exact gradients.')

    def cost(self, sides: Sequence[Side], pairs: int, accuracy: Accuracy) -> float | None:
        """Seconds on one core to simulate the sides and take `pairs` overlaps; None if it cannot.

        There are two sides, or one that is compared with itself. The estimate follows from the
        structure and from every row. This one is for a backend that runs row by row.
        """
        if not all(self.can_run(network) for network, _ in sides):
            return None
        return 1e-3 * sum(batch.size for _, batch in sides) + 1e-7 * pairs

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """A named backend travels to another process as its name."""
        if self.is_named:
            from .selection import find_backend

            return find_backend, (self.name,)
        return super().__reduce_ex__(protocol)

    def runs(self, gate: Gate) -> bool:
        """Whether it can run this gate."""
        return gate.name in self.primitives

    def can_run(self, network: Network) -> bool:
        """Whether it knows every gate of the network."""
        return all(map(self.runs, network.gates))

    def check(self, network: Network) -> None:
        """Refuse a network that this backend cannot run."""
        for gate in network.gates:
            if not self.runs(gate):
                raise BackendError(
                    f'{gate.origin or "A photon count"} cannot run on the backend "{self.name}". '
                    'Use backend="auto" to have one chosen.'
                )
