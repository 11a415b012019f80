"""What the data holds, and whether it can be trusted as a test: gaps, rows shared with training, and leaks.

A leak is looked for one feature at a time, so one that takes two features together is missed.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.analyses.data.resampling import resampling
from reportgen.analyses.data.words import TEXT_ROWS, predict_from_words
from reportgen.data.dataset import Dataset
from reportgen.inputs.row_hashes import mix_in
from reportgen.results.long_tables import along, long_form, stack
from reportgen.runtime.progress import advance
from reportgen.settings import Settings
from reportgen.stats.association import chance_error, explained, separation
from reportgen.stats.bins import weighted_quantiles
from reportgen.stats.comparisons import critical_z
from reportgen.stats.design import SampleDesign
from reportgen.stats.metrics import ALL_METRICS
from reportgen.stats.scored import Scored
from reportgen.study import Evidence, Rule, Shape, Study, only, statistics
from reportgen.study.columns.profile import Profile
from reportgen.study.partitions import safe_bands

RULES = {
    "leak": Rule(
        "critical",
        0.95,
        ("feature",),
        when="One feature alone clearly predicts the target with a ROC AUC (or R² of ranks) above `threshold`, and the "
        "others are at least three times as far from perfect.",
    ),
    "shared_rows": Rule(
        "critical",
        0.02,
        when="The share of test rows that are also training rows clearly exceeds coincidence, by more than "
        "`threshold`.",
    ),
    "shared_ids": Rule(
        "warning",
        0.02,
        when="More than `threshold` of the test rows, beside any shared rows, have an id or a cluster that is in the "
        "training data.",
    ),
    "resampled": Rule(
        "warning",
        1.5,
        when="The predicted odds are clearly over `threshold` times too high or too low in all, and the model was "
        "trained, by sampling or by weights, on a share of positives that accounts for it.",
    ),
    "mostly_missing": Rule(
        "note", 0.5, ("feature",), when="A feature is missing in more than `threshold` of the test rows."
    ),
    "rare_class": Rule("note", 10, ("label",), when="A class has fewer than `threshold` test rows."),
}

_APART = 3
"""A leak is so many times nearer to perfect than the next feature."""
_QUARTILE_ROWS = 20
_DETAILED_FEATURES = 3
"""With so many features that are nearly always different, two people do not have the same row by chance."""
_COMMON_PATTERN = 20
"""A detailed row with more copies than this is a default, such as that of an empty form."""

_FEATURES = statistics(
    "feature kind",
    levels="The number of its distinct values.",
    first="Its lower quartile, as text.",
    last="Its upper quartile, as text.",
    missing="Its missing share of the test rows.",
    train_missing="Its missing share of the training rows.",
    infinite="Its infinite share of the test rows.",
    alone="How well it tells the target alone: ROC AUC, or R² of ranks. Empty for identifiers.",
)
_CLASSES = statistics(
    "label", rows="Its test rows.", share="Its share of them.", train_share="Its share of the training rows."
)
SHAPE = Shape(
    statistics(
        rows="The number of test rows used.",
        with_missing="Features with gaps.",
        shared="Test rows that are training rows too.",
        shared_ids="Test rows whose id or cluster the training data has too.",
    ),
    {"features": _FEATURES, "classes": _CLASSES},
    {
        "leak": statistics(
            "feature", value=_FEATURES["alone"], word="In free text, the one word that does most of it."
        ),
        "mostly_missing": statistics("feature", share=_FEATURES["missing"]),
        "resampled": statistics(
            trained="The share of positives that the model was trained on.",
            observed="Their share of the test rows.",
            predicted="The mean prediction for those.",
            is_in_the_rows="Whether the training rows have that share. If not, weights or a sampler gave it.",
            negatives_kept="The factor on the odds that would make the mean prediction right.",
        ),
        "rare_class": only(_CLASSES, "label rows"),
        "shared_ids": statistics(role="id or cluster.", rows="Test rows that share one.", share="Their share."),
        "shared_rows": statistics(
            rows="Test rows that are training rows.", share="Their share.", chance="What coincidence gives."
        ),
    },
)


class Options(Settings):
    pass


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    test = study.test
    train = study.inputs.train
    missing, infinite, keys = _scan(test, study.features)
    train_missing: list[float] | float = np.nan
    train_keys = None
    if train:
        train_missing, _, train_keys = _scan(train, study.features)
    alone, words = _strengths(study, rng)
    features = pd.DataFrame(
        [_describe(study.profile(name)) for name in study.features], columns=["kind", "levels", "first", "last"]
    ).assign(feature=study.features, missing=missing, train_missing=train_missing, infinite=infinite, alone=alone)
    features = features.set_index("feature").reset_index().sort_values("alone", ascending=False, kind="stable")

    tables = {"features": features}
    if study.task.classes:
        tables["classes"] = _classes(study)
    facts: dict = {
        "rows": len(study.reference),
        "with_missing": int((features["missing"] > 0).sum()),
        "shared": None,
    }
    if train and train_keys is not None and study.features:
        if train.y is not None:
            mix_in(keys, pd.Series(test.y, copy=False))
            mix_in(train_keys, pd.Series(train.y, copy=False))
        facts["shared"] = _shared(study, train, keys, train_keys)
    facts["shared_ids"] = _shared_ids(study)
    return Evidence(tables, facts, _findings(study, tables, facts, words))


def _scan(data: Dataset, features: list[str]) -> tuple[list[float], list[float], np.ndarray]:
    """Each feature's missing share and infinite share, and each row's hash, from one pass over the columns."""
    missing = []
    infinite = []
    keys = np.zeros(len(data), dtype=np.uint64)
    total = data.weight.sum()
    for name in features:
        column = data.column(name)
        missing.append(data.weight[column.isna().to_numpy()].sum() / total)
        if column.dtype.kind == "f":
            is_infinite = np.isinf(column.to_numpy(float, na_value=np.nan))
        else:
            is_infinite = []
        infinite.append(data.weight[is_infinite].sum() / total)
        mix_in(keys, column)
        advance(0.4 / len(features))
    return missing, infinite, keys


def _describe(profile: Profile) -> tuple[str, int, str | None, str | None]:
    """Its kind, its distinct values, and the ends of the middle half of a number or date."""
    levels = profile.column.nunique()
    if levels < 2:
        kind = "constant" if levels else "empty"
        return kind, levels, None, None
    if not profile.is_ordered:
        return profile.kind, levels, None, None
    numbers = profile.numbers(profile.column)
    counted = np.isfinite(numbers)
    if counted.sum() < _QUARTILE_ROWS or not profile.printable_range:
        return profile.kind, levels, None, None
    ends = weighted_quantiles(numbers[counted], np.ones(counted.sum()), [0.25, 0.75])
    ends = ends.clip(*profile.printable_range)
    if profile.kind == "date" and np.ptp(ends) > 2:
        ends = np.floor(ends)
    else:
        ends = profile.units.printable(ends)
    # Rounding may have made one value of the two.
    return profile.kind, levels, profile.units.text(ends[0]), profile.units.text(ends[-1])


def _strengths(study: Study, rng: np.random.Generator) -> tuple[list[float], dict[str, str]]:
    """How well each feature alone tells the target, and by feature any one word that does most of that.

    The measure is ROC AUC averaged over classes, or R² of the target's rank.
    """
    sample = study.reference
    assert sample.y is not None
    half = SampleDesign.of(sample, rng).halves()
    classes = len(study.task.classes)
    ranks = pd.Series(sample.y).rank().to_numpy()
    strengths: list[float] = []
    words: dict[str, str] = {}
    for name in study.features:
        if study.profile(name).kind == "text":
            strength, word = _strength_of_words(study, name)
            strengths.append(strength)
            if word:
                words[name] = word
            continue
        codes = safe_bands(study.profile(name), max(20, min(2 * classes, 100)), levels=100).codes(sample.X[name])
        if classes:
            areas = separation(codes, sample.y, classes, sample.weight, half)
            strengths.append(np.nan if np.isnan(areas).all() else max(np.nanmean(areas), 0.5))
        else:
            strengths.append(explained(codes, ranks, sample.weight, half))
    return strengths, words


def _strength_of_words(study: Study, feature: str) -> tuple[float, str | None]:
    """A free text's strength, which is NaN if its rows share no words, and its most telling word."""
    task = study.task
    rows = study.rows(TEXT_ROWS)
    assert rows.y is not None
    y = rows.y if task.classes else pd.Series(rows.y).rank().to_numpy()
    # The words' predictions are scores for the positive class, whichever way the model's own run.
    perfect = Scored(task, y, np.zeros((len(y), len(task.outputs))), rows.weight).without_error()
    half = SampleDesign.of(rows, study.rng("words")).halves()
    found = predict_from_words(rows.X[feature], perfect.predictions, rows.weight, half, study.policy.people(rows))
    if found is None:
        return np.nan, None
    metric, no_skill = ("roc_auc", 0.5) if task.classes else ("r2", 0.0)
    strength = ALL_METRICS[metric](replace(perfect, predictions=found.predictions))
    return float(np.maximum(strength, no_skill)), found.word


