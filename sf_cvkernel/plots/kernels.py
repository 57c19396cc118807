"""Pictures of a kernel: along one column, and among the rows of a data set."""

from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..analysis.inputs import as_kernel, as_point
from ..checks import as_gram, whole_number
from ..errors import DataError, SettingsError
from ..lab.tabulated import TabulatedKernel
from ..learn.data.inputs import checked_labels
from .canvas import LITERAL, MOST_NAMED_CLASSES, axes_or_new, caption

Span = float | tuple[float, float]


def kernel_profile(
    kernel: Any,
    ax: Axes | None = None,
    *,
    at: Any = None,
    column: int = 0,
    span: Span | None = None,
    points: int = 401,
    **line: Any,
) -> Axes:
    """Draw K(x, x′) as x′ moves away from x along one column.

    Parameters
    ----------
    kernel
        A kernel, or a circuit to make one of.
    ax
        Where to draw. None makes a new figure.
    at
        The row x. None is a row of zeros, or the first that a measured kernel knows.
    column
        The column in which x′ differs from x.
    span
        How far x′ moves either way, or its least and greatest offset. None is π, or the whole
        range of a measured kernel.
    points
        How many values of x′ to take. A measured kernel is drawn wherever it was measured, with
        error bars.
    **line
        Passed to `Axes.plot`, such as ``label`` and ``color``.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> ax = kernel_profile("squeezing_phase", Figure().subplots(), label="8 dB")
    >>> print(ax.lines[0].get_ydata().min().round(3))
    0.309
    """
    kernel = as_kernel(kernel)
    offsets, point, others = line_of_rows(kernel, at, column, span, points, usual_span=np.pi)
    values = kernel(point, others)[0]

    ax = axes_or_new(ax)
    if not isinstance(kernel, TabulatedKernel):
        ax.plot(offsets, values, **line)
    else:
        (curve,) = ax.plot(offsets, values, **{"marker": ".", **line})
        with suppress(SettingsError):  # Its errors are not known.
            errors = kernel.standard_error(point, others)[0]
            ax.vlines(offsets, values - errors, values + errors, color=curve.get_color())
    ax.update_datalim([(offsets[0], 0)])
    ax.autoscale_view()
    ax.set(xlabel="x′ − x", ylabel="K(x, x′)")
    return ax


def line_of_rows(
    kernel: Any, at: Any, column: int, span: Span | None, points: int, usual_span: Span
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Offsets along one column, the row that they start from, and the rows that they reach."""
    is_tabulated = isinstance(kernel, TabulatedKernel)
    if is_tabulated and at is None:
        at = kernel.known_rows()[0]
    point = as_point(kernel, at)
    if column not in range(point.shape[1]):
        raise SettingsError(f"column must be from 0 to {point.shape[1] - 1}, but is {column!r}.")
    direction = np.arange(point.shape[1]) == column
    if span is None:
        span = np.inf if is_tabulated else usual_span
    low, high = span if isinstance(span, tuple | list) else (-span, span)
    if is_tabulated:
        known, point = kernel.known_rows(), kernel.snap(point)
        steps = np.unique(known[:, column % known.shape[1]]) - point[0, column]
        steps = steps[np.isclose(steps, steps.clip(low, high), rtol=0.01)]
        offsets = np.array([d for d in steps if _is_measured(kernel, point, point + d * direction)])
        if not len(offsets):
            raise DataError(f"{kernel!r} has no value along that line.")
    else:
        offsets = np.linspace(low, high, whole_number(points, "points"))
    return offsets, point, point + np.outer(offsets, direction)


def _is_measured(kernel: Any, row: np.ndarray, other: np.ndarray) -> bool:
    try:
        kernel(row, other)
    except DataError:
        return False
    return True


def gram_matrix(gram: Any, y: Any = None, ax: Axes | None = None) -> Axes:
    """Draw a Gram matrix. With labels `y`, its rows are grouped by class.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> ax = gram_matrix(np.eye(3), ["b", "a", "b"], Figure().subplots())
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['a', 'b']
    """
    matrix = as_gram(gram)
    classes, codes = checked_labels(np.zeros(len(matrix)) if y is None else y, len(matrix))
    order = np.argsort(codes, kind="stable")

    ax = axes_or_new(ax)
    image = ax.imshow(matrix[np.ix_(order, order)], vmin=min(0, matrix.min()))
    ax.figure.colorbar(image, ax=ax, label="K(x, x′)")
    ax.locator_params(integer=True)
    if y is None or len(classes) > MOST_NAMED_CLASSES:
        ax.set(xlabel="row" if y is None else "row, grouped by class")
        return ax
    sizes = np.bincount(codes)
    edges = np.cumsum(sizes) - 0.5
    ax.set_xticks([])
    ax.set_yticks(edges - sizes / 2, [caption(name, longest=14) for name in classes], **LITERAL)
    for edge in edges[:-1]:
        ax.axhline(edge, color="white", linewidth=0.6)
        ax.axvline(edge, color="white", linewidth=0.6)
    return ax
