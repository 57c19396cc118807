"""A Gaussian network as a list of weighted sums, for the tuned loop to run.

In the Heisenberg picture each output quadrature is a linear form in the inputs:
a mean, plus unit noises from the vacuum on each wire and from each loss. Walking the gates
backwards builds the weights of that form for one output at a time. Zeros and ones in the
gates cost nothing, and gates that cannot reach an output drop out.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...circuit.expressions import Expression, Uses, Value, number, sqrt
from ...circuit.network import Network

Node = int | None
"""A register that holds a weight; None if the weight is zero."""


@dataclass(frozen=True, eq=False)
class Tape:
    """Registers are: zero, a seed for each row, the constants, the varying factors, the sums.

    Attributes
    ----------
    rows
        The quadratures to find: the q of each heralded wire, then q and p of each output.
    ends, terms
        Sum s adds the products of the register pairs ``terms[ends[s - 1]:ends[s]]``.
    mean, noises, inputs
        The registers that end up with the mean, the weight of each noise, and the weights
        of the q and p of each wire asked for.
    is_shared
        Whether the data move only the means.
    """

    rows: int
    constants: np.ndarray
    varying: tuple[Expression, ...]
    ends: np.ndarray
    terms: np.ndarray
    mean: int
    noises: np.ndarray
    inputs: np.ndarray
    is_shared: bool


class _Recorder:
    def __init__(self, rows: int) -> None:
        self.first_sum = rows + 1
        self.sums: list[list[tuple[Value, int]]] = []

    def add(self, terms: Iterable[tuple[Value, Node]]) -> Node:
        """The node for Σ factor · node."""
        live = [
            (number(factor), node) for factor, node in terms if node is not None and factor != 0
        ]
        if not live or (len(live) == 1 and live[0][0] == 1):
            return live[0][1] if live else None
        self.sums.append(live)
        return self.first_sum + len(self.sums) - 1


@lru_cache(maxsize=1024)
def record(network: Network, inputs: tuple[int, ...] = ()) -> Tape:
    """The tape of the network's Gaussian gates."""
    heralded = [(gate.wires[0], 0) for gate in network.gates if gate.name == "herald_q"]
    rows = heralded + [(wire, k) for wire in network.outputs for k in (0, 1)]
    weights: dict[tuple[int, int], Node] = {row: seed for seed, row in enumerate(rows, 1)}
    recorder = _Recorder(len(rows))
    offsets: list[tuple[Value, Node]] = []
    noises: list[Node] = []
    gaussian = [gate for gate in network.gates if gate.is_gaussian]
    for gate in reversed(gaussian):
        channel = gate.channel()
        quadratures = [(wire, k) for wire in gate.wires for k in (0, 1)]
        after = [weights.get(quadrature) for quadrature in quadratures]
        offsets += zip(channel.offset, after, strict=False)
        for variance, node in zip(channel.variances, after, strict=False):
            noises.append(recorder.add([(sqrt(variance), node)]))
        for quadrature, column in zip(quadratures, zip(*channel.matrix, strict=True), strict=True):
            weights[quadrature] = recorder.add(zip(column, after, strict=True))
    mean = recorder.add(offsets)

    factors = dict.fromkeys(factor for terms in recorder.sums for factor, _ in terms)
    constants = [factor for factor in factors if not isinstance(factor, Expression)]
    varying = [factor for factor in factors if isinstance(factor, Expression)]
    places = {factor: k for k, factor in enumerate(constants + varying, recorder.first_sum)}

    def register(node: Node) -> int:
        return (node or 0) + (len(places) if (node or 0) >= recorder.first_sum else 0)

    def table(values: Iterable[object]) -> np.ndarray:
        return np.array(list(values), dtype=np.int64)

    pairs = ((places[factor], register(node)) for terms in recorder.sums for factor, node in terms)
    return Tape(
        rows=len(rows),
        constants=np.array(constants, dtype=np.float64),
        varying=tuple(varying),
        ends=np.cumsum(table(map(len, recorder.sums))),
        terms=table(pairs).reshape(-1, 2),
        mean=register(mean),
        noises=table(register(node) for node in [*weights.values(), *noises] if node is not None),
        inputs=table(register(weights.get((wire, k))) for wire in inputs for k in (0, 1)),
        is_shared=not any(g.uses & Uses.DATA for g in gaussian if g.name != "displace"),
    )
