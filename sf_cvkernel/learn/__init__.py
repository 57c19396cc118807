"""Estimators that learn with a circuit's kernel."""

from .baseline import rbf_baseline
from .classifier import CVKernelClassifier
from .regressor import CVKernelRegressor
from .scaling import ColumnScaler
from .storage import load_model, save_model

__all__ = [
    "CVKernelClassifier",
    "CVKernelRegressor",
    "ColumnScaler",
    "load_model",
    "rbf_baseline",
    "save_model",
]