def _classes(study: Study) -> pd.DataFrame:
    size = len(study.task.classes)

    def shares(data: Dataset | None) -> np.ndarray | float:
        if data is None or data.y is None:
            return np.nan
        return np.bincount(data.y, data.weight, size) / data.weight.sum()

    counts = {"rows": np.bincount(study.scored.y, minlength=size), "share": shares(study.test)}
    return stack([long_form(label=along(study.task.classes), **counts, train_share=shares(study.inputs.train))])


def _shared(study: Study, train: Dataset, keys: np.ndarray, train_keys: np.ndarray) -> dict:
    """The test rows that are also training rows, and the share that coincidence would explain.

    A new row repeats a training row as often as one training row repeats another (Good 1953). That
    fails where rows were copied before the split, so detailed rows count as coincidences only if common.
    """
    patterns, pattern, copies = np.unique(train_keys, return_inverse=True, return_counts=True)
    is_shared = pd.Series(keys, copy=False).isin(patterns).to_numpy()
    distinct = max(len(np.unique(keys[: len(study.reference)])), 100)
    fine_features = [name for name in study.features if study.reference.X[name].nunique() > distinct / 2]
    most_copies = _COMMON_PATTERN if len(fine_features) >= _DETAILED_FEATURES else 1
    is_repeated = copies[pattern] > most_copies
    share, low, _ = SampleDesign(np.ones(len(keys)), study.test.clusters).rate(is_shared)
    chance, _, high = SampleDesign(np.ones(len(train_keys)), train.clusters).rate(is_repeated)
    is_clear = share - chance > critical_z(2) * np.hypot(share - low, 1.5 * (high - chance)) / 2
    return {"rows": int(is_shared.sum()), "share": share, "chance": chance, "beyond_chance": is_clear}


