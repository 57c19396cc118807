"""Estimators that learn with a circuit's kernel."""

from .baseline import rbf_baseline
from .classifier import CVKernelClassifier
from .regressor import CVKernelRegressor
from .scaled_kernel import ScaledKernel
from .scaling import ColumnScaler
from .storage import load_model, save_model
from .training import train_kernel

__all__ = [
    "CVKernelClassifier",
    "CVKernelRegressor",
    "ColumnScaler",
    "ScaledKernel",
    "load_model",
    "rbf_baseline",
    "save_model",
    "train_kernel",
]
