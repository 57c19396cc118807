"""The light that leaves a network, and what detectors would see of it on average.

Each question simulates only the modes that it is about, and each group of unconnected modes on its
own. Throughout, ħ = 2, and a batch has n settings.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from ..backends import Accuracy, Backend, Choice, rank, simulate, try_in_turn
from ..backends.selection import FOCK, GAUSSIAN
from ..circuit.batch import Batch
from ..circuit.network import Network
from ..circuit.primitives import gate
from ..circuit.structure import factors
from ..errors import BackendError
from ..limits import require_memory
from ..readouts.experiment import gives_extra_photons
from ..readouts.patterns import count_patterns
from ..states import FockStates, GaussianStates, States
from ..states.base import Moments

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Light:
    """The states of a network's M outputs, which are numbered from 0 here.

    Attributes
    ----------
    backend
        The backend that the user asked for, or None to have one chosen for each question.
    """

    network: Network
    batch: Batch
    accuracy: Accuracy
    backend: Backend | None = None

    @property
    def modes(self) -> int:
        return len(self.network.outputs)

    def of(self, modes: Sequence[int]) -> Light:
        """These modes, in this order, with the others traced out."""
        wires = [self.network.outputs[mode] for mode in modes]
        return replace(self, network=self.network.marginal(wires))

    def after(self, name: str, *arguments: np.ndarray) -> Light:
        """The light after a one-mode primitive on every mode. Each argument has M values."""
        gates = list(self.network.gates)
        for wire, *values in zip(self.network.outputs, *arguments, strict=True):
            added = gate(name, wire, *values)
            if not added.is_identity:
                gates.append(added)
        return replace(self, network=Network(tuple(gates), self.network.outputs))

    def groups(self) -> Iterator[tuple[list[int], Light]]:
        """The modes and the light of each part that no gate joins to another."""
        for (part,) in factors(self.network):
            light = replace(self, network=part)
            if part.outputs:
                yield [self.network.outputs.index(wire) for wire in part.outputs], light
            else:
                light.ask(len)  # Refuses a herald that never happens.

    def ask(self, question: Callable[[States], Answer]) -> Answer:
        """The answer of the cheapest kind of state that has one."""

        def answer(choice: Choice) -> Answer:
            simulation = simulate(choice.backend, self.network, self.batch, choice.accuracy)
            return question(simulation.states)

        choices = rank(self.backend, [(self.network, self.batch)], self.batch.size, self.accuracy)
        return try_in_turn(choices, answer)

    def probabilities(self, patterns: np.ndarray) -> np.ndarray:
        """The chance of each pattern of photon numbers (P, M), as (n, P)."""
        size = self.batch.size * len(patterns)
        require_memory(24 * size, f"Holding {size} probabilities", "Ask for fewer patterns.")
        chances = np.ones((self.batch.size, len(patterns)))
        for modes, part in self.groups():
            chances *= part._joint_probabilities(patterns[:, modes])
        return chances

    def _joint_probabilities(self, patterns: np.ndarray) -> np.ndarray:
        distinct, places = np.unique(patterns, axis=0, return_inverse=True)
        return self.ask(lambda states: states.probabilities(distinct))[:, places.ravel()]

    def populations(self) -> tuple[np.ndarray, np.ndarray]:
        """All the patterns of photon numbers (P, M) that matter, and their chances (n, P)."""
        if "imperfect" not in self.network.names:
            return self.fock().populations()
        # Such photons have no form in the number basis, but no gate can add to them.
        most = sum(int(step.args[0]) for step in self.network.gates if step.name == "fock")
        most += sum(map(gives_extra_photons, self.network.gates))
        patterns = count_patterns(self.modes, most)
        return patterns, self.probabilities(patterns)

    def vacuum_probability(self) -> np.ndarray:
        """The chance that no mode holds a photon, as (n,)."""
        return self.probabilities(np.zeros((1, self.modes), int))[:, 0]

    def moments(self) -> Moments:
        """The quadratures' means and covariances, in the order q₀, p₀, q₁, p₁, ..."""
        return self._side_by_side(lambda part: part.ask(lambda states: states.moments()), 2)

    def photon_moments(self) -> Moments:
        """The photon numbers' means (n, M) and covariances (n, M, M)."""
        return self._side_by_side(_photon_moments, 1)

    def _side_by_side(self, moments_of: Callable[[Light], Moments], per_mode: int) -> Moments:
        """The moments of all the groups, which are uncorrelated."""
        size = per_mode * self.modes
        mean = np.zeros((self.batch.size, size))
        covariance = np.zeros((self.batch.size, size, size))
        for modes, part in self.groups():
            rows = np.arange(size).reshape(-1, per_mode)[modes].ravel()
            mean[:, rows], covariance[:, rows[:, None], rows] = moments_of(part)
        return Moments(mean, covariance)

    def gaussian(self) -> GaussianStates:
        """The states of a Gaussian network."""
        states = GAUSSIAN.simulate(self.network, self.batch, self.accuracy).states
        assert isinstance(states, GaussianStates)
        return states

    def fock(self) -> FockStates:
        """The states in the number basis."""
        for step in self.network.gates:
            if not FOCK.runs(step):
                raise BackendError(
                    f"{step.origin} has no form in the number basis, which this result needs. "
                    "Counts, clicks and their probabilities do not need it."
                )
        states = simulate(FOCK, self.network, self.batch, self.accuracy).states
        assert isinstance(states, FockStates)
        return states


def _photon_moments(light: Light) -> Moments:
    """For a Gaussian state of mean μ, whose covariance has the block Vᵢⱼ for the modes i and j,

    ⟨nᵢ⟩ = (tr Vᵢᵢ + μᵢᵀμᵢ - 2)/4   and   cov(nᵢ, nⱼ) = (tr VᵢⱼVⱼᵢ + 2μᵢᵀVᵢⱼμⱼ - 2δᵢⱼ)/8.
    """
    if not light.network.is_gaussian or light.backend is FOCK:
        patterns, chances = light.populations()
        photons = patterns.astype(float)
        mean = chances @ photons
        products = np.stack([chances @ (photons * column[:, None]) for column in photons.T], axis=1)
        return Moments(mean, products - mean[:, :, None] * mean[:, None])
    quadratures = light.moments()
    mu = quadratures.mean.reshape(-1, light.modes, 2)
    blocks = quadratures.covariance.reshape(-1, light.modes, 2, light.modes, 2)
    mean = (np.einsum("niaia->ni", blocks) + np.sum(mu**2, axis=2) - 2) / 4
    noise = np.einsum("niajb,niajb->nij", blocks, blocks)
    beat = np.einsum("nia,niajb,njb->nij", mu, blocks, mu)
    return Moments(mean, (noise + 2 * beat - 2 * np.eye(light.modes)) / 8)
