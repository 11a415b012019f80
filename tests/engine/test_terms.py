"""CatBoost's categories and Explainable Boosting Machines, against the models themselves and brute force."""

import numpy as np
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

from reportgen.models.libraries import adapter_for
from tests.engine.support import assert_exact_shapley, assert_predicts_as_the_model, opened, outcome, table

pytestmark = pytest.mark.filterwarnings("ignore")

QUIET = {"iterations": 25, "depth": 4, "verbose": 0, "allow_writing_files": False, "thread_count": 1}
JOINT = {"max_ctr_complexity": 4, "model_size_reg": 0}
CATBOOST = {
    "single statistics": ("binary", {}),
    "uneven trees": ("regression", {"grow_policy": "Lossguide", "max_leaves": 8}),
    "combinations": ("binary", JOINT),
    "combinations for classes": ("multiclass", JOINT | {"nan_mode": "Max"}),
    "other statistics": (
        "regression",
        JOINT | {"combinations_ctr": ["Buckets:TargetBorderCount=3", "BinarizedTargetMeanValue", "Counter"]},
    ),
}


@pytest.mark.parametrize("name", CATBOOST)
def test_catboost_with_categories_is_explained_exactly(name):
    kind, options = CATBOOST[name]
    X = table(rows=400, kinds="snsnn", missing=True).fillna({"s2": "none"})
    X["n3"] = np.where(X["n3"] > 0, "yes", "no")
    X["code"] = np.arange(len(X)) % 23
    y = outcome(X.assign(both=((X["s0"] < X["s2"]) ^ (X["n3"] == "yes") ^ (X["n1"] > 0)) * 6.0), kind)
    kind_of = CatBoostRegressor if kind == "regression" else CatBoostClassifier
    estimator = kind_of(cat_features=["s0", "s2", "n3", "code"], **QUIET | options).fit(X, y)
    X.loc[::9, "s0"] = "never met"
    model, rows, engine = opened(estimator, X, y, positive_class=0 if kind == "binary" else None)
    assert (engine.info.name, engine.info.reason, engine.exact) == ("tree", "", True)
    if "max_ctr_complexity" in options:
        assert adapter_for(estimator).terms(estimator).joints
    assert_predicts_as_the_model(engine, model, rows)
    assert_exact_shapley(engine, model, rows)


BRIEF = {"outer_bags": 1, "max_rounds": 15, "smoothing_rounds": 0, "interaction_smoothing_rounds": 0, "n_jobs": 1}
MACHINES = {
    "binary": (ExplainableBoostingClassifier(interactions=3, **BRIEF), "log_odds"),
    "multiclass": (ExplainableBoostingClassifier(interactions=0, **BRIEF), "log_odds"),
    "count": (
        ExplainableBoostingRegressor(interactions=[(0, 1), (1, 2, 3)], objective="gamma_deviance", **BRIEF),
        "log",
    ),
}


@pytest.mark.parametrize("kind", MACHINES)
def test_a_boosting_machine_is_explained_exactly_and_gives_its_shape_functions(kind):
    estimator, scale = MACHINES[kind]
    X = table(kinds="nsin", missing=True)
    y = outcome(X, kind)
    estimator.fit(X, y)
    X.loc[::9, "s1"] = "never met"
    model, rows, engine = opened(estimator, X, y)
    assert (engine.info.name, engine.exact, engine.scale) == ("tree", True, scale)
    assert_predicts_as_the_model(engine, model, rows)
    assert_exact_shapley(engine, model, rows)
    scores = np.stack([score(X) for _, score in adapter_for(estimator).shape_functions(estimator)], axis=1)
    np.testing.assert_array_equal(scores.squeeze(), estimator.eval_terms(X))
