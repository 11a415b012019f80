"""The quickest way to call a model that still gives its own answers."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.engine.check import SelfCheck
from reportgen.engine.general import Evaluator
from reportgen.engine.pipeline import SplitModel
from reportgen.engine.scales import additive_scale, from_prediction, select_totals
from reportgen.models.libraries import model_cost, step_cost, stock_adapter, stock_name
from reportgen.models.model import Model


def whole_model(model: Model, features: int) -> Evaluator:
    cost = model_cost(model.estimator, features)
    return Evaluator(_unchanged, np.arange(features), model.unchecked, model.task.unit, cost)


def prediction_evaluator(model: Model, parts: SplitModel, check: SelfCheck) -> Evaluator:
    """An evaluator that encodes once, or suits threads, if the self-check confirms it; else the whole model."""
    is_for_threads = not parts.rest and stock_adapter(parts.final).predicts_in_threads(parts.final)
    if (parts.encoder or is_for_threads) and model.method:
        answer = getattr(parts.final, model.method, None)
        cost = 0.002 * min(len(parts.sources), 500) + sum(map(step_cost, (*parts.rest, parts.final)))
        is_cheap = not parts.rest and (stock_name(parts.final).startswith("MLP") or cost < 0.5)
        if answer:
            evaluator = Evaluator(
                parts.encode,
                parts.sources,
                lambda table: model.task.select(answer(parts.finish(table))),
                model.task.unit,
                cost,
                is_cheap,
                is_for_threads,
            )
            if _confirmed(evaluator, check):
                return evaluator
    return whole_model(model, check.rows.shape[1])


def additive_evaluator(model: Model, parts: SplitModel, check: SelfCheck, predicted: Evaluator) -> Evaluator:
    """An evaluator on the scale where the model adds up: by its own totals, or else by undoing its link."""
    scale = additive_scale(parts.final, model.task)
    if scale == predicted.scale:
        return predicted
    evaluators = [replace(predicted, scale=scale, head=lambda table: from_prediction(predicted.head(table), scale))]
    # The model's own totals stay exact where its probabilities round to 0 or 1.
    if scale == "log_odds" and (totals := stock_adapter(parts.final).log_odds(parts.final)):
        own = replace(
            predicted,
            encode=parts.encode,
            sources=parts.sources,
            head=lambda table: select_totals(totals(parts.finish(table)), model.task),
            scale=scale,
        )
        evaluators.insert(0, own)
    return next((evaluator for evaluator in evaluators if _confirmed(evaluator, check)), predicted)


def _confirmed(evaluator: Evaluator, check: SelfCheck) -> bool:
    # A shortcut that the model refuses, in whatever way, is only a shortcut not taken.
    with suppress(Exception):
        return check.confirms(evaluator.cells(check.rows))
    return False


def _unchanged(rows: pd.DataFrame) -> pd.DataFrame:
    return rows
