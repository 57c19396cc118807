"""Phase noise on Gaussian states, as a mixture over a few angles.

`PhaseNoise(σ)` averages ρ(θ) over a normal angle θ. Continued to the complex angle θ + iλ, the
state's trace norm is at most B = √(⟨e^{2λn}⟩⟨e^{-2λn}⟩), by the Cauchy-Schwarz inequality. That
bounds the error of two rules, for any λ at which B is finite:

- Gauss-Hermite with k nodes: k! B (σ/λ)^{2k}, from Cauchy's estimate of derivative 2k.
- The trapezoidal rule with step h: 2B exp(λ²/2σ²) / (exp(2πλ/h) - 1).

Weak noise takes the first and strong noise the second, whichever has fewer nodes. Each choice of
one node for every noisy gate is a Gaussian state, and becomes a family of the sum.
"""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from ... import limits
from ...circuit.batch import Batch, Slopes
from ...circuit.expressions import Expression, Uses, placeholder
from ...circuit.network import Network
from ...circuit.primitives import Gate, gate
from ...errors import LimitError
from ...states import GaussianSums
from ...states.formulas import Number
from ...states.sums.terms import GaussianTerm
from ..gaussian.propagation import propagate

_STRIPS = np.geomspace(1e-5, 4, 48)[:, None]
"""The values of λ to try."""

_MOST_HERMITE_NODES = 40


def _node(index: int) -> Expression:
    """A column that no data have, which holds the nodes for one noisy gate."""
    return placeholder(f"x{10**12 + index}")


@lru_cache(maxsize=64)
def with_rotations(network: Network) -> Network:
    """The network with each phase noise as a rotation by σ times its node."""
    gates: list[Gate] = []
    for index, step in enumerate(network.gates):
        if step.name == "dephase":
            step = gate("rotate", step.wires, step.args[0] * _node(index))
        gates.append(step)
    return Network(tuple(gates), network.outputs)


class Angles:
    """The nodes for a batch. No state's trace norm is off by more than `tol`.

    Attributes
    ----------
    weights : (F,)
    batch
        Every setting at the first choice of nodes, then at the second, and so on.
    """

    def __init__(self, network: Network, batch: Batch, tol: float) -> None:
        self._rows, self.batch, self.weights = batch, batch, np.ones(1)
        self._nodes: dict[Expression, np.ndarray] = {}
        rotations = with_rotations(network).gates
        noisy = [index for index, step in enumerate(network.gates) if step.name == "dephase"]
        share = tol / len(noisy) / 2
        for index in noisy:
            step = network.gates[index]
            before = Network(rotations[:index], step.wires).marginal(step.wires)
            growth = _log_growth(*propagate(before, self.batch)[0].moments())
            nodes, weights = _rule(float(np.max(np.abs(batch[step.args[0]]))), growth, share)
            if len(nodes) * len(self.weights) > limits.PHASE_NOISE_NODES:
                raise LimitError(
                    f"{step.origin} takes the exact method past its limit of "
                    f"{limits.PHASE_NOISE_NODES:,} angles: it would need "
                    f"{len(nodes) * len(self.weights):,}."
                )
            self._extend(_node(index), nodes, weights, share)

    def _extend(self, name: Expression, nodes: np.ndarray, weights: np.ndarray, tol: float) -> None:
        """Combine each choice so far with each node, and drop the least that weigh under `tol`."""
        joint = np.outer(self.weights, weights).ravel()
        rising = np.argsort(joint, kind="stable")
        kept = np.sort(rising[np.cumsum(joint[rising]) > tol])
        old, new = np.divmod(kept, len(nodes))
        self.weights = joint[kept]
        self._nodes = {known: values[old] for known, values in self._nodes.items()}
        self._nodes[name] = nodes[new]

        count, size = self._rows.size, len(kept) * self._rows.size
        purpose = f"Simulating {count} states at {len(kept):,} angles"
        limits.require_memory(1000 * size, purpose, "Use fewer rows at a time.")
        repeated = self._rows.take(np.tile(np.arange(count), len(kept)))
        columns = {known: np.repeat(values, count) for known, values in self._nodes.items()}
        self.batch = repeated.with_data({**repeated.data, **columns}, size, repeated.describe)

    def mixed(self, states: GaussianSums) -> GaussianSums:
        """The mixtures, from the states of `batch`."""
        families, count = len(self.weights), self._rows.size
        weights = np.broadcast_to(self.weights[:, None], (1, families, count))
        entries = np.concatenate([states.entries.reshape(-1, families, count), weights])
        branches, sizes = states.branches[..., :count], np.sqrt(weights).swapaxes(0, 1)
        return GaussianSums(mixed_term(states.term), entries, branches, sizes, states.rounding)

    def unmixed(self, by_mixtures: GaussianSums) -> np.ndarray:
        """From slopes by the mixtures to the cotangent of the states of `batch`."""
        by_entries = by_mixtures.entries[:-1].reshape(-1, self.batch.size)
        return GaussianSums.plain(by_mixtures.term, by_entries, by_mixtures.rounding).as_cotangent()

    def by_symbols(self, slopes: Slopes) -> Slopes:
        """From slopes by the expressions of `batch` to those by the data and the parameters."""
        result = {}
        for name, slope in self.batch.pull_back(slopes).items():
            if not name.uses & Uses.DATA:
                result[name] = slope
            elif name not in self._nodes:
                result[name] = slope.reshape(len(self.weights), -1).sum(axis=0)
        return result


