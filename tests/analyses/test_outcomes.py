from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit
from scipy.stats import beta, binom, chi2
from statsmodels.stats.proportion import proportion_confint

import reportgen
from reportgen.errors import InputError
from reportgen.privacy.differencing import set_apart
from reportgen.privacy.people import People
from reportgen.privacy.pooling import Partition
from reportgen.stats.design import SampleDesign
from tests.render.samples import html


def people(rows=6000, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({"a": rng.normal(size=rows), "b": rng.normal(size=rows)}), rng


def risk(intercept):
    return lambda X: expit(intercept + X["a"] - 0.5 * X["b"]).to_numpy()


def drawn(chance, rng):
    return pd.Series(rng.random(len(chance)) < chance, name="y").astype(int)


def run(model, X, y, options=None, also=(), **settings):
    report = reportgen.run(model, X, y, suite={"outcomes": options, **dict.fromkeys(also)}, **settings)
    assert not report.errored
    return report


def found(report):
    return {finding.code: finding.values for finding in report.findings}


@pytest.mark.parametrize("events", [0, 1, 7, 400])
def test_a_constant_probability_gets_jeffreys_interval_and_the_mid_p_value(events):
    level = SampleDesign(np.ones(1000)).level(np.arange(1000) < events, np.full(1000, 0.004))
    low, high = proportion_confint(events, 1000, method="jeffreys")
    assert (level.low, level.high) == pytest.approx((low if events else 0, high), rel=2e-3)
    tail = binom.cdf(events, 1000, 0.004) - binom.pmf(events, 1000, 0.004) / 2
    assert level.p_value == pytest.approx(2 * min(tail, 1 - tail), abs=1e-4)


@pytest.mark.parametrize("claims", [0, 3, 40])
def test_rare_counts_get_the_exact_poisson_interval(claims):
    level = SampleDesign(np.ones(100_000)).level(1.0 * (np.arange(100_000) < claims), np.full(100_000, 1e-4), event=1)
    exact = np.nan_to_num(chi2.ppf([0.025, 0.975], [2 * claims, 2 * claims + 2])) / 2
    assert np.array([level.low, level.high]) * 100_000 == pytest.approx(exact, rel=1e-3)


@pytest.mark.parametrize("kind", ["rare", "weighted", "clustered", "cost"])
def test_the_interval_of_the_ratio_holds_the_truth(kind):
    rng, held = np.random.default_rng(0), []
    for _ in range(400):
        chance = expit(rng.normal(-5 if kind == "rare" else -2, 1, 1200))
        weight = rng.lognormal(0, 1, 1200) if kind == "weighted" else np.ones(1200)
        clusters = np.arange(1200) // 12 if kind == "clustered" else None
        y = (rng.random(1200) if clusters is None else rng.random(100)[clusters]) < chance
        if kind == "cost":
            y = y * rng.lognormal(-0.5, 1, 1200)
        _, low, high = SampleDesign(weight, clusters).level(y, chance).ratios()
        held.append(low <= 1 <= high)
    assert 0.92 <= np.mean(held) <= 0.98


@pytest.mark.parametrize(("intercept", "rows"), [(-7.4, 60_000), (-3, 4000), (5, 30_000)])
def test_twice_the_rarer_outcome_is_found_at_any_base_rate(intercept, rows):
    X, rng = people(rows)
    y = drawn(risk(intercept)(X), rng)
    assert not found(run(risk(intercept), X, y))
    assert list(found(run(risk(intercept - np.sign(intercept) * np.log(2)), X, y))) == ["miscalibrated"]


def test_a_group_that_is_off_is_found_where_the_total_is_right():
    X, rng = people(20_000)
    channel = pd.Series(rng.choice(["branch", "broker"], len(X), p=[0.9, 0.1]), name="channel")
    weight, chance = rng.uniform(0.5, 2, len(X)), risk(-4)(X)
    y = drawn(chance * np.where(channel == "broker", 2, 0.89), rng)
    report = run(risk(-4), X, y, also=["performance"], groups=channel, sample_weight=weight)
    assert "miscalibrated" not in found(report)
    assert found(report)["miscalibrated_group"]["group"] == "broker"
    totals = pd.DataFrame({"observed": weight * y, "expected": weight * chance}).groupby(channel).sum()
    lines = report.table("outcomes.groups").query("column == 'channel'")
    assert lines[["observed", "expected"]].to_numpy() == pytest.approx(totals.to_numpy())
    same = report.table("performance.metrics").set_index("metric").loc["observed_over_expected", "value":"high"]
    assert list(report.table("outcomes.overall").loc[0, "ratio":"high"]) == pytest.approx(list(same))


def test_a_feature_that_the_model_underrates_is_found_and_so_are_overconfident_bands():
    X, rng = people(30_000)
    y = drawn(risk(-4)(X), rng)
    assert found(run(lambda d: risk(-3.9)(d.assign(b=0)), X, y))["miscalibrated_group"]["column"] == "b"
    extreme = risk(-5.3)(2 * X)
    values = found(run(None, X, y, predictions=extreme * y.mean() / extreme.mean() / 1.01 % 1))["miscalibrated"]
    assert values["band"] is not None


@pytest.mark.parametrize("origin", [-3, 0, 1000])
def test_a_regression_that_is_off_is_found_wherever_its_zero_lies(origin):
    X, rng = people(2000)
    y = pd.Series(origin + X["a"] + rng.normal(size=len(X)), name="y")
    sound = run(lambda d: origin + d["a"], X, y)
    assert not found(sound)
    bands = y.groupby(pd.qcut(X["a"], 10), observed=True).mean()
    assert list(sound.table("outcomes.bands")["actual"]) == pytest.approx(list(bands), abs=0.02)
    assert list(found(run(lambda d: origin + 0.5 + d["a"], X, y))) == ["miscalibrated"]


def test_small_groups_that_lack_large_costs_by_chance_are_not_off_and_one_that_is_overcharged_is():
    X, rng = people(12_000)
    mean, branch = np.exp(7 + 0.3 * X["a"]), pd.Series(np.arange(len(X)) % 400, name="branch")
    y = (mean * rng.gamma(0.7, 1 / 0.7, len(X)) * np.where(branch == 7, 0.15, 1)).rename("y")
    lines = run(None, X, y, predictions=mean, groups=branch, family="gamma").table("outcomes.groups")
    assert list(lines.loc[lines["off"], "group"]) == ["7"]
    assert (lines["p_value"] < 0.01).mean() < 0.02


def test_each_of_several_classes_is_totalled():
    X, rng = people(3000)
    model = lambda d, third=0.1: np.tile([0.6, 0.4 - third, third], (len(d), 1)) + 0 * d[["a"]].to_numpy()  # noqa: E731
    y = pd.Series(rng.choice(3, len(X), p=[0.6, 0.35, 0.05]), name="y")
    report = run(model, X, y, classes=[0, 1, 2])
    assert list(report.table("outcomes.overall")["observed"]) == list(np.bincount(y))
    assert found(report)["miscalibrated"]["output"] == 2


def graded(events, rows=(1000, 1000, 1000)):
    grade = np.repeat(["AA", "B", "A"], rows)
    y = np.concatenate([np.arange(size) < count for count, size in zip(events, rows, strict=True)]).astype(int)
    X = pd.DataFrame({"pd": pd.Series(grade).map({"AA": 0.01, "A": 0.02, "B": 0.05}), "rating": grade})
    return run(None, X, pd.Series(y, name="y"), {"grades": "rating"}, predictions="pd")


def test_grades_are_ordered_by_prediction_and_back_tested():
    report = graded([12, 50, 20])
    table = report.table("outcomes.grades")
    assert list(table["grade"]) == ["AA", "A", "B"]
    events = np.array([12, 20, 50])
    assert list(table["p_value"]) == pytest.approx(beta.cdf([0.01, 0.02, 0.05], events + 0.5, 1000.5 - events))
    assert report.results["outcomes"].facts["concentration"] == pytest.approx(1 / 3)
    assert not found(report)


def test_the_page_says_why_a_grade_with_a_small_p_value_is_no_finding():
    report = graded([16, 50, 20])
    assert report.table("outcomes.grades")["p_value"].min() < 0.05 and not found(report)
    assert "Not every bold p-value" in html(report)


def test_grades_that_fail_are_out_of_order_or_hold_most_rows_are_findings():
    values = found(graded([10, 15, 60]))
    assert values["grade_too_low"]["grade"] == "A"
    assert (values["grade_order"]["grade"], values["grade_order"]["other"]) == ("B", "A")
    assert found(graded([80, 5, 2], (8000, 100, 100)))["grade_concentration"]["grade"] == "AA"


def test_a_column_to_total_by_is_no_group_for_fairness_and_must_exist():
    X, rng = people(500)
    X, y = X.assign(channel=rng.choice(["x", "y"], 500)), drawn(risk(0)(X), rng)
    model = sm.Logit(y, X[["a", "b"]]).fit(disp=0)
    report = run(model, X, y, {"by": "channel"}, also=["slices"])
    assert "channel" in set(report.table("outcomes.groups")["column"])
    assert report.results["slices"].status == "skipped"
    with pytest.raises(InputError, match=r"suite\.outcomes\.by.*did you mean 'channel'"):
        run(model, X, y, {"by": "chanel"})


def smallest_difference(first, second):
    """By brute force, the fewest rows, other than none, by which sums of parts of two codings differ."""
    unions = [
        [np.isin(codes, np.flatnonzero(marks)) for marks in product([0, 1], repeat=codes.max() + 1)]
        for codes in (first, second)
    ]
    return min((size for one, other in product(*unions) if (size := (one != other).sum())), default=5)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([0, 0, 0, 1, 2, 3, 9]), min_size=12, max_size=12))
