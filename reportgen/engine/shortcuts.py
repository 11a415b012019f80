"""The quickest way to call a model that still gives its own answers."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.engine.base import to_prediction
from reportgen.engine.check import Probe
from reportgen.engine.cost import step_cost
from reportgen.engine.general import Route
from reportgen.engine.libraries import stock_name
from reportgen.engine.pipeline import Parts, unwrap
from reportgen.engine.scales import additive_scale, from_prediction, own_log_odds, select_totals
from reportgen.models.model import Model


def whole_model(model: Model, features: int) -> Route:
    cost = 0.02 * features + sum(map(step_cost, unwrap(model.estimator)))
    return Route(_unchanged, np.arange(features), model.unchecked, model.task.unit, cost)


def predicted_route(model: Model, parts: Parts, probe: Probe) -> Route:
    """Encode once where that is confirmed; otherwise through the whole model."""
    if parts.encoder and model.method:
        answer = getattr(parts.final, model.method, None)
        cost = 0.002 * min(len(parts.sources), 500) + sum(map(step_cost, (*parts.rest, parts.final)))
        light = not parts.rest and (stock_name(parts.final).startswith("MLP") or cost < 0.5)
        if answer:
            route = Route(
                parts.encode,
                parts.sources,
                lambda table: model.task.select(answer(parts.finish(table))),
                model.task.unit,
                cost,
                light,
            )
            if _confirmed(route, probe):
                return route
    return whole_model(model, probe.rows.shape[1])


def additive_route(model: Model, parts: Parts, probe: Probe, predicted: Route) -> Route:
    """To the scale where the model adds up: by its own totals, or else by undoing its link."""
    scale = additive_scale(parts.final, model.task)
    if scale == predicted.scale:
        return predicted
    routes = [replace(predicted, scale=scale, head=lambda table: from_prediction(predicted.head(table), scale))]
    if scale == "log_odds" and (totals := own_log_odds(parts.final)):
        own = replace(
            predicted,
            encode=parts.encode,
            sources=parts.sources,
            head=lambda table: select_totals(totals(parts.finish(table)), model.task),
            scale=scale,
        )
        routes.insert(0, own)
    return next((route for route in routes if _confirmed(route, probe)), predicted)


def _confirmed(route: Route, probe: Probe) -> bool:
    # A shortcut that the model refuses, in whatever way, is only a shortcut not taken.
    with suppress(Exception):
        return probe.confirms(lambda rows, picks: to_prediction(route.cells(rows).mixed(picks), route.scale))
    return False


def _unchanged(rows: pd.DataFrame) -> pd.DataFrame:
    return rows
