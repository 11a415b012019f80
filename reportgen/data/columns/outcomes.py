"""The columns that are not features: target, weights, exposure, groups, ids, dates and given predictions."""

from collections.abc import Collection, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from reportgen.data.columns.convert import convert, is_text, settle
from reportgen.data.columns.dates import read_dates
from reportgen.data.columns.expected import Expected
from reportgen.data.columns.letter_case import codes_told_apart_by_case
from reportgen.data.columns.levels import ABSENT, UNSEEN, Levels
from reportgen.data.columns.numbers import MISSING, are_codes, has_percentages, try_numbers
from reportgen.data.columns.reading import used_rows
from reportgen.data.files.table import Table, fold
from reportgen.data.source import Source
from reportgen.data.spec import DataSpec
from reportgen.errors import InputError, suggest
from reportgen.results.task import Task

_NUMBER = Expected("number")
_FEW_GROUPS = 20
_PENDING = {
    "pending",
    "open",
    "unknown",
    "not known",
    "not yet known",
    "tbd",
    "tba",
    "tbc",
    "ongoing",
    "in progress",
    "awaiting",
    "unresolved",
    "undetermined",
    "undecided",
    "too early",
    "待定",
    "未知",
    "未到期",
}


def read_target(source: Source, spec: DataSpec, classes: Sequence[Any], *, numeric: bool) -> pd.Series | None:
    """The target's values, missing where a row has none. `classes` are those known so far."""
    table = source.table
    cells = source.role("target", spec.target, required=table.key != "data.current")
    if cells is None:
        return None
    known = Levels(classes)

    def without(cells: pd.Series, words: Collection[str]) -> pd.Series:
        spellings = [text for text in cells.dropna().unique() if isinstance(text, str) and fold(text) in words]
        return cells.mask(cells.isin([text for text in spellings if not known.candidates(text)]))

    if table.key == "data.current" and cells.dtype.kind in "OU":
        cells = without(cells.astype(object), _PENDING | MISSING).infer_objects()
    if numeric:
        return convert(cells, _NUMBER, table, spec, key="data.target")
    if not is_text(cells):
        return cells
    may_be_numbers = not classes and table.spelled and not are_codes(cells)
    if may_be_numbers and try_numbers(cells, table, decimal=spec.decimal) is not None:
        return convert(cells, _NUMBER, table, spec, key="data.target")
    # Where the classes are not known, "None" may well be one of them.
    return without(cells, MISSING if classes else {"", "na", "n/a", "nan", "null", "#n/a"})


def distinct_labels(targets: Sequence[pd.Series | None]) -> list[Any]:
    """The labels met, each in its commonest spelling. A regression's are cut short."""
    labels: dict[str, Any] = {}
    for target in targets:
        counts = pd.Series() if target is None else target.head(1_000_000).value_counts()
        for label in counts[counts > 0].index[:10_000].tolist():
            if isinstance(label, float) and label.is_integer():
                label = int(label)
            labels.setdefault(fold(label), label.strip() if isinstance(label, str) else label)
    return list(labels.values())


def encode_target(cells: pd.Series, task: Task, table: Table, spec: DataSpec) -> np.ndarray:
    """Each outcome as its place in the task's classes, or as a number. An error names the first that is neither."""
    if task.kind == "regression":
        numbers = convert(cells, _NUMBER, table, spec, key="data.target").to_numpy(float)
        if not np.isfinite(numbers).all():
            raise table.fault(
                cells, ~np.isfinite(numbers), "cannot be a target. Correct it or empty the cell.", key="data.target"
            )
        return numbers
    places = Levels(task.classes).places(cells, table, key="data.target")
    if (unknown := np.isin(places, (UNSEEN, ABSENT))).any():
        hint = suggest(cells[unknown].iloc[0], task.classes)
        if task.classes == tuple(range(len(task.classes))):
            hint += " If the model was fitted on codes, list the labels in their order in model.classes."
        raise table.fault(cells, unknown, f"is not one of the model's classes; {hint}", key="data.target")
    return places


def read_amounts(role: str, source: Source, spec: DataSpec, index: pd.Index) -> np.ndarray | None:
    """Each row's "weight" or "exposure"; None where the table has none."""
    cells = source.role(role, getattr(spec, role), required=source.is_test)
    key = f"data.{role}"
    if cells is None:
        return None
    cells = used_rows(cells, index)
    amounts = convert(cells, _NUMBER, source.table, spec, key=key).to_numpy(float)
    if (wrong := ~(np.isfinite(amounts) & (amounts >= 0))).any():
        what = "a weight" if role == "weight" else "an exposure"
        raise source.table.fault(cells, wrong, f"cannot be {what}; give a number from 0 up.", key=key)
    if not amounts.any():
        raise InputError(f"every {role} in {source.table.title} is zero.", key=key)
    return amounts


