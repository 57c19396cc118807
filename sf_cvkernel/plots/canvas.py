"""Axes to draw on, and users' words on them."""

from collections.abc import Iterable
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from ..errors import DataError

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Text properties under which ``$x_`` is three characters and not a broken formula."""

MOST_NAMED_CLASSES = 12


def axes_or_new(ax: Axes | None) -> Axes:
    """The given axes, or those of a new figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot  # Picks a windowing backend, which callers with axes never need.

    return pyplot.subplots(layout="constrained")[1]


def column_names(names: Iterable[object] | None, count: int) -> list[object]:
    """The names as given, or else numbered ones."""
    if names is None:
        return [f"column {k}" for k in range(count)]
    listed = list(names)
    if len(listed) != count:
        raise DataError(f"names has {len(listed)} entries for {count} columns.")
    return listed


def caption(name: object, longest: int = 40) -> str:
    """A name or label on one line that leaves room for the plot."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    return text if len(text) <= longest else text[: longest - 1] + "…"


def literal_legend(ax: Axes, handles: list[Artist], names: Iterable[object], **style: Any) -> None:
    """A legend of names as they are. Given to `legend`, one that starts with _ would vanish."""
    legend = ax.legend(handles, ["name"] * len(handles), **style)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=caption(name), **LITERAL)
