"""Rows by calendar period, such that no few people's results can be had from a period or by subtraction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.privacy.people import count_people, people_of
from reportgen.stats.scored import Scored, joined

PERIOD_ROWS = 50


class DatedRows(NamedTuple):
    scored: Scored
    dates: pd.Series | None
    ids: pd.Series | None


@dataclass(frozen=True)
class Timeline:
    scored: Scored
    days: np.ndarray
    people: np.ndarray | None
    period: str
    starts: list[str]
    codes: np.ndarray
    """Each row's place in `starts`."""
    fewest: int

    def later_half(self) -> np.ndarray:
        """Marks the rows after the median day. A few people cut off from their period stay with the rest of it."""
        numbers = self.days.astype(int)
        later = numbers > min(np.median(numbers), numbers[numbers < numbers.max()].max(initial=numbers.min()))
        people = count_people(2 * self.codes + later, 2 * len(self.starts), self.people).reshape(-1, 2)
        return np.where((people.min(axis=1) < self.fewest)[self.codes], people.argmax(axis=1)[self.codes] == 1, later)


def _calendars(days: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """The first day of each day's period, from the shortest period to the longest."""
    yield "day", days
    yield "week", days - (days.astype(int) + 3) % 7
    months = days.astype("datetime64[M]")
    yield "month", months.astype(days.dtype)
    yield "quarter", (months - months.astype(int) % 3).astype(days.dtype)
    yield "year", days.astype("datetime64[Y]").astype(days.dtype)


def _dated(part: DatedRows, fewest: int) -> tuple[Scored, np.ndarray, pd.Series]:
    """The rows that have a date and weight, with their days and ids. Too few undated people take the median day."""
    days = np.full(len(part.scored), "NaT", "datetime64[D]")
    if part.dates is not None:
        days = part.dates.dt.tz_localize(None).to_numpy().astype(days.dtype)
    undated, counted = np.isnat(days), part.scored.weight > 0
    ids = pd.Series(np.nan, range(len(days))) if part.ids is None else part.ids
    if not undated.all() and count_people((undated & counted).astype(int), 2, people_of(part.ids))[1] < fewest:
        days[undated] = np.sort(days[~undated])[(~undated).sum() // 2]
    kept = ~np.isnat(days) & counted
    return part.scored.take(kept), days[kept], ids[kept]


def timeline_of(parts: Sequence[DatedRows], most: int, fewest: int) -> Timeline:
    """The rows in the shortest periods of which there are at most `most`. One of too few people joins the nearest."""
    each, days_of, ids = zip(*(_dated(part, fewest) for part in parts), strict=True)
    scored, days = joined(each), np.concatenate(days_of)
    people = people_of(pd.concat(ids)) if any(part.ids is not None for part in parts) else None
    day, distinct = pd.factorize(days)
    for period, firsts in _calendars(distinct):  # noqa: B007
        starts, place = np.unique(firsts, return_inverse=True)
        if len(starts) <= min(most, max(len(scored) // PERIOD_ROWS, 2)):
            break
    kept = starts[count_people(place[day], len(starts), people) >= fewest]
    if not len(kept):
        return Timeline(scored.take(np.arange(0)), days[:0], None, period, [], day[:0], fewest)
    nearest = np.abs(starts[:, None] - kept).argmin(axis=1)
    return Timeline(scored, days, people, period, list(map(str, kept)), nearest[place[day]], fewest)
