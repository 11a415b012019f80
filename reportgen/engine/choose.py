"""Picking the fastest engine that gives a model's own answers."""

import pandas as pd

from reportgen.engine.base import Engine
from reportgen.engine.check import probe
from reportgen.engine.general import GeneralEngine
from reportgen.engine.libraries import display_name
from reportgen.engine.pipeline import cut
from reportgen.engine.routes import additive_route, predicted_route
from reportgen.inputs.model import Model
from reportgen.results.subject import EngineInfo


def choose_engine(model: Model, rows: pd.DataFrame) -> Engine:
    """An engine for the model, checked against its own predictions on some of `rows`."""
    sample = probe(model, rows)
    parts = cut(model.estimator, sample.rows)
    info = EngineInfo(name="general", reason="unknown_model", detail=display_name(parts.final))
    predicted = predicted_route(model, parts, sample)
    return GeneralEngine(model.task, predicted, additive_route(model, parts, sample, predicted), info, rows.shape[1])