def test_joined_parts_leave_no_few_rows_to_subtraction(cells):
    counts = np.array(cells).reshape(4, 3) + 5 * np.eye(4, 3, dtype=int)
    first, second = np.divmod(np.repeat(np.arange(12), counts.ravel()), 3)
    joined = set_apart(Partition(list("abcd"), first), [second], People()).codes
    assert smallest_difference(joined, second) >= 5
    assert (joined == first).all() == (smallest_difference(first, second) >= 5)


def test_a_feature_that_differs_from_a_group_by_two_people_is_not_totalled_beside_it():
    X, rng = people(900)
    sex = pd.Series(np.repeat(["f", "m", "x"], 300), name="sex")
    X["title"] = np.repeat(["Ms", "Mr", "Mx"], [302, 298, 300])
    lines = run(risk(0), X, drawn(risk(0)(X), rng), groups=sex).table("outcomes.groups").set_index("column")
    assert list(lines.loc["sex", "rows"]) == [300, 300, 300]
    assert sorted(lines.loc["title", "rows"]) == [300, 600]


def test_slope_and_intercept_are_those_of_statsmodels():
    X, rng = people(3000)
    y, chance = drawn(risk(-3)(X), rng), risk(-2.5)(1.5 * X)
    table = run(None, X, y, also=["calibration"], predictions=chance).table("calibration.metrics").set_index("metric")
    fits = {
        "calibration_slope": sm.GLM(y, sm.add_constant(logit(chance)), sm.families.Binomial()),
        "calibration_intercept": sm.GLM(y, np.ones(len(y)), sm.families.Binomial(), offset=logit(chance)),
    }
    for name, model in fits.items():
        fit = model.fit(cov_type="HC0")
        assert list(table.loc[name]) == pytest.approx([fit.params.iloc[-1], *fit.conf_int().iloc[-1]], rel=1e-4)


