"""A column's values in a form that can be printed: levels, bands and grids that give no one's record away."""

import re
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.data.columns.kinds import ColumnKind, feature_kind
from reportgen.privacy.people import People
from reportgen.results.marks import MISSING, RARE, TEXT, number_text
from reportgen.results.rounding import significant
from reportgen.results.tables import plain
from reportgen.stats.bins import weighted_quantiles
from reportgen.study.columns.bands import Bands, Edge, level_places, range_bands, value_bands
from reportgen.study.columns.units import Units, units_of

COMMON_SHARE = 0.05
"""A value held by this share of the rows is a fact about the data, and can be guessed."""
CASE_BANDS = 4
_BULK = 0.025, 0.975
"""The quantiles between which a curve's grid lies."""
_SHORT_FIGURES = 6
_FEWEST_ROUNDED = 10
_YEARS = 1800, 2200


class _Distinct(NamedTuple):
    """A column's distinct finite numbers, rising, with the weight and the people at each."""

    numbers: np.ndarray
    weight: np.ndarray
    people: np.ndarray


class Profile:
    """How one column is spread in some reference rows, whose `people` decide which values may be printed."""

    def __init__(
        self,
        column: pd.Series,
        weight: np.ndarray,
        *,
        kind: ColumnKind | None = None,
        people: People | None = None,
    ) -> None:
        self.column = column
        self.kind = kind or feature_kind(column)
        missing = np.asarray(pd.isna(column.array))
        present = ~missing & (weight > 0)
        self.has_missing = bool(missing.any())
        self._values = column
        self._weight = weight
        self._people = people or People()
        if not present.all():
            self._values = column[present]
            self._weight = weight[present]
            self._people = self._people.take(present)
        self._known_edges: dict[tuple[int, int], list[Edge]] = {}

    @property
    def is_ordered(self) -> bool:
        return self.kind in ("number", "date")

    @cached_property
    def units(self) -> Units:
        return units_of(self._values, is_date=self.kind == "date")

    @cached_property
    def _counts(self) -> pd.Series:
        """The people who hold each value, the commonest first."""
        codes, distinct = pd.factorize(self._values)
        counts = pd.Series(self._people.count(codes, len(distinct)), pd.Index(distinct, dtype=object))
        return counts.sort_values(ascending=False, kind="stable")

    def levels(self, most: int) -> list[Any]:
        """The commonest values that may be named, in their natural order."""
        return self.in_order(self.commonest(most))

    def commonest(self, most: int) -> list[Any]:
        """The values that may be named, the commonest first."""
        if self.kind == "text":
            return []
        return list(self._counts[self._people.suffice(self._counts)].index[:most])

    def in_order(self, levels: Any) -> list[Any]:
        """The levels in the order of the column's own categories, else rising, else by their text."""
        if isinstance(self.column.dtype, pd.CategoricalDtype):
            return sorted(levels, key=self.column.cat.categories.get_loc)
        if self.is_ordered or all(isinstance(level, Real) for level in levels):
            return sorted(levels)
        return sorted(levels, key=str)

    def numbers(self, values: pd.Series) -> np.ndarray:
        """Ordered values as floats in `units`, with NaN for missing."""
        return self.units.to_floats(values)

    def typed(self, values: Any) -> pd.Series:
        """Levels, or the floats of `numbers`, in the column's own type."""
        series = pd.Series(values, dtype=object, name=self.column.name)
        if self.is_ordered:
            series = self.units.from_floats(series)
        if series.hasnans:
            series = series.astype(object).where(series.notna(), self._blank)
        return series.astype(self.column.dtype)

    def saved(self, values: pd.Series) -> list[Any]:
        """Values as tables hold them: numbers, text, dates and infinities as text, and None for missing."""
        cells = (self.units.saved(values) if self.is_ordered else values).tolist()
        return [number_text(cell) if isinstance(cell, float) and np.isinf(cell) else plain(cell) for cell in cells]

    @cached_property
    def _blank(self) -> Any:
        # None and NaN can be different categories to an encoder, so keep the data's own.
        if self.has_missing:
            return self.column[self.column.isna()].iloc[0]
        return np.nan

    @cached_property
    def infinities(self) -> list[float]:
        """Those of −∞ and ∞ that enough people hold to be shown. Like missing, each is a value apart."""
        if self.kind != "number":
            return []
        numbers = self.numbers(self._values)
        sides = np.where(np.isinf(numbers), np.sign(numbers), 0).astype(int) + 1
        below, _, above = self._people.enough(sides, 3)
        return [end for end, is_shown in [(-np.inf, below), (np.inf, above)] if is_shown]

    def _finite(self) -> tuple[np.ndarray, np.ndarray, People]:
        """The finite numbers, with their weights and people."""
        numbers = self.numbers(self._values)
        finite = np.isfinite(numbers)
        return numbers[finite], self._weight[finite], self._people.take(finite)

    @cached_property
    def _distinct(self) -> _Distinct:
        numbers, weight, people = self._finite()
        distinct, place = np.unique(numbers, return_inverse=True)
        weight = np.bincount(place, weight)
        counts = people.count(place, len(distinct))
        # A wide table has a profile for each column, so these are kept narrow.
        counts = counts.astype(np.min_scalar_type(counts.max(initial=0)))
        if np.array_equal(weight, counts):
            weight = counts
        return _Distinct(distinct, weight, counts)

    @cached_property
    def _is_shared(self) -> np.ndarray:
        """Marks the distinct numbers that are nobody's own, at any privacy level."""
        return self._people.strict.suffice(self._distinct.people)

    @cached_property
    def _inner(self) -> range:
        """The places in `_distinct` that may be printed."""
        numbers, _, people = self._finite()
        if not (ends := people.usual_range(numbers, len(self.column))):
            return range(0)
        distinct = self._distinct.numbers
        return range(np.searchsorted(distinct, ends[0]), np.searchsorted(distinct, ends[1], side="right"))

    def ranks(self, values: pd.Series) -> np.ndarray:
        """The share of the data that lies below each ordered value, with half of what equals it; NaN if missing."""
        distinct, weight, _ = self._distinct
        if not len(distinct):
            return np.full(len(values), np.nan)
        shares = weight / weight.sum()
        numbers = self.numbers(values)
        return np.where(np.isnan(numbers), np.nan, np.interp(numbers, distinct, np.cumsum(shares) - shares / 2))

    @property
    def printable_range(self) -> tuple[float, float] | None:
        """The lowest and the highest of `numbers` that may be printed."""
        distinct = self._distinct.numbers
        inner = self._inner
        if not inner:
            return None
        return distinct[inner[0]], distinct[inner[-1]]

    def is_extreme(self, values: pd.Series) -> np.ndarray:
        """Marks the ordered values that lie beyond those that may be printed."""
        numbers = self.numbers(values)
        low, high = self.printable_range or (np.inf, -np.inf)
        return self._people.are_protected & ((numbers < low) | (numbers > high)) & ~np.isin(numbers, self.infinities)

    @cached_property
    def is_whole(self) -> bool:
        return self.is_ordered and bool((self._distinct.numbers % 1 == 0).all())

    def _compared(self, numbers: np.ndarray) -> np.ndarray:
        """The numbers as they are compared with edges: in single precision, unless that would merge the column's
        values.

        So a file that holds the column as float32 puts every row in the same band as one that holds float64.
        """
        distinct = self._distinct.numbers
        size = np.abs(distinct[[0, -1]]).max() if len(distinct) else 0
        if self.kind == "date" or not 1e-30 < size < 1e30:
            return numbers
        if 0 < distinct[-1] - distinct[0] < 1e-4 * size:
            return numbers
        with np.errstate(over="ignore"):
            return numbers.astype(np.float32)

    def grid(self, size: int, *, whole_range: bool = False, infinite: bool = False) -> pd.Series:
        """Up to `size` values to try, within the bulk of the data or all that may be printed, and then any missing.

        With `infinite`, any `infinities` stand at the ends of the values.
        """
        if self.is_ordered:
            points = list(self._spaced(size, (0, 1) if whole_range else _BULK))
        else:
            points = self.levels(size)
        if infinite and self.infinities:
            points = sorted([*points, *self.infinities])
        return self.typed([*points, None] if self.has_missing else points)

    def round_values(self, size: int) -> pd.Series:
        """Up to `size` values that a case may be given: categories that may be named, or round numbers within the data.

        A number that is not shared is rounded to about a tenth of the middle half's width, and to two figures or more.
        """
        values = self.grid(size, whole_range=True).dropna()
        if self.kind != "number" or len(values) < _FEWEST_ROUNDED:
            return values
        numbers = self.numbers(values)
        width = np.subtract(*np.quantile(numbers, [0.75, 0.25]))
        sizes = np.where(numbers == 0, width, np.minimum(width, np.abs(numbers)))
        steps = 10 ** np.floor(np.log10(sizes / 10))
        short = np.array([significant(number, 12) for number in np.round(numbers / steps) * steps])
        is_shared = np.isin(self._compared(numbers), self._compared(self._distinct.numbers[self._is_shared]))
        short = np.where(is_shared, numbers, short)
        return self.typed(np.unique(short[(short >= numbers[0]) & (short <= numbers[-1])]))

    def _spaced(self, size: int, shares: tuple[float, float]) -> np.ndarray:
        """Up to `size` printable numbers at even quantiles between two `shares` of the weight."""
        distinct, weight, people = self._distinct
        if not self._inner:
            return distinct[:0]
        # No value weighs more than one grid point, or a column of mostly zeros would get a grid of one.
        weight = np.minimum(weight, weight.sum() / size)
        weight = np.minimum(weight, weight.sum() / min(size, len(distinct)) * 2)
        if len(distinct) <= size:
            low, high = weighted_quantiles(distinct, self._distinct.weight, shares)
            inside = (distinct >= low) & (distinct <= high)
            chosen = np.flatnonzero(inside | self._is_shared | (inside.sum() == 1))
        else:
            chosen = np.unique(weighted_quantiles(np.arange(len(distinct)), weight, np.linspace(*shares, size)))
        chosen = np.unique(chosen.clip(self._inner[0], self._inner[-1]))
        # A value that many people share is nobody's own, and the model may treat it specially.
        shared = self._is_shared[chosen]
        if self.kind == "number" and not self.is_whole:
            # But a long one is hard to read, so it takes more people to earn its digits.
            short = np.array([significant(value, _SHORT_FIGURES) for value in distinct[chosen]])
            is_short = self._compared(short) == self._compared(distinct[chosen])
            shared &= is_short | (people[chosen] >= COMMON_SHARE * people.sum())
        return np.union1d(distinct[chosen[shared]], self.units.printable(distinct[chosen[~shared]]))

    def text(self, value: Any) -> str:
        """One value as it would be printed, with no regard to privacy."""
        if pd.isna(value):
            return MISSING
        if self.kind == "date" or isinstance(value, pd.Timestamp):
            return str(value).removesuffix(" 00:00:00")
        if self.kind == "number":
            return self._number_text(self.numbers(pd.Series([value], dtype=object))[0])
        if isinstance(value, float) and value.is_integer():
            return str(int(value))
        if value in (MISSING, RARE, TEXT):
            return f"“{value}”"
        return str(value)

    def _number_text(self, number: float) -> str:
        if self.kind == "number" and abs(number) < 1e30 and number % 1:
            short = float(str(np.float32(number)))
            if np.float32(short) == number:
                number = short
        return self.units.text(number)

    def bands(self, count: int, *, levels: int = 1000, few: int = 0) -> Bands:
        """About `count` bands of equal weight; for categories, up to `levels` of them and one for the rest.

        A number that would fill a band has its own, and so has each of up to `count` (or `few`) distinct numbers.
        """
        if not self.is_ordered:
            return self._level_bands(levels)

        def numbers(values: pd.Series) -> np.ndarray:
            found = self.numbers(values)
            return self._compared(np.floor(found) if self._is_banded_by_day else found)

        if self._has_few_numbers(max(count, few)):
            values = np.union1d(self._distinct.numbers, self.infinities)
            return value_bands(values, self._compared(values), numbers, self._number_text)
        key = count, max(count, few)
        if key not in self._known_edges:
            self._known_edges[key] = self._edges(*key)
        edges = sorted([*self._known_edges[key], *(Edge(value, closed=value < 0) for value in self.infinities)])
        limits = self._compared(np.array([edge.value for edge in edges], dtype=float))
        step = 1 if self.is_whole or self._is_banded_by_day else 0
        return range_bands(edges, limits, numbers, self._number_text, step=step)

    @cached_property
    def _is_banded_by_day(self) -> bool:
        return self.kind == "date" and bool(np.ptp(self.printable_range or 0) >= 20)

    def _has_few_numbers(self, most: int) -> bool:
        return self.kind == "number" and 0 < len(self._is_shared) <= most and bool(self._is_shared.all())

    @property
    def has_few_values(self) -> bool:
        """Whether it is a number whose every value is a band of its own, as a flag's are."""
        return self._has_few_numbers(CASE_BANDS)

    def _level_bands(self, most: int) -> Bands:
        named = pd.Index(self.levels(most), dtype=object)

        def codes(values: pd.Series) -> np.ndarray:
            return level_places(named, values, other=len(named), missing=len(named) + 1)

        return Bands([*map(self.text, named), TEXT if self.kind == "text" else RARE, MISSING], codes)

    def _edges(self, count: int, few: int) -> list[Edge]:
        """The edges of about `count` bands of equal weight. A shared number that would fill one gets its own."""
        distinct, weight, _ = self._distinct
        if self.printable_range is None:
            return []
        shared = self._is_shared & (self.kind == "number")
        are_few = shared.sum() <= few and weight[shared].sum() >= 0.95 * weight.sum()
        own = distinct[shared & (are_few | (weight >= weight.sum() / count))]
        cuts = weighted_quantiles(distinct, weight, np.arange(1, count) / count)
        cuts = np.minimum(cuts[~np.isin(cuts, own)], distinct[-min(2, len(distinct))]).clip(*self.printable_range)
        cuts = np.floor(cuts) if self._is_banded_by_day else self.units.printable(np.unique(cuts))
        cuts = cuts[~np.isin(self._compared(cuts), self._compared(own))]
        closed = {Edge(value) for value in (*cuts.tolist(), *own.tolist())}
        # Between two whole numbers in a row there is nothing to set apart.
        before = {Edge(value, False) for value in own.tolist() if not (self.is_whole and Edge(value - 1) in closed)}
        return sorted(closed | before)

    def describe(self, values: pd.Series) -> list[str]:
        """Real rows' values, as far as privacy allows: their quarter of the data, or else themselves."""
        if self._people.are_protected:
            bands = self.bands(CASE_BANDS)
            return [bands.labels[code] for code in bands.codes(values)]
        if self.kind == "number":
            codes, distinct = pd.factorize(self.numbers(values))
            return np.array([*map(self._number_text, distinct), MISSING], dtype=object)[codes].tolist()
        return [self.text(value) for value in values.array]

    def case_texts(self, values: pd.Series) -> list[str]:
        """Cases' own values in full. Thousands are set apart, except where the numbers look like years."""
        if self.kind != "number":
            return [self.text(value) for value in values.array]
        texts = [MISSING if np.isnan(number) else self._number_text(number) for number in self.numbers(values)]
        if not self.printable_range:
            return texts
        low, high = self.printable_range
        if _YEARS[0] <= low and high <= _YEARS[1]:
            return texts
        return [re.sub(r"^(−?\d)(\d{3})\b", r"\1,\2", text) for text in texts]
