import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor

import reportgen
from tests.loans import amounts, fitted, grades, loans


def uniform(rows, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).uniform(-1, 1, (rows, 3)), columns=list("abc"))


def product(rows):
    return rows["a"] + rows["b"] + 2 * rows["a"] * rows["b"] + rows["c"]


def run(model, X, suite=("interactions",), **more):
    return reportgen.run(model, X, X["c"].rename("y"), task="regression", suite=suite, **more)


def test_h_equals_brute_force_with_weights():
    X, weight = uniform(25), np.random.default_rng(1).integers(1, 5, 25)

    def model(rows):
        return np.sin(3 * rows["a"] * rows["b"]) + rows["b"] * rows["c"] ** 2

    def dependence(*names):
        means = np.array([np.average(model(X.assign(**X.loc[i, list(names)])), weights=weight) for i in X.index])
        return means - np.average(means, weights=weight)

    for line in run(model, X, sample_weight=weight).table("interactions.pairs").itertuples():
        joint = dependence(line.feature, line.other_feature)
        excess = weight @ (joint - dependence(line.feature) - dependence(line.other_feature)) ** 2
        assert line.h2 == pytest.approx(excess / (weight @ joint**2), abs=1e-12)
        assert line.strength == pytest.approx(np.sqrt(excess / weight.sum()), abs=1e-12)


@pytest.mark.parametrize(
    ("estimator", "target"),
    [
        (LinearRegression(), amounts),
        (PoissonRegressor(), amounts),
        (LogisticRegression(), grades),
        (LogisticRegression(C=1e6), lambda X: X["age"].gt(40).rename("old")),
        (HistGradientBoostingClassifier(max_depth=1, max_iter=30), grades),
        (HistGradientBoostingClassifier(max_depth=1, max_iter=30), lambda X: grades(X) == 2),
    ],
)
def test_a_model_that_adds_up_has_no_interactions(estimator, target):
    X, _ = loans()
    report = reportgen.run(fitted(X, target(X), estimator), X, target(X), suite=["interactions", "partial_dependence"])
    assert (report.table("interactions.pairs")[["h2", "h2_high", "strength"]] == 0).all(axis=None)
    assert "partial_dependence.pairs" not in report.tables


@pytest.mark.slow
def test_intervals_cover_the_true_values():
    # Var(2ab) = 4/9, and the joint effect adds Var(a) + Var(b) = 2/3.
    lines = [run(product, uniform(120, seed), seed=seed).table("interactions.pairs").iloc[0] for seed in range(150)]
    table = pd.DataFrame(lines)
    h2 = ((table["h2_low"] <= 0.4) & (table["h2_high"] >= 0.4)).mean()
    strength = ((table["low"] <= 2 / 3) & (table["high"] >= 2 / 3)).mean()
    print("coverage", h2, strength)
    assert 0.92 <= h2 <= 0.98
    assert 0.92 <= strength <= 0.98


@pytest.mark.parametrize(
    ("suite", "drawn"),
    [
        ({"interactions": None, "partial_dependence": None}, [{"a", "b"}]),
        ({"interactions": None, "partial_dependence": {"pairs": [["a", "c"]]}}, [{"a", "c"}]),
        ({"interactions": None, "partial_dependence": {"pairs": []}}, []),
        ({"partial_dependence": None}, []),
    ],
)
def test_partial_dependence_draws_the_leading_pair_unless_told_otherwise(suite, drawn):
    tables = run(product, uniform(200), suite).results["partial_dependence"].tables
    pairs = tables["surfaces"][["feature", "other_feature"]].to_numpy() if "surfaces" in tables else []
    assert [set(pair) for pair in pairs] == drawn
