"""Operations given by a matrix, as meshes of primitive gates.

Each factorisation returns a flat vector of gate settings, so that it can run once for a
constant matrix or once per row for a matrix that holds data.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np
from scipy.optimize import brentq

from ..errors import CircuitError
from .domains import MATRIX_TOLERANCE
from .expressions import Array, Value, arcsinh, derived, sqrt
from .network import Network
from .primitives import Gate, gate

Wires = Sequence[int]
Gates = Iterator[Gate]
Settings = Iterator[Value]


def interferometer(wires: Wires, unitary: Array) -> Gates:
    return _mesh(wires, _settings(_mesh_angles, unitary, len(wires) ** 2))


def passive_channel(wires: Wires, matrix: Array) -> Gates:
    """An interferometer, loss on each wire, and an interferometer."""
    settings = _settings(_singular_factors, matrix, len(wires) * (2 * len(wires) + 1))
    yield from _mesh(wires, settings)
    yield from (gate("loss", wire, next(settings)) for wire in wires)
    yield from _mesh(wires, settings)


def symplectic(wires: Wires, matrix: Array) -> Gates:
    settings = _settings(_bloch_messiah, matrix, len(wires) * (2 * len(wires) + 1))
    yield from _mesh(wires, settings)
    yield from _squeezed_mesh(wires, settings)


def gaussian_state(wires: Wires, covariance: Array) -> Gates:
    settings = _settings(_williamson, covariance, len(wires) * (2 * len(wires) + 2))
    yield from (gate("thermal", wire, next(settings)) for wire in wires)
    yield from _mesh(wires, settings)
    yield from _squeezed_mesh(wires, settings)


def graph(wires: Wires, adjacency: Array, mean_photons: Value, traceless: bool) -> Gates:
    """Squeezers and an interferometer whose state has this adjacency matrix, up to scale."""
    factorise = partial(_graph_factors, traceless)
    matrix = _with_scalar(adjacency, mean_photons)
    return _squeezed_mesh(wires, _settings(factorise, matrix, len(wires) * (len(wires) + 1)))


def bipartite_graph(wires: Wires, adjacency: Array, mean_photons: Value) -> Gates:
    """Two-mode squeezers across the halves, then an interferometer on each half."""
    half = len(wires) // 2
    matrix = _with_scalar(adjacency, mean_photons)
    settings = _settings(partial(_bipartite_factors, half), matrix, half * (2 * half + 1))
    for pair in zip(wires[:half], wires[half:], strict=True):
        yield from two_mode_squeezer(pair, next(settings), 0)
    yield from _mesh(wires[:half], settings)
    yield from _mesh(wires[half:], settings)


def two_mode_squeezer(wires: Wires, r: Value, phi: Value) -> Gates:
    if r != 0:
        yield gate("split", wires, math.pi / 4, 0)
        yield gate("squeeze", wires[0], r, phi)
        yield gate("squeeze", wires[1], -r, phi)
        yield gate("split", wires, -math.pi / 4, 0)


def dilated(network: Network) -> Network:
    """The network with each `amplify` and `noise` built from unitaries and vacuum ancillas.

    An amplifier of gain cosh²r is one arm of a two-mode squeezer. Noise is a shift by the q of
    a vacuum.
    """
    ancillas = count(max(network.wires, default=0) + 1)
    gates = []
    for step in network.gates:
        parts = [step]
        if step.name == "amplify":
            r = arcsinh(sqrt(step.args[0] - 1))
            parts = list(two_mode_squeezer((*step.wires, next(ancillas)), r, 0))
        elif step.name == "noise":
            q, p = map(sqrt, step.args)
            parts = [
                gate("shift", (next(ancillas), *step.wires), q, 0),
                gate("shift", (next(ancillas), *step.wires), 0, p),
            ]
        gates += [replace(part, origin=step.origin) for part in parts if not part.is_identity]
    return Network(tuple(gates), network.outputs)


def _settings(factorise: Callable[[np.ndarray], np.ndarray], matrix: Array, size: int) -> Settings:
    return iter(derived(factorise, matrix, size))


def _with_scalar(matrix: Array, scalar: Value) -> Array:
    """The matrix's entries and then the scalar, which may vary by row just as they do."""
    return Array((len(matrix.entries) + 1,), (*matrix.entries, scalar))


def _matrix_and_scalar(vector: np.ndarray) -> tuple[np.ndarray, float]:
    return vector[:-1].reshape(math.isqrt(len(vector) - 1), -1), vector[-1].real


def _mesh_order(size: int) -> list[tuple[int, int]]:
    """The (row, column) of each entry that a beam splitter on (row - 1, row) clears."""
    return [(row, column) for column in range(size) for row in range(size - 1, column, -1)]


def _mesh(wires: Wires, settings: Settings) -> Gates:
    yield from (gate("rotate", wire, next(settings)) for wire in wires)
    for row, _ in reversed(_mesh_order(len(wires))):
        yield gate("split", wires[row - 1 : row + 1], next(settings), next(settings))


