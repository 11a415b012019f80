"""CatBoost's models."""

import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from reportgen.data.columns.expected import Expected, levels_of
from reportgen.models.adapter import Adapter, Objective, OtherTask, PredictMethod
from reportgen.models.calling import Table
from reportgen.models.cloning import Training, fitted_clone
from reportgen.models.forest import TREE_COST, Forest
from reportgen.models.libraries.catboost.categories import export
from reportgen.models.libraries.catboost.levels import unknown_values
from reportgen.models.libraries.catboost.settings import fits, loss
from reportgen.models.libraries.catboost.trees import combines_features, read_forest, read_terms
from reportgen.models.optional import need
from reportgen.models.signature import Signature
from reportgen.models.terms import Terms
from reportgen.models.wrappers import is_a

_RANKING = ("YetiRank", "PairLogit", "Query", "GroupQuantile", "Stochastic", "LambdaMart")


class CatBoost(Adapter):
    packages = ("catboost",)
    file_format = "CatBoost"
    suffixes = (".cbm", ".json")
    mlflow_file_key = "data"
    is_row_wise = True
    importance = "prediction_change"

    def load(self, raw: bytes, path: Path) -> Any | None:
        is_json = re.match(rb"(\xef\xbb\xbf)?\s*\{", raw) and b'"features_info"' in raw
        if not (is_json or raw.startswith(b"CBM1")):
            return None
        catboost = need("catboost")
        form = "json" if is_json else "cbm"
        classifies = len(catboost.CatBoost().load_model(str(path), format=form).classes_) > 0
        kind = catboost.CatBoostClassifier if classifies else catboost.CatBoostRegressor
        return kind().load_model(str(path), format=form)

    def is_fitted(self, model: Any) -> bool:
        return model.is_fitted()

    def is_regressor(self, model: Any) -> bool:
        return is_a(model, "CatBoostRegressor")

    def predict_method(self, model: Any) -> PredictMethod | None:
        if hasattr(model, "predict_proba"):
            return None
        if not len(model.classes_):
            objective = self.objective(model)
            # Only a regressor of counts or costs undoes its link by itself, and only if it is no sum of models.
            undoes_link = self.is_regressor(model) and objective.power and len(fits(model)) == 1
            if objective.link == "log" and not undoes_link:
                return PredictMethod(partial(model.predict, prediction_type="Exponent"), "target")
            return None
        ask = partial(model.predict, prediction_type="Probability")
        return PredictMethod(ask, "probability", classes=levels_of(model.classes_).levels)

    def other_task(self, model: Any) -> OtherTask | None:
        name = self.objective(model).name
        if is_a(model, "CatBoostRanker") or name.startswith(_RANKING):
            return "ranker"
        if name not in ("Cox", "SurvivalAft"):
            return None
        return "survival model"

    def refit(self, whole: Any, model: Any, training: Training) -> Any:
        # Categories may have been named in `fit`, which a clone does not remember.
        settings = {"allow_writing_files": False, "cat_features": model.get_cat_feature_indices() or None}
        if not {"verbose", "silent", "logging_level"} & model.get_params().keys():
            settings["verbose"] = False
        return fitted_clone(whole, training, settings)

    def tree_count(self, model: Any) -> tuple[int, int]:
        return model.tree_count_, model.tree_count_

    def threshold(self, model: Any) -> tuple[float, None] | None:
        is_binary = is_a(model, "CatBoostClassifier") and len(model.classes_) == 2
        if not is_binary:
            return None
        return (float(model.get_probability_threshold()), None)

    def inputs(self, step: Any) -> tuple[list[str], int]:
        return step.feature_names_, len(step.feature_names_)

    def columns(self, step: Any, found: Signature) -> list[Expected]:
        # A model with text features cannot be exported.
        if not (step.get_text_feature_indices() or step.get_embedding_feature_indices()):
            found.unknown_values = partial(unknown_values, cache(partial(export, step)))
        kinds = dict.fromkeys(step.get_text_feature_indices(), Expected("text"))
        kinds |= dict.fromkeys(step.get_cat_feature_indices(), Expected("text", nominal=True))
        return [kinds.get(place, Expected("number")) for place in range(len(step.feature_names_))]

    def objective(self, model: Any) -> Objective:
        name, settings = loss(model)
        if name in ("Poisson", "Tweedie"):
            return Objective(name, "log", power=float(settings.get("variance_power", 1)))
        if name == "Quantile":
            return Objective(name, quantile=float(settings.get("alpha", 0.5)))
        if name == "LogLinQuantile":
            return Objective(name, "log", quantile=float(settings.get("alpha", 0.5)))
        return Objective(name)

    def log_odds(self, model: Any) -> Callable[[Table], np.ndarray]:
        return partial(model.predict, prediction_type="RawFormulaVal")

    def structure(self, model: Any) -> Literal["trees", "terms"]:
        return "terms" if combines_features(model) else "trees"

    def terms(self, model: Any) -> Terms:
        return read_terms(model)

    def trees(self, model: Any) -> Forest:
        return read_forest(model)

    def cost(self, step: Any) -> float:
        return 0.3 + TREE_COST * step.tree_count_


ADAPTER = CatBoost()
