"""exp(it(uB + u*B†)) on a register, for a `Generator` B + B† and a direction u of modulus 1.

B links the number states into chains, and the gate acts on each chain alone: as T V e^{itλ} Vᵀ T†,
where T turns the kth state by uᵏ. A chain without end must be cut, and the cut reflects whatever
reaches it. So each chain is made longer than any of its occupied states could get classically,
which leaves only an evanescent tail to reach the cut. That tail is measured and paid for.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from ... import limits
from ...errors import LimitError
from ...states.fock.basis import distinct_rows, group_maxima, positions_in_runs
from .budget import SIZES, ErrorBudget, reserve_basis, too_many_levels, top_band
from .loops import evolve_chains, multiply_chains, powers
from .register import Register
from .spectra import Generator, multiples, phases

_ROUNDING = 1e-27
"""Probabilities below this are rounding error in the amplitudes."""

_LONG_CHAIN = 1536
"""Beyond this many levels a gate is worth taking in two halves."""

_PACKED_ENTRIES = 2**22

_WORTH_MATRICES = 8
"""A gate that all rows share is multiplied out, if they have this many times its entries."""


@dataclass(frozen=True)
class Evolution:
    """One gate. `time` and `direction` have shape (B,), where B may be 1."""

    generator: Generator
    time: np.ndarray
    direction: np.ndarray

    def apply(
        self,
        register: Register,
        wires: tuple[int, ...],
        budget: ErrorBudget,
        may_halve: bool = True,
    ) -> Register:
        strength = min(float(np.abs(self.time).max()), limits.FOCK_LEVELS)
        if strength < _ROUNDING:
            return register
        chains = Chains(register, wires, self.generator)
        reach = self.generator.reach
        if reach is None:
            totals = chains.starts[:, register.wires.index(wires[0])]
            if totals.max() >= limits.FOCK_LEVELS:
                raise LimitError(
                    f"two modes hold {totals.max()} photons; the limit is {limits.FOCK_LEVELS}."
                )
            return self._on_chains(register, chains, totals + 1, budget).trimmed(budget)

        # Each state's tail must fall by e^{-depth}, for all tails together to be affordable.
        photons, (step,) = register.photons(wires[0]), self.generator.step
        allowed = max(budget.amplitude**2 / 4, _ROUNDING)
        depth = np.log(np.maximum(register.peaks(budget) * (len(chains.starts) / allowed), 3)) / 2
        useful = chains.useful_sizes(budget)
        while True:
            needed = chains.longest(reach(photons, depth, strength)) / step
            needed = np.maximum(np.minimum(needed + top_band(needed), useful), chains.occupied)
            levels, top = step * needed.max(), photons.max()
            if may_halve and self._is_better_in_halves(levels, top, depth.max(), strength):
                half = replace(self, time=self.time / 2)
                middle = half.apply(register, wires, budget)
                # Energy is convex along the way, so a state that has grown will go on growing.
                has_shrunk = middle.photons(wires[0]).max() < 1.2 * top
                return half.apply(middle, wires, budget, has_shrunk)
            if levels > SIZES[-1]:
                raise too_many_levels()
            sizes = SIZES[np.searchsorted(SIZES, needed)]
            result = self._on_chains(register, chains, sizes, budget)
            peaks = result.peaks(budget)
            watched = np.where(sizes < useful, sizes - top_band(sizes), sizes)
            at_cut = peaks[positions_in_runs(sizes) >= np.repeat(watched, sizes)].sum()
            if at_cut <= allowed:
                budget.project(at_cut)
                return result.trimmed(budget, peaks)
            depth = 1.4 * depth + 1

    def inverse(self) -> "Evolution":
        return replace(self, time=-self.time)

    def _is_better_in_halves(self, levels: float, top: int, depth: float, strength: float) -> bool:
        """Whether it is the state's size that asks for so many levels, and not just the gate's.

        The reach assumes the worst direction. Half way, the state shows where it is really going.
        """
        if levels <= min(max(_LONG_CHAIN, 5 * top), SIZES[-1]) or levels < 1.2 * top:
            return False
        assert self.generator.reach is not None
        from_vacuum = self.generator.reach(np.zeros(1), np.array([depth]), strength)[0]
        return bool(from_vacuum < min(levels / 2, 4 * limits.FOCK_LEVELS))

    def _on_chains(
        self, register: Register, chains: "Chains", sizes: np.ndarray, budget: ErrorBudget
    ) -> Register:
        """The evolved register, on so many states of each chain."""
        ends = np.cumsum(sizes)
        count, firsts = int(ends[-1]), ends - sizes
        rows = max(register.rows, len(self.time), len(self.direction))
        reserve_basis(count // 2)
        budget.reserve(count * (count if register.is_density else register.rank), rows)
        basis = np.repeat(chains.starts, sizes, axis=0)
        basis += positions_in_runs(sizes)[:, None] * chains.step
        members = np.full(count, -1)
        members[firsts[chains.chain] + chains.position] = np.arange(len(register.basis))

        # Chains of one size, that start with the same photons on the gate's wires, evolve alike.
        kinds, kind = distinct_rows(np.stack([chains.starts[:, chains.column], sizes], axis=1))
        layout = np.stack([firsts, sizes, chains.occupied, kind], axis=1)
        is_shared = len(self.time) == len(self.direction) == 1
        matrix_entries = kinds[:, 1].sum() * sizes.max()

        def action(data: np.ndarray) -> np.ndarray:
            flat = np.ascontiguousarray(data).reshape(len(data), -1)
            if is_shared and _WORTH_MATRICES * matrix_entries < count * flat.shape[1]:
                out = multiply_chains(flat, members, layout, *self._matrices(kinds))
            else:
                out = self._evolved(flat, members, layout, kinds)
            return out.reshape(count, -1, rows)

        return register.with_rows(rows, budget).mapped(basis, action)

    def _evolved(
        self, data: np.ndarray, members: np.ndarray, layout: np.ndarray, kinds: np.ndarray
    ) -> np.ndarray:
        """`evolve_chains`, for as many kinds at a time as their spectra can be held."""
        out = np.empty((len(members), data.shape[1]), complex)
        turns = powers(np.arange(kinds[:, 1].max()), self.direction)
        packs, kind = np.cumsum(kinds[:, 1] ** 2) // _PACKED_ENTRIES, layout[:, 3]
        for pack in dict.fromkeys(packs.tolist()):
            (chosen,) = np.nonzero(packs == pack)
            offsets, *spectra = self._packed(kinds[chosen])
            own = packs[kind] == pack
            table = np.hstack([layout[own, :3], offsets[kind[own] - chosen[0]]])
            evolve_chains(data, members, table, *spectra, turns, out)
        return out

    def _matrices(self, kinds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gate's matrix for each kind of chain, one below another, and where each starts."""
        sizes = kinds[:, 1]
        firsts = np.cumsum(sizes) - sizes
        layout = np.stack([firsts, sizes, sizes, np.arange(len(kinds))], axis=1)
        identity = np.eye(sizes.max(), dtype=complex)
        return self._evolved(identity, positions_in_runs(sizes), layout, kinds), firsts

    def _packed(self, kinds: np.ndarray) -> tuple[np.ndarray, ...]:
        """Where each kind's V and λ start; all V; and a table of e^{itλ} with each λ's place."""
        spectra = [self.generator.spectrum(start, size) for start, size in kinds.tolist()]
        values = np.concatenate([values for values, _ in spectra])
        vectors = np.concatenate([vectors for _, vectors in spectra], axis=None)
        lengths = np.stack([kinds[:, 1] ** 2, kinds[:, 1]], axis=1)
        offsets = np.cumsum(lengths, axis=0) - lengths
        if self.generator.reach is None:  # These eigenvalues are whole numbers.
            top = int(kinds[:, 1].max()) - 1
            places = np.rint(values).astype(np.int64) + top
            return offsets, vectors, multiples(np.arange(-top, top + 1), self.time), places
        rising = phases(values[values > 0, None] * self.time)
        spins = np.concatenate([rising, rising.conj()])
        places = np.empty(len(values), np.int64)
        places[values > 0] = np.arange(len(rising))
        first_plus_last = np.repeat(2 * offsets[:, 1] + kinds[:, 1] - 1, kinds[:, 1])
        mirrored = first_plus_last - np.arange(len(values))  # Where each λ's -λ is.
        places[values < 0] = places[mirrored[values < 0]] + len(rising)
        return offsets, vectors, spins, places


