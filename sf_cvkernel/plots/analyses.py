"""Pictures of what `analysis` finds."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .. import analysis
from ..analysis.inputs import as_kernel
from ..readouts import Tomogram
from .canvas import axes_or_new
from .kernels import Span, line_of_rows

_LEAST_EIGENVALUE = 1e-12


def witness(
    kernel: Any,
    ax: Axes | None = None,
    *,
    at: Any = None,
    column: int = 0,
    span: Span | None = None,
    transmissivity: float = 1.0,
    points: int = 201,
    encoding: Any = None,
    false_alarm: float = 1e-9,
    **line: Any,
) -> Axes:
    """Draw the witness as x′ moves away from x, shaded where it detects.

    With noise, a band shows one standard error either way. The arguments are those of
    `kernel_profile` and `analysis.witness`.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> ax = witness("single_photon", Figure().subplots())
    >>> print(ax.lines[0].get_ydata().min().round(2))
    -0.46
    """
    if not isinstance(kernel, Tomogram):
        kernel = as_kernel(kernel)
    offsets, point, others = line_of_rows(kernel, at, column, span, points, usual_span=(0, np.pi))
    found = analysis.witness(
        kernel,
        point,
        others,
        transmissivity=transmissivity,
        false_alarm=false_alarm,
        encoding=encoding,
    )
    values, error = found.values[0], found.standard_error[0]

    ax = axes_or_new(ax)
    (curve,) = ax.plot(offsets, values, **line)
    shade: dict[str, Any] = {"color": curve.get_color(), "linewidth": 0}
    ax.fill_between(offsets, values, where=found.detected[0], alpha=0.15, **shade)
    if error.any():
        ax.fill_between(offsets, values - error, values + error, alpha=0.4, **shade)
    ax.axhline(0, color="0.4", linewidth=0.6)
    # Where W is zero, the axis would otherwise magnify its rounding errors into a signal.
    ax.update_datalim([(offsets[0], sign * 0.01 * found.purity) for sign in (-1, 1)])
    ax.autoscale_view()
    ax.set(xlabel="x′ − x", ylabel="witness W")
    return ax


def wigner_function(
    kernel: Any,
    x: Any = None,
    ax: Axes | None = None,
    *,
    mode: int | None = None,
    other: Any = None,
) -> Axes:
    """Draw the Wigner function of an encoded row: red where positive, blue where negative.

    The arguments are those of `analysis.wigner_function`.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> wigner_function("cat", 0.5, Figure().subplots()).get_xlabel()
    'q'
    """
    q, p, values = analysis.wigner_function(kernel, x, mode=mode, other=other)
    peak, half = np.abs(values).max(), (q[1] - q[0]) / 2
    extent = q[0] - half, q[-1] + half, p[0] - half, p[-1] + half

    ax = axes_or_new(ax)
    image = ax.imshow(values, "RdBu_r", vmin=-peak, vmax=peak, origin="lower", extent=extent)
    ax.figure.colorbar(image, ax=ax, label="W(q, p)")
    ax.set(xlabel="q", ylabel="p")
    return ax


def spectrum(gram: Any, ax: Axes | None = None, **line: Any) -> Axes:
    """Draw a Gram matrix's eigenvalues, with a dotted line at its effective dimension.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> spectrum(np.eye(4), Figure().subplots()).lines[0].get_ydata()
    array([0.25, 0.25, 0.25, 0.25])
    """
    found = analysis.spectrum(gram)
    shown = found.eigenvalues[found.eigenvalues > _LEAST_EIGENVALUE]

    ax = axes_or_new(ax)
    (curve,) = ax.semilogy(np.arange(1, len(shown) + 1), shown, **{"marker": ".", "ms": 3, **line})
    ax.axvline(found.effective_dimension, color=curve.get_color(), linestyle=":", linewidth=1)
    ax.update_datalim([(1, 1)])
    ax.autoscale_view()
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    ax.set(xlabel="rank", ylabel="eigenvalue / trace")
    return ax