@lru_cache(maxsize=64)
def mixed_term(term: GaussianTerm) -> GaussianTerm:
    """The term with a last row for its weight."""
    weight = Number.of(len(term.shared) + 1)
    return replace(term, weight=weight, shared=(*term.shared, False), environment=None)


def _log_growth(mean: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """log B for each λ, for the worst of some one-mode states. It is infinite where B is.

    Along each principal axis, with variance v and mean μ, ⟨sⁿ⟩ has the factor
    exp(-(1 - s)μ²/4d)/√d, where d = 1 + (1 - s)(v - 1)/2.
    """
    variances, axes = np.linalg.eigh(covariance)
    squares = np.einsum("na,nab->nb", mean, axes) ** 2
    total = np.zeros((len(_STRIPS), len(mean)))
    for gap in (-np.expm1(2 * _STRIPS), -np.expm1(-2 * _STRIPS)):
        for variance, square in zip(variances.T, squares.T, strict=True):
            d = 1 + gap * (variance - 1) / 2
            with np.errstate(all="ignore"):
                total += np.where(d > 0, -gap * square / (4 * d) - np.log(d) / 2, np.inf)
    return total.max(axis=1, keepdims=True) / 2


def _rule(sigma: float, log_growth: np.ndarray, tol: float) -> tuple[np.ndarray, np.ndarray]:
    """Nodes in units of σ and their weights, for any standard deviation up to `sigma`."""
    if sigma == 0:
        return np.zeros(1), np.ones(1)
    reach = math.sqrt(2 * math.log(4 / tol))
    # In units of σ the strip is λ/σ wide, and any narrower one will do too.
    strips = np.minimum(_STRIPS / sigma, reach)
    step = np.max(2 * math.pi * strips / (log_growth + strips**2 / 2 + math.log(8 / tol)))
    half = math.ceil(reach / max(step, reach / limits.PHASE_NOISE_NODES))

    for count in range(1, min(2 * half, _MOST_HERMITE_NODES) + 1):
        errors = math.lgamma(count + 1) + log_growth + 2 * count * np.log(sigma / _STRIPS)
        if errors.min() <= math.log(tol):
            nodes, weights = hermegauss(count)
            return nodes, weights / math.sqrt(2 * math.pi)
    nodes = step * np.arange(-half, half + 1)
    return nodes, step * np.exp(-(nodes**2) / 2) / math.sqrt(2 * math.pi)
