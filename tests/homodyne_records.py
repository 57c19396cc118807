"""Homodyne records of known states, simulated without the package. Throughout, ħ = 2."""

import numpy as np
from scipy.linalg import expm
from scipy.special import eval_hermitenorm, factorial

LEVELS = np.arange(70)
LOWERING = np.diag(np.sqrt(LEVELS[1:]), 1)
GRID = np.linspace(-16, 16, 3201)
WAVES = eval_hermitenorm(LEVELS[:, None], GRID) * np.exp(-(GRID**2) / 4)
WAVES /= np.sqrt(factorial(LEVELS) * np.sqrt(2 * np.pi))[:, None]


def pure(ket):
    ket = np.pad(np.asarray(ket, complex), (0, len(LEVELS) - len(ket)))
    return np.outer(ket, ket.conj()) / np.vdot(ket, ket).real


def photon(share=1.0):
    return share * pure([0, 1]) + (1 - share) * pure([1])


def cat(alpha, parity=0):
    return pure(alpha**LEVELS / np.sqrt(factorial(LEVELS)) * (parity == LEVELS % 2))


def displaced(state, alpha):
    gate = expm(alpha * LOWERING.T - np.conj(alpha) * LOWERING)
    return gate @ state @ gate.conj().T


def squeezed(z, state=None):
    gate = expm((np.conj(z) * LOWERING @ LOWERING - z * LOWERING.T @ LOWERING.T) / 2)
    return gate @ (photon(0) if state is None else state) @ gate.conj().T


def overlap(state, other):
    return np.vdot(state, other).real


def even(count):
    return np.arange(count) * np.pi / count


class Source:
    """Draws the quadratures of a density matrix at fixed angles, by inverting their laws."""

    def __init__(self, state, angles, efficiency=1.0):
        self.angles, self.efficiency, self.laws = angles, efficiency, []
        weights, kets = np.linalg.eigh(state)
        weights, kets = weights[weights > 1e-12], kets[:, weights > 1e-12]
        for angle in angles:
            density = weights @ np.abs((kets.T * np.exp(-1j * angle * LEVELS)) @ WAVES) ** 2
            self.laws.append((np.cumsum(density) - density / 2) / density.sum())

    def groups(self, rng, shots):
        """{angle: samples}, with `shots` in all."""
        size, eta = shots // len(self.angles), self.efficiency
        return {
            angle: np.sqrt(eta) * np.interp(rng.random(size), law, GRID)
            + rng.normal(0, np.sqrt(1 - eta), size)
            for angle, law in zip(self.angles, self.laws, strict=True)
        }


def flat(groups):
    """The samples, and an angle for each."""
    return np.concatenate(list(groups.values())), np.repeat(
        list(groups), [len(values) for values in groups.values()]
    )
