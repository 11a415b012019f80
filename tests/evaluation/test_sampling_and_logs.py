"""Sampled training data, room to act, and what production recorded."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import precision_score, recall_score, roc_auc_score

import reportgen
from reportgen.errors import InputError
from reportgen.render.templating.text import plain_text
from tests.render.samples import html


def population(count, seed, intercept=-4.5):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(count, 2)), columns=["a", "b"])
    return rows, pd.Series(rng.random(count) < expit(intercept + 1.5 * rows["a"] - rows["b"]), name="y").astype(int)


X, y = population(12_000, 0)
ALL, Y_ALL = population(30_000, 1)
KEPT = (Y_ALL == 1) | (np.random.default_rng(2).random(len(ALL)) < 0.1)
SAMPLE = ALL[KEPT], Y_ALL[KEPT]
SAMPLED, SOUND = LogisticRegression().fit(*SAMPLE), LogisticRegression().fit(ALL, Y_ALL)
P = SOUND.predict_proba(X)[:, 1]


def run(model, *suite, rows=X, target=y, **settings):
    report = reportgen.run(model, rows, target, **{"suite": suite or ["performance"]} | settings)
    assert not report.errored
    return report


def metric(report, name, column="value"):
    return report.table("performance.metrics").set_index("metric").loc[name, column]


def codes(report):
    return [one.code for one in report.findings if one.severity != "note"]


@pytest.mark.parametrize("how", ["rows", "class weights"])
def test_the_cause_is_named_ahead_of_what_follows_and_the_share_is_estimated(how):
    weighted = LogisticRegression(class_weight={0: 0.1, 1: 1}).fit(ALL, Y_ALL)
    model, train = (SAMPLED, SAMPLE) if how == "rows" else (weighted, (ALL, Y_ALL))
    report = run(model, "data", "calibration", "outcomes", train=train)
    found = report.findings[0]
    assert codes(report) == ["resampled", "miscalibrated"]
    assert (found.code, found.values["is_in_the_rows"]) == ("resampled", how == "rows")
    assert found.values["negatives_kept"] == pytest.approx(0.1, rel=0.2)
    assert "negatives_kept" in plain_text(html(report))


def test_a_sound_model_or_one_that_meets_riskier_features_is_not_called_resampled():
    shifted = X[X["a"] > 1]
    assert codes(run(SOUND, "data", train=(ALL, Y_ALL))) == []
    assert codes(run(SOUND, "data", rows=shifted, target=y[shifted.index], train=(ALL, Y_ALL))) == []


@pytest.mark.parametrize("train", [SAMPLE, (ALL, Y_ALL)], ids=["the sample", "all rows"])
def test_on_the_true_scale_nothing_is_off_and_the_decisions_stay_the_models(train):
    report = run(SAMPLED, "data", "drift", "performance", "outcomes", "calibration", train=train, negatives_kept=0.1)
    corrected = expit(SAMPLED.decision_function(X) + np.log(0.1))
    assert metric(report, "brier") == pytest.approx(np.mean((corrected - y) ** 2))
    assert metric(report, "recall") == pytest.approx(recall_score(y, SAMPLED.predict(X)))
    assert metric(report, "observed_over_expected", "train") == pytest.approx(1, abs=0.1)
    assert codes(report) == []


def test_cross_validation_on_the_sample_speaks_of_the_population():
    report = run(SAMPLED, rows=SAMPLE[0], target=SAMPLE[1], cv=5, negatives_kept=0.1)
    assert metric(report, "average_precision", "no_skill") == pytest.approx(Y_ALL.mean(), rel=0.1)
    assert metric(report, "observed_over_expected") == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("is_forest", [False, True])
def test_shap_stays_exact_and_every_explanation_is_on_the_true_scale(is_forest):
    model = RandomForestClassifier(10, min_samples_leaf=20, random_state=0).fit(*SAMPLE) if is_forest else SAMPLED
    report = run(model, rows=X[:2000], target=y[:2000], suite={"defaults": True}, negatives_kept=0.1, privacy="exact")
    cases = report.table("cases.list")
    raw = model.predict_proba(X.iloc[cases["row"]])[:, 1]
    assert cases["prediction"].tolist() == pytest.approx(expit(logit(raw) + np.log(0.1)))
    values = report.table("shap.values").query("row == @cases.row[0]")["value"].sum()
    total = values + report.table("shap.baseline")["value"].item()
    assert total == pytest.approx(raw[0] if is_forest else logit(cases["prediction"][0]))
    assert report.engine.name == ("tree" if is_forest else "linear") and report.results["shap"].facts["exact"]
    assert report.table("partial_dependence.curves")["mean"].median() < 0.05
    assert "corrected for training on 10%" in plain_text(html(report))


def test_flag_share_sets_both_models_thresholds_and_bounds_the_advice():
    suite = {"thresholds": {"costs": {"false_positive": 1, "false_negative": 500}}, "performance": {}}
    report = run(SOUND, suite=suite, flag_share=0.03, baseline=SAMPLED)
    assert metric(report, "precision") == pytest.approx(y.iloc[np.argsort(-P)[:360]].mean())
    rates = report.table("baseline.metrics").set_index("metric").loc["selection_rate"]
    assert [rates["old"], rates["new"]] == pytest.approx([0.03, 0.03])
    assert report.table("thresholds.table").query("cheapest")["selection_rate"].item() <= 0.03 + 1e-9


@pytest.mark.parametrize(
    ("model", "given"),
    [
        (lambda rows: (rows["a"] * 2).round().clip(-1, 3) + 1.0, {}),
        (lambda rows: 600 - 40 * rows["a"], {"higher_is": "safer"}),
        (SOUND, {"sample_weight": 1 + (X["a"] > 1) * 3}),
    ],
    ids=["ties", "points", "weights"],
)
def test_the_share_is_never_passed(model, given):
    assert 0.09 < metric(run(model, flag_share=0.2, **given), "selection_rate") <= 0.2


@pytest.mark.parametrize(
    "kept", [P, P.round(2), P.astype("float32"), np.array([float(f"{p:.3g}") for p in P])], ids=["all", "2", "32", "3g"]
)
def test_rounding_is_no_difference(kept):
    report = run(SOUND, "recorded", predictions=kept)
    assert report.table("recorded.summary")["differing"].item() == 0 and not report.findings


def test_a_difference_is_counted_sized_and_placed_and_the_model_is_what_is_judged():
    kept = SOUND.predict_proba(X.assign(a=X["a"].clip(upper=1.8)))[:, 1].round(6)
    report = run(SOUND, "recorded", "performance", predictions=kept, threshold=0.3)
    line, differs = report.table("recorded.summary").iloc[0], np.abs(kept - P) > 1e-5
    assert (line["differing"], line["decisions"]) == (differs.sum(), ((kept >= 0.3) != (P >= 0.3)).sum())
    assert line["mean"] == pytest.approx(np.abs(kept - P)[differs].mean())
    assert report.table("recorded.places").iloc[0][["feature", "elsewhere"]].tolist() == ["a", 0]
    assert metric(report, "roc_auc") == pytest.approx(roc_auc_score(y, P), abs=1e-12)
    assert "Production recorded other predictions" in plain_text(html(report))


@pytest.mark.parametrize(
    "kept", [1 - P, (P > 0.5) * 1.0, np.where(X.index == 7, 0.9, P)], ids=["inverted", "0/1", "one"]
)
def test_other_faults_are_found(kept):
    assert codes(run(SOUND, "recorded", predictions=kept)) == ["differs_from_recorded"]


def test_current_rows_need_no_outcome_and_a_regression_is_compared_too():
    amounts = (100 * X["a"] + X["b"]).rename("amount")
    model = LinearRegression().fit(X, amounts)
    log = X.assign(kept=amounts.round())
    report = run(
        model, "recorded", rows=log, target=amounts, predictions="kept", current=log.assign(kept=log["kept"] + 3)
    )
    assert report.table("recorded.summary")["share"].tolist() == [0, 1]


def test_a_baseline_beside_recorded_predictions_gives_its_own():
    line = run(None, predictions=P, baseline=lambda rows: expit(rows["a"] - 4)).table("baseline.metrics").iloc[0]
    assert [line["old"], line["new"]] == pytest.approx([roc_auc_score(y, X["a"]), roc_auc_score(y, P)])


RULE = (P > 0.1) | (X["b"] < -2)


@pytest.mark.slow
@pytest.mark.parametrize("spelt", [(0, 1), (False, True), ("approved", "declined"), ("z pass", "a refer")])
@pytest.mark.parametrize("model", [SOUND, None])
def test_recorded_decisions_are_judged_in_every_group_beside_the_probabilities(model, spelt):
    log = X.assign(taken=RULE.map(dict(zip((False, True), spelt, strict=True))), side=X["b"] < 0)
    given = {"predictions": P} if model is None else {}
    report = run(model, rows=log, suite={"defaults": True}, decisions="taken", groups="side", **given)
    assert [metric(report, name) for name in ("recall", "precision", "roc_auc")] == pytest.approx(
        [recall_score(y, RULE), precision_score(y, RULE), roc_auc_score(y, P)]
    )
    rates = report.table("slices.metrics").query("metric == 'selection_rate'")["value"]
    assert rates.tolist() == pytest.approx(RULE.groupby(log["side"]).mean().tolist())
    assert metric(report, "accuracy", "no_skill") == pytest.approx(1 - y.mean())
    assert "decisions as recorded" in plain_text(html(report))


def test_current_rows_are_judged_by_their_own_recorded_decisions():
    log = X.assign(taken=RULE, y=y)
    report = run(SOUND, rows=log, target="y", decisions="taken", current=log.assign(taken=False))
    assert report.table("current.performance.metrics").set_index("metric").loc["recall", "value"] == 0
    with pytest.raises(InputError, match="has no decisions"):
        run(SOUND, rows=log, target="y", decisions="taken", current=X)


@pytest.mark.parametrize(
    ("model", "given", "message"),
    [
        (SOUND, {"flag_share": 0.1, "threshold": 0.2}, "only one of the two"),
        (SOUND, {"flag_share": 3}, "less than 1"),
        (SOUND, {"negatives_kept": 10}, "less than or equal to 1"),
        (lambda rows: rows["a"], {"negatives_kept": 0.1}, "only probabilities"),
        (lambda rows: (rows["a"] > 0) * 0.7, {"flag_share": 0.1}, "share the highest prediction"),
        (LinearRegression().fit(X, y), {"flag_share": 0.1}, "does not apply to a regression"),
        (SOUND, {"decisions": 1 - RULE}, "opposite decision"),
        (SOUND, {"decisions": np.array(["x", "y"])[X.index % 2]}, "nothing tells which"),
        (SOUND, {"decisions": np.array(["x", "y", "z"])[X.index % 3]}, "not the model's classes"),
        (SOUND, {"predictions": 100 * P}, "not probabilities"),
    ],
)
def test_bad_settings_are_refused(model, given, message):
    with pytest.raises(InputError, match=message):
        run(model, **given)
