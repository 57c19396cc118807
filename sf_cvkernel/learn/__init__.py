"""Estimators that learn with a circuit's kernel."""

from .baseline import rbf_baseline
from .classifier import CVKernelClassifier
from .data.encoding import ColumnEncoder
from .data.scaled_kernel import ScaledKernel
from .data.scaling import ColumnScaler
from .regressor import CVKernelRegressor
from .solvers.repair import RepairedGram, repair_gram
from .storage.models import load_model, save_model
from .training.train import train_kernel

__all__ = [
    "CVKernelClassifier",
    "CVKernelRegressor",
    "ColumnEncoder",
    "ColumnScaler",
    "RepairedGram",
    "ScaledKernel",
    "load_model",
    "rbf_baseline",
    "repair_gram",
    "save_model",
    "train_kernel",
]
