"""Every metric within each group and each intersection of two, the gaps between groups, and proxies for them.

Gaps and ratios are Fairlearn's `difference` and `ratio` between groups. A gap shows that results
differ, not why: groups whose outcomes differ are selected at different rates even by a perfect model.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from pydantic import Field, ValidationInfo, field_validator

from reportgen.analyses.slices.reference import INFLUENCE, RATIOS, influence, ratios
from reportgen.errors import InputError, suggest
from reportgen.inputs.bundle import Inputs
from reportgen.privacy.pooling import Partition, pooled
from reportgen.results.marks import MISSING, RARE, SMALL_GROUP
from reportgen.results.task import Label
from reportgen.settings import OneOrMore, Settings
from reportgen.stats.association import chance_error, separation
from reportgen.stats.bins import rows_by_code
from reportgen.stats.comparisons import Dependence, critical_z, differences, widest_gap
from reportgen.stats.design import SampleDesign
from reportgen.stats.intervals import Estimate
from reportgen.stats.metrics import metrics_for
from reportgen.stats.scored import Scored
from reportgen.stats.yardstick import yardstick
from reportgen.study import Column, Evidence, NotApplicable, Rule, Shape, Study, statistics
from reportgen.study.partitions import crossings, every_group, safe_bands

_GROUP = "column", "group"
RULES = {
    "group_gap": Rule(
        "warning",
        0.1,
        _GROUP,
        when="Two groups clearly differ, by more than `threshold`, in accuracy or, with two classes, in recall or "
        "false positive rate.",
    ),
    "group_error": Rule(
        "warning",
        1.25,
        _GROUP,
        when="One group's mean absolute error is clearly higher than another's, and over `threshold` times as high.",
    ),
    "selection_gap": Rule(
        "warning",
        0.8,
        _GROUP,
        when="One group gets the favourable decision clearly less often than another, and under `threshold` times as "
        "often (which is no legal test).",
    ),
    "group_is_input": Rule(
        "warning",
        None,
        ("column",),
        when="The model is given a column whose groups are compared, and changing only that changes its predictions.",
    ),
    "proxy": Rule(
        "warning",
        0.8,
        ("feature", "column"),
        when="One feature alone clearly tells a group from the rest, with a ROC AUC above `threshold`.",
    ),
}

_GAP_CODES = {"selection_rate": "selection_gap", "mae": "group_error", "observed_over_expected": "group_error"}
_FEW_TIES = 0.05
_MOST_PAIRED = 1000
_PROXIES_KEPT = 5

_PROXIES = statistics(
    "column group feature",
    roc_auc="How well the feature alone tells the group.",
    clear="Whether that is beyond chance.",
)
_GAP = statistics(
    "column group metric value",
    other=Column("The group that it is set against.", "name"),
    other_value="That group's value.",
    label="The decision whose rates these are.",
)
SHAPE = Shape(
    statistics(
        columns="The columns compared.",
        flagged="The clearest gap of each kind.",
        inputs="Those that the model is given.",
        watched="The metrics that raise findings.",
        small="The rows below which a group is small.",
        pooled="For each column, how many of its values are too rare to be a group of their own.",
        banded="The columns that were cut into quarters.",
    ),
    {
        "metrics": statistics(
            "column group metric value low high",
            rows="Its rows.",
            basis="The rows that the value rests on: for recall, those of the positive class.",
            small="Whether they are too few to judge.",
            measurable="Whether the data allows a value. If it does and there is none, the model is the cause.",
        ),
        "gaps": statistics(
            "column metric low high",
            gap="The highest group's value less the lowest's.",
            ratio="The lowest over the highest.",
            lowest_group=Column("The group with the lowest value.", "name"),
            highest_group=Column("The group with the highest value.", "name"),
            small="Whether either is small.",
            impact_ratio="The ratio of the favourable decision's rates; if that is not known, the lower of both.",
            impact_class="The decision that `impact_ratio` is of.",
        ),
        "intersections": statistics(
            "column group",
            first_column="One column.",
            first_group=Column("Its group.", "name"),
            second_column="The other.",
            second_group=Column("Its group.", "name"),
        ),
        "proxies": _PROXIES,
        "ratios": RATIOS,
        "influence": INFLUENCE,
    },
    {"group_gap": _GAP, "group_error": _GAP, "selection_gap": _GAP, "group_is_input": INFLUENCE, "proxy": _PROXIES},
)


class Options(Settings):
    intersections: bool = True
    """Also compare the intersections of each two of the first four group columns."""
    small: int = Field(SMALL_GROUP, ge=1)
    """A group with fewer rows is marked as small, and raises no finding."""
    most_groups: int = Field(1000, ge=2, le=10_000)
    """The most groups to name in one column, beyond which the smallest are pooled."""
    every_group: OneOrMore[str] = Field([])
    """Columns to which `most_groups` does not apply, as it never does to a gate's."""
    reference: dict[str, str] = Field({})
    """By column, the group that the others are set against. Default: the largest."""

    @field_validator("reference")
    @classmethod
    def _known_groups(cls, reference: dict[str, str], info: ValidationInfo) -> dict[str, str]:
        if not (inputs := (info.context or {}).get("inputs")):
            return reference
        for column, group in reference.items():
            if column not in inputs.test.groups:
                raise InputError(f"this is not among data.groups; {suggest(column, inputs.test.groups)}", key=column)
            cells = inputs.test.groups[column]
            # The groups of numbers and dates are named later, when they are cut into bands.
            if cells.dtype.kind not in "iufmM" and group not in (known := list(map(str, cells.dropna().unique()))):
                raise InputError(f"there is no group {group!r}; {suggest(group, known)}", key=column)
        return reference


