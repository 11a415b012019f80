"""Each group against a reference group: how often it gets the favourable decision, and what its label alone does."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from reportgen.errors import InputError, suggest
from reportgen.privacy.pooling import Partition
from reportgen.results.marks import MISSING, RARE, host_of
from reportgen.stats.bins import rows_by_code
from reportgen.stats.design import SampleDesign
from reportgen.stats.rate_ratios import Rates, rate_ratios
from reportgen.stats.scored import Scored
from reportgen.study import Column, Study, statistics
from reportgen.study.partitions import every_group

_REFERENCE = Column("The group that it is set against.", "name")
RATIOS = statistics(
    "column group low high p_value",
    reference=_REFERENCE,
    rows="Its rows.",
    rate="The share of them that gets the favourable decision.",
    reference_rate="The share of the reference group that gets it.",
    ratio="`rate` over `reference_rate`.",
    positives="The share of its rows whose outcome is positive.",
    reference_positives="The reference group's share of positive outcomes.",
    baseline_ratio="`ratio` for the baseline's decisions.",
    baseline_low="The lower end of its 95% interval.",
    baseline_high="The upper end.",
)
INFLUENCE = statistics(
    "column group",
    reference=_REFERENCE,
    rows="The group's rows that were tried.",
    change="The mean of their predictions less those that they would get in the reference group.",
    moved="The mean size of that difference.",
    flipped="The share of them whose decision would change.",
)
_TRIED_ROWS = 4000
_FEWEST_TRIED = 20
_ROUNDING = 1e-9


def reference_of(study: Study, column: str, named: Mapping[str, str], partition: Partition) -> int | None:
    """The place of a column's reference group; None where these rows lack it.

    It is the one named, or else the largest in the test data, so that it does not change with the current rows.
    """
    root = study.parent or study
    if column in named or root is not study:
        label = _reference_label(every_group(root, column), column, named)
    else:
        label = _reference_label(partition, column, named)
    # Small groups may have joined it.
    places = [place for place, own in enumerate(partition.labels) if label in (own, host_of(own))]
    return next((place for place in places if (partition.codes == place).any()), None)


def _reference_label(partition: Partition, column: str, named: Mapping[str, str]) -> str:
    sizes = pd.Series(np.bincount(partition.codes, minlength=len(partition.labels)), partition.labels)
    if column not in named:
        own = sizes.drop([RARE, MISSING], errors="ignore")
        return str((own if own.any() else sizes).idxmax())
    if named[column] not in partition.labels:
        known = sizes.index[sizes > 0]
        raise InputError(f"{column} has no group {named[column]!r} to refer to; {suggest(named[column], known)}")
    return named[column]


def ratios(study: Study, columns: Mapping[str, Partition], named: Mapping[str, str]) -> pd.DataFrame:
    """A line of `RATIOS` for each group but the reference; none unless it is known which decision is favourable."""
    tables = []
    for column, partition in columns.items():
        reference = None if study.task.favourable is None else reference_of(study, column, named, partition)
        if reference is None:
            continue
        members = {code: rows for code, rows in rows_by_code(partition.codes) if study.scored.weight[rows].any()}
        if reference not in members or len(members) < 2:
            continue
        base = members.pop(reference)
        table = pd.DataFrame({"column": column, "group": [partition.labels[code] for code in members]})
        table["reference"] = partition.labels[reference]
        table["rows"] = [len(rows) for rows in members.values()]
        table = table.assign(**_against(study.scored, list(members.values()), base))
        truth = study.scored.truth()
        weight = study.scored.weight
        table["positives"] = [np.average(truth[rows], weights=weight[rows]) for rows in members.values()]
        table["reference_positives"] = np.average(truth[base], weights=weight[base])
        if study.baseline:
            old = _against(study.baseline.scored, list(members.values()), base)
            table = table.assign(**{f"baseline_{name}": old[name] for name in ("ratio", "low", "high")})
        tables.append(table[study.people.suffice(table["rows"])])
    return pd.concat(tables or [pd.DataFrame()], ignore_index=True).reindex(columns=list(RATIOS))


def _against(scored: Scored, groups: list[np.ndarray], reference: np.ndarray) -> dict[str, np.ndarray]:
    own = _favourable_rates(scored, groups)
    base = _favourable_rates(scored, [reference])
    return {"rate": own.rate, "reference_rate": base.rate.repeat(len(groups)), **rate_ratios(own, base)}


def _favourable_rates(scored: Scored, groups: list[np.ndarray]) -> Rates:
    rates = []
    sizes = []
    for rows in groups:
        part = scored.take(rows)
        is_favoured = part.decided == scored.task.favourable
        rates.append(np.average(is_favoured, weights=part.weight))
        sizes.append(SampleDesign.of(part).effective_rows(is_favoured))
    return Rates(np.array(rates), np.array(sizes))


def influence(
    study: Study, columns: Mapping[str, Partition], named: Mapping[str, str], rng: np.random.Generator
) -> pd.DataFrame:
    """A line of `INFLUENCE` for each group whose predictions change when it is given the reference group's values.

    The groups that are moved most come first.
    """
    # What the model does with a group is the same for the current rows.
    if study.parent or not study.inputs.model:
        return pd.DataFrame(columns=list(INFLUENCE))
    lines = []
    for column, partition in columns.items():
        features = study.inputs.group_features[column]
        reference = reference_of(study, column, named, partition) if features else None
        if reference is None:
            continue
        places = _from_each_group(study, partition, reference, rng)
        if not len(places):
            continue
        rows = study.test.take(places)
        of_reference = study.test.to_draw_from(np.flatnonzero(partition.codes == reference), _FEWEST_TRIED)
        donors = study.test.take(rng.choice(of_reference, len(places)))
        as_reference = rows.X.assign(**{name: donors.X[name].set_axis(rows.X.index) for name in features})
        own = study.explained.predictions[places]
        other = study.model.unchecked(as_reference)
        for code, part in rows_by_code(partition.codes[places]):
            if effect := _effect(study, own[part], other[part], rows.weight[part]):
                names = {"column": column, "group": partition.labels[code], "reference": partition.labels[reference]}
                lines.append(names | effect)
    return pd.DataFrame(lines, columns=list(INFLUENCE)).sort_values("moved", ascending=False, kind="stable")


def _from_each_group(study: Study, partition: Partition, reference: int, rng: np.random.Generator) -> np.ndarray:
    """The places of some rows with weight from every group but the reference, and of enough people in each."""
    size = max(int(study.effort * _TRIED_ROWS) // len(partition.labels), _FEWEST_TRIED, study.people.safe_rows)
    picks = [np.zeros(0, int)]
    for code, rows in rows_by_code(partition.codes):
        if code != reference:
            counted = study.test.to_draw_from(rows, size)
            picks.append(rng.choice(counted, min(size, len(counted)), replace=False))
    return np.sort(np.concatenate(picks))


def _effect(study: Study, own: np.ndarray, other: np.ndarray, weight: np.ndarray) -> dict[str, float] | None:
    """How some rows' own predictions differ from others; None if only by rounding."""
    difference = np.nan_to_num(own - other)
    sizes = np.abs(difference).max(axis=1)
    if sizes.max() <= _ROUNDING * np.abs(own).max():
        return None
    effect = {"rows": len(own), "moved": np.average(sizes, weights=weight)}
    if own.shape[1] == 1:
        effect["change"] = np.average(difference[:, 0], weights=weight)
    if study.task.classes:
        effect["flipped"] = np.average(study.task.decide(own) != study.task.decide(own - difference), weights=weight)
    return effect
