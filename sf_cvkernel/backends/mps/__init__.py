"""Matrix-product states, for long chains of modes and other shallow circuits."""

from .backend import MatrixProductBackend

__all__ = ["MatrixProductBackend"]
