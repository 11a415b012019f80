"""FLAML's AutoML, which lists the columns that it made from dates among its inputs."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from reportgen.data.columns.expected import Expected
from reportgen.models.adapter import Adapter, OtherTask
from reportgen.models.signature import Signature

_DATE_PARTS = ("year", "month", "day", "hour", "minute", "second", "dayofweek", "dayofyear", "quarter")


class Flaml(Adapter):
    packages = ("flaml",)

    def is_fitted(self, model: Any) -> bool:
        return getattr(model, "model", None) is not None

    def other_task(self, model: Any) -> OtherTask | None:
        task = _task(model)
        if task == "rank":
            return "ranker"
        return "forecaster" if "forecast" in task else None

    def is_regressor(self, model: Any) -> bool:
        return _task(model) == "regression"

    def inputs(self, step: Any) -> tuple[Sequence[str] | None, int | None]:
        kinds = _kinds(step)
        if kinds:
            return list(kinds), len(kinds)
        return super().inputs(step)

    def columns(self, step: Any, found: Signature) -> list[Expected] | None:
        return list(_kinds(step).values()) or None

    def steps(self, model: Any) -> list[Any] | None:
        best = getattr(model, "model", None)
        if best is None or best.model is None:
            return None
        from sklearn.preprocessing import FunctionTransformer

        return [FunctionTransformer(partial(_cleaned, model)), best.model]


ADAPTER = Flaml()


def _cleaned(model: Any, rows: Any) -> Any:
    """The rows as the search's best estimator takes them."""
    return model.model._preprocess(model._state.task.preprocess(rows, model._transformer))


def _task(model: Any) -> str:
    return str(getattr(getattr(model, "_state", None), "task", ""))


def _kinds(model: Any) -> dict[str, Expected]:
    """What it expects of each column that it reads; empty unless it was fitted on named columns."""
    cleaner = getattr(model, "_transformer", None)
    dates = getattr(cleaner, "_datetime_columns", [])
    made = {f"{part}_{name}" for name in dates for part in _DATE_PARTS}
    kinds = {name: Expected(nominal=True) for name in getattr(cleaner, "_cat_columns", [])}
    for name in getattr(cleaner, "_num_columns", []):
        if name not in made:
            kinds[name] = Expected("date" if name in dates else "number")
    if all(isinstance(name, str) for name in kinds):
        return kinds
    return {}
