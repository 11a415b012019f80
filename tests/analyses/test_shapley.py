"""Shapley values are against the whole training data, and their errors say how far they may be from that."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.linear_model import LinearRegression

import reportgen
from reportgen.analyses.shap import explainer as shapley

rng = np.random.default_rng(0)
ALL = pd.DataFrame(rng.normal(size=(3200, 7)), columns=list("abcdefg")).assign(a=rng.lognormal(0, 0.5, 3200))
TRAIN, TEST = ALL[:3000], ALL[3000:].reset_index(drop=True)
WEIGHT = rng.integers(0, 4, 3000)


def products(rows):
    return rows["a"] * rows["b"] + 2 * rows["a"] + rows["c"] * rows["d"] + rows["e"] + rows["f"] / 2


def true_values(rows, train=TRAIN, weight=None):
    """Those of `products`, by hand."""

    def mean(values):
        return np.average(values, weights=weight)

    values = (rows - train.apply(mean)) * [2, 0, 0, 0, 1, 0.5, 0]
    for one, other in "ab", "ba", "cd", "dc":
        alone = rows[one] * mean(train[other]) - mean(train[one] * train[other])
        values[one] += (alone + (rows[one] - mean(train[one])) * rows[other]) / 2
    return values.to_numpy()


@pytest.fixture(scope="module")
def booster():
    return LGBMRegressor(n_estimators=15, num_leaves=12, learning_rate=0.3, verbose=-1).fit(TRAIN, products(TRAIN))


def run(model, *, seed=0, train=None, **options):
    suite = {"shap": {"cases": {"rows": [3, 7]}} | options}
    return reportgen.run(model, TEST, products(TEST), train=train or (TRAIN, products(TRAIN)), suite=suite, seed=seed)


def found(report):
    """The values and their errors, as (rows, features)."""
    return (report.table("shap.values")[name].to_numpy().reshape(len(TEST), -1) for name in ("value", "error"))


def page(report, folder):
    report.save(folder, "html")
    return " ".join((folder / "report.html").read_text().split())


def test_a_boosters_values_are_the_shap_packages_against_every_training_row(booster, tmp_path):
    import shap

    masker = shap.maskers.Independent(TRAIN, max_samples=len(TRAIN))
    expected = shap.TreeExplainer(booster, masker, feature_perturbation="interventional").shap_values(TEST[:10])
    report = run(booster, seed=5)
    values, errors = found(report)
    np.testing.assert_allclose(values[:10], expected, atol=1e-5)
    assert not errors.any()
    assert report.table("shap.baseline")["value"].item() == pytest.approx(booster.predict(TRAIN).mean())
    assert "over all 3,000 rows of the training data" in (text := page(report, tmp_path))
    assert "computed exactly" in text


def test_the_baseline_and_values_of_a_function_honour_the_training_weights():
    train = TRAIN.assign(y=products(TRAIN), w=WEIGHT)
    report = reportgen.run(
        products, TEST.assign(y=products(TEST), w=1), "y", train=train, sample_weight="w", suite=["shap"]
    )
    baseline, (values, errors) = report.table("shap.baseline")["value"].item(), found(report)
    assert baseline == pytest.approx(np.average(products(TRAIN), weights=WEIGHT))
    np.testing.assert_allclose(baseline + values.sum(axis=1), products(TEST))
    assert not values[:, -1].any()
    misses = np.abs(values - true_values(TEST, weight=WEIGHT))[:, :-1]
    assert 0.92 < (misses <= 1.96 * errors[:, :-1]).mean() < 0.99
    facts = report.results["shap"].facts
    assert not facts["exact"] and not facts["cases_exact"]
    assert facts["cases_error"] < 0.03 < facts["relative_error"] < 0.1


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["tree", "linear", "function"])
def test_the_errors_of_a_sampled_background_cover_the_whole_ones_values(kind, booster):
    model = {"tree": booster, "linear": LinearRegression().fit(TRAIN, products(TRAIN)), "function": products}[kind]
    truth = true_values(TEST) if kind == "function" else next(found(run(model)))
    scores = []
    for seed in range(12):
        report = run(model, background=60, seed=seed)
        values, errors = found(report)
        scores.append((values - truth)[:, :6] / errors[:, :6])
    assert not report.results["shap"].facts["exact"]
    assert report.results["shap"].facts["background"] == 60
    assert (np.abs(scores) <= 1.96).mean() > 0.88
    assert 0.6 < np.sqrt(np.mean(np.square(scores))) < 1.25


@pytest.mark.parametrize("as_function", [False, True])
def test_one_background_row_has_an_error_too_and_the_page_does_not_say_exact(as_function, booster, tmp_path):
    report = run(products if as_function else booster, background=1)
    assert report.results["shap"].facts["relative_error"] > 0.3
    assert "a sample of 1 of the 3,000 rows" in (text := page(report, tmp_path))
    assert "computed exactly" not in text


def test_where_all_rows_cost_too_much_the_cases_stay_exact_and_the_rest_are_within_two_percent(booster, monkeypatch):
    train = pd.concat([TRAIN] * 10, ignore_index=True)
    truth = next(found(run(booster)))
    monkeypatch.setattr(shapley.Explainer, "_cost", lambda self, rows, background: rows * background / 1e4)
    report = run(booster, train=(train, products(train)), rows=len(TEST))
    values, errors = found(report)
    np.testing.assert_allclose(values[[3, 7]], truth[[3, 7]], atol=1e-9)
    np.testing.assert_allclose(values.sum(axis=1), truth.sum(axis=1), atol=1e-9)
    assert 0 < np.linalg.norm(values - truth) < 0.02 * np.linalg.norm(truth)
    assert (np.abs(values - truth) <= 3 * errors + 1e-9).mean() > 0.95
    assert (report.results["shap"].facts["exact"], report.results["shap"].facts["cases_exact"]) == (False, True)


def test_beyond_the_stated_size_the_background_is_sampled_and_the_page_says_so(booster, monkeypatch, tmp_path):
    monkeypatch.setattr(shapley, "_MOST_ROWS", 1000)
    report = run(booster)
    assert not report.results["shap"].facts["cases_exact"]
    assert "a sample of 1,000 of the 3,000 rows" in page(report, tmp_path)


def test_the_cases_of_a_function_of_few_features_are_exact():
    few = list("abcde")
    train = TRAIN[few], products(TRAIN)
    suite = {"shap": {"cases": {"rows": [3]}}}
    report = reportgen.run(lambda rows: products(rows.assign(f=0)), TEST[few], products(TEST), train=train, suite=suite)
    np.testing.assert_allclose(next(found(report))[3], true_values(TEST)[3, :5])
    assert report.results["shap"].facts["cases_exact"]


def test_a_rare_high_prediction_is_not_missed_and_an_unused_feature_gets_none_of_it():
    cut = TRAIN["b"].nlargest(3).min()
    report = run(lambda rows: 1000.0 * (rows["b"] >= cut))
    values, _ = found(report)
    np.testing.assert_allclose(values[:, 1], 1000.0 * (TEST["b"] >= cut) - 1)
    assert not np.delete(values, 1, axis=1).any()
    assert not report.results["shap"].facts["cases_exact"]


@pytest.mark.parametrize("given", [0, "most", 2.5])
def test_a_background_is_all_or_a_number(given):
    with pytest.raises(reportgen.InputError, match=r"background.*`all`, or a number"):
        run(products, background=given)


def test_an_unused_feature_gets_zero_and_not_rounding_noise():
    report = reportgen.run(
        lambda rows: 600 + 20 * rows["a"] * rows["b"], TEST[list("abc")], products(TEST), suite=["shap"]
    )
    assert not report.table("shap.values").query("feature == 'c'")["value"].any()
