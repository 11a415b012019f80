"""How one column's spread has shifted from earlier rows to later ones: in the window, its parts, and each period."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.privacy.people import People
from reportgen.results.marks import INFINITE, RARE, TEXT
from reportgen.stats.bins import rows_by_code
from reportgen.stats.design import SampleDesign
from reportgen.stats.shift import Shares, pooled, shift
from reportgen.study.columns.profile import Profile
from reportgen.study.partitions import safe_bands
from reportgen.study.periods import Timeline
from reportgen.study.study import Study
from reportgen.study.window import Stretch, Window


class Selection(NamedTuple):
    """Some rows of a dataset."""

    places: Any
    design: SampleDesign
    people: People


class Side:
    """A dataset, the rows of it that count as now, the parts of those, and its periods."""

    def __init__(
        self, study: Study, data: Dataset, timeline: Timeline | None = None, window: Window | None = None
    ) -> None:
        self.data = data
        self._timeline = timeline
        self._design = SampleDesign.of(data)
        self._people = study.policy.people(data)
        self.now = self._select(slice(None))
        self.since: str | None = None
        """The window's first day, where it leaves out earlier rows."""
        self.parts: list[tuple[Stretch, Selection]] = []
        if window:
            whole = window.whole
            if len(whole.places) < np.count_nonzero(window.eligible):
                self.now = self._select(whole.places)
                self.since = whole.since
            self.parts = [(part, self._select(part.places)) for part in window.parts()]

    def _select(self, places: Any) -> Selection:
        return Selection(places, self._design.take(places), self._people.take(places))

    @cached_property
    def periods(self) -> list[tuple[str, Selection]]:
        """Each period's first day and rows."""
        line = self._timeline
        if not line or len(line.starts) < 2:
            return []
        return [(line.starts[code], self._select(line.places[at])) for code, at in rows_by_code(line.codes)]


def _every_category(*sides: pd.Series) -> tuple[list[np.ndarray], list[Any]]:
    """Each side's codes, and the values that either holds, with None last for missing."""
    each = [pd.factorize(column) for column in sides]
    places, levels = pd.factorize(np.concatenate([np.asarray(distinct, dtype=object) for _, distinct in each]))
    own = np.split(places, [len(each[0][1])])
    # A missing value has the code −1, which picks the place that is appended.
    shared_codes = [np.append(place, len(levels))[codes] for place, (codes, _) in zip(own, each, strict=True)]
    return shared_codes, [*levels, None]


class ColumnShift:
    """One column on both sides, in up to `most` bands. A band of too few people is not named."""

    def __init__(self, profile: Profile, most: int, sides: tuple[Side, Side], columns: list[pd.Series]) -> None:
        self._profile = profile
        self._after = sides[1]
        if profile.is_ordered:
            bands = safe_bands(profile, most, levels=0)
            codes = list(map(bands.codes, columns))
            self._names = [*bands.labels, *INFINITE]
            # Infinite values have bands of their own, as missing ones do, even if the earlier rows had none.
            for own, column in zip(codes, columns, strict=True):
                numbers = profile.numbers(column)
                is_infinite = np.isinf(numbers)
                own[is_infinite] = len(bands.labels) + np.where(numbers[is_infinite] > 0, 1, 0)
        else:
            codes, self._names = _every_category(*columns)
        earlier_codes, self._codes = codes
        earlier = sides[0].now
        self._before = earlier.design.shares(earlier_codes, len(self._names))
        self._was_common = earlier.people.enough(earlier_codes, len(self._names))

    def now(self) -> dict[str, Any]:
        """The `Shift` to the window, with the `band` that moved most and its share `before` and `after`."""
        rows = self._after.now
        shares = self._shares(rows)
        return self._shift(shares) | self._most_moved(rows, shares)

    def peak(self) -> dict[str, Any] | None:
        """The same for the part of the window that has most surely shifted, with its days; None if it has no parts."""
        if not self._after.parts:
            return None
        shares = [self._shares(rows) for _, rows in self._after.parts]
        shifts = list(map(self._shift, shares))
        place = int(np.argmax([line["low"] for line in shifts]))
        part, rows = self._after.parts[place]
        days = {"since": part.since, "until": part.until, "rows": len(part.places)}
        return days | shifts[place] | self._most_moved(rows, shares[place])

    def by_period(self) -> list[dict[str, Any]]:
        """Each period's `start`, `rows` and `Shift`."""
        return [
            {"start": start, "rows": len(rows.places)} | self._shift(self._shares(rows))
            for start, rows in self._after.periods
        ]

    def _shares(self, rows: Selection) -> Shares:
        return rows.design.shares(self._codes[rows.places], len(self._names))

    def _shift(self, after: Shares) -> dict[str, Any]:
        return shift(*pooled(self._before, after, ordered=self._profile.is_ordered))._asdict()

    def _most_moved(self, rows: Selection, after: Shares) -> dict[str, Any]:
        """The `band` whose share changed most, with that share `before` and `after`."""
        profile = self._profile
        names = self._names
        nameable = self._was_common.copy()
        if after.shares[~nameable].any():
            nameable |= rows.people.enough(self._codes[rows.places], len(names))
        if profile.kind == "text":
            nameable[:-1] = False
        old = _with_unnamed_last(self._before.shares, nameable)
        new = _with_unnamed_last(after.shares, nameable)
        moved = int(np.where(np.append(nameable, True), np.abs(new - old), -1).argmax())
        if moved == len(names):
            band = TEXT if profile.kind == "text" else RARE
        elif profile.is_ordered:
            band = names[moved]
        else:
            band = profile.text(names[moved])
        return {"band": band, "before": old[moved], "after": new[moved]}


def _with_unnamed_last(shares: np.ndarray, nameable: np.ndarray) -> np.ndarray:
    """The shares with zero for the bands that may not be named, and then the sum of those."""
    return np.append(np.where(nameable, shares, 0), shares[~nameable].sum())
