"""LightGBM's trees, read from the text form of their model."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.models.calling import Table
from reportgen.models.forest import Forest, Tree, Unsupported, as_numbers, category_columns, set_bits

_ZERO = float(np.float32(1e-35))  # anything this small counts as zero
# The two lowest bits of a node's decision type, and the values of the next two.
_CATEGORICAL = 1
_DEFAULT_LEFT = 2
_NOTHING_MISSING = 0
_ZERO_MISSING = 1


def read_forest(booster: Any) -> Forest:
    # The text stops at the best iteration, as predictions do.
    header, *saved = map(_fields, booster.model_to_string().partition("\nend of trees")[0].split("\nTree="))
    objective, *options = header.get("objective", "custom").split()
    if objective in ("multiclassova", "cross_entropy_lambda") or "sqrt" in options:
        raise Unsupported("objective")
    gain = next((float(option.partition(":")[2]) for option in options if option.startswith("sigmoid:")), 1.0)
    outputs = int(header["num_tree_per_iteration"])
    zero_missing, coded = np.zeros((2, booster.num_feature()), bool)
    trees = []
    for place, fields in enumerate(saved):
        tree, kinds = _tree(fields, place % outputs, gain)
        zero_missing[tree.column[kinds >> 2 == _ZERO_MISSING]] = True
        coded[tree.column[list(tree.categories)]] = True
        trees.append(tree)

    def numbers(table: Table, columns: np.ndarray) -> np.ndarray:
        categories = category_columns(table)
        known = booster.pandas_categorical or [table.dtypes.iloc[column].categories for column in categories]
        levels = dict(zip(categories, known, strict=False))
        found = as_numbers(table, columns, _precision(table), levels=levels).astype(float)
        zeros = np.where((zero_missing & ~coded)[columns], np.nan, 0)
        found = np.where(np.abs(found) <= _ZERO, zeros, found)
        return np.trunc(found, out=found, where=coded[columns])

    divisor = len(trees) // outputs if "average_output" in header else 1
    return Forest(trees, np.zeros(outputs), numbers, divisor=divisor)


def _precision(table: Table) -> np.dtype:
    """The float type that LightGBM turns a table into."""
    if not isinstance(table, pd.DataFrame):
        return np.dtype(np.float32 if table.dtype.kind in "iub" or table.dtype == np.float32 else float)
    return np.result_type(np.float32, *(dtype.type for dtype in table.dtypes if dtype.name != "category"))


def _fields(block: str) -> dict[str, str]:
    return {key: value for key, _, value in (line.partition("=") for line in block.splitlines())}


def _tree(fields: dict[str, str], output: int, gain: float) -> tuple[Tree, np.ndarray]:
    """The tree, with its leaves numbered after its splits, and each node's decision type."""
    if fields.get("is_linear") == "1":
        raise Unsupported("linear_tree")
    leaves = np.array(fields["leaf_value"].split(), float)

    def by_node(key: str, dtype: type) -> np.ndarray:
        return np.concatenate([np.array(fields[key].split(), dtype), np.zeros(len(leaves), dtype)])

    splits = len(leaves) - 1

    def children(key: str) -> np.ndarray:
        """LightGBM numbers a leaf by the complement of its place."""
        child = by_node(key, int)
        return np.where(child < 0, splits + ~child, child)

    left = children("left_child")
    right = children("right_child")
    left[splits:] = -1
    kinds = by_node("decision_type", int)
    threshold = by_node("threshold", float)
    categorical = kinds & _CATEGORICAL > 0
    # Where it met no missing values, it reads one as zero.
    missing_left = np.where(kinds >> 2 == _NOTHING_MISSING, threshold >= 0, kinds & _DEFAULT_LEFT > 0) & ~categorical
    bounds = np.array(fields.get("cat_boundaries", "").split(), np.int64)
    words = np.array(fields.get("cat_threshold", "").split(), np.int64)
    categories = {
        node: set_bits(words[bounds[int(threshold[node])] : bounds[int(threshold[node]) + 1]])
        for node in np.flatnonzero(categorical).tolist()
    }
    value = np.concatenate([np.zeros(splits), leaves * gain])[:, None]
    return Tree(left, right, by_node("split_feature", int), threshold, missing_left, value, output, categories), kinds
