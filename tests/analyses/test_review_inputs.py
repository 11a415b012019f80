"""The review analyses run, and can be put into words, on awkward inputs."""

import numpy as np
import pandas as pd
import pytest

import reportgen

SUITE = ["data", "drift", "performance", "calibration", "thresholds", "slices", "weak_spots"]


def table(rows, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "x": rng.normal(size=rows),
            "constant": 1.0,
            "empty": np.nan,
            "id": [f"person-{seed}-{row}" for row in range(rows)],
            "note": [f"a long note on what person {seed}-{row} said" for row in range(rows)],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(400, size=rows), unit="D"),
            "flag": rng.random(rows) < 0.3,
            "count": pd.Series(rng.integers(3, size=rows), dtype="Int64").mask(rng.random(rows) < 0.2),
            "wild": np.where(rng.random(rows) < 0.1, np.inf, rng.normal(size=rows)),
            "<b>": rng.choice(["<i>", "a & b"], rows),
        }
    )


def chances(classes):
    def model(rows):
        odds = np.exp(-((rows[["x"]].to_numpy() - np.linspace(-2, 2, classes)) ** 2))
        return odds / odds.sum(axis=1, keepdims=True)

    return model


CASES = {
    "binary": (chances(2), lambda X: np.arange(len(X)) % 2, "binary"),
    "perfect": (lambda X: (X["x"] > 0) * 1.0, lambda X: (X["x"] > 0) * 1, "binary"),
    "constant": (lambda X: np.full(len(X), 0.3), lambda X: np.arange(len(X)) % 2, "binary"),
    "one class": (chances(2), lambda X: np.zeros(len(X), dtype=int), "binary"),
    "50 classes": (chances(50), lambda X: np.arange(len(X)) % 50, "multiclass"),
    "regression": (lambda X: X["x"], lambda X: X["x"] + X["flag"] * np.sin(np.arange(len(X))), "regression"),
    "exact": (lambda X: X["x"], lambda X: X["x"], "regression"),
}


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("rows", [20, 300])
@pytest.mark.parametrize("case", CASES)
def test_nothing_errors_and_no_identifier_is_saved(case, rows, tmp_path):
    model, target, task = CASES[case]
    X, train, current = (table(rows, seed) for seed in range(3))
    report = reportgen.run(
        model,
        X,
        np.asarray(target(X)),
        train=(train, np.asarray(target(train))),
        current=current.assign(x=current["x"] + 2, weight=np.arange(rows) % 4, when=current["day"]),
        sample_weight=np.arange(rows) % 4,
        groups=X[["<b>", "count", "id", "day", "empty"]] if case in ("binary", "regression") else X[["<b>"]],
        date=X["day"].rename("when"),
        task=task,
        classes=None if task == "regression" else range(50 if task == "multiclass" else 2),
        suite=SUITE,
    )
    assert {name: report.results[name].reason for name in report.errored} == {}
    report.save(tmp_path, formats=["html"])
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "person" not in (tmp_path / "report.json").read_text(encoding="utf-8")
    assert "&lt;i&gt;" in page
    assert "&amp;lt;" not in page


def test_recorded_predictions_are_enough(tmp_path):
    X = table(300, 0).assign(p=lambda X: chances(2)(X)[:, 1], y=lambda X: (X["x"] > 0.5) * 1)
    report = reportgen.run(None, X, "y", predictions="p", train=X.drop(columns="p"), groups=["flag"], suite=SUITE)
    assert {result.status for result in report.results.values()} == {"done"}
    assert "leak" not in [finding.code for finding in report.findings]
    report.save(tmp_path, formats=["html"])
