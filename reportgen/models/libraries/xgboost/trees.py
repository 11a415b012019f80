"""XGBoost's trees, read from the JSON form of their model."""

from itertools import pairwise
from typing import Any

import numpy as np
from pydantic_core import from_json

from reportgen.models.calling import Table
from reportgen.models.forest import Forest, Tree, Unsupported, as_numbers, category_columns


def read_forest(model: Any, booster: Any, link: str | None) -> Forest:
    learner = from_json(booster.save_raw("json"))["learner"]
    method = learner["gradient_booster"]
    objective = learner["objective"]["name"]
    if method["name"] == "gblinear":
        raise Unsupported("gblinear")
    if objective == "binary:hinge":
        raise Unsupported("objective")
    saved = method.get("gbtree", method)["model"]
    count = len(saved["trees"])
    if best := booster.attr("best_iteration"):
        count = saved["iteration_indptr"][int(best) + 1]
    weights = method.get("weight_drop") or saved.get("weight_drop") or [1.0] * count
    trees = [_tree(*entry) for entry in zip(saved["trees"][:count], saved["tree_info"], weights, strict=False)]

    settings = learner["learner_model_param"]
    base = np.array(settings["base_score"].strip("[]").split(","), np.float32).astype(float)
    if link == "log_odds":
        base = np.log(base) - np.log(1 - base)
    elif link == "log":
        base = np.log(base)
    known = [_levels(entry) for entry in saved.get("cats", {}).get("enc", [])]
    missing = getattr(model, "missing", None)

    def numbers(table: Table, columns: np.ndarray) -> np.ndarray:
        levels = {
            column: (known and known[column]) or table.dtypes.iloc[column].categories
            for column in category_columns(table)
        }
        found = as_numbers(table, columns, np.float32, levels=levels, absent=np.nan)
        if missing is None:
            return found
        return np.where(found == np.float32(missing), np.nan, found)

    return Forest(trees, np.broadcast_to(base, max(int(settings["num_class"]), len(base))), numbers)


def _tree(saved: dict[str, Any], output: int, weight: float) -> Tree:
    if int(saved["tree_param"]["size_leaf_vector"]) > 1:
        raise Unsupported("multi_strategy")
    left = np.array(saved["left_children"])
    right = np.array(saved["right_children"])
    conditions = np.array(saved["split_conditions"], np.float32)
    missing_left = np.array(saved["default_left"], bool)
    categories = {}
    for node, start, size in zip(*(saved[f"categories_{key}"] for key in ("nodes", "segments", "sizes")), strict=True):
        # XGBoost sends the categories that it lists to the right.
        categories[node] = np.array(saved["categories"][start : start + size])
        left[node], right[node] = right[node], left[node]
        missing_left[node] = not missing_left[node]
    return Tree(
        left=left,
        right=right,
        column=np.array(saved["split_indices"]),
        threshold=np.nextafter(conditions, np.float32(-np.inf)),  # it goes left only below the condition
        missing_left=missing_left,
        value=conditions.astype(float)[:, None] * weight,
        output=output,
        categories=categories,
    )


def _levels(saved: dict[str, Any]) -> list[Any]:
    """The categories that a column was fitted on, or none where they cannot be read back."""
    if "offsets" not in saved:
        return saved["values"]
    if any(not 0 <= byte < 128 for byte in saved["values"]):
        return []  # XGBoost 3.2 cuts such names at the wrong places
    text = bytes(saved["values"]).decode()
    return [text[start:stop] for start, stop in pairwise(saved["offsets"])]
