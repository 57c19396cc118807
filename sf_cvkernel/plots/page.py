"""An assessment as one HTML page that needs no other file."""

import base64
import io
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import jinja2
import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import __version__
from ..analysis import Assessment
from ..analysis.findings import findings
from ..errors import CVKernelError
from ..kernels import CVKernel
from ..parallel import serial_blas
from .analyses import spectrum, wigner_function, witness
from .boundary import decision_boundary
from .canvas import column_names
from .kernels import gram_matrix, kernel_profile

# Text stays text in the SVG, so the browser's fonts draw labels in any script.
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "report", "figure.figsize": (4.8, 3.7)}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])

Drawing = Callable[..., Axes]


class Picture(NamedTuple):
    """A plot as a data URL or, if it could not be drawn, None with the reason as its caption."""

    title: str
    caption: str
    url: str | None


@serial_blas()
def report(assessment: Assessment, names: Sequence[object] | None = None, title: str = "") -> str:
    """The page for what `analysis.assess` found.

    Parameters
    ----------
    assessment
    names
        The columns' names.
    title
        What to call the data.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from sf_cvkernel.analysis import assess
    >>> page = report(assess("single_photon", *make_moons(60, random_state=0)), title="moons")
    >>> "The kernel is nonclassical." in page
    True
    """
    names = column_names(names, assessment.X.shape[1])
    kernel = assessment.kernel
    name, diagram, method = type(kernel).__name__, repr(kernel), None
    if isinstance(kernel, CVKernel):
        name, diagram = kernel.loaded_circuit.name, _diagram(kernel)
        method = kernel.explain(assessment.inputs[:8])
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    return environment.get_template("report.html").render(
        found=assessment,
        name=name,
        title=title,
        columns=names,
        classes=list(zip(*np.unique(assessment.y, return_counts=True), strict=True)),
        findings=findings(assessment),
        diagram=diagram,
        method=method,
        pictures=[_picture(*plot) for plot in _plots(assessment, names)],
        version=__version__,
    )


def _diagram(kernel: CVKernel) -> str:
    """The circuit with the parameters in use, where its own first line has the defaults."""
    values = []
    for name, value in kernel.parameter_values.items():
        text = np.array2string(np.asarray(value), threshold=8, formatter={"all": "{:.6g}".format})
        values.append(f"{name}={' '.join(text.split())}")
    return "\n".join([", ".join(values), *str(kernel.loaded_circuit).splitlines()[1:]]).strip()


def _plots(found: Assessment, names: Sequence[object]) -> Iterator[tuple[str, str, Drawing]]:
    kernel, inputs = found.kernel, found.inputs
    centre, column = np.median(inputs, axis=0), int(inputs.std(axis=0).argmax())
    offsets = inputs[:, column] - centre[column]
    # A little inside the data, since rounding could take an end out of the kernel's range.
    line: dict[str, Any] = {
        "at": centre,
        "column": column,
        "span": (0.999 * offsets.min(), 0.999 * offsets.max()),
    }
    along = f"from the median row along “{names[column]}”, in the circuit's units"

    side = math.sqrt(found.entries_per_second / max(len(found.model.support_), 1))
    resolution = int(np.clip(side, 30, 160 if len(names) <= 2 else 80))
    plane = " on the plane of two principal components" * (len(names) > 2)
    yield (
        "Decision boundary",
        f"The classes predicted{plane}, under the rows that were fitted.",
        partial(
            decision_boundary, found.model, found.X, found.y, names=names, resolution=resolution
        ),
    )
    yield (
        "Gram matrix",
        f"{len(found.gram)} rows, grouped by class. Bright blocks on the diagonal are good.",
        partial(gram_matrix, found.gram, found.y[: len(found.gram)]),
    )
    yield "Kernel profile", f"Moving {along}.", partial(kernel_profile, kernel, points=201, **line)
    yield "Spectrum", "The dotted line is the effective dimension.", partial(spectrum, found.gram)
    if isinstance(kernel, CVKernel):
        yield _wigner_plot(kernel, centre, inputs[np.abs(offsets).argmax()], column)
    if found.nonclassicality is not None:
        points = int(np.clip(found.nonclassicality.pairs_per_second, 9, 201))
        caption = f"Moving {along}. Shaded where nonclassicality is detected."
        yield "Witness", caption, partial(witness, kernel, points=points, **line)


def _wigner_plot(
    kernel: CVKernel, centre: np.ndarray, row: np.ndarray, column: int
) -> tuple[str, str, Drawing]:
    template = kernel.template
    x, other = kernel.circuit_inputs(np.array([row, centre]))
    if template.columns is None:
        x, other = x[column], other[column]
    unscaled = CVKernel(kernel.loaded_circuit, kernel.params)
    state = "compared with the median row" if template.is_pair else "encoded"
    return (
        "Wigner function",
        f"Mode {template.lowered.modes[0]}, with an outlying row {state}. Blue is negative.",
        partial(wigner_function, unscaled, x, other=other if template.is_pair else None),
    )


def _picture(title: str, caption: str, draw: Drawing) -> Picture:
    svg = io.BytesIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(layout="constrained")
        try:
            draw(ax=figure.subplots())
        except CVKernelError as error:  # Plots also visit points that are not among the data.
            return Picture(title, f"Not drawn. {error}", None)
        figure.savefig(svg, format="svg", dpi=130, metadata=_NO_METADATA)
    return Picture(
        title, caption, "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
    )