def read_times(source: Source, spec: DataSpec, index: pd.Index, with_outcome: pd.Index) -> np.ndarray | None:
    """Each row's time to its event or to the end of its follow-up, which those `with_outcome` must have."""
    if spec.horizon is None:
        return None
    if (cells := source.role("time", spec.time, required=True)) is None:
        remedy = "Give each table a column of times, and name that as time."
        raise InputError(f"{source.table.title} has outcomes but no times. {remedy}", key="data.time")
    cells = used_rows(cells, index)
    times = convert(cells, _NUMBER, source.table, spec, key="data.time").to_numpy(float)
    if (wrong := ~(np.isfinite(times) & (times >= 0)) & index.isin(with_outcome)).any():
        raise source.table.fault(cells, wrong, "cannot be a time; give a number from 0 up.", key="data.time")
    return times


def read_labels(role: str, source: Source, spec: DataSpec, index: pd.Index) -> pd.Series | None:
    """Each row's fold ("cv") or its "decisions"; None where no setting names them."""
    column = spec.fold_column if role == "cv" else spec.decisions
    if (cells := source.role(role, column, required=True)) is None:
        return None
    labels = read_plain(used_rows(cells, index), source.table, spec, is_group=True)
    if labels.hasnans:
        problem = f"gives no {'fold' if role == 'cv' else 'decision'}. Fill it in, or remove the row."
        raise source.table.fault(labels, labels.isna(), problem, key=f"data.{role}")
    return labels


def read_plain(cells: pd.Series, table: Table, spec: DataSpec, *, is_group: bool = False) -> pd.Series:
    """A column that no model reads: numbers if it spells them, else text in its commonest spelling."""
    if not table.spelled or not is_text(cells):
        return cells
    # A few percentages, such as rates of tax, are the names of their groups.
    are_names = is_group and has_percentages(cells) and cells.nunique() <= _FEW_GROUPS
    is_declared = spec.types.get(str(cells.name)) == "text"
    if is_declared or are_names:
        expected = Expected()
    else:
        expected = settle(Expected(), [(cells, table)], spec)
    cells = convert(cells, expected, table, spec)
    if not is_text(cells):
        return cells
    rows = cells.value_counts()
    codes = codes_told_apart_by_case(rows) if is_group else set()
    commonest: dict[str, str] = {}
    usual = {}
    for text in rows.index:
        trimmed = normalize("NFC", text).strip()
        first = commonest.setdefault(fold(text), trimmed)
        usual[text] = trimmed if trimmed in codes else first
    return cells.map(usual)


def read_ids(source: Source, spec: DataSpec, index: pd.Index) -> pd.Series | None:
    cells = source.role("id", spec.id, required=source.is_test)
    if cells is None:
        return None
    if not (source.table.spelled and is_text(cells)):
        return used_rows(cells, index)
    # An id is a number only if nothing of its spelling is lost.
    cells = used_rows(cells, index).str.strip()
    if not cells.str.fullmatch(r"0|[1-9][0-9]{0,17}").all():
        return cells
    return cells.astype("int64")


def read_clusters(source: Source, spec: DataSpec, index: pd.Index, ids: pd.Series | None) -> np.ndarray | None:
    """Each row's cluster as a code from 0 up, or None if no two rows share one. A row with no value stands alone."""
    given = source.role("cluster", spec.cluster, required=source.is_test)
    cells = ids if given is None else used_rows(given, index)
    if cells is None:
        return None
    if is_text(cells):
        cells = cells.str.strip()
        # "NA" may well name a region, but not a person.
        cells = cells.mask(cells.str.lower().isin(MISSING) if given is None else cells == "")
    codes, distinct = pd.factorize(cells)
    alone = codes < 0
    codes[alone] = len(distinct) + np.arange(alone.sum())
    return codes if codes.max() + 1 < len(codes) else None


def read_row_dates(source: Source, spec: DataSpec, index: pd.Index) -> pd.Series | None:
    cells = source.role("date", spec.date, required=False)
    if cells is None:
        return None
    dates = read_dates(used_rows(cells, index), source.table, date_format=spec.date_format, key="data.date")
    # A row belongs to the day on its own clock, and tables may differ in their zones.
    return dates.dt.tz_localize(None)


def read_predictions(source: Source, spec: DataSpec, index: pd.Index) -> pd.DataFrame | None:
    """The columns that stand in for a model, as numbers or as labels."""
    table = source.table
    if not source.is_test and any(table.find(name) is None for name in spec.predictions):
        return None
    columns = {}
    for cells in source.predictions or [table.column(name, key="data.predictions") for name in spec.predictions]:
        cells = read_plain(used_rows(cells, index), table, spec)
        columns[cells.name] = cells
        if (wrong := cells.isna() | cells.isin([np.inf, -np.inf])).any():
            raise table.fault(
                cells, wrong, "is not a prediction. Correct it or remove the row.", key="data.predictions"
            )
        if (
            is_text(cells)
            and not are_codes(cells)
            and pd.to_numeric(cells.head(1_000), errors="coerce").notna().mean() > 0.9
        ):
            columns[cells.name] = convert(cells, _NUMBER, table, spec, key="data.predictions")
    return pd.DataFrame(columns) if columns else None
