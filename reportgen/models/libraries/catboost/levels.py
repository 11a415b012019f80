"""The categories that a CatBoost model knows. It keeps only their hashes."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

_MULTIPLIER = 0x4906BA494954CB65
"""CatBoost's, for the key of a category in a table of target statistics."""


def unknown_values(model: Any, table: Any, place: int) -> tuple[np.ndarray, int] | None:
    """Marks the rows whose category in one column the model never met, with how many it did; None if it cannot tell."""
    from catboost import Pool

    pool = Pool(table, cat_features=model.get_cat_feature_indices())
    with TemporaryDirectory() as folder:
        model.save_model(str(path := Path(folder) / "model.json"), format="json", pool=pool)
        saved = json.loads(path.read_bytes())
    features = saved["features_info"]
    named = {entry["value"]: entry["hash"] % 2**32 for entry in features["cat_features_hash"]}
    hashes = [named[str(value)] for value in pd.DataFrame(table).iloc[:, place].tolist()]
    own = next(one for one in features["categorical_features"] if one["flat_feature_index"] == place)
    for key, counted in saved.get("ctr_data", {}).items():
        if [part.get("cat_feature_index") for part in json.loads(key)["identifier"]] == [own["feature_index"]]:
            met = {int(one) for one in counted["hash_map"][:: counted["hash_stride"]]} - {2**64 - 1}
            return np.array([_key(one) not in met for one in hashes]), len(met)
    # Of a one-hot column it keeps just the categories that splits name, so only the lack of all of them tells.
    split = {one % 2**32 for one in own.get("values", ())}
    if 1 < len(set(hashes)) <= 2 * len(split) and split.isdisjoint(hashes):
        return np.ones(len(hashes), bool), len(split)
    return None


def _key(value_hash: int) -> int:
    signed = value_hash - 2**32 * (value_hash >= 2**31)
    return _MULTIPLIER * _MULTIPLIER * signed % 2**64
