"""How one column's spread has shifted from earlier rows to later ones: in the latest window, and in each period."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.inputs.dataset import Dataset
from reportgen.privacy.people import are_enough, people_of
from reportgen.results.marks import RARE, TEXT
from reportgen.stats.bins import rows_by_code
from reportgen.stats.design import SampleDesign
from reportgen.stats.shift import pooled, shift
from reportgen.study.columns.profile import Profile
from reportgen.study.partitions import safe_bands
from reportgen.study.periods import Timeline


class Side:
    """A dataset, the rows of it that count as now, and its periods."""

    def __init__(self, data: Dataset, timeline: Timeline | None = None, span: str | None = None) -> None:
        self.data, self.timeline = data, timeline
        self.now: Any = slice(None)
        self.since: str | None = None
        """The window's first day, where it leaves out earlier rows."""
        if timeline and len(timeline.days) and not (latest := timeline.latest(span)).all():
            self.now, self.since = timeline.places[latest], str(timeline.days[latest].min())
        self.design = SampleDesign.of(data).take(self.now)
        self.people = None if (people := people_of(data.ids)) is None else people[self.now]

    @cached_property
    def periods(self) -> list[tuple[str, np.ndarray, SampleDesign]]:
        """Each period's first day, places and design."""
        if not self.timeline or len(self.timeline.starts) < 2:
            return []
        design, places, starts = SampleDesign.of(self.data), self.timeline.places, self.timeline.starts
        return [(starts[code], places[at], design.take(places[at])) for code, at in rows_by_code(self.timeline.codes)]


def _every_category(*sides: pd.Series) -> tuple[list[np.ndarray], list[Any]]:
    """Each side's codes, and the values that either holds, with None last for missing."""
    each = [pd.factorize(column) for column in sides]
    places, levels = pd.factorize(np.concatenate([np.asarray(distinct, dtype=object) for _, distinct in each]))
    own = np.split(places, [len(each[0][1])])
    return [np.append(place, len(levels))[codes] for place, (codes, _) in zip(own, each, strict=True)], [*levels, None]


def compare(
    profile: Profile, most: int, fewest: int, sides: tuple[Side, Side], columns: list[pd.Series]
) -> tuple[tuple[Any, ...], list[tuple[Any, ...]]]:
    """The shift to now, with the band that moved most and its two shares; and each period's start, rows and shift."""
    if profile.is_ordered:
        bands = safe_bands(profile, most, levels=0)
        codes, names = list(map(bands.codes, columns)), bands.labels
    else:
        codes, names = _every_category(*columns)
    coded = [(one[side.now], side) for one, side in zip(codes, sides, strict=True)]
    before, after = (side.design.shares(one, len(names)) for one, side in coded)
    nameable = np.logical_or(*(are_enough(one, len(names), side.people, fewest) for one, side in coded))
    if profile.kind == "text":
        nameable[:-1] = False
    # The bands that may not be named are shown as one, last.
    old, new = (np.append(one.shares * nameable, one.shares @ ~nameable) for one in (before, after))
    moved = int(np.where(np.append(nameable, True), np.abs(new - old), -1).argmax())
    if moved == len(names):
        label = TEXT if profile.kind == "text" else RARE
    else:
        label = names[moved] if profile.is_ordered else profile.text(names[moved])
    by_period = [
        (
            start,
            len(rows),
            *shift(*pooled(before, design.shares(codes[1][rows], len(names)), ordered=profile.is_ordered)),
        )
        for start, rows, design in sides[1].periods
    ]
    return (*shift(*pooled(before, after, ordered=profile.is_ordered)), label, old[moved], new[moved]), by_period
