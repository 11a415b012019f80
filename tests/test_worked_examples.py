"""The figures that docs/methods.md and docs/privacy.md work by hand are those that reportgen gives."""

from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import reportgen
from reportgen.analyses import permutation_importance, weak_spots
from reportgen.analyses.shap.explainer import _sampling_share
from reportgen.engine.sampling import _standard_error
from reportgen.privacy.differencing import crossed
from reportgen.privacy.people import People, person_codes
from reportgen.privacy.pooling import Partition, merged, pooled, spaced_cuts
from reportgen.report import Report
from reportgen.results.storage import from_json, to_json
from reportgen.stats import pseudo_rows
from reportgen.stats.comparisons import critical_z, widest_gap
from reportgen.stats.design import SampleDesign
from reportgen.stats.intervals import Estimate
from reportgen.stats.metrics import ALL_METRICS
from reportgen.stats.scored import Scored
from reportgen.stats.survival import FollowUp
from reportgen.stats.yardstick import has_fallen
from reportgen.study.columns.middles import middles
from reportgen.study.columns.profile import Profile

DOCS = Path(__file__).parent.parent / "docs"
LOAN_COUNTS = [4, 96, 6, 44, 30, 20]
CHANCES = np.repeat([0.02, 0.02, 0.2, 0.2, 0.7, 0.7], LOAN_COUNTS)
DEFAULTS = np.repeat([1, 0] * 3, LOAN_COUNTS)


def assert_printed(found, figures, page="methods.md"):
    """The numbers round to the figures, which are written as the page prints them, and the page has each."""
    text = (DOCS / page).read_text("utf-8").replace("−", "-")
    for number, figure in zip(np.ravel(found), figures.split(), strict=True):
        half_a_digit = 0.5 * 10.0 ** Decimal(figure).as_tuple().exponent
        assert number == pytest.approx(float(figure), abs=half_a_digit + 1e-9)
        assert figure in text


def line(report, table, **keys):
    lines = report.table(table)
    (place,) = np.flatnonzero((lines[list(keys)] == pd.Series(keys)).all(axis=1))
    return lines.iloc[place]


def estimate(report, table, metric):
    return line(report, table, metric=metric)[["value", "low", "high"]].to_numpy(float)


def values(report, table, metrics):
    return report.table(table).set_index("metric").loc[metrics.split(), "value"]


def given(X):
    """The model that predicts what the column `p` says."""
    return X["p"].to_numpy(float)


def run_on(predictions, y, task="binary", **settings):
    return reportgen.run(given, pd.DataFrame({"p": predictions}), np.asarray(y), task=task, **settings)


def parts(sizes):
    return np.repeat(np.arange(len(sizes)), sizes)


@pytest.fixture(scope="module")
def loans():
    return reportgen.run(
        given,
        pd.DataFrame({"p": CHANCES, "grade": np.repeat(["A", "B", "C"], [100, 50, 50])}),
        DEFAULTS,
        task="binary",
        baseline=lambda X: 0.9 * given(X),
        current=pd.DataFrame({"p": np.repeat([0.2, 0.7], 100), "grade": np.repeat(["B", "C"], 100)}),
        suite={name: {} for name in ("performance", "calibration", "thresholds", "baseline", "estimated_performance")}
        | {"outcomes": {"grades": "grade"}},
    )


@pytest.fixture(scope="module")
def product():
    X = pd.DataFrame({"a": np.repeat([1, 1, 3, 3], 10), "b": np.repeat([2, 4, 2, 4], 10)})
    return reportgen.run(
        lambda X: (X["a"] * X["b"]).to_numpy(float),
        X,
        np.linspace(2, 12, 40),
        task="regression",
        suite={name: {} for name in ("partial_dependence", "ale", "interactions", "lime")}
        | {"shap": {"cases": {"rows": [39]}}},
        privacy="exact",
    )


