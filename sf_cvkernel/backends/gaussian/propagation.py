"""Vacuum sent through a network's Gaussian gates, and the slopes that come back."""

from collections.abc import Sequence

import numpy as np

from ... import limits
from ...circuit.batch import Batch, Slopes
from ...circuit.expressions import Expression, Uses, Value
from ...circuit.network import Network
from ...errors import BackendError, LimitError
from ...states.gaussian import SAFE_CONDITION, Band, BandedStates, GaussianStates
from ...states.loops.lanes import padded, scratch
from ...states.packing import zero_padded
from . import covariance_loops, loop
from .tape import Tape, record

_WORST_CONDITION = 1e18
"""A root with this `condition` has lost 1e-7 to rounding. Squeezing by r = 10.7 reaches it."""

_FARTHEST = 1e150
"""A number whose square would overflow."""


def propagate(
    network: Network, batch: Batch, inputs: tuple[int, ...] = (), is_coherent: bool = False
) -> tuple[GaussianStates, np.ndarray]:
    """Send vacuum through the network's Gaussian gates.

    `is_coherent` promises that the covariance stays the vacuum's, which saves finding its root.

    Returns
    -------
    states
        The heralded quadratures, not yet conditioned on, and then the outputs.
    response : (2·inputs, rows, n or 1)
        The change of each row's mean with the q and p of each wire in `inputs`.
    """
    heralded = sum(gate.name == "herald_q" for gate in network.heralds)
    modes = len(network.outputs) + heralded
    if modes > limits.CONNECTED_MODES:
        raise LimitError(f"The circuit joins {modes} modes; the limit is {limits.CONNECTED_MODES}.")
    tape = record(network, inputs)
    constants, varying = _factors(tape, batch)
    if tape.is_shared:
        mean, _, _ = _roots(tape, constants, varying, tape.inputs[:0], with_root=False)
        _, root, response = _roots(tape, constants, varying[:, :1].copy(), tape.inputs)
    elif is_coherent:
        mean, _, response = _roots(tape, constants, varying, tape.inputs, with_root=False)
        root = np.eye(tape.rows)[..., None]
    else:
        mean, root, response = _roots(tape, constants, varying, tape.inputs)
    states = GaussianStates(mean, root)
    is_surely_safe = not heralded and modes > 1 and states.condition_bound <= _WORST_CONDITION
    is_safe = is_surely_safe or states.condition <= _WORST_CONDITION
    is_near = not tape.mean or _is_in_range(mean)
    if not (is_safe and is_near and _is_in_range(root[-1:, -1:])):
        raise BackendError(
            "The circuit squeezes or displaces too strongly for double precision: "
            "the limit is about 90 dB in all."
        )
    return states, response


def propagate_band(network: Network, batch: Batch, band: Band) -> BandedStates | None:
    """The same for a network whose covariance lies in this band; None if that loses digits."""
    tape = record(_in_order(network, band))
    mean, table, variances = _weights(tape, batch, *_factors(tape, batch))
    entries = np.empty((band.entries, table.shape[1]))
    covariance_loops.covariance(table, variances, tape.reach, band.starts, band.width, entries)
    count = batch.size
    states = BandedStates(mean[np.argsort(band.order), :count], entries[:, :count], band)
    if states.condition_bound <= SAFE_CONDITION and _is_in_range(mean):
        return states
    return None


def pull_back(
    network: Network,
    batch: Batch,
    inputs: tuple[int, ...],
    mean: np.ndarray,
    covariance: np.ndarray | None,
    response: np.ndarray,
) -> Slopes:
    """The reverse of `propagate`: from slopes by its results to those by the gates' entries.

    The slopes are by the mean (R, n), the symmetric covariance (R, R, n) and the response
    (2·inputs, R, n). What all the states share may have its whole slope at any one of them.
    The covariance's is None if it was not used.
    """
    band = Band.full(len(mean))
    by_entries = None if covariance is None else covariance[band.places]
    by_response = response.reshape(-1, batch.size)
    return _reverse(record(network, inputs), batch, band, mean, by_entries, by_response)


def pull_back_band(
    network: Network, batch: Batch, band: Band, mean: np.ndarray, entries: np.ndarray
) -> Slopes:
    """The same from slopes by the mean and the covariance's entries, as the band orders them."""
    tape = record(_in_order(network, band))
    return _reverse(tape, batch, band, mean, entries, np.empty((0, batch.size)))


