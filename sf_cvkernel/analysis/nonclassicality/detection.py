"""Ghobadi's witness: whether a kernel falls faster than that of any classical probe could.

W = K - bound is negative only for a nonclassical probe (Ghobadi, "Nonclassical Kernels in
Continuous Variable Systems"). A pair counts as detected only if W is below minus its margin.
"""

import math
from typing import Any

import numpy as np
from sklearn.base import clone

from ...checks import positive_number
from ...errors import SettingsError
from ...kernels import CVKernel
from ...readouts import Homodyne, Readout
from ...readouts.detectors import find_readout
from ..inputs import as_circuit_kernel
from .comparison import Comparison
from .probe import NoWitness
from .result import Witness


def witness(
    kernel: Any, X: Any, Y: Any = None, *, transmissivity: float = 1.0, false_alarm: float = 1e-9
) -> Witness:
    """Test whether the kernel is nonclassical, between the rows of `X` and `Y` or among `X`.

    Parameters
    ----------
    kernel
        A `CVKernel`, or a circuit. With a readout and shots, the kernel is estimated from those
        shots, and the bound comes from the circuit.
    transmissivity
        Attenuate each mode of the probe by this much before the data are encoded.
    false_alarm
        With shots, the most probable that it may be for any pair at all of a classical probe
        to be detected.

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
    kernel = as_circuit_kernel(kernel)
    false_alarm = positive_number(false_alarm, "false_alarm", most=1)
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
        margin = margin + _shot_margin(readout, sampled.shots, least, false_alarm / least.size)
    return Witness(estimate, exact.bound, margin, error, exact.purity, comparison.split)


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
    if isinstance(readout, Homodyne):
        raise NoWitness(
            "Homodyne tomography gives a biased estimate whose tails no bound covers, so it could "
            'make a classical probe look nonclassical. Use readout="counts" or "parity".'
        )
    return readout


def _shot_margin(readout: Readout, shots: float, least: np.ndarray, chance: float) -> np.ndarray:
    """How far below `least` an estimate of anything larger falls, with at most this chance.

    This is Bernstein's inequality for outcomes in [-1, 1], so it holds for any number of shots.
    It covers a product of columns' means too: that is an average, over all ways of matching
    the shots up, of the mean of their products (Hoeffding's argument).
    """
    surprise = -math.log(chance)
    return np.sqrt(2 * surprise * readout.variance(least, shots)) + 4 * surprise / (3 * shots)
