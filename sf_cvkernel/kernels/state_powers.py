"""ρⁿ for a batch of mixed states, by the cheapest route that the circuit's structure allows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..backends import simulate
from ..backends.selection import FOCK, GAUSSIAN, PHOTONS
from ..circuit import primitives
from ..circuit.batch import Batch
from ..circuit.expressions import Value
from ..circuit.network import Network
from ..circuit.pairs import pattern_state
from ..errors import BackendError
from ..parallel import thread_map
from ..states import FockStates, GaussianStates, States
from ..states.gaussian import spread
from ..states.photons import is_tractable
from .job import Job
from .matrix import spans

_MOST_COMPONENTS = 16
"""Two mixtures take the square of this many overlaps. Beyond it, density matrices are quicker."""

_CHUNK_ENTRIES = 2**18


@dataclass(frozen=True)
class Power:
    """ρⁿ = trace · Σₖ shares[k] · components[k], with a trace and shares for each state."""

    trace: np.ndarray
    shares: np.ndarray
    components: Sequence[States]

    @classmethod
    def of(cls, states: States, trace: np.ndarray) -> Power:
        return cls(trace, np.ones((1, len(trace))), [states])


def powers(job: Job, network: Network, batches: Sequence[Batch], n: int) -> list[Power]:
    """The nth powers of the network's states, for each batch."""
    backend = job.backend
    if backend is None and network.names <= set(GAUSSIAN.primitives):
        backend = GAUSSIAN
    if backend in (None, PHOTONS) and (found := _photon_mixtures(job, network, batches, n)):
        return found
    backend = backend or FOCK
    backend.check(network)

    results = []
    for batch in batches:
        states = simulate(backend, network, batch, job.accuracy).states
        if isinstance(states, GaussianStates):
            results.append(_gaussian_power(states, n))
        elif isinstance(states, FockStates):
            results.append(_dense_power(states, n, job.accuracy.tol / 8))
        else:
            raise BackendError(
                f'The backend "{backend.name}" cannot give powers of this circuit\'s states. '
                'Use backend="auto".'
            )
    return results


def _gaussian_power(states: GaussianStates, n: int) -> Power:
    """Each normal mode is thermal with populations (1 - t)tᵏ, and the power turns t into tⁿ.

    With V = LLᵀ, the symplectic eigenvalues ν = (1 + t)/(1 - t) are the singular values of
    LᵀΩL, each twice. Stretching L along the singular vectors changes them and nothing else.
    """
    root = states.root.transpose(2, 0, 1)
    twist = root[:, ::2].swapaxes(1, 2) @ root[:, 1::2]
    vectors, nu, _ = np.linalg.svd(twist - twist.swapaxes(1, 2))
    nu = np.maximum(nu, 1)
    ground = 2 / (nu + 1)
    with np.errstate(divide="ignore"):
        new_ground = -np.expm1(n * np.log1p(-ground))
    stretched = root @ vectors * np.sqrt((2 / new_ground - 1) / nu)[:, None]
    triangle = np.linalg.qr(stretched.swapaxes(1, 2), mode="r")
    triangle *= np.sign(np.einsum("naa->na", triangle))[..., None]
    trace = np.prod(np.sqrt(ground**n / new_ground), axis=1)
    return Power.of(GaussianStates(states.mean, triangle.T), spread(trace, len(states)))


def _dense_power(states: FockStates, n: int, tol: float) -> Power:
    def chunk(rows: slice) -> tuple[FockStates, np.ndarray]:
        basis, densities = states.take(rows).densities()
        norms = np.linalg.norm(densities, axis=(1, 2), keepdims=True)  # Against underflow.
        raised = np.linalg.matrix_power(densities / norms, n)
        traces = np.einsum("naa->n", raised).real
        unit = FockStates.from_densities(basis, raised.transpose(1, 2, 0) / traces, tol)
        return unit, traces * norms.ravel() ** n

    size = max(1, _CHUNK_ENTRIES // len(states.populations()[0]) ** 2)
    parts, traces = zip(*thread_map(chunk, spans(len(states), size)), strict=True)
    return Power.of(FockStates.join(parts), np.concatenate(traces))


def _photon_mixtures(job: Job, network: Network, batches: Sequence[Batch], n: int) -> list[Power]:
    """If ρ = U (Σ pₖ |k⟩⟨k|) U† for a Gaussian U, then ρⁿ just has pₖⁿ, and needs no cutoff.

    The list is empty if the states are not of that form, or are better left in the Fock basis.
    """
    if (cut := _cut(network)) is None:
        return []
    head, tail = cut
    sides = []
    for batch in batches:
        mixtures = simulate(FOCK, head, batch, job.accuracy).states
        assert isinstance(mixtures, FockStates)
        patterns, chances = mixtures.populations()
        most = tuple(int(photons) for photons in patterns.max(axis=0) if photons)
        is_diagonal = len(patterns) == (1 if mixtures.pure else len(mixtures.support))
        if not (is_diagonal and len(patterns) <= _MOST_COMPONENTS and is_tractable(most * 2, True)):
            return []
        components = [
            Network((*pattern_state(tail.outputs, pattern).gates, *tail.gates), tail.outputs)
            for pattern in patterns.tolist()
        ]
        weights = np.maximum(chances.T, 0) ** n
        trace = weights.sum(axis=0)
        states = [PHOTONS.simulate(part, batch, job.accuracy).states for part in components]
        sides.append(Power(trace, weights / trace, states))
    return sides


@lru_cache(maxsize=64)
def _cut(network: Network) -> tuple[Network, Network] | None:
    """The network as a head, and then a Gaussian unitary that changes photon numbers."""
    head: list[primitives.Gate] = []
    tail: list[primitives.Gate] = []
    free = set(network.outputs)
    for gate in reversed(_displacing_last(network).gates):
        if gate.name in primitives.GAUSSIAN_UNITARIES and free.issuperset(gate.wires):
            tail.insert(0, gate)
        else:
            free.difference_update(gate.wires)
            head.insert(0, gate)
    if all(gate.name in ("rotate", "split") for gate in tail):
        return None
    return Network(tuple(head), network.outputs), Network(tuple(tail), network.outputs)


def _displacing_last(network: Network) -> Network:
    """The same states, with each displacement carried through the Gaussian gates after it."""
    if not network.names <= primitives.GAUSSIAN | primitives.PREPARATIONS:
        return network
    offsets: dict[tuple[int, int], Value] = defaultdict(float)
    for gate in network.gates:
        if gate.name in primitives.GAUSSIAN:
            channel = primitives.CHANNELS[gate.name](*gate.args)
            axes = [(wire, axis) for wire in gate.wires for axis in (0, 1)]
            before = [offsets[axis] for axis in axes]
            added = channel.offset or [0.0] * len(axes)
            for axis, row, own in zip(axes, channel.matrix, added, strict=True):
                offsets[axis] = sum((a * b for a, b in zip(row, before, strict=True)), own)
    rest = [gate for gate in network.gates if gate.name != "displace"]
    last = [primitives.gate("displace", w, offsets[w, 0], offsets[w, 1]) for w in network.outputs]
    return Network((*rest, *(gate for gate in last if not gate.is_identity)), network.outputs)
