"""The types and levels that LightGBM and XGBoost keep of their columns."""

import re
from dataclasses import replace
from typing import Any

from reportgen.models.signature import Expected, Signature, levels_of
from reportgen.models.wrappers import booster_of

KEEPS_LEVELS = "keeps_levels"
"""Marks a booster from a file that would list its levels if it had any."""


def lightgbm_columns(booster: Any, found: Signature) -> list[Expected]:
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


def _is_whole(level: bytes) -> bool:
    """XGBoost 3.2 cuts names beyond ASCII at the wrong places, and a later release may have loaded such a model."""
    import xgboost

    is_mended = not xgboost.__version__.startswith(("3.1.", "3.2."))
    return level.isascii() or (is_mended and level.decode(errors="replace").encode() == level)


def xgboost_columns(model: Any) -> list[Expected]:
    booster = booster_of(model)
    types = booster.feature_types or ["float"] * booster.num_features()
    # Types that were listed by hand mark plain numbers as categories. Otherwise they came from pandas' category type.
    by_hand = "q" in types or not booster.feature_names or (model is not booster and model.feature_types)
    plain = by_hand or booster.attr(KEEPS_LEVELS)
    category = Expected("number", nominal=True) if plain else Expected(category=True, coded=True)
    expected = [category if kind == "c" else Expected("number") for kind in types]
    # XGBoost has kept the levels themselves since 3.1.
    if "c" in types and hasattr(booster, "get_categories"):
        kept = booster.get_categories(export_to_arrow=True)
        for place, (_, levels) in enumerate([] if kept.empty() else kept.to_arrow()):
            if levels is None:
                continue
            raw = tuple(levels.view("binary").to_pylist()) if levels.type == "string" else ()
            if all(map(_is_whole, raw)):
                expected[place] = replace(levels_of(levels.to_pylist(), category=True), coded=True)
            else:
                expected[place] = Expected(category=True, coded=True, garbled=raw)
    return expected
