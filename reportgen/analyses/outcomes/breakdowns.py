"""The partitions by which outcomes are totalled, and those that other analyses publish."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportgen.data.columns.kinds import ColumnKind, group_kind
from reportgen.inputs.bundle import Inputs
from reportgen.privacy.pooling import Partition, merged, pooled
from reportgen.results.marks import MISSING, RARE
from reportgen.stats.bins import equal_bins, narrowed
from reportgen.stats.calibration import BIN_ROWS
from reportgen.stats.scored import Scored
from reportgen.study.current import timeline
from reportgen.study.partitions import crossings, groups_of, partition_of, safe_bands
from reportgen.study.periods import Timeline
from reportgen.study.study import Study

MOST_GROUPS = 1000
_MOST_GRADES = 50
_FEATURE_BANDS = 5
_FEATURE_LEVELS = 25


def column_of(inputs: Inputs, name: str) -> pd.Series | None:
    """A column of the test rows; None where current data lacks one that the test data has."""
    for table in inputs.test.groups, inputs.breakdowns.get("test", pd.DataFrame()):
        if name in table:
            return table[name]
    if name not in inputs.test.features:
        return None
    return inputs.test.column(name)


def by_column(study: Study, name: str) -> Partition | None:
    """The groups of a column. Those of a group column are the ones that `slices` has."""
    if name in study.test.groups:
        slices = study.plan.get("slices")
        is_whole = name in getattr(slices, "every_group", ())
        return groups_of(study, name, None if is_whole else getattr(slices, "most_groups", MOST_GROUPS))
    if (column := column_of(study.inputs, name)) is None:
        return None
    kind = group_kind(column, study.inputs.kinds.get(name), None)
    return pooled(partition_of(study, column, kind, MOST_GROUPS), study.people)


def by_grade(study: Study, scored: Scored, name: str) -> Partition | None:
    """A part for each grade, from the lowest mean prediction up. Rows with no grade, or a rare one, come last."""
    if (column := column_of(study.inputs, name)) is None:
        return None
    kind: ColumnKind | None = "category" if column.nunique() <= _MOST_GRADES else None
    grades = partition_of(study, column, kind, _MOST_GRADES)
    size = len(grades.labels)
    totals = np.bincount(grades.codes, scored.weight * scored.predictions[:, 0], size)
    weights = np.bincount(grades.codes, scored.weight, size)
    order = np.lexsort((totals / weights.clip(1e-300), [label in (RARE, MISSING) for label in grades.labels]))
    return pooled(Partition([grades.labels[place] for place in order], np.argsort(order)[grades.codes]), study.people)


def by_feature(study: Study, name: str) -> Partition:
    bands = safe_bands(study.profile(name), _FEATURE_BANDS, levels=_FEATURE_LEVELS, few=2 * _FEATURE_BANDS)
    return pooled(Partition(bands.labels, narrowed(bands.codes(study.test.column(name)))), study.people)


def by_prediction(study: Study, scored: Scored, most: int) -> Partition:
    """Bands of equal weight, labelled from 1 at the lowest predictions."""
    codes = merged(equal_bins(scored.predictions[:, 0], study.test.weight, most, rows=BIN_ROWS), study.people)
    return Partition([str(place + 1) for place in range(codes.max() + 1)], codes)


def _periods(study: Study) -> tuple[Timeline, np.ndarray, np.ndarray]:
    """The timeline, which of its rows are this study's, and their places among the study's own."""
    line = (study.parent or study).once(timeline)
    part = 0 if study.parent is None else 1
    return line, line.parts == part, line.places[line.parts == part]


def by_period(study: Study) -> tuple[Partition | None, str | None]:
    """The periods that `drift` has, labelled by their first days, and their length. Rows with no date come last."""
    line, own, places = _periods(study)
    if not len(places):
        return None, None
    codes = np.full(len(study.test), len(line.starts))
    codes[places] = line.codes[own]
    return Partition([*line.starts, MISSING], codes), line.period


def published_elsewhere(study: Study) -> Iterator[np.ndarray]:
    """The rows' codes in each partition for which `slices` or `drift` gives results."""
    if slices := study.plan.get("slices"):
        columns = {name: partition for name in study.test.groups if (partition := by_column(study, name))}
        yield from (partition.codes for partition in columns.values())
        for _, _, crossing, _ in crossings(study, columns, getattr(slices, "most_groups", MOST_GROUPS)):
            yield crossing.codes
    if periods := by_period(study)[0]:
        yield periods.codes
        line, own, places = _periods(study)
        if own.all():
            halves = np.full(len(study.test), 2)
            halves[places] = line.later_half()
            yield halves
