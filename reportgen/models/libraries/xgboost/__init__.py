"""XGBoost's estimators and bare boosters."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from reportgen.data.columns.expected import Expected, levels_of
from reportgen.models.adapter import Adapter, Objective, Offset, OtherTask, PredictMethod, Unit
from reportgen.models.calling import Table
from reportgen.models.forest import TREE_COST, Forest
from reportgen.models.libraries.xgboost.trees import read_forest
from reportgen.models.optional import need
from reportgen.models.signature import Signature
from reportgen.models.wrappers import is_a

# Objectives that fit both proportions and classes leave it to the target to tell.
_UNITS: dict[str, Unit | None] = {
    "binary:logitraw": "score",
    "binary": "probability",
    "binary:hinge": "score",
    "multi": "probability",
    "reg:logistic": None,
}
_OTHER_TASKS: dict[str, OtherTask] = {"rank": "ranker", "survival": "survival model"}
_LINKS: dict[str, Literal["log", "log_odds"]] = {
    "binary:logistic": "log_odds",
    "reg:logistic": "log_odds",
    "count:poisson": "log",
    "reg:gamma": "log",
    "reg:tweedie": "log",
}
_LEVELS_LOST = Expected(category=True, coded=True)
_LISTS_LEVELS = re.compile(rb'"cats":\s*\{|\x04cats\{')
_KEEPS_LEVELS = "keeps_levels"
"""Says whether a booster's file would list its levels if it had any. One from memory cannot tell."""


