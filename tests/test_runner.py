import pandas as pd
import pytest

import reportgen
from reportgen.analyses import ice
from tests.loans import fitted, loans

X, y = loans(300)
MODEL = fitted(X, y)
SUITE = {
    "permutation_importance": None,
    "ice": {"rows": 20},
    "shap": {"rows": 30, "scale": "probability"},
    "lime": None,
}


def test_neither_order_nor_company_changes_a_result():
    together = reportgen.run(MODEL, X, y, suite=dict(reversed(SUITE.items())))
    for name, options in SUITE.items():
        for key, table in reportgen.run(MODEL, X, y, suite={name: options}).results[name].tables.items():
            pd.testing.assert_frame_equal(table, together.table(f"{name}.{key}"))


def test_another_seed_gives_other_samples():
    first, second = (reportgen.run(MODEL, X, y, suite=SUITE, seed=seed).table("ice.curves") for seed in (0, 1))
    assert set(first["row"]) != set(second["row"])


def test_a_failing_analysis_is_errored_and_stops_no_other(monkeypatch):
    monkeypatch.setattr(ice, "run", lambda *_: 1 / 0)
    report = reportgen.run(MODEL, X, y, suite=["ice", "performance"])
    assert (report.errored, report.passed) == (["ice"], False)
    assert len(report.table("performance.metrics"))
    with pytest.raises(reportgen.InputError, match=r"ice is errored .*ZeroDivisionError"):
        report.table("ice.curves")


def test_the_default_suite_can_be_adjusted_and_records_its_sizes():
    report = reportgen.run(MODEL, X, y, suite={"defaults": True, "lime": False, "ice": {"rows": 7}})
    assert "lime" not in report.results
    assert (report.config["suite"]["ice"]["rows"], report.config["suite"]["shap"]["rows"]) == (7, 300)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"suite": {"ice": {"features": ["agee"]}}}, "suite.ice.features.0: .* did you mean 'age'"),
        ({"suite": {"permutation_importance": {"metric": "roc_acu"}}}, "did you mean 'roc_auc'"),
        ({"suite": {"permutation_importance": {"metric": "roc_auc_ovr_weighted_"}}}, "did you mean"),
        ({"features": {"incom": "Income"}}, "did you mean 'income'"),
        ({"sed": 3}, "did you mean 'seed'"),
    ],
)
def test_a_misspelt_name_is_refused(settings, message):
    with pytest.raises(reportgen.InputError, match=message):
        reportgen.run(MODEL, X, y, **settings)


def test_a_finding_can_be_tuned_and_accepted():
    rule = {"threshold": 500, "severity": "warning", "accept": "A pilot."}
    report = reportgen.run(MODEL, X, y, suite=["performance"], findings={"few_rows": rule})
    (finding,) = [finding for finding in report.findings if finding.code == "few_rows"]
    assert (finding.severity, finding.accepted) == ("warning", "A pilot.")
    assert "Accepted: A pilot." in report._repr_html_()
