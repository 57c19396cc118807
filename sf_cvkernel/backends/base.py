"""What every way of simulating a network offers."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar

from ..circuit.batch import Batch
from ..circuit.network import Network
from ..errors import BackendError
from ..states import States


@dataclass(frozen=True)
class Accuracy:
    """How close one overlap must be, and the cutoff if the user fixed one."""

    tol: float = 1e-6
    cutoff: int | None = None


@dataclass(frozen=True)
class Simulation:
    """States, with the Fock levels that they needed."""

    states: States
    cutoff: int | None = None


class Backend(ABC):
    """Turns a network and a batch of data into states."""

    name: str
    primitives: Collection[str]
    """The gates that it can run."""

    is_costly: ClassVar[bool] = True
    """Whether looking a state up is quicker than simulating it again."""

    @abstractmethod
    def simulate(self, network: Network, batch: Batch, accuracy: Accuracy) -> Simulation:
        """The state of the network's outputs for each setting in the batch."""

    def check(self, network: Network) -> None:
        """Refuse a network that this backend cannot run."""
        for gate in network.gates:
            if gate.name not in self.primitives:
                raise BackendError(
                    f'{gate.origin or "A photon count"} cannot run on the backend "{self.name}". '
                    'Use backend="auto" to have one chosen.'
                )