def test_the_loans_have_the_metrics_in_the_table(loans):
    of_decisions = "accuracy recall specificity balanced_accuracy precision f1 selection_rate"
    assert_printed(values(loans, "performance.metrics", of_decisions), "0.85 0.75 0.875 0.8125 0.6 0.667 0.25")
    of_chances = "roc_auc average_precision brier log_loss"
    assert_printed(values(loans, "performance.metrics", of_chances), "0.844 0.524 0.110 0.359")


@pytest.mark.parametrize(
    ("objective", "metrics", "figures"),
    [
        ({}, "bias mae rmse r2", "0 1 1.225 0.571"),
        ({"family": "poisson"}, "deviance d2 gini", "0.438 0.61 0.25"),
        ({"quantile": 0.9}, "pinball coverage", "0.5 0.75"),
    ],
)
def test_four_numbers_have_the_metrics_in_the_table(objective, metrics, figures):
    report = run_on([2, 2, 4, 4] * 5, [1.0, 2, 3, 6] * 5, "regression", suite=["performance"], **objective)
    assert_printed(values(report, "performance.metrics", metrics), figures)


def test_a_rate_with_many_events_gets_the_bootstraps_interval(loans):
    assert_printed(estimate(loans, "performance.metrics", "accuracy"), "0.85 0.80 0.90")


def test_a_rate_with_few_misses_gets_wilsons_interval(loans):
    assert_printed(estimate(loans, "performance.metrics", "recall"), "0.75 0.598 0.858")


def test_pseudo_observations_widen_the_upper_end_of_a_loss(loans):
    brier = ALL_METRICS["brier"]
    scored = Scored(loans.task, DEFAULTS, CHANCES[:, None], np.ones(200))
    sums = np.column_stack(list(brier.terms(scored)))
    pseudo = pseudo_rows.pseudo_sums(brier, scored)

    def widened(low, high):
        resampled = Estimate(brier(scored), low, high)
        return pseudo_rows.widened(resampled, brier.of_sums, sums, pseudo, 1, 200, pseudo_rows.ANY_TAIL)

    assert_printed(widened(brier(scored), brier(scored)).high - brier(scored), "0.014")
    assert_printed(widened(0.082, 0.141), "0.110 0.082 0.144")
    assert_printed(estimate(loans, "performance.metrics", "brier"), "0.110 0.082 0.144")


def test_models_that_decide_alike_may_still_differ_in_accuracy(loans):
    change = line(loans, "baseline.metrics", metric="accuracy")
    assert_printed([change["change"], -change["low"], change["high"]], "0 0.019 0.019")


def test_a_long_tail_is_extrapolated_by_hills_index():
    pulls = np.array([0, 0, 0, 0.3, 0.6, 1, 1.2, 1.5, 2])
    assert_printed(pseudo_rows._tail_factor(pulls, len(pulls), pseudo_rows.ANY_TAIL), "2.87")


def test_unequal_weights_are_worth_fewer_rows():
    assert_printed(SampleDesign(np.repeat([1.0, 3.0], 100)).effective_rows(), "160")


def test_rows_that_err_together_are_worth_fewer_than_their_clusters():
    customers = parts([4] * 10)
    is_right = customers < 6
    design = SampleDesign(np.ones(40), customers)
    assert_printed([design.design_effect(is_right), design.effective_rows(is_right)], "5.92 6.76")
    y = np.arange(40) % 2
    report = run_on(np.where(is_right == y, 0.9, 0.1), y, cluster=customers, suite=["performance"])
    assert_printed(estimate(report, "performance.metrics", "accuracy"), "0.6 0.27 0.86")


def test_cross_validation_widens_by_how_much_the_folds_differ():
    X = pd.DataFrame({"x": [-1.0, 1.0] * 20})
    y = X["x"].to_numpy() * np.repeat([1.5, 2.5], 20)
    report = reportgen.run(LinearRegression().fit(X, y), X, y, cv=parts([20, 20]), task="regression", suite=["folds"])
    assert_printed(report.evaluation.widening, "1.061")


def test_more_tries_need_more_standard_errors():
    assert_printed([critical_z(1), critical_z(20), critical_z(4)], "2.33 3.29 2.81")


