"""Ready-made dummy columns, such as those of `pd.get_dummies`, read as one categorical feature."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.data.files.table import Table, fold_name
from reportgen.errors import InputError, suggest
from reportgen.inputs.stored import PackedDataset
from reportgen.models.calling import Dummies, merge_dummies

REFERENCE = "(reference)"
"""The level of rows in which every dummy is 0: the one that was dropped."""

_SEPARATORS = "_ =.:[-"
_SAMPLE_ROWS = 20_000
_OVERLAPS = 3
"""Rows in which unrelated flags would be expected to meet. That none does then has a chance of one in twenty."""
_STRAYS = 2
"""Unrelated flags that may share the stem of a set."""
_SAYS_ONLY_FLAG = re.compile(r"(?i)(.*__)?(is|has|had|was|flag|flg|ind|bin|bool|dummy|feat|feature|col|var)?")


@dataclass(frozen=True)
class DummySettings:
    declared: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The columns of each feature that the user put together."""
    apart: Collection[str] = ()
    """Names that settings use as features of their own. Their sets stay as columns."""

    def may_name_set(self, name: str, table: Table) -> bool:
        """Whether a name that is no column of the table may yet turn out to be a feature made of its dummies."""
        is_stem = name in self.declared or sum(column.startswith(name) for column in table.names) > 1
        return is_stem and table.find(name) is None


def find_dummies(datasets: Sequence[Dataset], settings: DummySettings) -> tuple[Dummies, ...]:
    """The declared sets, and those of 0/1 columns that share a stem and are never 1 together in any table."""
    features = datasets[0].features
    samples = [data.sample(_SAMPLE_ROWS, np.random.default_rng(0)).X for data in datasets]
    dtypes = samples[0].dtypes
    found: list[Dummies] = []
    taken: set[str] = set()

    def add(feature: str, columns: Sequence[str], counts: np.ndarray) -> None:
        levels = _levels(columns)
        if not counts.all():
            levels.append(REFERENCE)
        found.append(Dummies(feature, tuple(columns), tuple(dtypes[name] for name in columns), tuple(levels)))

    for feature, columns in settings.declared.items():
        _check_names(feature, columns, features, taken)
        columns = sorted(columns, key=features.index)
        taken.update(columns)
        if len(columns) > 1:
            add(feature, columns, _count_ones(datasets, columns, key=f"features.{feature}.columns"))
    for columns in _candidates(samples, [name for name in features if name not in taken]):
        if taken.isdisjoint(columns):
            taken.update(columns)
            if not any(name in settings.apart for name in columns):
                try:
                    counts = _count_ones(datasets, columns)
                except InputError:
                    continue
                add(_name(columns, {*features, *(dummy_set.feature for dummy_set in found)}), columns, counts)
    return tuple(found)


def dummies_of_baseline(test: Dataset, sets: tuple[Dummies, ...], settings: DummySettings) -> tuple[Dummies, ...]:
    """A second model's sets: those of the first model's `sets` that it takes whole, and any others that it has."""
    shared = tuple(dummy_set for dummy_set in sets if set(dummy_set.columns) <= set(test.features))
    return shared + find_dummies([with_dummies_merged(test, shared)], DummySettings(apart=settings.apart))


def check_dummies(data: Dataset, sets: Sequence[Dummies]) -> None:
    """Raise unless sets that were found in other tables describe every row of this one."""
    for dummy_set in sets:
        if not _count_ones([data], dummy_set.columns).all() and len(dummy_set.levels) == len(dummy_set.columns):
            raise InputError(f"in some rows, none of the dummy columns of {dummy_set.feature!r} is 1.")


def with_dummies_merged(data: Dataset, sets: tuple[Dummies, ...]) -> Dataset:
    """The dataset with each set as one feature."""
    if not sets:
        return data
    info = data.info.model_copy(update={"dummies": {dummy_set.feature: list(dummy_set.columns) for dummy_set in sets}})
    if isinstance(data, PackedDataset):
        return replace(data, dummies=sets, info=info)
    return replace(data, X=merge_dummies(data.X, sets), info=info)


