"""Holding a report's decisions to those of the model's own `predict`."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportgen.data.columns.levels import Levels
from reportgen.errors import InputError
from reportgen.models.calling import Call
from reportgen.models.checks.probe import attempt
from reportgen.models.model import Model
from reportgen.models.predictor import Predictor
from reportgen.models.tasks import PAST_TIES
from reportgen.results.task import Task

_ROUNDING = 1e-6


def rows_to_compare(predictor: Predictor) -> int:
    """The size of the sample on which `predict` is asked. A library's own rule shows on few rows, a user's may not."""
    return 100_000 if predictor.has_user_code else 2_000


def with_own_decisions(
    model: Model, predictor: Predictor, sample: pd.DataFrame, others: Iterable[pd.DataFrame]
) -> Model:
    """The model with a threshold at which rows are decided as its `predict` decides them; an error if there is none.

    `others` cover the rows beyond the sample, and are read only if the threshold has to be searched for.
    """
    task = model.task
    assert predictor.decide and isinstance(model.call, Call)
    own = _Decisions(Call(predictor.decide, model.call.prepare), predictor, task)
    answer = attempt(model.call, sample)[0]
    # A row that cannot be scored is reported when every row is.
    chosen = None if answer is None else own.of(sample)
    if chosen is None:
        return model
    predictions = task.select(np.asarray(answer))
    differs = task.decide(predictions) != chosen
    if not differs.any():
        return model
    problem = f"its predict differs from its {'probabilities' if task.unit == 'probability' else 'scores'}"
    problem += f" on {differs.sum():,} of {len(sample):,} test rows"
    if task.kind == "multiclass":
        if (predictions.max(axis=1) - predictions[np.arange(len(chosen)), chosen]).max() > _ROUNDING:
            raise own.refusal(f"{problem}, where it does not choose the class that is highest")
        return model
    scores = predictions[:, 0]
    low, high = _gap(scores, chosen == task.positive)
    if low < high:
        low, high = _narrowed(low, high, model, own, others)
    if low < high:
        return replace(model, task=_cut_between(low, high, task))
    if np.abs(scores[differs] - task.threshold).max() > _ROUNDING:
        raise own.refusal(f"{problem}, and no single threshold gives its decisions")
    return model


@dataclass(frozen=True)
class _Decisions:
    call: Call
    predictor: Predictor
    task: Task

    def of(self, rows: pd.DataFrame) -> np.ndarray | None:
        """The place in the task's classes that `predict` gives each row; None if it gives amounts instead."""
        answer, failure = attempt(self.call, rows)
        if failure:
            raise self.refusal(f"its predict fails ({failure})")
        answer = np.asarray(answer)
        if answer.size != len(rows) or (answer.dtype.kind == "f" and (answer % 1).any()):
            return None
        codes, distinct = pd.factorize(answer.ravel())
        for classes in (self.predictor.classes or (), self.task.classes, range(len(self.task.classes))):
            places = list(map(Levels(classes).candidates, distinct.tolist()))
            if all(places):
                return np.array([found[0] for found in places])[codes]
        raise self.refusal(f"its predict answers {distinct.tolist()[:5]!r:.100}, which are not all among its classes")

    def refusal(self, problem: str) -> InputError:
        problem = f"the model's decisions cannot be followed: {problem}."
        labels = "To judge its own decisions, give a function that returns what predict does."
        if self.task.kind == "binary":
            remedy = "Give the threshold from which a row is positive."
            return InputError(f"{problem} {remedy} {labels}", key="model.threshold")
        remedy = f"To judge the highest class, give one that returns what {self.predictor.method or 'it scores'} does."
        return InputError(f"{problem} {labels} {remedy}", key="model")


def _narrowed(
    low: float, high: float, model: Model, own: _Decisions, others: Iterable[pd.DataFrame]
) -> tuple[float, float]:
    """The gap between negative and positive decisions, once the other rows that score within it are decided too."""
    for rows in others:
        scores = model.predict(rows)[:, 0]
        inside = (low < scores) & (scores < high)
        chosen = own.of(rows[inside]) if inside.any() else None
        if chosen is not None:
            below, above = _gap(scores[inside], chosen == model.task.positive)
            low = max(low, below)
            high = min(high, above)
    return low, high


def _gap(scores: np.ndarray, positive: np.ndarray) -> tuple[float, float]:
    """The highest score of a negative decision, and the lowest of a positive one."""
    return float(scores[~positive].max(initial=-np.inf)), float(scores[positive].min(initial=np.inf))


def _cut_between(low: float, high: float, task: Task) -> Task:
    """The task with the roundest threshold at which `low` is negative and `high` positive."""
    is_probability = task.unit == "probability"
    # Where every row is decided alike, one side is open.
    if low == -np.inf:
        low = max(high - 0.1, -PAST_TIES) if is_probability else high - 1
    if high == np.inf:
        high = min(low + 0.1, 1 + PAST_TIES) if is_probability else low + 1
    fewest_digits = 1 if is_probability else -6
    rounded = [round((low + high) / 2, digits) + 0.0 for digits in range(fewest_digits, 17)]
    nudged = [middle + nudge for middle in rounded for nudge in (0, PAST_TIES, -PAST_TIES)]
    for threshold in [*nudged, high]:
        cut = task.model_copy(update={"threshold": threshold, "default_threshold": False})
        if cut.decide(np.array([[low], [high]])).tolist() == [1 - task.positive, task.positive]:
            break
    return cut
