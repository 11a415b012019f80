"""CatBoost's trees, read from the JSON form of their model."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reportgen.models.calling import Table
from reportgen.models.forest import Forest, Tree, Unsupported, as_numbers
from reportgen.models.libraries.catboost.categories import (
    Hashes,
    Saved,
    borders_passed,
    export,
    key_weights,
    single_statistic,
    statistic,
)
from reportgen.models.libraries.catboost.settings import fits, loss
from reportgen.models.terms import Digit, Joint, Term, Terms

_HASHES = np.iinfo(np.int32)


def combines_features(model: Any) -> bool:
    """Whether its splits may read statistics of several features at once, which no `Forest` can hold."""
    return bool(model.get_cat_feature_indices()) and any(
        fit["tree_learner_options"].get("grow_policy", "SymmetricTree") == "SymmetricTree"
        and fit.get("cat_feature_params", {}).get("max_ctr_complexity", 1) > 1
        for fit in fits(model)
    )


def read_forest(model: Any) -> Forest:
    saved = _saved(model)
    columns = _Columns(saved)
    if columns.joints:
        raise Unsupported("max_ctr_complexity")
    gain, base = _gain_and_base(saved)
    trees = [_symmetric(tree, columns, gain) for tree in saved.get("oblivious_trees", [])]
    trees += [_nested(tree, columns, gain, len(base)) for tree in saved.get("trees", [])]
    return Forest(trees, base, lambda table, wanted: columns.codes(table)[wanted].T, inputs=np.array(columns.inputs))


def read_terms(model: Any) -> Terms:
    """Symmetric trees, in which each split gives one bit of the leaf's number."""
    saved = _saved(model)
    columns = _Columns(saved)
    gain, base = _gain_and_base(saved)
    terms = []
    for tree in saved["oblivious_trees"]:
        tests = [columns.tests[split["split_index"]] for split in tree["splits"] or []]
        digits = [Digit(column, border, border + 1, 2**bit) for bit, (column, border) in enumerate(tests)]
        terms.append(Term(digits, np.reshape(tree["leaf_values"], (-1, len(base))) * gain))
    return Terms(terms, base, columns.codes, np.array(columns.inputs), columns.joints)


def _saved(model: Any) -> Saved:
    if model.get_text_feature_indices() or model.get_embedding_feature_indices():
        raise Unsupported("text_features" if model.get_text_feature_indices() else "embedding_features")
    if loss(model)[0] == "MultiClassOneVsAll":
        raise Unsupported("loss_function")
    return export(model)


def _gain_and_base(saved: Saved) -> tuple[float, np.ndarray]:
    gain, bias = saved["scale_and_bias"]
    return gain, np.atleast_1d(np.array(bias, float))