def by_default(inputs: Inputs) -> bool:
    return bool(len(inputs.test.groups.columns))


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    if not by_default(study.inputs):
        raise NotApplicable("no_groups")
    only_for_gates = study.gated_metrics is not None
    judged = {
        name: every_group(study, name, None if name in options.every_group else options.most_groups)
        for name in study.test.groups
        if name in options.every_group or not only_for_gates
    }
    columns = {name: pooled(partition, study.people) for name, partition in judged.items()}
    measured = {name: _measure(study, name, partition, options) for name, partition in columns.items()}
    crossed = []
    intersections = []
    if options.intersections and not only_for_gates:
        intersections = list(crossings(study, columns, options.most_groups))
    for first, second, partition, pairs in intersections:
        if pairs:
            name = f"{first} × {second}"
            measured[name] = _measure(study, name, partition, options)
            crossed += [(name, " × ".join(pair), first, pair[0], second, pair[1]) for pair in pairs]
    tables = _metrics_and_gaps(study, measured) | {
        "intersections": pd.DataFrame(
            crossed, columns=["column", "group", "first_column", "first_group", "second_column", "second_group"]
        ),
        "proxies": _proxies(study, columns, options.small, rng),
        "ratios": ratios(study, columns, options.reference),
        "influence": influence(study, columns, options.reference, rng),
    }
    findings = _findings(study, tables | {"metrics": pd.concat(measured.values(), ignore_index=True)})
    facts = {
        "columns": list(columns),
        "flagged": [findings[code][0] for code in RULES if findings[code] and code not in ("proxy", "group_is_input")],
        "inputs": [name for name in columns if study.inputs.model and study.inputs.group_features[name]],
        "watched": list(yardstick(study.task).by_group),
        "small": options.small,
        "pooled": {name: partition.pooled for name, partition in judged.items()},
        "banded": [name for name, partition in judged.items() if partition.is_banded],
    }
    tables["proxies"] = tables["proxies"].groupby("column", sort=False).head(_PROXIES_KEPT)
    whole = {
        name: _measure(study, name, unpooled, options)
        for name, unpooled in judged.items()
        if unpooled is not columns[name]
    }
    if not whole:
        return Evidence(tables, facts, findings)
    stand_ins = {name: tables[name] for name in ("metrics", "gaps", "ratios")}
    tables |= _metrics_and_gaps(study, measured | whole) | {"ratios": ratios(study, judged, options.reference)}
    return Evidence(tables, facts, findings, stand_ins=stand_ins)


