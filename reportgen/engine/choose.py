"""Picking the fastest engine that gives a model's own answers."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from reportgen.engine.base import Engine
from reportgen.engine.check import SelfCheck, self_check
from reportgen.engine.general import GeneralEngine
from reportgen.engine.linear import LinearEngine
from reportgen.engine.pipeline import SplitModel, split_model
from reportgen.engine.scales import additive_scale
from reportgen.engine.shortcuts import additive_evaluator, prediction_evaluator, whole_model
from reportgen.engine.trees.layout import Layout, for_task
from reportgen.models.forest import Unsupported
from reportgen.models.libraries import stock_adapter
from reportgen.models.model import Model
from reportgen.results.subject import EngineInfo

_MOST_TREE_CELLS = 40_000_000


class Declined(Exception):
    """An exact engine cannot take this model. `detail` is a class or parameter name."""

    def __init__(self, reason: Literal["unknown_model", "mixed_columns", "unsupported", "mismatch"], detail: str):
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail


def choose_engine(model: Model, rows: pd.DataFrame, *, general: bool = False) -> Engine:
    """An engine for the model, checked against its own predictions on some of `rows`.

    `general` passes over the exact engines, to compare them with.
    """
    features = rows.shape[1]
    try:
        check = self_check(model, rows)
        parts = split_model(model, check.rows)
    except Exception:  # the model cannot be taken apart or refuses swapped values, so no shortcut can be checked
        evaluator = whole_model(model, features)
        info = EngineInfo(name="general", reason="unknown_model", detail=_name(model.estimator))
        return GeneralEngine(model.task, evaluator, evaluator, info, features)
    info = EngineInfo(name="general")
    if not general:
        try:
            return _checked_engine(model, parts, check, len(rows))
        except Declined as declined:
            info = EngineInfo(name="general", reason=declined.reason, detail=declined.detail)
    predicted = prediction_evaluator(model, parts, check)
    return GeneralEngine(model.task, predicted, additive_evaluator(model, parts, check, predicted), info, features)


def _checked_engine(model: Model, parts: SplitModel, check: SelfCheck, rows: int) -> Engine:
    name = _name(parts.final)
    try:
        engine = _exact_engine(model, parts, rows)
        confirmed = check.confirms_engine(engine)
    except Declined:
        raise
    except Unsupported as error:
        raise Declined("unsupported", error.args[0]) from error
    except Exception as error:  # adapters lean on their libraries' internals, which another version may change
        raise Declined("unsupported", name) from error
    if not confirmed:
        raise Declined("mismatch", name)
    return engine


def _exact_engine(model: Model, parts: SplitModel, rows: int) -> Engine:
    name, task = _name(parts.final), model.task
    adapter = stock_adapter(parts.final)
    if not (structure := adapter.structure(parts.final)):
        raise Declined("unknown_model", name)
    if parts.rest:
        raise Declined("mixed_columns", parts.mixing_step)
    scale = additive_scale(parts.final, task)
    if structure == "linear":
        if scale == "probability":
            raise Declined("unsupported", name)
        return LinearEngine(task, parts, scale)
    layout = Layout(for_task(adapter.trees(parts.final), task, scale), parts.sources)
    # Trees read a dense table, which thousands of words for each of many rows would overfill.
    if rows * (len(layout.sources) - len(np.unique(layout.sources))) > _MOST_TREE_CELLS:
        raise Declined("unsupported", "n_features_in_")
    from reportgen.engine.trees.engine import TreeEngine  # imports numba

    return TreeEngine(task, parts, layout, scale)


def _name(thing: Any) -> str:
    """A function's name, or an object's class."""
    return getattr(thing, "__name__", type(thing).__name__)
