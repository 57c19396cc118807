"""Ghobadi's bound in closed form, for Gaussian probes and number states in a Gaussian channel.

The Wigner function of such a probe is a derivative of a Gaussian by its mean. So the integrand is
exp(-|y|²/2), with y linear in r and in the means, and a QR factorisation integrates r out. The
derivatives of what is left are a loop hafnian.
"""

import math
from typing import Any

import numpy as np

from ...backends import Accuracy
from ...backends.gaussian.propagation import propagate
from ...backends.selection import GAUSSIAN
from ...circuit.instruction import NO_DATA
from ...circuit.network import Network
from ...states.sums import hafnian_terms, loop_hafnians
from .bounds import Bound, Paths

_MOST_IN_ONE_MODE = 10
"""The hafnian cancels digits as photons pile up: about 1e-12 is lost at this number."""

_MOST_TERMS = 3e5


def photon_inputs(network: Network) -> dict[int, int]:
    """The photon number on each wire that starts in a number state."""
    return {gate.wires[0]: int(gate.args[0]) for gate in network.gates if gate.name == "fock"}


def _hafnian_order(probe: Network) -> tuple[int, ...]:
    """How often each variable repeats: a z and a w for each input, in each of W's two copies."""
    return 2 * tuple(np.repeat(list(photon_inputs(probe).values()), 2).tolist())


class PhotonBound(Bound):
    """The bound for a probe that it `takes`."""

    @staticmethod
    def takes(probe: Network) -> bool:
        """Whether the probe is Gaussian, or a few photons in Gaussian gates."""
        if probe.is_gaussian:
            return True
        if not all(gate.is_gaussian or gate.name == "fock" for gate in probe.gates):
            return False
        order = _hafnian_order(probe)
        return max(order) <= _MOST_IN_ONE_MODE and hafnian_terms(order) <= _MOST_TERMS

    def __init__(self, probe: Network) -> None:
        gaussian: Any
        gaussian, response = propagate(probe, NO_DATA, tuple(photon_inputs(probe)))
        if probe.heralds:  # Only a backend conditions on homodyne outcomes.
            gaussian = GAUSSIAN.simulate(probe, NO_DATA, Accuracy()).states
            response = response[:, : len(gaussian.mean)]
        self.centre = gaussian.mean[:, 0]
        self._whiten = np.linalg.inv(gaussian.root[..., 0])
        self._response = np.kron(np.eye(2), self._whiten @ response[..., 0].T)
        self._order = _hafnian_order(probe)
        columns = len(self.centre) + len(self._order) + 1
        self.size = 6 * len(self.centre) * columns + int(hafnian_terms(self._order) / 20)

    def __call__(self, paths: Paths) -> np.ndarray:
        pairs, quadratures, _ = paths.gap.shape
        whitened = self._whiten @ paths.midpoint
        y = np.concatenate([whitened, whitened, paths.gap / math.sqrt(2)], axis=1)
        means = np.zeros((pairs, 3 * quadratures, self._response.shape[1]))
        means[:, : 2 * quadratures] = -self._response
        triangle: Any = np.linalg.qr(
            np.concatenate([y[..., :-1], means, y[..., -1:]], -1), mode="r"
        )
        pivots = np.abs(np.einsum("naa->na", triangle[:, :quadratures, :quadratures]))
        scale = np.prod(math.sqrt(2) * self._whiten.diagonal() ** 2 / pivots, axis=1)
        rest = triangle[:, quadratures:, quadratures:]
        gaussian = np.abs(scale) * np.exp(-np.square(rest[..., -1]).sum(axis=1) / 2)
        if not self._order:
            return gaussian
        return gaussian * self._photon_factor(rest)

    def _photon_factor(self, rest: np.ndarray) -> np.ndarray:
        """The loop hafnian of what is left of y, in the variables (q, p) = (z + w, i(w - z))."""
        inputs = len(self._order) // 2
        change = np.eye(2 * inputs + 1, dtype=complex)
        change[:-1, :-1] = np.kron(np.eye(inputs), [[1, 1], [-1j, 1j]])
        columns = rest @ change
        form = -columns.swapaxes(1, 2) @ columns
        form[:, :-1, :-1] += np.kron(np.eye(inputs), [[0, 1], [1, 0]])
        (hafnians,) = loop_hafnians(form.transpose(1, 2, 0), [self._order])
        return hafnians.real
