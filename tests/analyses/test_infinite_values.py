"""Infinite values are counted, drawn and explained, as missing ones are."""

import warnings

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier

import reportgen
from reportgen.render.templating.text import plain_text
from reportgen.study.columns.profile import Profile


def debts(seed, rows=1200):
    """A ratio that is ∞ for 8% of the rows, which all default, −∞ for 4% and missing for 3%."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"ratio": rng.gamma(2, 1, rows), "a": rng.normal(size=rows)})
    X["ratio"] += rng.choice([0, np.inf, -np.inf, np.nan], rows, p=[0.85, 0.08, 0.04, 0.03])
    return X, ((X["a"] + rng.logistic(size=rows) > 1) | (X["ratio"] == np.inf)).astype(int).rename("y")


X, y = debts(1)
MODEL = LGBMClassifier(n_estimators=30, verbose=-1).fit(*debts(0))


@pytest.fixture(scope="module")
def report():
    named = {"features": ["ratio"]}
    cases = {"cases": {"rows": [int(X["ratio"].argmax()), int(X["ratio"].argmin())]}}
    suite = {"defaults": True, "ice": named, "ale": named, "shap": cases}
    suite["partial_dependence"] = {"pairs": [["ratio", "a"]], "rows": len(X)}
    earlier = LGBMClassifier(n_estimators=5, verbose=-1).fit(*debts(0))
    gates = [{"feature": "ratio", "direction": "decreasing"}]
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        report = reportgen.run(MODEL, X, y, train=debts(0), baseline=earlier, suite=suite, gates=gates)
    assert not report.errored
    return report


def test_they_are_counted_and_have_points_of_their_own(report):
    assert report.table("data.features").set_index("feature").at["ratio", "infinite"] == np.isinf(X["ratio"]).mean()
    curve = report.table("partial_dependence.curves").query("feature == 'ratio'").set_index("value")["mean"]
    shares = report.table("partial_dependence.distribution").query("feature == 'ratio'").set_index("value")["share"]
    for mark, value in ("∞", np.inf), ("−∞", -np.inf):
        assert curve[mark] == pytest.approx(MODEL.predict_proba(X.assign(ratio=value))[:, 1].mean())
        assert shares[mark] == pytest.approx((X["ratio"] == value).mean())
    assert report.gates[0].details["end_at"] == "∞"


def test_shap_draws_them_and_a_case_names_them(report):
    dots = report.table("shap.points").query("feature == 'ratio'")
    assert (dots["at"] == "∞").mean() == pytest.approx(0.08, abs=0.025)
    assert dots.loc[dots["at"] == "∞", "value"].median() > 2
    assert {"∞", "−∞"} <= set(report.table("shap.steps").query("feature == 'ratio'")["band"])


@pytest.mark.parametrize("language", ["en", "zh"])
def test_every_page_can_be_drawn(report, language, tmp_path):
    report.save(tmp_path, ["html", "markdown"], language=language)
    text = plain_text((tmp_path / "report.html").read_text("utf-8"))
    assert "∞" in text and ("ratio is infinite in" in text) == (language == "en")


def test_a_feed_that_turns_infinite_has_drifted():
    finite = X[np.isfinite(X["ratio"])]
    current = finite.assign(ratio=finite["ratio"].mask(finite.index % 20 == 0, np.inf))
    (found,) = reportgen.run(MODEL, finite, y[finite.index], current=current, suite=["drift"]).findings
    assert (found.code, found.values["band"], found.values["before"]) == ("drift", "∞", 0)


@pytest.mark.parametrize("finite", [np.arange(400) / 7, np.arange(400), np.arange(400) % 2])
def test_each_is_a_band_of_its_own_unless_too_few_people_hold_it(finite):
    def labels(count):
        column = pd.Series([*[-np.inf] * count, *finite, *[np.inf] * count, np.nan])
        bands = Profile(column, np.ones(len(column))).bands(4)
        return [bands.labels[code] for code in bands.codes(column)]

    found = labels(5)
    assert found[:5] + found[-6:] == ["−∞"] * 5 + ["∞"] * 5 + ["(missing)"]
    assert not any("∞" in label for label in found[5:-6] + labels(4))
