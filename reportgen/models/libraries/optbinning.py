"""optbinning's Scorecard, and its BinningProcess as a step of a Pipeline."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from reportgen.data.columns.expected import Expected
from reportgen.models.adapter import Adapter, Points, PredictMethod
from reportgen.models.calling import Table
from reportgen.models.signature import Signature
from reportgen.models.wrappers import is_a


class OptBinning(Adapter):
    packages = ("optbinning",)

    def is_fitted(self, model: Any) -> bool:
        return getattr(model, "_is_fitted", True)

    def predict_method(self, model: Any) -> PredictMethod | None:
        is_regression = is_a(model, "Scorecard") and not hasattr(model.estimator_, "classes_")
        if not is_regression:
            return None
        return PredictMethod(model.predict, "target", "predict")

    def inputs(self, step: Any) -> tuple[Sequence[str] | None, int | None]:
        process = _process(step)
        if not is_a(process, "BinningProcess"):
            return None, None
        return list(process.variable_names), len(process.variable_names)

    def columns(self, step: Any, found: Signature) -> list[Expected] | None:
        process = _process(step)
        if not is_a(process, "BinningProcess"):
            return None
        kinds = (process._variable_dtypes[name] for name in process.variable_names)
        return [Expected("number") if kind == "numerical" else Expected(nominal=True) for kind in kinds]

    def log_odds(self, model: Any) -> Callable[[Table], np.ndarray] | None:
        if not is_a(getattr(model, "estimator_", None), "LogisticRegression"):
            return None
        return model.decision_function

    def is_linear(self, model: Any) -> bool:
        return is_a(model, "Scorecard")

    def points(self, model: Any) -> Points | None:
        if not is_a(model, "Scorecard") or not model.scaling_method:
            return None
        # Its weights of evidence rise for the safe class, so a sound coefficient is negative.
        slopes = model.table("detailed").groupby("Variable")["Coefficient"].first()
        return Points(model.transform, float(model.intercept_), list(slopes.index[slopes > 0]))


ADAPTER = OptBinning()


def _process(step: Any) -> Any:
    return getattr(step, "binning_process_", step)
