from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.svm import LinearSVC

import reportgen
from reportgen import InputError
from reportgen.analyses import slices
from reportgen.render.document import Document
from reportgen.render.settings import Output
from reportgen.render.templating.numbers import against
from reportgen.render.templating.text import plain_text
from reportgen.review.gates import base
from reportgen.runner import suite as runner
from tests.loans import amounts, fitted, grades, loans

X, y = loans(500)
MODEL = fitted(*loans(500, seed=1))
AUC = roc_auc_score(y == "bad", MODEL.predict_proba(X)[:, 0])
TODAY = datetime.now(UTC).date()


def gated(*gates, model=MODEL, X=X, y=y, **more):
    more = {"suite": ["performance"]} | ({"positive_class": "bad"} if y.name == "status" else {}) | more
    return reportgen.run(model, X, y, gates=list(gates), **more)


def statuses(report):
    return [gate.status for gate in report.gates]


def page(report):
    return Document(report, Output()).render("model_card.html.j2")


def test_a_metric_is_held_to_its_limits_unrounded():
    report = gated(
        {"metric": "roc_auc", "min": AUC - 1e-7},
        {"metric": "roc_auc", "min": AUC + 1e-7},
        {"metric": "roc_auc", "min": 0.5, "max": AUC - 1e-7},
        {"metric": "gini", "min": 2 * AUC - 1},
    )
    assert statuses(report) == ["passed", "failed", "failed", "passed"]
    assert report.gates[0].value == pytest.approx(AUC, abs=1e-12)
    assert not report.passed


def test_an_interval_gate_uses_the_end_nearer_to_failing():
    report = gated(
        {"metric": "roc_auc", "min": AUC - 0.005, "interval": True},
        {"metric": "log_loss", "max": 5, "interval": True},
    )
    metrics = report.table("performance.metrics").set_index("metric")
    assert statuses(report) == ["failed", "passed"]
    assert [gate.value for gate in report.gates] == [metrics.at["roc_auc", "low"], metrics.at["log_loss", "high"]]


def test_group_gates_agree_with_fairlearn_and_bring_their_own_column():
    region = np.where(np.arange(len(X)) % 3, "north", "south")
    report = gated(
        {"metric": "recall", "by": "region", "max_gap": 0.001},
        {"metric": "recall", "by": "region", "min": 0.01},
        X=X.assign(region=region),
        groups=X["job"].rename("sector"),
        suite={"performance": None, "slices": False},
    )
    frame = MetricFrame(
        metrics=recall_score, y_true=y == "bad", y_pred=MODEL.predict(X) == "bad", sensitive_features=region
    )
    assert [gate.value for gate in report.gates] == pytest.approx([frame.difference(), frame.group_min()])
    assert statuses(report) == ["failed", "passed"]


def test_a_gap_exactly_at_its_limit_passes():
    rows = pd.DataFrame({"x": [1.0] * 13 + [0.0] * 7 + [1.0] * 10 + [0.0] * 10, "g": ["a"] * 20 + ["b"] * 20})
    gate = {"metric": "selection_rate", "by": "g", "max_gap": 0.15}
    report = gated(gate, model=None, X=rows, y=rows["x"].astype(int).rename("y"), predictions="x", task="binary")
    assert 13 / 20 - 10 / 20 > 0.15
    assert report.passed


def test_a_gap_needs_two_groups_with_a_value():
    report = gated({"metric": "recall", "by": "outcome", "max_gap": 0.9}, groups=y.rename("outcome"))
    assert (report.gates[0].status, report.gates[0].reason) == ("not_evaluable", "one_group")


def test_direction_measures_the_largest_reversal_of_a_known_curve():
    rows = pd.DataFrame({"x": np.tile(np.arange(5), 20), "unused": np.arange(100.0), "kind": ["a", "b"] * 50})
    heights = np.array([0, 6, 4, 3, 10.0])
    report = gated(
        {"feature": "x", "direction": "increasing"},
        {"feature": "x", "direction": "increasing", "tolerance": 0.3},
        {"feature": "x", "direction": "decreasing", "tolerance": 0.9},
        {"feature": "unused", "direction": "decreasing", "tolerance": 0},
        {"feature": "kind", "direction": "increasing"},
        model=lambda rows: heights[rows["x"]],
        X=rows,
        y=pd.Series(heights[rows["x"]] + rows["unused"] / 99, name="amount"),
        suite={"partial_dependence": {"features": ["kind"]}},
    )
    assert statuses(report) == ["failed", "passed", "failed", "passed", "not_evaluable"]
    assert [gate.value for gate in report.gates[:4]] == pytest.approx([0.3, 0.3, 1, 0])
    assert (report.gates[0].details["start_at"], report.gates[0].details["end_at"]) == (1, 3)


