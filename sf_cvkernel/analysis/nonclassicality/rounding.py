"""How far rounding and truncation can move an overlap or its bound."""

import numpy as np

from ...backends.gaussian.propagation import propagate
from ...circuit.batch import Batch
from ...circuit.network import Network

_PER_GATE = 8 * np.finfo(float).eps


def truncation_error(network: Network) -> float:
    """What a truncated state is trusted to at any `tol`: about the root of a rounding error."""
    return 1e-7 * 2 ** (len(network.outputs) - 1)


def rounding_errors(network: Network, batch: Batch) -> np.ndarray:
    """Each setting's share (n,) of the error of any pair that it is in.

    Squeezing by a `gain` magnifies every earlier error, even if a later gate undoes it, and a
    mean of size `reach` is known only to its last digit. Elimination on a covariance loses its
    condition number, at most the largest variance squared. Each photon cancels a few more bits.
    """
    gains = dict.fromkeys(network.wires, np.ones(batch.size))
    reaches = dict.fromkeys(network.wires, np.zeros(batch.size))
    for step in network.gates:
        stretch, offset = 1.0, 0.0
        if step.name == "squeeze":
            stretch = np.exp(np.abs(batch[step.args[0]]))
        elif step.name == "shift":
            stretch = 1 + np.hypot(*batch.all(step.args))
        elif step.name in ("displace", "herald_q"):
            offset = sum(map(np.abs, batch.all(step.args)))
        with np.errstate(over="ignore"):
            gain = stretch * np.max([gains[wire] for wire in step.wires], axis=0)
            reach = stretch * np.max([reaches[wire] for wire in step.wires], axis=0) + offset
        gains.update(dict.fromkeys(step.wires, gain))
        reaches.update(dict.fromkeys(step.wires, reach))
    gain, reach = (np.max(list(sizes.values()), axis=0) for sizes in (gains, reaches))
    variance = np.square(propagate(network, batch)[0].root).sum(axis=(0, 1))
    with np.errstate(over="ignore"):
        magnification = gain * (gain + reach) + np.minimum(gain**2, variance) ** 2
    photons = sum(int(step.args[0]) for step in network.gates if step.name == "fock")
    return _PER_GATE * (1 + len(network.gates)) * 3.0 ** min(photons, 12) * magnification
