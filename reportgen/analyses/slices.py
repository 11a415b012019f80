"""Every metric within each group and each intersection of two, the gaps between groups, and proxies for them.

Gaps and ratios are Fairlearn's `difference` and `ratio` between groups. A gap shows that results
differ, not why: groups whose outcomes differ are selected at different rates even by a perfect model.
"""

from itertools import combinations

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.inputs.bundle import Inputs
from reportgen.results.marks import MISSING, RARE
from reportgen.settings import Settings
from reportgen.stats.association import chance_error, halves, separation
from reportgen.stats.bins import rows_by_code
from reportgen.stats.comparisons import critical_z, differences, widest_gap
from reportgen.stats.intervals import Bootstrap
from reportgen.stats.metrics import metrics_for
from reportgen.study import Evidence, NotApplicable, Rule, Study
from reportgen.study.partitions import Partition, crossed, fewest_rows, groups_of, safe_bands

RULES = {
    "group_gap": Rule("warning", 0.1),
    "group_error": Rule("warning", 1.25),
    "selection_gap": Rule("warning", 0.8),
    "proxy": Rule("warning", 0.8),
}

_WATCHED = {
    "binary": ["recall", "false_positive_rate", "accuracy", "selection_rate"],
    "multiclass": ["accuracy"],
    "regression": ["mae"],
}
_CROSSED_COLUMNS = 4
_PROXIES_KEPT = 5


class Options(Settings):
    intersections: bool = True
    """Also compare the intersections of each two of the first four group columns."""
    small: int = Field(30, ge=1)
    """A group with fewer rows is marked as small, and raises no finding."""
    most_groups: int = Field(60, ge=2, le=500)
    """The most groups to name in one column. The rest are pooled."""


def by_default(inputs: Inputs) -> bool:
    return bool(len(inputs.test.groups.columns))


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    if not by_default(study.inputs):
        raise NotApplicable("no_groups")
    columns = {name: groups_of(study, name, options.most_groups) for name in study.test.groups}
    measured = [_measure(study, name, partition, options) for name, partition in columns.items()]
    crossings = []
    for first, second in combinations(list(columns)[:_CROSSED_COLUMNS], 2) if options.intersections else ():
        partition, pairs = crossed(study, columns[first], columns[second], options.most_groups)
        name = f"{first} × {second}"
        measured.append(_measure(study, name, partition, options))
        crossings += [(name, " × ".join(pair), first, pair[0], second, pair[1]) for pair in pairs]

    metrics = pd.concat(measured, ignore_index=True)
    tables = {
        "metrics": metrics,
        "gaps": _gaps(metrics),
        "intersections": pd.DataFrame(
            crossings, columns=["column", "group", "first_column", "first_group", "second_column", "second_group"]
        ),
        "proxies": _proxies(study, columns, options.small, rng),
    }
    findings = _findings(study, tables, list(columns))
    facts = {
        "columns": list(columns),
        "flagged": [findings[code] for code in RULES if code in findings and code != "proxy"],
        "inputs": [name for name in columns if study.inputs.model and name in study.features],
        "watched": _WATCHED[study.task.kind],
        "small": options.small,
    }
    return Evidence(tables, facts, findings)


def _measure(study: Study, column: str, partition: Partition, options: Options) -> pd.DataFrame:
    """A group of very few rows is counted, but its metrics would tell those people's outcomes."""
    lines, rng = [], study.rng(f"slices.{column}")
    for place, rows in rows_by_code(partition.codes):
        scored, bootstrap = study.scored.take(rows), Bootstrap(len(rows), rng)
        counted = np.count_nonzero(scored.weight)
        for name, metric in metrics_for(study.task).items():
            estimate = bootstrap.estimate(metric, scored) if counted >= fewest_rows(study) else (np.nan,) * 3
            lines.append((column, partition.labels[place], len(rows), name, *estimate, counted < options.small))
    return pd.DataFrame(lines, columns=["column", "group", "rows", "metric", "value", "low", "high", "small"])


def _estimates(lines: pd.DataFrame) -> np.ndarray:
    return np.column_stack([lines[name] for name in ("value", "low", "high")])


