"""Partial dependence and ICE."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import partial_dependence
from sklearn.neural_network import MLPRegressor

import reportgen
from tests.loans import amounts, fitted, grades, loans

X, y = loans(300)
FLOATS = X.astype({"age": float})


def run(model, X=X, y=y, *, features, **settings):
    options = {"features": features, "rows": len(X)}
    return reportgen.run(model, X, y, suite={"partial_dependence": options, "ice": options}, **settings)


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
@pytest.mark.parametrize("feature", ["income", "age", "job"])
@pytest.mark.parametrize(
    ("target", "estimator"),
    [
        (y, None),
        (grades(X), RandomForestClassifier(5, random_state=0)),
        (amounts(X), MLPRegressor(hidden_layer_sizes=(8,), max_iter=20, random_state=0)),
    ],
    ids=["binary", "multiclass", "regression"],
)
def test_curves_equal_scikit_learns_brute_method(target, estimator, feature):
    model = fitted(X, target, estimator)
    report = run(model, y=target, features=[feature])
    curves = report.table("partial_dependence.curves").dropna(subset="value")
    grid, outputs = list(dict.fromkeys(curves["value"])), curves["output"].nunique()
    theirs = partial_dependence(
        model, FLOATS, [feature], custom_values={feature: np.array(grid)}, kind="both", method="brute"
    )
    assert pytest.approx(theirs["average"]) == curves["mean"].to_numpy().reshape(len(grid), outputs).T
    ice = report.table("ice.curves").dropna(subset="value")["prediction"].to_numpy()
    assert ice.reshape(len(X), len(grid), outputs).transpose(2, 0, 1) == pytest.approx(theirs["individual"])


def test_missing_is_a_point_of_its_own_for_the_positive_class():
    model = fitted(X, y)
    curves = run(model, features=["income"], positive_class="bad").table("partial_dependence.curves")
    assert set(curves["output"]) == {"bad"}
    (missing,) = curves[curves["value"].isna()]["mean"]
    assert missing == pytest.approx(model.predict_proba(X.assign(income=np.nan))[:, 0].mean())


def test_centred_curves_start_at_zero_and_keep_their_shape():
    ice = run(fitted(X, y), features=["age"]).table("ice.curves")
    assert ice["centered"].to_numpy() == pytest.approx(
        ice["prediction"] - ice.groupby("row")["prediction"].transform("first")
    )


def test_a_pair_equals_scikit_learns():
    model = fitted(X, y, RandomForestClassifier(5, random_state=0))
    suite = {"partial_dependence": {"features": "age", "pairs": [["age", "job"]]}}
    pairs = reportgen.run(model, X, y, suite=suite).table("partial_dependence.pairs")
    for line in pairs.sample(8, random_state=0).itertuples():
        assert line.mean == pytest.approx(
            model.predict_proba(X.assign(age=line.value, job=line.other_value))[:, 1].mean()
        )


def test_a_group_weighted_100_to_1_sets_the_slope():
    data = pd.DataFrame({"x": np.tile(np.arange(10.0), 10), "sign": np.repeat([1, -1], 50)})
    weight = np.where(data["sign"] == 1, 100, 1)
    report = run(lambda rows: rows["x"] * rows["sign"], data, np.arange(100.0), features=["x"], sample_weight=weight)
    curves = report.table("partial_dependence.curves")
    assert curves["mean"].to_numpy() == pytest.approx(curves["value"].to_numpy(float) * 99 / 101)


def test_the_distribution_under_a_category_curve_adds_up():
    data = X.assign(job=X["job"].mask(X.index < 30))
    shares = run(fitted(data, y), data, features=["job"]).table("partial_dependence.distribution")
    assert shares["share"].sum() == pytest.approx(1)
    assert shares[shares["value"].isna()]["share"].item() == pytest.approx(0.1)


def test_a_saved_ice_line_is_too_rough_to_be_solved_for_the_rows_other_values():
    rows = pd.DataFrame({"a": np.arange(100) % 2, "income": np.random.default_rng(0).uniform(2e4, 9e4, 100)})
    lines = run(lambda rows: rows.a + rows.income, rows, rows.income.to_numpy(), features=["a"]).table("ice.lines")
    misses = np.abs(lines.query("value == 0")["plain"].to_numpy()[:, None] - rows["income"].to_numpy()).min(axis=1)
    assert np.median(misses) > 10
    assert misses.max() <= 50
