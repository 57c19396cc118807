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
from ...strawberry import sf
from ..fock.budget import ErrorBudget
from ..fock.run import FockRun

_REWRITTEN = ("displace", "shift", "amplify", "noise", "cubic", "gkp")
"""The primitives that are built here, since no stock operation has just their arguments."""


def has_stock_form(gate: Gate) -> bool:
    """Whether a stock program can hold the gate."""
    return gate.primitive.stock is not None or gate.name in _REWRITTEN


def programs(network: Network, batch: Batch, cutoff: int | None = None) -> Iterator[Any]:
    """A program for each setting; mode k is ``network.wires[k]``. Hold `strawberry.LOCK`."""
    gates = [gate for gate in without_shifts(network.gates) if not gate.is_herald]
    modes = {wire: mode for mode, wire in enumerate(network.wires)}
    for index in range(batch.size):
        setting = batch.take(np.array([index]))
        program = sf.Program(len(modes))
        with program.context as register:
            if cutoff is not None:
                _initial_state(network, setting, cutoff) | register
            for gate in gates:
                if cutoff is None or not gate.is_preparation:
                    args = [np.ravel(setting[arg])[0].item() for arg in gate.args]
                    operation, targets = _operation(gate, args, [modes[w] for w in gate.wires])
                    operation | [register[mode] for mode in targets]
        yield program


def _operation(gate: Gate, args: list[float], modes: list[int]) -> tuple[Any, list[int]]:
    if gate.name == "displace":
        return sf.ops.Dgate(math.hypot(*args) / 2, math.atan2(args[1], args[0])), modes
    if gate.name == "cubic":
        return sf.ops.Vgate(args[0] * math.sqrt(2 / sf.hbar)), modes
    if gate.name == "gkp":
        return sf.ops.GKP(state=args[:2], epsilon=args[2]), modes
    if gate.name == "split" and modes[0] > modes[1]:  # Wrong on kets if the second mode is 0.
        args = [-angle for angle in args]
    return getattr(sf.ops, str(gate.primitive.stock))(*args), sorted(modes)


def _initial_state(network: Network, setting: Batch, cutoff: int) -> Any:
    """One preparation of all the modes. Preparing them one by one would make a density matrix."""
    run = FockRun(setting, ErrorBudget(1e-11))
    run.advance([gate for gate in network.gates if gate.is_preparation], network.wires)
    state = run.joint(network.wires)
    is_pure = state.rank == 1 and not state.is_density
    if not is_pure:
        state = run.as_density(state)

    basis = state.basis[:, state.columns(network.wires)]
    (inside,) = np.nonzero(basis.max(axis=1) < cutoff)
    tensor = np.zeros((cutoff,) * (len(network.wires) * (1 if is_pure else 2)), complex)
    if is_pure:
        tensor[tuple(basis[inside].T)] = state.data[inside, 0, 0]
        return sf.ops.Ket(tensor)
    index = [axis for photons in basis[inside].T for axis in (photons[:, None], photons[None])]
    tensor[tuple(index)] = state.data[np.ix_(inside, inside)][..., 0]
    return sf.ops.DensityMatrix(tensor)
