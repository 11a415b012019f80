"""The current rows: those that count as now, and those whose outcome is known as inputs of their own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.evaluation.censoring import NotReached, by_horizon
from reportgen.inputs.bundle import Inputs
from reportgen.privacy.differencing import kept_apart
from reportgen.results.subject import DataInfo, EvaluationInfo, WindowInfo
from reportgen.stats.scored import Scored
from reportgen.study.periods import MOST_PERIODS, Timeline, timeline_of
from reportgen.study.study import Study
from reportgen.study.window import Stretch, Window, believable_days, window_of

FEWEST_OUTCOMES = 20
"""The people whose outcome must be known before the current rows are judged."""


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
    if data and study.can_predict(data):
        return study.predictions(data)
    return None


def current_window(study: Study) -> Window:
    """The current rows that count as now. Ask through `study.once`."""
    data = study.inputs.current
    assert data is not None
    length = "all" if data.dates is None else study.inputs.window
    return window_of(believable_days(data), data.weight > 0, length)


def is_known(inputs: Inputs) -> np.ndarray:
    """Marks the current rows whose outcome is known."""
    marks = np.zeros(len(inputs.current or ()), dtype=bool)
    if inputs.current_outcomes:
        marks[inputs.current_outcomes.places] = True
    return marks


def outcome_window(study: Study) -> Window:
    """The current rows on which outcomes are judged, pending ones included. Ask through `study.once`.

    Outcomes come late. So with no `data.window` these are all rows, and where the window has too few outcomes they are
    the latest rows that have enough, on which no gate passes.
    """
    window = study.once(current_window)
    length = study.inputs.window
    if length is None:
        return replace(window, first=None)
    known = window.eligible & is_known(study.inputs)
    if not known.any() or _has_enough_outcomes(study, window.whole.places):
        return window
    return window_of(window.days, known, length)


def pending_outcomes(study: Study, stretch: Stretch) -> int:
    """How many of some current rows have no outcome yet."""
    return int(np.count_nonzero(~is_known(study.inputs)[stretch.places]))


def current_info(study: Study) -> DataInfo:
    """What the report says of the current data, with its windows."""
    assert study.inputs.current is not None
    now = study.once(current_window)
    of_outcomes = study.once(outcome_window)
    with_outcome = replace(of_outcomes, eligible=of_outcomes.eligible & is_known(study.inputs)).whole
    rows = with_outcome._replace(places=of_outcomes.whole.places)
    windows = {
        "window": _described(study, now.whole, now.undated),
        "outcome_window": _described(study, rows, of_outcomes.undated),
    }
    return study.inputs.current.info.model_copy(update=windows)


def _described(study: Study, stretch: Stretch, undated: int) -> WindowInfo:
    pending = pending_outcomes(study, stretch)
    return WindowInfo(
        rows=len(stretch.places), since=stretch.since, until=stretch.until, undated=undated, pending=pending
    )


def known_inputs(study: Study) -> Inputs | None:
    """The inputs with, as test data, the known outcomes in `outcome_window`; None if too few. Ask through `once`."""
    if study.inputs.current_outcomes is None:
        return None
    return _inputs_among(study, study.once(outcome_window).whole.places)


def window_to_describe(study: Study, groups: Sequence[np.ndarray] = ()) -> np.ndarray:
    """The places of the current rows whose totals may be saved beside those of the rows with an outcome.

    They are the window's, unless the two differ by only a few people, in all or in one of some `groups`: subtraction
    would then tell those people's predictions. Each of `groups` has a code for every current row.
    """
    current = study.inputs.current
    assert current is not None
    places = study.once(current_window).whole.places
    known = study.once(known_inputs)
    if known is None:
        return places
    in_window = np.zeros(len(current), bool)
    in_window[places] = True
    is_judged = current.X.index.isin(known.test.X.index)
    codings = [np.zeros(len(current), int), *groups]
    return np.flatnonzero(kept_apart(in_window, is_judged, codings, study.policy.people(current)))


def known_parts(study: Study) -> Iterator[tuple[WindowInfo, Inputs]]:
    """Each part of `known_inputs` in which a failure could hide behind the average, with its own inputs."""
    window = study.once(outcome_window)
    parts = []
    if study.inputs.window is None and study.once(current_window).first is not None:
        window = window_of(window.days, window.eligible & is_known(study.inputs), None)
        parts.append(window.whole)
    for part in [*parts, *window.parts()]:
        if inputs := _inputs_among(study, part.places):
            undated = 0 if part.since else len(part.places)
            yield _described(study, part, undated), inputs


def _has_enough_outcomes(study: Study, places: np.ndarray) -> bool:
    assert study.inputs.current is not None
    counted = np.zeros(len(study.inputs.current), dtype=bool)
    counted[places] = is_known(study.inputs)[places]
    return has_enough_outcomes(study, study.inputs.current, counted)


def has_enough_outcomes(study: Study, data: Dataset, marks: np.ndarray) -> bool:
    """Whether the marked rows have enough outcomes to be judged, by id or else by row, and are of enough people."""
    people = study.policy.people(data).strict
    count = people.among(marks)
    if count >= FEWEST_OUTCOMES:
        return True
    outcomes = np.count_nonzero(marks) if data.ids is None else data.ids[marks].nunique()
    return bool(outcomes >= FEWEST_OUTCOMES and people.suffice(count))


def _inputs_among(study: Study, places: np.ndarray) -> Inputs | None:
    """The inputs with, as test data, those of some current rows whose outcome is known; None if they are too few."""
    inputs = study.inputs
    predictions = study.once(current_predictions)
    if not inputs.current or not inputs.current_outcomes or predictions is None:
        return None
    if not _has_enough_outcomes(study, places):
        return None
    is_among = np.isin(inputs.current_outcomes.places, places)
    known = inputs.current_outcomes.places[is_among]
    y = inputs.current_outcomes.y[is_among]
    baseline = None
    if inputs.baseline and inputs.baseline.current:
        baseline = replace(inputs.baseline, test=part_of(inputs.baseline.current, known, y=y), fold_models={})
    among = replace(
        inputs,
        test=part_of(inputs.current, known, y=y, predictions=predictions[known]),
        train=None,
        current=None,
        current_outcomes=None,
        baseline=baseline,
        breakdowns={"test": inputs.breakdowns["current"].take(known)},
        seen_in_training={},
        evaluation=EvaluationInfo(),
        fold_models={},
        followed=None,
    )
    if inputs.task.horizon is None:
        return among
    try:
        return by_horizon(among)
    except NotReached:
        # Of rows that are too recent, only the events are known.
        return None


def _with_outcomes(study: Study) -> list[Dataset]:
    """The current rows that have an outcome: those that are judged, and then any others, which only a trend shows."""
    if (judged := study.once(known_inputs)) is None:
        return []
    window = study.once(outcome_window)
    is_other = window.eligible.copy()
    is_other[window.whole.places] = False
    others = _inputs_among(study, np.flatnonzero(is_other))
    return [judged.test, others.test] if others else [judged.test]


def scored_by_part(study: Study) -> list[Scored]:
    """The rows of each part of the `timeline`, beside their predictions."""
    parts = [study.scored]
    for rows in study.once(_with_outcomes):
        assert rows.y is not None and rows.predictions is not None
        scored = Scored(study.task, rows.y, rows.predictions, rows.weight, rows.clusters)
        parts.append(scored.as_recorded(None if rows.decisions is None else rows.decisions.to_numpy()))
    return parts


def timeline(study: Study) -> Timeline:
    """The test rows, and then the current ones that have an outcome, by period. Ask through `study.once`.

    Every table of outcomes by period comes from this, so that no two differ by a few people.
    """
    most = getattr(study.plan.get("drift"), "periods", MOST_PERIODS)
    return timeline_of([study.test, *study.once(_with_outcomes)], most, study.policy)
