"""The tuned loops of matrix-product states.

An overlap is contracted for one bra A against `WIDTH` kets B at a time. The environment L[α, α′]
joins their bonds, and crosses a block as

    L′[β, β′] = Σₙ Σ_α Ā[α, n, β] Σ_α′ L[α, α′] B[α′, n, β′].

Most entries of A and B are negligible, so only those in a list are visited.
"""

from typing import NamedTuple

import numpy as np

from ...compiling import compiled
from .lanes import WIDTH, Registers, gather, registers, splat, store


class Entries(NamedTuple):
    """Which entries [α, n, β] the tensors have. The number states n of all blocks count on.

    They are sorted by n and then by β. A *run* is the entries that share both.

    Attributes
    ----------
    lefts : (E,)
        Each entry's α.
    rights, run_starts : (R,), (R + 1,)
        Each run's β, and its first entry.
    heights, state_starts : (N,), (N + 1,)
        For each n, one more than its last α, and its first run.
    block_starts
        Each block's first n, and then N.
    bond
        One more than the last α or β of any block.
    """

    lefts: np.ndarray
    rights: np.ndarray
    run_starts: np.ndarray
    heights: np.ndarray
    state_starts: np.ndarray
    block_starts: np.ndarray
    bond: int

    @classmethod
    def of(
        cls, lefts: np.ndarray, states: np.ndarray, rights: np.ndarray, block_starts: np.ndarray
    ) -> "Entries":
        """From the sorted entries' α, n and β."""
        count = block_starts[-1]
        firsts = np.flatnonzero(np.diff(states, prepend=-1) | np.diff(rights, prepend=-1))
        heights = np.zeros(count, np.int64)
        np.maximum.at(heights, states, lefts + 1)
        state_starts = np.searchsorted(states[firsts], np.arange(count + 1))
        bond = 1 + int(max(lefts.max(), rights.max()))
        run_starts = np.append(firsts, len(lefts))
        return cls(
            lefts.copy(), rights[firsts], run_starts, heights, state_starts, block_starts, bond
        )


def registers_needed(bra: Entries, ket: Entries) -> int:
    """For two environments, one product with B and the kets, each in two real parts."""
    return 2 * (2 * bra.bond * ket.bond + bra.bond + len(ket.lefts))


@compiled
def contract(
    bras: np.ndarray,
    bra: Entries,
    kets: np.ndarray,
    ket: Entries,
    start: int,
    is_triangular: bool,
    memory: np.ndarray,
    results: np.ndarray,
) -> None:
    """Fill `results` (rows, columns) with |⟨bra|ket⟩|², for the kets from column `start` on.

    `bras` (rows, 2E) and `kets` (2E′, columns) have the real and the imaginary part of each entry
    in turn. `is_triangular` skips the lanes that lie wholly below the diagonal.
    """
    block_starts = bra.block_starts
    size = 2 * bra.bond * ket.bond
    before, after = registers(memory, 0), registers(memory, size)
    half, entries = registers(memory, 2 * size), registers(memory, 2 * size + 2 * bra.bond)
    for column in range(0, results.shape[1], WIDTH):
        gather(entries, kets, start + column)
        for row in range(min(len(bras), column + WIDTH) if is_triangular else len(bras)):
            amplitudes = bras[row]
            before[0], before[1] = splat(1.0), splat(0.0)
            for block in range(len(block_starts) - 1):
                for k in range(size):
                    after[k] = splat(0.0)
                for n in range(block_starts[block], block_starts[block + 1]):
                    for run in range(ket.state_starts[n], ket.state_starts[n + 1]):
                        _times_ket(before, entries, ket, run, bra.heights[n], half)
                        _add_times_bra(half, amplitudes, bra, n, ket.rights[run], ket.bond, after)
                before, after = after, before
            store(results, row, column, before[0] * before[0] + before[1] * before[1])


@compiled
def _times_ket(
    environment: Registers, values: Registers, ket: Entries, run: int, height: int, half: Registers
) -> None:
    """half[α] = Σ L[α, α′] B[α′, n, β′], for the n and β′ of one run."""
    first, last, lefts = ket.run_starts[run], ket.run_starts[run + 1], ket.lefts
    for left in range(height):
        real, imaginary = splat(0.0), splat(0.0)
        for k in range(first, last):
            place = 2 * (left * ket.bond + lefts[k])
            a, b = environment[place], environment[place + 1]
            c, d = values[2 * k], values[2 * k + 1]
            real = real + a * c - b * d
            imaginary = imaginary + a * d + b * c
        half[2 * left], half[2 * left + 1] = real, imaginary


@compiled
def _add_times_bra(
    half: Registers,
    values: np.ndarray,
    bra: Entries,
    n: int,
    column: int,
    width: int,
    environment: Registers,
) -> None:
    """L′[β, column] += Σ Ā[α, n, β] half[α], where L′ has `width` columns."""
    lefts, rights, run_starts = bra.lefts, bra.rights, bra.run_starts
    for run in range(bra.state_starts[n], bra.state_starts[n + 1]):
        place = 2 * (rights[run] * width + column)
        real, imaginary = environment[place], environment[place + 1]
        for k in range(run_starts[run], run_starts[run + 1]):
            a, b = values[2 * k], values[2 * k + 1]
            c, d = half[2 * lefts[k]], half[2 * lefts[k] + 1]
            real = real + a * c + b * d
            imaginary = imaginary + a * d - b * c
        environment[place], environment[place + 1] = real, imaginary


@compiled
def product_entries(
    first: np.ndarray, second: np.ndarray, rows: np.ndarray, columns: np.ndarray, links: np.ndarray
) -> np.ndarray:
    """``(first[rows] * second[columns]).sum(axis=1)`` for arrays (·, bond, B), in one pass.

    Each entry's terms are zero from its number of `links` on.
    """
    values = np.zeros((len(rows), first.shape[2]), np.complex128)
    for entry in range(len(rows)):
        total, left, right = values[entry], first[rows[entry]], second[columns[entry]]
        for link in range(links[entry]):
            for state in range(len(total)):
                total[state] += left[link, state] * right[link, state]
    return values
