import numpy as np
import pytest

import reportgen
from tests.loans import fitted, loans

X, y = loans(200)
MODEL = fitted(X, y)
IDS = [f"L{number:04}" for number in range(200)]


def run(suite, **settings):
    return reportgen.run(MODEL, X, y, suite=suite, positive_class="bad", **settings)


def test_picked_cases_are_what_they_are_called():
    rows = run(["lime"], threshold=0.4).table("cases.list").set_index("kind")["row"]
    score = MODEL.predict_proba(X)[:, 0]
    assert rows["borderline"] == np.abs(score - 0.4).argmin()
    assert rows["false_positive"] == np.where(y == "good", score, 0).argmax()
    assert rows["false_negative"] == np.where(y == "bad", score, 1).argmin()
    assert score[rows["typical"]] == pytest.approx(np.median(score[(y == "bad") & (score >= 0.4)]), abs=0.02)


def test_shap_and_lime_explain_the_same_rows():
    report = run({"shap": {"rows": 20}, "lime": {"cases": 6}})
    rows = [set(report.table(name)["row"]) for name in ("cases.list", "shap.steps", "lime.weights")]
    assert rows[0] == rows[1] == rows[2] <= set(report.table("shap.values")["row"])
    assert len(rows[0]) == 6


@pytest.mark.parametrize(
    ("cases", "ids"),
    [([12, 3], None), (["L0012", "L0003"], IDS), ({"rows": [12, 3]}, IDS), ({"ids": ["L0012", "L0003"]}, IDS)],
)
def test_cases_can_be_named_by_id_or_position(cases, ids):
    assert list(run({"shap": {"cases": cases}}, id=ids).table("cases.list")["row"]) == [12, 3]


@pytest.mark.parametrize(
    ("suite", "message"),
    [
        ({"lime": {"cases": [200]}}, "suite.lime.cases: no test rows .* position 200"),
        ({"lime": {"cases": {"ids": "L1"}}}, "Set data.id"),
        ({"shap": {"cases": 2}, "lime": {"cases": 3}}, "explain the same cases"),
    ],
)
def test_cases_that_cannot_be_had_are_refused(suite, message):
    with pytest.raises(reportgen.InputError, match=message):
        run(suite)