def test_direction_follows_the_class_that_is_named():
    falls = {"feature": "income", "direction": "decreasing"}
    assert gated(falls).passed
    assert not gated(falls, positive_class="good").passed
    rises = [{"feature": "age", "direction": "increasing", "output": label} for label in (3, 1)]
    assert statuses(gated(*rises, model=fitted(X, grades(X)), y=grades(X))) == ["passed", "failed"]


def test_a_share_is_capped_for_a_feature_or_a_named_group():
    suite = {"permutation_importance": {"groups": {"person": ["age", "job"]}}}
    report = gated(*({"feature": name, "max_share": 0.05} for name in ("noise", "income", "person")), suite=suite)
    means = report.table("permutation_importance.scores").set_index("feature")["mean"].clip(lower=0)
    assert statuses(report) == ["passed", "failed", "failed"]
    assert report.gates[1].value == pytest.approx(means["income"] / means.sum())
    with pytest.raises(InputError, match="part of 'person'"):
        gated({"feature": "age", "max_share": 0.5}, suite=suite)


def test_drift_is_gated_for_any_feature_or_for_one():
    gates = {"max_drift": 0.2}, {"max_drift": 0.2, "feature": "income"}
    report = gated(*gates, current=X.assign(age=X["age"] + 30))
    assert statuses(report) == ["failed", "passed"]
    assert report.gates[0].details == {"feature": "age"}
    assert statuses(gated(*gates)) == ["not_evaluable"] * 2


def test_findings_count_by_severity_unless_accepted_and_the_card_must_be_filled():
    few = {"X": X[:60], "y": y[:60], "card": {"owner": "Risk", "caveats": " "}}
    gates = {"findings": "critical"}, {"findings": "critical", "max": 1}
    assert statuses(gated(*gates, **few)) == ["passed", "passed"]
    assert statuses(gated(*gates, **few, findings={"few_rows": {"severity": "critical"}})) == ["failed", "passed"]
    assert gated(*gates, **few, findings={"few_rows": {"severity": "critical", "accept": "A pilot."}}).passed
    assert statuses(gated({"card": "owner"}, {"card": ["owner", "caveats"]}, **few)) == ["passed", "failed"]


def test_what_cannot_be_evaluated_never_passes_even_with_a_waiver(monkeypatch):
    waiver = {"reason": "Known.", "expires": "2999-01-01"}
    report = gated(
        {"metric": "log_loss", "max": 99, "waiver": waiver},
        {"metric": "calibration_error", "max": 0.9},
        {"metric": "roc_auc", "max_drop": 0.9},
        model=fitted(X, y, LinearSVC()),
    )
    assert [gate.reason for gate in report.gates] == ["undefined", "skipped", "no_baseline"]
    assert statuses(report) == ["not_evaluable"] * 3
    assert not report.passed
    assert "The model gives scores, not probabilities." in page(report)

    monkeypatch.setattr(slices, "run", lambda *_: 1 / 0)
    report = gated({"metric": "recall", "by": "job", "max_gap": 0.9}, {"findings": "critical"})
    assert [gate.reason for gate in report.gates] == ["errored", "incomplete"]


