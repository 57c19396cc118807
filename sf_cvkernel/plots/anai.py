"""Pictures of the tables that `papers.anai.reproduce` makes."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..lab import MeasuredKernel
from ..papers.anai import CLASSICAL, GATE_DB, IDEAL, LOSSY, SIMULATED
from ..papers.tables import ResultTable

_LEVEL_COLOURS = dict(zip(GATE_DB, ["tab:red", "m", "tab:green", "tab:blue"], strict=True))
_STYLES: dict[str, dict[str, Any]] = {
    IDEAL: {"linestyle": ":"},
    LOSSY: {"linestyle": "-"},
    SIMULATED: {"linestyle": "", "marker": "o", "markersize": 3},
}
_MARKERS = {("training", 1): "+", ("training", -1): "x", ("test", 1): "s", ("test", -1): "D"}
_DIFFERENCE = "$|x_{i,k} - x_{j,k}|$"
_GATE_LEVEL = "Gate squeezing (dB)"


def figures(tables: Mapping[str, ResultTable]) -> dict[str, Figure]:
    """Every picture, by name."""
    levels = [(f"{axis}_db", f"{axis}_deviation") for axis in ("squeezing", "antisqueezing")]
    return {
        "figure_2a": _by_difference(tables["figure_2a"], levels, "Output level (dB)"),
        "figure_2b": _by_difference(tables["figure_2b"], [("kernel", "deviation")], "Kernel κ"),
        "figure_3": _boundaries(tables["figure_3"], tables["figure_3_points"]),
        "figure_4": _accuracies(tables["figure_4"]),
        "high_squeezing": _high_squeezing(tables["high_squeezing"]),
        "squeezing_study": _squeezing(tables["squeezing_study"], tables["best_squeezing"]),
        "transmissivity_study": _transmissivity(
            tables["transmissivity_kernels"], tables["transmissivity_study"]
        ),
    }


def measured_figure(kernels: Mapping[str, MeasuredKernel]) -> Figure:
    """Figure 2 of Anai et al. from a lab's own runs, each under its label.

    The first panel has the output's squeezing and antisqueezing, and the second the kernel.
    """
    figure, (levels_ax, kernel_ax) = _panels(10, 3.8, 1, 2)
    for index, (label, kernel) in enumerate(kernels.items()):
        rows = kernel.table()
        style = {"fmt": "o", "markersize": 3, "linewidth": 1, "color": f"C{index}"}
        places = rows["difference"]
        kernel_ax.errorbar(places, rows["kernel"], rows["standard_error"], label=label, **style)
        for axis in ("squeezing", "antisqueezing"):
            if f"{axis}_db" in rows:
                levels_ax.errorbar(places, rows[f"{axis}_db"], rows[f"{axis}_error"], **style)
    levels_ax.axhline(0, color="k", linewidth=0.5)
    levels_ax.set(xlabel=_DIFFERENCE, ylabel="Output level (dB)")
    kernel_ax.set(xlabel=_DIFFERENCE, ylabel="Kernel κ")
    kernel_ax.legend(frameon=False)
    return figure


def _where(table: ResultTable, **wanted: Any) -> ResultTable:
    """The rows that have these values."""
    chosen = np.all([table[name] == value for name, value in wanted.items()], axis=0)
    return {name: column[chosen] for name, column in table.items()}


def _distinct(column: np.ndarray) -> list[Any]:
    """A column's values, each once, in their order."""
    return list(dict.fromkeys(column.tolist()))


def _panels(width: float, height: float, *shape: int, **sharing: Any) -> tuple[Figure, Any]:
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots(*shape, **sharing)


def _difference_axis(ax: Axes) -> None:
    ax.set_xticks([0, math.pi / 2, math.pi], ["0", "π/2", "π"])
    ax.set_xlabel(_DIFFERENCE)


def _by_difference(table: ResultTable, columns: list[tuple[str, str]], label: str) -> Figure:
    """Figure 2. `columns` names each quantity to draw, and its deviation."""
    figure, ax = _panels(7.5, 4.2)
    for level, colour in _LEVEL_COLOURS.items():
        for source, style in _STYLES.items():
            rows = _where(table, source=source, gate_db=level)
            for name, deviation in columns:
                ax.errorbar(
                    rows["difference"], rows[name], rows[deviation], color=colour, lw=1, **style
                )
    handles = [
        Line2D([], [], color=c, label=f"{level} dB gate") for level, c in _LEVEL_COLOURS.items()
    ]
    handles += [Line2D([], [], color="k", label=source, **s) for source, s in _STYLES.items()]
    figure.legend(handles=handles, loc="outside right center", frameon=False)
    ax.set_ylabel(label)
    _difference_axis(ax)
    return figure


