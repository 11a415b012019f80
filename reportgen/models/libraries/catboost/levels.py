"""The categories that a CatBoost model knows. It keeps only their hashes."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from reportgen.models.libraries.catboost.categories import Hashes, Saved, key_weights, statistic


def unknown_values(exported: Callable[[], Saved], table: Any, place: int) -> tuple[np.ndarray, int] | None:
    """Marks the rows whose category in one column the model never met, with how many it did; None if it cannot tell."""
    saved = exported()
    hashes = Hashes()(pd.DataFrame(table).iloc[:, place]).astype(np.int64)
    features = saved["features_info"]
    own = next(entry for entry in features["categorical_features"] if entry["flat_feature_index"] == place)
    for counted in features.get("ctrs", ()):
        columns = [part.get("cat_feature_index") for part in json.loads(counted["identifier"])["identifier"]]
        if columns == [own["feature_index"]]:
            met = statistic(counted, saved)[0]
            return ~np.isin(hashes * key_weights(1)[0], met), len(met)
    # Of a one-hot column it keeps just the categories that splits name, so only the lack of all of them tells.
    split = {hashed % 2**32 for hashed in own.get("values", ())}
    held = set((hashes % 2**32).tolist())
    if 1 < len(held) <= 2 * len(split) and split.isdisjoint(held):
        return np.ones(len(hashes), bool), len(split)
    return None
