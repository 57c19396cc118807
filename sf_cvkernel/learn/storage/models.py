"""Fitted models in files that hold no code."""

import copy
import math
import warnings
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.gaussian_process.kernels import Kernel

from ...errors import DataError, SettingsError
from ...files import Columns, PathLike, interpreting, read_archive, write_archive
from ...files.objects import Codec, Storable, arguments_of
from ..classifier import CVKernelClassifier
from ..data.encoding import ColumnEncoder
from ..data.matrix_kernels import is_precomputed
from ..data.scaled_kernel import ScaledKernel
from ..data.scaling import ColumnScaler
from ..regressor import CVKernelRegressor
from .kernels import KERNEL_CLASSES

Model = CVKernelClassifier | CVKernelRegressor

_KIND = "model"
_VERSION = 2


def save_model(model: Model, path: PathLike) -> None:
    """Save a fitted model, circuit included, in a versioned file without pickle.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "model.npz"
    >>> model = CVKernelClassifier("squeezing_phase").fit([[0.0], [1.0]], ["off", "on"])
    >>> save_model(model, path)
    >>> load_model(path).predict([[0.9]]).tolist()
    ['on']
    """
    if not isinstance(model, Model):
        raise SettingsError(
            f"save_model takes a CVKernelClassifier or CVKernelRegressor, but got "
            f"{type(model).__name__}. Of a search, pass its best_estimator_."
        )
    if not model.__sklearn_is_fitted__():
        raise SettingsError("The model must be fitted before it is saved.")
    codec = Codec(_CLASSES)
    write_archive(path, _KIND, _VERSION, {"model": codec.encode(model)}, codec.arrays)


def load_model(path: PathLike) -> Model:
    """Read what `save_model` wrote. The model predicts exactly as it did before.

    The file can neither run code nor cause another file to be read.
    """
    version, header, arrays = read_archive(path, _KIND, _VERSION)
    with interpreting(path, _KIND):
        model = Codec(_CLASSES, arrays).decode(header["model"])
        if not isinstance(model, Model):
            raise DataError(f"{path} does not hold a classifier or a regressor.")
        if version == 1:
            _migrate_version_1(model)
        _check_shapes(model)
        _rehearse(model)
    return model


def _migrate_version_1(model: Model) -> None:
    """Add the fitted attributes that version 2 brought. None is what each of them was then."""
    model.encoder_ = model.removed_directions_ = model.column_names_ = model.time_type_ = None
    if model.scaler_ is not None:
        model.scaler_.column_names_ = model.scaler_.time_type_ = model.scaler_.mixing_ = None


def _model_arguments(model: Model) -> dict[str, Any]:
    """A kernel that was given is saved as it was fitted, since its file may have changed."""
    arguments = arguments_of(model)
    if isinstance(model.kernel, ScaledKernel) and model.scaler_ is not None:
        arguments["kernel"] = ScaledKernel(model.kernel_, model.scaler_)
    elif model.kernel is not None:
        arguments["kernel"] = model.kernel_
    if isinstance(model.random_state, np.random.RandomState | np.random.Generator):
        arguments["random_state"] = None
    return arguments


def _build_model(kind: type[Model], kernel: Any, **arguments: Any) -> Model:
    if not isinstance(kernel, Kernel | None) and not is_precomputed(kernel):
        raise ValueError("its kernel setting is not a kernel")
    return kind(kernel, **arguments)


def _sparse_arguments(array: csr_array) -> dict[str, Any]:
    return {name: getattr(array, name) for name in ("data", "indices", "indptr", "shape")}


def _build_sparse(data: Any, indices: Any, indptr: Any, shape: Any) -> csr_array:
    """SciPy's loops trust the indices, so they are checked first."""
    array = csr_array((data, indices, indptr), shape=shape)
    array.check_format(full_check=True)
    return array


def _check_shapes(model: Model) -> None:
    """Shapes that NumPy would broadcast, and so predict from without complaint."""
    support, outputs = len(model.support_), np.size(model.intercept_)
    if len(model.support_vectors_) != support or model.dual_coef_.shape != (outputs, support):
        raise ValueError("its coefficients or support vectors have the wrong shape")
    names = getattr(model, "feature_names_in_", range(model.n_features_in_))
    if len(names) != model.n_features_in_:
        raise ValueError("its features' names do not match their number")
    if isinstance(model, CVKernelClassifier):
        classes = len(model.classes_)
        if outputs not in (classes, math.comb(classes, 2)):
            raise ValueError("its classes do not match its coefficients")


def _rehearse(model: Model) -> None:
    """Use every part once, cheaply, so that a fault shows now and as the file's."""
    stand_in = copy.copy(model)
    if not is_precomputed(model.kernel_):
        model.kernel_(model.support_vectors_[:1], model.support_vectors_[-1:])
        stand_in.kernel_ = _flat_kernel
    row = np.zeros((1, model.n_features_in_))
    with warnings.catch_warnings(action="ignore"):
        outputs = stand_in.predict(row)
        if isinstance(stand_in, CVKernelClassifier):
            outputs = stand_in.predict_proba(row)
    if len(outputs) != 1 or outputs.dtype != np.float64 or not np.isfinite(outputs).all():
        raise ValueError("it does not predict one finite value for a row")


def _flat_kernel(rows: np.ndarray, support_vectors: np.ndarray) -> np.ndarray:
    """Stands in for a kernel that may be slow, or may not be defined at a row of zeros."""
    if rows.dtype != np.float64 or rows.shape[1:] != support_vectors.shape[1:]:
        raise ValueError("its scaled rows do not match its support vectors")
    return np.ones((len(rows), len(support_vectors)))


_CLASSES = [
    *KERNEL_CLASSES,
    Storable(Columns),
    Storable(csr_array, _sparse_arguments, _build_sparse),
    Storable(ScaledKernel),
    Storable(ColumnEncoder, is_fitted=True),
    Storable(ColumnScaler, is_fitted=True),
    *(
        Storable(kind, _model_arguments, partial(_build_model, kind), is_fitted=True)
        for kind in (CVKernelClassifier, CVKernelRegressor)
    ),
]
