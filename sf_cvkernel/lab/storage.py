"""Measured kernels of either kind, from their files."""

from ..files import PathLike, read_archive
from .measured import MeasuredKernel
from .pairs import MeasuredPairs
from .tabulated import KIND, VERSION


def load_measured(path: PathLike) -> MeasuredKernel | MeasuredPairs:
    """Read what the `save` of a `MeasuredKernel` or of a `MeasuredPairs` wrote."""
    archive = read_archive(path, KIND, VERSION)
    if "pairs" in archive.arrays:
        return MeasuredPairs.from_archive(archive, path)
    return MeasuredKernel.from_archive(archive, path)
