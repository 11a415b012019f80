"""Which columns are a model's features, and reading them from every table in one type."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError, suggest
from reportgen.inputs.calling import Prepare
from reportgen.inputs.columns import as_type, convert, settle, share_known, shared_type, unseen_in
from reportgen.inputs.limits import MAX_COLUMNS, check_limit
from reportgen.inputs.signature import Expected, Signature, levels_of
from reportgen.inputs.source import Source
from reportgen.inputs.specs import DataSpec
from reportgen.inputs.table import Table, fold_name

_LEFTOVER_INDEX = re.compile(r"|unnamed:_\d+(\.\d+)?|_index_level_\d+_")
_INDEX_NAMES = ("index", "level_0", "rownames", "row", "#")
_DECLARED = {
    "number": Expected("number"),
    "text": Expected("text"),
    "date": Expected("date"),
    "category": Expected(category=True),
}


@dataclass(frozen=True)
class Layout:
    """A model's features, in its order."""

    expected: dict[str, Expected]
    prepare: Prepare


@dataclass
class Features:
    """The features of one table."""

    table: Table
    columns: dict[str, pd.Series] = field(default_factory=dict)
    unseen: dict[str, int] = field(default_factory=dict)
    awkward: dict[tuple[str, str], pd.Series] = field(default_factory=dict)
    """The first missing, infinite and unseen cell of each feature, to try the model on."""


def lay_out(signature: Signature, test: Source, spec: DataSpec, chosen: Sequence[str] | None, *, key: str) -> Layout:
    table = test.table
    names = signature.names or list(chosen or _other_columns(test, spec, signature.count))
    check_limit(len(names), MAX_COLUMNS, "features", key=key)
    if signature.count not in (None, len(names)):
        raise InputError(
            f"the model takes {signature.count:,} unnamed columns, but there are {len(names):,} to give it. "
            "List its columns, in order, in model.features.",
            key="model.features",
        )
    if not names and signature.count is None and not (spec.predictions or test.predictions):
        raise InputError(f"{table.title} has no columns left to give the model.", key=table.key)
    used = {place: name for place, name in enumerate(names) if signature.used is None or place in signature.used}
    require_columns(list(used.values()), table)
    if spec.target and "target" not in test.given and table.find(spec.target) in map(table.find, used.values()):
        raise InputError(
            f"{spec.target!r} is one of the model's inputs, so it cannot be its target.", key="data.target"
        )
    features = {place: _own_name(name, table) for place, name in used.items()}
    hints = {name: signature.hints.get(name, Expected()) for name in features.values()}
    expected = {name: signature.expected.get(place, hints[name]) for place, name in features.items()}
    _place_levels(signature.unplaced, expected, table)
    for name, kind in spec.types.items():
        table.column(name, key="data.types")
        for feature, one in expected.items():
            if fold_name(feature) == fold_name(name) and not (one.kind == "levels" and one.sure):
                expected[feature] = _DECLARED[kind]
    if list(expected) == names:
        return Layout(expected, Prepare(signature.form))
    inputs = [features.get(place, name) for place, name in enumerate(names)]
    return Layout(expected, Prepare(signature.form, pd.Index(inputs), pd.Index(names)))


def require_columns(names: Sequence[str], table: Table) -> None:
    places = {name: table.find(name) for name in names}
    if missing := [name for name, place in places.items() if place is None]:
        taken = set(places.values())
        spare = [name for place, name in enumerate(table.names) if place not in taken]
        more = f" (nor {len(missing) - 1:,} more of its columns)" if len(missing) > 1 else ""
        hint = suggest(missing[0], spare)
        if not hint.startswith("did you mean"):
            hint = "add it to the data." if len(missing) < len(names) else "is this the right file, with a header row?"
        if table.guessed_encoding and not missing[0].isascii():
            hint = f"the file was read as {table.guessed_encoding}, which data.encoding can change."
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


def _own_name(name: str, table: Table) -> str:
    """LightGBM writes the spaces in a name as underscores; the user's spelling is the one to show."""
    given = table.names[table.find(name) or 0]
    return given if given.replace(" ", "_") == name else name


def _other_columns(test: Source, spec: DataSpec, count: int | None) -> list[str]:
    """The features of a model that does not name them: the columns that have no other job."""
    table = test.table
    roles = [spec.target, spec.weight, spec.id, spec.date, *spec.predictions]
    roles += [vector.name for vector in (*test.given.values(), *test.predictions) if isinstance(vector.name, str)]
    taken = {table.find(name) for name in roles if name}
    places = [place for place in range(len(table.names)) if place not in taken and not _is_index(table, place)]
    if count is not None and len(places) > count:
        groups = {table.find(name) for name in spec.groups}
        places = [place for place in places if place not in groups] if len(set(places) - groups) == count else places
    return [table.names[place].strip() if table.spelled else table.names[place] for place in places]


def _is_index(table: Table, place: int) -> bool:
    name = fold_name(table.names[place])
    if _LEFTOVER_INDEX.fullmatch(name):
        return True
    if place or not table.file or name not in _INDEX_NAMES:
        return False
    cells = table.read(place)
    return cells.is_unique and bool(cells.head(1_000).astype(str).str.fullmatch(r"\d+").all())


def _place_levels(lists: Sequence[Sequence[Any]], expected: dict[str, Expected], table: Table) -> None:
    """Give each list of levels to the column that holds them, keeping their order and fitting the most values."""
    if not lists:
        return
    names = list(expected)
    # best[n]: the best placing of the first n lists among the columns so far, as (fit, columns).
    best: list[tuple[float, list[str]] | None] = [(0.0, []), *[None] * len(lists)]
    for name in names:
        cells = table.column(name)
        bonus = 2 * (isinstance(cells.dtype, pd.CategoricalDtype) or expected[name].category)
        for n in reversed(range(len(lists))):
            if (before := best[n]) is not None:
                fit = before[0] + bonus + share_known(cells, lists[n])
                if (rival := best[n + 1]) is None or fit > rival[0]:
                    best[n + 1] = (fit, [*before[1], name])
    for name, levels in zip(best[-1][1] if best[-1] else (), lists, strict=False):
        expected[name] = levels_of(levels, category=True)


def read_features(
    layout: Layout, tables: Sequence[Table], kept: Sequence[np.ndarray], spec: DataSpec
) -> list[Features]:
    """Each table's features, for the rows that `kept` marks."""
    found = [Features(table) for table in tables]
    for table in tables[1:]:
        require_columns(list(layout.expected), table)
    for name, expected in layout.expected.items():
        given = [table.column(name) for table in tables]
        given = [cells if keep.all() else cells[keep] for cells, keep in zip(given, kept, strict=True)]
        expected = settle(expected, list(zip(given, tables, strict=True)), spec)
        columns = [convert(cells, expected, table, spec) for cells, table in zip(given, tables, strict=True)]
        dtype = shared_type(columns, expected)
        for features, cells in zip(found, columns, strict=True):
            features.columns[name] = as_type(cells, dtype)
            _note_awkward(features, features.columns[name], expected)
    return found


def _note_awkward(features: Features, cells: pd.Series, expected: Expected) -> None:
    name = str(cells.name)
    marks = {"missing": cells.isna().to_numpy(), "unseen": unseen_in(cells, expected)}
    if cells.dtype.kind == "f":
        marks["infinite"] = np.isinf(cells.to_numpy(float, na_value=np.nan))
    for kind, marked in marks.items():
        if marked.any():
            features.awkward[name, kind] = cells.iloc[[int(marked.argmax())]]
    if marks["unseen"].any():
        features.unseen[name] = int(marks["unseen"].sum())
