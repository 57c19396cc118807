"""The scikit-learn kernel, and the evaluation of its matrices."""

from .cluster import gram_array
from .disk import write_gram
from .explanation import Explanation
from .kernel import CVKernel

__all__ = ["CVKernel", "Explanation", "gram_array", "write_gram"]
