"""What the witness finds for each pair of rows."""

from dataclasses import dataclass

import numpy as np

from .probe import Split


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
        The error bar of `values`; zero without shots.
    purity
        tr ρ², which the encoding does not change.
    shot_noise_limit : (n, m)
        The least `relative_purity` of a classical probe. Coherent states reach it.
    split
        Which gates were taken as the probe, and which as the encoding. None for measured states.
    """

    kernel: np.ndarray
    bound: np.ndarray
    margin: np.ndarray
    standard_error: np.ndarray
    purity: float
    shot_noise_limit: np.ndarray
    split: Split | None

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
    def separation_advantage(self) -> np.ndarray:
        """(K_c - K) - (1 - P), with the shot-noise limit as the coherent kernel K_c.

        That is half of what the squared distance in feature space exceeds the coherent one by.
        """
        return (self.shot_noise_limit - self.kernel) - (1 - self.purity)

    @property
    def strongest(self) -> tuple[int, int]:
        """The pair with the least W, among the detected ones if there are any."""
        values = self.values
        if self.is_nonclassical:
            values = np.where(self.detected, values, np.inf)
        row, column = np.unravel_index(values.argmin(), values.shape)
        return int(row), int(column)

    def describe(self, pair: tuple[int, int]) -> str:
        """One pair's W, with its error bar if it has one."""
        text = f"W = {self.values[pair]:.3g}"
        if self.standard_error.any():
            text += f" ± {self.standard_error[pair]:.2g}"
        return text

    def __repr__(self) -> str:
        verdict = f"not detected in any of {self.bound.size:,} entries"
        if self.is_nonclassical:
            verdict = (
                f"nonclassical in {self.detected.sum():,} of {self.bound.size:,} entries, "
                f"down to {self.describe(self.strongest)} at {self.strongest}"
            )
        if self.split is None:
            return verdict
        return f"{verdict}\n{self.split}"