def test_the_threshold_on_a_fall_shrinks_with_little_skill():
    assert has_fallen("d2", 0.04, 0.04 - 0.021, 0.1)
    assert not has_fallen("d2", 0.04, 0.04 - 0.019, 0.1)


@pytest.mark.parametrize(("next_best", "is_leak"), [(0.90, True), (0.98, False)])
def test_a_leak_is_three_times_as_near_to_perfect_as_the_next_feature(next_best, is_leak):
    y = np.arange(2000) % 2
    place = np.arange(2000) / 2000
    X = pd.DataFrame({"first": y ^ (place < 0.01), "second": y ^ (place >= next_best)})
    X["third"] = y ^ ((place >= 0.5) & (place < 0.555))
    report = reportgen.run(lambda X: 0.1 + 0.8 * X["first"].to_numpy(), X, y, task="binary", suite=["data"])
    alone = report.table("data.features").set_index("feature")["alone"]
    assert_printed(alone[["first", "second", "third"]], f"0.99 {next_best:.2f} 0.945")
    assert any(finding.code == "leak" for finding in report.findings) == is_leak


def test_psi_has_an_interval_that_allows_for_noise():
    earlier, later = (pd.DataFrame({"k": np.repeat(list("abc"), n)}) for n in ([500, 300, 200], [400, 300, 300]))
    y = np.arange(1000) % 2
    report = reportgen.run(lambda X: np.full(len(X), 0.3), later, y, train=(earlier, y), task="binary", suite=["drift"])
    assert_printed(report.table("drift.features")[["psi", "low", "high"]], "0.063 0.025 0.112")


def test_observed_over_expected_gets_jeffreys_interval_on_the_steadier_rows(loans):
    from scipy.stats import beta

    overall = loans.table("outcomes.overall")
    assert_printed(overall[["observed", "expected", "ratio", "low", "high"]], "40 47 0.85 0.67 1.06")
    by_hand = beta.ppf([0.025, 0.975], 0.2 * 292 + 0.5, 0.8 * 292 + 0.5)
    assert overall[["actual_low", "actual_high"]].to_numpy()[0] == pytest.approx(by_hand, abs=5e-5)


def test_counts_get_fay_and_feuers_interval():
    claims = (np.arange(1000) < 10).astype(float)
    report = run_on(np.full(1000, 0.008), claims, "regression", family="poisson", suite=["outcomes"])
    assert_printed(report.table("outcomes.overall")[["ratio", "low", "high"]], "1.25 0.60 2.29")


def test_a_grade_gets_jeffreys_one_sided_test(loans):
    assert_printed(line(loans, "outcomes.grades", grade="A")["p_value"], "0.087")


def test_the_loans_are_calibrated_as_worked(loans):
    assert_printed(estimate(loans, "calibration.metrics", "calibration_error"), "0.055 0 0.10")
    others = "calibration_bias calibration_slope calibration_intercept"
    assert_printed(values(loans, "calibration.metrics", others), "0.035 0.82 -0.35")


def test_pending_rows_count_by_their_recalibrated_chance(loans):
    expected = loans.table("estimated_performance.estimates").set_index("metric")["estimate"]
    flagged = expected["precision"]
    unflagged = flagged / expected["recall"] - flagged
    assert_printed([unflagged, flagged, expected["recall"]], "0.18 0.57 0.76")


def test_the_loans_rank_as_the_table_of_thresholds_says(loans):
    ks, low, high = estimate(loans, "thresholds.metrics", "ks")
    assert_printed([ks, ks - low, high - ks], "0.625 0.143 0.143")
    assert_printed(values(loans, "thresholds.metrics", "gini"), "0.6875")
    assert_printed(line(loans, "thresholds.lift", decile=1)["lift"], "3")
    assert_printed(line(loans, "thresholds.table", threshold=0.5)["net_benefit"], "0.05")


