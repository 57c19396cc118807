"""Pictures of the tables that `papers.ghobadi.reproduce` makes."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from ..papers.ghobadi import COHERENT, PHOTON, SQUEEZED, SQUEEZING, TRANSMISSIVITIES
from ..papers.tables import ResultTable

_NOTE = (
    f"The text gives no settings, so these are ours: squeezing r = {SQUEEZING}, η and the ranges."
)


def figures(tables: Mapping[str, ResultTable]) -> dict[str, Figure]:
    """Every picture, by name."""
    drawn = {"figure_1": _profiles(tables["figure_1"]), "figure_2": _sensing(tables["figure_2"])}
    for figure in drawn.values():
        figure.supxlabel(_NOTE, fontsize="small", color="0.35")
    return drawn


def _profiles(table: ResultTable) -> Figure:
    figure = Figure((8, 6), layout="constrained")
    columns = figure.subplots(2, 2, sharex=True, sharey="row", squeeze=False).T
    for probe, (upper, lower) in zip((SQUEEZED, PHOTON), columns, strict=True):
        for eta in TRANSMISSIVITIES:
            rows = (table["probe"] == probe) & (table["transmissivity"] == eta)
            upper.plot(table["distance"][rows], table["kernel"][rows], label=f"η = {eta:g}")
            lower.plot(table["distance"][rows], table["witness"][rows])
        upper.set_title(probe.capitalize())
        upper.legend()
        lower.axhline(0, color="0.4", linewidth=0.6)
        lower.set_xlabel("|x − x′|")
    columns[0, 0].set_ylabel("kernel K")
    columns[0, 1].set_ylabel("witness W")
    return figure


def _sensing(table: ResultTable) -> Figure:
    figure = Figure((6.4, 4.2), layout="constrained")
    ax = figure.subplots()
    for probe, style in {SQUEEZED: "C0-", PHOTON: "C1-", COHERENT: "k--"}.items():
        rows = table["probe"] == probe
        ax.plot(table["transmissivity"][rows], table["sensitivity"][rows], style, label=probe)
    ax.set(xlabel="transmissivity η", ylabel="Δx / shot-noise limit", xlim=(0, 1))
    ax.legend()
    return figure
