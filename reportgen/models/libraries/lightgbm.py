"""LightGBM's estimators and bare boosters, read from the text form of their model."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from reportgen.inputs.columns.expected import Expected, levels_of
from reportgen.models.adapter import Adapter, Objective, PredictMethod, Unit
from reportgen.models.calling import Table
from reportgen.models.forest import TREE_COST, Forest, Tree, Unsupported, as_numbers, category_columns, set_bits
from reportgen.models.optional import need
from reportgen.models.signature import Signature
from reportgen.models.wrappers import is_a

_ZERO = float(np.float32(1e-35))  # anything this small counts as zero
_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_NOTHING_MISSING, _ZERO_MISSING = 0, 1
# Objectives that fit both proportions and classes, and those that rank, leave it to the target to tell.
_UNITS: dict[str, Unit | None] = {
    "binary": "probability",
    "multiclass": "probability",
    "multiclassova": "score",
    **dict.fromkeys(("cross_entropy", "lambdarank", "rank_xendcg", "custom")),
}
_LINKS: dict[str, Literal["log", "log_odds"]] = {
    "cross_entropy": "log_odds",
    "gamma": "log",
    "poisson": "log",
    "tweedie": "log",
}


class LightGBM(Adapter):
    packages = ("lightgbm",)
    file_format = "LightGBM"
    suffixes = (".txt",)
    mlflow_file_key = "data"
    skops_types = ("lightgbm.basic.Booster", "lightgbm.sklearn.LGBMClassifier", "lightgbm.sklearn.LGBMRegressor")
    is_row_wise = True
    importance = "gain"

    def load(self, raw: bytes, path: Path) -> Any | None:
        if not re.match(rb"(\xef\xbb\xbf)?\s*tree\r?\n", raw):
            return None
        # LightGBM finds its trees by byte offsets, and ends the process if they are off.
        text = raw.decode("utf-8-sig").replace("\r\n", "\n")
        if "\nend of trees\n" not in text:
            raise ValueError("the file is cut short")
        return need("lightgbm").Booster(model_str=re.sub(r"\ntree_sizes=.*", "", text, count=1))

    def predict_method(self, model: Any) -> PredictMethod | None:
        if not is_a(model, "Booster"):
            return None
        return PredictMethod(model.predict, _UNITS.get(self.objective(model).name, "target"))

    def inputs(self, step: Any) -> tuple[list[str], int]:
        return _booster(step).feature_name(), _booster(step).num_feature()

    def columns(self, step: Any, found: Signature) -> list[Expected]:
        return _columns(_booster(step), found)

    def objective(self, model: Any) -> Objective:
        named = re.search(r"^objective=(\w+)", _booster(model).model_to_string(num_iteration=1), re.MULTILINE)
        return Objective(named[1], _LINKS.get(named[1])) if named else Objective("custom")

    def log_odds(self, model: Any) -> Callable[[Table], np.ndarray]:
        return partial(model.predict, raw_score=True)

    def structure(self, model: Any) -> Literal["trees"]:
        return "trees"

    def trees(self, model: Any) -> Forest:
        return _forest(model)

    def cost(self, step: Any) -> float:
        return 0.3 + TREE_COST * _booster(step).num_trees()


ADAPTER = LightGBM()


def _booster(model: Any) -> Any:
    return getattr(model, "booster_", model)


def _columns(booster: Any, found: Signature) -> list[Expected]:
    expected, lists = [Expected("number")] * booster.num_feature(), booster.pandas_categorical or []
    text = booster.model_to_string(num_iteration=1)
    ranges = re.findall(r"^feature_infos=(.*)$", text, re.MULTILINE)[0].split()
    listed = "".join(re.findall(r"^\[categorical_feature: ([\d,]*)\]$", text, re.MULTILINE))
    declared = {int(place) for place in listed.split(",") if place}
    # A numeric column is described as [low:high], a category by its codes, and a constant column as "none".
    declared |= {place for place, one in enumerate(ranges) if one[0] != "[" and one != "none"}
    met = {place: [int(code) for code in re.findall(r"(?<![-\d])\d+", ranges[place])] for place in sorted(declared)}
    for place, values in met.items():
        expected[place] = Expected("number", tuple(values), nominal=True)
    if len(met) == len(lists) and all(
        max(one, default=-1) < len(levels) for one, levels in zip(met.values(), lists, strict=True)
    ):
        for place, levels in zip(sorted(declared), lists, strict=True):
            expected[place] = levels_of(levels, category=True)
        return expected
    # An ordered category is passed off as a numeric column of its codes.
    for levels in lists:
        codes = {place for place, one in enumerate(ranges) if one == "none" or _spans_codes(one, len(levels))}
        found.unplaced.append((tuple(levels), dict.fromkeys(codes, False) | dict.fromkeys(declared, True)))
    return expected


def _spans_codes(described: str, count: int) -> bool:
    span = re.fullmatch(r"\[\d+:(\d+)\]", described)
    return span is not None and int(span[1]) < count


def _forest(model: Any) -> Forest:
    booster = _booster(model)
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
        found = np.where(np.abs(found) <= _ZERO, np.where((zero_missing & ~coded)[columns], np.nan, 0), found)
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
    left, right = (
        np.where(child < 0, splits + ~child, child)
        for child in (by_node(f"{side}_child", int) for side in ("left", "right"))
    )
    left[splits:] = -1
    kinds, threshold = by_node("decision_type", int), by_node("threshold", float)
    categorical = kinds & _CATEGORICAL > 0
    # Where it met no missing values, it reads one as zero.
    missing_left = np.where(kinds >> 2 == _NOTHING_MISSING, threshold >= 0, kinds & _DEFAULT_LEFT > 0) & ~categorical
    bounds, words = (np.array(fields.get(key, "").split(), np.int64) for key in ("cat_boundaries", "cat_threshold"))
    categories = {
        node: set_bits(words[bounds[int(threshold[node])] : bounds[int(threshold[node]) + 1]])
        for node in np.flatnonzero(categorical).tolist()
    }
    value = np.concatenate([np.zeros(splits), leaves * gain])[:, None]
    return Tree(left, right, by_node("split_feature", int), threshold, missing_left, value, output, categories), kinds
