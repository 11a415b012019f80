import json

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen import InputError
from reportgen.review.changes import finding_changes, setting_changes
from reportgen.review.comparison import compare_reports
from tests.browser import pdf_text
from tests.commands import exit_code
from tests.loans import fitted, loans
from tests.programs import require_pango

X, y = loans(500)
FULL, PARTIAL = fitted(X, y), fitted(X[["age", "job"]], y)
SUITE = {"performance": None, "permutation_importance": {"repeats": 2}, "partial_dependence": {"grid": 6}}


def reported(model, rows=slice(None), **more):
    return reportgen.run(model, X[rows], y[rows], **{"positive_class": "bad", "suite": SUITE} | more)


@pytest.fixture(scope="module")
def old():
    return reported(PARTIAL)


@pytest.fixture(scope="module")
def new():
    return reported(FULL)


def test_reports_give_the_same_changes_as_models_with_wider_intervals(old, new):
    paired = reported(FULL, baseline=PARTIAL).table("baseline.metrics")
    result = compare_reports(old, new)
    unpaired = result.tables["metrics"]
    assert list(unpaired["change"]) == pytest.approx(list(paired["change"]))
    assert (unpaired["high"] - unpaired["low"])[0] > (paired["high"] - paired["low"])[0]
    assert (result.facts["verdict"], result.facts["same_data"]) == ("better", True)
    assert compare_reports(new, old).facts["verdict"] == "worse"


def test_curves_on_other_grids_are_read_between_their_points_and_never_beyond():
    def line(slope, values):
        rows = pd.DataFrame({"x": values, "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(values, "D")})
        return reportgen.run(
            lambda rows: slope * (rows["x"] + rows["day"].dt.dayofyear), rows, rows["x"].rename("y") * 1.5,
            suite=["partial_dependence"],
        )  # fmt: skip

    result = compare_reports(line(2.0, np.repeat([0, 10, 20], 9)), line(3.0, np.repeat([5, 15, 25], 9)))
    curves = result.tables["curves"].set_index("feature")
    assert list(curves.loc["x", "old"]) == pytest.approx([2 * (5 + 11), 2 * (15 + 11), np.nan], nan_ok=True)
    assert list(curves.loc["day", "old"]) == pytest.approx([2 * (10 + 6), 2 * (10 + 16), np.nan], nan_ok=True)
    assert result.facts["verdict"] == "unknown"


def test_a_finding_is_gone_only_if_its_analysis_ran_again(new):
    few, unchecked = reported(FULL, slice(60)), reported(FULL, suite=["partial_dependence"])

    def change(*pair):
        return finding_changes(*pair).set_index("code").at["few_rows", "change"]

    assert [change(few, new), change(new, few), change(few, unchecked)] == ["gone", "new", "unchecked"]


def test_changed_settings_and_inputs_are_listed(old, new):
    changes = setting_changes(old, reported(FULL, seed=3)).set_index("setting")
    assert list(changes.loc["seed"]) == ["0", "3"]
    assert {"inputs.income", "inputs.noise"} < set(changes.index)
    assert setting_changes(new, new).empty


def test_an_earlier_report_serves_as_baseline_but_cannot_tell_flips(new, tmp_path):
    new.save(tmp_path, ["json"])
    gates = [{"metric": "roc_auc", "max_drop": 0.01}, {"top_features": 1, "max_changed": 0}, {"max_flips": 0.9}]
    for baseline in new, tmp_path, tmp_path / "report.json":
        report = reported(PARTIAL, baseline=baseline, gates=gates, suite=["partial_dependence"])
        assert [gate.status for gate in report.gates] == ["failed", "failed", "not_evaluable"]
    with pytest.raises(InputError, match=r"baseline: .*same target and positive class"):
        reported(PARTIAL, baseline=new, positive_class="good")


def test_compare_opens_with_its_verdict_in_every_format_and_notes_other_data(old, tmp_path, capsys):
    require_pango()
    old.save(tmp_path / "old", ["json"])
    reported(FULL, slice(400)).save(tmp_path / "new", ["json"])
    out = tmp_path / "out"
    assert exit_code("compare", tmp_path / "old", tmp_path / "new/report.json", "--out", out) == 0
    texts = [(out / f"comparison.{suffix}").read_text(encoding="utf-8") for suffix in ("html", "md")]
    for text in *texts, pdf_text(out / "comparison.pdf"), capsys.readouterr().out:
        assert "scores better than the baseline, but on other data." in text
        assert "500 rows before, 400 rows now" in text
    assert json.loads((out / "comparison.json").read_bytes())["facts"]["same_data"] is False

    assert exit_code("compare", tmp_path / "old", tmp_path / "new", "--out", tmp_path / "new") == 2
    assert exit_code("verify", tmp_path / "new") == 0


def test_the_leading_metric_decides_and_the_trade_off_follows(tmp_path):
    rows, outcomes = loans(4000, seed=3)
    champion = fitted(*loans(2000, seed=4))

    def timid(rows):
        bad = champion.predict_proba(rows.assign(age=45, job="fixed"))[:, 0] / 1.5
        return np.column_stack([bad, 1 - bad])

    suite = ["performance", "baseline"]
    report = reportgen.run(timid, rows, outcomes, positive_class="bad", baseline=champion, suite=suite)
    assert report.results["baseline"].facts["verdict"] == "worse"
    report.save(tmp_path, "markdown")
    headline = (tmp_path / "report.md").read_text("utf-8").splitlines()[2]
    assert "is worse than the baseline in ROC AUC. In exchange, it is better in" in headline
