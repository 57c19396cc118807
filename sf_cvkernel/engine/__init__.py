"""Running one program for many shots, as ``sf.Engine`` does."""

from .engine import Engine
from .vacuum import vacuum_probability

__all__ = ["Engine", "vacuum_probability"]
