"""The owner's own metrics, and one of several targets."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import brier_score_loss, r2_score, roc_auc_score
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import reportgen
from reportgen.errors import InputError
from reportgen.render.settings import DOCUMENTS
from reportgen.render.templating.text import plain_text
from tests.loans import fitted, loans
from tests.render.samples import html

X, y = loans(900)
MODEL, STUMP = fitted(X, y), fitted(X, y, DecisionTreeClassifier(max_depth=1))


def with_metric(function, higher_is="worse", **settings):
    metrics = {"own_loss": {"function": function, "higher_is": higher_is}}
    return reportgen.run(MODEL, X, y, **{"metrics": metrics, "suite": ["performance"]} | settings)


@pytest.mark.parametrize(
    "design", [{}, {"sample_weight": 1 + X.index % 4}, {"cluster": X["age"] // 2}], ids=["plain", "weights", "clusters"]
)
def test_a_copy_of_a_built_in_metric_gets_its_values_and_about_its_intervals_everywhere(design):
    report = with_metric(brier_score_loss, groups="job", baseline=STUMP, suite=["slices"], **design)
    for table, value in ("performance.metrics", "value"), ("slices.metrics", "value"), ("baseline.metrics", "change"):
        lines = report.table(table).assign(width=lambda lines: lines["high"] - lines["low"])
        own, built_in = (lines[lines["metric"] == name] for name in ("own_loss", "brier"))
        assert own[value].tolist() == pytest.approx(built_in[value].tolist())
        assert own["width"].tolist() == pytest.approx(built_in["width"].tolist(), rel=0.35)
    assert report.table("baseline.metrics").set_index("metric").loc["own_loss", "verdict"] == "better"


@pytest.mark.slow
def test_it_is_gated_in_each_way_and_shown_in_every_document_from_the_saved_report(tmp_path):
    gates = [
        {"metric": "own_loss", "max": 0.9, "interval": True},
        {"metric": "own_loss", "by": "job", "max_gap": 1e-6},
        {"metric": "own_loss", "max_drop": 0},
    ]
    suite = {"defaults": True, "permutation_importance": {"metric": "own_loss"}}
    with_metric(brier_score_loss, gates=gates, baseline=STUMP, suite=suite).save(tmp_path, "json")
    saved = reportgen.load(tmp_path)
    assert not saved.errored and [gate.status for gate in saved.gates] == ["passed", "failed", "passed"]
    assert all("own loss" in plain_text(html(saved, template)).lower() for template in DOCUMENTS)
    turned = with_metric(brier_score_loss, "better", gates=gates[2:], baseline=saved.model_copy())
    assert turned.passed
    assert not with_metric(brier_score_loss, "better", gates=gates[2:], baseline=STUMP).passed


def test_a_group_in_which_it_cannot_be_worked_out_has_no_value():
    def strict(y, prediction):
        return float(prediction[y == 0].max())

    group = np.where((y == "good") & (X.index < 90), "only good", "mixed")
    lines = with_metric(strict, groups=group, suite=["slices"]).table("slices.metrics").query("metric == 'own_loss'")
    assert lines["value"].isna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("function", "given", "message"),
    [
        (lambda y: 1, {}, "it fails \\(TypeError"),
        (lambda y, prediction: prediction, {}, "returns one number"),
        (lambda y, prediction: np.nan, {}, "NaN"),
        (lambda y, prediction: 1, {"sample_weight": 1 + X.index % 2}, "needs the parameter sample_weight"),
        ("nowhere:profit", {}, "cannot be loaded"),
        ("profit", {}, "module:function"),
        (min, {"metrics": {"recall": {"function": min, "higher_is": "better"}}}, "built-in metric"),
    ],
)
def test_a_metric_that_cannot_be_used_is_refused(function, given, message):
    with pytest.raises(InputError, match=message):
        with_metric(function, **given)


ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=["a", "b", "noise"])
AMOUNTS = pd.DataFrame({"cost": 3 * ROWS["a"], "price": ROWS["b"] + ROWS.pop("noise") / 3})


def value(report, metric):
    assert not report.errored
    return report.table("performance.metrics").set_index("metric").loc[metric, "value"]


@pytest.mark.parametrize("output", [1, "price"])
@pytest.mark.parametrize(
    ("estimator", "engine"),
    [
        (make_pipeline(StandardScaler(), Ridge()), "linear"),
        (MultiOutputRegressor(LinearRegression()), "linear"),
        (RandomForestRegressor(5, random_state=0), "general"),
    ],
)
def test_one_of_several_amounts(estimator, engine, output):
    model = estimator.fit(ROWS, AMOUNTS)
    report = reportgen.run(model, ROWS, AMOUNTS["price"], output=output)
    assert value(report, "r2") == pytest.approx(r2_score(AMOUNTS["price"], model.predict(ROWS)[:, 1]))
    assert (report.engine.name, report.table("shap.ranking")["feature"].iloc[0]) == (engine, "b")


@pytest.mark.parametrize("output", [1, "price"])
@pytest.mark.parametrize("estimator", [MultiOutputClassifier(LogisticRegression()), RandomForestClassifier(5)])
def test_one_of_several_labels(estimator, output):
    labels = (AMOUNTS > 0).astype(int)
    model = estimator.fit(ROWS, labels)
    report = reportgen.run(model, ROWS, labels["price"], output=output, suite=["performance"])
    assert value(report, "roc_auc") == pytest.approx(roc_auc_score(labels["price"], model.predict_proba(ROWS)[1][:, 1]))


def test_a_function_names_its_outputs_and_a_wrong_one_is_refused():
    def both(rows):
        return pd.DataFrame({"cost": 3 * rows["a"], "price": rows["b"]})

    report = reportgen.run(both, ROWS, AMOUNTS["cost"], output="cost", suite=["performance"])
    assert value(report, "r2") == pytest.approx(1)
    linear = LinearRegression().fit(ROWS, AMOUNTS)
    for model, output, message in [
        (both, "prize", "did you mean 'price'"),
        (both, 2, "no 2"),
        (linear, 2, "no output 2"),
        (linear, "cost", "does not name its outputs"),
        (linear, None, "choose one in model.output"),
    ]:
        with pytest.raises(InputError, match=message):
            reportgen.run(model, ROWS, AMOUNTS["price"], output=output)
