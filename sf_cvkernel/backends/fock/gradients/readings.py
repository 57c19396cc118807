"""Where on the tape the slopes of each kind of step are read, and in what form of the state."""

import numpy as np

from ....circuit.expressions import Array, Uses, uses
from ....circuit.primitives import Gate
from ....errors import UnsupportedError
from ...gaussian.propagation import pull_back
from ..chains import Evolution
from ..channels import loss
from ..folding import Fold
from ..gates import UNITARIES
from . import slopes
from .pair import Retraced
from .tape import Found, TapedRun

_ENDS_OF_LOSS = 1e-4
"""Within this of 0 or 1, the kets that carry a transmissivity's slope are too light to be kept."""


class RecordedRun(TapedRun):
    """A run that notes, at each step that holds a symbol, how to read its slopes."""

    def gate(self, gate: Gate) -> None:
        if not gate.uses & Uses.SYMBOLS:
            super().gate(gate)
        elif gate.name in UNITARIES:
            self._unitary_gate(gate)
        elif gate.name == "loss":
            self._loss(gate)
        elif gate.is_gaussian:
            self.fold(Fold.of(gate))
        elif gate.is_preparation:
            self._preparation(gate)
        elif gate.name == "dephase":
            self._dephase(gate)
        else:  # Raising the outcome of `herald_q` is like lowering the wire's q before it.
            register = self.joint_for(gate.wires, gate.uses)
            by_q = slopes.by_displacement
            self.read(register, lambda pair: [(gate.args[0], -by_q(pair, gate.wires)[0])])
            super().gate(gate)

    def _unitary_gate(self, gate: Gate) -> None:
        wires, action = gate.wires, UNITARIES[gate.name](*self.arguments(gate))
        register = self.joint_for(wires, gate.uses)
        has_phase = gate.name != "displace" and uses(*gate.args[1:]) & Uses.SYMBOLS

        def by_phase(pair: Retraced, sign: int) -> Found:
            assert isinstance(action, Evolution)
            return [(gate.args[1], sign * slopes.by_turn(pair, wires, action.generator))]

        def after(pair: Retraced) -> Found:
            if gate.name == "displace":
                return list(zip(gate.args, slopes.by_displacement(pair, wires), strict=True))
            found = by_phase(pair, +1) if has_phase else []
            if uses(gate.args[0]) & Uses.SYMBOLS:
                found.append((gate.args[0], slopes.by_strength(pair, wires, action)))
            return found

        if has_phase:
            self.read(register, lambda pair: by_phase(pair, -1))
        super().gate(gate)
        self.read(self.registers[wires[0]], after)

    def _loss(self, gate: Gate) -> None:
        (wire,), (argument,), (eta,) = gate.wires, gate.args, self.arguments(gate)
        if eta.min() < _ENDS_OF_LOSS:
            raise UnsupportedError(
                f"{gate.origin} loses all the light, where its slope is infinite."
            )
        register = self.joint_for(gate.wires, gate.uses)
        if register.is_density or eta.max() > 1 - _ENDS_OF_LOSS:
            self.keep(self.as_density(register))
            super().gate(gate)
            by_loss = slopes.by_loss_of_density
            self.read(self.registers[wire], lambda pair: [(argument, by_loss(pair, wire, eta))])
            return
        branches, kets = self.branches(register, wire, lambda levels: loss(levels, eta))
        by_kets, lost = slopes.by_loss_of_kets, kets[:, 0]
        self.read(branches, lambda pair: [(argument, by_kets(pair, wire, lost, eta))])
        self.keep(self.cheapest_form(branches))

    def _dephase(self, gate: Gate) -> None:
        (wire,), (argument,), (deviation,) = gate.wires, gate.args, self.arguments(gate)
        self.keep(self.as_density(self.joint_for(gate.wires, gate.uses)))
        super().gate(gate)
        by_noise = slopes.by_phase_noise
        self.read(self.registers[wire], lambda pair: [(argument, by_noise(pair, wire, deviation))])

    def _preparation(self, gate: Gate) -> None:
        super().gate(gate)
        args = self.arguments(gate)

        def read(pair: Retraced) -> Found:
            if isinstance(gate.args[0], Array):
                return [(gate.args[0], slopes.by_array(pair, gate.name, args[0]))]
            varied = [k for k, arg in enumerate(gate.args) if uses(arg) & Uses.SYMBOLS]
            return [(gate.args[k], slopes.by_formula(pair, gate.name, args, k)) for k in varied]

        self.read(self.joint_for(gate.wires, gate.uses), read)

    def fold(self, fold: Fold) -> None:
        """A fold's normal form is not smooth in X and Y, so its slopes are read off its output."""
        if not fold.uses & Uses.SYMBOLS:
            super().fold(fold)
            return
        if (len(fold.wires) == 1 and len(fold.network.gates) > 1) or not fold.actions(self.batch):
            self.unfold(fold)
            return
        batch = self.batch if fold.network.data else self.batch.constants()
        matrix, noise, offset = fold.channel(batch)
        if fold.source is not None:
            if np.abs(np.linalg.det(matrix)).min() < _ENDS_OF_LOSS:
                raise UnsupportedError(f"{fold.origin} leaves too little light for exact slopes.")
            self.joint_for(fold.inputs, fold.uses)
        super().fold(fold)
        (wire,) = fold.network.outputs
        self.keep(self.as_density(self.joint_for((wire,), fold.uses)))

        def read(pair: Retraced) -> Found:
            # The flow F, N, e after the channel makes dX = FX, dV = FV + VFᵀ + N and dd = Fd + e.
            by_offset, by_drift, by_noise = slopes.by_flow(pair, wire)
            by_matrix = np.empty((len(by_offset), 2, 0))
            if fold.source is not None:
                by_drift -= by_offset[:, :, None] * offset.T[:, None]
                by_drift -= 2 * by_noise @ (matrix @ matrix.swapaxes(-1, -2) + noise)
                by_matrix = by_drift @ np.linalg.inv(matrix).swapaxes(-1, -2)
            by_results = [by_offset.T, by_noise.T, by_matrix.T]
            if not fold.network.data:
                by_results = [slope.sum(axis=-1, keepdims=True) for slope in by_results]
            return list(pull_back(fold.network, batch, fold.inputs, *by_results).items())

        self.read(self.registers[wire], read)
