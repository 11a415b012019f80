"""Rows by calendar period, such that no few people's results can be had from a period or by subtraction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.privacy.people import People
from reportgen.privacy.policy import Policy
from reportgen.stats.bins import weighted_quantiles

MOST_PERIODS = 24
PERIOD_ROWS = 50
WINDOW_ROWS = 500
"""With fewer, sampling alone would give a PSI that is not far from the usual limit."""


@dataclass(frozen=True)
class Timeline:
    """The dated rows of one or more datasets, in their order."""

    parts: np.ndarray
    """Which dataset each row is from."""
    places: np.ndarray
    """Its place there."""
    days: np.ndarray
    people: People
    """Those of the first dataset that has rows here."""
    period: str
    starts: list[str]
    codes: np.ndarray
    """Each row's place in `starts`."""

    def later_half(self) -> np.ndarray:
        """Marks the rows after the median day, in the timeline of one dataset."""
        numbers = self.days.astype(int)
        last_but_one = numbers[numbers < numbers.max()].max(initial=numbers.min())
        later = numbers > min(np.median(numbers), last_but_one)
        # A few people who are cut off from their period stay with the rest of it.
        counts = self.people.count(2 * self.codes + later, 2 * len(self.starts)).reshape(-1, 2)
        can_be_cut = self.people.suffice(counts.min(axis=1))
        return np.where(can_be_cut[self.codes], later, counts.argmax(axis=1)[self.codes] == 1)


def latest_periods(codes: np.ndarray) -> np.ndarray:
    """Marks the rows of the last period, and of earlier ones if it has few rows or has only begun."""
    rows = np.bincount(codes)
    usual = weighted_quantiles(rows, rows, [0.5])[0]
    enough = max(WINDOW_ROWS, usual / 2)
    return codes >= np.count_nonzero(np.cumsum(rows[::-1]) >= enough) - 1


def calendars(days: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """The first day of each day's period, from the shortest period to the longest."""
    yield "day", days
    yield "week", days - (days.astype(int) + 3) % 7  # day 0 was a Thursday
    months = days.astype("datetime64[M]")
    yield "month", months.astype(days.dtype)
    yield "quarter", (months - months.astype(int) % 3).astype(days.dtype)
    yield "year", days.astype("datetime64[Y]").astype(days.dtype)


def days_of(data: Dataset) -> np.ndarray:
    """Each row's day; NaT where it has none."""
    if data.dates is None:
        return np.full(len(data), "NaT", "datetime64[D]")
    return data.dates.dt.tz_localize(None).to_numpy().astype("datetime64[D]")


def _dated(data: Dataset, people: People) -> tuple[np.ndarray, np.ndarray, People]:
    """The rows that have a date and weight: their places, days and people. A few undated people take the median."""
    days = days_of(data)
    undated = np.isnat(days)
    if not undated.all() and not people.suffice(people.among(undated)):
        days[undated] = np.sort(days[~undated])[(~undated).sum() // 2]
    kept = ~np.isnat(days) & (data.weight > 0)
    return np.flatnonzero(kept), days[kept], people.take(kept)


def timeline_of(datasets: Sequence[Dataset], most: int, policy: Policy) -> Timeline:
    """The rows in the shortest periods of which there are at most `most`.

    Where a dataset has too few people in a period, they join the nearest in which it has enough.
    """
    own_places, own_days, people = zip(*(_dated(data, policy.people(data)) for data in datasets), strict=True)
    places = np.concatenate(own_places)
    days = np.concatenate(own_days)
    parts = np.repeat(np.arange(len(datasets), dtype=np.int8), list(map(len, own_days)))
    day, distinct = pd.factorize(days)
    for period, firsts in calendars(distinct):  # noqa: B007
        starts, place = np.unique(firsts, return_inverse=True)
        # A period of a stray date or two is not shown, so it must not make the others longer.
        shown = np.count_nonzero(people[0].suffice(np.bincount(place[day])))
        if 0 < shown <= min(most, max(len(days) // PERIOD_ROWS, 2)):
            break
    periods = place[day]
    enough = np.array([own.enough(periods[parts == part], len(starts)) for part, own in enumerate(people)])
    used = enough.any(axis=0)
    kept = np.isin(parts, np.flatnonzero(enough.any(axis=1)))
    nearest = np.zeros(enough.shape, dtype=int)
    for part in np.flatnonzero(enough.any(axis=1)):
        distance = np.abs(starts[:, None] - starts[enough[part]])
        nearest[part] = np.flatnonzero(enough[part][used])[distance.argmin(axis=1)]
    first = int(enough.any(axis=1).argmax())
    first_people = people[first].take(kept[parts == first])
    names = list(map(str, starts[used]))
    codes = nearest[parts[kept], periods[kept]]
    return Timeline(parts[kept], places[kept], days[kept], first_people, period, names, codes)
