"""The Gaussian backend: means and covariances, exact for Gaussian circuits.

A homodyne herald conditions the other quadratures b on those that it measured, h, showing v:

    μ → μᵦ + G(v - μₕ),   V → Vᵦᵦ - GVₕᵦ,   with the gain G = VᵦₕVₕₕ⁻¹.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ... import limits
from ...circuit.batch import Batch, Slopes
from ...circuit.network import Network
from ...circuit.primitives import Gate
from ...errors import RoundingError
from ...states.gaussian import GaussianStates
from ...states.gaussian.slopes import by_moments
from ..base import Accuracy, Backend, Side, Simulation
from .light_cones import narrow_band
from .propagation import add_slopes, propagate, propagate_band, pull_back, pull_back_band
from .tape import record


class GaussianBackend(Backend):
    """Gaussian states through Gaussian channels, with homodyne heralds."""

    name = "gaussian"
    is_costly = False

    def runs(self, gate: Gate) -> bool:
        return gate.is_gaussian or gate.name == "herald_q"

    def can_run(self, network: Network) -> bool:
        return network.is_gaussian

    def simulate(self, network: Network, batch: Batch, accuracy: Accuracy) -> Simulation:
        band = None
        if len(network.outputs) <= limits.CONNECTED_MODES:  # Otherwise `propagate` refuses.
            band = narrow_band(network)
        if band is not None and not record(network).is_shared:
            banded = propagate_band(network, batch, band)
            if banded is not None:
                return Simulation(banded)
        joint, _ = propagate(network, batch)
        states = conditioned(joint, network, batch)
        states.is_pure = network.is_pure
        return Simulation(states)

    def differentiate(self, network: Network, batch: Batch, accuracy: Accuracy) -> Simulation:
        states = self.simulate(network, batch, accuracy).states
        assert isinstance(states, GaussianStates)
        if not states.is_well_conditioned:
            raise RoundingError("The states are squeezed too strongly for exact gradients.")
        return Simulation(states, pullback=partial(_pullback, network, batch, states))

    def cost(self, sides: Sequence[Side], pairs: int, accuracy: Accuracy) -> float | None:
        """A pair takes one elimination of its band, unless the data move only the means."""
        seconds, per_pair = 0.0, 0.0
        for network, batch in sides:
            if not network.is_gaussian:
                return None
            size = 2 * len(network.outputs)
            if size > 2 * limits.CONNECTED_MODES:
                continue
            tape, band = record(network), narrow_band(network)
            per_row = 4e-8 + 1e-9 * len(tape.varying) + 1e-10 * size * len(tape.terms)
            seconds += batch.size * per_row
            if tape.is_shared:
                steps = size
            elif band is None:
                steps = (size + 2) ** 3 // 6
            else:
                steps = size * (band.width + 2) ** 2 // 2
            per_pair = max(per_pair, 0.12e-9 * steps)
        return seconds + pairs * (1e-9 + per_pair)


def conditioned(states: GaussianStates, network: Network, batch: Batch) -> GaussianStates:
    """The outputs, given that the leading quadratures show the network's heralded values.

    In the triangular root, the first quadrature depends on the first noise alone. Its outcome
    fixes that noise, and leaves the rest of the root as it is.
    """
    for value in batch.all([gate.args[0] for gate in network.heralds if gate.name == "herald_q"]):
        mean, root = states.mean, states.root
        noise = (value - mean[0]) / root[0, 0]
        states = GaussianStates(mean[1:] + root[1:, 0] * noise, root[1:, 1:])
    return states


def _pullback(
    network: Network, batch: Batch, states: GaussianStates, cotangent: np.ndarray
) -> Slopes:
    by_mean, by_entries = by_moments(states, cotangent)
    if not network.heralds:
        return pull_back_band(network, batch, states.band, by_mean, by_entries)

    # Conditioning is the linear map P = [-G, 1]. G is optimal, so it moves only the mean.
    selected = [gate.args[0] for gate in network.heralds]
    count = len(selected)
    mean, covariance = propagate(network, batch)[0].moments()
    values = np.stack([np.broadcast_to(v, batch.size) for v in batch.all(selected)], axis=1)
    inverse = np.linalg.inv(covariance[:, :count, :count])
    gain = covariance[:, count:, :count] @ inverse
    identity = np.broadcast_to(np.eye(len(by_mean)), (batch.size, len(by_mean), len(by_mean)))
    projection = np.concatenate([-gain, identity], axis=2)
    surprise = np.einsum("nab,nb->an", inverse, values - mean[:, :count])

    by_joint_mean = np.einsum("nab,an->bn", projection, by_mean)
    by_covariance = states.band.symmetric(by_entries).transpose(2, 0, 1)
    by_joint = (projection.swapaxes(1, 2) @ by_covariance @ projection).transpose(1, 2, 0)
    by_joint[:, :count] += by_joint_mean[:, None] * surprise
    by_joint = (by_joint + by_joint.swapaxes(0, 1)) / 2
    slopes = pull_back(network, batch, (), by_joint_mean, by_joint, np.empty((0, batch.size)))
    add_slopes(slopes, selected, -by_joint_mean[:count])
    return slopes
