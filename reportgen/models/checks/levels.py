"""Refusing a column of mostly unknown categories, for a model such as CatBoost that takes any and lists none."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reportgen.data.columns.expected import Expected, levels_of
from reportgen.data.columns.new_levels import check_levels
from reportgen.data.columns.reading import Features
from reportgen.data.files.table import fold_name
from reportgen.data.spec import DataSpec
from reportgen.errors import InputError
from reportgen.models.calling import Call
from reportgen.models.checks.probe import attempt, evenly_spaced
from reportgen.models.signature import Signature

_UNLISTED = Expected("text", nominal=True)
_NONSENSE = "no such category"
_MANY_LEVELS = 50


def check_unlisted_levels(call: Call, signature: Signature, tables: Sequence[Features], spec: DataSpec) -> None:
    """Raise if the training data, or else the model, shows that most of a column's values are new to the model."""
    meant = {fold_name(column_name) for column_name in (*spec.new_levels, spec.id, spec.cluster) if column_name}
    names = [name for name, reader in tables[0].readers.items() if reader.expected == _UNLISTED]
    names = [name for name in names if fold_name(name) not in meant]
    if not names:
        return
    train = next((source for source in tables if source.table.key == "data.train"), None)
    samples = [_Sample(call, features, names) for features in tables]
    in_training = next((sample for source, sample in zip(tables, samples, strict=True) if source is train), samples[0])
    for features, sample in zip(tables, samples, strict=True):
        for name in names:
            # Cheap, and true of every unknown category; but a known one may also go unheeded.
            if sample.unheeded[name] <= 0.5:
                continue
            if train and features is not train and in_training.unheeded[name] < 1:
                cells = features.columns[name]
                levels = train.columns[name].dropna().unique()
                is_new = ~cells.astype(str).isin(pd.Series(levels).astype(str)) & cells.notna()
                check_levels(cells, is_new.to_numpy(), levels_of(levels), features.table, spec)
            _ask_model(call, signature, sample.rows, name, features)


class _Sample:
    def __init__(self, call: Call, features: Features, names: list[str]) -> None:
        self.rows = features.columns.take(evenly_spaced(len(features.columns)))
        self.unheeded = dict.fromkeys(names, 0.0)
        """By column, the share of rows that are answered just as they would be with nonsense in it."""
        own, _ = attempt(call, self.rows)
        if own is None:
            return
        for name in names:
            other, _ = attempt(call, self.rows.assign(**{name: _NONSENSE}))
            if other is not None:
                is_same = (np.asarray(own) == np.asarray(other)).reshape(len(self.rows), -1).all(axis=1)
                self.unheeded[name] = is_same.mean()


def _ask_model(call: Call, signature: Signature, rows: pd.DataFrame, name: str, features: Features) -> None:
    if signature.unknown_values is None:
        return
    place = list(rows.columns if call.prepare.inputs is None else call.prepare.inputs).index(name)
    found = signature.unknown_values(call.prepare(rows.reset_index(drop=True)), place)
    if not found:
        return
    unknown, levels = found
    new = rows[name][unknown].value_counts().loc[lambda counts: counts > 0].index.tolist()
    # A column that names rows, such as a customer's number, is bound to hold new values.
    names_rows = levels >= _MANY_LEVELS and 2 * len(new) > unknown.sum()
    if unknown.mean() > 0.5 and not names_rows:
        raise InputError(
            f"in {unknown.mean():.0%} of the rows of {features.table.title}, the column {name!r} holds categories that "
            f"the model does not know, such as {', '.join(f'{level!r:.40}' for level in new[:5])}. Write them as they "
            "were in training or, if new ones are meant, list the column in data.new_levels.",
            key=features.table.key,
        )
