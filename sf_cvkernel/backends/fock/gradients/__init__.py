"""Reverse-mode gradients in the number basis."""

from .cotangents import RecordedChunk, pull_back

__all__ = ["RecordedChunk", "pull_back"]
