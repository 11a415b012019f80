"""Splitting a model in two: an encoder that keeps features apart, and the head that follows it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reportgen.engine.sources.structure import column_sources
from reportgen.models.calling import Call, Prepare, Table, calling_model
from reportgen.models.libraries import acting_steps
from reportgen.models.model import Model
from reportgen.models.wrappers import library_of


@dataclass(frozen=True)
class SplitModel:
    prepare: Callable[[pd.DataFrame], Table]
    """From raw rows to what the first step takes."""
    encoder: tuple[Any, ...]
    """The leading steps, after which each column is known to come from one feature."""
    sources: np.ndarray
    """That feature's place, for each encoded column."""
    rest: tuple[Any, ...]
    """The steps between the encoder and the final estimator."""
    final: Any

    def encode(self, rows: pd.DataFrame) -> Table:
        return readable(through(self.encoder, self.prepare(rows)))

    def finish(self, table: Table) -> Table:
        """What the final estimator takes, from an encoded table."""
        return readable(through(self.rest, table))

    def before_final(self, rows: pd.DataFrame) -> Table:
        """What the final estimator takes, from raw rows."""
        return readable(through((*self.encoder, *self.rest), self.prepare(rows)))


def split_model(model: Model, rows: pd.DataFrame) -> SplitModel:
    """The model split after the longest encoder that its structure vouches for. A few `rows` show each step's width."""
    prepare = model.call.prepare if isinstance(model.call, Call) else Prepare("frame")
    return split_steps(partial(_prepared, prepare), prepare.sources(rows.columns), acting_steps(model.estimator), rows)


def split_steps(
    prepare: Callable[[pd.DataFrame], Table], sources: np.ndarray, chain: Sequence[Any], rows: pd.DataFrame
) -> SplitModel:
    """A chain of steps and a final estimator, split as by `split_model`. Its columns come from these `sources`."""
    *steps, final = chain
    table = prepare(rows)
    known = 0
    for step in steps:
        table = through((step,), table)
        if not is_table(table):
            break
        traced = column_sources(step, sources, table.shape[1], [])
        if (traced < 0).any():
            break
        sources = traced
        known += 1
    return SplitModel(prepare, tuple(steps[:known]), sources, tuple(steps[known:]), final)


def through(steps: Sequence[Any], table: Table) -> Table:
    """The table after each of the steps has transformed it."""
    with calling_model():
        for step in steps:
            table = step.transform(table)
    return table


def is_table(output: Any) -> bool:
    """Whether a step's output has rows and columns, unlike a list of texts or of dicts."""
    return len(getattr(output, "shape", ())) == 2


def readable(table: Table) -> Table:
    """The table, as pandas if it is a Polars one."""
    if library_of(table) != "polars":
        return table
    return table.to_pandas()


def _prepared(prepare: Prepare, rows: pd.DataFrame) -> Table:
    return prepare(rows.reset_index(drop=True))