def test_a_lost_row_leaves_those_at_risk():
    followed = FollowUp(np.arange(1.0, 6), np.array([True, False, True, False, False]), np.ones(5))
    assert_printed(followed.risk_by(np.array([3.0])).value, "0.467")


def test_a_gaps_interval_comes_from_those_of_its_groups():
    report = run_on(
        np.repeat([0.9, 0.1, 0.9, 0.1], [40, 10, 25, 25]),
        np.arange(100) % 2,
        groups=pd.Series(np.repeat(["A", "B"], 50), name="group"),
        favourable_class=1,
        suite=["slices"],
    )
    rates = report.table("slices.metrics").query("metric == 'selection_rate'")
    assert_printed(rates[["value", "low", "high"]], "0.8 0.670 0.888 0.5 0.366 0.634")
    assert_printed(line(report, "slices.gaps", metric="selection_rate")[["gap", "low", "high"]], "0.3 0.113 0.460")
    assert_printed(report.table("slices.ratios")[["ratio", "low", "high"]], "0.625 0.448 0.838")


def test_five_groups_widen_the_lower_margin_of_a_gap():
    groups = np.array([[0.8, 0.67, 0.888], *[[0.5, 0.366, 0.634]] * 4])
    margins = [0.3 - widest_gap(some).low for some in (groups[:2], groups)]
    assert_printed([margins[0], 1.96 * margins[1] / margins[0]], "0.187 2.81")


def test_a_segment_with_four_times_the_error_can_fall_short_of_clear():
    is_wrong = np.repeat([1.0, 0, 1, 0], [10, 10, 10, 70])
    measure = weak_spots._Measure(SampleDesign(np.ones(100)), np.zeros(100, int), is_wrong, is_wrong)
    found = weak_spots._measured(measure, np.arange(100) < 20, "weak_spot", is_share=True)
    assert_printed([found["size"], found["z"]], "4 2.76")


def test_half_of_the_shuffled_rows_of_a_flag_and_its_copy_are_outside_the_data():
    flag = np.arange(200) % 2
    X = pd.DataFrame({"p": flag, "copy": flag})
    report = reportgen.run(given, X, np.linspace(0, 1, 200), task="regression", suite=["ale"])
    assert_printed(report.table("ale.outside")["share"], "0.5 0.5")


def test_a_row_counts_in_permutation_importance_as_itself_and_as_a_donor(monkeypatch):
    next_row = np.array([[1], [2], [3], [0]])
    monkeypatch.setattr(permutation_importance, "_donors", lambda weight, repeats, rng: next_row.repeat(repeats, 1))
    x = np.arange(4.0)
    report = run_on(x, x, "regression", suite={"permutation_importance": {"metric": "mae"}})
    assert_printed(report.table("permutation_importance.scores")[["mean", "low", "high"]], "1.5 0.52 2.48")


def test_the_product_has_the_curves_that_are_worked(product):
    curve = product.table("partial_dependence.curves").query("feature == 'a'")
    assert_printed([*curve["mean"], (curve["high"] - curve["mean"]).iloc[-1]], "3 9 0.93")
    assert_printed(product.table("ale.curves").query("feature == 'a'")["effect"], "-3 3")
    assert_printed(product.table("interactions.pairs")[["strength", "h2"]], "1 0.071")


def test_shap_averages_a_features_move_over_both_orders(product):
    assert_printed(product.table("shap.baseline")["value"], "6")
    assert_printed(product.table("shap.cases")["value"], "3.5 2.5")
    assert_printed(line(product, "shap.ranking", feature="a")["mean"], "3")


def test_shaps_error_adds_up_the_strata_and_allows_for_few_rounds():
    variances = np.full((1, 4), 0.25**2 * 0.8**2 / 16)
    assert_printed(_standard_error(variances, 16), "0.102")


def test_a_sampled_background_adds_the_error_of_a_mean():
    class Sample(list):
        weight = np.ones(100)

    assert_printed(0.5 * np.sqrt(_sampling_share(Sample(range(100)), 1000)), "0.047")


def test_a_lime_weight_is_the_effect_of_its_change(product):
    assert_printed(line(product, "lime.weights", feature="a")["weight"], "-8")


