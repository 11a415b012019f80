"""The `data:` settings."""

import re
from numbers import Real
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from reportgen.errors import InputError
from reportgen.settings import Location, OneOrMore, Settings

MOST_FOLDS = 1000


def _span(given: str) -> str:
    found = re.fullmatch(
        r"all|([1-9]\d{0,2}|[1-9]\d{3}(?= *d)) *((day|week|month|quarter|year)s?)", given.strip().lower()
    )
    if not found:
        raise InputError(f"should be a length such as `90 days` or `3 months`, or `all`, not {given!r}.")
    return f"{found[1]} {found[2]}" if found[1] else "all"


def _folds(given: Any) -> Any:
    if isinstance(given, str) and not re.fullmatch(r"\s*[-+]?\d+(\.\d*)?\s*", given):
        return given
    is_count = isinstance(given, Real | str) and float(given).is_integer() and 2 <= float(given) <= MOST_FOLDS
    if not is_count:
        raise InputError(f"should be from 2 to {MOST_FOLDS:,} folds, or a column's name, not {given!r:.80}.")
    return int(float(given))


class DataSpec(Settings):
    test: Location | None = None
    """Rows that the model was not trained on."""
    train: Location | None = None
    """The training rows: the background for explanations, and the reference for drift and overfitting."""
    cv: Annotated[int | str, BeforeValidator(_folds)] | None = None
    """In place of `test`: the number of folds to cross-validate `train` on, or the column that names each row's."""
    current: Location | None = None
    """Recent rows to monitor, whose target may be absent, empty, `pending`, `open` or `unknown`."""
    target: str | None = None
    """The column that the model predicts."""
    time: str | None = None
    """A column of times to the event or to the end of follow-up. The target says which of the two it was."""
    horizon: Annotated[float, Field(gt=0)] | None = None
    """The time by which the model predicts the event, in the units of `time`."""
    weight: str | None = None
    """A column of sample weights."""
    exposure: str | None = None
    """A column such as years insured, where the target is a total and the model predicts a rate for each unit."""
    id: str | None = None
    """A column that names each row."""
    cluster: str | None = None
    """A column whose value is shared by rows that belong together, such as a customer. Default: `id`, if ids repeat."""
    date: str | None = None
    """A column of dates, to follow performance over time."""
    window: Annotated[str, AfterValidator(_span)] | None = None
    """How much of `current` every gate and finding judges, such as `90 days`, or `all`. Default: its latest period
    for drift, and for outcomes all of it as well."""
    groups: OneOrMore[str] = Field(default=[])
    """Columns to compare groups by, which need not be inputs of the model."""
    predictions: OneOrMore[str] = Field(default=[])
    """The column of predictions, or one for each class: in place of a model, or beside it what production recorded.
    With a `cv` column they are out-of-fold predictions."""
    decisions: str | None = None
    """A column of the decisions that were really taken, which are judged in place of the threshold's."""
    types: dict[str, Literal["number", "text", "category", "date"]] = Field(default={})
    """How to read columns whose type the model does not tell."""
    new_levels: OneOrMore[str] = Field(default=[])
    """Columns in which most rows are meant to hold categories that the model does not know, as in a later period."""
    check_totals: bool = True
    """Whether to refuse a row that holds the totals of other rows."""
    encoding: str | None = None
    """The encoding of text files, such as `cp1251`. Default: as detected."""
    delimiter: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    """The character between cells. Default: the comma, semicolon, tab or bar that yields the expected columns."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for files in which 1,234 or 1.234 could be read either way."""
    percent: Literal["fraction", "points"] | None = None
    """Whether the model takes `20.3%` as 0.203 (`fraction`) or as 20.3 (`points`), where its answers do not tell."""
    date_format: str | None = None
    """How dates are written, such as `%d/%m/%Y`, for files in which 01/02/2024 could be read either way."""
    sheet: str | None = None
    """The sheet of a workbook. Default: the one that has the expected columns."""

    @property
    def fold_column(self) -> str | None:
        return self.cv if isinstance(self.cv, str) else None

    @property
    def role_columns(self) -> list[str]:
        """The columns that have a job other than being a feature or a group."""
        named = [self.target, self.weight, self.exposure, self.id, self.cluster, self.date]
        named += [self.time, self.decisions, self.fold_column, *self.predictions]
        return [name for name in named if name]
