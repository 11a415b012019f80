"""A model is judged by what it was fitted to."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression, PoissonRegressor

import reportgen
from reportgen import InputError
from tests.benchmarks.hard_samples import costs
from tests.commands import exit_code
from tests.policies import frequency, policies, severity

DATA = policies()
X, CLAIMS, YEARS = DATA[["age", "power"]], DATA["claims"], DATA["years"]


def run(model=frequency, X=X, y=CLAIMS, suite=("performance",), **settings):
    report = reportgen.run(model, X, y, suite=list(suite), **settings)
    assert not report.errored
    return report


def metric(report, name, column="value"):
    return report.table("performance.metrics").set_index("metric").loc[name, column]


def alarms(report):
    return {finding.code for finding in report.findings if finding.severity != "note"}


def text(report, tmp_path, **output):
    report.save(tmp_path, formats=["html"], **output)
    return " ".join((tmp_path / "report.html").read_text().split())


@pytest.mark.parametrize("power", [1, 1.4, 2, 3])
def test_deviance_and_d2_are_those_of_scikit_learn_on_rates_weighted_by_exposure(power):
    totals, weight = DATA["cost"] + (power >= 2), np.arange(len(X)) % 3
    report = run(y=totals, exposure=YEARS, sample_weight=weight, power=power)
    given = {"y_true": totals / YEARS, "y_pred": frequency(X), "sample_weight": YEARS * weight, "power": power}
    assert metric(report, "deviance") == pytest.approx(sk.mean_tweedie_deviance(**given))
    assert metric(report, "d2") == pytest.approx(sk.d2_tweedie_score(**given))
    assert metric(report, "observed_over_expected") == pytest.approx(weight @ totals / (weight * YEARS @ frequency(X)))


def test_gini_is_twice_the_area_above_the_lorenz_curve_whatever_the_order_of_ties():
    def tariff(rows):
        return frequency(rows).round(1) + 0.01

    report, cells = run(tariff, exposure=YEARS), DATA.groupby(tariff(X))[["years", "claims"]].sum()
    years, claims = (np.append(0, cells[name].cumsum()) / cells[name].sum() for name in cells)
    assert metric(report, "gini") == pytest.approx(1 - 2 * np.trapezoid(claims, years))
    curve = report.table("performance.lorenz")
    assert 1 - 2 * np.trapezoid(curve["outcome"], curve["exposure"]) == pytest.approx(metric(report, "gini"), abs=1e-3)


def test_the_bands_of_the_lift_hold_equal_exposure_and_all_the_claims():
    lift = run(exposure=YEARS).table("performance.lift")
    assert list(lift["exposure"]) == pytest.approx([YEARS.sum() / 10] * 10, rel=0.01)
    assert lift["exposure"] @ lift["observed"] == pytest.approx(CLAIMS.sum())


def test_exposure_is_no_feature_and_reaches_the_training_rows_in_each_form():
    table = DATA[["age", "power", "years", "claims"]]
    by_name = run(X=table, y="claims", exposure="years", train=table)
    assert list(by_name.features) == ["age", "power"]
    for report in by_name, run(exposure=YEARS, train=(X, CLAIMS, YEARS)):
        assert metric(report, "deviance", "train") == pytest.approx(metric(report, "deviance"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"exposure": YEARS - 0.5}, "cannot be an exposure"),
        ({"exposure": YEARS * (CLAIMS == 0)}, "arose with no exposure"),
        ({"exposure": YEARS, "sample_weight": YEARS}, "already weighs"),
        ({"exposure": YEARS, "train": (X, CLAIMS)}, "outcomes but no exposure"),
        ({"family": "gamma"}, "targets above 0"),
        ({"family": "tweedie"}, "give the power"),
        ({"family": "poisson", "power": 1.5}, "only tweedie"),
        ({"family": "poisson", "quantile": 0.5}, "that or a quantile"),
        ({"model": LogisticRegression().fit(X, CLAIMS > 0), "y": CLAIMS > 0, "exposure": YEARS}, "chooses a class"),
        ({"model": PoissonRegressor().fit(X.join(YEARS), CLAIMS), "X": DATA, "exposure": "years"}, "predict a total"),
    ],
)
def test_settings_that_would_give_wrong_rates_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        run(**settings)


def test_rows_without_exposure_count_for_nothing():
    claimed = DATA[CLAIMS > 0]
    some, every = (run(X=d[list(X)], y=d["cost"], exposure=d["claims"], family="gamma") for d in (claimed, DATA))
    assert metric(every, "deviance") == pytest.approx(metric(some, "deviance"))


def test_counts_of_zero_and_one_are_not_taken_for_classes():
    assert run(y=CLAIMS.clip(0, 1), exposure=YEARS).task.family == "poisson"


def test_no_claims_at_all_leave_the_interval_of_an_exact_poisson_test():
    report = run(X=X[:50], y=CLAIMS[:50] * 0, exposure=YEARS[:50])
    exact = stats.chi2.ppf(0.975, 2) / 2 / (YEARS[:50] @ frequency(X[:50]))
    assert metric(report, "observed_over_expected", "high") == pytest.approx(exact, rel=0.15)


@pytest.mark.parametrize(
    "model",
    [lambda rows: 0.04 / frequency(rows), lambda rows: frequency(rows) * (rows["age"] < 1), lambda r: 0.2 + 0 * r.age],
)
def test_a_tariff_that_is_backwards_flat_or_free_for_some_has_no_skill(model):
    assert "no_skill" in alarms(run(model, exposure=YEARS, family="poisson"))


def test_a_frequency_model_that_learned_noise_is_overfitted_although_d2_is_small():
    from sklearn.ensemble import HistGradientBoostingRegressor

    train = policies(seed=1)
    model = HistGradientBoostingRegressor(loss="poisson", max_iter=30)
    model.fit(train[list(X)], train["claims"] / train["years"], sample_weight=train["years"])
    assert "overfitting" in alarms(run(model, DATA, "claims", exposure="years", train=train))


@pytest.mark.parametrize(("old", "verdicts"), [(frequency, {"worse"}), (lambda r: 0.23 + 0 * r.age, {"mixed"})])
def test_a_tariff_that_undercharges_is_not_called_better(old, verdicts, tmp_path):
    report = run(lambda rows: 0.75 * frequency(rows), suite=["baseline"], exposure=YEARS, baseline=old)
    judged = report.table("baseline.metrics").set_index("metric")["verdict"]
    assert report.results["baseline"].facts["verdict"] in verdicts
    assert (judged["observed_over_expected"], judged["mae"]) == ("worse", "changed")
    bands = report.table("baseline.double_lift")
    assert bands["exposure"] @ bands["old"] == pytest.approx(YEARS @ old(X))
    assert "Mean absolute error" not in text(report, tmp_path)


def test_importance_is_the_rise_in_deviance():
    report = run(suite=["permutation_importance"], exposure=YEARS)
    shuffled = [frequency(X.assign(age=np.random.default_rng(seed).permutation(X["age"]))) for seed in range(20)]
    losses = [sk.mean_poisson_deviance(CLAIMS / YEARS, one, sample_weight=YEARS) for one in (frequency(X), *shuffled)]
    scores = report.table("permutation_importance.scores").set_index("feature")
    assert scores.at["age", "mean"] == pytest.approx(np.mean(losses[1:]) - losses[0], rel=0.1)


@pytest.mark.parametrize(("level", "expected"), [(0.9, set()), (0.8, {"miscalibrated"}), (0.96, {"miscalibrated"})])
def test_a_quantile_is_judged_by_pinball_loss_and_coverage(level, expected, tmp_path):
    y = 3 * X["age"] + np.random.default_rng(1).normal(size=len(X))

    def model(rows):
        return 3 * rows["age"] + stats.norm.ppf(level)

    report = run(model, y=y.rename("delay"), quantile=0.9)
    assert metric(report, "pinball") == pytest.approx(sk.mean_pinball_loss(y, model(X), alpha=0.9))
    assert metric(report, "d2") == pytest.approx(sk.d2_pinball_score(y, model(X), alpha=0.9), rel=1e-3)
    assert metric(report, "coverage") == pytest.approx((y <= model(X)).mean())
    assert alarms(report) == expected
    assert "predicts the 0.9 quantile of delay" in text(report, tmp_path)


def test_the_true_quantile_of_a_count_is_not_miscalibrated_by_its_ties():
    y = np.random.default_rng(1).poisson(8 * frequency(X))
    assert not alarms(run(lambda rows: stats.poisson.ppf(0.7, 8 * frequency(rows)), y=y, quantile=0.7))


def test_a_rare_outcome_is_not_judged_at_a_threshold_that_nobody_chose(tmp_path):
    def chance(rows):
        return frequency(rows) / 8

    y = np.random.default_rng(1).random(len(X)) < chance(X)
    report = run(chance, y=y)
    assert [finding.code for finding in report.findings] == ["no_threshold"]
    assert metric(report, "observed_over_expected") == pytest.approx(y.sum() / chance(X).sum())
    assert 'key-name">Accuracy' not in text(report, tmp_path)
    assert alarms(run(chance, y=y, threshold=0.5)) == {"low_recall"}


def test_overconfidence_is_overfitting_although_the_ranking_holds():
    def rows(seed, noise):
        margin = np.random.default_rng(seed).normal(size=(2, 2000))
        return pd.DataFrame({"margin": margin[0]}), margin[0] + noise * margin[1] > 0

    report = run(lambda d: stats.logistic.cdf(30 * d["margin"]), *rows(0, 0.35), train=rows(1, 0.02))
    assert [finding.values["metric"] for finding in report.findings if finding.code == "overfitting"] == ["log_loss"]


def test_a_class_with_no_test_rows_is_left_out_of_the_means():
    y = pd.Series(np.digitize(X["age"], [-0.5, 0.5]))
    model, rows = LogisticRegression(C=1e4).fit(X, y), X[y < 2].copy()
    rows.iloc[0, 0] = 3
    report = run(model, rows, y[y < 2])
    for name, score in {"recall": sk.recall_score, "f1": sk.f1_score, "precision": sk.precision_score}.items():
        assert metric(report, name) == pytest.approx(
            score(y[y < 2], model.predict(rows), labels=[0, 1], average="macro")
        )


def test_an_earlier_report_shows_that_a_tariff_now_undercharges():
    report = run(lambda rows: 0.6 * frequency(rows), exposure=YEARS, baseline=run(exposure=YEARS))
    assert report.results["baseline"].facts["verdict"] == "worse"
    with pytest.raises(InputError, match="one is of rates"):
        run(baseline=report)


@pytest.mark.parametrize(
    ("model", "target", "settings"),
    [
        (frequency, "claims", {"exposure": "years"}),
        (severity, "cost", {"exposure": "claims", "family": "gamma"}),
        (lambda rows: stats.poisson.ppf(0.8, 9 * frequency(rows)), "calls", {"quantile": 0.8}),
    ],
)
def test_the_default_suite_has_no_warning_for_a_true_model(model, target, settings):
    def table(seed):
        rows = policies(seed=seed)
        rows["calls"] = np.random.default_rng(seed).poisson(9 * frequency(rows))
        return rows[[*X, target, *filter(None, [settings.get("exposure")])]]

    report = reportgen.run(model, table(2), target, train=table(3), groups=(X["age"] > 0).rename("tier"), **settings)
    assert not report.errored
    assert not alarms(report)


@pytest.mark.parametrize("library", ["sklearn", "statsmodels"])
def test_a_tariffs_relativities_are_the_factors_by_which_its_predictions_move(library, tmp_path):
    from statsmodels.formula.api import poisson

    if library == "sklearn":
        model = PoissonRegressor(alpha=0).fit(X, CLAIMS / YEARS, sample_weight=YEARS)
    else:
        model = poisson("claims ~ age + power", DATA, exposure=YEARS).fit(disp=0)
    report = run(model, suite=["weights"], exposure=YEARS)
    factors = {name: np.mean(model.predict(X.assign(**{name: X[name] + 1})) / model.predict(X)) for name in X}
    assert report.table("weights.coefficients").set_index("feature")["relativity"].to_dict() == pytest.approx(factors)
    assert f"× {factors['age']:.2f}" in text(report, tmp_path)


def test_a_rate_that_is_judged_without_its_exposure_says_so(tmp_path):
    assert "set data.exposure" in text(run(suite=["outcomes"], family="poisson"), tmp_path)


def test_the_gates_that_init_suggests_pass_a_true_tariff(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DATA.assign(rate=frequency(DATA)).to_csv("test.csv", index=False)
    options = "--predictions rate --data test.csv --target claims --exposure years --out tariff.yaml"
    assert exit_code("init", *options.split()) == 0
    config = tmp_path / "tariff.yaml"
    config.write_text(re.sub(r"# (gates:.*\n)#", r"\1", config.read_text()))
    assert exit_code("run", config, "--format", "json") == 0
    assert [gate.status for gate in reportgen.load("report").gates] == ["passed"]
    assert exit_code("verify", "report/report.json") == 0


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "kind", ["NegativeBinomial", "GeneralizedPoisson", "ZeroInflatedPoisson", "ZeroInflatedNegativeBinomialP"]
)
def test_a_count_models_further_parameters_are_not_taken_for_columns(kind):
    import statsmodels.api as sm

    design, claims = sm.add_constant(X[:500]), CLAIMS[:500]
    fit = getattr(sm, kind)(claims, design).fit(disp=0, maxiter=5, skip_hessian=True)
    report = run(fit, X[:500], claims, suite=["performance", "weights"])
    assert metric(report, "observed_over_expected") == pytest.approx(claims.sum() / fit.predict(design).sum())
    assert ("weights.coefficients" in report.tables) == ("Zero" not in kind)


@pytest.mark.parametrize(
    ("total", "exposure", "model"),
    [
        ("claims", "years", frequency),
        ("cost", "claims", severity),
        ("cost", "years", lambda rows: frequency(rows) * severity(rows)),
    ],
)
def test_a_target_that_is_an_average_already_is_not_divided_by_the_exposure_again(total, exposure, model):
    rows = DATA[DATA[exposure] > 0]
    given = {"model": model, "X": rows[list(X)], "exposure": rows[exposure]}
    assert metric(run(y=rows[total], **given), "observed_over_expected") == pytest.approx(1, abs=0.2)
    with pytest.raises(InputError, match=r"^data\.exposure: .*an average already.*data\.weight"):
        run(y=(rows[total] / rows[exposure]).rename("average"), **given)


def test_a_few_large_claims_do_not_hide_a_sound_models_skill_nor_lend_any_to_noise():
    def has_no_skill(rates, scored):
        rows = pd.DataFrame({"rate": rates, "years": scored.weight, "cost": scored.y * scored.weight})
        return "no_skill" in alarms(run(None, rows, "cost", predictions="rate", exposure="years", power=1.5))

    rng = np.random.default_rng(3)
    samples = [costs(8000, rng, claims_a_row=0.1)[0] for _ in range(30)]
    assert sum(has_no_skill(one.predictions[:, 0], one) for one in samples) <= 1
    assert sum(has_no_skill(rng.permutation(one.predictions[:, 0]), one) for one in samples) >= 29
