"""A gate passes only on the whole of its evidence, and its line says what that was."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import reportgen
from reportgen import InputError
from reportgen.render.document import Document
from reportgen.render.settings import Output
from reportgen.render.templating.text import plain_text
from reportgen.review.gates.base import KINDS

START = pd.Timestamp("2024-01-01")


def risk(rows):
    return expit(1.5 * rows["a"] - rows["b"]).to_numpy()


def table(rows=2000, seed=0, days=720):
    """Two features, an outcome that `risk` predicts as well as can be, and dates in order."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": rng.normal(size=rows), "b": rng.normal(size=rows)})
    when = START + pd.to_timedelta(np.arange(rows) * days // rows, "D")
    return frame.assign(y=(rng.random(rows) < risk(frame)).astype(int), when=when)


def judged(gate, test=None, model=risk, **more):
    """The report with one gate."""
    test = table() if test is None else test
    more = {"suite": ["performance"]} | more
    more["data"] = {"window": more.pop("window")} if "window" in more else more.get("data", {})
    if "current" in more:
        more.setdefault("date", "when")
    report = reportgen.run(model, test, "y", gates=[gate], **more)
    assert not report.errored
    return report


def line(report, template="model_card"):
    """What the table of gates says."""
    page = Document(report, Output(template=template)).render(f"{template}.html.j2")
    return plain_text(page.partition('<table class="gates')[2].partition("</table>")[0])


def coin_from(current, first, last=None):
    """The rows, with outcomes by a coin between two days."""
    broken = current["when"].between(first, last or current["when"].max())
    return current.assign(y=current["y"].mask(broken, np.random.default_rng(1).integers(0, 2, len(current))))


AUC_NOW = {"metric": "roc_auc", "min": 0.75, "data": "current"}


@pytest.mark.parametrize("role", ["sample_weight", "cluster", "date", "id"])
@pytest.mark.parametrize("as_vector", [False, True])
def test_current_data_that_lacks_a_column_with_a_role_is_refused(role, as_vector):
    test = table(300)
    values = test["when"] if role == "date" else pd.Series(np.arange(300) // 3 + 1)
    test = test.drop(columns="when")
    given = {role: values.rename("own")} if as_vector else {role: "own"}
    test = test if as_vector else test.assign(own=values)
    with pytest.raises(InputError, match=rf"^data\.{role.removeprefix('sample_')}: .*(Add the column 'own'|of ids)"):
        reportgen.run(risk, test, "y", current=test[["a", "b", "y"]], suite=["drift"], **given)


def test_current_data_that_lacks_the_exposure_is_refused_even_without_outcomes():
    test = table(300).assign(years=0.5, y=np.arange(300) % 3).drop(columns="when")
    with pytest.raises(InputError, match=r"^data\.exposure: .*Add the column 'years'"):
        reportgen.run(lambda rows: risk(rows) * 4, test, "y", exposure="years", current=test[["a", "b"]])


def test_a_vectors_name_finds_its_column_in_the_current_data():
    test, weight = table(300).drop(columns="when"), pd.Series(np.arange(300) % 7 + 1.0, name="w")
    report = reportgen.run(risk, test, "y", sample_weight=weight, current=test.assign(w=weight), suite=["performance"])
    auc = report.table("current.performance.metrics")["value"][0]
    assert auc == pytest.approx(roc_auc_score(test["y"], risk(test), sample_weight=weight))


@pytest.mark.parametrize(
    "gate",
    [
        AUC_NOW,
        {"metric": "calibration_error", "max": 0.1, "data": "current"},
        {"metric": "accuracy", "by": "side", "min": 0.62, "data": "current"},
        {"findings": "warning", "data": "current"},
    ],
    ids=str,
)
def test_the_window_holds_for_every_gate_on_current_data(gate):
    def status(current):
        sides = {"side": lambda rows: rows.index % 2}
        accepted = {"low_recall": {"severity": "note"}}
        more = {"current": current.assign(**sides), "window": "90 days", "findings": accepted}
        return judged(gate, table().assign(**sides), **more).status

    current = table(6000, seed=3)
    assert status(coin_from(current, "2025-09-22")) == "failed"
    assert status(coin_from(current, START, "2025-09-21")) == "passed"


def test_the_number_is_that_of_the_window_and_the_line_names_its_days():
    current = table(4000, seed=3)
    current.loc[3900:, "y"] = np.nan
    report = judged(AUC_NOW, current=current, window="90 days", suite=["performance", "drift"])
    known = current[current["when"] >= "2025-09-22"].dropna()
    assert report.gates[0].value == pytest.approx(roc_auc_score(known["y"], risk(known)))
    assert f"{len(known)} current rows from 2025-09-22 to 2025-12-02. 100 more have no known outcome" in line(report)
    assert report.table("drift.periods")["start"].nunique() > 6


def test_outcomes_from_before_the_window_can_fail_a_gate_but_not_pass_it():
    current = table(4000, seed=3)
    pending = {"y": lambda rows: rows["y"].mask(rows["when"] >= "2025-06-01")}
    report = judged(AUC_NOW, current=current.assign(**pending), window="90 days")
    assert (report.status, report.gates[0].scope.until) == ("not_evaluable", "2025-05-31")
    assert "Those days lie before the window" in line(report)
    broken = coin_from(current, "2025-03-01").assign(**pending)
    assert judged(AUC_NOW, current=broken, window="90 days").status == "failed"
    assert judged(AUC_NOW, current=current.assign(**pending)).status == "passed"


@pytest.mark.slow
@pytest.mark.parametrize("window", [None, "1 year"])
@pytest.mark.parametrize(
    "gate",
    [
        AUC_NOW,
        {"metric": "accuracy", "by": "side", "min": 0.68, "data": "current"},
        {"metric": "roc_auc", "max_drop": 0.02, "data": "current"},
    ],
    ids=str,
)
def test_a_month_that_clearly_fails_is_not_averaged_away(gate, window):
    current = table(12_000, seed=3).assign(side=lambda rows: rows.index % 2)
    late = current["when"] >= "2025-11-21"
    more = {"test": table().assign(side=lambda rows: rows.index % 2), "window": window}
    if "max_drop" in gate:
        more["baseline"] = lambda rows: expit(1.5 * rows["a"] - 0.2 * rows["b"])
    assert judged(gate, current=current, **more).status == "passed"
    current.loc[late, "b"] *= -3
    report = judged(gate, current=current, **more)
    assert (report.status, report.gates[0].scope.is_part) == ("failed", True)
    assert report.gates[0].scope.since >= "2025-11-01" and "The whole window passes" in line(report)
    assert judged(gate, current=current, **more | {"window": "all"}).status == "passed"


@pytest.mark.parametrize("first", ["2024-01-01", "2024-01-17", "2024-02-10", "2024-03-02"])
def test_a_shift_that_fills_any_month_is_not_averaged_away_over_its_quarter(first):
    current = table(3000, seed=3, days=91).drop(columns="y")
    current.loc[current["when"].between(first, pd.Timestamp(first) + pd.Timedelta(days=29)), "b"] += 0.8
    report = judged({"max_drift": 0.25}, current=current, window="1 quarter", suite=["drift"])
    (found,) = (one.values for one in report.findings if one.code == "drift")
    assert report.table("drift.features")["psi"].max() < 0.1
    assert (report.status, found["feature"], found["in_part"]) == ("failed", "b", True)
    assert abs(pd.Timestamp(found["since"]) - pd.Timestamp(first)).days <= 10
    page = plain_text(Document(report, Output(template="monitoring")).render("monitoring.html.j2"))
    assert "No feature shows a clear, large shift" not in page and f"and from {found['since']}" in page


def test_the_months_of_a_steady_feed_raise_nothing():
    for seed in range(10):
        current = table(700, seed=10 + seed, days=91).drop(columns="y")
        report = judged({"max_drift": 0.1}, current=current, window="1 quarter", suite=["drift"])
        assert report.passed and not report.findings


@pytest.mark.slow
@pytest.mark.parametrize("window", [None, "90 days"])
@pytest.mark.parametrize(
    "strays",
    [
        ["2052-01-03"],
        ["2026-01-03"],
        ["2205-12-01"] * 20,
        [None] * 12,
        ["1970-01-01"] * 12,
        [f"{year}-03-01" for year in range(1990, 2020)] * 2,
    ],
    ids=lambda strays: str(strays[0]),
)
def test_stray_dates_neither_move_nor_empty_the_window(strays, window):
    current = table(4000, seed=3)
    clean = judged({"max_drift": 0.1}, current=current, window=window).data["current"].window
    current.loc[: len(strays) - 1, "when"] = pd.to_datetime(strays)
    report = judged({"max_drift": 0.1}, current=current, window=window)
    found = report.data["current"].window
    assert report.passed
    assert (found.since, found.until, found.rows - found.undated) == (clean.since, clean.until, clean.rows)


@pytest.mark.parametrize("lost", [pd.NaT, pd.Timestamp("1970-01-01"), pd.Timestamp("1900-01-01")])
def test_many_undated_rows_are_no_pass_and_their_shift_is_found(lost):
    current = table(4000, seed=3)
    current.loc[3000:, "when"] = lost
    report = judged({"max_drift": 0.25}, current=current)
    assert (report.status, report.gates[0].reason) == ("not_evaluable", "incomplete")
    assert "1,000 rows have no date" in line(report)
    assert judged({"max_drift": 0.25}, current=current, window="all").passed
    current.loc[3000:, "a"] += 1
    assert "drift" in [one.code for one in judged({"max_drift": 0.25}, current=current).findings]


@pytest.mark.parametrize(
    "codes",
    [
        np.arange(1, 16),
        np.arange(30, 60),
        2024 + np.arange(1, 16) / 100,
        pd.date_range("2023-01-01", periods=15, freq="MS"),
        ["AAA", "Aaa", "AA", "Aa", "A", "a"],
        ["BAA1", "Baa1", "BAA2", "Baa2", "AABB", "aabb"],
    ],
    ids=lambda codes: str(codes[0]),
)
def test_a_gate_sees_every_group_of_a_file(codes, tmp_path):
    test = table(6000)
    place = np.arange(len(test)) % len(codes)
    test["y"] = (risk(test) > 0.5) ^ (place == 5)
    test.assign(price_month=np.asarray(codes)[place]).drop(columns="when").to_csv(tmp_path / "test.csv", index=False)
    model = LogisticRegression().fit(test[["a", "b"]], risk(test) > 0.5)
    report = judged({"metric": "accuracy", "by": "price_month", "min": 0.3}, tmp_path / "test.csv", model)
    assert report.gates[0].value < 0.02
    assert f"Groups judged: {len(codes)} of {len(codes)}." in line(report)


@pytest.mark.parametrize(
    ("spellings", "groups"),
    [(["Female", "female ", "MALE", "Male"], 2), (["F", "f", "M", "M "], 2), (["AA", "Aa ", "Aa", "aa"], 3)],
)
@pytest.mark.parametrize("is_feature", [False, True])
def test_letter_case_sets_codes_apart_but_not_words(spellings, groups, is_feature, tmp_path):
    test = table(600).drop(columns="when")
    test.assign(kind=spellings * 150).to_csv(tmp_path / "test.csv", index=False)

    def singling_out(rows):
        return risk(rows) * rows["kind"].map({"Female": 0.9, "Male": 0.8, "F": 0.9, "M": 0.8, "AA": 0.9}).fillna(1)

    model = singling_out if is_feature else LogisticRegression().fit(test[["a", "b"]], test["y"])
    report = judged({"metric": "recall", "by": "kind", "min": 0.1}, tmp_path / "test.csv", model)
    assert f"Groups judged: {groups} of {groups}." in line(report)


@pytest.mark.parametrize(
    "gate",
    [
        {"metric": "precision", "min": 0.5},
        {"metric": "precision", "max_gap": 0.5},
        {"metric": "observed_over_expected", "max": 2},
        {"metric": "precision", "min": 0.99, "waiver": {"reason": "Known.", "expires": "2999-01-01"}},
    ],
    ids=str,
)
def test_a_number_that_the_model_leaves_undefined_is_no_pass(gate):
    test = table().assign(sex=lambda rows: np.array(["f", "m", "x"])[rows.index % 3])
    report = judged(gate | {"by": "sex"}, test, lambda rows: risk(rows) * (rows["sex"] != "f"))
    assert report.status == "not_evaluable"
    assert "Groups judged: 2 of 3. The model's own predictions leave the number undefined for “f”" in line(report)


def test_groups_that_the_data_cannot_judge_are_counted():
    test = table().assign(town=lambda rows: np.where(rows.index % 2, "east", "west"))
    test.loc[test.index[test["y"] == 0][:40], "town"] = "quiet"
    test.loc[1990:, "town"] = [f"hamlet {number}" for number in range(10)]
    report = judged({"metric": "recall", "by": "town", "min": 0.1}, test)
    assert report.passed
    assert "Groups judged: 3 of 4. 10 values that have too few rows each are taken as one group." in line(report)
    assert "too thin to judge “quiet”" in line(report)


def test_a_drop_is_judged_against_a_report_only_on_the_same_rows(tmp_path):
    test, gate = table().drop(columns="when"), {"metric": "roc_auc", "max_drop": 0.05}
    champion = reportgen.run(risk, test, "y", suite=["performance"])
    test.sample(frac=1, random_state=0).to_csv(tmp_path / "test.csv", index=False)
    assert judged(gate, tmp_path / "test.csv", baseline=champion).passed
    report = judged(gate, test[:1500], baseline=champion)
    assert (report.gates[0].reason, "other_rows: true" in line(report)) == ("other_rows", True)
    report = judged(gate | {"other_rows": True}, test[:1500], baseline=champion)
    assert report.passed and "not tested on the same data" in line(report)
    assert not judged(gate, test, baseline=champion, sample_weight=1.0 + test["y"]).passed


@pytest.mark.parametrize(
    ("low", "high"),
    [(2.05, np.inf), (-np.inf, -2.3), (0.31, 0.35), (50, np.inf)],
    ids=["top", "bottom", "notch", "one"],
)
def test_direction_sees_a_reversal_anywhere_in_the_range(low, high):
    test = table(3000)
    test.loc[0, "a"] = 123.456

    def model(rows):
        return np.where(rows["a"].between(low, high), 0.99 if high < 0 else 0.01, risk(rows))

    gate = {"feature": "a", "direction": "increasing"}
    report = judged(gate, test, model)
    assert judged(gate, test).passed and not report.passed
    assert "123.4" not in Document(report, Output()).render("model_card.html.j2")
    drawn = report.table("partial_dependence.curves").query("feature == 'a'")["mean"]
    assert (drawn.diff().min() < -0.3) != report.gates[0].details["at_extremes"]


def test_an_outlier_does_not_dwarf_a_reversal():
    test = table().assign(y=lambda rows: rows["a"] + rows["b"])
    test.loc[0, "a"] = 1e6
    report = judged({"feature": "a", "direction": "increasing"}, test, lambda rows: rows["a"] - 2 * (rows["a"] > 0))
    assert report.gates[0].value > 0.5


def test_a_column_that_another_table_lost_cannot_silence_a_warning():
    test = table().assign(who=lambda rows: rows.index + 5000, side=lambda rows: rows.index % 2).drop(columns="when")
    train, gate = table(seed=1).assign(who=lambda rows: rows.index + 9000, side=test["side"]), {"findings": "warning"}
    assert judged(gate, test, id="who", train=train).passed
    report = judged(gate, test, id="who", train=train.drop(columns="who"))
    assert report.status == "not_evaluable" and "The training data lacks “who”" in line(report)
    assert judged({"findings": "critical"}, test, id="who", train=train.drop(columns="who")).passed
    model = LogisticRegression().fit(train[["a", "b"]], train["y"])
    assert judged(gate, test, model, groups="side", current=train, date=None).passed
    assert not judged(gate, test, model, groups="side", current=train.drop(columns="side"), date=None).passed


def test_every_gates_line_says_what_it_covered():
    test = table().assign(team=lambda rows: rows.index % 2)
    test.loc[:9, "y"] = np.nan
    gates = [gate for gate in FAILING.values() if "data" not in gate and "card" not in gate]
    more = {
        "train": table(seed=1).assign(team=test["team"]),
        "baseline": risk,
        "favourable_class": 0,
        "suite": ["performance"],
        "date": "when",
    }
    report = reportgen.run(risk, test, "y", gates=gates, **more)
    assert line(report).count(" 1,990 test rows. 10 more have no known outcome.") == len(gates)


@pytest.mark.slow
@pytest.mark.parametrize("template", ["model_card", "validation", "summary", "review", "monitoring", "eu_annex_iv"])
def test_no_tick_stands_over_an_open_serious_finding(template, tmp_path):
    def headline(**entry):
        own = [{"title": "The target leaks into an input", "severity": "critical"} | entry]
        report = judged({"metric": "roc_auc", "min": 0.6}, register=own)
        assert report.passed
        report.save(tmp_path, ["html", "markdown"], template=template)
        verdict = (tmp_path / "report.html").read_text().partition('<p class="verdict ')[2].partition("</p>")[0]
        return verdict + "".join((tmp_path / "report.md").read_text().splitlines()[:4])

    assert headline().startswith("critical") and not {"✓", "✅"} & set(headline())
    assert {"✓", "✅"} <= set(headline(status="accepted", response="It is known at application."))


# A model that fails every kind of gate, and would seem to pass many if a column or the latest dates were lost.
FAILING = {
    "metric": {"metric": "roc_auc", "min": 0.8},
    "metric, current": {"metric": "roc_auc", "min": 0.7, "data": "current"},
    "metric, interval": {"metric": "accuracy", "min": 0.6, "interval": True, "data": "current"},
    "group": {"metric": "accuracy", "by": "team", "min": 0.4},
    "group, current": {"metric": "accuracy", "by": "team", "min": 0.4, "data": "current"},
    "gap": {"metric": "accuracy", "by": "team", "max_gap": 0.3},
    "ratio": {"metric": "favourable_rate", "by": "team", "min_ratio": 0.98},
    "drop": {"metric": "recall", "max_drop": 0.005},
    "flips": {"max_flips": 0.01},
    "top_features": {"top_features": 2, "max_changed": 0},
    "direction": {"feature": "a", "direction": "increasing"},
    "share": {"feature": "a", "max_share": 0.1},
    "drift": {"max_drift": 0.25},
    "findings": {"findings": "warning", "data": "current"},
    "card": {"card": ["owner"]},
}
NAMES = {"a": "a", "b": "b", "y": "y", "w": "w", "firm": "firm", "team": "team", "when": "when"}


@cache
def faulty(seed):
    """Rows that weigh most where the model knows least, a team that it gets wrong, and a last quarter gone astray."""
    rows = table(2400, seed)
    rows = rows.assign(w=np.where(rows["a"].abs() < 0.5, 20.0, 1.0), firm=rows.index // 40, team=rows.index % 15 + 1)
    rows["y"] = rows["y"].mask(rows["team"] == 6, (risk(rows) < 0.5).astype(int))
    if seed:
        rows = coin_from(rows, "2025-09-22")
        rows.loc[rows["when"] >= "2025-09-22", "b"] += 1.5
    return rows


def statuses(test, current, names=NAMES):
    own = {new: old for old, new in names.items()}

    def model(rows):
        return np.where(rows[names["a"]] > 2.2, 0.01, risk(rows.rename(columns=own)))

    def champion(rows):
        return expit(0.5 - rows[names["b"]])

    gates = [
        {key: names.get(value, value) if key in ("by", "feature") else value for key, value in gate.items()}
        for gate in FAILING.values()
    ]
    try:
        report = reportgen.run(
            model,
            test.rename(columns=names)[[names[name] for name in NAMES]],
            names["y"],
            current=current.rename(columns=names),
            baseline=champion,
            sample_weight=names["w"],
            cluster=names["firm"],
            date=names["when"],
            data={"window": "90 days"},
            favourable_class=0,
            gates=gates,
            suite=["performance"],
        )
    except InputError:
        return {}
    assert not report.errored
    return dict(zip(FAILING, report.gates, strict=True))


def test_the_faulty_model_fails_every_kind_of_gate():
    gates = statuses(faulty(0), faulty(1))
    assert {name: gate.status for name, gate in gates.items()} == dict.fromkeys(FAILING, "failed")
    assert {gate.kind for gate in gates.values()} == {kind.kind for kind in KINDS}


@pytest.mark.slow
@settings(derandomize=True, max_examples=8, deadline=None, phases=[Phase.generate])
@given(
    seed=st.integers(0, 1000),
    words=st.permutations(["age", "income", "vintage_month", "price", "count", "score", "weight", "id"]),
    lost_column=st.sampled_from([None, None, None, "w", "firm", "team", "when"]),
    lost_dates=st.sampled_from([slice(0), slice(-300, None), slice(-9, None), slice(None, None, 2), slice(10)]),
)
def test_no_harmless_change_or_loss_turns_a_failure_into_a_pass(seed, words, lost_column, lost_dates):
    current = faulty(1).copy()
    current.loc[current.index[lost_dates], "when"] = pd.NaT
    current = current.drop(columns=lost_column or [])
    shuffled = (rows.sample(frac=1, random_state=seed).reset_index(drop=True) for rows in (faulty(0), current))
    gates = statuses(*shuffled, dict(zip(NAMES, words, strict=False)))
    assert [name for name, gate in gates.items() if not gate.blocks] == []
    assert bool(gates) == (lost_column is None)