class _Columns:
    """All that splits read, as whole numbers: the borders that a value or a statistic passes, flags and hashes."""

    def __init__(self, saved: Saved) -> None:
        features = saved["features_info"]
        self._floats = features.get("float_features", [])
        self._categories = features.get("categorical_features", [])
        self._hashes = Hashes()
        self.inputs: list[int] = []
        """The table's column behind each."""
        self._readers: list[Callable[[np.ndarray], np.ndarray]] = []
        self._places: dict[tuple, int] = {}
        self.tests: list[tuple[int, int]] = []
        """For each split that the model can make, in its own order: a column, and the code that it must be above."""
        self.joints: list[Joint] = []

        for feature in self._floats:
            if borders := feature["borders"]:
                column = self._add(feature, "borders", partial(_float_codes, feature))
                self.tests += [(column, border) for border in range(len(borders))]
        for feature in self._categories:
            for value in feature.get("values", []):
                self.tests.append((self._add(feature, value, partial(np.equal, np.int64(value).astype(np.int32))), 0))
        read = [self._statistic(feature, saved) for feature in features.get("ctrs", [])]
        for feature, column in zip(features.get("ctrs", []), read, strict=True):
            place = column if column >= 0 else len(self.inputs) + ~column
            self.tests += [(place, border) for border in range(len(feature["borders"]))]

    def codes(self, table: Table) -> np.ndarray:
        """(columns, rows)"""
        inputs = np.unique(self.inputs).astype(int)
        coded = np.isin(inputs, [feature["flat_feature_index"] for feature in self._categories])
        given = dict(zip(inputs[~coded].tolist(), as_numbers(table, inputs[~coded], np.float32).T, strict=True))
        given |= {column: self._hashes(pd.DataFrame(table).iloc[:, column]) for column in inputs[coded].tolist()}
        codes = np.empty((len(self.inputs), table.shape[0]), np.int32)
        for place, (column, read) in enumerate(zip(self.inputs, self._readers, strict=True)):
            codes[place] = read(given[column])
        return codes

    def _add(self, feature: Saved, kind: Any, read: Callable[[np.ndarray], np.ndarray]) -> int:
        """The place of a column, which is added unless the feature has one of this kind."""
        place = self._places.setdefault((feature["flat_feature_index"], kind), len(self.inputs))
        if place == len(self.inputs):
            self.inputs.append(feature["flat_feature_index"])
            self._readers.append(read)
        return place

    def _statistic(self, feature: Saved, saved: Saved) -> int:
        """The place of a statistic's column, or the complement of its place among the joint ones."""
        elements = feature["elements"]
        keys, passed, default = statistic(feature, saved)
        if len(elements) == 1:
            read = partial(single_statistic, keys=keys, passed=passed, default=default)
            return self._add(self._categories[elements[0]["cat_feature_index"]], str(feature), read)
        digits = list(map(self._digit, elements, key_weights(len(elements))))
        # A digit counts from its lowest code, and CatBoost's hashes from zero.
        lows = np.array([min(digit.low, 0) for digit in digits])
        lowest = lows @ np.array([digit.weight for digit in digits])
        self.joints.append(Joint(digits, keys - lowest, passed, default))
        return -len(self.joints)

    def _digit(self, element: Saved, weight: int) -> Digit:
        if element["combination_element"] == "float_feature":
            feature = self._floats[element["float_feature_index"]]
            border = int(borders_passed(np.array([element["border"]], np.float32), feature["borders"])[0])
            return Digit(self._places[feature["flat_feature_index"], "borders"], border, border + 1, weight)
        feature = self._categories[element["cat_feature_index"]]
        if element["combination_element"] == "cat_feature_value":
            return Digit(self._add(feature, "hash", np.asarray), _HASHES.min, _HASHES.max, weight)
        return Digit(self._places[feature["flat_feature_index"], element["value"]], 0, 1, weight)


def _float_codes(feature: Saved, numbers: np.ndarray) -> np.ndarray:
    passed = borders_passed(numbers, feature["borders"])  # NaN passes them all
    if feature["nan_value_treatment"] == "AsTrue":
        return passed
    return np.where(np.isnan(numbers), 0, passed)


def _symmetric(saved: Saved, columns: _Columns, gain: float) -> Tree:
    """A tree whose levels each make one test. The last split is the highest bit of a leaf's number."""
    levels = [columns.tests[split["split_index"]] for split in reversed(saved["splits"] or [])]
    count = 2 ** len(levels)
    tests = np.repeat(np.reshape(levels, (-1, 2)), 2 ** np.arange(len(levels)), axis=0)
    leaves = np.reshape(saved["leaf_values"], (count, -1))
    return _tree(
        np.concatenate([2 * np.arange(count - 1) + 1, np.full(count, -1)]),
        np.concatenate([tests, np.zeros((count, 2))]),
        np.concatenate([np.zeros_like(leaves[1:]), leaves * gain]),
    )


def _nested(root: Saved, columns: _Columns, gain: float, width: int) -> Tree:
    nodes = [root]
    failing = []
    for node in nodes:
        failing.append(len(nodes) if "split" in node else -1)
        if "split" in node:
            nodes += [node["left"], node["right"]]
    tests = [columns.tests[node["split"]["split_index"]] if "split" in node else (0, 0) for node in nodes]
    values = [np.broadcast_to(node.get("value", 0.0), width) for node in nodes]
    return _tree(np.array(failing), np.array(tests, float), np.array(values) * gain)


def _tree(failing: np.ndarray, tests: np.ndarray, value: np.ndarray) -> Tree:
    """A tree in which rows that fail a node's test go to the child `failing`, and the others to the next node."""
    column, border = tests.T
    return Tree(failing, failing + 1, column.astype(int), border, np.ones(len(border), bool), value)
