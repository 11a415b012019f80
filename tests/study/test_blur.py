"""A reader who has the report's coefficients tries to work out the cases' values."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor

import reportgen
from reportgen.rounding import round_range

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(50, 10, (800, 9)), columns=list("abcdefghi")).assign(flag=rng.integers(2, size=800))
TOTAL = (X - X.mean()) @ np.array([0.1, 0.08, 0.07, 0.05, 0.04, 0.03, 0.02, 0.01, 0.01, 2])
NOISY = (TOTAL + rng.logistic(size=800)).rename("y")
SUITE = {"shap": {"cases": 12}, "reasons": {}}


def both_forms(tmp_path, model, X, y, **settings):
    report = reportgen.run(model, X, y, suite=SUITE, **settings)
    report.save(tmp_path, "html")
    assert not report.errored
    return report, reportgen.load(tmp_path)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (LinearRegression(), NOISY),
        (LogisticRegression(max_iter=1000), NOISY > 0),
        (PoissonRegressor(solver="newton-cholesky"), np.exp(NOISY / 5)),
    ],
)
def test_a_linear_models_effects_narrow_no_value_below_a_fifth_of_its_spread(tmp_path, model, y):
    report, saved = both_forms(tmp_path, model.fit(X, y), X, y)
    slopes = pd.Series(np.abs(model.coef_).ravel(), X.columns)
    for name, low, value, high in [
        ("shap.steps", "least", "value", "most"),
        ("shap.values", "least", "value", "most"),
        ("reasons.principal", "low", "effect", "high"),
    ]:
        true, lines = report.table(name).query("shown"), saved.table(name)
        numbers = lines["feature"].isin(list("abcdefghi")).to_numpy()
        true, lines = true[numbers], lines[numbers]
        assert len(lines) > 30
        assert ((lines[high] - lines[low]) / lines["feature"].map(slopes)).min() > 2
        assert (lines[low].to_numpy() <= true[value].to_numpy()).all()
        assert (lines[high].to_numpy() >= true[value].to_numpy()).all()
        assert np.isclose(lines[value], true[value], rtol=0.005).mean() < 0.2


def test_the_saved_waterfall_reaches_the_prediction_and_keeps_what_gives_nothing_away(tmp_path):
    model = LinearRegression().fit(X, NOISY)
    report, saved = both_forms(tmp_path, model, X, NOISY)
    steps = saved.table("shap.steps")
    totals = steps.groupby("row")["value"].sum() + saved.table("shap.baseline")["value"].item()
    assert totals.to_numpy() == pytest.approx(model.predict(X.loc[totals.index]), abs=0.02)
    flags = steps["feature"] == "flag"
    assert flags.any()
    assert steps.loc[flags, "least"].tolist() == report.table("shap.steps").loc[flags, "value"].tolist()
    assert "least" not in saved.table("cases.list")
    assert "a range that holds it is shown" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("as_function", [False, True])
def test_a_prediction_that_rests_on_one_number_is_a_range_too(tmp_path, as_function):
    few, y = X[["a", "flag"]], NOISY > 0
    fitted = LogisticRegression().fit(few, y)
    model = (lambda rows: fitted.predict_proba(rows)[:, 1]) if as_function else fitted
    report, saved = both_forms(tmp_path, model, few, y)
    for name in "cases.list", "reasons.flips":
        true, lines = report.table(name)["prediction"], saved.table(name)
        assert true.between(lines["least"], lines["most"]).all()
        least, most = (np.log(lines[end] / (1 - lines[end])) for end in ("least", "most"))
        assert ((most - least) / fitted.coef_[0, 0]).min() > 2
    first = report.table("cases.list")["prediction"][0]
    assert f"is <strong>{first:.1%}" not in (tmp_path / "report.html").read_text()
    assert "% to " in (tmp_path / "report.html").read_text()
    ends = saved.table("shap.steps").groupby("row")["end"].last()
    assert np.isclose(ends, report.table("shap.steps").groupby("row")["end"].last(), rtol=0.005).mean() < 0.3


@pytest.mark.parametrize(
    ("model", "privacy"),
    [
        (RandomForestRegressor(10, random_state=0).fit(X, NOISY), "bands"),
        (lambda rows: (rows["a"] - 50) * (rows["b"] - 50), "bands"),
        (LinearRegression().fit(X, NOISY), "exact"),
    ],
)
def test_numbers_that_tell_no_value_are_saved_as_they_are(tmp_path, model, privacy):
    report, saved = both_forms(tmp_path, model, X, NOISY, privacy=privacy)
    assert "least" not in saved.table("shap.steps")
    assert saved.table("shap.steps")["value"].tolist() == pytest.approx(report.table("shap.steps")["value"], rel=0.005)


@settings(derandomize=True, max_examples=200)
@given(st.floats(-1e4, 1e4), st.floats(1e-3, 1e4))
def test_a_round_range_holds_its_value_and_is_wide_enough(value, width):
    low, high = round_range(value, width)
    assert low - 1e-9 <= value <= high + 1e-9
    assert width * (1 - 1e-6) <= high - low <= 2.5 * width * (1 + 1e-6)
