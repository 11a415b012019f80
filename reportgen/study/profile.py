"""A column's values in a form that can be printed: levels, bands and grids that give no one's record away."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api import types

from reportgen.results.marks import MISSING, RARE, TEXT, number_text
from reportgen.rounding import significant
from reportgen.stats.bins import weighted_quantiles

FEWEST_ROWS = 5
"""A value held by fewer rows than this could point to a person."""

COMMON_SHARE = 0.05
"""A value held by this share of the rows is a fact about the data, and can be guessed."""
CASE_BANDS = 4
_BULK = 0.025, 0.975
_MANY_LEVELS = 20
_SHORT_FIGURES = 6
_DAY = pd.Timedelta(days=1)


@dataclass(frozen=True)
class Bands:
    """A partition of a column's values. The last band is the missing values, whether or not there are any."""

    labels: list[str]
    codes: Callable[[pd.Series], np.ndarray]
    """Each value's place in `labels`."""


def is_float32(column: pd.Series) -> bool:
    return str(column.dtype).lower() == "float32"


def level_places(levels: pd.Series | pd.Index, column: pd.Series, *, other: int = -1, missing: int = -1) -> np.ndarray:
    """Each value's place among the levels."""
    codes, distinct = pd.factorize(column)
    known = pd.Index(levels, dtype=object).get_indexer(pd.Index(distinct, dtype=object))
    return np.append(np.where(known < 0, other, known), missing)[codes]


def rounded(values: np.ndarray) -> np.ndarray:
    """Rising values to three significant figures, or as many more as keep them apart and in place."""
    if len(values) == 0:
        return values
    slack = 0.01 * (np.ptp(values) or abs(values[0]))
    for digits in range(3, 16):
        short = np.array([significant(value, digits) for value in values.tolist()])
        if np.abs(short - values).max() <= slack and len(set(short)) >= 0.8 * len(values):
            break
    return np.unique(short)


