"""Every metric within each group and each intersection of two, the gaps between groups, and proxies for them.

Gaps and ratios are Fairlearn's `difference` and `ratio` between groups. A gap shows that results
differ, not why: groups whose outcomes differ are selected at different rates even by a perfect model.
"""

import numpy as np
import pandas as pd
from pydantic import Field, ValidationInfo, field_validator

from reportgen.analyses.slices.gaps import clear_gaps, widest_gaps
from reportgen.analyses.slices.proxies import PROXIES, find_proxies
from reportgen.analyses.slices.reference import INFLUENCE, RATIOS, influence, ratios
from reportgen.errors import InputError, suggest
from reportgen.inputs.bundle import Inputs
from reportgen.privacy.pooling import Partition, pooled
from reportgen.results.marks import SMALL_GROUP
from reportgen.settings import OneOrMore, Settings
from reportgen.stats.bins import rows_by_code
from reportgen.stats.design import SampleDesign
from reportgen.stats.intervals import Estimate
from reportgen.stats.metrics import metrics_for
from reportgen.stats.scored import Scored
from reportgen.stats.yardstick import yardstick
from reportgen.study import Column, Evidence, NotApplicable, Rule, Shape, Study, statistics
from reportgen.study.partitions import crossings, every_group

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

_PROXIES_KEPT = 5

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
        "proxies": PROXIES,
        "ratios": RATIOS,
        "influence": INFLUENCE,
    },
    {"group_gap": _GAP, "group_error": _GAP, "selection_gap": _GAP, "group_is_input": INFLUENCE, "proxy": PROXIES},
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
        "proxies": find_proxies(study, columns, options.small, rng),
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
    return {"metrics": metrics.drop(columns="places"), "gaps": widest_gaps(study, metrics)}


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
    _, is_counted = metrics_for(scored.task)[metric].terms(scored)
    return int(np.count_nonzero(is_counted & (scored.weight > 0)))


def _findings(study: Study, tables: dict[str, pd.DataFrame]) -> dict[str, list[dict]]:
    found: dict[str, list[dict]] = {code: [] for code in RULES}
    columns_of = {line.column: {line.first_column, line.second_column} for line in tables["intersections"].itertuples()}
    gaps = sorted(clear_gaps(study, tables["metrics"]), key=lambda gap: (gap[2]["column"] in columns_of, -gap[1]))
    for code, _, values in gaps:
        # An intersection is named only where neither of its columns shows the gap by itself.
        if columns_of.get(values["column"], set()).isdisjoint(finding["column"] for finding in found[code]):
            found[code].append(values)
    found["group_is_input"] = tables["influence"].drop_duplicates("column").to_dict("records")
    proxies = tables["proxies"]
    proxies = proxies[proxies["clear"].astype(bool) & (proxies["roc_auc"] > study.thresholds["proxy"])]
    return found | {"proxy": proxies.drop(columns="clear").to_dict("records")}
