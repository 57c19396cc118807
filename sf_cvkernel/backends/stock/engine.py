"""Running a network on ``sf.Engine``, one setting at a time."""

from collections.abc import Iterator
from typing import Any

from ...circuit.batch import Batch
from ...circuit.network import Network
from ...errors import BackendError
from ...strawberry import sf
from ..base import Backend
from .programs import programs


class StockBackend(Backend):
    def __init__(self, instance: Any) -> None:
        self.instance = instance
        self.name = f"sf.{instance.short_name}"
        self.is_bosonic = isinstance(instance, sf.backends.base.BaseBosonic)
        # `sf.Engine` picks this subclass by itself only when the backend is given by name.
        self.engine = sf.engine.BosonicEngine if self.is_bosonic else sf.Engine

    def run(self, network: Network, batch: Batch, cutoff: int | None = None) -> Iterator[Any]:
        options = {} if cutoff is None else {"cutoff_dim": cutoff}
        for program in programs(network, batch, cutoff):
            # A new engine each time: a used one would continue from its last state.
            engine = self.engine(self.instance, backend_options=options)
            try:
                yield engine.run(program, compile_options={"warn_connected": False}).state
            except (
                sf.program_utils.CircuitError,
                sf.backends.base.NotApplicableError,
                NotImplementedError,
            ) as error:
                raise BackendError(
                    f'The backend "{self.name}" refused the circuit: {error}'
                ) from error
