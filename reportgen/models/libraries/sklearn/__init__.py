"""scikit-learn's and imbalanced-learn's estimators and transformers."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any, Literal

import numpy as np

from reportgen.data.columns.expected import Expected, levels_of
from reportgen.models.adapter import Adapter, Ensemble, Objective, PredictMethod
from reportgen.models.calling import Table
from reportgen.models.forest import TREE_COST, Forest
from reportgen.models.libraries import step_cost, stock_name
from reportgen.models.libraries.sklearn.ensembles import read_ensemble
from reportgen.models.libraries.sklearn.trees import (
    fitted_levels,
    read_averaged,
    read_bagged,
    read_boosted,
    read_histogram,
)
from reportgen.models.signature import Signature
from reportgen.models.wrappers import is_a, library_of
from reportgen.results.task import Label

# Parts that take more than numbers.
_OPEN_ENDED = {
    "FunctionTransformer",
    "DummyClassifier",
    "DummyRegressor",
    "BaseBagging",
    "SelectorMixin",
    "MissingIndicator",
}
_LOG_ODDS = {
    "GradientBoostingClassifier",
    "HistGradientBoostingClassifier",
    "LinearDiscriminantAnalysis",
    "LogisticRegression",
    "LogisticRegressionCV",
}
_OTHER_LINEAR = {"LinearDiscriminantAnalysis", "LinearSVC", "LinearSVR"}
_TREE_READERS = {
    "BalancedRandomForest": read_averaged,
    "BaggedTrees": read_bagged,
    "DecisionTree": read_averaged,
    "ExtraTree": read_averaged,
    "ExtraTrees": read_averaged,
    "RandomForest": read_averaged,
    "GradientBoosting": read_boosted,
    "HistGradientBoosting": read_histogram,
}
_NO_PENALTY = 1e5
"""A C as large as this is how a penalty is usually turned off."""


class ScikitLearn(Adapter):
    packages = ("sklearn", "imblearn")
    mlflow_file_key = "pickled_model"
    skops_types = (
        # Histogram boosting with categories holds a partial of `check_array`. What a partial calls is audited too.
        "functools.partial",
        "sklearn.utils.validation.check_array",
        "sklearn.calibration._CalibratedClassifier",
        "sklearn.calibration._SigmoidCalibration",
        "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
        "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
        "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
        "sklearn.tree._tree.Tree",
    )
    is_row_wise = True

    def predict_method(self, model: Any) -> PredictMethod | None:
        if not (is_a(model, "OutlierMixin") and hasattr(model, "decision_function")):
            return None
        return PredictMethod(partial(_unusualness, model), "score", detects_anomalies=True)

    def refusal(self, model: Any) -> str | None:
        if is_a(model, "LocalOutlierFactor") and not model.novelty:
            return "this LocalOutlierFactor scores only the rows that it was fitted on. Fit it with novelty=True."
        return super().refusal(model)

    def one_output(self, model: Any, place: int) -> Any | None:
        if is_a(model, "_MultiOutputEstimator"):
            return model.estimators_[place]
        if not (is_a(model, "LinearModel") and np.ndim(getattr(model, "coef_", 0)) == 2):
            return None
        single = copy(model)
        single.coef_ = model.coef_[place]
        single.intercept_ = np.broadcast_to(model.intercept_, len(model.coef_))[place]
        return single

    def tree_count(self, model: Any) -> tuple[int, int] | None:
        if is_a(model, "BaseHistGradientBoosting"):
            trees = model.n_iter_ * model.n_trees_per_iteration_
            return trees, trees
        if not is_a(model, "BaseGradientBoosting"):
            return None
        return model.estimators_.size, model.estimators_.size

    def threshold(self, model: Any) -> tuple[float, Label | None] | None:
        if is_a(model, "TunedThresholdClassifierCV"):
            return float(model.best_threshold_), model._curve_scorer._get_pos_label()
        if is_a(model, "FixedThresholdClassifier") and model.threshold != "auto":
            return float(model.threshold), model.pos_label
        return None

    def signature(self, model: Any) -> Signature | None:
        if not is_a(model, "CountVectorizer", "HashingVectorizer"):
            return None
        return Signature(count=1, form="series", expected={0: Expected("text")})

    def columns(self, step: Any, found: Signature) -> list[Expected] | None:
        width = self.inputs(step)[1] or 0
        if is_a(step, "_BaseEncoder"):
            return [levels_of(levels) for levels in step.categories_]
        if is_a(step, "CountVectorizer", "HashingVectorizer"):
            return [Expected("text")]
        if is_a(step, "SimpleImputer"):
            if isinstance(step.missing_values, str):
                return [levels_of([step.missing_values])] * width
            return [Expected("number" if step.strategy in ("mean", "median") else "any")] * width
        if getattr(step, "is_categorical_", None) is not None:
            levels = iter(fitted_levels(step))
            typed = isinstance(step.categorical_features, str)
            return [
                levels_of(next(levels), category=typed) if is_category else Expected("number")
                for is_category in step.is_categorical_
            ]
        if library_of(step) == "sklearn" and not is_a(step, *_OPEN_ENDED):
            return [Expected("number")] * width
        return None

    def objective(self, model: Any) -> Objective:
        name = stock_name(model)
        if name == "QuantileRegressor":
            return Objective("quantile", quantile=model.quantile)
        if name == "GradientBoostingRegressor" and model.loss == "quantile":
            return Objective("quantile", quantile=model.alpha)
        if name.endswith("Regressor") and "poisson" in (vars(model).get("criterion"), vars(model).get("loss")):
            return Objective("poisson", "log" if name.startswith("Hist") else None, power=1)
        if name not in ("PoissonRegressor", "GammaRegressor", "TweedieRegressor", "HistGradientBoostingRegressor"):
            return Objective()
        loss = getattr(model, "_base_loss", None) or model._loss
        return Objective(
            type(loss).__name__,
            "log" if is_a(loss.link, "LogLink") else None,
            power={"HalfPoissonLoss": 1, "HalfGammaLoss": 2}.get(type(loss).__name__, getattr(model, "power", None)),
            quantile=model.quantile if is_a(loss, "PinballLoss") else None,
        )

    def is_unpenalised(self, model: Any) -> bool:
        name = stock_name(model)
        if name == "LogisticRegression":
            return getattr(model, "penalty", "") is None or model.C >= _NO_PENALTY
        if name in ("PoissonRegressor", "GammaRegressor", "TweedieRegressor", "Ridge"):
            return not np.any(model.alpha)
        return name == "LinearRegression" and not model.positive

    def log_odds(self, model: Any) -> Callable[[Table], np.ndarray] | None:
        name = stock_name(model)
        is_logistic = name in _LOG_ODDS or (name == "SGDClassifier" and model.loss == "log_loss")
        return model.decision_function if is_logistic else None

    def structure(self, model: Any) -> Literal["trees", "linear"] | None:
        if _family(model) in _TREE_READERS:
            return "trees"
        in_module = any(kind.__module__.startswith("sklearn.linear_model.") for kind in type(model).__mro__)
        is_linear = in_module or stock_name(model) in _OTHER_LINEAR or getattr(model, "kernel", None) == "linear"
        if is_linear and hasattr(model, "coef_"):
            return "linear"
        return None

    def trees(self, model: Any) -> Forest:
        return _TREE_READERS[_family(model)](model)

    def ensemble(self, model: Any, method: str) -> Ensemble | None:
        return read_ensemble(model, method)

    def predicts_in_threads(self, model: Any) -> bool:
        # A kernel of the user's own may not be safe in threads.
        return stock_name(model) in ("SVC", "NuSVC", "SVR", "NuSVR") and isinstance(model.kernel, str)

    def cost(self, step: Any) -> float:
        """Rough microseconds for one row, by the kind of step. Only the order of magnitude matters."""
        name = stock_name(step)
        if name.endswith("Vectorizer"):
            return 30.0
        if name.startswith("HistGradientBoosting"):
            return 0.3 + TREE_COST * step.n_iter_ * step.n_trees_per_iteration_
        if hasattr(step, "tree_"):
            return 0.08 if step.tree_.max_depth > 8 else TREE_COST
        if name.startswith("MLP"):
            return 0.2 + 1e-4 * sum(layer.size for layer in step.coefs_)
        if hasattr(step, "support_vectors_"):
            vectors, columns = step.support_vectors_.shape
            return vectors * (0.02 + 5e-4 * min(columns, 200))
        for stored in ("_fit_X", "X_train_", "X_fit_"):  # neighbours, Gaussian processes, kernel methods
            if hasattr(step, stored):
                rows, columns = getattr(step, stored).shape
                return 3 + rows * (0.002 + 5e-5 * min(columns, 200))
        if name.endswith("Encoder"):
            return 0.15 * step.n_features_in_
        return 0.1 + sum(map(step_cost, _members(step)))


ADAPTER = ScikitLearn()


def _unusualness(detector: Any, rows: Table) -> np.ndarray:
    """Scores that are above 0 for the rows that it calls outliers; its own are below."""
    return -detector.decision_function(rows)


def _family(model: Any) -> str:
    family = stock_name(model).removesuffix("Classifier").removesuffix("Regressor")
    if family == "Bagging" and _family(model.estimators_[0]) in ("DecisionTree", "ExtraTree"):
        # A tree that splits on categories numbers them in its own way.
        if getattr(model.estimators_[0], "is_categorical_", None) is not None:
            return family
        return "BaggedTrees"
    return family


def _members(step: Any) -> list[Any]:
    """The fitted models inside a composite one."""
    for attribute in ("steps", "transformers_", "transformer_list"):
        if hasattr(step, attribute):
            return [entry[1] for entry in getattr(step, attribute)]
    if hasattr(step, "calibrated_classifiers_"):
        return [member.estimator for member in step.calibrated_classifiers_]
    if hasattr(step, "estimators_"):
        members = step.estimators_
        return list(members.ravel() if isinstance(members, np.ndarray) else members)
    inner = ("best_estimator_", "regressor_", "estimator_")
    return [getattr(step, attribute) for attribute in inner if hasattr(step, attribute)][:1]
