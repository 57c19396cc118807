"""Whether a Gram matrix has anything to learn from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import entr

from ..checks import as_gram
from ..errors import DataError
from ..learn.data.inputs import checked_labels
from ..learn.training.objectives import centred_alignment

_LEAST_CONTRAST = 0.05


@dataclass(frozen=True, eq=False)
class Spectrum:
    """A Gram matrix's eigenvalues over its trace, largest first."""

    eigenvalues: np.ndarray

    @property
    def effective_dimension(self) -> float:
        """The exponential of the entropy: 1 if all rows are alike, and n if all are orthogonal."""
        positive = np.maximum(self.eigenvalues, 0)
        return float(np.exp(entr(positive / positive.sum()).sum()))

    @property
    def negative_share(self) -> float:
        """The part of the eigenvalues' total size that is negative, as shot noise makes some."""
        return float(np.maximum(-self.eigenvalues, 0).sum() / np.abs(self.eigenvalues).sum())


def spectrum(gram: Any) -> Spectrum:
    """The eigenvalues of a Gram matrix.

    >>> round(spectrum(np.eye(5)).effective_dimension, 6)
    5.0
    """
    return Spectrum(np.linalg.eigvalsh(with_unit_trace(gram))[::-1])


def with_unit_trace(gram: Any) -> np.ndarray:
    """A checked Gram matrix, divided by its trace."""
    matrix = as_gram(gram)
    if not np.trace(matrix) > 0:
        raise DataError("The Gram matrix must have a positive trace.")
    return matrix / np.trace(matrix)


def alignment(gram: Any, y: Any) -> float:
    """The centred alignment with class labels: 1 if the kernel is just "in the same class".

    >>> round(alignment([[1, 1, 0], [1, 1, 0], [0, 0, 1]], ["a", "a", "b"]), 6)
    1.0
    """
    matrix = with_unit_trace(gram)
    classes, codes = checked_labels(y, len(matrix))
    if len(classes) < 2:
        raise DataError("Alignment needs two classes or more, but y has one.")
    members = codes[:, None] == np.arange(len(classes))
    return centred_alignment(matrix, members - members.mean(axis=0))


@dataclass(frozen=True)
class Concentration:
    """The values between different rows, as shares of the mean of the diagonal.

    Attributes
    ----------
    typical
        Their median.
    contrast
        How far a row's nearest neighbour stands above its farthest one; the median over rows.
        A narrow kernel has a small `typical` too, but its neighbours still stand out.
    """

    typical: float
    contrast: float

    @property
    def is_concentrated(self) -> bool:
        """Whether the contrast is under 0.05: to this kernel, all other rows look much the same."""
        return self.contrast < _LEAST_CONTRAST


def concentration(gram: Any) -> Concentration:
    """Whether the kernel's values crowd around one number.

    >>> concentration(np.eye(5)).is_concentrated
    True
    """
    matrix = with_unit_trace(gram)
    _, typical, contrasts = neighbours(matrix * len(matrix))
    return Concentration(float(np.median(typical)), float(np.median(contrasts)))


def neighbours(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row: its nearest other row, its median value, and the range of its values.

    Copies of a row are not its neighbours, unless there are only two kinds of row.
    """
    if len(gram) < 3:
        raise DataError(f"Concentration needs 3 rows or more, but there are {len(gram)}.")
    diagonal = gram.diagonal()
    is_copy = (gram == diagonal) & (gram == diagonal[:, None])
    kinds = round(np.sum(1 / is_copy.sum(axis=1)))
    if kinds <= 2:
        is_copy = np.eye(len(gram), dtype=bool)
    others = np.where(is_copy, np.nan, gram)
    ranges = np.nanmax(others, axis=1) - np.nanmin(others, axis=1)
    return np.nanargmax(others, axis=1), np.nanmedian(others, axis=1), ranges
