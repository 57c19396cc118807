"""What the kernels share that compare a feature map's states in some other way."""

from __future__ import annotations

from abc import abstractmethod

import numpy as np

from ...errors import CircuitError, SettingsError
from ...readouts.experiment import refuse_distinguishable_photons
from ..evaluation.evaluator import Evaluator, Plan, Tables
from ..evaluation.simulator import Simulator
from ..kernel import CVKernel
from ..wrapper import Wrapper


class Variant(Wrapper):
    """A kernel of the states that a `CVKernel` prepares."""

    @abstractmethod
    def _evaluator(self, simulator: Simulator, tables: Tables) -> Evaluator:
        """How to compare the states of the feature map that `simulator` runs."""

    @property
    def is_positive_semidefinite(self) -> bool:
        return True

    def _plan(self, X: np.ndarray, Y: np.ndarray | None) -> Plan:
        name, kernel = type(self).__name__, self._inner()
        if not isinstance(kernel, CVKernel) or kernel.readout != "exact" or kernel.shots:
            raise SettingsError(
                f"{name} needs a CVKernel with the exact readout, but got {kernel!r}."
            )
        simulator = kernel.simulator()
        if simulator.template.is_pair:
            raise CircuitError(
                f"{name} needs a feature map, but {kernel.loaded_circuit.source} is a pair "
                "circuit, which gives a row no state of its own."
            )
        refuse_distinguishable_photons(simulator.template)
        tables = kernel.tables(X, Y)
        return Plan(self._evaluator(simulator, tables), tables)