def features_of_groups(data: Dataset) -> dict[str, list[str]]:
    """For each group column, the features through which the model is given it."""
    if data.groups.columns.empty:
        return {}
    sample = data.sample(_SAMPLE_ROWS, np.random.default_rng(0))
    found: dict[str, list[str]] = {}
    for group, cells in sample.groups.items():
        found[group] = []
        for feature in data.features:
            columns = [feature, *data.info.dummies.get(feature, [])]
            if fold_name(group) in map(fold_name, columns) or _is_dummy_of(sample.X[feature], cells):
                found[group].append(feature)
    return found


def dummy_columns(data: Dataset) -> dict[str, tuple[str, Any]]:
    """Each column whose name holds a category, with its feature and the value that the feature has where it is 1.

    Beside the sets that are read as one feature, these are the 0/1 features that share a telling stem.
    """
    sample = data.sample(_SAMPLE_ROWS, np.random.default_rng(0)).X
    found: dict[str, tuple[str, Any]] = {
        column: (feature, level)
        for feature, columns in data.info.dummies.items()
        for column, level in zip(columns, _levels(columns), strict=True)
    }
    for stem, columns in _flags_by_stem([sample], data.features).items():
        if len(columns) > 1 and not _SAYS_ONLY_FLAG.fullmatch(stem.rstrip(_SEPARATORS)):
            found |= {column: (column, 1) for column in columns}
    return found


def _is_dummy_of(feature: pd.Series, group: pd.Series) -> bool:
    """Whether a feature that was merged into no set is a dummy of a group: `sex_m` of `sex`, or beside `sex_f`."""
    stem = _stem([str(feature.name), f"{group.name}_level"])
    if _SAYS_ONLY_FLAG.fullmatch(stem) or not _is_flag(feature):
        return False
    if stem == group.name:
        return bool((feature.groupby(group.to_numpy()).nunique() == 1).all())
    return _is_flag(group) and not (feature.to_numpy(bool) & group.to_numpy(bool)).any()


def _check_names(feature: str, columns: Sequence[str], features: Sequence[str], taken: set[str]) -> None:
    key = f"features.{feature}.columns"
    for name in columns:
        if name not in features:
            raise InputError(f"the model has no column {name!r}; {suggest(name, features)}", key=key)
        if name in taken or columns.count(name) > 1:
            raise InputError(f"{name!r} is listed twice; a column belongs to one feature.", key=key)
    if len(columns) == 1 and columns[0] != feature:
        raise InputError(f"list two columns or more. To rename one, give {columns[0]!r} a label.", key=key)
    if feature in features and feature not in columns:
        raise InputError(f"the model has a column called {feature!r} too; choose another name.", key=key)


def _is_flag(cells: pd.Series) -> bool:
    return cells.dtype.kind in "biuf" and not cells.hasnans and bool(((cells == 0) | (cells == 1)).all())


def _count_ones(datasets: Sequence[Dataset], columns: Sequence[str], key: str = "") -> np.ndarray:
    """How many of the columns are 1 in each row of every table; an error unless that is always one or none."""
    counts = []
    for data in datasets:
        count = np.zeros(len(data), np.int8)
        where = f" of {data.info.file}" if data.info.file else ""
        for name in columns:
            cells = data.column(name)
            if not _is_flag(cells):
                raise InputError(f"the column {name!r}{where} holds more than 0 and 1, so it is no dummy.", key=key)
            count += cells.to_numpy(bool)
            if count.max() > 1:
                problem = f"in row {data.X.index[count.argmax()]:,}{where} (counting from 0), {name!r} and another"
                remedy = "To shuffle related flags together, use suite.permutation_importance.groups."
                raise InputError(f"{problem} of these are both 1, so they are not one category. {remedy}", key=key)
        counts.append(count)
    return np.concatenate(counts)


