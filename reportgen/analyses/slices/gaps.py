"""The gaps between groups in each metric: the widest, and those that are both large and beyond chance."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportgen.results.marks import RARE
from reportgen.results.task import Label
from reportgen.stats.comparisons import Dependence, differences, widest_gap
from reportgen.stats.metrics import metrics_for
from reportgen.stats.yardstick import yardstick
from reportgen.study import Study

_GAP_CODES = {"selection_rate": "selection_gap", "mae": "group_error", "observed_over_expected": "group_error"}
_FEW_TIES = 0.05
_MOST_PAIRED = 1000


def _estimates(lines: pd.DataFrame) -> np.ndarray:
    return np.column_stack([lines[name] for name in ("value", "low", "high")])


def _dependence(study: Study, metric: str, lines: pd.DataFrame) -> Dependence:
    return study.design.dependence(metrics_for(study.task)[metric], study.scored, list(lines["places"]))


def _outermost(lines: pd.DataFrame) -> pd.DataFrame:
    """The groups that could bound a gap: all of them, unless there are too many to set each against each."""
    if len(lines) <= _MOST_PAIRED:
        return lines
    ranks = lines[["value", "low", "high"]].rank(method="first")
    return lines[(np.minimum(ranks, len(lines) + 1 - ranks) <= _MOST_PAIRED // 6).any(axis=1)]


def _decision_rates(study: Study, lines: pd.DataFrame) -> Iterator[tuple[Label, np.ndarray]]:
    """Each group's (value, low, high) rate of the favourable decision, or of each decision if that is not known."""
    task = study.task
    rates = _estimates(lines)
    negative = 1 - task.positive
    if task.favourable != negative:
        yield task.classes[task.positive], rates
    if task.favourable != task.positive:
        # The ends of the interval change places.
        yield task.classes[negative], 1 - rates[:, [0, 2, 1]]


def _impact(study: Study, lines: pd.DataFrame) -> dict:
    """The `impact_ratio`, the lowest rate of a decision over the highest, and that decision as `impact_class`."""
    impacts = []
    for label, estimates in _decision_rates(study, lines):
        rates = estimates[:, 0]
        if rates.any():
            impacts.append({"impact_ratio": rates.min() / rates.max(), "impact_class": label})
    return min(impacts, key=lambda impact: impact["impact_ratio"], default={})


def widest_gaps(study: Study, metrics: pd.DataFrame) -> pd.DataFrame:
    """A line for every column and metric; it is empty where fewer than two groups have a value."""
    gaps = []
    for (column, metric), every in metrics.groupby(["column", "metric"], sort=False):
        line = {"column": column, "metric": metric, "small": False}
        lines = _outermost(every[every["value"].notna()])
        if len(lines) > 1:
            order = lines["value"].to_numpy().argsort(kind="stable")
            lowest = lines.iloc[order[0]]
            highest = lines.iloc[order[-1]]
            gap = widest_gap(_estimates(lines), _dependence(study, metric, lines))
            line |= dict(zip(("gap", "low", "high"), gap, strict=True))
            line |= {
                "ratio": lowest["value"] / highest["value"] if lowest["value"] >= 0 < highest["value"] else np.nan,
                "lowest_group": lowest["group"],
                "highest_group": highest["group"],
                "small": bool(lowest["small"] or highest["small"]),
            }
        if len(lines) > 1 and metric == "selection_rate":
            line |= _impact(study, lines)
        gaps.append(line)
    names = [
        "column",
        "metric",
        "gap",
        "ratio",
        "low",
        "high",
        "lowest_group",
        "highest_group",
        "small",
        "impact_ratio",
    ]
    classes = pd.Series([line.get("impact_class") for line in gaps], dtype=object)
    return pd.DataFrame(gaps, columns=names).assign(impact_class=classes)


def clear_gaps(study: Study, metrics: pd.DataFrame) -> Iterator[tuple[str, float, dict]]:
    """The code, sureness and values for each group that is worse off than another, beyond chance and the threshold."""
    # Where outcomes tie with their quantile, as counts do, even the true one covers groups unequally.
    if study.task.quantile and np.average(study.scored.tied, weights=study.scored.weight) > _FEW_TIES:
        return
    watched = metrics["metric"].isin(yardstick(study.task).by_group) & metrics["value"].notna()
    compared = list(metrics[watched & ~metrics["small"] & (metrics["group"] != RARE)].groupby(["column", "metric"]))
    tries = sum(len(lines) * (len(lines) - 1) for _, lines in compared)
    for (column, metric), every in compared:
        lines = _outermost(every)
        code = _GAP_CODES.get(metric, "group_gap")
        groups = lines["group"].to_numpy()
        limit = study.thresholds[code]
        dependence = _dependence(study, metric, lines)
        by_decision: list[tuple[Label | None, np.ndarray]] = [(None, _estimates(lines))]
        if code == "selection_gap":
            by_decision = list(_decision_rates(study, lines))
        for label, estimates in by_decision:
            value = estimates[:, 0]
            gap, error = differences(estimates, dependence.correlation)
            # Each line is a group that may be worse off, and each column one that it is set against.
            if code != "group_error" and metrics_for(study.task)[metric].better >= 0:
                gap = gap.T
                error = error.T
            with np.errstate(divide="ignore", invalid="ignore"):
                ratio = value[:, None] / value
            large = {"selection_gap": ratio < limit, "group_error": ratio > limit, "group_gap": gap > limit}[code]
            sureness = np.where(large, gap / np.maximum(error, 1e-12), 0)
            clear = np.where(sureness > dependence.critical_z(tries), gap, 0)
            for worse in np.argsort(-clear.max(axis=1), kind="stable")[: clear.any(axis=1).sum()]:
                other = clear[worse].argmax()
                values = {"column": column, "metric": metric, "group": groups[worse], "value": value[worse]}
                values |= {"other": groups[other], "other_value": value[other]}
                if label is not None:
                    values["label"] = label
                yield code, sureness.max(), values
