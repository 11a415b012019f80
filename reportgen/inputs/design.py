"""The settings that say how a model is to be evaluated, checked against each other and against the task."""

from dataclasses import replace

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.data.source import Source
from reportgen.data.spec import DataSpec
from reportgen.errors import InputError
from reportgen.models.model import Model
from reportgen.models.spec import ModelSpec
from reportgen.models.tasks import Answers
from reportgen.results.task import Task

_COMPARED_ROWS = 500


def check_settings(model: ModelSpec, data: DataSpec, test: Source) -> None:
    """Raise for settings that lack another, or that exclude each other."""
    has_time = bool(data.time) or "time" in test.given
    if has_time and data.horizon is None:
        raise InputError("give the time by which the model predicts the event, such as 5.", key="data.horizon")
    if data.horizon is not None and not has_time:
        raise InputError("name the column of times to the event or to the end of follow-up.", key="data.time")
    if model.flag_share and model.threshold is not None:
        raise InputError("this sets the threshold, so give only one of the two.", key="model.flag_share")


def needs_threshold(model: ModelSpec, data: DataSpec, test: Source, answers: Answers) -> bool:
    """Whether the threshold is to be set from a share of the rows, once they are all predicted."""
    has_decisions = bool(data.decisions) or "decisions" in test.given
    is_number = answers.values.dtype.kind == "f" and answers.classes is None
    is_risk_score = (
        data.horizon is not None and is_number and (answers.unit == "score" or not answers.are_probabilities())
    )
    return model.threshold is None and bool(model.flag_share or has_decisions or is_risk_score)


def with_design(task: Task, model: ModelSpec, data: DataSpec, test: Source) -> Task:
    """The task with its horizon and its share of rows to flag. Raises for a setting that does not suit it."""
    if data.horizon is not None and task.kind != "binary":
        problem = f"with a horizon, the target must say whether the event happened, and this is a {task.kind} task."
        remedy = "For a function that gives a risk, set model.task to binary. Competing events are not handled."
        raise InputError(f"{problem} {remedy}", key="data.time")
    if task.kind == "regression" and (data.decisions or "decisions" in test.given):
        raise InputError("a regression makes no decisions; remove this.", key="data.decisions")
    if model.negatives_kept and task.unit != "probability":
        raise InputError("only probabilities can be corrected, and the model gives none.", key="model.negatives_kept")
    if model.scaling and task.unit == "score" and task.higher_is != "safer":
        problem = "this is for probabilities, or for points of which more are safer, and the model gives other scores."
        raise InputError(problem, key="model.scaling")
    time = str(test.given["time"].name) if "time" in test.given else data.time
    return task.model_copy(update={"time": time, "horizon": data.horizon, "flag_share": model.flag_share})


def with_given_predictions(data: Dataset, model: Model | None) -> Dataset:
    """The dataset with its column of predictions in the field that says what they are."""
    if data.predictions is None:
        return data
    given = data.predictions if model is None else _like_the_models(data, model)
    if data.folds is not None:
        return replace(data, out_of_fold=given, predictions=None if model else given)
    if model is None:
        return data
    return replace(data, recorded=given, predictions=None)


def _like_the_models(data: Dataset, model: Model) -> np.ndarray:
    """The given predictions, turned round if they are plainly of the positive class where that is the model's first."""
    assert data.predictions is not None
    if model.task.kind != "binary" or model.task.positive == 1:
        return data.predictions
    rows = data.sample(_COMPARED_ROWS, np.random.default_rng(0))
    assert rows.predictions is not None
    agrees = np.cov(model.predict(rows.X)[:, 0], rows.predictions[:, 0])[0, 1] >= 0
    if agrees:
        return data.predictions
    return model.task.select(data.predictions)