def _flags_by_stem(samples: Sequence[pd.DataFrame], names: Sequence[str]) -> dict[str, list[str]]:
    by_stem = defaultdict(list)
    for name in names:
        stems = list(_stems(name))
        if stems and all(_is_flag(rows[name]) for rows in samples):
            for stem in stems:
                by_stem[stem].append(name)
    return by_stem


def _candidates(samples: Sequence[pd.DataFrame], names: Sequence[str]) -> list[list[str]]:
    """Sets that look like dummies in the samples, the largest first. They may share columns."""
    by_stem = _flags_by_stem(samples, names)
    sets = []
    for columns in dict.fromkeys(tuple(columns) for columns in by_stem.values() if len(columns) > 1):
        ones = {name: np.concatenate([rows[name].to_numpy(bool) for rows in samples]) for name in columns}
        kept = _exclusive(ones)
        if kept and _is_no_accident(kept, np.array([ones[name].sum() for name in kept]), samples):
            sets.append((-len(kept), len(columns) - len(kept), kept))
    return [kept for *_, kept in sorted(sets)]


def _exclusive(ones: dict[str, np.ndarray]) -> list[str]:
    """The columns that are never 1 together, once a stray or two are set aside; empty if there are more."""
    kept = list(ones)
    total = np.zeros(len(next(iter(ones.values()))), np.int32)
    for column in ones.values():
        total += column
    for _ in range(min(_STRAYS, len(ones) // 3)):
        if (shared := total > 1).any():
            # Of two that overlap only each other, the earlier is likelier a stray: dummies are appended.
            stray = max(kept, key=lambda name: np.count_nonzero(ones[name] & shared))
            kept.remove(stray)
            total -= ones[stray]
    return kept if total.max() <= 1 else []


def _is_no_accident(columns: Sequence[str], counts: np.ndarray, samples: Sequence[pd.DataFrame]) -> bool:
    """Whether exclusive columns cover every row, or share a telling stem and are too common never to meet by chance."""
    rows = sum(map(len, samples))
    counts = counts.astype(float)
    if counts.sum() == rows:
        return bool(np.count_nonzero(counts) > 1) or not _SAYS_ONLY_FLAG.fullmatch(_stem(columns))
    overlaps = (counts.sum() ** 2 - counts @ counts) / 2 / rows
    return overlaps >= _OVERLAPS and not _SAYS_ONLY_FLAG.fullmatch(_stem(columns))


def _stems(name: str) -> Iterator[str]:
    """Each start of a name that ends in a separator."""
    return (name[: place + 1] for place, letter in enumerate(name[:-1]) if place and letter in _SEPARATORS)


def _prefix(columns: Sequence[str]) -> str:
    """The longest stem that all share, with its separator. Patsy's "[T." counts as one, and a decimal point as none."""
    stems = [stem for stem in _stems(min(columns, key=len)) if all(name.startswith(stem) for name in columns)]
    return next((stem for stem in reversed(stems) if not re.search(r"[\W_](\d+\.|-|\(-?|\[-?)$", stem)), "")


def _stem(columns: Sequence[str]) -> str:
    return _prefix(columns).removesuffix("[T.").rstrip(_SEPARATORS)


def _levels(columns: Sequence[str]) -> list[str]:
    prefix = _prefix(columns)
    levels = [name.removeprefix(prefix) for name in columns]
    if not prefix.endswith(("[", "[T.")):
        return levels
    return [level.removesuffix("]") for level in levels]


def _name(columns: Sequence[str], taken: Collection[str]) -> str:
    name = _stem(columns)
    if _SAYS_ONLY_FLAG.fullmatch(name):
        name = " / ".join(columns[:3])
        if len(columns) > 3:
            name += " / …"
    while name in taken:
        name += " (dummies)"
    return name
