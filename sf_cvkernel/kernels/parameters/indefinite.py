"""The parameters that can make a pair circuit's matrix indefinite, told from its structure.

A Gaussian process fails on an indefinite matrix, so these stay out of `theta` unless they are
asked for. A semidefinite kernel is symmetric and largest on its diagonal, which three kinds of
parameter upset:

* a gain of feedforward, or an offset to an argument that both rows enter, keeps the circuit from
  undoing itself when the rows are equal;
* a parameter of a gate that has no mirror image, such as a loss, makes the state that one row
  prepares differ from the one that the other row looks for.
"""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from ...circuit import Circuit
from ...circuit.batch import Batch
from ...circuit.expressions import Expression, Uses, Value, name_and_index, symbols, uses, walk
from ...circuit.network import Network
from ...circuit.primitives import Gate
from ...circuit.structure import cut, halves
from ...circuit.template import Template


def spoiling_parameters(template: Template) -> frozenset[str]:
    """Their names. The template is one for gradients, so no value can change the answer."""
    return _gains_and_offsets(template.circuit) | _unmirrored(template.network, template.pattern)


@lru_cache(maxsize=64)
def _gains_and_offsets(circuit: Circuit) -> frozenset[str]:
    values = [value for line in circuit.instructions for value in line.args]
    outside_feedforward = [value for value in values if not uses(value) & Uses.OUTCOME]
    gains = set(circuit.parameters) - _names(outside_feedforward)

    def is_no_sum(node: Expression) -> bool:
        return node.function not in (np.add, np.subtract)

    of_both_rows = [value for value in values if uses(value) & Uses.DATA == Uses.DATA]
    terms = [term for total in walk(of_both_rows, skip=is_no_sum) for term in total.args]
    offsets = [term for term in terms if not uses(term) & Uses.DATA]
    return frozenset(gains | _names(offsets))


@lru_cache(maxsize=64)
def _unmirrored(network: Network, pattern: tuple[int, ...]) -> frozenset[str]:
    """The parameters of the gates without which the circuit would be an overlap of states."""
    suspects = _names(_arguments(gate for gate in network.gates if gate.is_mixing))
    early, late = cut(network.gates, Uses.ROW)
    if any(gate.uses & Uses.OTHER_ROW for gate in late):
        early, late = cut(network.gates, Uses.OTHER_ROW)
    suspects |= _names(_arguments(early)) ^ _names(_arguments(late))

    kept, removed = [], []
    for gate in network.gates:
        if suspects & _names(gate.args) and not gate.uses & Uses.DATA:
            removed.append(gate)
        else:
            kept.append(gate)
    found = halves(Network(tuple(kept), network.outputs), pattern, Batch({}, 1))
    if found is None or found.state != found.effect:
        return frozenset()
    if _is_gaussian_in_the_difference(network, pattern):
        removed = [gate for gate in removed if gate.name == "displace"]
    return frozenset(suspects & _names(_arguments(removed)))


def _is_gaussian_in_the_difference(network: Network, pattern: tuple[int, ...]) -> bool:
    """Whether the data just displace a Gaussian state, which gives a Gaussian kernel."""
    _, after_data = cut(network.gates, Uses.DATA)
    _, among_data = cut(reversed(after_data), Uses.DATA)
    only_displaced = all(gate.name == "displace" for gate in among_data)
    return only_displaced and network.is_gaussian and not any(pattern)


def _arguments(gates: Iterable[Gate]) -> list[Value]:
    return [arg for gate in gates for arg in gate.args]


def _names(values: Iterable[Value]) -> set[str]:
    return {name_and_index(symbol)[0] for symbol in symbols(values, Uses.PARAMETER)}
