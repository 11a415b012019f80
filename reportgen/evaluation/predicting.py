"""A model's predictions for every row of a table, however large."""

from dataclasses import replace

import numpy as np

from reportgen.data.dataset import Dataset, part_rows
from reportgen.inputs.bundle import Inputs
from reportgen.models.libraries import model_cost
from reportgen.runtime.dask_cluster import spread
from reportgen.runtime.progress import advance

_DUMMIES = 8
_CALL_MICROSECONDS = 1e6
"""The longest call to the model, so that Ctrl-C is heard."""


def own_predictions(inputs: Inputs, data: Dataset) -> np.ndarray:
    """(rows, outputs) from the user's own model, or from the column that stands in for it."""
    if data.predictions is not None:
        return data.predictions
    assert inputs.model
    size = 1 + int(_CALL_MICROSECONDS / model_cost(inputs.model.estimator, len(data.features)))
    # A model may spread each category over many columns.
    if categories := list(inputs.kinds.values()).count("category"):
        size = min(size, part_rows(_DUMMIES * categories))
    batches = (part.iloc[start : start + size] for part in data.parts() for start in range(0, len(part), size))
    predictions = np.empty((len(data), len(inputs.task.outputs)))
    done = 0
    for answer in spread(inputs.model.predict, batches):
        predictions[done : done + len(answer)] = answer
        done += len(answer)
        advance(len(answer) / len(data) if data is inputs.test else 0)
    return predictions


def predicted(inputs: Inputs) -> Inputs:
    """The inputs with the test rows' own predictions kept beside them, so that no analysis makes them again."""
    return replace(inputs, test=replace(inputs.test, predictions=own_predictions(inputs, inputs.test)))


def judged_predictions(inputs: Inputs) -> np.ndarray:
    """The test rows' out-of-fold predictions, or else the model's own."""
    if inputs.test.out_of_fold is None:
        return own_predictions(inputs, inputs.test)
    return inputs.test.out_of_fold
