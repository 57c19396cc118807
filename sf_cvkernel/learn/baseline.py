"""The classical models that a circuit's kernel is compared with."""

from collections.abc import Mapping
from typing import Any

from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR


def rbf_baseline(
    regression: bool = False, class_weight: Mapping[Any, float] | str | None = None
) -> Pipeline:
    """scikit-learn's RBF support vector machine, with its defaults, on standardised data.

    Examples
    --------
    >>> rbf_baseline().fit([[0.0], [1.0]], ["off", "on"]).predict([[0.9]]).tolist()
    ['on']
    """
    if regression:
        machine = TransformedTargetRegressor(SVR(), transformer=StandardScaler())
        return make_pipeline(StandardScaler(), machine)
    return make_pipeline(StandardScaler(), SVC(class_weight=class_weight))
