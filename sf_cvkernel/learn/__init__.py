"""Estimators that learn with a circuit's kernel."""

from .baseline import rbf_baseline
from .classifier import CVKernelClassifier
from .regressor import CVKernelRegressor
from .scaling import ColumnScaler

__all__ = ["CVKernelClassifier", "CVKernelRegressor", "ColumnScaler", "rbf_baseline"]
