"""Models made of exact ones are exact where they add up, and keep the fast predictions where they do not."""

import numpy as np
import pytest
from lightgbm import LGBMRegressor
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PowerTransformer, StandardScaler
from sklearn.svm import SVR, LinearSVC
from xgboost import XGBClassifier, XGBRegressor

import reportgen
from tests.engine.support import (
    assert_exact_shapley,
    assert_predicts_as_the_model,
    assert_sampled_shapley,
    brute_shapley,
    encoded,
    opened,
    outcome,
    table,
)

pytestmark = pytest.mark.filterwarnings("ignore")

FEW = {"n_estimators": 4, "random_state": 0}
BOOSTED = ensemble.HistGradientBoostingRegressor(max_iter=6)
BOOSTED_CLASSES = ensemble.HistGradientBoostingClassifier(max_iter=6)
FORESTS = [("a", ensemble.RandomForestClassifier(**FEW)), ("b", ensemble.ExtraTreesClassifier(max_depth=4, **FEW))]
REGRESSORS = [
    ("a", BOOSTED),
    ("b", make_pipeline(FunctionTransformer(lambda X: X.clip(-1, 1)), Ridge())),
    ("c", LGBMRegressor(verbose=-1, **FEW)),
]


def on(func, inverse, inner=BOOSTED):
    return TransformedTargetRegressor(inner, func=func, inverse_func=inverse, check_inverse=False)


def calibrated(inner, method, **options):
    return CalibratedClassifierCV(inner, method=method, **{"cv": 2, "ensemble": False} | options)


SUMS = {
    "log": (on(np.log, np.exp), "count", "log"),
    "log10": (on(np.log10, lambda t: 10**t, Ridge()), "count", "log"),
    "log of xgboost": (on(np.log, np.exp, XGBRegressor(**FEW)), "count", "log"),
    "log1p": (on(np.log1p, np.expm1), "count", "log1p"),
    "standardised": (TransformedTargetRegressor(BOOSTED, transformer=StandardScaler()), "regression", "target"),
    "sigmoid": (calibrated(BOOSTED_CLASSES, "sigmoid"), "binary", "log_odds"),
    "sigmoid of scores": (calibrated(LinearSVC(), "sigmoid"), "binary", "log_odds"),
    "sigmoid of a forest": (calibrated(FORESTS[0][1], "sigmoid"), "binary", "log_odds"),
    "temperature": (calibrated(BOOSTED_CLASSES, "temperature"), "multiclass", "log_odds"),
    "votes": (ensemble.VotingRegressor([*REGRESSORS, ("d", "drop")], weights=[3, 1, 2, 5]), "regression", "target"),
    "soft votes": (ensemble.VotingClassifier(FORESTS, voting="soft"), "multiclass", "probability"),
    "stack": (ensemble.StackingRegressor(REGRESSORS, cv=2), "regression", "target"),
    "logistic stack": (ensemble.StackingClassifier(FORESTS, cv=2), "binary", "log_odds"),
    "softmax stack": (ensemble.StackingClassifier(FORESTS, cv=2), "multiclass", "log_odds"),
    "bagged trees": (
        ensemble.BaggingClassifier(max_features=0.6, bootstrap_features=True, **FEW),
        "multiclass",
        "probability",
    ),
    "bagged lines": (ensemble.BaggingRegressor(Ridge(), max_features=0.6, **FEW), "regression", "target"),
    "log of votes": (on(np.log, np.exp, ensemble.VotingRegressor(REGRESSORS)), "count", "log"),
}


def fitted(estimator, kind):
    X = table(kinds="nsin", missing=True)
    y = outcome(X, kind)
    estimator = encoded(X, estimator).fit(X, y)
    return opened(estimator, X, y, positive_class=0 if kind == "binary" else None)


