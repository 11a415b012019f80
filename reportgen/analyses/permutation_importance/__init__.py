"""How much worse a metric gets when a feature is shuffled (Breiman 2001; Fisher, Rudin and Dominici 2019).

It misleads where features are correlated: shuffling then makes rows that cannot occur, and a
feature's twin can stand in for it. Shuffle such features together, as a named group.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from reportgen.analyses.permutation_importance.scorers import check_scorer, sklearn_scorer
from reportgen.engine.base import Change
from reportgen.errors import InputError
from reportgen.runtime.progress import advance
from reportgen.runtime.threads import in_threads
from reportgen.settings import Feature, OneOrMore, Settings
from reportgen.stats.design import SampleDesign
from reportgen.stats.intervals import normal_interval, student_factor
from reportgen.stats.metrics import influence, metrics_for
from reportgen.stats.scored import Scored
from reportgen.stats.yardstick import yardstick
from reportgen.study import Evidence, NotApplicable, Rule, Shape, Study, only, statistics

RULES = {
    "dominant_feature": Rule(
        "note", 0.6, ("feature",), when="One of three or more features has more than `threshold` of all importance."
    ),
    "unused_features": Rule("note", None, ("feature",), when="Shuffling a feature changes no prediction."),
}

_USUAL_REPEATS = 10
_ROWS_FOR_THREADS = 20_000
"""Enough that numpy's loops outweigh Python's own steps, which threads cannot share."""

# Our own metric wherever a scorer's name means the same thing: it is quicker, and has a fuller interval.
_SAME = {
    "neg_log_loss": "log_loss",
    "neg_root_mean_squared_error": "rmse",
    "neg_mean_absolute_error": "mae",
}

Measure = Callable[[Scored], tuple[float, np.ndarray | None]]
"""A score, higher being better, and each row's influence on it where that is known."""


def _usable_metric(name: str, info: ValidationInfo) -> str:
    if task := (info.context or {}).get("task"):
        ours = [name for name, metric in metrics_for(task).items() if metric.better]
        if _SAME.get(name, name) not in ours:
            check_scorer(name, task, others=ours)
    return name


_SCORES = statistics(
    "feature low high",
    mean="How much worse the metric gets.",
    std="Its standard deviation over the shuffles.",
    share="Its share of all importance.",
    best="The best rank that the data allows.",
    worst="The worst rank that the data allows.",
    tied="Whether `best` and `worst` differ.",
)
SHAPE = Shape(
    statistics(
        "metric",
        rows="The number of test rows used.",
        repeats="Shuffles of each feature.",
        interval="What the intervals allow for: rows or shuffles.",
        groups="The sets shuffled as one.",
    ),
    {"scores": _SCORES},
    {
        "dominant_feature": only(_SCORES, "feature share"),
        "unused_features": statistics("feature", rows="The rows tried.", features="The first few."),
    },
)


class Options(Settings):
    repeats: int = Field(_USUAL_REPEATS, ge=2, le=1000)
    """Shuffles of each feature."""
    metric: Annotated[str, AfterValidator(_usable_metric)] | None = None
    """A metric, or the name of a scikit-learn scorer. Default: the leading metric; log_loss for many classes."""
    rows: int | None = Field(None, ge=2)
    """Test rows to use. Default: up to 100,000, fewer for a slow model."""
    groups: dict[str, Annotated[OneOrMore[Feature], Field(min_length=1)]] = Field({})
    """Named sets of features, each shuffled as one in place of its members."""

    @field_validator("groups")
    @classmethod
    def _names_are_free(cls, groups: dict[str, list[str]], info: ValidationInfo) -> dict[str, list[str]]:
        alone = set((info.context or {}).get("features") or ()).difference(*groups.values())
        if taken := sorted(alone.intersection(groups)):
            raise InputError("a feature outside the group has this name; choose another.", key=taken[0])
        return groups


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    grouped = set().union(*options.groups.values())
    feature_sets = {name: [name] for name in study.features if name not in grouped} | options.groups
    # Whoever asks for more repeats wants precision, and must not pay for them in rows.
    calls = min(options.repeats, _USUAL_REPEATS) * len(feature_sets)
    data = study.rows(options.rows or study.affordable(calls, most=100_000, least=100))
    assert data.y is not None
    donors = _donors(data.weight, options.repeats, rng)
    shuffles = [Change(data.X[list(dict.fromkeys(members))], donors) for members in feature_sets.values()]
    unchanged = Change(shuffles[0].values, np.arange(len(data))[:, None])
    varied = study.held_out_engine(data).vary(data.X, [unchanged, *shuffles])
    # The engine's predictions on both sides, so that an unused feature scores exactly zero.
    scored = Scored(
        study.task, data.y, next(varied)[:, 0], data.weight, data.clusters, study.inputs.evaluation.widening
    )
    metric = options.metric or _default_metric(scored)
    measure = _measure(metric, scored)
    own, own_influence = measure(scored)
    if not np.isfinite(own):
        raise NotApplicable("undefined_metric")

    design = SampleDesign.of(scored, rng)
    drops = []
    influences = []
    moved = []
    for predictions in varied:
        repeats = predictions.swapaxes(0, 1)
        is_used = not all(np.allclose(repeat, scored.predictions, rtol=1e-10, atol=0) for repeat in repeats)
        moved.append(is_used)
        if is_used:
            scores, row_influence = _shuffled(measure, scored, predictions, donors, own_influence)
        else:
            scores = [own]
            row_influence = None
        drops.append(np.broadcast_to(own - np.array(scores), options.repeats))
        influences.append(design.unit_influence(np.zeros(len(data)) if row_influence is None else row_influence))
        advance(1 / len(feature_sets))

    known_influences = None if own_influence is None else np.array(influences)
    scores_table = _summary(list(feature_sets), np.array(drops), known_influences)
    facts = {
        "metric": _SAME.get(metric, metric),
        "rows": len(data),
        "repeats": options.repeats,
        "interval": "shuffles" if own_influence is None else "rows",
        "groups": options.groups,
    }
    unused = [name for name, used in zip(feature_sets, moved, strict=True) if not used]
    return Evidence({"scores": scores_table}, facts, _findings(study, scores_table, unused, len(data)))


