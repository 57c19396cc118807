"""Any one-mode Gaussian channel or state, as the few actions that the Fock simulator knows.

A channel V → XVXᵀ + Y with τ = det X can be written (Holevo, Probl. Inf. Transm. 43, 1 (2007))

    X = S · √|τ| Z · U,    Y = |1 - τ| SSᵀ + N.

It is then, in turn:

1. the Gaussian unitary U;
2. the quantum-limited channel of τ, which adds |1 - τ| to every variance. That is loss for
   0 ≤ τ < 1, an amplifier for τ > 1, and for τ < 0 phase conjugation, where Z = diag(1, -1);
3. a squeezer S;
4. classical noise N ≥ 0, which is a random displacement along each of its axes.

Let Y have the variances y₁ ≤ y₂. Every physical channel has y₁y₂ ≥ (1 - τ)². So N ≥ 0 if S
squeezes Y's lesser axis by e^{-2r} = min(1, y₁/|1 - τ|), which is the least that will do, and
keeps the states in between small.
"""

import math
from typing import NamedTuple

import numpy as np

_SINGULAR = 1e-3
"""A channel that shrinks areas by this, and one axis by this more than the other, erases it."""

_MOST_SQUEEZING = 2.0
"""Beyond this S the state in between needs over a thousand levels, however small it ends up."""

_ROUNDING = 1e-13


class Action(NamedTuple):
    """The name of something to do to one wire, and its arguments, each of shape (B,)."""

    name: str
    args: tuple[np.ndarray, ...]


def state_actions(covariance: np.ndarray, determinant: np.ndarray) -> list[Action]:
    """A squeezed thermal state: V = ν SSᵀ, with ν = √det V = 1 + 2n̄."""
    nu = np.sqrt(determinant)
    (_, greater), angle = _principal_axes(covariance)
    photons = np.where(nu > 1 + _ROUNDING, (nu - 1) / 2, 0)
    return [Action("thermal", (photons,)), Action("squeeze", (np.log(greater / nu) / 2, 2 * angle))]


def channel_actions(matrix: np.ndarray, noise: np.ndarray) -> list[Action] | None:
    """The four steps for X and Y (B, 2, 2); None if the rows have no workable form in common."""
    tau = np.linalg.det(matrix)
    tau[np.abs(tau - 1) < _ROUNDING] = 1
    stretch = np.square(matrix).sum(axis=(1, 2))
    is_flipped = bool((tau < 0).any())
    if (np.abs(tau) < _SINGULAR * np.minimum(stretch, 1)).any() or (is_flipped and tau.max() > 0):
        return None

    (lesser, greater), angle = _principal_axes(noise)
    quantum = np.abs(1 - tau)
    # For a channel at the quantum limit y₁/|1 - τ| = |1 - τ|/y₂, and the second has more digits.
    shrinking = np.divide(lesser, quantum, out=np.ones_like(tau), where=quantum > lesser)
    at_limit = np.divide(quantum, greater, out=np.zeros_like(tau), where=greater > quantum)
    r = -np.log(np.clip(np.maximum(shrinking, at_limit), 1e-12, 1)) / 2
    if r.max() > _MOST_SQUEEZING:
        return None

    unitary = _squeezer(-r, angle) @ matrix / np.sqrt(np.abs(tau) + (tau == 0))[:, None, None]
    unitary[tau == 0] = np.eye(2)  # Nothing of the input is left.
    if is_flipped:
        unitary[tau < 0, 1] *= -1
        limited = [Action("conjugate", (1 - tau,))]
    else:
        limited = [Action("loss", (np.minimum(tau, 1),)), Action("amplify", (np.maximum(tau, 1),))]
    return [
        *_unitary_actions(unitary),
        *limited,
        Action("squeeze", (r, 2 * angle)),
        Action("blur", (np.maximum(lesser - quantum * np.exp(-2 * r), 0), angle)),
        Action("blur", (np.maximum(greater - quantum * np.exp(2 * r), 0), angle + math.pi / 2)),
    ]


def _unitary_actions(symplectic: np.ndarray) -> list[Action]:
    """The map a → μa + νa† is a rotation by arg μ, and then a squeezer with sinh r = |ν|."""
    (qq, qp), (pq, pp) = symplectic.transpose(1, 2, 0)
    mu, nu = (qq + pp + 1j * (pq - qp)) / 2, (qq - pp + 1j * (pq + qp)) / 2
    return [
        Action("rotate", (np.angle(mu),)),
        Action("squeeze", (np.arcsinh(np.abs(nu)), np.angle(-nu) + np.angle(mu))),
    ]


def _squeezer(r: np.ndarray, angle: np.ndarray) -> np.ndarray:
    """The matrices (B, 2, 2) that scale the axis at `angle` by e^{-r}, and the other by e^{r}."""
    cosine, sine = np.cos(2 * angle), np.sin(2 * angle)
    mirror = np.array([[cosine, sine], [sine, -cosine]]).transpose(2, 0, 1)
    return np.cosh(r)[:, None, None] * np.eye(2) - np.sinh(r)[:, None, None] * mirror


def _principal_axes(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lesser and greater variance (2, B), and the angle of the lesser one's axis."""
    variances, axes = np.linalg.eigh(covariance)
    return np.maximum(variances.T, 0), np.arctan2(axes[:, 1, 0], axes[:, 0, 0])
