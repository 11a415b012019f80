"""A fitted estimator's coefficients or importances: through eli5 where it knows the model, else from the model."""

import sys
import warnings
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from reportgen.models.calling import is_sparse
from reportgen.models.libraries import adapter_for
from reportgen.models.wrappers import is_a

_GONE_FROM_SKLEARN = ("PassiveAggressiveClassifier", "PassiveAggressiveRegressor")
_OPTIONAL_PARTS = ("xgboost", "lightgbm", "catboost", "keras", "llm", "ipython", "formatters.image")


@dataclass(frozen=True)
class Weights:
    values: np.ndarray
    """(outputs, columns) coefficients, or (1, columns) shares of importance."""
    measure: str | None = None
    """What importances measure; None for coefficients."""
    intercepts: Any = 0.0
    std: Any = np.nan
    by_eli5: bool = False


def has_weights(model: Any) -> bool:
    adapter = adapter_for(model)
    return bool(adapter.structure(model)) or hasattr(model, "coef_") or hasattr(model, "feature_importances_")


def read_weights(model: Any, width: int, *, is_regression: bool, with_eli5: bool) -> Weights:
    """The weights of a model that `has_weights`, on its `width` columns."""
    adapter = adapter_for(model)
    if hasattr(model, "coef_"):
        # eli5 takes a classifier's lone row of coefficients only as a matrix.
        is_known = not adapter.importance and (is_regression or model.coef_.ndim == 2)
        if with_eli5 and is_known and (found := _explained(model, width, is_regression)):
            return found
        slopes = model.coef_.toarray() if is_sparse(model.coef_) else np.asarray(model.coef_, float)
        return Weights(slopes.reshape(-1, width), intercepts=getattr(model, "intercept_", 0.0))
    # A forest works its importances out whenever it is asked whether it has any.
    if adapter.importance or is_a(model, "BaseForest") or hasattr(model, "feature_importances_"):
        # For one tree, eli5 would draw every node. A booster's own attribute may count splits, where eli5 gives gain.
        is_asked = adapter.importance or (with_eli5 and not hasattr(model, "tree_"))
        if is_asked and (found := _explained(model, width, is_regression)):
            return found
        return Weights(_shares(model.feature_importances_), adapter.importance or "impurity")
    forest = adapter.trees(model)
    gains = np.zeros(width)
    for tree in forest.trees:
        splits = tree.left >= 0
        if forest.inputs is None:
            columns = tree.column[splits]
        else:
            columns = forest.inputs[tree.column[splits]]
        gains += np.bincount(columns, None if tree.gain is None else tree.gain[splits], width)
    return Weights(_shares(gains), "splits" if forest.trees[0].gain is None else "gain")


def _shares(importances: Any) -> np.ndarray:
    importances = np.asarray(importances, float)
    return importances[None] / (importances.sum() or 1)


@cache
def import_eli5(library: str = "sklearn") -> ModuleType:
    """eli5, with support for scikit-learn and one more library. By itself it would import every one that is installed.

    It is kept out of `sys.modules`, so a user who imports eli5 later gets the whole of it. Its 0.16 imports two classes
    that scikit-learn 1.10 lacks, so empty ones are lent for that moment.
    """
    if "eli5" in sys.modules:
        return sys.modules["eli5"]
    from sklearn import linear_model

    gone = [name for name in _GONE_FROM_SKLEARN if not hasattr(linear_model, name)]
    vars(linear_model).update({name: type(name, (), {}) for name in gone})
    blocked: dict[str, Any] = {f"eli5.{part}": None for part in _OPTIONAL_PARTS if part != library}
    sys.modules.update(blocked)
    try:
        return import_module("eli5")
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == "eli5"]:
            del sys.modules[name]
        for name in gone:
            delattr(linear_model, name)


def _explained(model: Any, width: int, is_regression: bool) -> Weights | None:
    """What eli5 finds, if it knows the model. Columns are named by place: the user's text never passes through it."""
    with warnings.catch_warnings(action="ignore"):
        eli5 = import_eli5(*adapter_for(model).packages[:1])
        explain = eli5.explain_weights
        linear = eli5.sklearn
        if hasattr(model, "coef_"):
            if is_regression:
                explain = linear.explain_linear_regressor_weights
            else:
                explain = linear.explain_linear_classifier_weights
        explanation = explain(model, top=None, feature_names=[str(place) for place in range(width)])
    if explanation.targets:
        values = np.zeros((len(explanation.targets), width + 1))
        for line, target in zip(values, explanation.targets, strict=True):
            for item in target.feature_weights.pos + target.feature_weights.neg:
                line[-1 if item.feature == "<BIAS>" else int(item.feature)] = item.weight
        return Weights(values[:, :-1], intercepts=values[:, -1], by_eli5=True)
    if not explanation.feature_importances:
        return None
    shares = np.zeros((1, width))
    std = np.full(width, np.nan)
    for item in explanation.feature_importances.importances:
        shares[0, int(item.feature)] = item.weight
        std[int(item.feature)] = item.std
    return Weights(shares, adapter_for(model).importance or "impurity", std=std, by_eli5=True)