class XGBoost(Adapter):
    packages = ("xgboost",)
    file_format = "XGBoost"
    suffixes = (".json", ".ubj")
    mlflow_file_key = "data"
    skops_types = ("xgboost.core.Booster", "xgboost.sklearn.XGBClassifier", "xgboost.sklearn.XGBRegressor")
    is_row_wise = True
    rounding = 1e-5
    importance = "gain"

    def load(self, raw: bytes, path: Path) -> Any | None:
        if not re.match(rb"(\xef\xbb\xbf)?\s*\{", raw) or b"learner" not in raw:
            return None
        raw = raw.removeprefix(b"\xef\xbb\xbf")
        booster = need("xgboost").Booster(model_file=bytearray(raw.strip() if raw[1:2] != b"L" else raw))
        booster.set_attr(**{_KEEPS_LEVELS: "yes" if _LISTS_LEVELS.search(raw) else "no"})
        return booster

    def note_origin(self, model: Any, raw: bytes) -> None:
        # A compressed pickle shows nothing either way.
        if is_a(model, "Booster") and _LISTS_LEVELS.search(raw):
            model.set_attr(**{_KEEPS_LEVELS: "yes"})

    def predict_method(self, model: Any) -> PredictMethod | None:
        name = self.objective(model).name
        if not is_a(model, "Booster"):
            if name != "binary:logitraw" or not hasattr(model, "predict_proba"):
                return None
            # Its `predict_proba` passes the margin off as a probability.
            ask = partial(model.predict, output_margin=True)
            return PredictMethod(ask, "score", classes=levels_of(model.classes_).levels, decide=model.predict)
        return PredictMethod(
            partial(_ask, model, name, _best_rounds(model)),
            _UNITS.get(name, _UNITS.get(name.partition(":")[0], "target")),
        )

    def other_task(self, model: Any) -> OtherTask | None:
        return _OTHER_TASKS.get(self.objective(model).name.partition(":")[0])

    def tree_count(self, model: Any) -> tuple[int, int] | None:
        booster = _booster(model)
        if _is_linear(booster) or not (rounds := booster.num_boosted_rounds()):
            return None
        each = booster[:1].save_raw("json").count(b'"tree_param"')
        return each * (_best_rounds(booster) or rounds), each * rounds

    def inputs(self, step: Any) -> tuple[Sequence[str] | None, int | None]:
        if is_a(step, "Booster"):
            return step.feature_names, step.num_features()
        return super().inputs(step)

    def columns(self, step: Any, found: Signature) -> list[Expected]:
        expected = _columns(step)
        lost = [place for place, expectation in enumerate(expected) if expectation == _LEVELS_LOST]
        if lost and is_a(step, "Booster") and not step.attr(_KEEPS_LEVELS):
            found.maybe_codes |= _split_categories(step, lost)
        return expected

    def objective(self, model: Any) -> Objective:
        saved = json.loads(_booster(model).save_config())["learner"]["objective"]
        name = saved["name"]
        power = {"count:poisson": 1.0, "reg:gamma": 2.0}.get(name)
        if name == "reg:tweedie":
            power = _typed(saved["tweedie_regression_param"]["tweedie_variance_power"])
        if name == "reg:quantileerror":
            quantile = _typed(saved["quantile_loss_param"]["quantile_alpha"])
        else:
            quantile = None
        return Objective(name, _LINKS.get(name), power, quantile)

    def offset(self, model: Any) -> Offset | None:
        """The trace of a `base_margin`. Without one, the first tree's root has nothing to correct in the intercept."""
        objective = self.objective(model)
        if not (objective.power or objective.name in ("binary:logistic", "reg:squarederror")):
            return None
        booster = _booster(model)
        saved = json.loads(booster.save_config())["learner"]
        start = _typed(saved["learner_model_param"]["base_score"])
        settings = saved["objective"].get("reg_loss_param", {})
        is_plain = saved["gradient_booster"]["name"] == "gbtree" and float(settings.get("scale_pos_weight", 1)) == 1
        is_estimated = saved["learner_model_param"].get("boost_from_average") == "1" and start != 0.5
        if not (is_plain and is_estimated and booster.num_boosted_rounds()):
            return None
        tree = json.loads(booster[:1].save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"][0]
        step = tree["base_weights"][0]
        is_shown = step**2 * tree["sum_hessian"][0] > 4 * tree["loss_changes"][0] > 0
        if objective.link == "log_odds":
            # Before version 3, the intercept was one Newton step from even odds.
            is_shown &= abs(np.log(start / (1 - start)) - 4 * (start + step * start * (1 - start) - 0.5)) > 0.02
        remedy = "booster.predict(xgboost.DMatrix(rows[FEATURES], base_margin=rows[COLUMN]))"
        return Offset(
            "base_margin", remedy, bool(objective.power), "perhaps" if is_shown else "no", start, _start_at_one
        )

    def log_odds(self, model: Any) -> Callable[[Table], np.ndarray]:
        return partial(model.predict, output_margin=True)

    def structure(self, model: Any) -> Literal["trees"]:
        return "trees"

    def trees(self, model: Any) -> Forest:
        return read_forest(model, _booster(model), self.objective(model).link)

    def cost(self, step: Any) -> float:
        classes = getattr(step, "n_classes_", 1)
        trees_a_round = classes if classes > 2 else 1
        return 0.3 + TREE_COST * (_booster(step).num_boosted_rounds() * trees_a_round)


ADAPTER = XGBoost()


def _start_at_one(model: Any) -> None:
    """Sets the intercept of a log link to zero. A `base_margin` stood in its place during the fit."""
    saved = json.loads(_booster(model).save_raw("json"))
    settings = saved["learner"]["learner_model_param"]
    settings["base_score"] = re.sub(r"[^\[\]]+", "1E0", settings["base_score"])
    _booster(model).load_model(bytearray(json.dumps(saved), "utf-8"))


def _typed(setting: str) -> float:
    """A setting as the user typed it, or the first of a list of them, from its single-precision text."""
    return float(str(np.float32(setting.strip("[]()").partition(",")[0])))


def _booster(model: Any) -> Any:
    if not hasattr(model, "get_booster"):
        return model
    return model.get_booster()


def _is_linear(booster: Any) -> bool:
    return json.loads(booster.save_config())["learner"]["gradient_booster"]["name"] == "gblinear"


def _best_rounds(booster: Any) -> int:
    """The rounds up to an early stop, or 0 for all. Unlike its estimator, a booster would go on past the best one."""
    if _is_linear(booster):
        return 0
    return int(booster.attr("best_iteration") or -1) + 1


def _ask(booster: Any, objective: str, rounds: int, rows: Any) -> np.ndarray:
    matrix = need("xgboost").DMatrix(rows, enable_categorical=True)
    # These two objectives would answer with the class alone.
    answer = booster.predict(
        matrix, iteration_range=(0, rounds), output_margin=objective in ("multi:softmax", "binary:hinge")
    )
    if objective == "multi:softmax":
        return np.exp(answer - np.logaddexp.reduce(answer, axis=1, keepdims=True))
    return answer


def _is_whole(level: bytes) -> bool:
    """Whether a name is intact. 3.2 cuts those beyond ASCII wrongly, and a later release may load such a model."""
    import xgboost

    is_mended = not xgboost.__version__.startswith(("3.1.", "3.2."))
    return level.isascii() or (is_mended and level.decode(errors="replace").encode() == level)


def _split_categories(booster: Any, places: list[int]) -> dict[int, set[frozenset[int]]]:
    """The sets of numbers that the splits on each of these columns name."""
    method = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    named: dict[int, set[frozenset[int]]] = {place: set() for place in places}
    for tree in method.get("gbtree", method)["model"].get("trees", ()):
        parts = [tree[f"categories_{key}"] for key in ("nodes", "segments", "sizes")]
        for node, start, size in zip(*parts, strict=True):
            named.get(tree["split_indices"][node], set()).add(frozenset(tree["categories"][start : start + size]))
    return named


def _columns(model: Any) -> list[Expected]:
    booster = _booster(model)
    types = booster.feature_types or ["float"] * booster.num_features()
    # Types that were listed by hand mark plain numbers as categories. Otherwise they came from pandas' category type.
    by_hand = "q" in types or not booster.feature_names or (model is not booster and model.feature_types)
    plain = by_hand or booster.attr(_KEEPS_LEVELS) == "yes"
    category = Expected("number", nominal=True) if plain else _LEVELS_LOST
    expected = [category if kind == "c" else Expected("number") for kind in types]
    # XGBoost has kept the levels themselves since 3.1.
    if "c" in types and hasattr(booster, "get_categories"):
        kept = booster.get_categories(export_to_arrow=True)
        for place, (_, levels) in enumerate([] if kept.empty() else kept.to_arrow()):
            if levels is None:
                continue
            raw = tuple(levels.view("binary").to_pylist()) if levels.type == "string" else ()
            if all(map(_is_whole, raw)):
                expected[place] = replace(levels_of(levels.to_pylist(), category=True), coded=True)
            else:
                expected[place] = Expected(category=True, coded=True, garbled=raw)
    return expected
