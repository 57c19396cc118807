"""The regions that a classifier gives to each class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from ..checks import as_rows
from ..learn.data.inputs import checked_labels
from .canvas import LITERAL, MOST_NAMED_CLASSES, axes_or_new, caption, column_names, literal_legend

_MARKERS = "o^sDv"
_MARGIN = 0.05


@dataclass(frozen=True)
class _Plane:
    """The rows ``origin + position @ directions``, and where the data lie on that plane."""

    origin: np.ndarray
    directions: np.ndarray
    positions: np.ndarray
    names: Sequence[object]


def decision_boundary(
    model: Any,
    X: Any,
    y: Any,
    ax: Axes | None = None,
    *,
    names: Sequence[object] | None = None,
    resolution: int = 200,
) -> Axes:
    """Draw the rows over the regions that a fitted classifier predicts.

    With more than two columns, the regions are those of the plane through the data's mean
    along their two principal components, and the rows are projected on it.

    Parameters
    ----------
    model
        Anything with a ``predict`` method.
    X, y
        The rows to show, and their labels.
    ax
        Where to draw. None makes a new figure.
    names
        The columns' names. None takes a data frame's own.
    resolution
        Predictions along each side of the picture.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.svm import SVC
    >>> from sf_cvkernel import CVKernel
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["even", "odd", "odd", "even"]
    >>> model = SVC(kernel=CVKernel()).fit(X, y)
    >>> decision_boundary(model, X, y, Figure().subplots(), names=["a", "b"]).get_xlabel()
    'a'
    """
    rows = as_rows(X, "X")
    classes, codes = checked_labels(y, len(rows))
    if names is None:
        names = getattr(X, "columns", None)
    plane = _plane(rows, column_names(names, rows.shape[1]))
    across, up = (_ticks(values, resolution) for values in plane.positions.T)
    grid = plane.origin + np.stack(np.meshgrid(across, up), -1).reshape(-1, 2) @ plane.directions
    if hasattr(X, "columns"):  # A model that was fitted on a data frame expects its names.
        grid = type(X)(grid, columns=X.columns)
    regions = np.asarray(model.predict(grid)).reshape(resolution, resolution)

    ax = axes_or_new(ax)
    palette = colormaps["tab10" if len(classes) <= 10 else "tab20"]
    size = float(np.clip(8000 / len(rows), 5, 24))
    handles: list[Artist] = []
    for code, name in enumerate(classes):
        colour = palette(code % palette.N)
        inside = regions == name
        if inside.any():
            ax.contourf(across, up, inside * 1.0, [0.5, 1.5], colors=[colour], alpha=0.22)
        left, height = plane.positions[codes == code].T
        marker = _MARKERS[code % len(_MARKERS)]
        handles.append(ax.scatter(left, height, size, color=colour, marker=marker, ec="w", lw=0.3))
    if len(classes) <= MOST_NAMED_CLASSES:
        layout = {"ncols": 1 + len(classes) // 6, "markerscale": 6 / size**0.5}
        literal_legend(ax, handles, classes, fontsize="small", **layout)
    ax.set(xlim=across[[0, -1]], ylim=up[[0, -1]])
    ax.set_xlabel(caption(plane.names[0]), **LITERAL)
    ax.set_ylabel(caption(plane.names[1]), **LITERAL)
    if rows.shape[1] == 1:
        ax.set_yticks([])
    return ax


def _plane(rows: np.ndarray, names: list[object]) -> _Plane:
    if rows.shape[1] == 1:
        heights = np.random.default_rng(0).random(len(rows))  # Only to keep the markers apart.
        return _Plane(np.zeros(1), np.eye(2, 1), np.column_stack([rows, heights]), [*names, ""])
    if rows.shape[1] == 2:
        return _Plane(np.zeros(2), np.eye(2), rows, names)
    # In units of each column's spread, or the column with the largest unit would fill the plane.
    mean, spread = rows.mean(axis=0), np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), 1)
    standard = (rows - mean) / spread
    components = np.linalg.svd(standard, full_matrices=len(rows) < 2)[2][:2]
    labels = ["first principal component", "second principal component"]
    return _Plane(mean, components * spread, standard @ components.T, labels)


def _ticks(values: np.ndarray, count: int) -> np.ndarray:
    margin = _MARGIN * np.ptp(values) or 0.5
    return np.linspace(values.min() - margin, values.max() + margin, count)
