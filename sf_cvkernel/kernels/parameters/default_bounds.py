"""Bounds within which an optimiser meets no unphysical gate and no huge state."""

from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from ...backends import Accuracy, Backend, find_backend
from ...backends.selection import is_exact
from ...circuit import Circuit
from ...circuit.domains import INITIAL_SQUEEZING, SQUEEZING, Interval
from ...circuit.expressions import Uses, Value, absolute, apply, uses
from ...circuit.template import Template, as_template
from ...errors import CVKernelError
from ..exact import exact_matrix, is_overlap
from ..job import Job
from .probing import COLUMN_SCALES, Box, names_in, narrowed, physical_ranges, probed

_REACH = 3.0
"""Bounds reach this far from 0, or else twice as far as the starting value."""

_GROWTH = 0.5
"""In the Fock basis, how far a parameter that adds photons may grow."""

_GAUSSIAN_SQUEEZING, _PHOTON_SQUEEZING, _FOCK_SQUEEZING = 8.0, 3.5, 1.2
"""The r that squeezers in series may add up to: what each method does well and quickly."""

_PASSIVE = {
    *("Rgate", "BSgate", "MZgate", "sMZgate", "Interferometer"),
    *("Kgate", "CKgate", "LossChannel", "PassiveChannel"),
}
_FRAGILE = {"herald_count", "herald_click", "cat", "gkp"}
"""States that cease to exist, or to fit in memory, as some parameter goes to 0."""


def default_bounds(circuit: Circuit, values: Mapping[str, Any], backend: Any) -> Box:
    """Bounds for each parameter that can vary.

    They are drawn round the circuit's defaults, so that they stay put while an optimiser
    moves. Only if the values lie outside those bounds are they drawn round the values.
    """
    requested = find_backend(backend or ("fock" if circuit.target == "fock" else "auto"))
    physical, defaults = physical_ranges(circuit), circuit.defaults | {COLUMN_SCALES: 1.0}
    free = [name for name, v in values.items() if physical.get(name, True) and np.isrealobj(v)]
    own = {name: v if np.ndim(v) == 0 else np.abs(v).max() for name, v in values.items()}
    usual = own | {name: defaults[name] for name in free if np.isrealobj(defaults.get(name, 1j))}
    for centre in (usual, own):
        box = dict(_box(circuit, tuple(centre.items()), tuple(free), requested))
        if all(box[name][0] <= own[name] <= box[name][1] for name in box) and all(
            own[name] == centre[name] for name in free if name not in box
        ):
            break
    if COLUMN_SCALES in box and values[COLUMN_SCALES].min() < box[COLUMN_SCALES][0]:
        high = box[COLUMN_SCALES][1]
        box[COLUMN_SCALES] = -high if values[COLUMN_SCALES].min() < 0 else 0.0, high
    return box


@lru_cache(maxsize=64)
def _box(
    circuit: Circuit,
    settings: tuple[tuple[str, Any], ...],
    free: tuple[str, ...],
    backend: Backend | None,
) -> Box:
    centre = dict(settings)
    box = _physical_box(circuit, centre, free)
    network = _nudged(circuit, centre, box).network
    squeezing = _PHOTON_SQUEEZING if "fock" in network.names else _GAUSSIAN_SQUEEZING
    if backend is not None and backend.name.startswith("sf."):
        squeezing = _PHOTON_SQUEEZING  # Stock backends keep covariances, which lose digits sooner.
    if "kerr" in backend.primitives if backend else not is_exact(None, network):
        squeezing = _FOCK_SQUEEZING
        for name in _adding_photons(circuit) & box.keys():
            reach = abs(centre[name]) + _GROWTH
            box[name] = max(box[name][0], -reach), min(box[name][1], reach)
    if network.names & _FRAGILE:
        for name in box.keys() - {COLUMN_SCALES}:
            box[name] = _clear_of_edges(centre[name], *box[name])

    total = _total_squeezing(circuit)
    at_centre = np.nan_to_num(probed(total, centre)).max()
    box = narrowed(box, centre, total, Interval("", 0, max(squeezing, at_centre + _GROWTH)))
    return {name: (low, high) for name, (low, high) in box.items() if low < high}


