"""The setting `cases`: how many to pick, or which rows."""

from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field, model_validator

from reportgen.data.dataset import Dataset
from reportgen.errors import InputError
from reportgen.settings import OneOrMore, Settings

MOST_CASES = 100
_ROWS_OFFERED = 5


class CaseChoice(Settings):
    count: int = Field(4, ge=0, le=MOST_CASES)
    """How many to pick for the reader."""
    ids: OneOrMore[str] = Field([], max_length=MOST_CASES)
    """Values of the `data.id` column."""
    rows: OneOrMore[int] = Field([], max_length=MOST_CASES)
    """Positions in the test data, from 0."""
    named: list[str] = Field([], max_length=MOST_CASES)
    """Ids if the data has an id column, else positions."""

    @model_validator(mode="after")
    def _one_way(self) -> "CaseChoice":
        if len(self.model_fields_set) > 1:
            raise InputError("give only one of count, ids and rows.")
        return self


def _spelt_out(given: Any) -> Any:
    if isinstance(given, list | tuple):
        return {"named": [str(name) for name in given]}
    if not isinstance(given, int | str):
        return given
    return {"count": given}


CasesOption = Annotated[CaseChoice, BeforeValidator(_spelt_out)]
"""A count, a list of ids or positions, or `{ids: [...]}` or `{rows: [...]}`."""


class CaseOptions(Settings):
    """The base of the options of an analysis that explains `Study.cases`."""

    cases: CasesOption | None = None
    """The cases of SHAP, LIME and reasons: a count, or rows as `{rows: [17]}` or `{ids: [A17]}`. Default: 4."""


def named_places(choice: CaseChoice, test: Dataset) -> list[int]:
    """The places in `test` of the cases that the user named."""
    by_id = bool(choice.ids or (choice.named and test.ids is not None))
    names = choice.ids or choice.named or [str(row) for row in choice.rows]
    if by_id and test.ids is None:
        raise InputError("cases are named by id, but the data has no id column. Set data.id, or name them by rows.")
    places = []
    for name in dict.fromkeys(names):
        found = _with_id(test, name) if by_id else _at_position(test, name)
        count = len(found) or "no"
        if len(found) != 1 and by_id:
            raise InputError(
                f"{count} test rows with a target have the id {name!r}. For positions, write {{rows: [...]}}."
            )
        if len(found) != 1:
            raise InputError(
                f"{count} test rows with a target have position {name} (positions run from 0 to {test.X.index[-1]})."
            )
        places.append(int(found[0]))
    return places


def _with_id(data: Dataset, name: str) -> np.ndarray:
    if data.ids is None:
        return np.zeros(0, int)
    if data.ids.dtype.kind in "iuf":
        return np.flatnonzero((data.ids == pd.to_numeric(name, errors="coerce")).to_numpy(bool, na_value=False))
    return np.flatnonzero((data.ids.astype(str) == name).to_numpy(bool, na_value=False))


def _at_position(data: Dataset, position: str) -> np.ndarray:
    return np.flatnonzero(data.X.index == (int(position) if position.isdecimal() else -1))


class OneCase(NamedTuple):
    """The row that `reportgen explain` is asked about, by its id or else its position."""

    id: str | None
    row: int | None
    source: str | None
    """The data to look in, "test" or "current", where that was said."""

    def find(self, test: Dataset, current: Dataset | None) -> tuple[str, Dataset]:
        """The data that holds the row, and the row. Raises an InputError unless there is just one."""
        if self.source == "current" and current is None:
            raise InputError("there is no current data. Name its file in data.current, or with --current.")
        if self.id is not None and test.ids is None:
            raise InputError("the data has no id column. Name it in data.id, or give the case's position with --row.")
        if self.source:
            roles = [self.source]
        elif self.id is not None:
            roles = ["test", "current"]
        else:
            roles = ["test"]
        tables = {role: data for role, data in {"test": test, "current": current}.items() if data and role in roles}
        found = [(role, place) for role, data in tables.items() for place in self._places_in(data)]
        what = f"position {self.row}" if self.id is None else f"the id {self.id!r}"
        if not found:
            remedy = "A row with no outcome is read only as current data: name its file with --current."
            raise InputError(f"no row of the {' or '.join(tables)} data has {what}. {remedy}")
        if len(found) > 1:
            options = [f"--from {role} --row {tables[role].X.index[place]}" for role, place in found[:_ROWS_OFFERED]]
            raise InputError(f"{len(found)} rows have {what}. Name one in its place, such as: {'; '.join(options)}.")
        role, place = found[0]
        return role, tables[role].take(np.array([place]))

    def _places_in(self, data: Dataset) -> np.ndarray:
        if self.id is None:
            return _at_position(data, str(self.row))
        return _with_id(data, self.id.strip())
