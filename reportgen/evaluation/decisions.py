"""Decisions that do not come from a given threshold: those that were recorded, and those that there is room for."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.columns.levels import Levels
from reportgen.data.dataset import Dataset
from reportgen.errors import InputError, suggest
from reportgen.evaluation.predicting import judged_predictions, predicted
from reportgen.inputs.bundle import Inputs
from reportgen.stats.association import chance_error
from reportgen.stats.design import SampleDesign
from reportgen.stats.metrics import ALL_METRICS
from reportgen.stats.scored import Scored, from_the_top

_KEY = "data.decisions"
_CLEAR = 4
"""Standard errors from which decisions are taken to go with the predictions, or against them."""


def with_recorded_decisions(inputs: Inputs) -> Inputs:
    """The inputs with each recorded decision as a place in the task's classes."""
    inputs = predicted(inputs)
    given = inputs.test.decisions
    assert given is not None
    places = _places(inputs, given)
    known = Levels(list(places))

    def encoded(data: Dataset) -> Dataset:
        assert data.decisions is not None
        codes, values = pd.factorize(data.decisions)
        meant = []
        for value in values.tolist():
            if not (found := known.candidates(value)):
                raise InputError(f"{value!r:.60} is no decision of the test data; {suggest(value, places)}", key=_KEY)
            meant.append(list(places.values())[found[0]])
        return replace(data, decisions=pd.Series(np.array(meant)[codes], data.decisions.index))

    flagged = [str(value) for value, place in places.items() if place == inputs.task.positive]
    inputs = replace(inputs, test=encoded(inputs.test), current=inputs.current and encoded(inputs.current))
    return inputs.noting(decisions=str(given.name), flagged_as=flagged[0] if inputs.task.kind == "binary" else None)


def _places(inputs: Inputs, given: pd.Series) -> dict[Any, int]:
    """The class that each value stands for. Of two that name no class, the positive goes with higher predictions."""
    task = inputs.task
    values = given.unique().tolist()
    found = [Levels(task.classes).candidates(value) for value in values]
    if all(found):
        places = {label: place for place, label in enumerate(task.classes)}
        places |= {value: own[0] for value, own in zip(values, found, strict=True)}
        if task.kind == "binary" and _agreement(inputs, given.map(places).to_numpy() == task.positive) < -_CLEAR:
            problem = f"the decision {task.outputs[0]!r} goes with the lower predictions of that class."
            remedy = "If the column marks the opposite decision, such as approval, turn it round or put it in words."
            raise InputError(f"{problem} {remedy}", key=_KEY)
        return places
    remedy = f"Give each as the class that was decided on: {list(task.classes)!r:.100}."
    if task.kind != "binary" or len(values) != 2:
        raise InputError(f"the column holds {values[:6]!r:.150}, which are not the model's classes. {remedy}", key=_KEY)
    agreement = _agreement(inputs, (given == values[0]).to_numpy())
    if abs(agreement) < _CLEAR:
        raise InputError(f"nothing tells which of {values!r:.150} is the positive decision. {remedy}", key=_KEY)
    flagged, cleared = values if agreement > 0 else values[::-1]
    return {flagged: task.positive, cleared: 1 - task.positive}


def _agreement(inputs: Inputs, marks: np.ndarray) -> float:
    """By how many standard errors the predictions rank the marked rows above the others."""
    if marks.all() or not marks.any():
        return 0.0
    task = inputs.task
    ones = np.ones(len(marks))
    rows = Scored(task, np.where(marks, task.positive, 1 - task.positive), judged_predictions(inputs), ones)
    return (ALL_METRICS["roc_auc"](rows) - 0.5) / chance_error(marks, SampleDesign(ones))


def with_threshold(inputs: Inputs) -> Inputs:
    """The inputs with the threshold that flags a share of the rows, and the baseline with its own for that share.

    The share is `flag_share`, or else that of the recorded decisions, or for a bare risk score that of the events.
    """
    task = inputs.task
    test = inputs.test
    share = task.flag_share
    if share is None:
        flagged = test.y if test.decisions is None else test.decisions.to_numpy()
        share = float(np.average(flagged == task.positive, weights=test.weight))
        inputs = inputs.noting(matched_share=share)
    is_chosen = task.flag_share is not None or test.decisions is not None
    inputs = predicted(inputs)
    inputs = inputs.with_task(threshold=_threshold_for(inputs, share), default_threshold=not is_chosen)
    if inputs.baseline:
        inputs = inputs.with_baseline_task(threshold=_threshold_for(inputs.of_baseline(), share))
    return replace(inputs, needs_threshold=False)


def _threshold_for(inputs: Inputs, share: float) -> float:
    """The threshold that flags as many rows as it can without passing a share of their weight."""
    assert inputs.test.y is not None
    ranking = Scored(inputs.task, inputs.test.y, judged_predictions(inputs), inputs.test.weight).ranking()
    picked = from_the_top(ranking.positives + ranking.negatives)
    left_out = int(np.count_nonzero(picked > share * picked[0] * (1 + 1e-9)))
    if left_out == len(picked) and inputs.task.flag_share:
        problem = f"{picked[-1] / picked[0]:.1%} of the rows share the highest prediction, so no threshold flags fewer."
        raise InputError(f"{problem} Give a larger share, or a threshold.", key="model.flag_share")
    return inputs.task.sign * ranking.cut_above(left_out) + 0.0