class Chains:
    """A register's basis, sorted into the chains of a generator.

    Attributes
    ----------
    step : (W,)
        The photons that one link adds to each wire of the register.
    starts : (C, W)
        The first state of each chain, which need not be in the basis.
    chain, position : (D,)
        The chain of each basis state, and its place along it.
    occupied : (C,)
        One more than the last place that is in the basis.
    """

    def __init__(self, register: Register, wires: tuple[int, ...], generator: Generator) -> None:
        self._wires, self.column = register.wires, register.wires.index(wires[0])
        self.step = np.zeros(len(register.wires), np.int64)
        self.step[register.columns(wires)] = generator.step
        self.position = register.photons(wires[-1]) // generator.step[-1]
        self.starts, self.chain = distinct_rows(register.basis - self.position[:, None] * self.step)
        self.occupied = self.longest(self.position) + 1

    def longest(self, values: np.ndarray) -> np.ndarray:
        """The largest of the basis states' values in each chain."""
        return group_maxima(values, self.chain, len(self.starts))

    def useful_sizes(self, budget: ErrorBudget) -> np.ndarray | float:
        """How many states of each endless chain lie under the budget's ceiling."""
        if budget.ceiling is None:
            return math.inf
        headroom = budget.ceiling.headroom(self._wires, self.starts)[:, self.column]
        return headroom // self.step[self.column] + 1
