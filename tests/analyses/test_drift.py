import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency
from sklearn.metrics import roc_auc_score

import reportgen
from tests.loans import fitted, loans

X, y = loans(1500)
TRAIN = loans(1500, seed=1)
MODEL = fitted(*TRAIN)


def run(X=X, y=y, suite=("drift",), **settings):
    return reportgen.run(MODEL, X, y, suite=list(suite), **settings)


def line(report, feature):
    return report.table("drift.features").set_index("feature").loc[feature]


def findings(report):
    return {finding.code: finding.values for finding in report.findings}


def test_psi_and_its_test_match_the_textbook():
    counts = np.array([rows["job"].value_counts().sort_index() for rows in (TRAIN[0], X)])
    before, after = counts / counts.sum(axis=1, keepdims=True)
    job = line(run(train=TRAIN), "job")
    assert job["psi"] == pytest.approx(((after - before) * np.log(after / before)).sum())
    assert job["p_value"] == pytest.approx(chi2_contingency(counts).pvalue)


def test_whole_weights_give_the_psi_of_repeated_rows():
    weight = np.where(X["age"] > 50, 3, 1)
    repeated = X.index.repeat(weight)
    weighted = line(run(train=TRAIN, sample_weight=weight), "age")["psi"]
    assert weighted == pytest.approx(line(run(X.loc[repeated], y[repeated], train=TRAIN), "age")["psi"])
    assert weighted > 0.1


@pytest.mark.parametrize(
    ("feature", "value", "band"), [("income", np.nan, "(missing)"), ("job", "astronaut", "(other)")]
)
def test_new_gaps_and_new_categories_in_current_rows_are_drift(feature, value, band):
    current = loans(1000, seed=2)[0]
    current.loc[:300, feature] = value
    found = findings(run(train=TRAIN, current=current))["drift"]
    assert (found["feature"], found["band"], found["count"]) == (feature, band, 1)


def test_shifted_predictions_are_found_and_the_shift_is_set_beside_importance():
    report = run(current=X.assign(income=X["income"] * 0.7), suite=["drift", "permutation_importance"])
    assert "score_drift" not in findings(report)
    assert findings(report)["drift"]["predictions"]
    assert report.table("drift.score")["mean_before"][0] == pytest.approx(MODEL.predict_proba(X)[:, 1].mean())
    assert line(report, "income")["importance"] == report.table("permutation_importance.scores")["share"][0]


def test_a_few_rows_give_a_large_psi_but_no_finding():
    report = run(X[:25], y[:25], train=TRAIN)
    assert report.table("drift.features")["psi"].max() > 0.25
    assert not report.findings


def test_metrics_are_followed_by_month_and_a_decline_is_found():
    dates = pd.Series(pd.date_range("2024-01-01", "2024-12-31", periods=len(X), tz="Asia/Tokyo"), name="day")
    spoilt = y.where(dates.dt.month < 8, y.sample(frac=1, random_state=0).to_numpy())
    report = run(y=spoilt, date=dates)
    areas = report.table("drift.periods").query("metric == 'roc_auc'").set_index("start")
    march = dates.dt.month == 3
    assert len(areas) == 12
    assert areas["value"]["2024-03-01"] == pytest.approx(roc_auc_score(y[march], MODEL.predict_proba(X[march])[:, 1]))
    assert list(findings(report)) == ["decline"]
    assert not run(date=dates).findings
