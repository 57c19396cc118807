"""The batched Fock simulator, which finds its own cutoff."""

from .backend import FockBackend

__all__ = ["FockBackend"]
