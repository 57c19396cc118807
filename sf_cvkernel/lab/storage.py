"""Measured kernels of either kind, from their files."""

from ..files import PathLike, interpreting, read_archive
from .measured import KIND, VERSION, MeasuredKernel
from .pairs import MeasuredPairs


def load_measured(path: PathLike) -> MeasuredKernel | MeasuredPairs:
    """Read what the `save` of a `MeasuredKernel` or of a `MeasuredPairs` wrote."""
    archive = read_archive(path, KIND, VERSION)
    if "pairs" not in archive.arrays:
        return MeasuredKernel.from_archive(archive, path)
    with interpreting(path, KIND):
        kernel = MeasuredPairs(**(archive.header | archive.arrays), source=str(path))
        kernel.arrays()
    return kernel
