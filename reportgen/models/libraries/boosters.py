"""XGBoost, LightGBM and CatBoost models without their scikit-learn wrappers."""

import json
import re
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from reportgen.models.libraries.booster_columns import KEEPS_LEVELS
from reportgen.models.optional import need
from reportgen.models.wrappers import booster_of, is_a, library_of

Unit = Literal["probability", "score", "target", "label"]

# Objectives that fit both proportions and classes, and those that rank, leave it to the target to tell.
_XGBOOST_UNITS: dict[str, Unit | None] = {
    "binary:logitraw": "score",
    "binary": "probability",
    "binary:hinge": "score",
    "multi": "probability",
    "reg:logistic": None,
    "rank": None,
}
_LIGHTGBM_UNITS: dict[str, Unit | None] = {
    "binary": "probability",
    "multiclass": "probability",
    "multiclassova": "score",
    **dict.fromkeys(("cross_entropy", "lambdarank", "rank_xendcg", "custom")),
}


def objective_of(model: Any) -> str:
    """What an XGBoost, LightGBM or CatBoost model was fitted to, in its library's word."""
    booster = booster_of(model)
    if is_a(booster, "CatBoost"):
        return booster.get_all_params().get("loss_function", "").partition(":")[0].lower()
    if library_of(booster) == "lightgbm":
        named = re.search(r"^objective=(\w+)", booster.model_to_string(num_iteration=1), re.MULTILINE)
        return named[1] if named else "custom"
    return json.loads(booster.save_config())["learner"]["objective"]["name"]


def booster_answers(booster: Any) -> tuple[Any, Unit | None]:
    """How to ask a bare XGBoost or LightGBM booster, and what it answers with."""
    objective = objective_of(booster)
    if library_of(booster) == "lightgbm":
        return booster.predict, _LIGHTGBM_UNITS.get(objective, "target")
    unit = _XGBOOST_UNITS.get(objective, _XGBOOST_UNITS.get(objective.partition(":")[0], "target"))
    return partial(_ask_xgboost, booster, objective), unit


def _ask_xgboost(booster: Any, objective: str, rows: Any) -> np.ndarray:
    matrix = need("xgboost").DMatrix(rows, enable_categorical=True)
    # A file saved by the scikit-learn estimator predicts as that did: with the trees up to its early stop.
    trees = int(booster.attr("best_iteration") or -1) + 1 if booster.attr("scikit_learn") else 0
    # These two objectives would answer with the class alone.
    answer = booster.predict(
        matrix, iteration_range=(0, trees), output_margin=objective in ("multi:softmax", "binary:hinge")
    )
    if objective == "multi:softmax":
        return np.exp(answer - np.logaddexp.reduce(answer, axis=1, keepdims=True))
    return answer


def load_xgboost(raw: bytes) -> Any:
    booster = need("xgboost").Booster(model_file=bytearray(raw.strip() if raw[1:2] != b"L" else raw))
    if re.search(rb'"cats":\s*\{|\x04cats\{', raw):
        booster.set_attr(**{KEEPS_LEVELS: "1"})
    return booster


def load_lightgbm(raw: bytes) -> Any:
    # LightGBM finds its trees by byte offsets, and ends the process if they are off.
    text = raw.decode("utf-8-sig").replace("\r\n", "\n")
    if "\nend of trees\n" not in text:
        raise ValueError("the file is cut short")
    return need("lightgbm").Booster(model_str=re.sub(r"\ntree_sizes=.*", "", text, count=1))


def load_catboost(path: Path, form: str) -> Any:
    catboost = need("catboost")
    classifies = len(catboost.CatBoost().load_model(str(path), format=form).classes_) > 0
    return (catboost.CatBoostClassifier if classifies else catboost.CatBoostRegressor)().load_model(
        str(path), format=form
    )
