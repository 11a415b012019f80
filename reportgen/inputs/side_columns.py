"""Columns that only some analyses read: those to break outcomes down by, and the names of clusters."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.columns.numbers import MISSING
from reportgen.data.columns.outcomes import read_plain
from reportgen.data.columns.reading import used_rows
from reportgen.data.dataset import Dataset
from reportgen.data.source import Source
from reportgen.data.spec import DataSpec
from reportgen.errors import InputError
from reportgen.inputs.bundle import Inputs
from reportgen.inputs.roles import absent_columns
from reportgen.inputs.row_hashes import fingerprint
from reportgen.inputs.stored import PackedDataset


def with_side_columns(inputs: Inputs, sources: Sequence[Source], data: DataSpec, named: Mapping[str, str]) -> Inputs:
    """The inputs with `window`, `breakdowns`, `seen_in_training` and each table's whole `info`.

    `named` has each column to break outcomes down by, with the setting that names it.
    """
    source = {source.table.key.removeprefix("data."): source for source in sources}
    _check_current(inputs, source, data)
    breakdowns = {
        role: _breakdowns(dataset, source[role], data, named)
        for role, dataset in (("test", inputs.test), ("current", inputs.current))
        if dataset
    }
    seen = _seen_in_training(inputs, source, data)
    # Going through every cell of a large table once more would take too long, so its file's hash must do.
    if not isinstance(inputs.test, PackedDataset):
        inputs = replace(inputs, test=_with_info(inputs.test, fingerprint=fingerprint(inputs.test)))
    if inputs.train:
        absent = absent_columns(source["train"], source["test"], data, ["weight", "id", "cluster"])
        inputs = replace(inputs, train=_with_info(inputs.train, absent=absent))
    if inputs.current:
        absent = absent_columns(source["current"], source["test"], data, ["id", "groups", "predictions"], named)
        pending = len(inputs.current) - (len(inputs.current_outcomes.y) if inputs.current_outcomes else 0)
        inputs = replace(inputs, current=_with_info(inputs.current, absent=absent, pending=pending))
    return replace(inputs, window=data.window, breakdowns=breakdowns, seen_in_training=seen)


def _seen_in_training(inputs: Inputs, source: Mapping[str, Source], data: DataSpec) -> dict[str, np.ndarray]:
    """For "cluster" and "id", where both tables have them: marks the test rows whose value is a training row's too."""
    if not inputs.train:
        return {}
    seen = {}
    for role in "cluster", "id":
        test = _labels(role, source["test"], inputs.test, data)
        train = _labels(role, source["train"], inputs.train, data)
        if test is not None and train is not None and not (_are_row_numbers(test) and _are_row_numbers(train)):
            seen[role] = _among(test, train)
    return seen


def _check_current(inputs: Inputs, source: Mapping[str, Source], data: DataSpec) -> None:
    """Raise where the current data lacks the dates for a window, or the ids that stand in for clusters."""
    if inputs.current is None:
        return
    if data.window and inputs.current.dates is None:
        raise InputError("a window needs dates. Name their column in data.date.", key="data.window")
    has_own_clusters = data.cluster or "cluster" in source["test"].given
    if inputs.test.clusters is not None and not has_own_clusters and inputs.current.ids is None:
        problem = f"ids repeat in the test data, and {source['current'].table.title} has none"
        if data.id:
            remedy = f"Add the column {data.id!r}."
        else:
            remedy = "Give both tables a column of ids, and name that as id."
        raise InputError(f"{problem}, so one person's rows would count as independent. {remedy}", key="data.id")


def _with_info(dataset: Dataset, **facts: Any) -> Dataset:
    return replace(dataset, info=dataset.info.model_copy(update=facts))


def _breakdowns(dataset: Dataset, source: Source, data: DataSpec, named: Mapping[str, str]) -> pd.DataFrame:
    table = source.table
    index = dataset.X.index
    columns = {
        name: read_plain(used_rows(table.column(name, key=key), index), table, data, is_group=True)
        for name, key in named.items()
        if name not in (*dataset.groups, *dataset.features) and (source.is_test or table.find(name) is not None)
    }
    return pd.DataFrame(columns, index, copy=False)


def _labels(role: str, source: Source, dataset: Dataset, data: DataSpec) -> pd.Series | None:
    if role == "id":
        return dataset.ids
    cells = source.role(role, data.cluster, required=False)
    if cells is None:
        return None
    return used_rows(cells, dataset.X.index)


def _are_row_numbers(labels: pd.Series) -> bool:
    """Whether they count up from 0 or 1, but for a few rows left out. Tables numbered so share numbers, not people."""
    is_count = labels.dtype.kind in "iu" and labels.is_monotonic_increasing and labels.is_unique
    return bool(is_count and labels.min() >= 0 and labels.max() <= 1.1 * len(labels))


def _among(test: pd.Series, train: pd.Series) -> np.ndarray:
    """Marks the test labels that the training data has too. One may hold as text what the other has as numbers."""
    codes, distinct = pd.factorize(test)
    known = pd.Index(train.dropna().unique())
    if distinct.dtype.kind in "iuf" and known.dtype.kind in "iuf":
        return np.append(distinct.isin(known), False)[codes]
    distinct = _as_names(distinct)
    known = _as_names(known)
    return np.append(distinct.isin(known) & ~distinct.str.lower().isin(MISSING), False)[codes]


def _as_names(labels: pd.Index) -> pd.Index:
    return labels.astype(str).str.strip().str.removesuffix(".0")
