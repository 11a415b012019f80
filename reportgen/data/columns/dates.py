"""Dates and durations, read in one spelling for the whole column."""

import re
import warnings

import pandas as pd
from pandas.api import types
from pandas.tseries.api import guess_datetime_format

from reportgen.data.columns.numbers import MISSING
from reportgen.data.columns.zones import split_offsets, with_offsets
from reportgen.data.files.table import Table

_DAY_ORDERS = ("%d{0}%m{0}%y", "%m{0}%d{0}%y")
_OTHER_FORMATS = ("%d-%b-%y", "%d %b %y", "%b-%y", "%Y年%m月%d日", "%Y年%m月", "%Y%m")
_SPREADSHEET_DAYS = (20_000, 80_000)
"""The serial numbers of days from 1954 to 2119."""
_TWELVE_HOURS = re.compile(r"(?i)(?<= )(\d\d?)((?::\d\d){0,2}(?:\.\d+)?) ?([ap])\.?m\b\.?")
_DURATION = r"-?\d+ days?(?:,? \+?\d\d?:\d\d:\d\d(?:\.\d+)?)?|-?P(?:\d+D)?T(?:\d+H)?(?:\d+M)?(?:[\d.]+S)?"
_FEW_TERMS = 20


def read_dates(cells: pd.Series, table: Table, *, date_format: str | None, key: str = "") -> pd.Series:
    """A column as timestamps, each with the time of day that is written, and in the zone that its offsets show."""
    if types.is_datetime64_any_dtype(cells.dtype):
        return cells
    if isinstance(cells.dtype, pd.PeriodDtype):
        return cells.dt.to_timestamp()
    codes, distinct = pd.factorize(cells)
    text = pd.Series([re.sub(r"^(\d+)\.0$", r"\1", " ".join(str(value).split())) for value in distinct], dtype=object)
    text = text[~text.str.casefold().isin(MISSING)]
    if text.empty:
        return pd.Series(pd.NaT, cells.index, name=cells.name)
    text, offsets = split_offsets(text)
    if date_format:
        date_format = re.sub(r" ?(%:?z|%Z|Z)$", "", date_format)
    if "%p" not in (date_format or ""):
        text = text.str.replace(_TWELVE_HOURS, _on_24_hours, regex=True)
    readings = _readings(text, date_format)
    best = min(readings, key=lambda dates: dates.isna().sum())
    if best.hasnans:
        problem = "is not a date like the others. Correct it, or set data.date_format, such as '%d/%m/%Y'."
        raise table.fault(cells, pd.Series(codes).isin(best.index[best.isna()]), problem, key=key)
    for other in readings:
        if not other.hasnans and not (other == best).all():
            problem = "could have the day or the month first. Set data.date_format, such as '%d/%m/%Y' or '%m/%d/%Y'."
            raise table.fault(cells, pd.Series(codes).isin(best.index[other != best]), problem, key="data.date_format")
    return with_offsets(best, offsets).reindex(codes).set_axis(cells.index).rename(cells.name)


def are_durations(cells: pd.Series, *, declared: bool) -> bool:
    """Whether text spells durations as programs write them. A few terms such as "30 days" may be categories."""
    first = _filled(cells.head(1_000))
    if first.empty or not first.str.fullmatch(_DURATION).all():
        return False
    return declared or first.nunique() > _FEW_TERMS or not first.str.endswith(("day", "days")).all()


def read_durations(cells: pd.Series, table: Table) -> pd.Series:
    text = _filled(cells)
    durations = pd.to_timedelta(text, errors="coerce")
    if (wrong := durations.isna() | text.str.fullmatch(r"[\d.+-]+")).any():
        raise table.fault(text, wrong, "is not a duration like the others, such as '3 days 04:00:00'.")
    return durations.reindex(cells.index)


def _filled(cells: pd.Series) -> pd.Series:
    text = cells.dropna().astype(str).str.strip()
    return text[~text.str.lower().isin(MISSING)]


def _on_24_hours(time: re.Match[str]) -> str:
    if int(time[1]) > 12:
        return time[0]
    hour = int(time[1]) % 12
    if time[3].lower() == "p":
        hour += 12
    return f"{hour:02}{time[2] or ':00'}"


def _readings(text: pd.Series, date_format: str | None) -> list[pd.Series]:
    """The column under each format that its first cell could be in."""
    first = text.iloc[0]
    iso = _parse(text, "ISO8601")
    if date_format:
        as_told = _parse(text, date_format)
        return [iso] if as_told.hasnans and not iso.hasnans else [as_told]
    if not iso.hasnans:
        return [iso]
    days = pd.to_numeric(text, errors="coerce")
    if days.between(*_SPREADSHEET_DAYS).all():
        return [pd.to_datetime(days, unit="D", origin="1899-12-30").dt.round("s").dt.as_unit("us")]
    with warnings.catch_warnings(action="ignore"):
        # Nobody writes year, day, month.
        orders = (False,) if re.match(r"\d{4}", first) else (False, True)
        formats = [guess_datetime_format(first.title(), dayfirst=order) for order in orders]
    if short := re.fullmatch(r"\d\d?([./-])\d\d?\1\d\d(?:(,? )\d\d?:\d\d(:\d\d)?)?", first):
        if short[2]:
            time = f"{short[2]}%H:%M{':%S' if short[3] else ''}"
        else:
            time = ""
        formats = [order.format(short[1]) + time for order in _DAY_ORDERS]
    found = [guess for guess in dict.fromkeys(formats) if guess] or list(_OTHER_FORMATS)
    # "May" is both a full and a short name.
    found += [guess.replace("%B", "%b") for guess in found if "%B" in guess]
    return [iso, *(_parse(text, guess) for guess in found)]


def _parse(text: pd.Series, date_format: str) -> pd.Series:
    return pd.to_datetime(text, format=date_format, errors="coerce", utc=True).dt.tz_localize(None).dt.as_unit("us")
