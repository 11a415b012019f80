import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.svm import LinearSVC

import reportgen
from reportgen.outputs.formats import markdown
from reportgen.render.document import Document
from reportgen.render.settings import Output
from tests.loans import amounts, fitted, grades, loans

X, y = loans(500)
TRAIN, LABELS = loans(500, seed=1)
FULL, PARTIAL = fitted(TRAIN, LABELS), fitted(TRAIN[["age", "job"]], LABELS)
SUITE = {"permutation_importance": {"repeats": 2}, "partial_dependence": {"grid": 6}}


def compared(model=FULL, baseline=PARTIAL, suite=("performance",), **more):
    return reportgen.run(model, X, y, positive_class="bad", baseline=baseline, suite=suite, **more)


def test_changes_and_paired_intervals_match_a_plain_bootstrap():
    line = compared().table("baseline.metrics").set_index("metric").loc["roc_auc"]
    bad, old, new = (y == "bad").to_numpy(), PARTIAL.predict_proba(X)[:, 0], FULL.predict_proba(X)[:, 0]
    assert [line["old"], line["new"]] == pytest.approx([roc_auc_score(bad, old), roc_auc_score(bad, new)])
    picks = np.random.default_rng(0).integers(len(X), size=(600, len(X)))
    draws = [roc_auc_score(bad[rows], new[rows]) - roc_auc_score(bad[rows], old[rows]) for rows in picks]
    assert [line["low"], line["high"]] == pytest.approx(np.quantile(draws, [0.025, 0.975]), abs=0.012)


def test_flips_are_counted_with_weights_overall_and_by_group():
    weight = np.random.default_rng(0).integers(1, 5, len(X))
    report = compared(sample_weight=weight, groups=["job"], gates=[{"max_flips": 0.01}])
    old, new, facts = PARTIAL.predict(X), FULL.predict(X), report.results["baseline"].facts
    assert report.gates[0].value == pytest.approx(np.average(old != new, weights=weight))
    assert facts["mended"] == pytest.approx(np.average((old != y) & (new == y), weights=weight))
    assert facts["broken"] == pytest.approx(np.average((old == y) & (new != y), weights=weight))
    flips, groups = report.table("baseline.flips"), report.table("baseline.groups")
    assert (len(flips), len(groups)) == (2, 3)
    for line in flips.itertuples():
        assert line.rows == np.sum((old == line.old) & (new == line.new))
    for line in groups.itertuples():
        assert line.value == pytest.approx(np.average(old != new, weights=weight * (X["job"] == line.group)))


def test_a_drop_is_a_worsening_whichever_way_the_metric_runs():
    gates = [{"metric": name, "max_drop": 0.01} for name in ("roc_auc", "log_loss")]
    worse, better = compared(PARTIAL, FULL, gates=gates), compared(gates=gates)
    losses = [log_loss(y, model.predict_proba(X)) for model in (PARTIAL, FULL)]
    assert worse.gates[1].value == pytest.approx(losses[0] - losses[1])
    assert [gate.status for gate in worse.gates + better.gates] == ["failed", "failed", "passed", "passed"]
    assert "worse_than_baseline" in [finding.code for finding in worse.findings]
    strict = compared(gates=[{"metric": "roc_auc", "max_drop": 0, "interval": True}])
    assert strict.gates[0].value == -strict.table("baseline.metrics")["low"][0]


def test_a_model_is_the_same_as_itself_in_every_way():
    report = compared(FULL, FULL, SUITE, gates=[{"max_flips": 0}, {"top_features": 3, "max_changed": 0}])
    assert report.passed
    assert report.results["baseline"].facts["verdict"] == "same"
    assert not report.table("baseline.importance")["change"].any()
    assert not report.table("baseline.effects")["gap"].any()


def test_the_baseline_is_explained_as_its_own_report_explains_it():
    report = compared(suite=SUITE, gates=[{"top_features": 1, "max_changed": 0}])
    own = compared(PARTIAL, None, SUITE)
    shares = report.table("baseline.importance").set_index("feature")["old"]
    assert shares.dropna().to_dict() == pytest.approx(
        dict(own.table("permutation_importance.scores")[["feature", "share"]].values)
    )
    assert np.isnan(shares["income"])
    assert report.gates[0].details["entered"] == ["income"]
    for line in report.table("baseline.curves").itertuples():
        assert line.old == pytest.approx(PARTIAL.predict_proba(X.assign(**{line.feature: line.value}))[:, 0].mean())


def test_scores_and_probabilities_are_compared_only_where_they_mean_the_same():
    report = compared(FULL, fitted(TRAIN, LABELS, LinearSVC()), SUITE)
    assert {"roc_auc", "log_loss"} & set(report.table("baseline.metrics")["metric"]) == {"roc_auc"}
    assert "baseline.curves" not in report.tables


@pytest.mark.parametrize(("target", "estimator"), [(grades, None), (amounts, LinearRegression)])
def test_other_tasks_are_compared_and_rendered(target, estimator):
    new, old = (fitted(rows, target(TRAIN), estimator and estimator()) for rows in (TRAIN, TRAIN[["age", "noise"]]))
    report = reportgen.run(new, X, target(X), baseline=old, suite=SUITE, groups=pd.Series(X["job"], name="work"))
    facts = report.results["baseline"].facts
    if estimator:
        assert facts["moved"] == pytest.approx(np.abs(new.predict(X) - old.predict(X)).mean())
    else:
        assert facts["flipped"] == pytest.approx(np.mean(new.predict(X) != old.predict(X)))
    document = Document(report, Output())
    for text in document.page.html, markdown.write(document)["report.md"].decode():
        assert "The new model is better than the baseline." in text