def test_noise_is_scaled_by_the_interquartile_range():
    x = np.linspace(0, 40, 20_000)
    report = run_on(x, x, "regression", suite={"robustness": {"noise": 0.05, "rows": len(x)}})
    mean_size = line(report, "robustness.trials", kind="noise")["moved"]
    assert mean_size * np.sqrt(np.pi / 2) == pytest.approx(0.74, abs=0.02)


def test_hospitals_count_as_people_until_the_rows_have_ids():
    hospitals = parts([50] * 12)
    everyone = np.ones(600, bool)
    counts = [People(person_codes(ids, hospitals)).among(everyone) for ids in (None, pd.Series(range(600)))]
    assert counts == [12, 600]


def test_twelve_rows_at_three_each_are_too_few_people():
    assert People(rows_each=3).enough(parts([12, 13]), 2).tolist() == [False, True]


@pytest.mark.parametrize(
    ("sizes", "saved"),
    [
        ([60, 36, 3, 2], {"married": 60, "single": 36, "(other)": 5}),
        ([60, 36, 3], {"married + (other)": 63, "single": 36}),
    ],
)
def test_small_groups_are_pooled_and_a_small_pool_joins_the_largest(sizes, saved):
    groups = pooled(Partition(["married", "single", "widowed", "divorced"], parts(sizes)), People())
    assert pd.Series(groups.labels)[groups.codes].value_counts().to_dict() == saved


def test_a_small_band_joins_its_neighbour():
    assert np.bincount(merged(parts([20, 3, 20]), People())).tolist() == [20, 23]


def test_the_four_most_extreme_people_at_each_end_are_not_printed():
    assert Profile(pd.Series(np.arange(1, 101)), np.ones(100)).printable_range == (5, 96)


def test_a_step_one_person_from_the_last_is_dropped():
    assert spaced_cuts(np.arange(100), [50, 51, 56], People()) == [50, 56]


def test_a_small_cell_is_hidden_with_those_that_would_give_it_back():
    cell = parts([3, 20, 60, 25, 40, 50])
    sexes, jobs = Partition(["Women", "Men"], cell // 3), Partition(["A", "B", "C"], cell % 3)
    crossing, _ = crossed(sexes, jobs, 60, People())
    saved = dict(zip(crossing.labels, np.bincount(crossing.codes), strict=True))
    assert saved == {"Women × C": 60, "Men × C": 50, "(other)": 88}


@pytest.mark.parametrize(("pending", "mean", "rows"), [(3, "0.2", 100), (5, "0.233", 105)])
def test_a_few_pending_people_are_left_out_of_what_is_saved_of_the_window(pending, mean, rows):
    group = ["u", "v"] * 50
    current = pd.DataFrame({"p": np.repeat([0.2, 0.9], [100, pending]), "group": group + ["u"] * pending})
    outcomes = np.append(np.arange(100) % 3 == 0, np.full(pending, np.nan))
    report = reportgen.run(
        given,
        pd.DataFrame({"p": np.linspace(0.1, 0.9, 100), "group": group}),
        np.arange(100) % 2,
        task="binary",
        groups="group",
        current=(current, outcomes),
        suite=["drift", "current_groups"],
    )
    saved = from_json(to_json(report), Report)
    assert saved.table("drift.score")["mean_after"].item() == pytest.approx(current["p"][:rows].mean())
    assert_printed(saved.table("drift.score")["mean_after"], mean, "privacy.md")
    assert saved.table("current_groups.metrics")["rows"].sum() == rows
    assert report.table("current_groups.metrics")["rows"].sum() == 100 + pending


def test_a_blends_number_is_the_fifth_lowest_of_ten():
    profile = Profile(pd.Series(np.arange(18, 91).repeat(5)), np.ones(365))
    ages = pd.Series([21, 24, 26, 29, 31, 35, 38, 42, 47, 90])
    assert middles(profile, ages, np.arange(10)[None], People()).tolist() == [31]
