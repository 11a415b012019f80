from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import linear_model as linear
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingClassifier, RandomForestRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import SVC, SVR, LinearSVC
from xgboost import XGBClassifier, XGBRegressor

from reportgen.engine import choose_engine
from reportgen.models.libraries.sklearn import trees
from tests.engine.support import (
    assert_exact_shapley,
    assert_predicts_as_the_model,
    encoded,
    in_new_process,
    opened,
    outcome,
    table,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

LINEAR = {
    "ridge": (linear.Ridge(), "regression", "target"),
    "poisson": (linear.PoissonRegressor(), "count", "log"),
    "tweedie with no link": (linear.TweedieRegressor(power=0), "regression", "target"),
    "logistic": (linear.LogisticRegression(), "binary", "log_odds"),
    "softmax": (linear.LogisticRegression(fit_intercept=False), "multiclass", "log_odds"),
    "discriminant": (LinearDiscriminantAnalysis(), "multiclass", "log_odds"),
    "scores": (LinearSVC(), "binary", "score"),
    "scores of three classes": (linear.RidgeClassifier(), "multiclass", "score"),
}


@pytest.mark.parametrize("name", LINEAR)
@settings(max_examples=3, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 999), first_is_positive=st.booleans(), sparse=st.booleans())
def test_linear_models_are_explained_exactly_on_their_own_scale(name, seed, first_is_positive, sparse):
    final, kind, scale = LINEAR[name]
    X = table(seed, kinds="nsisnn", missing=True)
    y = outcome(X, kind)
    estimator = encoded(X, final, drop="first")
    estimator[0].sparse_threshold = int(sparse and name != "discriminant")
    positive = 0 if kind == "binary" and first_is_positive else None
    model, rows, engine = opened(estimator.fit(X, y), X, y, positive_class=positive)
    assert (engine.info.name, engine.exact) == ("linear", True)
    assert_predicts_as_the_model(engine, model, rows)
    assert assert_exact_shapley(engine, model, rows).scale == scale


class Capped(RandomForestRegressor):
    def predict(self, X):
        return np.minimum(super().predict(X), 1e9)


FEW = {"n_estimators": 4, "n_jobs": 1}
FALLBACKS = {
    "pca": (make_pipeline(PCA(2), linear.LogisticRegression()), "binary", "mixed_columns PCA log_odds"),
    "pca before trees": (
        make_pipeline(PCA(2), HistGradientBoostingClassifier(max_iter=4)),
        "multiclass",
        "mixed_columns PCA log_odds",
    ),
    "products": (
        make_pipeline(PolynomialFeatures(), linear.GammaRegressor()),
        "count",
        "mixed_columns PolynomialFeatures log",
    ),
    "kernel": (SVC(), "binary", "unknown_model SVC score"),
    "calibrated": (CalibratedClassifierCV(SVC()), "binary", "unknown_model SVC probability"),
    "own predict": (Capped(**FEW), "regression", "unknown_model Capped target"),
    "own start": (
        GradientBoostingRegressor(n_estimators=4, init=linear.Ridge()),
        "regression",
        "unsupported init target",
    ),
    "linear leaves": (
        LGBMRegressor(linear_tree=True, verbose=-1, **FEW),
        "regression",
        "unsupported linear_tree target",
    ),
    "one against all": (
        LGBMClassifier(objective="multiclassova", verbose=-1, **FEW),
        "multiclass",
        "unsupported objective score",
    ),
    "linear booster": (XGBRegressor(booster="gblinear", **FEW), "regression", "unsupported gblinear target"),
    "vector leaves": (
        XGBClassifier(multi_strategy="multi_output_tree", **FEW),
        "multiclass",
        "unsupported multi_strategy log_odds",
    ),
}


@pytest.mark.parametrize("name", FALLBACKS)
def test_other_models_get_the_general_engine_a_reason_and_their_own_scale(name):
    estimator, kind, expected = FALLBACKS[name]
    X = table(kinds="nnii")
    y = outcome(X, kind)
    model, rows, engine = opened(estimator.fit(X, y), X, y, positive_class=0 if kind == "binary" else None)
    within = 1e-5 if "XGB" in model.info.name else 1e-8
    assert_predicts_as_the_model(engine, model, rows, within=within)
    scale = assert_exact_shapley(engine, model, rows, within=within).scale
    assert f"{engine.info.name} {engine.info.reason} {engine.info.detail} {scale}" == f"general {expected}"


def test_log_odds_stay_exact_where_probabilities_round_to_one():
    X = table(kinds="nn")
    y = (X["n0"] > 0).astype(int).to_numpy()
    estimator = make_pipeline(PCA(2), linear.LogisticRegression(C=1e6)).fit(X, y)
    _, rows, engine = opened(estimator, X, y)
    found = engine.shapley(rows, rows.head(5), np.ones(5), rng=np.random.default_rng(0))
    assert estimator.decision_function(X).max() > 50
    np.testing.assert_allclose(found.baseline + found.values.sum(axis=(1, 2)), estimator.decision_function(X))


def test_a_tree_read_wrongly_for_one_rare_missing_value_is_caught(monkeypatch):
    X = table(rows=3000, kinds="nn")
    y = X["n1"].to_numpy().copy()
    X.loc[1234, "n1"] = np.nan
    read = trees._tree
    monkeypatch.setattr(trees, "_tree", lambda one: replace(read(one), missing_left=~read(one).missing_left))
    model, rows, engine = opened(RandomForestRegressor(3, max_depth=3, random_state=0).fit(X, y), X, y)
    assert (engine.info.name, engine.info.reason) == ("general", "mismatch")
    assert_predicts_as_the_model(engine, model, rows)


def test_trees_are_found_inside_a_search():
    X = table(kinds="nsis")
    y = outcome(X, "regression")
    search = GridSearchCV(encoded(X, RandomForestRegressor(3)), {"randomforestregressor__max_depth": [2, 3]}, cv=2)
    assert opened(search.fit(X, y), X, y)[2].info.name == "tree"


def test_row_cost_grows_with_the_work_in_a_prediction():
    X = table(rows=1500, kinds="nnii")
    y = outcome(X, "regression")
    costs = []
    for estimator in (linear.Ridge(), MLPRegressor(max_iter=1), RandomForestRegressor(30), SVR()):
        model, rows, _ = opened(estimator.fit(X, y), X, y)
        costs.append(choose_engine(model, rows, general=True).row_cost)
    assert costs == sorted(set(costs))


@pytest.mark.slow
def test_numba_is_imported_only_for_trees():
    script = """
import sys
from sklearn.linear_model import Ridge
from tests.engine.support import opened, table
X = table(kinds="nn")
print(opened(Ridge().fit(X, X["n0"]), X, X["n0"].to_numpy())[2].info.name, "numba" in sys.modules)
"""
    assert in_new_process(script) == "linear False"