def _gaps(metrics: pd.DataFrame) -> pd.DataFrame:
    """A line for every column and metric; it is empty where fewer than two groups have a value."""
    gaps = []
    for (column, metric), every in metrics.groupby(["column", "metric"], sort=False):
        line, lines = {"column": column, "metric": metric, "small": False}, every[every["value"].notna()]
        if len(lines) > 1:
            lowest, highest = (lines.iloc[place] for place in lines["value"].to_numpy().argsort(kind="stable")[[0, -1]])
            line |= dict(zip(("gap", "low", "high"), widest_gap(_estimates(lines)), strict=True))
            line |= {
                "ratio": lowest["value"] / highest["value"] if lowest["value"] >= 0 < highest["value"] else np.nan,
                "lowest_group": lowest["group"],
                "highest_group": highest["group"],
                "small": bool(lowest["small"] or highest["small"]),
            }
        gaps.append(line)
    names = ["column", "metric", "gap", "ratio", "low", "high", "lowest_group", "highest_group", "small"]
    return pd.DataFrame(gaps, columns=names)


def _proxies(study: Study, columns: dict[str, Partition], small: int, rng: np.random.Generator) -> pd.DataFrame:
    """For each column, the features that best tell one of its groups from the rest."""
    sample, lines = study.reference, []
    places, half = study.test.groups.index.get_indexer(sample.X.index), halves(len(sample), rng)
    features = study.features if study.inputs.model else []
    codes = {name: safe_bands(study.profile(name), 10, levels=100).codes(sample.X[name]) for name in features}
    for column, partition in columns.items():
        group, size = partition.codes[places], len(partition.labels)
        rows = np.bincount(group, minlength=size)
        judged = [
            place
            for place, label in enumerate(partition.labels)
            if small <= rows[place] <= len(group) - small and label not in (RARE, MISSING)
        ]
        error = np.array([chance_error(group == place, sample.weight) for place in judged])
        noise = 0.5 + critical_z(len(codes) * len(judged) * len(columns)) * error
        for feature in codes.keys() - {column} if judged else ():
            areas = np.nan_to_num(separation(codes[feature], group, size, sample.weight, half)[judged], nan=0.5)
            # Of two groups each is told apart as well as the other, so name the smaller.
            best = np.lexsort((rows[judged], -areas.round(9), areas <= noise))[0]
            lines.append((column, partition.labels[judged[best]], feature, areas[best], areas[best] > noise[best]))
    table = pd.DataFrame(lines, columns=["column", "group", "feature", "roc_auc", "clear"])
    table = table.sort_values(["clear", "roc_auc", "feature"], ascending=[False, False, True])
    return table.groupby("column", sort=False).head(_PROXIES_KEPT)


def _clear_gaps(study: Study, metrics: pd.DataFrame) -> list[dict]:
    """For each column and watched metric, the widest gap that is both beyond chance and beyond its threshold."""
    watched = metrics["metric"].isin(_WATCHED[study.task.kind]) & metrics["value"].notna()
    compared = list(metrics[watched & ~metrics["small"] & (metrics["group"] != RARE)].groupby(["column", "metric"]))
    beyond_chance = critical_z(sum(len(lines) * (len(lines) - 1) for _, lines in compared))
    found = []
    for (column, metric), lines in compared:
        value = lines["value"].to_numpy()
        gap, error = differences(_estimates(lines))
        if metric == "selection_rate":
            code, large = "selection_gap", value < study.thresholds["selection_gap"] * value[:, None]
        elif metric == "mae":
            code, large = "group_error", value[:, None] > study.thresholds["group_error"] * value
        else:
            code, large = "group_gap", gap > study.thresholds["group_gap"]
        sureness = np.where(large, gap / np.maximum(error, 1e-12), 0)
        if sureness.max() > beyond_chance:
            higher, lower = np.unravel_index((gap * (sureness > beyond_chance)).argmax(), gap.shape)
            worse, other = (lower, higher) if metrics_for(study.task)[metric].better > 0 else (higher, lower)
            groups = lines["group"].to_numpy()
            values = {"column": column, "metric": metric, "group": groups[worse], "value": value[worse]}
            values |= {"other": groups[other], "other_value": value[other]}
            found.append({"code": code, "sureness": sureness.max(), "values": values})
    return found


def _findings(study: Study, tables: dict[str, pd.DataFrame], plain: list[str]) -> dict[str, dict]:
    found: dict[str, dict] = {}
    gaps = _clear_gaps(study, tables["metrics"])
    # An intersection is named only where no column shows the gap by itself.
    for gap in sorted(gaps, key=lambda gap: (gap["values"]["column"] not in plain, -gap["sureness"])):
        column = gap["values"]["column"]
        others = found.setdefault(gap["code"], gap["values"] | {"also": []})
        if column in plain and column not in (others["column"], *others["also"]):
            others["also"].append(column)

    proxies = tables["proxies"]
    proxies = proxies[proxies["clear"].astype(bool) & (proxies["roc_auc"] > study.thresholds["proxy"])]
    if len(proxies):
        found["proxy"] = dict(proxies.iloc[0].drop("clear")) | {"count": proxies["feature"].nunique()}
    return found
