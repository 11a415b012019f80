"""Picking the fastest engine that gives a model's own answers."""

import numpy as np
import pandas as pd

from reportgen.engine.base import Declined, Engine
from reportgen.engine.check import Probe, probe
from reportgen.engine.general import GeneralEngine
from reportgen.engine.libraries import display_name
from reportgen.engine.linear import LinearEngine, is_linear
from reportgen.engine.pipeline import Parts, cut
from reportgen.engine.scales import additive_scale
from reportgen.engine.shortcuts import additive_route, predicted_route, whole_model
from reportgen.engine.trees.layout import Layout
from reportgen.engine.trees.readers import for_task, reader_for
from reportgen.models.model import Model
from reportgen.results.subject import EngineInfo

_MOST_TREE_CELLS = 40_000_000


def choose_engine(model: Model, rows: pd.DataFrame, *, general: bool = False) -> Engine:
    """An engine for the model, checked against its own predictions on some of `rows`.

    `general` passes over the exact engines, to compare them with.
    """
    features = rows.shape[1]
    try:
        sample = probe(model, rows)
        parts = cut(model, sample.rows)
    except Exception:  # the model cannot be taken apart or refuses swapped values, so no shortcut can be checked
        route = whole_model(model, features)
        info = EngineInfo(name="general", reason="unknown_model", detail=display_name(model.estimator))
        return GeneralEngine(model.task, route, route, info, features)
    info = EngineInfo(name="general")
    if not general:
        try:
            return _checked_engine(model, parts, sample, len(rows))
        except Declined as declined:
            info = EngineInfo(name="general", reason=declined.reason, detail=declined.detail)
    predicted = predicted_route(model, parts, sample)
    return GeneralEngine(model.task, predicted, additive_route(model, parts, sample, predicted), info, features)


def _checked_engine(model: Model, parts: Parts, sample: Probe, rows: int) -> Engine:
    name = display_name(parts.final)
    try:
        engine = _exact_engine(model, parts, rows)
        confirmed = sample.confirms_engine(engine)
    except Declined:
        raise
    except Exception as error:  # readers lean on their libraries' internals, which another version may change
        raise Declined("unsupported", name) from error
    if not confirmed:
        raise Declined("mismatch", name)
    return engine


def _exact_engine(model: Model, parts: Parts, rows: int) -> Engine:
    name, task = display_name(parts.final), model.task
    read = reader_for(parts.final)
    if not read and not is_linear(parts.final):
        raise Declined("unknown_model", name)
    if parts.rest:
        raise Declined("mixed_columns", parts.mixer)
    scale = additive_scale(parts.final, task)
    if not read:
        if scale == "probability":
            raise Declined("unsupported", name)
        return LinearEngine(task, parts, scale)
    layout = Layout(for_task(read(parts.final), task, scale), parts.sources)
    # Trees read a dense table, which thousands of words for each of many rows would overfill.
    if rows * (len(layout.sources) - len(np.unique(layout.sources))) > _MOST_TREE_CELLS:
        raise Declined("unsupported", "n_features_in_")
    from reportgen.engine.trees.engine import TreeEngine  # imports numba

    return TreeEngine(task, parts, layout, scale)
