"""What the kernels share that compare a feature map's states in some other way."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from ...circuit.structure import without_closing_constants
from ...errors import CircuitError, SettingsError
from ...readouts.experiment import refuse_distinguishable_photons
from ..evaluation.combinations import product_of
from ..evaluation.evaluator import Evaluator, Plan, Tables
from ..evaluation.overlaps import Overlaps, unconnected
from ..evaluation.routes import check_rows, feature_map
from ..evaluation.simulator import Simulator
from ..evaluation.steps import Normalised, by_column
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
        simulator, tables = self._simulator(), self.kernel.tables(X, Y)
        return Plan(self._evaluator(simulator, tables), tables)

    def _simulator(self) -> Simulator:
        """That of `kernel`, if it is a feature map with the exact readout."""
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
        return simulator


def by_mixed_group(
    simulator: Simulator, tables: Tables, normalize: bool, mixed: Callable[..., Evaluator]
) -> Evaluator:
    """A product over columns and groups of modes, in which the pure groups give their overlap.

    For each of the others, `mixed` gets the attributes of its `Overlaps`.
    """
    network = without_closing_constants(simulator.template.network)
    if network.is_pure:
        return feature_map(simulator, tables, normalize)
    groups = unconnected(network, network)
    simulator = simulator.shared(simulator.runs_per_row(tables.left) * len(groups))

    def column(part: Tables) -> Evaluator:
        check_rows(simulator, part)
        factors = []
        for group in groups:
            factor = Overlaps.of(simulator, [group], part)
            if group.state.outputs and not group.state.is_pure:
                factor = mixed(**vars(factor))
            if normalize:
                factor = Normalised(factor)
            factors.append(factor)
        return product_of(factors)

    return product_of(by_column(simulator.template, tables, column))
