"""Rough costs of calling a model, from its kind and size. No clock is read, so sample sizes never depend on one."""

from typing import Any

import numpy as np

from reportgen.engine.libraries import library, stock_name
from reportgen.models.wrappers import BOOSTER_LIBRARIES, booster_of

_UNKNOWN = 5.0
_TEXT = 30.0
_TREE = 0.03
_DEEP_TREE = 0.08


def step_cost(step: Any) -> float:
    """Microseconds for one row to pass through a transformer or an estimator."""
    name = stock_name(step)
    if step is None or isinstance(step, str):
        return 0.0
    if name.endswith("Vectorizer"):
        return _TEXT
    if library(step) in BOOSTER_LIBRARIES:
        return 0.3 + _TREE * _boosted_trees(step)
    if not name:
        return _UNKNOWN
    if name.startswith("HistGradientBoosting"):
        return 0.3 + _TREE * step.n_iter_ * step.n_trees_per_iteration_
    if hasattr(step, "tree_"):
        return _DEEP_TREE if step.tree_.max_depth > 8 else _TREE
    if name.startswith("MLP"):
        return 0.2 + 1e-4 * sum(layer.size for layer in step.coefs_)
    if hasattr(step, "support_vectors_"):
        vectors, columns = step.support_vectors_.shape
        return vectors * (0.02 + 5e-4 * min(columns, 200))
    for stored in ("_fit_X", "X_train_", "X_fit_"):  # neighbours, Gaussian processes, kernel methods
        if hasattr(step, stored):
            rows, columns = getattr(step, stored).shape
            return 3 + rows * (0.002 + 5e-5 * min(columns, 200))
    if name.endswith("Encoder"):
        return 0.15 * step.n_features_in_
    return 0.1 + sum(map(step_cost, _members(step)))


def _boosted_trees(booster: Any) -> int:
    match library(booster):
        case "xgboost":
            rounds = booster_of(booster).num_boosted_rounds()
            classes = getattr(booster, "n_classes_", 1)
            return rounds * (classes if classes > 2 else 1)
        case "lightgbm":
            return booster_of(booster).num_trees()
    return booster.tree_count_


def _members(step: Any) -> list[Any]:
    """The fitted models inside a composite one."""
    for attribute in ("steps", "transformers_", "transformer_list"):
        if hasattr(step, attribute):
            return [entry[1] for entry in getattr(step, attribute)]
    if hasattr(step, "calibrated_classifiers_"):
        return [member.estimator for member in step.calibrated_classifiers_]
    if hasattr(step, "estimators_"):
        members = step.estimators_
        return list(members.ravel() if isinstance(members, np.ndarray) else members)
    inner = ("best_estimator_", "regressor_", "estimator_")
    return [getattr(step, attribute) for attribute in inner if hasattr(step, attribute)][:1]
