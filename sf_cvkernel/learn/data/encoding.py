"""A table's categories and gaps as numbers, learnt from the training rows alone."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted

from ...checks import as_data_errors, true_or_false
from ...errors import DataError
from ...limits import require_memory
from .inputs import check_columns, checked_weights, dense
from .scaling import quartiles

_MOST_CATEGORIES = 100
"""Of one column. Each costs a factor in the kernel, and rarer ones teach little."""


class UnseenCategoryWarning(UserWarning):
    """A row holds a category that was not learnt in training."""


class ColumnEncoder(TransformerMixin, BaseEstimator):
    """Turn each categorical column into a 0-or-1 column for each category, and fill gaps.

    A column is categorical if it has pandas' dtype "category" in training. Its 100 commonest
    categories are learnt. Any other is 0 in all their columns, with an `UnseenCategoryWarning`.

    Parameters
    ----------
    impute
        Fill a gap with the training rows' median, or their commonest category. If False, a gap
        is an error.

    Attributes
    ----------
    categories_ : list
        For each column, its categories with the commonest first, or None if it holds numbers.
    medians_ : (columns,)
        What fills a gap in a column of numbers.

    Examples
    --------
    >>> colours = pd.Categorical(["red", "red", "blue"])
    >>> table = pd.DataFrame({"size": [1.0, np.nan, 1.0], "colour": colours})
    >>> ColumnEncoder(impute=True).fit_transform(table)
    array([[1., 1., 0.],
           [1., 1., 0.],
           [1., 0., 1.]])
    """

    def __init__(self, impute: bool = False) -> None:
        self.impute = impute

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn the categories and the medians. Rows of zero weight do not count."""
        true_or_false(self.impute, "impute")
        table = self._table(X, reset=True)
        weights = checked_weights(sample_weight, len(table))
        self.categories_: list[np.ndarray | None] = [None] * table.shape[1]
        self.medians_ = np.zeros(table.shape[1])
        for place, (_, column) in enumerate(table.items()):
            counted = column.notna().to_numpy() & (weights > 0)
            if isinstance(column.dtype, pd.CategoricalDtype):
                labels = _labels(column, like=column[counted])[counted]
                totals = pd.Series(weights[counted]).groupby(labels).sum()
                commonest = totals.sort_values(ascending=False, kind="stable").index
                self.categories_[place] = np.array(commonest[:_MOST_CATEGORIES].tolist(), object)
            elif counted.any():
                numbers = _numbers(column)[counted, None]
                _, (self.medians_[place],), _ = quartiles(numbers, weights[counted])
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Finite floats. Each categorical column is replaced, in its place, by its categories'."""
        check_is_fitted(self)
        table = self._table(X, reset=False)
        parts = []
        for place, (_, column) in enumerate(table.items()):
            categories = self.categories_[place]
            if categories is None:
                parts.append(np.nan_to_num(_numbers(column), nan=self.medians_[place]))
            else:
                parts.append(_indicators(column, categories))
        entries = sum(part.size for part in parts)
        require_memory(8 * entries, "X with a column for each category", "Use fewer rows.")
        return np.column_stack(parts).astype(float, copy=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = bool(self.impute)
        tags.input_tags.sparse = True
        return tags

    def _table(self, X: Any, reset: bool) -> pd.DataFrame:
        """The data as a frame with the right columns, and with no gap unless it may be filled."""
        table = X
        if not isinstance(X, pd.DataFrame):
            may_hold_text = not reset and any(known is not None for known in self.categories_)
            dtype = object if may_hold_text else "numeric"
            with as_data_errors():
                array = check_array(dense(X), dtype=dtype, ensure_all_finite=False)
            table = pd.DataFrame(array).mask(np.broadcast_to(np.ma.getmask(X), array.shape))
        if table.empty:
            raise DataError(f"X needs a row and a column, but has the shape {table.shape}.")
        check_columns(self, X, reset)
        gaps = np.argwhere(table.isna().to_numpy())
        if len(gaps) and not self.impute:
            row, place = gaps[0]
            raise DataError(
                f"X is missing (NaN) in row {row}, column {table.columns[place]!r}. "
                "impute=True fills gaps from the training rows."
            )
        return table


def has_categories(X: Any) -> bool:
    """Whether `X` is a frame with a categorical column."""
    return isinstance(X, pd.DataFrame) and not X.select_dtypes("category").columns.empty


def _numbers(column: pd.Series) -> np.ndarray:
    """A column as floats, with NaN for its gaps."""
    try:
        if column.dtype.kind in "cmM":
            raise TypeError(f"it has the type {column.dtype}")
        numbers = column.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise DataError(
            f"Column {column.name!r} does not hold real numbers: {error}. "
            "If it holds categories, give it the dtype 'category' in training."
        ) from None
    is_bad = ~np.isfinite(numbers) & column.notna().to_numpy()
    if is_bad.any():
        row = is_bad.argmax()
        raise DataError(f"X has {numbers[row]} in row {row}, column {column.name!r}.")
    return numbers


def _labels(column: pd.Series, like: Any) -> np.ndarray:
    """A column's categories as text, which a saved model can hold, unless `like` holds numbers.

    So training decides, and a row's category never depends on what else its column holds.
    """
    labels = column.astype(object)
    if pd.api.types.infer_dtype(list(like)) not in ("integer", "floating", "mixed-integer-float"):
        labels = labels.map(str, na_action="ignore")
    return labels.to_numpy(dtype=object)


def _indicators(column: pd.Series, categories: np.ndarray) -> np.ndarray:
    """Whether each row is of each category, (rows, categories). A gap is of the first."""
    labels = _labels(column, like=categories)
    codes = pd.Index(categories, dtype=object).get_indexer(labels)
    codes[pd.isna(labels)] = 0
    unseen = labels[codes < 0]
    if len(unseen):
        warnings.warn(
            f"Column {column.name!r} has {len(unseen)} row(s) of categories that were not learnt "
            f"in training, and count as none of those that were: {pd.unique(unseen)[:5].tolist()}.",
            UnseenCategoryWarning,
            stacklevel=2,
        )
    return codes[:, None] == np.arange(len(categories))
