import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.calibration import calibration_curve
from sklearn.svm import LinearSVC

import reportgen
from reportgen.stats.bins import equal_bins
from tests.loans import fitted, grades, loans

X, y = loans(2000)
MODEL = fitted(X, y)


def run(model=MODEL, y=y, **settings):
    return reportgen.run(model, X, y, **{"suite": ["calibration"]} | settings)


def metric(report, name):
    return report.table("calibration.metrics").set_index("metric").loc[name]


def test_the_curve_and_error_match_scikit_learns():
    chances = MODEL.predict_proba(X)[:, 0]
    observed, predicted = calibration_curve(y == "bad", chances, n_bins=10, strategy="quantile")
    report = run(positive_class="bad")
    curve = report.table("calibration.curve")
    assert curve["observed"].to_numpy() == pytest.approx(observed)
    assert curve["predicted"].to_numpy() == pytest.approx(predicted)
    assert metric(report, "calibration_error")["value"] == pytest.approx(np.abs(observed - predicted).mean())


def test_a_sound_models_interval_reaches_zero_and_a_distorted_ones_does_not():
    assert metric(run(), "calibration_error")["low"] == 0
    distorted = run(lambda rows: MODEL.predict_proba(rows)[:, 1] ** 2, (y == "good").astype(int))
    assert [finding.code for finding in distorted.findings] == ["miscalibrated"]


def test_with_several_classes_the_chosen_class_is_judged():
    model = fitted(X.drop(columns="noise"), grades(X))
    bias = model.predict_proba(X).max(axis=1).mean() - model.score(X, grades(X))
    assert metric(run(model, grades(X)), "calibration_bias")["value"] == pytest.approx(bias)


def test_scores_are_skipped_with_the_reason():
    result = run(fitted(X, y, LinearSVC())).results["calibration"]
    assert (result.status, result.reason) == ("skipped", "no_probabilities")


def test_the_brier_score_is_the_one_that_performance_prints():
    report = run(suite=["performance", "calibration"])
    printed = report.table("performance.metrics").set_index("metric")
    assert list(metric(report, "brier")) == list(printed.loc["brier", "value":"high"])


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.tuples(st.integers(0, 12), st.sampled_from([0.1, 1, 50])), min_size=5, max_size=80))
def test_bins_rise_keep_ties_together_and_are_never_small(rows):
    values, weight = np.array(sorted(rows), dtype=float).T
    bins = equal_bins(values, weight, 10, rows=5)
    assert set(np.diff(bins)) <= {0, 1}
    assert not np.diff(bins)[np.diff(values) == 0].any()
    assert np.bincount(bins).min() >= 5
