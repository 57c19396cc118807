"""How much loss the witness survives."""

from typing import Any

import numpy as np

from ...checks import positive_number
from ...errors import SettingsError
from ...kernels import CVKernel
from ...parallel import serial_blas
from ..inputs import as_circuit_kernel, as_point
from .comparison import Comparison
from .sensing import natural_steps, sensitivity

_SCAN = (*(np.arange(15, 0, -1) / 16).tolist(), 1e-3)
"""Detection can stop and start again as loss grows, so bisection alone could miss the first end."""

_DISTANCES = 2.0 ** np.arange(-14, 1.5, 0.5)
"""In units of the kernel's width. Near a threshold, only the closest pairs are still detected."""


@serial_blas()  # Many small simulations, in which BLAS's threads would mostly wait.
def loss_threshold(
    kernel: Any, X: Any = None, Y: Any = None, *, resolution: float = 1e-7
) -> float | None:
    """The transmissivity down to which the witness keeps detecting.

    Each mode of the probe is attenuated just before the data are encoded, on top of any loss
    that the circuit has. This is a property of the states, so the readout plays no part.

    Parameters
    ----------
    kernel
        A `CVKernel`, or a circuit.
    X, Y
        The pairs to test, as in `witness`. None tests a row of zeros against rows at many
        distances, along each column and along the direction of best `sensitivity`.
    resolution
        How closely to locate the threshold.

    Returns
    -------
    float or None
        0 if the witness still detects at 99.9% loss. None if it detects nothing at no loss.

    Examples
    --------
    >>> round(loss_threshold("displaced_photon"), 6)
    0.5
    >>> loss_threshold("displaced_squeezed")
    0.0
    """
    kernel = as_circuit_kernel(kernel)
    resolution = max(positive_number(resolution, "resolution", most=1), 1e-12)
    if X is None:
        if Y is not None:
            raise SettingsError("Y needs an X to be paired with.")
        X, Y = _rays(kernel)

    def detects(transmissivity: float) -> bool:
        found = Comparison(kernel, transmissivity)(X, Y)
        return bool((found.bound - found.kernel > found.margin).any())

    if not detects(1.0):
        return None
    high = 1.0
    for low in _SCAN:
        if not detects(low):
            # The verdict is a step, which bisection finds. It ends on the side that is detected.
            while high - low > resolution:
                middle = (low + high) / 2
                if detects(middle):
                    high = middle
                else:
                    low = middle
            return high
        high = low
    return 0.0


def _rays(kernel: CVKernel) -> tuple[np.ndarray, np.ndarray]:
    """A row of zeros, and rows at many distances from it in the likeliest directions."""
    point = as_point(kernel, None)
    steps, drops = natural_steps(Comparison(kernel), point)
    widths = steps / np.sqrt(np.maximum(drops, 1e-8))
    best = sensitivity(kernel).direction
    moves = np.vstack([np.diag(widths), best / np.linalg.norm(best / widths)])
    return point, point + np.concatenate([distance * moves for distance in _DISTANCES])
