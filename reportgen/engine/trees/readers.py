"""Finding the reader for a model, and putting its trees in terms of the task's outputs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from reportgen.engine.base import Scale
from reportgen.engine.libraries import library, stock_name
from reportgen.engine.scales import select_totals
from reportgen.engine.trees import read_catboost, read_lightgbm, read_sklearn, read_xgboost
from reportgen.engine.trees.forest import Forest, Tree
from reportgen.task import Task

Reader = Callable[[Any], Forest]

_BY_LIBRARY: dict[str, Reader] = {
    "xgboost": read_xgboost.read,
    "lightgbm": read_lightgbm.read,
    "catboost": read_catboost.read,
}
_BY_FAMILY: dict[str, Reader] = {
    "BalancedRandomForest": read_sklearn.read_averaged,
    "DecisionTree": read_sklearn.read_averaged,
    "ExtraTree": read_sklearn.read_averaged,
    "ExtraTrees": read_sklearn.read_averaged,
    "RandomForest": read_sklearn.read_averaged,
    "GradientBoosting": read_sklearn.read_boosted,
    "HistGradientBoosting": read_sklearn.read_histogram,
}


def reader_for(final: Any) -> Reader | None:
    family = stock_name(final).removesuffix("Classifier").removesuffix("Regressor")
    return _BY_LIBRARY.get(library(final)) or _BY_FAMILY.get(family)


def for_task(forest: Forest, task: Task, scale: Scale) -> Forest:
    """The forest whose totals speak of the positive class alone, where there is one."""
    if task.kind != "binary":
        return forest

    def select(totals: np.ndarray) -> np.ndarray:
        return task.select(totals) if scale == "probability" else select_totals(totals, task)

    def selected(tree: Tree) -> Tree:
        value = np.zeros((len(tree.value), len(forest.base)))
        value[:, tree.output : tree.output + tree.value.shape[1]] = tree.value
        return replace(tree, value=select(value), output=0)

    return replace(forest, trees=[selected(tree) for tree in forest.trees], base=select(forest.base[None])[0])
