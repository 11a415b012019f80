import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reportgen


def twins(rows=1000, seed=0, noise=0.1):
    rng = np.random.default_rng(seed)
    a = rng.normal(size=rows)
    return pd.DataFrame({"a": a, "b": a + noise * rng.normal(size=rows), "c": rng.normal(size=rows)})


def ale(model, X, weight=None, **options):
    return reportgen.run(model, X, X["c"].rename("y"), sample_weight=weight, task="regression", suite={"ale": options})


def curve(report, feature):
    return report.table("ale.curves").query("feature == @feature")


@settings(derandomize=True, max_examples=10, deadline=None)
@given(slope=st.floats(-5, 5), seed=st.integers(0, 99))
def test_a_linear_model_has_a_straight_curve_centred_on_the_rows(slope, seed):
    X = twins(200, seed)
    line = curve(ale(lambda rows: slope * rows["a"] + 3 * rows["b"], X, features="a"), "a")
    values = line["value"].to_numpy(float)
    centre = X["a"][X["a"].between(values[0], values[-1])].mean()
    assert line["effect"].to_numpy() == pytest.approx(slope * (values - centre), abs=1e-9)


def test_each_step_is_the_mean_change_of_its_own_rows():
    X = twins()
    line = curve(ale(lambda rows: rows["a"] * rows["b"] ** 2, X, features="a"), "a")
    edges = line["value"].to_numpy(float)
    steps = (X["b"] ** 2).groupby(pd.cut(X["a"], edges), observed=True).mean() * np.diff(edges)
    assert np.diff(line["effect"]) == pytest.approx(steps.to_numpy())


def test_what_the_model_does_outside_the_data_moves_only_partial_dependence():
    report = ale(lambda rows: rows["a"] + 10 * (rows["a"] - rows["b"] > 1.5), twins(), features="a")
    line = curve(report, "a")
    assert np.diff(line["effect"]) == pytest.approx(np.diff(line["value"].to_numpy(float)))
    assert np.ptp(report.table("ale.dependence")["effect"]) > np.ptp(line["effect"]) + 5


def test_categories_get_their_own_effects_in_an_order_of_likeness():
    X = twins().assign(grade=lambda X: pd.qcut(X["a"], 4, labels=list("QBZD")).astype(str))
    worth = {"Q": 1.0, "B": 5.0, "Z": -2.0, "D": 0.0}
    line = curve(ale(lambda rows: rows["grade"].map(worth) + rows["a"], X, features="grade"), "grade")
    assert "".join(line.sort_values("step")["value"]) in ("QBZD", "DZBQ")
    assert line["effect"].tolist() == pytest.approx([worth[level] - 1 for level in line["value"]])


def test_whole_weights_give_what_repeated_rows_give():
    X = twins(400).assign(a=lambda X: X["a"].round().clip(-1, 1))
    weight = np.where(X["c"] > 0, 3, 1)
    weighted, repeated = (
        curve(ale(lambda rows: rows["a"] * rows["c"], *data, features="a"), "a")["effect"].tolist()
        for data in [(X, weight), (X.loc[X.index.repeat(weight)],)]
    )
    assert weighted == pytest.approx(repeated)


@pytest.mark.slow
def test_intervals_cover_the_true_curve():
    covered = []
    for seed in range(150):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame({"a": rng.integers(5, size=300), "c": rng.normal(size=300)})
        line = curve(ale(lambda rows: rows["a"] * (1 + 2 * rows["c"]), X, features="a"), "a")
        truth = line["value"].astype(float) - 2
        covered += list((line["low"] <= truth) & (truth <= line["high"]))
    print("coverage", np.mean(covered))
    assert 0.92 <= np.mean(covered) <= 0.98


def test_a_copy_of_a_feature_puts_nine_shuffled_rows_in_ten_outside_the_data():
    report = ale(lambda rows: rows["a"] + rows["c"], twins(3000, noise=0))
    outside = report.table("ale.outside").set_index("feature")
    assert outside.loc["a", "partner"] == "b"
    assert outside.loc["a", "share"] == pytest.approx(0.9, abs=0.01)
    assert outside.loc["c", "share"] == 0
    (finding,) = report.findings
    assert (finding.code, finding.values["feature"], finding.values["count"]) == ("correlated_features", "a", 1)


@pytest.mark.parametrize("rows", [20, 100, 1000])
def test_independent_features_raise_no_finding(rows):
    for seed in range(5):
        X = pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, 8)), columns=list("abcdefgh"))
        report = ale(lambda rows: rows.sum(axis=1), X)
        assert report.results["ale"].status == "done"
        assert not report.findings


def test_the_captions_of_both_methods_that_extrapolate_say_how_far(tmp_path):
    X, suite = twins(2000, noise=0), ["ale", "partial_dependence", "permutation_importance"]
    report = reportgen.run(lambda rows: rows["a"] + rows["c"], X, (X["a"] + X["c"]).rename("y"), suite=suite)
    page = report.save(tmp_path, "html")[0].read_text()
    assert page.count("are unlike real ones, most of all for a (90%)") == 2
