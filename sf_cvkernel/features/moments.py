"""Features that are means and covariances, of the quadratures or of the photon numbers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np

from ..circuit.network import Network
from ..circuit.primitives import gate
from ..engine.light import Light
from ..engine.outcomes import draw_shots
from ..states.base import Moments


class MeansAndCovariances(ABC):
    """The means of some quantities, and then the upper triangle of their covariance, by rows."""

    fewest_shots = 2

    def __init__(self, quantities: list[str]) -> None:
        pairs = combinations_with_replacement(quantities, 2)
        self.names = quantities + [f"cov({first},{second})" for first, second in pairs]

    @abstractmethod
    def moments(self, light: Light) -> Moments:
        """The means (n, k) and covariances (n, k, k)."""

    @abstractmethod
    def estimate(self, light: Light, shots: int, generator: np.random.Generator) -> Moments:
        """The mean (k,) and covariance (k, k) that the shots of one state give."""

    def exact(self, light: Light) -> np.ndarray:
        """The features, as (n, F)."""
        return _flattened(*self.moments(light))

    def sampled(
        self, light: Light, shots: int, generators: Iterable[np.random.Generator]
    ) -> np.ndarray:
        """Their unbiased estimates. Every state has its own generator."""
        rows = []
        for row, generator in enumerate(generators):
            one_state = replace(light, batch=light.batch.take(np.array([row])))
            rows.append(_flattened(*self.estimate(one_state, shots, generator)))
        return np.array(rows)


class Quadratures(MeansAndCovariances):
    """q and p of each mode. Shots are heterodyne, and their unit of vacuum noise is taken off."""

    def __init__(self, modes: Sequence[int]) -> None:
        super().__init__([f"{quadrature}{mode}" for mode in modes for quadrature in "qp"])

    def moments(self, light: Light) -> Moments:
        return light.moments()

    def estimate(self, light: Light, shots: int, generator: np.random.Generator) -> Moments:
        # Behind a balanced beam splitter, one port's q is q/√2 and the other's is p/√2.
        gates, ports = list(light.network.gates), []
        for ancilla, wire in enumerate(light.network.outputs, max(light.network.wires) + 1):
            gates.append(gate("split", (wire, ancilla), math.pi / 4, -math.pi / 2))
            ports += [wire, ancilla]
        split = replace(light, network=Network(tuple(gates), tuple(ports)))
        values = math.sqrt(2) * draw_shots(split, ["q"] * len(ports), shots, generator)
        return Moments(values.mean(axis=1), np.cov(values) - np.eye(len(ports)))


class PhotonNumbers(MeansAndCovariances):
    """The photon number of each mode."""

    def __init__(self, modes: Sequence[int]) -> None:
        super().__init__([f"n{mode}" for mode in modes])

    def moments(self, light: Light) -> Moments:
        return light.photon_moments()

    def estimate(self, light: Light, shots: int, generator: np.random.Generator) -> Moments:
        counts = draw_shots(light, ["count"] * light.modes, shots, generator)
        return Moments(counts.mean(axis=1), np.atleast_2d(np.cov(counts)))


def _flattened(mean: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    rows, columns = np.triu_indices(mean.shape[-1])
    return np.concatenate([mean, covariance[..., rows, columns]], axis=-1)
