"""Ghobadi's witness: whether a kernel falls faster than that of any classical probe could.

W = K - bound is negative only for a nonclassical probe (Ghobadi, "Nonclassical Kernels in
Continuous Variable Systems"). A pair counts as detected only if W is below minus its margin.
"""

import math
from typing import Any

import numpy as np
from sklearn.base import clone

from ...checks import as_pair, positive_number
from ...errors import SettingsError
from ...kernels import CVKernel
from ...lab.tabulated import TabulatedKernel
from ...readouts import READOUTS, Homodyne, Readout, Tomogram, find_readout
from ..inputs import as_circuit_kernel
from .comparison import Comparison
from .margins import counting_margin, homodyne_margin
from .measured import witness_of_kernel, witness_of_state, witness_of_states
from .probe import NoWitness
from .result import Witness


def witness(
    kernel: Any,
    X: Any = None,
    Y: Any = None,
    *,
    transmissivity: float = 1.0,
    false_alarm: float = 1e-9,
    encoding: Any = None,
) -> Witness:
    """Test whether the kernel is nonclassical, between the rows of `X` and `Y` or among `X`.

    Parameters
    ----------
    kernel
        One of:

        - a `CVKernel`, or a circuit. With a readout and shots, the kernel is estimated from those
          shots, and the bound comes from the circuit;
        - a measured kernel with error bars, whose own diagonal gives the purity;
        - a `Tomogram` of the probe. A row is then a displacement: Re α, or Re α and Im α;
        - a list of tomograms, one for each row. Their means are the displacements, so there is
          no `X`.
    transmissivity
        For a circuit, attenuate each mode of the probe by this much before the data are encoded.
    false_alarm
        With noise, the most probable that it may be for any pair at all of a classical probe
        to be detected.
    encoding
        For a measured kernel, the circuit that says how far the data displace the probe.

    Raises
    ------
    NoWitness
        If the witness has no meaning for this circuit or readout.

    Examples
    --------
    >>> witness("single_photon", [[0.0], [0.7]])
    nonclassical in 2 of 4 entries, down to W = -0.453 at (0, 1)
    probe: Fock (line 7)
    encoding: Dgate (line 9)
    >>> witness("single_photon", [[0.0], [0.7]], transmissivity=0.5).is_nonclassical
    False
    """
    false_alarm = positive_number(false_alarm, "false_alarm", most=1)
    are_states = isinstance(kernel, list | tuple)
    is_measured = isinstance(kernel, TabulatedKernel)
    if are_states != (X is None) or (are_states and Y is not None):
        raise SettingsError("The witness needs rows X, unless it is given a list of tomograms.")
    if is_measured != (encoding is not None):
        raise SettingsError(
            "A measured kernel, and nothing else, needs encoding=: the circuit that says how far "
            "the data displace the probe."
        )
    if not (are_states or is_measured or isinstance(kernel, Tomogram)):
        return _of_circuit(as_circuit_kernel(kernel), X, Y, transmissivity, false_alarm)
    if transmissivity != 1:
        raise SettingsError("transmissivity applies to a circuit, and not to what was measured.")
    if are_states:
        return witness_of_states(kernel, false_alarm)
    X, Y = as_pair(X, Y)
    if Y is None:
        Y = X
    if is_measured:
        return witness_of_kernel(kernel, X, Y, encoding, false_alarm)
    return witness_of_state(kernel, X, Y, false_alarm)


def _of_circuit(
    kernel: CVKernel, X: Any, Y: Any, transmissivity: float, false_alarm: float
) -> Witness:
    comparison = Comparison(kernel, transmissivity)
    readout = _noisy_readout(kernel)
    if readout is not None and transmissivity != 1:
        raise SettingsError("With shots, write the loss into the circuit as a LossChannel.")
    exact = comparison(X, Y)
    estimate, margin, error = exact.kernel, exact.margin, np.zeros_like(exact.kernel)
    if readout is not None:
        sampled = clone(kernel).set_params(backend="auto", cutoff=None, tol=1e-6, normalize=False)
        estimate, error = sampled(X, Y), sampled.standard_error(X, Y)
        least = np.clip(exact.bound - margin, 0, 1)
        chance = false_alarm / least.size
        if isinstance(readout, Homodyne):
            runs = 1 if kernel.template.columns else np.shape(X)[1]
            margin = margin + homodyne_margin(sampled.shots, runs, least, chance)
        else:
            margin = margin + counting_margin(readout, sampled.shots, least, chance)
    limit = exact.bound / exact.purity
    return Witness(estimate, exact.bound, margin, error, exact.purity, limit, comparison.split)


def _noisy_readout(kernel: CVKernel) -> Readout | None:
    """The kernel's readout, or None if there is no shot noise."""
    readout = find_readout(kernel.readout)
    if readout is None:
        return None
    shots = readout.checked_shots(kernel.shots)
    if not readout.experiment(kernel.template).is_faithful:
        raise NoWitness(
            f"{readout} measures another kernel than the overlap of the states, and could make a "
            'classical probe look nonclassical. Use readout="counts" or "parity".'
        )
    if shots == math.inf:
        return None
    if readout not in [ideal() for ideal in READOUTS.values()]:
        raise NoWitness(
            f"No bound covers the tails of the estimate of {readout}, so it could make a classical "
            "probe look nonclassical. Write any loss into the circuit, and do not undo it."
        )
    return readout
