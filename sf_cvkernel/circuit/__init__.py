"""Circuits: reading them, writing them, and reducing them to primitive gates."""

from .circuit import Circuit
from .instruction import Instruction
from .loading import CircuitLike, bundled_circuits, load_circuit

__all__ = ["Circuit", "CircuitLike", "Instruction", "bundled_circuits", "load_circuit"]