@pytest.mark.parametrize("name", SUMS)
def test_an_ensemble_that_adds_up_is_explained_exactly(name):
    estimator, kind, scale = SUMS[name]
    model, rows, engine = fitted(estimator, kind)
    within = 1e-5 if "xgboost" in name else 1e-8
    assert (engine.info.reason, engine.exact, engine.scale) == ("", True, scale)
    assert_predicts_as_the_model(engine, model, rows, within=within)
    assert_exact_shapley(engine, model, rows, within=within)


LINKS = {
    "sqrt": (on(np.sqrt, np.square), "count", 1),
    "reciprocal": (on(np.reciprocal, np.reciprocal), "count", -1),
    "PowerTransformer": (TransformedTargetRegressor(BOOSTED, transformer=PowerTransformer("box-cox")), "count", 1),
    "isotonic": (calibrated(BOOSTED_CLASSES, "isotonic"), "binary", -1),
    "sigmoid": (calibrated(XGBClassifier(**FEW), "sigmoid"), "binary", -1),
}


@pytest.mark.parametrize("name", LINKS)
def test_a_monotone_link_is_named_and_explained_on_the_inner_scale(name):
    estimator, kind, sign = LINKS[name]
    model, rows, engine = fitted(estimator, kind)
    assert (engine.info.link, engine.scale) == (name, "uncalibrated" if kind == "binary" else "transformed")
    assert_predicts_as_the_model(engine, model, rows, within=1e-5)

    def inner(rows):
        table = model.estimator[0].transform(rows)
        if kind == "count":
            return sign * estimator.regressor_.predict(table)
        chance = estimator.calibrated_classifiers_[0].estimator.predict_proba(table)
        return sign * np.log(chance[:, 1] / chance[:, 0])

    found = engine.shapley(rows[:5], rows[5:12], np.ones(7), rng=np.random.default_rng(0))
    expected = brute_shapley(inner, rows[:5], rows[5:12], np.ones(7))
    np.testing.assert_allclose(found.values, expected, atol=1e-5 * np.abs(expected).max())


NO_SUMS = {
    "folds": (calibrated(BOOSTED_CLASSES, "sigmoid", ensemble=True), "binary"),
    "classes calibrated apart": (calibrated(BOOSTED_CLASSES, "isotonic"), "multiclass"),
    "votes of log-odds": (
        ensemble.VotingClassifier([("a", BOOSTED_CLASSES), ("b", LogisticRegression())], voting="soft"),
        "binary",
    ),
    "trees on top": (ensemble.StackingRegressor(REGRESSORS[:2], BOOSTED, cv=2), "regression"),
    "two links": (on(np.log, np.exp, PoissonRegressor()), "count"),
    "a link that turns": (on(lambda y: y - 101, np.abs), "regression"),
}


@pytest.mark.parametrize("name", NO_SUMS)
def test_an_ensemble_that_does_not_add_up_is_sampled(name):
    model, rows, engine = fitted(*NO_SUMS[name])
    assert (engine.info.reason, engine.exact, engine.scale) == ("not_additive", False, model.task.unit)
    assert_predicts_as_the_model(engine, model, rows)
    assert_sampled_shapley(engine, model, rows)


def test_a_member_that_no_engine_reads_is_named():
    info = fitted(ensemble.VotingRegressor([("a", Ridge()), ("b", SVR())]), "regression")[2].info
    assert (info.name, info.reason, info.detail) == ("general", "unknown_model", "SVR")


def test_the_page_names_the_link_and_flat_steps_make_no_interactions(tmp_path):
    X = table(kinds="nnn")
    y = outcome(X, "binary")
    stumps = ensemble.HistGradientBoostingClassifier(max_iter=30, max_depth=1)
    report = reportgen.run(
        calibrated(stumps, "isotonic").fit(X, y), X, y, suite=dict.fromkeys(["shap", "interactions", "reasons"])
    )
    assert not report.errored
    assert report.table("interactions.pairs")["strength"].max() == 0
    report.save(tmp_path, formats=["html"])
    assert "calibration (isotonic)" in next(tmp_path.glob("*.html")).read_text()
