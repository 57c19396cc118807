"""Cats and GKP states as combs of coherent states along the real axis, and then a Gaussian gate.

A cat is |a⟩ + e^{iπ·parity}|-a⟩, turned by φ.

A GKP state is e^{-εn} on a comb of position states at qₖ = k√(2π), with the amplitude cos(θ/2) for
even k and e^{-iφ} sin(θ/2) for odd k. By Mehler's formula, e^{-εn}|q⟩ is exp(-q² tanh ε / 4) times
a squeezed state of variance tanh ε at q / cosh ε.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ... import limits
from ...circuit.batch import Batch
from ...circuit.channels import cos_sin
from ...circuit.expressions import Value, apply, exp, sqrt
from ...circuit.primitives import Gate, gate
from ...errors import LimitError

COMBS = frozenset({"cat", "gkp"})

FAINTEST = 1e-15
"""A branch whose amplitude is below this is left out."""


class Tooth(NamedTuple):
    """The amplitudes α of some coherent states, and their weight in a superposition.

    The weight is at most exp(-`fading`).
    """

    points: tuple[Value, ...]
    real: Value
    imaginary: Value
    fading: float = 0.0


def shaping(source: Gate) -> Gate:
    """The Gaussian gate that makes the state of its comb."""
    if source.name == "cat":
        return gate("rotate", source.wires, source.args[1])
    variance = apply(np.tanh, source.args[2])
    return gate("squeeze", source.wires, apply(np.log, variance) * -0.5, 0)


def has_real_weights(source: Gate) -> bool:
    """Whether its arguments are numbers that make every tooth's weight real."""
    return all(tooth.imaginary == 0 for tooth in _teeth(source, 1.0))


def fadings(combs: tuple[Gate, ...], batch: Batch) -> tuple[float, ...]:
    """For each comb, an f such that tooth k weighs at most exp(-f k²) in every row.

    It is rounded down to a few values, so that near settings have the same branches.
    """
    result = []
    for source in combs:
        fading = 0.0
        if source.name == "gkp":
            exact = math.pi / 2 * math.tanh(np.min(batch[source.args[2]]))
            fading = 2 ** (math.floor(8 * math.log2(exact)) / 8)
        result.append(fading)
    return tuple(result)


@lru_cache(maxsize=64)
def branches(combs: tuple[Gate, ...], fadings: tuple[float, ...]) -> list[Tooth]:
    """Every choice of one tooth from each comb, but for the faintest."""
    chosen = [Tooth((), 1.0, 0.0)]
    for index, (source, fading) in enumerate(zip(combs, fadings, strict=True)):
        if fading:
            _refuse_past_limit(math.sqrt(-math.log(FAINTEST) / fading), source)
        teeth = _teeth(source, fading)
        pairs = [
            (a, b) for a in chosen for b in teeth if a.fading + b.fading <= -math.log(FAINTEST)
        ]
        _refuse_past_limit(len(pairs), source, later=len(combs) - index - 1)
        chosen = [_combined(*pair) for pair in pairs]
    return chosen


def _refuse_past_limit(count: float, source: Gate, later: int = 0) -> None:
    if count > limits.BRANCHES:
        raise LimitError(
            f"{source.origin} takes the exact method past its limit of {limits.BRANCHES:,} "
            f"coherent branches in a state: it would need at least {count * 2**later:,.0f}."
        )


def _combined(a: Tooth, b: Tooth) -> Tooth:
    real = a.real * b.real - a.imaginary * b.imaginary
    imaginary = a.real * b.imaginary + a.imaginary * b.real
    return Tooth(a.points + b.points, real, imaginary, a.fading + b.fading)


def _teeth(source: Gate, fading: float) -> list[Tooth]:
    if source.name == "cat":
        amplitude, _, parity = source.args
        return [Tooth((amplitude,), 1.0, 0.0), Tooth((-amplitude,), *cos_sin(math.pi * parity))]

    theta, phi, damping = source.args
    even, odd = cos_sin(theta / 2)
    cosine, sine = cos_sin(phi)
    variance = apply(np.tanh, damping)
    spacing = math.sqrt(math.pi / 2) / (apply(np.cosh, damping) * sqrt(variance))
    reach = int(math.sqrt(-math.log(FAINTEST) / fading))
    teeth = []
    for k in range(-reach, reach + 1):
        real, imaginary = (odd * cosine, -odd * sine) if k % 2 else (even, 0.0)
        if real != 0 or imaginary != 0:
            envelope = exp(variance * (-math.pi / 2 * k**2))
            teeth.append(
                Tooth((k * spacing,), real * envelope, imaginary * envelope, fading * k**2)
            )
    return teeth
