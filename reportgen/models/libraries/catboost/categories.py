"""How CatBoost reads a category: as a hash, by which it looks up statistics of the target and of frequency."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import from_json

Saved = dict[str, Any]

_MULTIPLIER = 0x4906BA494954CB65
_NO_KEY = 2**64 - 1


def export(model: Any, pool: Any = None) -> Saved:
    """The model's JSON form."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "model.json"
        model.save_model(str(path), format="json", pool=pool)
        return from_json(path.read_bytes())


class Hashes:
    """Turns categories into their signed 32-bit hashes."""

    def __init__(self) -> None:
        self._known: dict[str, int] = {}

    def __call__(self, cells: pd.Series) -> np.ndarray:
        from catboost import Pool

        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        values = distinct.tolist()
        if new := [[value] for value in values if str(value) not in self._known]:
            # CatBoost tells a hash only by exporting a model with it, and any model will do.
            entries = export(_small_model(), Pool(new, cat_features=[0]))["features_info"]["cat_features_hash"]
            self._known |= {entry["value"]: entry["hash"] for entry in entries}
        return np.array([self._known[str(value)] for value in values]).astype(np.int32)[codes]


@cache
def _small_model() -> Any:
    from catboost import CatBoostRegressor

    model = CatBoostRegressor(1, cat_features=[0], thread_count=1, logging_level="Silent", allow_writing_files=False)
    return model.fit([["a"], ["b"]], [0, 1])


def key_weights(count: int) -> list[int]:
    """What each of so many elements is multiplied by in their key, which is the sum at 64 bits."""
    powers = [pow(_MULTIPLIER, count + 1 - place, 2**64) for place in range(count)]
    return np.array(powers, np.uint64).view(np.int64).tolist()


def statistic(feature: Saved, saved: Saved) -> tuple[np.ndarray, np.ndarray, int]:
    """A statistic's sorted keys, how many of its borders each one's value passes, and that for any other key."""
    table = saved["ctr_data"][feature["identifier"]]
    entries = table["hash_map"]
    stride = table["hash_stride"]
    keys = np.array(list(map(int, entries[::stride])), np.uint64)
    # The last line, of zeros, is for keys that it never met.
    counts = np.array([[*entries[place::stride], 0] for place in range(1, stride)], np.float32)
    kind = feature["ctr_type"]
    border = feature["target_border_idx"]
    if kind in ("Counter", "FeatureFreq"):
        part = counts[0]
        whole = np.float32(table["counter_denominator"])
    elif kind.endswith("MeanValue"):
        part, whole = counts
    else:
        part = counts[border] if kind == "Buckets" else counts[border + 1 :].sum(axis=0)
        whole = counts.sum(axis=0)
    above, below, shift, scale = np.array(
        [feature[name] for name in ("prior_numerator", "prior_denomerator", "shift", "scale")], np.float32
    )
    passed = borders_passed(((part + above) / (whole + below) + shift) * scale, feature["borders"])
    used = np.flatnonzero(keys != _NO_KEY)
    used = used[np.argsort(keys[used].view(np.int64))]
    return keys[used].view(np.int64), passed[used], int(passed[-1])


def single_statistic(hashes: np.ndarray, keys: np.ndarray, passed: np.ndarray, default: int) -> np.ndarray:
    """The borders that a `statistic` of one column passes, for each of that column's hashes."""
    codes, distinct = pd.factorize(hashes)
    places = pd.Index(keys).get_indexer(distinct.astype(np.int64) * key_weights(1)[0])
    return np.append(passed, default)[places][codes]


def borders_passed(values: np.ndarray, borders: Sequence[float]) -> np.ndarray:
    return np.searchsorted(np.array(borders, np.float32), values)
