"""scikit-learn's trees, forests and both kinds of gradient boosting."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.models.calling import Table
from reportgen.models.forest import Forest, Tree, Unsupported, as_numbers, set_bits
from reportgen.models.libraries import stock_name

_LISTED, _HASHED = 1, 2
"""The kinds of categorical split that trees have from scikit-learn 1.10."""


def read_averaged(model: Any) -> Forest:
    if model.n_outputs_ > 1:
        raise Unsupported("n_outputs_")
    trees = [_tree(member) for member in getattr(model, "estimators_", [model])]
    base = np.zeros(trees[0].value.shape[1])
    if getattr(model, "is_categorical_", None) is None:
        return Forest(trees, base, _single_precision, divisor=len(trees))
    levels = _levels_by_column(model)

    def numbers(table: Table, columns: np.ndarray) -> np.ndarray:
        return as_numbers(pd.DataFrame(table), columns, np.float32, levels=levels)

    members = zip(trees, getattr(model, "estimators_", [model]), strict=True)
    trees = [replace(tree, categories=_left_categories(member.tree_, levels)) for tree, member in members]
    return Forest(trees, base, numbers, divisor=len(trees))


def fitted_levels(model: Any) -> list[np.ndarray]:
    """The levels of each column that a model splits on as categories."""
    return model._preprocessor.transformers_[0][1].categories_


def _levels_by_column(model: Any) -> dict[int, Sequence]:
    """The same, by column and without the missing one. A model takes a level that it has not met as missing too."""
    columns = np.flatnonzero(model.is_categorical_).tolist()
    return {
        column: found[~pd.isna(found)].tolist() for column, found in zip(columns, fitted_levels(model), strict=True)
    }


def _left_categories(tree: Any, levels: dict[int, Sequence]) -> dict[int, np.ndarray]:
    """The codes that each categorical split sends left. A random split keeps only the seed of a hash."""
    kinds = tree.split_kind
    words = tree._left_cat_bitset
    columns = tree.feature
    found = {node: set_bits(words[node]) for node in np.flatnonzero(kinds == _LISTED).tolist()}
    for node in np.flatnonzero(kinds == _HASHED).tolist():
        mixed = np.arange(len(levels[columns[node]]), dtype=np.uint32) ^ words[node, 0]
        mixed = (mixed ^ mixed >> 16) * np.uint32(0x7FEB352D)
        mixed = (mixed ^ mixed >> 15) * np.uint32(0x846CA68B)
        found[node] = np.flatnonzero((mixed ^ mixed >> 16) & 1)
    return found


def read_bagged(model: Any) -> Forest:
    """Bagged single trees, each of which may have met only some of the columns and classes."""
    width = len(getattr(model, "classes_", [0]))
    trees = []
    for member, columns in zip(model.estimators_, model.estimators_features_, strict=True):
        tree = _tree(member)
        value = np.zeros((len(tree.value), width))
        value[:, getattr(member, "classes_", [0])] = tree.value
        trees.append(replace(tree, column=columns[tree.column.clip(0)], value=value))
    return Forest(trees, np.zeros(width), _single_precision, divisor=len(trees))


def read_boosted(model: Any) -> Forest:
    constant = stock_name(model.init_).startswith("Dummy") and model.init_.strategy not in ("stratified", "uniform")
    if not constant and model.init_ != "zero":
        raise Unsupported("init")
    # The exponential loss works in half log-odds.
    gain = 2 if model.loss == "exponential" else 1
    trees = []
    for (_, output), member in np.ndenumerate(model.estimators_):
        tree = _tree(member)
        trees.append(replace(tree, value=tree.value * model.learning_rate * gain, output=output))
    base = model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))[0]
    return Forest(trees, base * gain, _single_precision)


def _tree(member: Any) -> Tree:
    tree = member.tree_
    missing_left = tree.missing_go_to_left.astype(bool)
    return Tree(tree.children_left, tree.children_right, tree.feature, tree.threshold, missing_left, tree.value[:, 0])


def _single_precision(table: Table, columns: np.ndarray) -> np.ndarray:
    return as_numbers(table, columns, np.float32)


def read_histogram(model: Any) -> Forest:
    trees = [_histogram_tree(tree, output) for stage in model._predictors for output, tree in enumerate(stage)]
    base = model._baseline_prediction.ravel()
    if model.is_categorical_ is None:
        return Forest(trees, base, lambda table, columns: as_numbers(table, columns, float))
    # The model moves its categories to the front.
    inputs = np.argsort(~model.is_categorical_, kind="stable")
    levels = _levels_by_column(model)

    def numbers(table: Table, columns: np.ndarray) -> np.ndarray:
        return as_numbers(pd.DataFrame(table), inputs[columns], float, levels=levels)

    return Forest(trees, base, numbers, inputs=inputs)


def _histogram_tree(predictor: Any, output: int) -> Tree:
    nodes = predictor.nodes
    splits = np.flatnonzero(nodes["is_categorical"] & ~nodes["is_leaf"])
    bitsets = predictor.raw_left_cat_bitsets[nodes["bitset_idx"][splits]]
    return Tree(
        left=np.where(nodes["is_leaf"], -1, nodes["left"].astype(int)),
        right=nodes["right"],
        column=nodes["feature_idx"],
        threshold=nodes["num_threshold"],
        missing_left=nodes["missing_go_to_left"].astype(bool),
        value=nodes["value"][:, None],
        output=output,
        categories=dict(zip(splits.tolist(), map(set_bits, bitsets), strict=True)),
        gain=np.where(nodes["is_leaf"], 0.0, nodes["gain"]),
    )
