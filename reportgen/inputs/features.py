"""Which columns are a model's features."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from reportgen.data.columns.convert import share_known
from reportgen.data.columns.expected import Expected, levels_of
from reportgen.data.columns.numbers import MISSING
from reportgen.data.columns.reading import require_columns
from reportgen.data.files.limits import MAX_COLUMNS, check_limit
from reportgen.data.files.table import Table, fold, fold_name
from reportgen.data.source import Source
from reportgen.data.spec import DataSpec
from reportgen.errors import InputError
from reportgen.models.calling import Dummies, Prepare
from reportgen.models.signature import Signature, Unplaced

_LEFTOVER_INDEX = re.compile(r"|unnamed:_[\d_]+|_index_level_\d+_")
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

    def with_dummies(self, sets: tuple[Dummies, ...]) -> "Layout":
        """The layout in which each set of dummies is one feature."""
        if not sets:
            return self
        prepare = self.prepare
        names = pd.Index(list(self.expected))
        if prepare.inputs is None:
            prepare = replace(prepare, inputs=names, labels=names)
        owners = {name: dummy_set.feature for dummy_set in sets for name in dummy_set.columns}
        expected = {
            owners.get(name, name): Expected(category=True) if name in owners else expectation
            for name, expectation in self.expected.items()
        }
        return Layout(expected, replace(prepare, dummies=sets))


def lay_out(signature: Signature, test: Source, spec: DataSpec, chosen: Sequence[str] | None, *, key: str) -> Layout:
    """The model's features among the test data's columns, with what it expects of each."""
    table = test.table
    signature = signature.without({name for name in signature.optional if table.find(name) is None})
    names = signature.names or list(chosen or _other_columns(test, spec, signature))
    if chosen and list(map(fold_name, chosen)) != list(map(fold_name, names)):
        raise InputError("the model names its own columns; remove this.", key="model.features")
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
    if spec.time and table.find(spec.time) in {*map(table.find, used.values())} - {None}:
        problem = f"{spec.time!r} is one of the model's inputs, and a time that ends with the event gives it away."
        raise InputError(f"{problem} Fit the model without it.", key="data.time")
    if spec.exposure and table.find(spec.exposure) in {*map(table.find, used.values())} - {None}:
        raise InputError(
            f"{spec.exposure!r} is one of the model's inputs, so the model may predict a total. If so, remove this. "
            "If it predicts a rate all the same, name a copy of the column here.",
            key="data.exposure",
        )
    features = {place: _own_name(name, table) for place, name in used.items()}
    hints = {name: signature.hints.get(name, Expected()) for name in features.values()}
    expected = {name: signature.expected.get(place, hints[name]) for place, name in features.items()}
    _place_levels(signature.unplaced, expected, table)
    declared = {fold_name(name) for name in spec.types}
    for place, name in features.items():
        splits = signature.maybe_codes.get(place)
        if splits is not None and fold_name(name) not in declared and _are_own_values(splits, name, table):
            expected[name] = Expected("number", nominal=True)
    for name, kind in spec.types.items():
        table.column(name, key="data.types")
        for feature, expectation in expected.items():
            if fold_name(feature) == fold_name(name) and not (expectation.kind == "levels" and expectation.sure):
                expected[feature] = _DECLARED[kind]
    for name in spec.new_levels:
        if fold_name(name) not in map(fold_name, table.names):
            table.column(name, key="data.new_levels")
    if signature.count or signature.names:
        own = {}
    else:
        own = {str(label): label for label in table.labels}
    labels = [own.get(name, name) for name in names]
    if list(expected) == labels:
        return Layout(expected, Prepare(signature.form))
    inputs = [features.get(place, name) for place, name in enumerate(names)]
    return Layout(expected, Prepare(signature.form, pd.Index(inputs), pd.Index(labels)))


def _own_name(name: str, table: Table) -> str:
    """Some libraries write spaces as underscores; the user's spelling is the one to show."""
    given = table.names[table.find(name) or 0]
    if name in (given.replace(" ", "_"), re.sub(r"\W", "_", given)):
        return given
    return name


def _other_columns(test: Source, spec: DataSpec, signature: Signature) -> list[str]:
    """The features of a model that does not name them: the columns that have no other job."""
    table = test.table
    count = signature.count
    if signature.mentioned:
        names = (name.strip() if table.spelled else name for name in table.names)
        return [name for name in names if name in signature.mentioned]
    roles = spec.role_columns + [str(vector.name) for vector in test.predictions if test.holds(vector)]
    taken = {table.find(name) for name in roles}
    places = [place for place in range(len(table.names)) if place not in taken and not _is_index(table, place)]
    if count is not None and len(places) > count:
        groups = {table.find(name) for name in spec.groups}
        if len(set(places) - groups) == count:
            places = [place for place in places if place not in groups]
    return [table.names[place].strip() if table.spelled else table.names[place] for place in places]


def _is_index(table: Table, place: int) -> bool:
    name = fold_name(table.names[place])
    if _LEFTOVER_INDEX.fullmatch(name):
        return True
    if place or not table.file or name not in _INDEX_NAMES:
        return False
    cells = table.read(place)
    return cells.is_unique and bool(cells.head(1_000).astype(str).str.fullmatch(r"\d+").all())


def _are_own_values(splits: set[frozenset[int]], name: str, table: Table) -> bool:
    """Whether the numbers that a model's splits name are a column's plain integers, and not their codes."""
    cells = table.column(name)
    distinct = [str(value).strip() for value in cells.dropna().unique().tolist()]
    filled = [text for text in distinct if fold(text) not in MISSING]
    are_whole = all(re.fullmatch(r"(0|[1-9]\d*)(\.0)?", text) for text in filled)
    if isinstance(cells.dtype, pd.CategoricalDtype) or not are_whole:
        return False
    values = {int(float(text)) for text in filled}
    codes = set(range(len(values)))
    # Only a file loses the category type.
    if not table.file or not splits or values == codes:
        return True
    against_values = sum(not split & values for split in splits)
    against_codes = sum(not split <= codes for split in splits)
    if against_values == against_codes:
        raise InputError(
            f"the model does not say how it takes the categories in {name!r}. Set that column to 'number' if it was "
            "fitted on plain integers, or to 'category' if on pandas' category type.",
            key="data.types",
        )
    return against_values < against_codes


def _place_levels(lists: Sequence[Unplaced], expected: dict[str, Expected], table: Table) -> None:
    """Give each list of levels to the column that holds them, keeping their order and fitting the most values."""
    # best[n]: the best placing of the first n lists among the columns so far, as (fit, columns).
    best: dict[int, tuple[float, list[str]]] = {0: (0.0, [])}
    for place, name in enumerate(expected):
        for placed in sorted(best.keys() - {len(lists)}, reverse=True):
            levels, places = lists[placed]
            if place not in places:
                continue
            fit, names = best[placed]
            cells = table.column(name)
            fit += share_known(cells, levels)
            if isinstance(cells.dtype, pd.CategoricalDtype):
                fit += 2
            if places[place]:
                fit += 0.5
            if placed + 1 not in best or fit > best[placed + 1][0]:
                best[placed + 1] = fit, [*names, name]
    for name, (levels, _) in zip(best.get(len(lists), (0, []))[1], lists, strict=False):
        expected[name] = levels_of(levels, category=True)
