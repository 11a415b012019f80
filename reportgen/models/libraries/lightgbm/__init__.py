"""LightGBM's estimators and bare boosters."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from reportgen.data.columns.expected import Expected, levels_of
from reportgen.models.adapter import Adapter, Objective, Offset, OtherTask, PredictMethod, Unit
from reportgen.models.calling import Table
from reportgen.models.cloning import Training, fitted_clone
from reportgen.models.forest import TREE_COST, Forest
from reportgen.models.libraries.lightgbm.trees import read_forest
from reportgen.models.optional import need
from reportgen.models.signature import Signature
from reportgen.models.wrappers import is_a

# Objectives that fit both proportions and classes leave it to the target to tell.
_UNITS: dict[str, Unit | None] = {
    "binary": "probability",
    "multiclass": "probability",
    "multiclassova": "score",
    **dict.fromkeys(("cross_entropy", "custom")),
}
_LINKS: dict[str, Literal["log", "log_odds"]] = {
    "cross_entropy": "log_odds",
    "gamma": "log",
    "poisson": "log",
    "tweedie": "log",
}


class LightGBM(Adapter):
    packages = ("lightgbm",)
    file_format = "LightGBM"
    suffixes = (".txt",)
    mlflow_file_key = "data"
    skops_types = ("lightgbm.basic.Booster", "lightgbm.sklearn.LGBMClassifier", "lightgbm.sklearn.LGBMRegressor")
    is_row_wise = True
    importance = "gain"

    def load(self, raw: bytes, path: Path) -> Any | None:
        if not re.match(rb"(\xef\xbb\xbf)?\s*tree\r?\n", raw):
            return None
        # LightGBM finds its trees by byte offsets, and ends the process if they are off.
        text = raw.decode("utf-8-sig").replace("\r\n", "\n")
        if "\nend of trees\n" not in text:
            raise ValueError("the file is cut short")
        return need("lightgbm").Booster(model_str=re.sub(r"\ntree_sizes=.*", "", text, count=1))

    def predict_method(self, model: Any) -> PredictMethod | None:
        if not is_a(model, "Booster"):
            return None
        return PredictMethod(model.predict, _UNITS.get(self.objective(model).name, "target"))

    def other_task(self, model: Any) -> OtherTask | None:
        ranks = is_a(model, "LGBMRanker") or self.objective(model).name in ("lambdarank", "rank_xendcg")
        return "ranker" if ranks else None

    def refit(self, whole: Any, model: Any, training: Training) -> Any:
        # By default it takes every core, whatever else is running. At 0 it heeds OpenMP's limit.
        return fitted_clone(whole, training, {"n_jobs": 0})

    def tree_count(self, model: Any) -> tuple[int, int]:
        booster = _booster(model)
        best = max(booster.best_iteration, 0) * booster.num_model_per_iteration()
        return best or booster.num_trees(), booster.num_trees()

    def inputs(self, step: Any) -> tuple[list[str], int]:
        return _booster(step).feature_name(), _booster(step).num_feature()

    def columns(self, step: Any, found: Signature) -> list[Expected]:
        return _columns(_booster(step), found)

    def objective(self, model: Any) -> Objective:
        text = _booster(model).model_to_string(num_iteration=1)
        if not (named := re.search(r"^objective=(\w+)", text, re.MULTILINE)):
            return Objective("custom")
        name = named[1]
        settings = _settings(text)
        power = {"poisson": 1, "gamma": 2, "tweedie": settings.get("tweedie_variance_power")}.get(name)
        quantile = settings.get("alpha") if name == "quantile" else None
        return Objective(name, _LINKS.get(name), float(power or 0) or None, float(quantile or 0) or None)

    def offset(self, model: Any) -> Offset | None:
        """The trace of an `init_score`. Without one, the first tree takes in the mean target and so is not shrunk."""
        text = _booster(model).model_to_string(num_iteration=1)
        objective = self.objective(model)
        name = objective.name
        link = objective.link
        settings = _settings(text)
        first = dict(re.findall(r"^(shrinkage|internal_\w+)=(\S+)", text, re.MULTILINE)[:4])
        is_plain = settings.get("boost_from_average") == "1" and settings.get("boosting") in ("gbdt", "goss")
        if not is_plain or len(first) < 4 or first["shrinkage"] == "1":
            return None
        remedy = "INVERSE_LINK(model.predict(rows, raw_score=True) + rows[COLUMN])"
        if link == "log":
            return Offset("init_score", remedy.replace("INVERSE_LINK", "np.exp"), True)
        if name == "multiclass":
            return Offset("init_score", remedy, False)
        # Nor does it take in a mean of exactly zero, as classes of equal weight give.
        if abs(float(first["internal_value"])) < 1e-9:
            return None
        if name in ("binary", "cross_entropy") and settings.get("scale_pos_weight") == "1":
            if _starts_at_even_odds(text, settings):
                return None
            return Offset("init_score", remedy.replace("INVERSE_LINK", "scipy.special.expit"), False)
        if name == "regression":
            return Offset("init_score", "model.predict(rows) + rows[COLUMN]", False, "perhaps")
        return None

    def log_odds(self, model: Any) -> Callable[[Table], np.ndarray]:
        return partial(model.predict, raw_score=True)

    def structure(self, model: Any) -> Literal["trees"]:
        return "trees"

    def trees(self, model: Any) -> Forest:
        return read_forest(_booster(model))

    def cost(self, step: Any) -> float:
        return 0.3 + TREE_COST * _booster(step).num_trees()


ADAPTER = LightGBM()


def _booster(model: Any) -> Any:
    return getattr(model, "booster_", model)


def _settings(text: str) -> dict[str, str]:
    """The parameters that a model's text form lists."""
    return dict(re.findall(r"^\[(\w+): (.*)\]$", text, re.MULTILINE))


