"""A Gaussian network as a list of weighted sums, for the tuned loops to run.

In the Heisenberg picture each output quadrature is a linear form in independent noises ξ, from
the vacuum on each wire and from each noisy channel:

    rₐ = μₐ + Σₖ wₐₖ ξₖ,   so that   Vₐᵦ = Σₖ wₐₖ wᵦₖ var(ξₖ).

Walking the gates backwards builds μₐ and the weights wₐₖ for one output a at a time. Zeros and
ones in the gates cost nothing, and a gate is skipped for the outputs that it cannot reach.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...circuit.expressions import Expression, Uses, Value, number, sqrt, uses
from ...circuit.network import Network

Node = int | None
"""A seed or a sum that holds a weight; None if the weight is zero."""


@dataclass(frozen=True, eq=False)
class Tape:
    """Registers are: zero, a seed for each row, the constants, the varying factors, the sums.

    Attributes
    ----------
    rows
        How many quadratures to find: the q of each heralded wire, then q and p of each output.
    constants, varying
        The factors that no data enter, and the others.
    sloped
        All the factors, with None for a standard deviation: its slope goes to its variance.
    sums : (S, 3)
        Where each sum's `terms` end, and the first and the last row for which it is not zero.
    terms : (T, 2)
        The registers of a factor and of the weight that it multiplies.
    mean, weights, inputs
        The registers that end up with the mean, with the weight of each noise, and with the
        weights of the q and p of each wire asked for.
    variances
        Those of the noises.
    deviations
        The registers of each noise's weight times its standard deviation.
    reach : (rows, 3)
        For each row, the range of noises that can reach it, and an offset: a table of weights has
        that of noise k at offset + k.
    is_shared
        Whether the data move only the means.
    """

    rows: int
    constants: tuple[Value, ...]
    varying: tuple[Expression, ...]
    sloped: tuple[Value, ...]
    sums: np.ndarray
    terms: np.ndarray
    mean: int
    weights: np.ndarray
    inputs: np.ndarray
    variances: tuple[Value, ...]
    deviations: np.ndarray
    reach: np.ndarray
    is_shared: bool

    @property
    def table_size(self) -> int:
        """How many weights of noises can reach the rows, all told."""
        return int((self.reach[:, 1] - self.reach[:, 0]).sum())

    @property
    def registers(self) -> int:
        return 1 + self.rows + len(self.constants) + len(self.varying) + len(self.sums)


class _Recorder:
    """Collects sums. Node 0 stands for zero, the next are the seeds, and the rest are sums."""

    def __init__(self, rows: int) -> None:
        self.first_sum = rows + 1
        self.sums: list[list[tuple[Value, int]]] = []
        self.spans = [(0, -1), *((row, row) for row in range(rows))]

    def add(self, terms: Iterable[tuple[Value, Node]]) -> Node:
        """The node for Σ factor · node."""
        live = [(number(factor), node) for factor, node in terms if node and factor != 0]
        if not live:
            return None
        if len(live) == 1 and live[0][0] == 1:
            return live[0][1]
        firsts, lasts = zip(*(self.spans[node] for _, node in live), strict=True)
        self.spans.append((min(firsts), max(lasts)))
        self.sums.append(live)
        return len(self.spans) - 1


@lru_cache(maxsize=1024)
def record(network: Network, inputs: tuple[int, ...] = ()) -> Tape:
    """The tape of the network's Gaussian gates."""
    rows = [(gate.wires[0], 0) for gate in network.gates if gate.name == "herald_q"]
    rows += [(wire, axis) for wire in network.outputs for axis in (0, 1)]
    recorder = _Recorder(len(rows))
    weights: dict[tuple[int, int], Node] = {row: seed for seed, row in enumerate(rows, 1)}
    offsets: list[tuple[Value, Node]] = []
    sources: list[tuple[Value, Node]] = []
    is_shared = True
    for gate in reversed(network.gates):
        if not gate.is_gaussian:
            continue
        channel = gate.channel()
        quadratures = [(wire, axis) for wire in gate.wires for axis in (0, 1)]
        after = [weights.get(quadrature) for quadrature in quadratures]
        offsets += zip(channel.offset, after, strict=False)
        sources += zip(channel.variances, after, strict=False)
        for quadrature, column in zip(quadratures, zip(*channel.matrix, strict=True), strict=True):
            weights[quadrature] = recorder.add(zip(column, after, strict=True))
            is_shared = is_shared and not uses(*column, *channel.variances) & Uses.DATA
    mean = recorder.add(offsets)

    sources = [*((1.0, node) for node in weights.values()), *sources]
    noises = [(variance, node) for variance, node in sources if node and variance != 0]
    noises.sort(key=lambda noise: recorder.spans[noise[1]])
    entries = {factor for terms in recorder.sums for factor, _ in terms}
    deviations = [recorder.add([(sqrt(variance), node)]) for variance, node in noises]

    factors = dict.fromkeys(factor for terms in recorder.sums for factor, _ in terms)
    constants = [factor for factor in factors if not uses(factor) & Uses.DATA]
    varying = [factor for factor in factors if uses(factor) & Uses.DATA]
    places = {factor: k for k, factor in enumerate(constants + varying, recorder.first_sum)}

    def register(node: Node) -> int:
        if node is not None and node >= recorder.first_sum:
            return node + len(places)
        return node or 0

    pairs = [(places[factor], register(node)) for terms in recorder.sums for factor, node in terms]
    spans = _table(recorder.spans)
    ends = np.cumsum(_table(map(len, recorder.sums)))
    return Tape(
        rows=len(rows),
        constants=tuple(constants),
        varying=tuple(varying),
        sloped=tuple(factor if factor in entries else None for factor in places),
        sums=np.column_stack([ends, spans[recorder.first_sum :]]),
        terms=_table(pairs).reshape(-1, 2),
        mean=register(mean),
        weights=_table(register(node) for _, node in noises),
        inputs=_table(register(weights.get((wire, axis))) for wire in inputs for axis in (0, 1)),
        variances=tuple(variance for variance, _ in noises),
        deviations=_table(map(register, deviations)),
        reach=_reach(spans[_table(node for _, node in noises)], len(rows)),
        is_shared=is_shared,
    )


def _reach(spans: np.ndarray, rows: int) -> np.ndarray:
    """`Tape.reach`, from the rows that each noise spans. The noises are sorted by their first."""
    begins = np.searchsorted(np.maximum.accumulate(spans[:, 1]), np.arange(rows))
    ends = np.searchsorted(spans[:, 0], np.arange(rows), side="right")
    return np.column_stack([begins, ends, np.cumsum(ends - begins) - ends])


def _table(values: Iterable[object]) -> np.ndarray:
    return np.array(list(values), dtype=np.int64)
