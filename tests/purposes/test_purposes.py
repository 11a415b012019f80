"""A purpose is a data file, which sets the words, page one, the suite, the order and the cross-reference."""

import re
from pathlib import Path

import joblib
import pytest

import reportgen
from reportgen.config import Draft
from reportgen.errors import InputError
from reportgen.render.purposes import PURPOSES, built_in_purposes
from reportgen.render.settings import DOCUMENTS
from tests.commands import exit_code
from tests.loans import amounts, fitted, grades, loans
from tests.purposes.pages import page_one, printed

X, y = loans(900)
MODEL = fitted(X, y)
QUICK = ["performance", "thresholds", "calibration", "outcomes"]


def report(purpose, suite=QUICK, **settings):
    settings = {"positive_class": "bad", "favourable_class": "good"} | settings
    return reportgen.run(MODEL, X, y, purpose=purpose, suite=suite, **settings)


@pytest.mark.parametrize(
    ("purpose", "numbers"),
    [
        ("general", "ROC AUC.*Accuracy.*Recall.*Precision"),
        ("lending", "Gini.*Observed / expected.*Share approved.*KS"),
        ("clinical", "ROC AUC.*Observed / expected.*Calibration slope.*Brier"),
        ("alerts", "Precision.*Recall.*Share alerted.*Average precision"),
    ],
)
def test_page_one_has_the_purposes_four_numbers(purpose, numbers):
    assert re.search(numbers, page_one(report(purpose)))


def test_the_share_approved_is_that_of_the_favourable_decision():
    assert f"Share approved {(MODEL.predict(X) == 'good').mean():.1%}" in page_one(report("lending"))


def test_outcomes_are_named_only_where_it_is_known_which_is_the_bad_one():
    usual, turned = printed(report("lending")), printed(report("lending", positive_class="good"))
    unknown = printed(report("lending", positive_class="good", favourable_class=None))
    assert "predicts default" in usual and "predicts repayment" in turned
    assert f"{(y == 'bad').mean():.1%} default" in usual and f"{(y == 'bad').mean():.1%} default" in turned
    assert "900 applications" in unknown and "repayment" not in unknown and "approved" not in unknown


def test_the_owners_words_win_and_are_not_paired_with_the_purposes():
    text = printed(report("lending", words={"row": "loan", "positive": "fraud"}))
    assert "900 loans" in text and "predicts fraud" in text and "declined" in text and "repayment" not in text


def test_a_purposes_words_are_translated():
    text = printed(report("lending"), language="zh")
    assert "申请" in text and not re.search("application|approved|Jeffreys' test", text)


@pytest.mark.parametrize(
    ("suite", "has_cohort", "has_reasons"),
    [(None, True, False), ({"defaults": True, "reasons": None}, True, True), (["calibration"], False, False)],
)
def test_a_suite_is_laid_over_the_purposes(suite, has_cohort, has_reasons):
    found = report("clinical", suite, groups=["job"])
    assert ("cohort" in found.results, "reasons" in found.results) == (has_cohort, has_reasons)
    assert len(found.table("calibration.groups")) == 9


def test_a_section_in_brief_is_given_whole_once_it_finds_something():
    assert "in bins of similar predictions" not in printed(report("lending"))
    too_high = reportgen.run(lambda rows: MODEL.predict_proba(rows)[:, 1] ** 0.3, X, y, purpose="lending", suite=QUICK)
    assert "in bins of similar predictions" in printed(too_high)


def test_a_copy_makes_a_purpose_of_ones_own_that_the_report_keeps(tmp_path, capfd):
    assert exit_code("purpose", "lending") == 0
    text = capfd.readouterr().out.replace("row: application", "row: mortgage").replace("[gini,", "[brier,")
    text = text.replace("order: [performance, outcomes", "order: [thresholds, performance, outcomes")
    (mine := tmp_path / "mine.yaml").write_text(text.replace("name: SR 26-2", "name: Policy <b>7</b> 100%"))
    report(mine).save(tmp_path / "out", "json")
    mine.unlink()
    assert str(tmp_path) not in (tmp_path / "out/report.json").read_text()
    text = printed(reportgen.load(tmp_path / "out"))
    assert "900 mortgages" in text and "Brier score 0." in text.partition("Contents")[0]
    assert "3.2 What would another threshold do?" in text and "Policy <b>7</b> 100%" in text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("key_numbers: [ginny]", "line 1: key_numbers: there is no metric 'ginny'.*gini"),
        ("words: {row: loan}\norder: [outcome]", "line 2: order: .*outcomes"),
        ("suite:\n  shap: {row: 5}", "line 2: suite.shap.row"),
        ("gates: [{metric: roc_auc}]", "line 1: gates.0"),
        ("exhibit: [equation]", "line 1: exhibit: .*exhibits"),
    ],
)
def test_a_mistake_in_a_purpose_names_its_line(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=f"mine.yaml, {message}"):
        report(tmp_path / "mine.yaml")


def test_an_unknown_purpose_is_refused():
    with pytest.raises(InputError, match=r"no purpose or file 'lendng'.*lending"):
        report("lendng")


def test_a_cross_reference_points_only_at_evidence_that_is_there():
    without = printed(report("lending"))
    graded = printed(report("lending", {"outcomes": {"grades": "job"}}))
    assert "Jeffreys' test for each grade – None in this report" in without
    assert "Jeffreys' test for each grade – §3." in graded and "NIST" not in graded
    assert "NIST" in printed(report(None))


@pytest.mark.slow
@pytest.mark.parametrize("purpose", built_in_purposes())
def test_the_gates_that_init_suggests_run(tmp_path, monkeypatch, purpose):
    monkeypatch.chdir(tmp_path)
    joblib.dump(MODEL, "model.joblib")
    X.assign(status=y).to_csv("test.csv", index=False)
    inputs = "--model", "model.joblib", "--data", "test.csv", "--target", "status", "--group", "job"
    assert exit_code("init", *inputs, "--purpose", purpose) == 0
    text = Path("report.yaml").read_text().replace("# gates:", "gates:").replace("#   - {", "  - {")
    Path("report.yaml").write_text(
        text.replace("FEATURE, max", "age, max").replace("# favourable_class:", "favourable_class: good")
    )
    assert exit_code("run", "report.yaml", "--format", "json", "-q") in (0, 1)
    found, suggested = reportgen.load("report"), Draft({"purpose": PURPOSES / f"{purpose}.yaml"}).config().purpose.gates
    assert found.purpose.name == purpose and len(found.gates) == len(suggested) and not found.errored


@pytest.mark.slow
@pytest.mark.parametrize("purpose", ["lending", "pricing", "clinical", "alerts"])
@pytest.mark.parametrize("kind", ["binary", "multiclass", "regression", "recorded"])
def test_every_purpose_takes_every_kind_of_model(purpose, kind):
    from sklearn.linear_model import LinearRegression

    target = {"multiclass": grades(X), "regression": amounts(X)}.get(kind, y)
    model = fitted(X, target, LinearRegression() if kind == "regression" else None)
    settings = {"baseline": fitted(X[["age"]], target, LinearRegression() if kind == "regression" else None)}
    if kind == "recorded":
        model, settings = None, {"predictions": MODEL.predict_proba(X)[:, 1], "favourable_class": "good"}
    found = reportgen.run(model, X, target, groups=["job"], purpose=purpose, effort=0.1, **settings)
    assert all("900" in printed(found, template) for template in DOCUMENTS[:3])
