"""Picking the fastest engine that gives a model's own answers."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, Literal

import numpy as np
import pandas as pd

from reportgen.engine.cells import EncodingEngine, stacked
from reportgen.engine.check import SelfCheck, self_check
from reportgen.engine.composite.combined import CombinedEngine
from reportgen.engine.composite.probed import ProbedEngine
from reportgen.engine.composite.rescaled import RescaledEngine
from reportgen.engine.general import GeneralEngine
from reportgen.engine.linear import LinearEngine
from reportgen.engine.pipeline import SplitModel, split_model
from reportgen.engine.scales import additive_scale
from reportgen.engine.shortcuts import additive_evaluator, prediction_evaluator, whole_model
from reportgen.engine.sources.probing import MIXED, trace_columns
from reportgen.engine.trees.layout import Layout, for_task
from reportgen.models.forest import Unsupported
from reportgen.models.libraries import stock_adapter
from reportgen.models.model import Model
from reportgen.results.subject import EngineInfo
from reportgen.results.task import Task

log = logging.getLogger(__name__)

_Reason = Literal["unknown_model", "mixed_columns", "unsupported", "mismatch", "engine_error"]
_MOST_TREE_CELLS = 40_000_000
"""The most encoded cells that the tree engine holds at once: 160 MB of 32-bit bins."""
_METHODS = {"target": "predict", "probability": "predict_proba", "score": "decision_function"}


class Declined(Exception):
    """An exact engine cannot take this model. `detail` is a class or parameter name."""

    def __init__(self, reason: _Reason, detail: str):
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail


def choose_engine(
    model: Model, rows: pd.DataFrame, *, others: Iterable[pd.DataFrame] = (), general: bool = False
) -> EncodingEngine:
    """An engine for the model, checked against its own predictions on some of `rows`.

    `others` are all the rows that it may be asked about, on which steps of unknown structure are probed.
    `general` passes over the exact engines, to compare them with.
    """
    if model.task.negatives_kept:
        return RescaledEngine(choose_engine(model.as_trained, rows, others=others, general=general), model.task)
    features = rows.shape[1]
    try:
        check = self_check(model, rows)
        parts = split_model(model, check.rows)
    except Exception:  # the model cannot be taken apart or refuses swapped values, so no shortcut can be checked
        log.debug("no exact engine could be tried", exc_info=True)
        evaluator = whole_model(model, features)
        info = EngineInfo(name="general", reason="unknown_model", detail=_name(model.estimator))
        return GeneralEngine(model.task, evaluator, evaluator, info)
    info = EngineInfo(name="general")
    if not general:
        try:
            return _checked_engine(model, parts, check, rows, others or [rows])
        except Declined as declined:
            info = EngineInfo(name="general", reason=declined.reason, detail=declined.detail)
    predicted = prediction_evaluator(model, parts, check)
    return GeneralEngine(model.task, predicted, additive_evaluator(model, parts, check, predicted), info)


def _checked_engine(
    model: Model, parts: SplitModel, check: SelfCheck, rows: pd.DataFrame, tables: Iterable[pd.DataFrame]
) -> EncodingEngine:
    """An exact engine that has passed the self-check. Raises Declined where there is none."""
    name = _name(parts.final)
    try:
        # Joining large tables takes time, and only probing needs all their rows.
        may_probe = parts.rest or not stock_adapter(parts.final).structure(parts.final)
        engine = _Builder(len(rows)).engine(parts, reduce(stacked, tables) if may_probe else rows, model.task)
        confirmed = check.confirms(engine.encode(check.rows))
    except Declined:
        raise
    except Unsupported as error:
        raise Declined("unsupported", error.args[0]) from error
    except Exception as error:  # adapters lean on their libraries' internals, which another version may change
        log.warning(
            "warning: reportgen's exact engine failed (%s: %s), so explanations are slower and SHAP values are "
            "sampled. The fault is reportgen's, not the model's; --debug shows where.",
            type(error).__name__,
            str(error).partition("\n")[0],
        )
        log.debug("where it failed", exc_info=True)
        raise Declined("engine_error", name) from error
    if not confirmed:
        raise Declined("mismatch", name)
    return engine


@dataclass(frozen=True)
class _Builder:
    usual_rows: int
    """How many rows an analysis encodes at once."""

    def engine(self, parts: SplitModel, rows: pd.DataFrame, task: Task) -> EncodingEngine:
        """An engine that reads the final estimator, behind whatever steps come before it."""
        adapter = stock_adapter(parts.final)
        if not (adapter.structure(parts.final) or adapter.ensemble(parts.final, _METHODS[task.unit])):
            raise Declined("unknown_model", _name(parts.final))
        if not parts.rest:
            return self._final_engine(parts, rows, task)
        trace = trace_columns(parts, rows)
        if len(trace.mixed_features) == rows.shape[1] or (trace.sources == MIXED).all():
            raise Declined("mixed_columns", trace.mixing_step)
        return ProbedEngine(parts, trace, rows, partial(self._final_engine, task=task))

    def _final_engine(self, parts: SplitModel, rows: pd.DataFrame, task: Task) -> EncodingEngine:
        adapter = stock_adapter(parts.final)
        scale = additive_scale(parts.final, task)
        structure = adapter.structure(parts.final)
        if not structure and (ensemble := adapter.ensemble(parts.final, _METHODS[task.unit])):
            return CombinedEngine(task, parts, ensemble, rows, self.engine)
        if structure == "linear":
            if scale == "probability":
                raise Declined("unsupported", _name(parts.final))
            return LinearEngine(task, parts, scale)
        if structure == "terms":
            from reportgen.engine.terms.engine import TermEngine  # imports numba

            return TermEngine(task, parts, adapter.terms(parts.final), scale, rows)
        layout = Layout(for_task(adapter.trees(parts.final), task, scale), parts.sources)
        # Trees read a dense table, which thousands of words for each of many rows would overfill.
        if self.usual_rows * (len(layout.sources) - len(np.unique(layout.sources))) > _MOST_TREE_CELLS:
            raise Declined("unsupported", "n_features_in_")
        from reportgen.engine.trees.engine import TreeEngine  # imports numba

        return TreeEngine(task, parts, layout, scale)


def _name(thing: Any) -> str:
    """A function's name, or an object's class."""
    return getattr(thing, "__name__", type(thing).__name__)
