"""What the rows of a report cover, as the scope of a gate that rests on them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from reportgen.results.gates import Extent, Scope
from reportgen.results.keys import Role
from reportgen.results.record import Record
from reportgen.results.subject import WindowInfo

_FEW_UNDATED = 0.05
"""Undated rows are counted into the window. Beyond this share of it, they could water a failure down."""


class Part(NamedTuple):
    """A part of the window that fails a gate, and the gate's number on the whole window."""

    rows: WindowInfo
    value_of_whole: float | None


def of_test_rows(record: Record) -> Scope:
    info = record.data["test"]
    unknown = info.rows_without_target
    return Scope(
        data="test", extents=[Extent(of="test_rows", asked=info.rows + unknown, seen=info.rows, excused=unknown)]
    )


def of_window(record: Record) -> Scope:
    """The current rows that count as now, whether or not they have an outcome."""
    window = _window(record)
    return _of_current(window.model_copy(update={"pending": 0}), _dates(window))


def of_outcomes(record: Record) -> Scope:
    """The current rows whose outcomes were judged."""
    window = _window(record)
    judged = record.data["current"].outcome_window or window
    return _of_current(judged, _dates(window))


def outcomes_in_window(record: Record) -> Extent:
    """An extent of one, which is missed if the outcomes that were judged are older than the window that was set."""
    settings: Any = record.config.get("data", {})
    window = _window(record)
    judged = record.data["current"].outcome_window
    is_earlier = bool(judged and judged.since and window.since and judged.since < window.since)
    if is_earlier and "window" in settings:
        return Extent(of="window", asked=1, seen=0)
    return Extent(of="window", asked=1, seen=1)


def of_part(part: Part) -> Scope:
    return _of_current(part.rows).model_copy(update={"is_part": True, "value_of_whole": part.value_of_whole})


def sample(rows: int, scope: Scope) -> Extent:
    """The rows that an analysis drew at random from those of a scope."""
    total = scope.extents[0].seen
    return Extent(of="sample", asked=total, seen=rows, excused=total - rows)


def columns(record: Record, role: str, settings: Iterable[str]) -> list[Extent]:
    """An extent for the columns, of those that some settings name, which a table lacks; none if it has them all."""
    absent = record.data[role].absent if role in record.data else {}
    names = [name for setting in settings for name in absent.get(setting, [])]
    if not names:
        return []
    return [Extent(of=f"{role}_columns", asked=len(names), seen=0, names=names)]


def ids(record: Record, role: Role) -> list[Extent]:
    """An extent for the column of ids, if a table lacks it: an interval is too narrow if the lost ids repeat."""
    return columns(record, role, ["id"])


def _window(record: Record) -> WindowInfo:
    info = record.data["current"]
    return info.window or WindowInfo(rows=info.rows, pending=info.pending or 0)


def _dates(window: WindowInfo) -> Extent:
    excused = window.undated if window.undated <= _FEW_UNDATED * window.rows else 0
    return Extent(of="dates", asked=window.rows, seen=window.rows - window.undated, excused=excused)


def _of_current(window: WindowInfo, *more: Extent) -> Scope:
    rows = Extent(of="current_rows", asked=window.rows, seen=window.rows - window.pending, excused=window.pending)
    return Scope(data="current", since=window.since, until=window.until, extents=[rows, *more])
