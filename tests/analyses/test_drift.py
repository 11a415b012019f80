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
    ("feature", "value", "band"), [("income", np.nan, "(missing)"), ("job", "astronaut", "astronaut")]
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


def test_a_few_rows_raise_no_finding_unless_they_are_far_out():
    assert not run(X[:25], y[:25], train=TRAIN).findings
    assert findings(run(X[:25].assign(age=80), y[:25], train=TRAIN))["drift"]["feature"] == "age"


def shifts(before, after):
    """The drift table for columns that no model reads."""
    before, after = (pd.DataFrame(one).assign(p=0.5, y=lambda rows: rows.index % 2) for one in (before, after))
    report = reportgen.run(None, after, "y", train=before, predictions="p", suite=["drift"])
    return report.table("drift.features").set_index("feature")


@pytest.mark.parametrize(("levels", "rows"), [(60, (300, 300)), (300, (4000, 1000)), (5000, (1000, 4000))])
def test_long_tailed_categories_seldom_look_shifted(levels, rows):
    rng, share = np.random.default_rng(0), 1 / np.arange(1, levels + 1)
    names = np.array([f"shop {place}" for place in range(levels)])
    table = shifts(*({f"c{n}": rng.choice(names, size, p=share / share.sum()) for n in range(100)} for size in rows))
    assert ((table["p_value"] < 0.01) & (table["psi"] > 0.1)).sum() <= 2


def test_a_category_is_seen_to_grow_or_arrive_among_hundreds():
    rng = np.random.default_rng(0)
    before, after = rng.integers(400, size=(2, 6000)).astype(str).astype(object) + "a"
    some = rng.random(6000) < 0.1
    later = {"grown": np.where(some, "399a", after), "new": np.where(some, "web", after), "same": after}
    later["recoded"] = np.where(some, np.arange(6000).astype(str), after)
    later["renamed"] = rng.integers(3000, size=6000).astype(str).astype(object) + "b"
    table = shifts(
        dict.fromkeys(later, before) | {"renamed": np.char.add(rng.integers(3000, size=6000).astype(str), "c")}, later
    )
    assert (table["clear"] & (table["psi"] > 0.1)).to_dict() == {name: name != "same" for name in later}
    assert table["band"][["grown", "new", "recoded"]].tolist() == ["399a", "web", "(other)"]


def test_accepting_one_features_shift_leaves_anothers_open(caplog):
    def open_subjects(accept):
        report = run(current=X.assign(age=X["age"] + 30, noise=X["noise"] + 1), findings={"drift": {"accept": accept}})
        return [finding.subjects for finding in report.findings if finding.code == "drift" and not finding.accepted]

    assert open_subjects({"age": "New intake."}) == [["noise"]]
    assert open_subjects({"age": "New intake.", "noise": "Unused."}) == []
    assert open_subjects("Any shift at all.") == [["age", "noise"]]
    assert '{"age": "REASON", "noise": "REASON"}' in caplog.text


def test_pending_outcomes_leave_the_known_ones_in_use():
    current, outcome = loans(900, seed=3)
    known = current.index % 3 > 0
    report = run(current=current.assign(status=outcome.where(known)))
    area = roc_auc_score(outcome[known], MODEL.predict_proba(current[known])[:, 1])
    assert report.table("drift.change").iloc[1][["rows", "value"]].tolist() == [600, pytest.approx(area)]


@pytest.mark.parametrize("odd", [pd.Timestamp("2023-11-05"), pd.NaT])
def test_the_periods_leave_no_lone_row_over(odd):
    dates = pd.Series([odd, *pd.date_range("2024-01-01", "2024-12-31", periods=len(X) - 1)], name="day")
    periods = run(date=dates).table("drift.periods").query("metric == 'accuracy'")
    assert (len(periods), periods["rows"].sum()) == (12, len(X))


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