def _squeezed_mesh(wires: Wires, settings: Settings) -> Gates:
    yield from (gate("squeeze", wire, next(settings), 0) for wire in wires)
    yield from _mesh(wires, settings)


def _mesh_angles(unitary: np.ndarray) -> np.ndarray:
    """Givens rotations: the phases, then (θ, φ) of each beam splitter, in `_mesh`'s order."""
    rest = unitary.astype(complex)
    angles: list[float] = []
    for row, column in _mesh_order(len(rest)):
        upper, lower = rest[row - 1 : row + 1, column]
        theta = math.atan2(abs(lower), abs(upper)) if abs(lower) > 1e-15 else 0.0
        phi = float(np.angle(lower) - np.angle(upper))
        t, r = math.cos(theta), math.sin(theta) * np.exp(1j * phi)
        rest[row - 1 : row + 1] = [[t, r.conjugate()], [-r, t]] @ rest[row - 1 : row + 1]
        angles += [phi, theta]
    return np.concatenate([np.angle(rest.diagonal()), angles[::-1]])


def _singular_factors(matrix: np.ndarray) -> np.ndarray:
    last, amplitudes, first = np.linalg.svd(matrix)
    transmissivities = np.where(amplitudes > 1 - 1e-14, 1, amplitudes**2)
    return np.concatenate([_mesh_angles(first), transmissivities, _mesh_angles(last)])


def _takagi(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Values s ≥ 0 and a unitary U with matrix = U diag(s) Uᵀ.

    Taken from a real eigenproblem. The Walrus takes a matrix square root here, which
    loses digits when values repeat, as they do for equal squeezers.
    """
    size = len(matrix)
    values, vectors = np.linalg.eigh(
        np.block([[matrix.real, matrix.imag], [matrix.imag, -matrix.real]])
    )
    values, vectors = values[: size - 1 : -1], vectors[:, : size - 1 : -1]
    # Vectors of zero values need not be orthogonal as complex vectors; QR completes them.
    unitary, triangle = np.linalg.qr(vectors[:size] + 1j * vectors[size:])
    return np.maximum(values, 0), unitary * np.exp(1j * np.angle(triangle.diagonal()))


def _bloch_messiah(matrix: np.ndarray) -> np.ndarray:
    """Write a → Aa + Ba† as A = U cosh(r) V and B = -U sinh(r) V*."""
    size = len(matrix) // 2
    (qq, qp), (pq, pp) = matrix.real.reshape(2, size, 2, size).swapaxes(1, 2)
    a, b = (qq + pp + 1j * (pq - qp)) / 2, (qq - pp + 1j * (pq + qp)) / 2
    sinh_2r, last = _takagi(-(a @ b.T + b @ a.T))
    r = np.arcsinh(sinh_2r) / 2
    first = last.conj().T @ a / np.cosh(r)[:, None]
    return np.concatenate([_mesh_angles(first), r, _mesh_angles(last)])


def _williamson(covariance: np.ndarray) -> np.ndarray:
    from thewalrus.decompositions import williamson

    diagonal, matrix = williamson((covariance + covariance.T).real / 2)
    photons = (diagonal.diagonal()[: len(covariance) // 2] - 1) / 2
    return np.concatenate([np.where(photons > 1e-13, photons, 0), _bloch_messiah(matrix)])


def _graph_squeezing(values: np.ndarray, mean_photons: float) -> np.ndarray:
    """Squeezing with tanh |r| in proportion to `values`, and this mean of sinh²r."""
    if not values.any() or mean_photons == 0:
        return np.zeros_like(values)
    shares = values / values.max()

    def excess(top: float) -> float:
        squares = (top * shares) ** 2
        return float(np.mean(squares / (1 - squares))) - mean_photons

    highest = 1 - 1e-10
    if excess(highest) < 0:
        raise CircuitError(f"no graph state has {mean_photons:g} photons per mode.")
    return -np.arctanh(brentq(excess, 0, highest, xtol=1e-16) * shares)


def _graph_factors(traceless: bool, vector: np.ndarray) -> np.ndarray:
    adjacency, mean_photons = _matrix_and_scalar(vector)
    if traceless:
        adjacency = adjacency - np.trace(adjacency) * np.eye(len(adjacency)) / len(adjacency)
    values, unitary = _takagi(adjacency)
    return np.concatenate([_graph_squeezing(values, mean_photons), _mesh_angles(unitary)])


def _bipartite_factors(half: int, vector: np.ndarray) -> np.ndarray:
    edges, mean_photons = _matrix_and_scalar(vector)
    if len(edges) > half:
        whole, edges = edges, edges[:half, half:]
        rebuilt = np.block([[0 * edges, edges], [edges.T, 0 * edges]])
        if np.abs(whole - rebuilt).max() > MATRIX_TOLERANCE:
            raise CircuitError("the matrix does not join just the first half to the second.")
    left, values, right = np.linalg.svd(edges)
    r = -_graph_squeezing(values, mean_photons)
    return np.concatenate([r, _mesh_angles(left), _mesh_angles(right.T)])