def _starts_at_even_odds(text: str, settings: dict[str, str]) -> bool:
    """Whether a classifier's first tree was fitted with every row at a probability of one half.

    A row of weight w then adds w/4 to its leaf's hessian and ±w/2 to its gradient. So with a weight for each class, a
    leaf's rows are one and the same linear function of the two. An `init_score` gives each row a hessian of its own.
    """
    tree = dict(reversed(re.findall(r"^(leaf_\w+|shrinkage)=(.*)$", text, re.MULTILINE)))
    rows = np.array(tree["leaf_count"].split(), float)
    hessian = np.array(tree["leaf_weight"].split(), float)
    value = np.array(tree["leaf_value"].split(), float)
    if abs(hessian.sum() / rows.sum() - 0.25) < 0.005:
        return True
    step = value / float(tree["shrinkage"])
    gradient = step * (hessian + float(settings["lambda_l2"])) + np.sign(step) * float(settings["lambda_l1"])
    sums = np.column_stack([hessian, gradient])
    slopes = np.linalg.lstsq(sums, rows)[0]
    # Where the gradient plays no part, all rows have one hessian that is not a quarter: a constant `init_score`.
    return bool(np.allclose(sums @ slopes, rows, rtol=1e-3) and abs(slopes[1]) > 1e-3 * slopes[0])


def _columns(booster: Any, found: Signature) -> list[Expected]:
    """What a booster expects of each column. Lists of levels that it does not place go to `found.unplaced`."""
    expected = [Expected("number")] * booster.num_feature()
    lists = booster.pandas_categorical or []
    text = booster.model_to_string(num_iteration=1)
    ranges = re.findall(r"^feature_infos=(.*)$", text, re.MULTILINE)[0].split()
    listed = "".join(re.findall(r"^\[categorical_feature: ([\d,]*)\]$", text, re.MULTILINE))
    declared = {int(place) for place in listed.split(",") if place}
    # A numeric column is described as [low:high], a category by its codes, and a constant column as "none".
    declared |= {place for place, described in enumerate(ranges) if described[0] != "[" and described != "none"}
    met = {place: [int(code) for code in re.findall(r"(?<![-\d])\d+", ranges[place])] for place in sorted(declared)}
    for place, values in met.items():
        expected[place] = Expected("number", tuple(values), nominal=True)
    highest = [max(codes, default=-1) for codes in met.values()]
    if len(met) == len(lists) and all(code < len(levels) for code, levels in zip(highest, lists, strict=True)):
        for place, levels in zip(sorted(declared), lists, strict=True):
            expected[place] = levels_of(levels, category=True)
        return expected
    # An ordered category is passed off as a numeric column of its codes.
    for levels in lists:
        codes = {
            place
            for place, described in enumerate(ranges)
            if described == "none" or _spans_codes(described, len(levels))
        }
        found.unplaced.append((tuple(levels), dict.fromkeys(codes, False) | dict.fromkeys(declared, True)))
    return expected


def _spans_codes(described: str, count: int) -> bool:
    span = re.fullmatch(r"\[\d+:(\d+)\]", described)
    return span is not None and int(span[1]) < count
