"""The current rows: the same analyses and gates on them, the latest window, estimates and the monitoring report."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score

import reportgen
from reportgen.errors import InputError
from reportgen.render.document import Document
from reportgen.render.settings import Output
from reportgen.results.tables import to_columns
from tests.loans import fitted, grades, loans

X, y = loans(1500)
MODEL = fitted(*loans(5000, seed=1))
SUITE = ["drift", "performance", "calibration", "outcomes", "estimated_performance"]


def recent(rows=3000, known=1.0, seed=2):
    """A year of rows in date order, of which the first have an outcome."""
    rows_, outcomes = loans(rows, seed)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(rows) * 366 // rows, unit="D")
    return rows_.assign(day=days, status=outcomes.where(np.arange(rows) < known * rows))


def run(current, suite=SUITE, **settings):
    report = reportgen.run(
        MODEL, X.assign(day=pd.Timestamp("2023-06-01")), y, date="day", current=current, suite=suite, **settings
    )
    assert not report.errored
    return report


def page(report, template="monitoring", **output):
    document = Document(report, Output(template=template, **output))
    html = document.render(f"{template}.html.j2")
    assert not document.failures
    return " ".join(html.split())


def test_dates_in_the_current_rows_alone_are_enough():
    report = reportgen.run(MODEL, X, y, date="day", current=recent(known=0.6), suite=SUITE)
    assert not report.errored and page(report)
    assert (
        report.results["drift"].facts["since"] > "2024-10" and report.table("drift.periods")["start"].min() > "2023-12"
    )
    with pytest.raises(InputError, match=r"^data\.date.*Add the column 'day'"):
        reportgen.run(MODEL, X, y, date="day", current=X, suite=SUITE)


def test_the_known_rows_get_the_results_that_they_would_as_test_data():
    current = recent(known=0.6)
    known = current.dropna(subset="status")
    report, alone = run(current), reportgen.run(MODEL, known, "status", suite=["performance", "calibration"])
    for name in "performance.metrics", "calibration.metrics":
        assert to_columns(report.table(f"current.{name}")) == to_columns(alone.table(name))
    assert report.table("current.outcomes.periods")["rows"].sum() == len(known)
    assert "<strong>40.0%</strong> are pending" in page(report)


@pytest.mark.parametrize(
    "gate",
    [
        {"metric": "roc_auc", "min": 0.7},
        {"metric": "calibration_error", "max": 0.06},
        {"metric": "observed_over_expected", "by": "job", "min": 0.75, "max": 1.3},
        {"metric": "roc_auc", "max_drop": 0.1},
        {"findings": "warning"},
    ],
    ids=str,
)
def test_any_gate_can_judge_the_current_rows(gate):
    current = recent(600)
    current["status"] = current["status"].map({"bad": "good", "good": "bad"})
    accepted = {"drift": {"severity": "note"}}
    gates = [gate | {"data": "test"}, gate | {"data": "current"}]
    baseline = fitted(current[list(X)], current["status"], RandomForestClassifier(5, max_depth=3, random_state=0))
    settings = {"baseline": baseline} if "max_drop" in gate else {}
    findings = accepted | dict.fromkeys(["low_recall", "imputation_spike"], accepted["drift"])
    report = run(current, ["performance"], gates=gates, findings=findings, **settings)
    assert [one.status for one in report.gates] == ["passed", "failed"]
    assert "current data" in page(report, "model_card")


@pytest.mark.parametrize(("current", "reason"), [(None, "no_current"), (recent(600, known=0), "no_outcomes")])
def test_neither_an_estimate_nor_absence_passes_a_gate(current, reason):
    report = run(current, gates=[{"metric": "roc_auc", "min": 0.51, "data": "current"}])
    assert (report.gates[0].status, report.gates[0].reason) == ("not_evaluable", reason)
    assert ("not a measurement" in page(report)) == (current is not None)


def test_a_shift_in_the_latest_window_is_not_averaged_away():
    current = recent(9000, known=0)
    current.loc[current["day"] >= "2024-12-01", "age"] += 20
    psi = {
        window: run(current, ["drift"], data={"window": window}).table("drift.features")["psi"].max()
        for window in (None, "31 days", "1 quarter", "all")
    }
    assert psi[None] == psi["31 days"] > 0.5 > psi["1 quarter"] > 0.1 > psi["all"]
    report = run(current, ["drift"])
    assert report.findings[0].values["since"] == "2024-12-01"
    by_month = report.table("drift.stability").query("feature == 'age'")["psi"]
    assert list(by_month > 0.1) == [False] * 11 + [True]


def test_a_period_that_has_only_begun_is_judged_with_the_one_before():
    current = recent(9000, known=0).query("day < '2024-12-03'")
    assert run(current, ["drift"]).results["drift"].facts["since"] == "2024-11-01"


def test_a_window_needs_dates_and_a_length():
    with pytest.raises(InputError, match=r"data\.window.*needs dates"):
        reportgen.run(MODEL, X, y, current=X, data={"window": "90 days"})
    with pytest.raises(InputError, match=r"data\.window.*90 days"):
        run(recent(100), data={"window": "lately"})


def test_a_late_decline_and_a_period_that_is_off_are_found():
    current = recent(9000)
    late = current["day"] >= "2024-12-01"
    current.loc[late, "status"] = np.random.default_rng(0).choice(["bad", "good"], late.sum(), p=[0.8, 0.2])
    found = {finding.name: finding.values for finding in run(current).findings}
    assert found["drift.decline"]["part"] == "latest"
    assert found["current.outcomes.miscalibrated_group"]["group"] == "2024-12-01"


def test_no_period_holds_a_few_people_of_the_test_or_the_current_data():
    current = recent(1200)
    current.loc[:1, "day"] = pd.Timestamp("2023-06-02")
    report = run(current)
    joint = report.table("drift.periods").groupby("start")["rows"].first()
    for name in "outcomes.periods", "current.outcomes.periods":
        own = report.table(name).set_index("start")["rows"]
        assert not pd.concat([own, joint - own]).between(1, 4).any()


@pytest.mark.parametrize("classes", [2, 3])
def test_the_estimate_follows_a_shift_in_the_features_though_the_model_is_miscalibrated(classes):
    def rows(count, seed):
        features, outcomes = loans(count, seed)
        return features, outcomes if classes == 2 else grades(features)

    features, outcomes = rows(3000, 1)
    hidden = ["noise"] if classes == 3 else []
    model = fitted(features.drop(columns=hidden), outcomes)
    model[-1].coef_ *= 1.5
    model[-1].intercept_ *= 1.5
    current, truth = rows(20_000, 3)
    near = model.predict_proba(current).max(axis=1) < 0.85
    current, truth = current[near], truth[near]
    report = reportgen.run(model, *rows(10_000, 2), current=current, suite=["estimated_performance"])
    table = report.table("estimated_performance.estimates").set_index("metric")
    chances, called = model.predict_proba(current), model.predict(current)
    real = {
        "roc_auc": roc_auc_score(truth, chances[:, 1] if classes == 2 else chances, multi_class="ovr"),
        "accuracy": accuracy_score(truth, called),
        "f1": f1_score(truth, called, **({"pos_label": "good"} if classes == 2 else {"average": "macro"})),
    }
    for name, value in real.items():
        assert table.loc[name, "estimate"] == pytest.approx(value, abs=0.02)
    assert table.loc["accuracy", "test"] > real["accuracy"] + 0.04


def test_the_card_has_a_section_on_current_rows_only_where_something_points_to_it():
    assert 'id="current.outcomes"' not in page(run(recent()), "model_card")
    worse = recent().assign(status=lambda rows: rows["status"].mask(rows.index % 3 == 0, "bad"))
    assert 'id="current.outcomes"' in page(run(worse, ["outcomes"]), "model_card")


@pytest.mark.slow
@pytest.mark.parametrize("model", [lambda chance: chance**2, lambda chance: chance.round(1)], ids=["bent", "steps"])
def test_the_range_for_pending_outcomes_holds_what_is_later_measured(model):
    def drawn(rows, shift, rng):
        chance = 1 / (1 + np.exp(2.5 - shift - 1.5 * rng.normal(size=rows)))
        return pd.DataFrame({"score": model(chance), "y": rng.random(rows) < chance})

    rng, held = np.random.default_rng(0), []
    for _ in range(40):
        test, later = drawn(1000, 0, rng), drawn(1000, 1, rng)
        settings = {"current": later[["score"]], "predictions": "score", "suite": ["estimated_performance"]}
        table = reportgen.run(None, test, "y", **settings).table("estimated_performance.estimates").set_index("metric")
        measured = {
            "roc_auc": roc_auc_score(later["y"], later["score"]),
            "f1": f1_score(later["y"], later["score"] > 0.5),
        }
        held += [table.at[name, "low"] <= value <= table.at[name, "high"] for name, value in measured.items()]
    assert np.mean(held) >= 0.9
