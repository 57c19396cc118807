"""Ghobadi's witness: whether a kernel falls faster than that of any classical probe could."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import clone

from ..errors import SettingsError
from ..kernels import CVKernel
from ..readouts.detectors import Homodyne, Readout, find_readout
from ..readouts.experiment import experiment
from .comparison import Comparison
from .inputs import as_circuit_kernel
from .probe import NoWitness, Split


@dataclass(frozen=True, eq=False, repr=False)
class Witness:
    """The witness for every pair of rows. Print it for the verdict.

    Attributes
    ----------
    kernel : (n, m)
        tr ρ(x)ρ(x′), never normalised. With shots, its estimate.
    bound : (n, m)
        The least that `kernel` could be if the probe were classical.
    margin : (n, m)
        How far below zero rounding, truncation and shot noise could take `values`.
    standard_error : (n, m)
        The error bar of `kernel` and of `values`; zero without shots.
    purity
        tr ρ², which the encoding does not change.
    split
        Which gates were taken as the probe, and which as the encoding.
    """

    kernel: np.ndarray
    bound: np.ndarray
    margin: np.ndarray
    standard_error: np.ndarray
    purity: float
    split: Split

    @property
    def values(self) -> np.ndarray:
        """W = kernel - bound."""
        return self.kernel - self.bound

    @property
    def detected(self) -> np.ndarray:
        """For each pair, whether W is negative beyond doubt."""
        return self.values < -self.margin

    @property
    def is_nonclassical(self) -> bool:
        """Whether any pair is `detected`. False means "not detected", and not "classical"."""
        return bool(self.detected.any())

    @property
    def relative_purity(self) -> np.ndarray:
        """f = K / P."""
        return self.kernel / self.purity

    @property
    def shot_noise_limit(self) -> np.ndarray:
        """The least f of a classical probe. Coherent states reach it."""
        return self.bound / self.purity

    @property
    def separation_advantage(self) -> np.ndarray:
        """(K_c - K) - (1 - P), with the shot-noise limit as the coherent kernel K_c.

        That is half of what the squared distance in feature space exceeds the coherent one by.
        """
        return (self.shot_noise_limit - self.kernel) - (1 - self.purity)

    @property
    def strongest(self) -> tuple[int, int]:
        """The pair with the least W, among the detected ones if there are any."""
        candidates = self.detected if self.is_nonclassical else np.True_
        row, other = np.unravel_index(
            np.where(candidates, self.values, np.inf).argmin(), self.bound.shape
        )
        return int(row), int(other)

    def __repr__(self) -> str:
        if not self.is_nonclassical:
            return f"not detected in any of {self.bound.size:,} entries\n{self.split}"
        pair = self.strongest
        error = f" ± {self.standard_error[pair]:.2g}" if self.standard_error.any() else ""
        return (
            f"nonclassical in {self.detected.sum():,} of {self.bound.size:,} entries, "
            f"down to W = {self.values[pair]:.3g}{error} at {pair}\n{self.split}"
        )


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
    if not (isinstance(false_alarm, Real) and 0 < float(false_alarm) < 1):
        raise SettingsError(f"false_alarm must be in (0, 1), but is {false_alarm!r}.")
    comparison = Comparison(kernel, transmissivity)
    detector = _detector(kernel, transmissivity)
    exact = comparison(X, Y)
    estimate, margin, error = exact.kernel, exact.margin, np.zeros_like(exact.kernel)
    if detector is not None:
        readout, shots = detector
        sampled = clone(kernel).set_params(backend="auto", cutoff=None, tol=1e-6, normalize=False)
        estimate, error = sampled(X, Y), sampled.standard_error(X, Y)
        least = np.clip(exact.bound - margin, 0, 1)
        margin = margin + _shot_margin(readout, shots, least, false_alarm / least.size)
    return Witness(estimate, exact.bound, margin, error, exact.purity, comparison.split)


def _detector(kernel: CVKernel, transmissivity: float) -> tuple[Readout, float] | None:
    """The readout and its shots, or None if there is no shot noise."""
    if (readout := find_readout(kernel.readout)) is None:
        return None
    shots = readout.checked_shots(kernel.shots)
    if not experiment(kernel.job().template, readout).is_faithful:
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
    if transmissivity != 1:
        raise SettingsError("With shots, write the loss into the circuit as a LossChannel.")
    return readout, shots


def _shot_margin(readout: Readout, shots: float, least: np.ndarray, chance: float) -> np.ndarray:
    """How far below `least` an estimate of anything larger falls, with at most this chance.

    This is Bernstein's inequality for outcomes in [-1, 1], so it holds for any number of shots.
    It covers a product of columns' means too: that is an average, over all ways of matching
    the shots up, of the mean of their products (Hoeffding's argument).
    """
    surprise = -math.log(chance)
    return np.sqrt(2 * surprise * readout.variance(least, shots)) + 4 * surprise / (3 * shots)