def test_net_benefit_is_true_positives_less_false_ones_at_the_thresholds_odds():
    X, rng = people(1000)
    chance = risk(-1)(X)
    y = drawn(chance, rng)
    report = reportgen.run(None, X, y, predictions=chance, suite={"thresholds": {"values": 0.2}})
    line, picked = report.table("thresholds.table").iloc[0], chance >= 0.2
    assert line["net_benefit"] == pytest.approx((y[picked].sum() - (1 - y[picked]).sum() / 4) / 1000)
    assert line["net_benefit_all"] == pytest.approx(y.mean() - (1 - y.mean()) / 4)


@pytest.mark.parametrize(
    ("role", "test", "train", "share"),
    [
        ("id", np.arange(400) // 4, np.arange(400) // 4 + 50, 0.5),
        ("cluster", np.arange(400) % 10, (np.arange(400) % 3).astype(str), 0.3),
        ("id", np.arange(400) + 1000, np.arange(400), None),
        ("id", np.arange(400), np.arange(400), None),
    ],
    ids=["repeated ids", "clusters as text", "other ids", "row numbers"],
)
def test_the_same_people_in_training_and_test_data_are_a_finding(role, test, train, share):
    (X, rng), (earlier, _) = people(400), people(400, seed=1)
    training = earlier.assign(who=train, y=drawn(risk(0)(earlier), rng))
    y = drawn(risk(0)(X), rng)
    report = reportgen.run(risk(0), X.assign(who=test), y, train=training, suite=["data"], **{role: "who"})
    assert found(report).get("shared_ids", {}).get("share") == share


@pytest.mark.slow
@pytest.mark.parametrize(
    "truth",
    [lambda p: p / 8, lambda p: 1.15 * p, lambda p: 1 - (1 - p) / 3, lambda p: 3 * p / (1 + 2 * p)],
    ids=["an eighth", "a little more", "a third of the rest", "three times the odds"],
)
def test_no_band_is_blamed_for_an_error_that_is_the_same_everywhere(truth):
    def model(rows):
        return expit(0.2 * rows.sum(axis=1) - 1.8).to_numpy()

    blamed = 0
    for seed in range(15):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.normal(size=(4500, 8)), columns=list("abcdefgh"))
        report = reportgen.run(model, X, drawn(truth(model(X)), rng), suite=["outcomes"])
        blamed += "miscalibrated_group" in [finding.code for finding in report.findings]
    assert blamed <= 1
