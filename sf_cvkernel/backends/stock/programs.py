"""Networks as numeric Strawberry Fields programs that keep clear of its faults.

The programs hold no symbols, since SymPy's cache shares those between programs, and no
measurements, which the stock backends sample or approximate. Heralds are applied afterwards.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...circuit.batch import Batch
from ...circuit.network import Network
from ...circuit.primitives import Gate, without_shifts
from ...states import FockStates
from ...states.fock.dense import dense_ket, dense_matrix
from ...strawberry import sf
from ..base import Accuracy
from ..fock import FockBackend

_REWRITTEN = ("displace", "shift", "amplify", "noise", "cubic", "gkp")
"""The primitives that are built here, since no stock operation has just their arguments."""


def has_stock_form(gate: Gate) -> bool:
    """Whether a stock program can hold the gate."""
    return gate.primitive.stock is not None or gate.name in _REWRITTEN


def programs(network: Network, batch: Batch, cutoff: int | None = None) -> Iterator[Any]:
    """A program for each setting; mode k is ``network.wires[k]``. Hold `strawberry.LOCK`."""
    gates = [gate for gate in without_shifts(network.gates) if not gate.is_herald]
    start = Network((), network.wires)
    if cutoff is not None:  # Preparing the modes one by one would make a density matrix.
        start = Network(tuple(gate for gate in gates if gate.is_preparation), network.wires)
        gates = [gate for gate in gates if not gate.is_preparation]
    for index in range(batch.size):
        setting = batch.take(np.array([index]))
        program = sf.Program(len(network.wires))
        with program.context as register:
            if cutoff and start.gates:
                _preparation(start, setting, cutoff) | register
            for gate in gates:
                args = [np.ravel(setting[arg])[0].item() for arg in gate.args]
                modes = list(map(network.wires.index, gate.wires))
                _operation(gate, args, modes) | [register[mode] for mode in sorted(modes)]
        yield program


def _operation(gate: Gate, args: list[float], modes: list[int]) -> Any:
    """The stock operation that does the gate, when it is applied to its modes in rising order."""
    if gate.name == "displace":
        return sf.ops.Dgate(math.hypot(*args) / 2, math.atan2(args[1], args[0]))
    if gate.name == "cubic":
        return sf.ops.Vgate(args[0] * math.sqrt(2 / sf.hbar))
    if gate.name == "gkp":
        return sf.ops.GKP(state=args[:2], epsilon=args[2])
    if gate.name == "split" and modes[0] > modes[1]:  # Wrong on kets if the second mode is 0.
        args = [-angle for angle in args]
    return getattr(sf.ops, str(gate.primitive.stock))(*args)


def _preparation(start: Network, setting: Batch, cutoff: int) -> Any:
    """One stock operation that prepares all the modes."""
    state = FockBackend().simulate(start, setting, Accuracy(tol=1e-11)).states
    assert isinstance(state, FockStates)
    if state.pure:
        return sf.ops.Ket(dense_ket(state, cutoff))
    return sf.ops.DensityMatrix(dense_matrix(state, cutoff))