def _shared_ids(study: Study) -> dict | None:
    """The test rows whose id is in the training data too, or whose cluster is if that makes more."""
    seen = study.inputs.seen_in_training
    if not seen:
        return None
    role = max(sorted(seen, reverse=True), key=lambda role: seen[role].sum())
    return {"role": role, "rows": int(seen[role].sum()), "share": float(seen[role].mean())}


def _leaks(study: Study, features: pd.DataFrame) -> pd.DataFrame:
    """Features that are nearly perfect alone, and far ahead of the rest: in an easy task many are strong."""
    sample = study.reference
    ranked = features[features["alone"].notna()]
    assert sample.y is not None
    if study.task.classes:
        no_skill = 0.5
        error = chance_error(sample.y == np.bincount(sample.y).argmax(), SampleDesign.of(sample))
    else:
        no_skill = 0.0
        error = 1 / np.sqrt(SampleDesign.of(sample).effective_rows(sample.y))
    strength = ranked["alone"].to_numpy()
    strong = strength > max(study.thresholds["leak"], no_skill + critical_z(len(ranked)) * error)
    next_strength = np.append(strength, no_skill)[1:]
    apart = 1 - next_strength > _APART * (1 - strength)
    return ranked.iloc[: np.flatnonzero(strong & apart).max(initial=-1) + 1]


def _findings(study: Study, tables: dict[str, pd.DataFrame], facts: dict, words: dict[str, str]) -> dict[str, Any]:
    features = tables["features"]
    shared = facts["shared"]
    found: dict[str, Any] = {}
    # Without the model, nothing says which of the table's columns it was given.
    if study.inputs.model:
        leaks = _leaks(study, features).itertuples()
        found["leak"] = [
            {"feature": leak.feature, "value": leak.alone, "word": words.get(leak.feature)} for leak in leaks
        ]
        sparse = features[features["missing"] > study.thresholds["mostly_missing"]].nlargest(len(features), "missing")
        found["mostly_missing"] = [{"feature": line.feature, "share": line.missing} for line in sparse.itertuples()]
    if shared and shared["beyond_chance"] and shared["share"] - shared["chance"] > study.thresholds["shared_rows"]:
        found["shared_rows"] = {key: shared[key] for key in ("rows", "share", "chance")}
    # A row that is in both has its id in both.
    explained = found.get("shared_rows", {}).get("share", 0)
    ids = facts["shared_ids"]
    if ids and ids["share"] - explained > study.thresholds["shared_ids"]:
        found["shared_ids"] = ids
    if values := resampling(study, study.thresholds["resampled"]):
        found["resampled"] = values
    if "classes" in tables:
        classes = tables["classes"]
        rare = classes[classes["rows"] < study.thresholds["rare_class"]].sort_values("rows", kind="stable")
        found["rare_class"] = rare[["label", "rows"]].to_dict("records")
    return found