def _metrics_and_gaps(study: Study, measured: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    metrics = pd.concat(measured.values(), ignore_index=True)
    return {"metrics": metrics.drop(columns="places"), "gaps": _gaps(study, metrics)}


def _measure(study: Study, column: str, partition: Partition, options: Options) -> pd.DataFrame:
    """A line for each group and metric. A group of very few rows is counted, but given no values."""
    lines = []
    rng = study.rng(f"slices.{column}")
    metrics = metrics_for(study.task)
    if study.gated_metrics is not None:
        metrics = {name: metric for name, metric in metrics.items() if name in study.gated_metrics}
    for place, rows in rows_by_code(partition.codes):
        scored = study.scored.take(rows)
        design = SampleDesign.of(scored, rng)
        counted = np.count_nonzero(scored.weight)
        for name, metric in metrics.items():
            estimate = Estimate(np.nan, np.nan, np.nan)
            basis = np.nan
            is_measurable = False
            if study.people.suffice(counted):
                estimate = design.estimate(metric, scored)
                basis = _basis(name, scored)
                is_measurable = not np.isnan(estimate.value) or not np.isnan(metric(scored.without_error()))
            line = column, partition.labels[place], len(rows), name, *estimate, counted < options.small
            lines.append((*line, basis, is_measurable, rows))
    names = ["column", "group", "rows", "metric", "value", "low", "high", "small", "basis", "measurable", "places"]
    return pd.DataFrame(lines, columns=names)


def _basis(metric: str, scored: Scored) -> int:
    """The number of rows in a rate's denominator; for any other metric, of all rows."""
    if scored.task.kind != "binary" or metric not in ("recall", "precision", "specificity", "false_positive_rate"):
        return len(scored.y)
    if metric == "precision":
        is_counted = scored.decided == scored.task.positive
    elif metric == "recall":
        is_counted = scored.y == scored.task.positive
    else:
        is_counted = scored.y != scored.task.positive
    return int(np.count_nonzero(is_counted & (scored.weight > 0)))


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


def _gaps(study: Study, metrics: pd.DataFrame) -> pd.DataFrame:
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


def _proxies(study: Study, columns: dict[str, Partition], small: int, rng: np.random.Generator) -> pd.DataFrame:
    """For each column, the features that best tell one of its groups from the rest."""
    sample = study.reference
    lines = []
    design = SampleDesign.of(sample, rng)
    places = study.places_of(sample)
    half = design.halves()
    features = study.features if study.inputs.model and study.gated_metrics is None else []
    codes = {name: safe_bands(study.profile(name), 10, levels=100).codes(sample.X[name]) for name in features}
    for column, partition in columns.items():
        group = partition.codes[places]
        size = len(partition.labels)
        rows = np.bincount(group, minlength=size)
        judged = [
            place
            for place, label in enumerate(partition.labels)
            if small <= rows[place] <= len(group) - small and label not in (RARE, MISSING)
        ]
        if not judged:
            continue
        error = np.array([chance_error(group == place, design) for place in judged])
        noise = 0.5 + critical_z(len(codes) * len(judged) * len(columns)) * error
        among_judged = pd.Index(judged).get_indexer(group) + 1
        for feature in codes.keys() - study.inputs.group_features[column]:
            areas = separation(codes[feature], among_judged, len(judged) + 1, sample.weight, half)[1:]
            areas = np.nan_to_num(areas, nan=0.5)
            # Of two groups each is told apart as well as the other, so name the smaller.
            best = np.lexsort((rows[judged], -areas.round(9), areas <= noise))[0]
            lines.append((column, partition.labels[judged[best]], feature, areas[best], areas[best] > noise[best]))
    table = pd.DataFrame(lines, columns=["column", "group", "feature", "roc_auc", "clear"])
    return table.sort_values(["clear", "roc_auc", "feature"], ascending=[False, False, True])


def _clear_gaps(study: Study, metrics: pd.DataFrame) -> Iterator[tuple[str, float, dict]]:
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


def _findings(study: Study, tables: dict[str, pd.DataFrame]) -> dict[str, list[dict]]:
    found: dict[str, list[dict]] = {code: [] for code in RULES}
    columns_of = {line.column: {line.first_column, line.second_column} for line in tables["intersections"].itertuples()}
    gaps = sorted(_clear_gaps(study, tables["metrics"]), key=lambda gap: (gap[2]["column"] in columns_of, -gap[1]))
    for code, _, values in gaps:
        # An intersection is named only where neither of its columns shows the gap by itself.
        if columns_of.get(values["column"], set()).isdisjoint(finding["column"] for finding in found[code]):
            found[code].append(values)
    found["group_is_input"] = tables["influence"].drop_duplicates("column").to_dict("records")
    proxies = tables["proxies"]
    proxies = proxies[proxies["clear"].astype(bool) & (proxies["roc_auc"] > study.thresholds["proxy"])]
    return found | {"proxy": proxies.drop(columns="clear").to_dict("records")}
