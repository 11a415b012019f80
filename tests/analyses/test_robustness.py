import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from xgboost import XGBClassifier

import reportgen
from tests.loans import fitted, loans


def normal(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.normal(size=rows), "b": rng.normal(size=rows)})
    return X, pd.Series(X["a"] + rng.normal(size=rows) > 0, name="y").astype(int)


def logistic(rows):
    return 1 / (1 + np.exp(-rows["a"].fillna(0)))


def trials(model, X, y, weight=None, **options):
    return reportgen.run(model, X, y, sample_weight=weight, suite={"robustness": options}).table("robustness.trials")


@pytest.mark.parametrize(
    "estimator",
    [
        RandomForestClassifier(10, random_state=0),
        HistGradientBoostingClassifier(max_iter=20),
        XGBClassifier(n_estimators=20, n_jobs=1),
        LGBMClassifier(n_estimators=20, n_jobs=1, verbose=-1),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
@pytest.mark.parametrize("feature", ["income", "age"])
def test_blanking_a_feature_gives_what_the_model_itself_gives(estimator, feature):
    X, status = loans()
    X, y, weight = X.drop(columns="job"), (status == "bad").astype(int), 1 + np.arange(len(X)) % 3
    model = estimator.fit(X, y)
    before, after = (model.predict_proba(rows)[:, 1] for rows in (X, X.assign(**{feature: np.nan})))
    line = trials(model, X, y, weight, features=feature).iloc[-1]
    assert line["moved"] == pytest.approx(np.average((before > 0.5) != (after > 0.5), weights=weight))
    assert line["value"] == pytest.approx(roc_auc_score(y, after, sample_weight=weight), abs=1e-4)


@pytest.mark.parametrize("estimator", [LogisticRegression(), GradientBoostingClassifier(n_estimators=5)], ids=str)
def test_refusing_missing_values_is_a_result(estimator, tmp_path):
    X, y = normal(200)
    report = reportgen.run(estimator.fit(X, y), X, y, suite=["robustness"])
    assert report.results["robustness"].facts["refused"] == ["a", "b"]
    assert set(report.table("robustness.trials")["kind"]) == {"noise"}
    assert "refuses missing values" in report.save(tmp_path, "html")[0].read_text()


@pytest.mark.slow
def test_intervals_cover_the_true_effect_of_noise():
    # Noise of size s changes the sign of a normal number with probability arctan(s) / π, and AUC follows from
    # the correlation r between score and hidden outcome as 1/2 + 2 arcsin(r / √2) / π.
    flips, change = np.arctan(0.3) / np.pi, 2 * (np.arcsin(0.5 / np.sqrt(1.09)) - np.arcsin(0.5)) / np.pi
    lines = [
        reportgen.run(logistic, *normal(500, seed), seed=seed, suite={"robustness": {"noise": 0.3, "features": []}})
        .table("robustness.trials")
        .iloc[0]
        for seed in range(150)
    ]
    table = pd.DataFrame(lines)
    moved = ((table["low"] <= flips) & (flips <= table["high"])).mean()
    changed = ((table["change_low"] <= change) & (change <= table["change_high"])).mean()
    print("coverage", moved, changed)
    assert 0.92 <= moved <= 0.98
    assert 0.92 <= changed <= 0.98


def test_noise_keeps_whole_numbers_whole_and_in_range_and_flags_as_they_are():
    X, y = normal(300)
    X = X.assign(count=np.arange(300) % 20, flag=np.arange(300) % 2)

    def strict(rows):
        possible = rows["count"].fillna(0).isin(range(20))
        return np.where(possible & (rows["flag"] != 0), 0.9, 0.1)

    assert trials(strict, X, y, noise=3).iloc[0]["moved"] == 0


def test_only_a_jagged_model_is_called_sensitive():
    X, y = normal(1000)
    for smooth, jagged, target in [
        (logistic, lambda rows: 0.5 + np.sin(40 * rows["a"].fillna(0)) / 3, y),
        (lambda rows: 3 * rows["a"], lambda rows: 3 * np.sin(40 * rows["a"]), X["b"].rename("y")),
    ]:
        quiet, noted = (reportgen.run(model, X, target, suite=["robustness"]) for model in (smooth, jagged))
        assert quiet.passed
        assert not quiet.findings
        assert [finding.code for finding in noted.findings] == ["sensitive_to_noise"]


def test_a_regression_counts_how_far_predictions_move():
    X, _ = loans()
    y = 2.0 * X["age"].rename("y")
    model = fitted(X, y, RandomForestRegressor(5, random_state=0))
    moved = np.abs(model.predict(X) - model.predict(X.assign(age=np.nan))).mean()
    assert trials(model, X, y, features="age").iloc[-1]["moved"] == pytest.approx(moved)


@pytest.mark.parametrize("dtype", ["date32[pyarrow]", "timestamp[us, tz=Europe/Paris][pyarrow]", "Sparse[int]"])
def test_no_analysis_errs_on_a_column_of_an_uncommon_type(dtype):
    X, y = normal(80)
    days = pd.Series(pd.date_range("2024-01-01", periods=80, tz="Europe/Paris"))
    X["c"] = {"date": days.dt.date, "time": days, "Spar": days.dt.day}[dtype[:4]].astype(dtype)
    suite = {"defaults": True, "shap": {"rows": 5, "background": 5}, "lime": {"samples": 100}}
    assert reportgen.run(lambda rows: 1 / (1 + np.exp(-rows.a)), X, y, groups=["c"], suite=suite).errored == []
