"""CatBoost's trees, read from the JSON form of their model."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from reportgen.models.calling import Table
from reportgen.models.forest import Forest, Tree, Unsupported, as_numbers

Saved = dict[str, Any]


def read_forest(model: Any) -> Forest:
    if model.get_text_feature_indices() or model.get_embedding_feature_indices():
        raise Unsupported("text_features" if model.get_text_feature_indices() else "embedding_features")
    if model.get_all_params().get("loss_function") == "MultiClassOneVsAll":
        raise Unsupported("loss_function")
    saved = _export(model)
    features = saved["features_info"]
    if features.get("ctrs"):
        raise Unsupported("one_hot_max_size")
    gain, bias = saved["scale_and_bias"]
    base = np.atleast_1d(np.array(bias, float))
    trees = [_symmetric(tree, features, gain) for tree in saved.get("oblivious_trees", [])]
    trees += [_nested(tree, features, gain, len(base)) for tree in saved.get("trees", [])]
    return Forest(trees, base, _Numbers(model))


def _export(model: Any, pool: Any = None) -> Saved:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "model.json"
        model.save_model(str(path), format="json", pool=pool)
        return json.loads(path.read_bytes())


class _Numbers:
    """Turns categories into the hashes that the splits name. CatBoost tells a hash only by exporting it."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.hashes: dict[str, int] = {}

    def __call__(self, table: Table, columns: np.ndarray) -> np.ndarray:
        coded = np.isin(columns, self.model.get_cat_feature_indices())
        numbers = np.empty((table.shape[0], len(columns)), order="F")
        numbers[:, ~coded] = as_numbers(table, columns[~coded], np.float32)
        if coded.any():
            numbers[:, coded] = self._hashed(pd.DataFrame(table), columns[coded])
        return numbers

    def _hashed(self, table: pd.DataFrame, columns: np.ndarray) -> np.ndarray:
        from catboost import Pool

        factorized = [pd.factorize(table.iloc[:, column], use_na_sentinel=False) for column in columns]
        if any(str(value) not in self.hashes for _, distinct in factorized for value in distinct):
            examples = np.concatenate([np.unique(codes, return_index=True)[1] for codes, _ in factorized])
            pool = Pool(table.take(examples), cat_features=self.model.get_cat_feature_indices())
            entries = _export(self.model, pool)["features_info"]["cat_features_hash"]
            self.hashes |= {entry["value"]: entry["hash"] % 2**32 for entry in entries}
        return np.column_stack(
            [np.take([self.hashes[str(value)] for value in distinct], codes) for codes, distinct in factorized]
        )


def _test(split: Saved, features: Saved) -> tuple[int, float, bool, bool]:
    """A split's column, its border or hash, whether missing values go left, and whether it is one-hot."""
    if split["split_type"] == "OneHotFeature":
        column = features["categorical_features"][split["cat_feature_index"]]["flat_feature_index"]
        return column, split["value"] % 2**32, False, True
    feature = features["float_features"][split["float_feature_index"]]
    border = float(np.float32(split["border"]))
    return feature["flat_feature_index"], border, feature["nan_value_treatment"] != "AsTrue", False


def _symmetric(saved: Saved, features: Saved, gain: float) -> Tree:
    """A tree whose levels each make one test. The last split is the highest bit of a leaf's number."""
    levels = [_test(split, features) for split in reversed(saved["splits"] or [])]
    count = 2 ** len(levels)
    tests = np.repeat(np.reshape(levels, (-1, 4)), 2 ** np.arange(len(levels)), axis=0)
    leaves = np.reshape(saved["leaf_values"], (count, -1))
    return _tree(
        np.concatenate([2 * np.arange(count - 1) + 1, np.full(count, -1)]),
        np.concatenate([tests, np.zeros((count, 4))]),
        np.concatenate([np.zeros_like(leaves[1:]), leaves * gain]),
    )


def _nested(root: Saved, features: Saved, gain: float, width: int) -> Tree:
    nodes, failing = [root], []
    for node in nodes:
        failing.append(len(nodes) if "split" in node else -1)
        if "split" in node:
            nodes += [node["left"], node["right"]]
    tests = [_test(node["split"], features) if "split" in node else (0, 0, 0, 0) for node in nodes]
    values = [np.broadcast_to(node.get("value", 0.0), width) for node in nodes]
    return _tree(np.array(failing), np.array(tests, float), np.array(values) * gain)


def _tree(failing: np.ndarray, tests: np.ndarray, value: np.ndarray) -> Tree:
    """A tree in which rows that fail a node's test go to the child `failing`, and the others to the next node."""
    column, border, missing_left, one_hot = tests.T
    matched = (one_hot > 0).astype(int)
    categories = {node: border[node : node + 1] for node in np.flatnonzero(matched).tolist()}
    left, right = failing + matched, failing + 1 - matched
    return Tree(left, right, column.astype(int), border, missing_left > 0, value, categories=categories)
