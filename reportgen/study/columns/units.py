"""Numbers, durations and timestamps as floats, and back in a column's own type."""

from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from reportgen.results.marks import number_text
from reportgen.results.rounding import rounded

_DAY = pd.Timedelta(days=1)
_DURATIONS = {"days": _DAY, "hours": _DAY / 24, "minutes": _DAY / 1440, "seconds": _DAY / 86_400}


def _unit_holding_two(length: pd.Timedelta) -> str:
    return next((name for name, unit in _DURATIONS.items() if length >= 2 * unit), "seconds")


class Units:
    """Plain numbers, whether they are held as floats, integers, Decimals or other objects."""

    name: str | None = None
    """What a reader must be told that the floats count."""

    def __init__(self, present: pd.Series) -> None:
        self._held = types.infer_dtype(present, skipna=True)
        self._dtype = present.dtype

    def to_floats(self, values: pd.Series) -> np.ndarray:
        """The values as floats, with NaN for missing."""
        return values.to_numpy(dtype=float, na_value=np.nan)

    def from_floats(self, floats: pd.Series) -> pd.Series:
        if self._held == "decimal":
            return floats.map(lambda number: Decimal(str(number)), na_action="ignore")
        is_boxed = self._held == "integer" and self._dtype.kind == "O"
        if not is_boxed:
            return floats
        return floats.astype(float).round().astype("Int64").astype(object)

    def saved(self, values: pd.Series) -> pd.Series:
        """The values as a table holds them."""
        if str(values.dtype).lower() == "float32":
            # By way of text, or 0.1 would become 0.10000000149.
            return pd.Series(values.to_numpy(np.float32, na_value=np.nan).astype(str).astype(float))
        if types.is_numeric_dtype(values.dtype):
            return values
        return pd.Series(self.to_floats(values))

    def printable(self, floats: np.ndarray) -> np.ndarray:
        """Rising floats, rounded so that they are easy to read and nobody's own."""
        return rounded(floats)

    def text(self, number: float) -> str:
        return number_text(number)

    def unit_for(self, distance: float) -> tuple[str | None, float]:
        """The unit to tell a distance between two floats in, and its length."""
        return self.name, 1.0


class Durations(Units):
    """Durations, counted in the longest unit that a typical value holds two of."""

    def __init__(self, present: pd.Series) -> None:
        super().__init__(present)
        sizes = pd.to_timedelta(present).abs()
        typical = sizes[sizes > pd.Timedelta(0)].median()
        self.name = _unit_holding_two(typical)
        self._unit = _DURATIONS[self.name]

    def to_floats(self, values: pd.Series) -> np.ndarray:
        return super().to_floats(pd.to_timedelta(values) / self._unit)

    def from_floats(self, floats: pd.Series) -> pd.Series:
        return pd.to_timedelta(floats.astype(float) * self._unit.total_seconds(), unit="s").dt.round("us")


class Timestamps(Units):
    """Days since 1970 on the column's own clock, so that 09:00 is the same fraction before and after a clock change."""

    def __init__(self, present: pd.Series) -> None:
        super().__init__(present)
        self._zone = getattr(present.iloc[0], "tzinfo", None) if len(present) else None

    def to_floats(self, values: pd.Series) -> np.ndarray:
        if values.dtype == object:
            # Each may have an offset of its own.
            values = values.map(lambda moment: pd.Timestamp(moment).tz_localize(None), na_action="ignore")
        return super().to_floats((pd.to_datetime(values).dt.tz_localize(None) - pd.Timestamp(0)) / _DAY)

    def from_floats(self, floats: pd.Series) -> pd.Series:
        moments: Any = pd.to_datetime((floats.astype(float) * 86_400_000).round(), unit="ms").dt
        if self._held == "date":
            return moments.date
        return moments.tz_localize(self._zone, ambiguous=np.ones(len(floats), bool), nonexistent="shift_forward")

    def saved(self, values: pd.Series) -> pd.Series:
        return values

    def printable(self, floats: np.ndarray) -> np.ndarray:
        """The floats rounded down to the hour, which a model may well read; finer where that would leave few values."""
        for per_day in 24, 1440, 86_400:
            short = np.unique(np.floor(floats * per_day + 1e-6) / per_day)
            if len(short) >= 0.8 * len(floats):
                break
        return short

    def unit_for(self, distance: float) -> tuple[str | None, float]:
        name = _unit_holding_two(distance * _DAY)
        return name, _DURATIONS[name] / _DAY

    def text(self, number: float) -> str:
        return str(pd.Timestamp(round(number * 86_400), unit="s")).removesuffix(" 00:00:00")


def units_of(present: pd.Series, *, is_date: bool) -> Units:
    """The units of a column, from its values that are not missing."""
    if is_date:
        return Timestamps(present)
    if types.infer_dtype(present, skipna=True).startswith("timedelta"):
        return Durations(present)
    return Units(present)
