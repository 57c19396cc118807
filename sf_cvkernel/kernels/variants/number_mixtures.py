"""Powers of a mixture of number states, after a Gaussian unitary.

If ρ = U (Σₖ pₖ |k⟩⟨k|) U†, then ρⁿ is the same with pₖⁿ. So only the mixture needs the number
basis, and U may displace or squeeze by any amount. A lossy, displaced photon is of this form.
"""

from __future__ import annotations

from collections import defaultdict
from functools import lru_cache

import numpy as np

from ...backends import Accuracy, simulate
from ...backends.selection import FOCK, PHOTONS
from ...circuit.batch import Batch
from ...circuit.expressions import Value
from ...circuit.network import Network
from ...circuit.primitives import gate
from ...circuit.structure import closing, pattern_state
from ...states import FockStates
from ...states.base import Power

_MOST_COMPONENTS = 16
"""Two mixtures take the square of this many overlaps. Beyond it, density matrices are quicker."""


def mixture_power(network: Network, batch: Batch, accuracy: Accuracy, n: int) -> Power | None:
    """ρⁿ; or None if the states are not of this form, or are better left in the number basis."""
    cut = _cut(network)
    if cut is None:
        return None
    head, tail = cut
    mixtures = simulate(FOCK, head, batch, accuracy).states
    assert isinstance(mixtures, FockStates)
    patterns, chances = mixtures.populations()
    if len(patterns) > _MOST_COMPONENTS or len(mixtures.mixed().support) > len(patterns):
        return None
    components = []
    for pattern in patterns.tolist():
        part = Network((*pattern_state(tail.outputs, pattern).gates, *tail.gates), tail.outputs)
        components.append(PHOTONS.simulate(part, batch, accuracy).states)
    weights = np.maximum(chances.T, 0) ** n
    trace = weights.sum(axis=0)
    return Power(trace, weights / trace, components)


@lru_cache(maxsize=64)
def _cut(network: Network) -> tuple[Network, Network] | None:
    """The network as a head, and then a Gaussian unitary that changes photon numbers."""
    head, tail = closing(_displacing_last(network), lambda g: g.is_gaussian and g.is_unitary)
    if all(step.conserves_photons for step in tail.gates):
        return None
    return head, tail


def _displacing_last(network: Network) -> Network:
    """The same states, with each displacement carried through the Gaussian gates after it."""
    if not all(step.is_gaussian or step.is_preparation for step in network.gates):
        return network
    offsets: dict[tuple[int, int], Value] = defaultdict(float)
    for step in network.gates:
        if step.is_gaussian:
            channel = step.channel()
            axes = [(wire, axis) for wire in step.wires for axis in (0, 1)]
            before = [offsets[axis] for axis in axes]
            added = [0.0] * len(axes)
            if step.name == "displace":
                added = list(step.args)
            for axis, row, own in zip(axes, channel.matrix, added, strict=True):
                offsets[axis] = sum((a * b for a, b in zip(row, before, strict=True)), own)
    rest = [step for step in network.gates if step.name != "displace"]
    last = [gate("displace", wire, offsets[wire, 0], offsets[wire, 1]) for wire in network.outputs]
    return Network((*rest, *(step for step in last if not step.is_identity)), network.outputs)