def add_slopes(slopes: Slopes, values: Sequence[Value], by_values: np.ndarray) -> None:
    """Add each value's slopes (n,) to its entry, summed over the batch if no data enter it."""
    totals = by_values.sum(axis=1).tolist()
    for value, by_value, total in zip(values, by_values, totals, strict=True):
        if isinstance(value, Expression):
            slope = by_value if value.uses & Uses.DATA else total
            slopes[value] = slopes[value] + slope if value in slopes else slope


def _is_in_range(values: np.ndarray) -> bool:
    return bool(values.min(initial=0) > -_FARTHEST and values.max(initial=0) < _FARTHEST)


def _in_order(network: Network, band: Band) -> Network:
    outputs = tuple(network.outputs[quadrature // 2] for quadrature in band.order[::2])
    if outputs == network.outputs:
        return network
    return Network(network.gates, outputs)


def _factors(tape: Tape, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    """The tape's constants (C,) and varying factors (F, n)."""
    values = batch.all(tape.constants + tape.varying)
    constants = np.array(values[: len(tape.constants)], dtype=float)
    varying = np.array(values[len(tape.constants) :], dtype=float)
    return constants, varying.reshape(-1, batch.size)


def _require_room(tape: Tape, count: int, entries: int, registers: int) -> None:
    limits.require_memory(
        32 * padded(count) * entries + 256 * registers,
        f"Simulating {count} states of {tape.rows // 2} modes",
        "Use fewer rows at a time.",
    )


def _roots(
    tape: Tape,
    constants: np.ndarray,
    varying: np.ndarray,
    inputs: np.ndarray,
    with_root: bool = True,
) -> list[np.ndarray]:
    """The mean (R, n), the root (R, R, n) and the response (inputs, R, n)."""
    count, rows = varying.shape[1], tape.rows
    deviations, root_rows = tape.deviations, rows
    if not with_root:
        deviations, root_rows = deviations[:0], 0
    heights = 1, root_rows, len(inputs)
    registers = tape.registers + rows * len(deviations)
    _require_room(tape, count, rows * sum(heights), registers)
    results = [np.empty((height * rows, padded(count))) for height in heights]
    memory = scratch(registers)
    arguments = constants, varying, tape.sums, tape.terms, memory, tape.mean
    loop.roots(*arguments, deviations, tape.reach, inputs, *results)
    mean, root, response = (result[:, :count] for result in results)
    return [mean, root.reshape(root_rows, rows, count), response.reshape(len(inputs), rows, count)]


def _weights(
    tape: Tape, batch: Batch, constants: np.ndarray, varying: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean, the table of weights and the noises' variances, padded to whole lanes."""
    size = tape.table_size
    _require_room(tape, batch.size, size + len(tape.variances), 2 * tape.registers)
    mean, table = (np.empty((height, padded(batch.size))) for height in (tape.rows, size))
    memory = scratch(tape.registers)
    loop.weights(
        constants,
        varying,
        tape.sums,
        tape.terms,
        memory,
        tape.mean,
        tape.weights,
        tape.reach,
        mean,
        table,
    )
    variances = np.zeros((len(tape.variances), table.shape[1]))
    for row, variance in zip(variances, batch.all(tape.variances), strict=True):
        row[: batch.size] = variance
    return mean, table, variances


def _reverse(
    tape: Tape,
    batch: Batch,
    band: Band,
    by_mean: np.ndarray,
    by_entries: np.ndarray | None,
    by_response: np.ndarray,
) -> Slopes:
    constants, varying = _factors(tape, batch)
    width = padded(batch.size)
    by_table = np.zeros((tape.table_size, width))
    by_variances = np.zeros((len(tape.variances), width))
    if by_entries is not None:
        _, table, variances = _weights(tape, batch, constants, varying)
        covariance_loops.reverse(
            table, variances, tape.reach, band.starts, band.width,
            zero_padded(by_entries), by_table, by_variances,
        )  # fmt: skip
    by_factors = np.empty((len(constants) + len(varying), width))
    loop.reverse(
        constants, varying, tape.sums, tape.terms, scratch(2 * tape.registers),
        tape.mean, tape.weights, tape.reach, tape.inputs,
        zero_padded(by_mean), by_table, zero_padded(by_response), by_factors,
    )  # fmt: skip
    slopes: Slopes = {}
    add_slopes(slopes, tape.sloped, by_factors[:, : batch.size])
    add_slopes(slopes, tape.variances, by_variances[:, : batch.size])
    return slopes