def _default_metric(scored: Scored) -> str:
    metrics = metrics_for(scored.task)
    first = "log_loss" if scored.task.kind == "multiclass" else yardstick(scored.task).leading
    choices = [name for name in (first, "log_loss", "accuracy", "rmse") if name in metrics]
    return next(name for name in choices if np.isfinite(metrics[name](scored)))


def _measure(name: str, scored: Scored) -> Measure:
    metric = metrics_for(scored.task).get(_SAME.get(name, name))
    if metric is None:
        scorer = sklearn_scorer(name, scored.task)
        return lambda rows: (scorer(rows), None)
    if metric.function:
        return lambda rows: (metric.better * metric(rows), None)

    def measure(rows: Scored) -> tuple[float, np.ndarray]:
        value, row_influence = influence(metric, rows)
        return metric.better * value, metric.better * row_influence

    return measure


def _donors(weight: np.ndarray, repeats: int, rng: np.random.Generator) -> np.ndarray:
    """Whose value each row takes, as (rows, repeats). Rows donate in proportion to weight: once, if unweighted."""
    rows = len(weight)
    total = np.cumsum(weight)

    def shuffles() -> Iterator[np.ndarray]:
        for _ in range(repeats):
            marks = (np.arange(rows) + rng.uniform(1e-6, 1 - 1e-6)) * (total[-1] / rows)
            yield rng.permutation(np.searchsorted(total, marks))

    return np.column_stack(list(shuffles()))


def _shuffled(
    measure: Measure, scored: Scored, predictions: np.ndarray, donors: np.ndarray, own_influence: np.ndarray | None
) -> tuple[list[float], np.ndarray | None]:
    """The score after each shuffle, and each row's influence on the mean drop.

    A row counts twice, as itself and as a donor; leaving the second out can halve the interval.
    """

    def measured(repeat: int) -> tuple[float, np.ndarray | None]:
        return measure(replace(scored, predictions=np.ascontiguousarray(predictions[:, repeat])))

    # Only our own metrics have influences, and only they are known to be safe in threads.
    each = in_threads if own_influence is not None and len(scored) >= _ROWS_FOR_THREADS else map
    scores = []
    total = np.zeros(len(scored))
    for repeat, (score, row_influence) in enumerate(each(measured, range(donors.shape[1]))):
        scores.append(score)
        if row_influence is not None and own_influence is not None:
            drop = own_influence - row_influence
            total += drop + np.bincount(donors[:, repeat], drop, len(scored))
    return scores, total / donors.shape[1]


def _summary(names: list[str], drops: np.ndarray, influences: np.ndarray | None) -> pd.DataFrame:
    """Each feature's importance, and the `best` and `worst` rank that paired differences allow it.

    `influences` is (features, units); without it, only the noise of shuffling is known.
    """
    repeats = drops.shape[1]
    mean = drops.mean(axis=1)
    if influences is None:
        influences = student_factor(repeats - 1) * (drops - mean[:, None]) / np.sqrt(repeats * (repeats - 1))
    covariance = influences @ influences.T
    variance = covariance.diagonal()
    gap_error = np.sqrt(np.maximum(variance[:, None] + variance - 2 * covariance, 0))
    clearly_above = normal_interval(mean[:, None] - mean, gap_error).low > 0
    _, low, high = normal_interval(mean, np.sqrt(variance))
    table = pd.DataFrame(
        {
            "feature": names,
            "mean": mean,
            "std": drops.std(axis=1),
            "low": low,
            "high": high,
            "share": mean.clip(0) / (mean.clip(0).sum() or 1),
        }
    )
    best = 1 + clearly_above.sum(axis=0)
    worst = len(mean) - clearly_above.sum(axis=1)
    return table.assign(best=best, worst=worst, tied=worst > best).sort_values("mean", ascending=False, kind="stable")


def _findings(study: Study, scores: pd.DataFrame, unused: list[str], rows: int) -> dict[str, list[dict]]:
    is_dominant = (len(scores) > 2) & (scores["low"] > 0) & (scores["share"] > study.thresholds["dominant_feature"])
    return {
        "dominant_feature": scores.loc[is_dominant, ["feature", "share"]].to_dict("records"),
        "unused_features": [{"feature": name, "rows": rows} for name in unused],
    }
