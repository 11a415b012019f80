"""Reading a model's features from every table, one column at a time and in one type."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from reportgen.data.columns.convert import Reader, as_type, convert, settle, shared_type, unseen_in
from reportgen.data.columns.expected import Expected
from reportgen.data.columns.held import HeldColumns
from reportgen.data.columns.new_levels import check_levels
from reportgen.data.dataset import POOL_ROWS, pool_places
from reportgen.data.files.table import Table
from reportgen.data.spec import DataSpec
from reportgen.errors import InputError, suggest

HELD_CELLS = 20_000_000
"""The size up to which a Parquet table is held in memory."""
PLAIN_CELLS = 2_000_000
"""The size up to which a file's table is held as it is, and not packed."""


@dataclass
class Features:
    """The features of one table."""

    table: Table
    index: pd.Index
    """The positions of the rows that are used."""
    pool: np.ndarray | None
    """The places of the only rows to hold in memory; None for all."""
    columns: HeldColumns
    readers: dict[str, Reader] = field(default_factory=dict)
    unseen: dict[str, int] = field(default_factory=dict)
    awkward: list[tuple[str, pd.Series]] = field(default_factory=list)
    """Each feature's first "missing", "infinite" and "unseen" cell, to try the model on."""


def read_features(
    wanted: Mapping[str, Expected], rows: Sequence[tuple[Table, pd.Index, np.ndarray]], spec: DataSpec
) -> list[Features]:
    """`rows` gives each table with the positions and weights of the rows to use."""
    found = []
    for table, index, weight in rows:
        require_columns(list(wanted), table)
        large = table.stretches and len(index) > POOL_ROWS and len(index) * len(wanted) > HELD_CELLS
        pool = pool_places(weight) if large else None
        packs = table.file is not None and len(index) * len(wanted) > PLAIN_CELLS
        found.append(Features(table, index, pool, HeldColumns(index if pool is None else index[pool], packs=packs)))
    for name, expected in wanted.items():
        given = [(used_rows(source.table.column(name), source.index), source.table) for source in found]
        expected = settle(expected, given, spec)
        columns = [convert(cells, expected, table, spec) for cells, table in given]
        reader = Reader(expected, shared_type(columns, expected), spec)
        for features, cells in zip(found, columns, strict=True):
            _note_awkward(features, cells, expected, spec)
            if features.pool is not None:
                cells = cells.take(features.pool)
            features.columns[name] = as_type(cells, reader.dtype)
            features.readers[name] = reader
    return found


def require_columns(names: Sequence[str], table: Table) -> None:
    places = {name: table.find(name) for name in names}
    if missing := [name for name, place in places.items() if place is None]:
        taken = set(places.values())
        spare = [name for place, name in enumerate(table.names) if place not in taken]
        more = f" (nor {len(missing) - 1:,} more of its columns)" if len(missing) > 1 else ""
        hint = suggest(missing[0], spare)
        if len(missing) == len(names) > 1:
            hint = "is this the right file, with a header row?"
        elif not hint.startswith("did you mean"):
            hint = "add it to the data."
        hint += table.encoding_hint("".join(missing))
        raise InputError(
            f"{table.title} has no column {missing[0]!r}, which the model takes{more}; {hint}", key=table.key
        )
    if len(set(places.values())) < len(names):
        twice = next(
            name
            for name, place in places.items()
            if place is not None
            and table.names[place].strip() != name.strip()
            and list(places.values()).count(place) > 1
        )
        raise InputError(f"{table.title} has no column spelled {twice!r}, which the model takes.", key=table.key)


def used_rows(cells: pd.Series, index: pd.Index) -> pd.Series:
    return cells if len(cells) == len(index) else cells.take(index)


def _note_awkward(features: Features, cells: pd.Series, expected: Expected, spec: DataSpec) -> None:
    marks = {"missing": cells.isna().to_numpy(), "unseen": unseen_in(cells, expected)}
    if cells.dtype.kind == "f":
        marks["infinite"] = np.isinf(cells.to_numpy(float, na_value=np.nan))
    if marks["unseen"].any():
        if expected.coded:
            problem = "is a category that the model was not fitted on, and it refuses those. Correct or empty the cell."
            raise features.table.fault(cells, marks["unseen"], problem)
        check_levels(cells, marks["unseen"], expected, features.table, spec)
        features.unseen[str(cells.name)] = int(marks["unseen"].sum())
    features.awkward += [(kind, cells.take([marked.argmax()])) for kind, marked in marks.items() if marked.any()]
