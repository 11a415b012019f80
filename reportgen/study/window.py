"""Which of the current rows count as now, and the parts of them in which a change could hide behind the average."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.study.periods import MOST_PERIODS, PERIOD_ROWS, calendars, days_of, latest_periods

_PLACEHOLDERS = np.array(["0001-01-01", "1899-12-30", "1900-01-01", "1970-01-01", "9999-12-31"], "datetime64[D]")
"""What databases, spreadsheets and Unix write where a date is not known."""
_MONTH_DAYS = 30
_NO_DAY = np.datetime64("NaT", "D")


class Stretch(NamedTuple):
    """Some rows, and the first and last day among them. Rows without a date have neither."""

    places: np.ndarray
    since: str | None
    until: str | None


@dataclass(frozen=True)
class Window:
    days: np.ndarray
    """Each row's day; NaT where it has none that can be believed."""
    eligible: np.ndarray
    """Marks the rows that may be in it."""
    first: np.datetime64 | None = None
    """Its first day. Where that is None, all rows are pooled whatever their dates."""

    @property
    def whole(self) -> Stretch:
        """Its rows. Those without a date might be the latest of all, so they are among them."""
        if self.first is None:
            return self._stretch(self.eligible)
        return self._stretch((self.days >= self.first) | np.isnat(self.days))

    @property
    def undated(self) -> int:
        """How many of its rows are there only because they have no date."""
        if self.first is None:
            return 0
        return int(np.count_nonzero(self.eligible & np.isnat(self.days)))

    def parts(self) -> Iterator[Stretch]:
        """Its months from the latest back, and its undated rows, as far as they hold enough rows to judge."""
        if self.first is None:
            return
        for marks in [*self._months(), np.isnat(self.days)]:
            part = self._stretch(marks)
            if len(part.places) >= PERIOD_ROWS:
                yield part

    def _months(self) -> Iterator[np.ndarray]:
        """Marks each run of 30 days, or of a twelfth of a longer window.

        One starts every ten days, since a change need not begin on the first of a month.
        """
        dated = self.days[self.eligible & ~np.isnat(self.days)]
        if not len(dated):
            return
        last = dated.max()
        days = int((last - self.first).astype(int)) + 1
        length = max(_MONTH_DAYS, days // 12)
        step = length // 3
        if days < length + step:
            return
        for back in range(0, days - length + step, step):
            end = last - min(back, days - length)
            yield (self.days > end - length) & (self.days <= end)

    def _stretch(self, marks: np.ndarray) -> Stretch:
        places = np.flatnonzero(marks & self.eligible)
        days = self.days[places]
        dated = days[~np.isnat(days)]
        if not len(dated):
            return Stretch(places, None, None)
        return Stretch(places, str(dated.min()), str(dated.max()))


def believable_days(data: Dataset) -> np.ndarray:
    """Each row's day; NaT where it is missing, a placeholder, or far later than the rest."""
    days = days_of(data)
    days[np.isin(days, _PLACEHOLDERS)] = _NO_DAY
    if not np.isnat(days).all():
        days[days > _last_believable_day(days[~np.isnat(days)])] = _NO_DAY
    return days


def _last_believable_day(days: np.ndarray) -> np.datetime64:
    """The last day before a long gap that only a few rows follow, as a mistyped year leaves; else the very last.

    The middle 80% of the rows show what is usual. A gap is long if it is over three times the longest among them, and
    the rows after it are few if they are under a fifth of what the gap itself would have held at the usual rate.
    """
    counts = pd.Series(days.astype(int)).value_counts().sort_index()
    distinct = counts.index.to_numpy()
    rows_so_far = counts.to_numpy().cumsum()
    start, end = np.searchsorted(rows_so_far, [0.1 * len(days), 0.9 * len(days)])
    gaps = np.diff(distinct)
    usual_gap = gaps[start:end].max(initial=1)
    rows_a_day = 0.8 * len(days) / (distinct[end] - distinct[start] + usual_gap)
    for place in range(end, len(gaps)):
        rows_after = len(days) - rows_so_far[place]
        if gaps[place] > 3 * usual_gap and rows_after < rows_a_day * gaps[place] / 5:
            return np.datetime64(int(distinct[place]), "D")
    return np.datetime64(int(distinct[-1]), "D")


def window_of(days: np.ndarray, eligible: np.ndarray, length: str | None) -> Window:
    """The window that ends on the last day of the eligible rows. `length` is the setting, such as "90 days"."""
    if length == "all":
        return Window(days, eligible)
    dated = days[eligible & ~np.isnat(days)]
    if not len(dated):
        return Window(days, eligible, _NO_DAY)
    if length is None:
        return Window(days, eligible, _start_of_latest_periods(dated))
    count, unit = length.split()
    if unit.startswith("quarter"):
        offset = {"months": 3 * int(count)}
    else:
        offset = {unit.removesuffix("s") + "s": int(count)}
    day_before = pd.Timestamp(dated.max()) - pd.DateOffset(**offset)
    first = day_before.to_datetime64().astype(days.dtype) + 1
    # Too few rows to judge are joined by earlier ones.
    place = max(len(dated) - PERIOD_ROWS, 0)
    first = min(first, np.partition(dated, place)[place])
    return Window(days, eligible, max(first, dated.min()))


def _start_of_latest_periods(days: np.ndarray) -> np.datetime64:
    """The first day of the default window, by the shortest calendar period of which the rows fill no more than 24."""
    most = min(MOST_PERIODS, max(len(days) // PERIOD_ROWS, 2))
    day, distinct = pd.factorize(days)
    for _, starts in calendars(distinct):
        codes = np.unique(starts, return_inverse=True)[1][day]
        # Stray old dates add periods, but hardly any rows.
        rows_in_fullest = np.sort(np.bincount(codes))[-most:].sum()
        if rows_in_fullest >= 0.95 * len(days):
            break
    return days[latest_periods(codes)].min()