class Profile:
    """Built from reference rows. `exact` lets rare values be named."""

    def __init__(self, column: pd.Series, weight: np.ndarray, *, exact: bool = False) -> None:
        self.column = column
        self.exact = exact
        missing = np.asarray(pd.isna(column.array))
        present = ~missing & (weight > 0)
        self.has_missing = bool(missing.any())
        self._values, self._weight = column if present.all() else column[present], weight[present]

    @cached_property
    def kind(self) -> Literal["number", "date", "category", "text"]:
        """Free text and identifiers are "text"."""
        if types.is_datetime64_any_dtype(dtype := self.column.dtype):
            return "date"
        if types.is_numeric_dtype(dtype) and not types.is_bool_dtype(dtype):
            return "number"
        counts = self._counts
        if len(counts) <= _MANY_LEVELS:
            return "category"
        wordy = np.mean([str(level).count(" ") for level in counts.index[:200]]) >= 5
        return "text" if wordy or counts[counts >= FEWEST_ROWS].sum() < 0.2 * counts.sum() else "category"

    @property
    def is_ordered(self) -> bool:
        return self.kind in ("number", "date")

    @cached_property
    def _counts(self) -> pd.Series:
        codes, distinct = pd.factorize(self._values)
        counts = pd.Series(np.bincount(codes, minlength=len(distinct)), pd.Index(distinct, dtype=object))
        return counts.sort_values(ascending=False, kind="stable")

    def levels(self, most: int) -> list[Any]:
        """The commonest values that may be named, in their natural order."""
        if self.kind == "text":
            return []
        named = self._counts[self._counts >= (1 if self.exact else FEWEST_ROWS)].index[:most]
        if isinstance(self.column.dtype, pd.CategoricalDtype):
            return sorted(named, key=self.column.cat.categories.get_loc)
        return sorted(named, key=None if self.is_ordered else str)

    def numbers(self, values: pd.Series) -> np.ndarray:
        """Ordered values as floats, with NaN for missing; dates are days since 1970."""
        if self.kind == "date":
            values = (pd.to_datetime(values).dt.tz_localize(None) - pd.Timestamp(0)) // _DAY
        return values.to_numpy(dtype=float, na_value=np.nan)

    def typed(self, values: Any) -> pd.Series:
        """Levels, or the floats of `numbers`, in the column's own type."""
        series = pd.Series(values, dtype=object, name=self.column.name)
        if self.kind == "date":
            series = pd.to_datetime(series.astype(float), unit="D")
            series = series.dt.tz_localize(pd.to_datetime(self.column.head(1)).dt.tz)
        if series.hasnans:
            series = series.where(series.notna(), self._blank)
        return series.astype(self.column.dtype)

    @cached_property
    def _blank(self) -> Any:
        # None and NaN can be different categories to an encoder, so keep the data's own.
        return self.column[self.column.isna()].iloc[0] if self.has_missing else np.nan

    @cached_property
    def _distinct(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The distinct finite numbers, and the weight and rows at each."""
        numbers = self.numbers(self._values)
        finite = np.isfinite(numbers)
        distinct, place, rows = np.unique(numbers[finite], return_inverse=True, return_counts=True)
        return distinct, np.bincount(place, self._weight[finite]), rows

    @cached_property
    def _inner(self) -> np.ndarray:
        """The places in `_distinct` that may be printed. Rounding does not disguise the few highest and lowest rows."""
        rows = self._distinct[2]
        few = 0 if self.exact else min(FEWEST_ROWS - 1, len(self.column) // 10)
        return np.flatnonzero((rows.cumsum() > few) & (rows[::-1].cumsum()[::-1] > few))

    def is_extreme(self, values: pd.Series) -> np.ndarray:
        """Marks the ordered values that lie beyond those that may be printed."""
        numbers, inner = self.numbers(values), self._distinct[0][self._inner]
        return (not self.exact) & ((numbers < inner.min(initial=np.inf)) | (numbers > inner.max(initial=-np.inf)))

    @cached_property
    def is_whole(self) -> bool:
        return self.is_ordered and bool((self._distinct[0] % 1 == 0).all())

    def _as_stored(self, numbers: np.ndarray) -> np.ndarray:
        """A float32 0.1 is above the float64 0.1 that a label shows."""
        return numbers.astype("float32") if is_float32(self.column) else numbers

    def _printable(self, numbers: np.ndarray) -> np.ndarray:
        return numbers if self.kind == "date" else rounded(numbers)

    def grid(self, size: int) -> pd.Series:
        """Up to `size` values to try, within the bulk of the data, and then missing if any value is."""
        points = list(self._spaced(size)) if self.is_ordered else self.levels(size)
        return self.typed([*points, None] if self.has_missing else points)

    def _spaced(self, size: int) -> np.ndarray:
        distinct, weight, rows = self._distinct
        if len(self._inner) == 0:
            return distinct[:0]
        # No value weighs more than one grid point, or a column of mostly zeros would get a grid of one.
        weight = np.minimum(weight, weight.sum() / size)
        weight = np.minimum(weight, weight.sum() / min(size, len(distinct)) * 2)
        if len(distinct) <= size:
            low, high = weighted_quantiles(distinct, self._distinct[1], _BULK)
            inside = (distinct >= low) & (distinct <= high)
            chosen = np.flatnonzero(inside | (rows >= FEWEST_ROWS) | (inside.sum() == 1))
        else:
            chosen = np.unique(weighted_quantiles(np.arange(len(distinct)), weight, np.linspace(*_BULK, size)))
        chosen = np.unique(chosen.clip(self._inner[0], self._inner[-1]))
        # A value that many rows share is nobody's own, and the model may treat it specially.
        shared = rows[chosen] >= FEWEST_ROWS
        if not self.is_whole:
            # But a long one is hard to read, so it takes more rows to earn its digits.
            is_common = rows[chosen] >= COMMON_SHARE * rows.sum()
            short = [significant(value, _SHORT_FIGURES) for value in distinct[chosen]]
            shared &= (self._as_stored(np.array(short)) == distinct[chosen]) | is_common
        return np.union1d(distinct[chosen[shared]], self._printable(distinct[chosen[~shared]]))

    def text(self, value: Any) -> str:
        """One value as it would be printed, with no regard to privacy."""
        if pd.isna(value):
            return MISSING
        if self.kind == "date":
            return str(value).removesuffix(" 00:00:00")
        if self.kind == "number":
            return number_text(float(str(value)))
        return f"“{value}”" if value in (MISSING, RARE, TEXT) else str(value)

    def bands(self, count: int, *, levels: int = 1000) -> Bands:
        """About `count` bands of equal weight; for categories, up to `levels` of them and one for the rest."""
        if not self.is_ordered:
            return self._level_bands(levels)
        return self._level_bands(count) if self._has_few_numbers(count) else self._range_bands(count)

    def _has_few_numbers(self, most: int) -> bool:
        _, _, rows = self._distinct
        return self.kind == "number" and len(rows) <= most and bool((rows >= FEWEST_ROWS).all())

    @property
    def is_banded(self) -> bool:
        """Whether `describe` gives a range of values, and not the value itself."""
        return self.is_ordered and not self.exact and not self._has_few_numbers(CASE_BANDS)

    def _level_bands(self, most: int) -> Bands:
        named = pd.Index(self.levels(most), dtype=object)

        def codes(values: pd.Series) -> np.ndarray:
            return level_places(named, values, other=len(named), missing=len(named) + 1)

        return Bands([*map(self.text, named), TEXT if self.kind == "text" else RARE, MISSING], codes)

    def _range_bands(self, count: int) -> Bands:
        distinct, weight, _ = self._distinct
        edges = inner = distinct[self._inner]
        if len(distinct) > 1 and len(inner):
            cuts = weighted_quantiles(distinct, weight, np.arange(1, count) / count)
            # Where nearly all rows hold the highest value, the whole number below it still sets the rest apart.
            lowest = inner[0] - (self.is_whole and inner[0] == distinct[-1])
            edges = np.unique(np.minimum(cuts, distinct[-2]).clip(lowest, inner[-1]))
        edges = self._printable(edges)
        limits = self._as_stored(edges)

        def codes(values: pd.Series) -> np.ndarray:
            numbers = self.numbers(values)
            return np.where(np.isnan(numbers), len(edges) + 1, np.searchsorted(limits, numbers))

        return Bands([*self._range_labels(edges), MISSING], codes)

    def _range_labels(self, edges: np.ndarray) -> list[str]:
        if len(edges) == 0:
            return [RARE]

        def texts(numbers: np.ndarray) -> list[str]:
            if self.kind == "date":
                return list(pd.to_datetime(numbers, unit="D").strftime("%Y-%m-%d"))
            return [number_text(number) for number in numbers]

        ends, starts = texts(edges), texts(edges + self.is_whole)
        between = [end if start == end else f"{start} – {end}" for start, end in zip(starts, ends[1:], strict=False)]
        return [f"≤ {ends[0]}", *between, f"> {ends[-1]}"]

    def describe(self, values: pd.Series) -> list[str]:
        """The values of single cases, as far as privacy allows: themselves, or their quarter of the data."""
        if self.exact:
            return [self.text(value) for value in values.array]
        bands = self.bands(CASE_BANDS)
        return [bands.labels[code] for code in bands.codes(values)]
