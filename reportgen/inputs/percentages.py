"""Checking that `20.3%`, read as 0.203, was not 20.3 to the model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.data.files.table import Table
from reportgen.data.spec import DataSpec
from reportgen.errors import InputError
from reportgen.inputs.bundle import Inputs
from reportgen.models.model import Model

_ROWS = 2_000
_MOST_COLUMNS = 20
_CLEARLY = 2
"""Standard errors by which fractions must fit the outcomes better than points."""


def check_percentages(inputs: Inputs, tables: Sequence[Table], spec: DataSpec) -> None:
    """Raise unless the model, or the test data, bears out that each percentage is a fraction."""
    if not any(table.percentages for table in tables):
        return
    test, *others = [_sample(dataset) for dataset in (inputs.test, inputs.train, inputs.current) if dataset is not None]
    for table, rows in zip(tables[1:], others, strict=True):
        for name in sorted((table.percentages - tables[0].percentages).intersection(rows.features)):
            if _is_far_smaller(rows.X[name], test.X[name]):
                raise _unclear(name, table)
    marked = tables[0].percentages
    models = [(inputs.model, test)] if inputs.model else []
    if inputs.baseline:
        models.append((inputs.baseline.model, _sample(inputs.baseline.test)))
    for model, rows in models:
        names = [name for name in rows.features if name in marked]
        # One column at a time may look right while another is on the wrong scale too.
        trials = [[name] for name in names[:_MOST_COLUMNS]]
        if len(names) > 1:
            trials.append(names)
        for some in trials:
            if not _takes_fractions(model, rows, some):
                raise _unclear(some[0], tables[0])
    if inputs.task.kind == "regression":
        predicted = inputs.model.predict(test.X) if inputs.model else test.predictions
        if spec.target in marked and _is_far_smaller(test.y, predicted):
            raise _unclear(spec.target, tables[0])
        if marked.intersection(spec.predictions) and _is_far_smaller(predicted, test.y):
            raise _unclear(spec.predictions[0], tables[0])


def _sample(data: Dataset) -> Dataset:
    return data.sample(_ROWS, np.random.default_rng(0))


def _is_far_smaller(values: pd.Series | np.ndarray | None, others: pd.Series | np.ndarray | None) -> bool:
    """Whether values would be nearer to the size of the others if they were a hundred times as large."""
    size = np.nanmean(np.abs(np.asarray(values, float)))
    other = np.nanmean(np.abs(np.asarray(others, float)))
    return bool(10 * size < other)


def _takes_fractions(model: Model, rows: Dataset, names: list[str]) -> bool:
    """Whether the model shows that it takes these columns as fractions, or answers alike on both scales."""

    def answer(scale: float, shift: int = 0) -> np.ndarray:
        return model.predict(rows.X.assign(**{name: np.roll(rows.X[name], shift) * scale for name in names}))

    fractions = answer(1)
    try:
        points = answer(100)
    except Exception:
        return True
    if np.allclose(fractions, points) or not np.isfinite(points).all():
        return True
    # Trees answer all values alike that are beyond their splits.
    heeds_fractions = not np.array_equal(fractions, answer(1, len(rows) // 2))
    heeds_points = not np.array_equal(points, answer(100, len(rows) // 2))
    if heeds_fractions != heeds_points:
        return heeds_fractions
    gain = _losses(model, rows, points) - _losses(model, rows, fractions)
    return bool(gain.mean() > _CLEARLY * gain.std() / np.sqrt(len(gain)))


def _losses(model: Model, rows: Dataset, predicted: np.ndarray) -> np.ndarray:
    """Each row's absolute error, Brier score, or 1 for a wrong decision."""
    task = model.task
    y = rows.y
    assert y is not None
    if task.kind == "regression":
        return np.abs(predicted[:, 0] - y)
    if task.unit != "probability":
        return (task.decide(predicted) != y).astype(float)
    if task.kind == "binary":
        truth = (y == task.positive)[:, None]
    else:
        truth = y[:, None] == np.arange(predicted.shape[1])
    return ((predicted - truth) ** 2).sum(axis=1)


def _unclear(name: str, table: Table) -> InputError:
    return InputError(
        f"the column {name!r} of {table.title} holds percentages, and the model may take 20.3% as 20.3, not as 0.203. "
        "Set this to 'points' for 20.3, or to 'fraction' for 0.203.",
        key="data.percent",
    )