def _physical_box(circuit: Circuit, centre: Mapping[str, Any], free: tuple[str, ...]) -> Box:
    box = {}
    for name in free:
        reach = max(_REACH, 2 * abs(centre[name]))
        low, high = physical_ranges(circuit).get(name) or (-reach, reach)
        box[name] = 0.0 if name == COLUMN_SCALES else max(low, -reach), min(high, reach)
    requirements = (r for line in circuit.instructions for r in line.requirements())
    for value, interval in dict.fromkeys((r.value, r.interval) for r in requirements):
        box = narrowed(box, centre, value, interval)
    return box


def _nudged(circuit: Circuit, centre: Mapping[str, Any], box: Box) -> Template:
    """The template just off the centre, where a gate of strength 0 or 1 no longer drops out."""
    values = {name: centre[name] for name in circuit.parameters}
    for name in values.keys() & box.keys():
        values[name] += max((end - values[name] for end in box[name]), key=abs) / 1000
    return as_template(circuit, values)


def _adding_photons(circuit: Circuit) -> set[str]:
    return {
        name
        for line in circuit.instructions
        for parameter, value in zip(line.operation.parameters, line.args, strict=True)
        if line.name not in _PASSIVE and not parameter.name.startswith("phi")
        for name in names_in(value)
    }


def _clear_of_edges(value: float, low: float, high: float) -> tuple[float, float]:
    """Bounds that stop short of 0 and of the physical limits, where a herald may never fire."""
    low, high = value / 4 if value > 0 else low, value / 4 if value < 0 else high
    return max(low, value - 0.9 * min(value - low, 1)), min(
        high, value + 0.9 * min(high - value, 1)
    )


def _total_squeezing(circuit: Circuit) -> Value:
    """The largest sum of |r| along any path through the circuit."""
    totals: dict[int, Value] = defaultdict(float)

    def largest(values: list[Value]) -> Value:
        return reduce(lambda a, b: apply(np.maximum, a, b), dict.fromkeys(values))

    for line in circuit.instructions:
        total = largest([totals[mode] for mode in line.modes])
        for parameter, value in zip(line.operation.parameters, line.args, strict=True):
            if parameter.domain in (SQUEEZING, INITIAL_SQUEEZING) and parameter.name != "r_anc":
                total = total + absolute(value)
        totals.update(dict.fromkeys(line.modes, total))
    return largest(list(totals.values()))


@lru_cache(maxsize=64)
def spoiling_parameters(circuit: Circuit) -> frozenset[str]:
    """The parameters that can make a pair circuit's matrix indefinite, if its defaults do not.

    A Gaussian process fails on an indefinite matrix. No structure tells which parameters
    lead to one, so each is tried by itself, across its bounds, on a line of data.
    A feedforward gain does so only in narrow pockets, which that misses and optimisers find.
    """
    defaults = circuit.defaults
    if defaults.keys() != set(circuit.parameters) or not as_template(circuit, defaults).is_pair:
        return frozenset()
    if _is_indefinite(circuit, defaults):
        return frozenset()
    return _gains(circuit).union(
        name
        for name, bounds in default_bounds(circuit, defaults, "auto").items()
        if any(_is_indefinite(circuit, defaults | {name: v}) for v in np.linspace(*bounds, 6))
    )


def _gains(circuit: Circuit) -> frozenset[str]:
    """The parameters that enter nothing but feedforward."""
    values = [value for line in circuit.instructions for value in line.args]
    elsewhere = (names_in(value) for value in values if not uses(value) & Uses.OUTCOME)
    return frozenset(circuit.parameters).difference(*elsewhere)


def _is_indefinite(circuit: Circuit, values: Mapping[str, Any]) -> bool:
    try:
        job = Job(as_template(circuit, values), None, Accuracy())
        if is_overlap(job):
            return False
        direction = np.linspace(1, 0.5, job.template.columns or 1)
        rows = np.outer(np.linspace(-np.pi / 2, np.pi / 2, 24), direction)
        gram = exact_matrix(job, rows, None).tile(slice(0, len(rows)), slice(0, len(rows)))
    except CVKernelError:  # The circuit is meant for other data, so these show nothing.
        return False
    return bool(np.linalg.eigvalsh(gram)[0] < -len(rows) * job.accuracy.tol)
