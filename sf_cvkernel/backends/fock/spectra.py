"""The generators that gates exponentiate, with their eigenvalues and real eigenvectors.

Each generator is B + B†, where B moves a number state one link along a chain:

=============  =========  ==========================================
Generator      B          A chain
=============  =========  ==========================================
POSITION       a†         |0⟩, |1⟩, |2⟩, ...
PAIR_CREATION  a†²/2      |0⟩, |2⟩, ...  or  |1⟩, |3⟩, ...
EXCHANGE       ab†        |N, 0⟩, |N - 1, 1⟩, ..., |0, N⟩
=============  =========  ==========================================

A gate built as V e^{itλ} Vᵀ is unitary to rounding at any size. The usual recurrences for
its matrix elements are not: a displacement by 4 is off by 1e6 at 80 levels.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeAlias

import numpy as np
from scipy.linalg import eigh_tridiagonal

from .loops import powers

Reach: TypeAlias = Callable[[np.ndarray, np.ndarray, float], np.ndarray]
"""The level up to which a gate of some strength takes |n⟩, down to amplitudes of e^{-depth}.

It is never less than the furthest that a classical oscillator with that energy could get.
"""


@dataclass(frozen=True, eq=False)
class Generator:
    """(B + B†)ᵖᵒʷᵉʳ / power!.

    Attributes
    ----------
    step
        The photons that B adds to each of its wires.
    coupling
        From photon numbers n (D, W) on those wires, ⟨n + step|B|n⟩.
    reach
        None if the chains end by themselves, so that nothing is truncated.
    largest_kept
        Spectra up to this size are kept, which takes about 100 MB at most.
    """

    step: tuple[int, ...]
    coupling: Callable[[np.ndarray], np.ndarray]
    reach: Reach | None
    largest_kept: int
    power: int = 1

    def spectrum(self, start: int, size: int) -> tuple[np.ndarray, np.ndarray]:
        """λ and V on `size` states of the chain that starts with `start` photons on wire one."""
        if size <= self.largest_kept:
            return _kept_spectrum(self, start, size)
        return _spectrum(self, start, size)


def _spectrum(generator: Generator, start: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    photons = np.outer(np.arange(size - 1), generator.step)
    photons[:, 0] += start
    values, vectors = eigh_tridiagonal(np.zeros(size), generator.coupling(photons))
    values = (values - values[::-1]) / 2  # They come in pairs ±λ.
    return values**generator.power / math.factorial(generator.power), np.ascontiguousarray(vectors)


_kept_spectrum = cache(_spectrum)


def _displaced(photons: np.ndarray, depth: np.ndarray, amplitude: float) -> np.ndarray:
    growth = amplitude * (2 * np.sqrt(photons) + amplitude)
    poisson_tail = 2 * depth / np.log1p(np.sqrt(depth) / amplitude)
    return photons + growth + poisson_tail + 0.2 * np.sqrt(growth * poisson_tail)


def _squeezed(photons: np.ndarray, depth: np.ndarray, r: float) -> np.ndarray:
    r = min(r, 10)  # That is far past the limit on levels.
    growth = (photons + 0.5) * math.expm1(2 * r)
    geometric_tail = depth * (-2 / math.log(math.tanh(r)))
    return photons + growth + geometric_tail + np.sqrt(growth * geometric_tail)


def _sheared(photons: np.ndarray, depth: np.ndarray, gamma: float) -> np.ndarray:
    """The cubic gate adds γq²/2 to p, and |n⟩ reaches to q² = 4n."""
    extent = photons + depth
    return (np.sqrt(extent) + gamma * extent) ** 2


POSITION = Generator((1,), lambda n: np.sqrt(n[:, 0] + 1.0), _displaced, 1536)
CUBIC = replace(POSITION, reach=_sheared, power=3)
PAIR_CREATION = Generator(
    (2,), lambda n: np.sqrt((n[:, 0] + 1.0) * (n[:, 0] + 2)) / 2, _squeezed, 1024
)
EXCHANGE = Generator((-1, 1), lambda n: np.sqrt(n[:, 0] * (n[:, 1] + 1.0)), None, 320)


def phases(angles: np.ndarray) -> np.ndarray:
    """exp(i · angles), several times quicker than the complex exponential."""
    result = np.empty(np.shape(angles), complex)
    np.cos(angles, out=result.real)
    np.sin(angles, out=result.imag)
    return result


def multiples(counts: np.ndarray, angle: np.ndarray) -> np.ndarray:
    """exp(i · count · angle) as (counts, B), for whole counts. A huge angle loses no digits."""
    return powers(counts, phases(angle))
