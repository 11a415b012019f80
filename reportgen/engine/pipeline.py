"""Splitting a model in two: an encoder that keeps features apart, and the head that follows it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.engine.column_sources import MixesColumns, column_sources
from reportgen.models.calling import Call, Prepare, Table, calling_model
from reportgen.models.libraries import stock_name
from reportgen.models.model import Model
from reportgen.models.wrappers import SEARCHES


@dataclass(frozen=True)
class SplitModel:
    prepare: Prepare
    encoder: tuple[Any, ...]
    """The leading steps, after which each column still comes from one feature."""
    sources: np.ndarray
    """That feature's place, for each encoded column."""
    rest: tuple[Any, ...]
    """The steps between the encoder and the final estimator."""
    final: Any
    mixing_step: str = ""
    """The class that ended the encoder, where there is a rest."""

    def encode(self, rows: pd.DataFrame) -> Table:
        return _through(self.encoder, self.prepare(rows.reset_index(drop=True)))

    def finish(self, table: Table) -> Table:
        """What the final estimator takes, from an encoded table."""
        return _through(self.rest, table)


def split_model(model: Model, rows: pd.DataFrame) -> SplitModel:
    """The model split after the longest encoder that its structure vouches for. A few `rows` show each step's width."""
    *steps, final = unwrap(model.estimator)
    prepare = model.call.prepare if isinstance(model.call, Call) else Prepare("frame")
    sources = prepare.sources(rows.columns)
    table = prepare(rows.reset_index(drop=True))
    for place, step in enumerate(steps):
        table = _through((step,), table)
        try:
            if len(getattr(table, "shape", ())) != 2:
                raise MixesColumns(type(step).__name__)
            sources = column_sources(step, sources, table.shape[1])
        except MixesColumns as error:
            return SplitModel(prepare, tuple(steps[:place]), sources, tuple(steps[place:]), final, error.args[0])
    return SplitModel(prepare, tuple(steps), sources, (), final)


def unwrap(estimator: Any) -> list[Any]:
    """The steps that act when the model predicts, in order."""
    match stock_name(estimator):
        case "Pipeline":
            acting = [step for _, step in estimator.steps if step is not None and not isinstance(step, str)]
            return [inner for step in acting if not hasattr(step, "fit_resample") for inner in unwrap(step)]
        case name if name in SEARCHES:
            return unwrap(estimator.best_estimator_)
        case "FrozenEstimator":
            return unwrap(estimator.estimator)
        case "FixedThresholdClassifier" | "TunedThresholdClassifierCV":
            return unwrap(getattr(estimator, "estimator_", estimator.estimator))
    return [estimator]


def _through(steps: tuple[Any, ...], table: Table) -> Table:
    with calling_model():
        for step in steps:
            table = step.transform(table)
    return table
