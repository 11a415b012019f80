"""The current rows: those whose outcome is known, as inputs of their own, and those that count as now."""

from dataclasses import replace
from typing import Any

import numpy as np

from reportgen.inputs.bundle import Inputs
from reportgen.inputs.dataset import Dataset
from reportgen.privacy.people import count_people, people_of
from reportgen.stats.scored import Scored
from reportgen.study.periods import Timeline, timeline_of
from reportgen.study.study import Study

FEWEST_OUTCOMES = 20
"""The people whose outcome must be known before the current rows are judged."""
MOST_PERIODS = 24


def part_of(data: Dataset, places: np.ndarray, **changes: Any) -> Dataset:
    """The rows at some rising places. Unlike `take`, it leaves a large table's features on disk."""
    if len(places) == len(data):
        return replace(data, **changes)
    taken: dict[str, Any] = {
        name: None if part is None else part.take(places, axis=0) for name, part in data.beside_features.items()
    }
    return replace(data, X=data.X.take(places), **taken | changes)


def current_predictions(study: Study) -> np.ndarray | None:
    """The predictions for every current row. Ask through `study.once`."""
    data = study.inputs.current
    return study.predictions(data) if data and study.can_predict(data) else None


def known_inputs(study: Study) -> Inputs | None:
    """The inputs with, as test data, the current rows whose outcome is known; None if too few. Ask through `once`."""
    inputs = study.inputs
    data, known = inputs.current, inputs.current_outcomes
    if not data or not known or (predictions := study.once(current_predictions)) is None:
        return None
    counted = np.zeros(len(data), dtype=int)
    counted[known.places] = data.weight[known.places] > 0
    if count_people(counted, 2, people_of(data.ids))[1] < FEWEST_OUTCOMES:
        return None
    baseline = None
    if inputs.baseline and inputs.baseline.current:
        baseline = replace(inputs.baseline, test=part_of(inputs.baseline.current, known.places, y=known.y))
    return replace(
        inputs,
        test=part_of(data, known.places, y=known.y, predictions=predictions[known.places]),
        train=None,
        current=None,
        current_outcomes=None,
        baseline=baseline,
        breakdowns={"test": inputs.breakdowns["current"].take(known.places)},
        seen_in_training={},
    )


def known_scored(study: Study) -> Scored | None:
    """The current rows whose outcome is known, beside their predictions."""
    if not (inputs := study.once(known_inputs)):
        return None
    rows = inputs.test
    assert rows.y is not None and rows.predictions is not None
    return Scored(study.task, rows.y, rows.predictions, rows.weight, rows.clusters)


def timeline(study: Study) -> Timeline:
    """The test rows, and then the current ones that have an outcome, by period. Ask through `study.once`.

    Every table of outcomes by period comes from this, so that no two differ by a few people.
    """
    known = study.once(known_inputs)
    most = getattr(study.plan.get("drift"), "periods", MOST_PERIODS)
    return timeline_of([study.test, *([known.test] if known else [])], most, study.policy.fewest)
