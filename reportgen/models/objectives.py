"""What a regression is for: the mean of a count or a cost, a quantile, or a plain mean."""

from collections.abc import Sequence

import numpy as np

from reportgen.errors import InputError
from reportgen.models.adapter import Objective
from reportgen.models.predictor import Predictor
from reportgen.models.spec import ModelSpec
from reportgen.results.task import Family, Task

_POWERS = {"poisson": 1.0, "gamma": 2.0}
_FAMILIES: dict[float, Family] = {1: "poisson", 2: "gamma"}
_USUAL_POWER = 1.5
"""For costs that are mostly zero, where nothing names a power."""


def settle_kind(spec: ModelSpec, predictor: Predictor | None, *, has_exposure: bool) -> ModelSpec:
    """The settings, with the task set where the objective implies a regression. Counts of 0 and 1 are no classes."""
    own = predictor.objective if predictor else Objective()
    is_classifier = predictor is not None and predictor.unit not in (None, "target")
    for_classes = is_classifier or spec.classes or spec.threshold is not None or spec.positive_class is not None
    is_implied = has_exposure or spec.family or spec.power or spec.quantile or own.power or own.quantile
    if is_implied and not (spec.task or for_classes):
        return spec.model_copy(update={"task": "regression"})
    return spec


def with_objective(
    task: Task, spec: ModelSpec, own: Objective, exposure: str | None, totals: Sequence[np.ndarray], answers: np.ndarray
) -> Task:
    """The task with its family or quantile. `totals` are each table's targets, in the rows that have weight."""
    if task.kind != "regression":
        given = {f"model.{name}": getattr(spec, name) for name in ("family", "power", "quantile")}
        for key, value in (given | {"data.exposure": exposure}).items():
            if value is not None:
                raise InputError("this applies to a regression, and the model chooses a class; remove it.", key=key)
        return task
    task = task.model_copy(update={"exposure": exposure})
    is_declared = bool(spec.family or spec.power)
    if spec.quantile and is_declared:
        raise InputError("a family is for a model of the mean. Give that or a quantile.", key="model.quantile")
    quantile = spec.quantile or own.quantile
    if quantile and not is_declared:
        return task.model_copy(update={"quantile": float(quantile)})
    power = _declared_power(spec, own) if is_declared else own.power
    if power is None and exposure and not is_declared and (answers > 0).all():
        power = 1 if all((total % 1 == 0).all() for total in totals) else _USUAL_POWER
    if power is None or power < 1:
        return task
    family = _FAMILIES.get(power, "tweedie")
    least = min(total.min(initial=np.inf) for total in totals)
    if least > 0 or (least == 0 and power < 2):
        return task.model_copy(update={"family": family, "power": float(power)})
    if not is_declared:
        return task
    remedy = "Keep only such rows, or use tweedie with a power below 2." if least == 0 else "Keep only such rows."
    need = "from 0 up" if power < 2 else "above 0"
    raise InputError(f"{family} deviance needs targets {need}, and one is {least:g}. {remedy}", key="model.family")


def _declared_power(spec: ModelSpec, own: Objective) -> float | None:
    if spec.family in (None, "tweedie"):
        power = spec.power or own.power
        if not power:
            raise InputError("give the power of the tweedie family, usually between 1 and 2.", key="model.power")
        return power
    power = _POWERS.get(spec.family)
    if spec.power not in (None, power):
        raise InputError(f"only tweedie has a choice of power, not {spec.family}; remove this.", key="model.power")
    return power
