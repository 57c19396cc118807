"""The scikit-learn kernel, and the evaluation of its matrices."""

from .explanation import Explanation
from .kernel import CVKernel

__all__ = ["CVKernel", "Explanation"]