def test_a_waiver_holds_through_its_last_real_day(monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1000000000")
    current, expired = (
        gated({"metric": "roc_auc", "min": 0.999, "waiver": {"reason": "Ticket 12", "expires": day}})
        for day in (TODAY, TODAY - timedelta(1))
    )
    assert (current.passed, current.status, expired.passed, expired.status) == (True, "waived", False, "failed")
    assert "Ticket 12" in page(current)
    assert "Its waiver expired" in page(expired)


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        ({"metric": "roc_acu", "min": 0.8}, r"gates\.0\.metric: .*did you mean 'roc_auc'"),
        ({"metric": "rmse", "max": 1}, "a binary model has no metric 'rmse'"),
        ({"feature": "incom", "max_share": 0.1}, r"gates\.0\.feature: .*did you mean 'income'"),
        ({"metric": "recall", "by": "jobs", "max_gap": 0.1}, r"gates\.0\.by: .*did you mean 'job'"),
        ({"metric": "recall", "max_gap": 0.1}, "also needs `by`"),
        ({"metric": "recall"}, "also needs a limit"),
        ({"metric": "recall", "min": 0.9, "max": 0.1}, "no value is"),
        ({"metric": "recall", "min": 0.5, "max_drop": 0.1}, "a gate of its own"),
        ({"metric": "selection_rate", "max_drop": 0.1}, "neither more nor less"),
        ({"metric": "recall", "min": float("nan")}, "finite"),
        ({"metric": "recall", "min": 0.5, "waiver": {"reason": "x"}}, r"waiver\.expires: is needed"),
        ({"feature": "age", "direction": "increasing", "output": "good"}, "no curve for 'good'"),
        ({"card": ["intended_usee"]}, "did you mean 'intended_use'"),
        ({}, "sets no condition"),
        ({"metric": "recall", "min": 60}, "could not pass. For 60%, write 0.6"),
        ({"metric": "recall", "min": 0}, "never below 0, so this limit could not fail"),
        ({"metric": "recall", "min": 0.6, "max": 90}, "For 90%"),
        ({"metric": "log_loss", "max": -0.3}, "could not pass"),
        ({"metric": "gini", "min": 45}, "could not pass"),
        ({"metric": "brier", "max": 1}, "could not fail"),
        ({"metric": "roc_auc", "max_drop": -2}, "could not pass"),
        ({"metric": "recall", "by": "job", "max_gap": 1}, "could not fail"),
        ({"feature": "age", "max_share": 1}, "could not fail"),
        ({"top_features": 3, "max_changed": 3}, "could not fail"),
        ({"findings": "critical", "max": 50}, "could not fail"),
        ({"findings": "critical", "max": -1}, "could not pass"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_computed(gate, message, monkeypatch):
    monkeypatch.setattr(runner._Run, "attempt", lambda *_: pytest.fail("an analysis ran"))
    with pytest.raises(InputError, match=message):
        gated(gate)


@pytest.mark.parametrize("limit", [{"max": 20}, {"min": -20}])
def test_a_lone_limit_on_a_bias_holds_on_both_sides(limit):
    def status(shift):
        return gated({"metric": "bias", **limit}, model=lambda rows: amounts(rows) + shift, y=amounts(X)).status

    assert [status(shift) for shift in (-30, -10, 10, 30)] == ["failed", "passed", "passed", "failed"]


def test_a_findings_gate_turns_on_what_could_fail_it_and_no_more():
    leaky = X.assign(noise=(y == "bad") + X["noise"] / 10)
    report = gated(
        {"findings": "critical"}, model=fitted(leaky, y), X=leaky, suite={"performance": None, "data": False}
    )
    assert (report.gates[0].details, list(report.results)) == ({"codes": ["leak"]}, ["data", "performance"])
    graver = {"drift": {"severity": "critical"}}
    assert not gated({"findings": "critical"}, current=X.assign(age=X["age"] + 30), findings=graver).passed


def test_a_worse_model_is_a_finding_against_an_earlier_report_too():
    report = gated(model=lambda rows: (rows["age"] + rows["noise"] * 30).clip(1, 99) / 100, baseline=gated())
    assert "worse_than_baseline" in [finding.code for finding in report.findings]


def test_a_new_kind_of_gate_is_one_class(monkeypatch):
    monkeypatch.setattr(base, "KINDS", kinds := list(base.KINDS))
    monkeypatch.setattr("reportgen.review.gates.KINDS", kinds)

    class WidthGate(base.Gate):
        kind, example = "width", "{max_features: 20}"
        max_features: int

        def read(self, record):
            return base.Reading(len(record.features), {})

    assert statuses(gated({"max_features": 3}, {"max_features": 4})) == ["failed", "passed"]


def test_a_regression_has_no_decisions_to_flip():
    with pytest.raises(InputError, match="no decisions"):
        gated({"max_flips": 0.1}, model=lambda rows: rows["age"] * 50.0, y=amounts(X))


def test_each_verdict_looks_different_and_failures_lead_the_findings():
    low = {"metric": "roc_auc", "min": 0.999}
    cases = {
        "passed": [{"metric": "roc_auc", "min": 0.1}],
        "failed": [low],
        "waived": [low | {"waiver": {"reason": "Known.", "expires": "2999-01-01"}}],
        "not_evaluable": [{"max_flips": 0.1}],
        "note": [],
    }
    pages = {state: page(gated(*gates, X=X[:90], y=y[:90])) for state, gates in cases.items()}
    verdicts = [html.partition(f'<p class="verdict {state}">')[2].partition("</p>")[0] for state, html in pages.items()]
    assert len({plain_text(verdict)[0] for verdict in verdicts}) == len(cases)
    assert [("not an approval" in html) for html in pages.values()] == [False] * 4 + [True]
    first = plain_text(pages["failed"].partition('<table class="findings')[2].partition("</tr>")[0])
    assert "Failed ROC AUC is" in first


@settings(derandomize=True, max_examples=300)
@given(st.integers(-9999, 9999), st.integers(-6, 4), st.floats(-1, 1), st.integers(-10, 0))
def test_a_shown_value_is_on_the_same_side_of_its_limit_as_the_true_one(digits, power, offset, nearness):
    limit = float(f"{digits}e{power}")
    value = float(f"{limit + offset * 10.0**nearness * (abs(limit) or 1):.12g}")
    shown = float(against(value, limit).replace(",", "").replace("−", "-"))
    assert np.sign(shown - limit) == np.sign(value - limit)


def test_a_near_miss_shows_the_digits_that_fail():
    assert [against(0.7996, 0.8), against(0.8125, 0.8125), against(0.8334, 0.8)] == ["0.7996", "0.8125", "0.833"]
