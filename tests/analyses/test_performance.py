import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import reportgen
from tests.loans import amounts, fitted, loans

X, y = loans()
MODEL = fitted(X, y)


def run(model=MODEL, X=X, y=y, **settings):
    return reportgen.run(model, X, y, suite=["performance"], **settings)


def metric(report, name, column="value"):
    return report.table("performance.metrics").set_index("metric").loc[name, column]


def test_the_positive_class_and_threshold_hold_throughout():
    report = run(positive_class="bad", threshold=0.3)
    called = MODEL.predict_proba(X)[:, 0] >= 0.3
    assert metric(report, "recall") == pytest.approx(sk.recall_score(y == "bad", called))
    confusion = report.table("performance.confusion").set_index(["actual", "predicted"])["rows"]
    assert confusion["good", "bad"] == ((y == "good") & called).sum()
    assert confusion.sum() == len(X)


@pytest.mark.parametrize("positive", ["bad", "good"])
def test_a_tie_at_even_odds_goes_as_the_models_own_predict_does(positive):
    model = fitted(X, y, KNeighborsClassifier(2))
    assert (model.predict_proba(X) == 0.5).any()
    assert metric(run(model, positive_class=positive), "accuracy") == pytest.approx(model.score(X, y))


def test_no_skill_is_what_a_dummy_scores():
    dummy, report = DummyClassifier().fit(X, y), run()
    assert metric(report, "accuracy", "no_skill") == pytest.approx(dummy.score(X, y))
    assert metric(report, "log_loss", "no_skill") == pytest.approx(sk.log_loss(y, dummy.predict_proba(X)))
    assert metric(report, "roc_auc", "no_skill") == pytest.approx(0.5)


def test_the_roc_curve_encloses_the_area_reported():
    report = run()
    curve = report.table("performance.curves")
    area = np.trapezoid(curve["recall"], curve["false_positive_rate"])
    assert area == pytest.approx(metric(report, "roc_auc"), abs=0.003)


def test_integer_weights_give_what_repeated_rows_give():
    weight = np.random.default_rng(0).integers(0, 4, len(X))
    repeated = X.index.repeat(weight)
    weighted, plain = run(sample_weight=weight), run(X=X.loc[repeated], y=y.loc[repeated])
    for column in "value", "no_skill":
        pd.testing.assert_series_equal(*(report.table("performance.metrics")[column] for report in (weighted, plain)))


def test_scores_are_not_taken_for_probabilities():
    report = run(fitted(X, y, SVC()))
    assert report.task.unit == "score"
    assert not {"log_loss", "brier"} & set(report.table("performance.metrics")["metric"])


def test_residual_bands_cover_every_row_and_average_to_the_bias():
    report = run(fitted(X, amounts(X) + 100, LinearRegression()), y=amounts(X))
    bands = report.table("performance.residuals")
    assert bands["rows"].sum() == len(X)
    assert np.average(bands["mean"], weights=bands["rows"]) == pytest.approx(100)


def test_a_tree_that_learns_noise_is_called_overfitted():
    X_test, y_test = loans(seed=1)
    report = run(fitted(X, y, DecisionTreeClassifier(random_state=0)), X_test, y_test, train=(X, y))
    assert metric(report, "roc_auc", "train") == 1
    assert "overfitting" in [finding.code for finding in report.findings]
    assert "overfitting" not in [finding.code for finding in run(MODEL, X_test, y_test, train=(X, y)).findings]
