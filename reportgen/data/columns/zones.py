"""Time zones, kept so that a timestamp shows the model the time of day that the user wrote."""

from collections.abc import Iterator, Sequence
from datetime import timezone, tzinfo
from itertools import chain
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import pandas as pd

_OFFSET = (
    r"(?i)^(?P<time>.*(?:\d:\d\d(?:[.,]\d+)?|\dT\d{4,6}(?:\.\d+)?)(?: ?[ap]\.?m\.?)?) ?"
    r"(?P<zone>(?:Z|UTC|GMT)|(?:UTC|GMT)?(?P<sign>[+-])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?)(?P<year> \d{4})?$"
)
_TRIED_FIRST = 24


def split_offsets(text: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Timestamps without their offsets from UTC, and those offsets, which are missing where none is written."""
    parts = text.str.extract(_OFFSET)
    minutes = parts["hours"].astype(float).fillna(0) * 60 + parts["minutes"].astype(float).fillna(0)
    written = parts["zone"].notna()
    minutes = minutes.mask(parts["sign"] == "-", -minutes).where(written)
    if written.any():
        text = text.mask(written, parts["time"] + parts["year"].fillna(""))
    return text, pd.to_timedelta(minutes, unit="min")


def with_offsets(clock: pd.Series, offsets: pd.Series) -> pd.Series:
    """Times on a clock, in a zone that has their offsets. If no one zone has, they stay as the clock shows them."""
    if offsets.hasnans:
        return clock
    instants = (clock - offsets).dt.as_unit("us").dt.tz_localize("UTC")
    zone = _zone_showing(clock, instants, [timezone(offsets.iloc[0])])
    return clock if zone is None else instants.dt.tz_convert(zone)


def shared_time_type(columns: Sequence[pd.Series]) -> Any:
    """One type for the timestamps of several tables, in which each keeps its time of day."""
    columns = [column.dropna() for column in columns if column.notna().any()]
    zones = [column.dt.tz for column in columns]
    if zones and None not in zones:
        clock = pd.concat([column.dt.tz_localize(None) for column in columns], ignore_index=True)
        instants = pd.concat([column.dt.tz_convert("UTC") for column in columns], ignore_index=True)
        if (zone := _zone_showing(clock, instants, zones)) is not None:
            return pd.DatetimeTZDtype("us", zone)
    return pd.api.types.pandas_dtype("M8[us]")


def in_type(times: pd.Series, dtype: Any) -> pd.Series:
    """Timestamps that have a zone in another type. If that has no zone, they keep their time of day."""
    if dtype.kind == "M" and not hasattr(dtype, "tz"):
        times = times.dt.tz_localize(None)
    return times.astype(dtype)


def _zone_showing(clock: pd.Series, instants: pd.Series, likely: Sequence[tzinfo]) -> tzinfo | None:
    """A zone whose clocks show these times at these instants."""
    step = max(len(clock) // _TRIED_FIRST, 1)
    # A few rows, with each offset among them, rule out most zones cheaply.
    few = clock.index[::step].union((clock - instants.dt.tz_localize(None)).drop_duplicates().index[:_TRIED_FIRST])
    pairs = list(zip(instants[few], clock[few], strict=True))
    for zone in chain(likely, _named_zones()):
        is_close = all(instant.tz_convert(zone).tz_localize(None) == shown for instant, shown in pairs)
        if is_close and (instants.dt.tz_convert(zone).dt.tz_localize(None) == clock).all():
            return zone
    return None


def _named_zones() -> Iterator[ZoneInfo]:
    yield from (ZoneInfo(name) for name in sorted(available_timezones()) if "/" in name)