def _boundaries(borders: ResultTable, points: ResultTable) -> Figure:
    """Figure 3: a row of panels for each kind of data, and a column for each kernel."""
    kinds = _distinct(points["data"])
    columns = [*((SIMULATED, level) for level in GATE_DB), (CLASSICAL, 0)]
    figure, axes = _panels(12, 7.8, len(kinds), len(columns), sharex=True, sharey=True)
    for kind, row in zip(kinds, axes, strict=True):
        for (source, level), ax in zip(columns, row, strict=True):
            found = _where(borders, data=kind, source=source, gate_db=level)
            side = math.isqrt(len(found["x1"]))
            grids = (found[name].reshape(side, side) for name in ("x1", "x2", "decision"))
            ax.contour(*grids, levels=[0], colors="k", linewidths=1.2)
            _scatter(ax, _where(points, data=kind))
            ax.set(aspect="equal", xlim=(-1.7, 1.7), ylim=(-1.7, 1.7))
        row[0].set_ylabel(f"{kind}\n$x_2$")
    for (source, level), top, bottom in zip(columns, axes[0], axes[-1], strict=True):
        top.set_title(f"{level} dB, {source}" if level else "RBF, γ = 3", fontsize=10)
        bottom.set_xlabel("$x_1$")
    handles, labels = axes[0, 0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=4, frameon=False)
    return figure


def _scatter(ax: Axes, points: ResultTable) -> None:
    for (part, label), marker in _MARKERS.items():
        rows = _where(points, part=part, label=label)
        colour, name = "tab:red" if label > 0 else "tab:blue", f"{part}, y = {label:+}"
        ax.plot(rows["x1"], rows["x2"], marker, ms=3.5, mew=0.7, mfc="none", c=colour, label=name)


def _accuracy_line(
    ax: Axes, rows: ResultTable, along: str, shift: float = 0, *, label: str
) -> None:
    places, accuracy = rows[along] + shift, rows["accuracy"]
    ax.errorbar(places, accuracy, rows["deviation"], fmt="o-", ms=4, capsize=2, lw=1, label=label)


def _accuracies(table: ResultTable) -> Figure:
    """Figure 4."""
    kinds = _distinct(table["data"])
    figure, axes = _panels(11, 3.6, 1, len(kinds), sharey=True)
    for kind, ax in zip(kinds, axes, strict=True):
        for shift, source in zip((-0.15, 0, 0.15), _STYLES, strict=True):
            rows = _where(table, data=kind, source=source)
            _accuracy_line(ax, rows, "gate_db", shift, label=source)
        (classical,) = _where(table, data=kind, source=CLASSICAL)["accuracy"]
        ax.axhline(classical, color="k", linestyle=":", label="RBF, γ = 3")
        ax.set(title=kind, xlabel=_GATE_LEVEL, xticks=GATE_DB)
    axes[0].set_ylabel("Accuracy")
    axes[-1].legend(loc="lower right", frameon=False)
    return figure


def _high_squeezing(table: ResultTable) -> Figure:
    figure, ax = _panels(6, 4)
    for kind in _distinct(table["data"]):
        _accuracy_line(ax, _where(table, data=kind), "gate_db", label=kind)
    ax.set(xlabel=_GATE_LEVEL, ylabel="Accuracy", title="The ideal kernel at high squeezing")
    ax.legend(frameon=False)
    return figure


def _squeezing(table: ResultTable, best: ResultTable) -> Figure:
    """A map of the accuracy over gate and ancilla squeezing, for each kind of data."""
    kinds, gates, ancillas = (_distinct(table[name]) for name in ("data", "gate_db", "ancilla_db"))
    figure, axes = _panels(13, 3.8, 1, len(kinds), sharey=True)
    lowest = table["accuracy"].min()
    for kind, ax in zip(kinds, axes, strict=True):
        grid = _where(table, data=kind)["accuracy"].reshape(len(gates), -1).T
        image = ax.imshow(grid, "Blues", vmin=lowest, vmax=1, origin="lower", aspect="auto")
        for (row, column), value in np.ndenumerate(grid):
            colour = "w" if value > (1 + lowest) / 2 else "k"
            ax.text(column, row, f"{value:.3f}", ha="center", va="center", size=8, color=colour)
        (gate,), (ancilla,) = (_where(best, data=kind)[name] for name in ("gate_db", "ancilla_db"))
        ax.set_xticks(range(len(gates)), gates)
        ax.set_yticks(range(len(ancillas)), ancillas)
        ax.set(xlabel=_GATE_LEVEL, title=f"{kind}: best at {gate} dB, ancilla {ancilla} dB")
    axes[0].set_ylabel("Ancilla squeezing (dB)")
    figure.colorbar(image, label="Accuracy, with the paper's losses")
    return figure


def _transmissivity(kernels: ResultTable, study: ResultTable) -> Figure:
    """For each gate level, the kernel with an error in T, and below it the accuracy."""
    levels, errors = _distinct(study["gate_db"]), _distinct(study["T_error"])
    figure, axes = _panels(10, 7, 2, len(levels), sharey="row")
    for level, top, bottom in zip(levels, *axes, strict=True):
        for error in errors:
            rows = _where(kernels, gate_db=level, T_error=error)
            colour = colormaps["coolwarm"](0.5 + error / (2 * max(errors))) if error else "k"
            top.plot(rows["difference"], rows["kernel"], color=colour, label=f"{error:+g}")
        top.set_title(f"{level} dB gate")
        _difference_axis(top)
        for kind in _distinct(study["data"]):
            _accuracy_line(bottom, _where(study, data=kind, gate_db=level), "T_error", label=kind)
        bottom.set_xlabel("Largest error in T")
    axes[0, 0].set_ylabel("Kernel κ")
    axes[1, 0].set_ylabel("Accuracy")
    axes[0, 0].legend(title="Largest error in T", ncols=2, frameon=False)
    axes[1, -1].legend(frameon=False)
    return figure
