"""Whether planted faults reach page one, and sound models stay clear: `python -m tests.benchmarks.planted_faults`.

Each run draws 3,000 training and 1,500 test rows, or ten times as many where events are rare, trains a model, and runs
those analyses of the default suite that can raise a warning.
"""

import argparse
from collections import Counter

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import GammaRegressor, LogisticRegression, PoissonRegressor, Ridge
from sklearn.neural_network import MLPClassifier

import reportgen
from reportgen.analyses import BUILT_IN, catalogue
from tests.loans import fitted

TRAIN, TEST = 3000, 1500
PAGE_ONE = 7
MANY = 10
SILENT = [
    name
    for name in BUILT_IN
    if all(rule.severity == "note" for rule in getattr(catalogue()[name], "RULES", {}).values())
]
"""The analyses that cannot warn. Their notes come after every warning, so they keep none off page one."""


def people(rng, rows=TRAIN + TEST):
    """Eight features, of which four matter; a group that has no bearing on anything; and the true log-odds."""
    X = pd.DataFrame(rng.normal(size=(rows, 5)), columns=["debt", "savings", "tenure", "spend", "calls"]).round(3)
    X["income"] = rng.lognormal(10.5, 0.4, rows).round()
    X["job"] = rng.choice(["fixed", "freelance", "part-time"], rows, p=[0.6, 0.25, 0.15])
    X["region"] = rng.choice(list("ABCDEF"), rows)
    risk = 1.3 * X["debt"] - 0.9 * X["savings"] - (X["income"] - 39_000) / 25_000 + 0.8 * (X["job"] == "part-time")
    return X, risk.to_numpy(), pd.Series(rng.choice(["a", "b", "c"], rows, p=[0.5, 0.3, 0.2]), name="group")


def outcomes(risk, rng):
    return (rng.random(len(risk)) < 1 / (1 + np.exp(-risk))).astype(int)


def boosted(kind=HistGradientBoostingClassifier, **settings):
    return kind(max_depth=3, max_iter=80, min_samples_leaf=40, random_state=0, **settings)


def case(X, y, group, estimator, test=None, learnt=None):
    """The arguments of `reportgen.run`. `learnt` picks the training rows that the model is fitted on."""
    split = len(X) * TRAIN // (TRAIN + TEST)
    learnt, test = np.arange(split) if learnt is None else learnt, slice(split, None) if test is None else test
    model = fitted(X.iloc[learnt], y[learnt], estimator)
    given = {"X": X.iloc[test].reset_index(drop=True), "y": y[test], "groups": group.iloc[test].reset_index(drop=True)}
    return {"model": model, "train": (X.iloc[learnt], y[learnt]), **given}


def many_people(rng, log_odds=-5.2):
    """Ten times the rows, with log-odds that by default make the outcome about 1% of them."""
    X, risk, group = people(rng, MANY * (TRAIN + TEST))
    return X, log_odds + 0.7 * risk, group


def policies(rng, estimator, charged=1.0):
    """About 7% of the policies claim in up to a year. The model is fitted to `charged` times the true frequency."""
    X, risk, group = many_people(rng, -2.3)
    years = rng.uniform(0.1, 1, len(X))
    claims, split = rng.poisson(years * np.exp(-2.3 + 0.5 * (risk + 2.3))), MANY * TRAIN
    given = case(X, charged * claims / years, group, estimator)
    model = given["model"]
    model[-1].fit(model[:-1].transform(X[:split]), (charged * claims / years)[:split], sample_weight=years[:split])
    table = X.assign(claims=claims, years=years)
    return given | {
        "X": table[split:].reset_index(drop=True),
        "y": "claims",
        "exposure": "years",
        "train": table[:split],
    }


def costs(risk, rng):
    return np.exp(7 + 0.3 * risk) * rng.gamma(1.5, 1 / 1.5, len(risk))


def visits(rng, estimator, *, split_by_person):
    """Six rows for each person, who keeps their group, most of their features, and a risk that no feature shows."""
    X, risk, group = people(rng)
    person = np.arange(len(X)) // 6 if split_by_person else rng.permutation(len(X)) // 6
    change = rng.normal(0, 0.4, len(X))
    X, group = X.iloc[person].reset_index(drop=True), group.iloc[person].reset_index(drop=True)
    X["debt"] += change
    y = outcomes(risk[person] + 1.3 * change + rng.normal(0, 1.5, len(X))[person], rng)
    given = case(X, y, group, estimator)
    table = X.assign(y=y, person=person)
    return given | {"X": table[TRAIN:].reset_index(drop=True), "y": "y", "id": "person", "train": table[:TRAIN]}


def in_service(given, rng, *, shift=0.0, log_odds=0.0):
    """With three years of current rows. In the last quarter savings are `shift` higher, and outcomes are pending."""
    X, risk, _ = people(rng, 12_000)
    day = pd.Timestamp("2023-01-01") + pd.to_timedelta(np.arange(len(X)) * 1095 // len(X), unit="D")
    late = day >= "2025-10-01"
    y = pd.Series(outcomes(risk + log_odds, rng)).mask(late)
    current = X.assign(savings=X["savings"] + shift * late, day=day, y=y)
    test = given["X"].assign(day=pd.Timestamp("2022-12-01"), y=given["y"])
    return given | {"X": test, "y": "y", "date": "day", "current": current}


def leakage(X, risk, group, rng, estimator):
    """A feature is the outcome plus noise with a standard deviation of 0.35."""
    y = outcomes(risk, rng)
    return case(X.assign(calls=y + rng.normal(0, 0.35, len(y))), y, group, estimator)


def overlap(X, risk, group, rng, estimator):
    """5% of the test rows are training rows."""
    test = rng.permutation(np.r_[: TEST // 20, TRAIN + TEST // 20 : TRAIN + TEST])
    return case(X, outcomes(risk, rng), group, estimator, test)


def overfitting(X, risk, group, rng, estimator):
    """Deep boosting with no regularisation."""
    deep = HistGradientBoostingClassifier(max_iter=100, learning_rate=0.3, min_samples_leaf=3, random_state=0)
    return case(X, outcomes(risk, rng), group, deep)


def miscalibration(X, risk, group, rng, estimator):
    """Half of the negative training rows are dropped, and the probabilities are not corrected."""
    y = outcomes(risk, rng)
    return case(X, y, group, estimator, learnt=np.flatnonzero((y[:TRAIN] == 1) | (rng.random(TRAIN) < 0.5)))


def weak_segment(X, risk, group, rng, estimator):
    """Where two conditions hold, in 12% of the rows, the features say nothing of the outcome."""
    inside = (X["tenure"] > 0.52) & (X["job"] != "fixed")
    return case(X, outcomes(np.where(inside, 0, 1.5 * risk), rng), group, estimator)


def disadvantaged_group(X, risk, group, rng, estimator):
    """For a fifth of the people, debt is recorded one standard deviation too high."""
    return case(X.assign(debt=X["debt"] + (group == "c")), outcomes(risk, rng), group, estimator)


def proxy(X, risk, group, rng, estimator):
    """One region holds 80% of one group, and 10% of everyone else."""
    there = rng.random(len(X)) < np.where(group == "c", 0.8, 0.1)
    return case(X.assign(region=np.where(there, "G", X["region"])), outcomes(risk, rng), group, estimator)


def drift(X, risk, group, rng, estimator):
    """In the test rows, savings are half a standard deviation higher."""
    shift = 0.5 * (np.arange(len(X)) >= TRAIN)
    return case(X.assign(savings=X["savings"] + shift), outcomes(risk - 0.9 * shift, rng), group, estimator)


def imputation_spike(X, risk, group, rng, estimator):
    """Income is missing for 15% of people, whose log-odds are 2 higher; the model fills in the median."""
    missing = rng.random(len(X)) < 0.15
    return case(X.assign(income=X["income"].mask(missing)), outcomes(risk + 2 * missing, rng), group, boosted())


def twice_the_defaults(X, risk, group, rng, estimator):
    """1% of the test rows default, and the model was fitted where 2% did."""
    X, risk, group = many_people(rng)
    return case(X, outcomes(risk + np.log(2) * (np.arange(len(X)) < MANY * TRAIN), rng), group, estimator)


def twice_at_one_in_a_thousand(X, risk, group, rng, estimator):
    """0.1% of 60,000 rows default, and the recorded probabilities are twice the true ones."""
    X, risk, group = people(rng, 60_000)
    risk = 0.7 * risk - 7.6
    return {"model": None, "X": X, "y": outcomes(risk, rng), "groups": group, "predictions": 2 / (1 + np.exp(-risk))}


def riskier_group(X, risk, group, rng, estimator):
    """2% default, and in a fifth of the people, whom the model cannot tell, the odds are twice as high."""
    X, risk, group = many_people(rng, -4.5)
    return case(X, outcomes(risk + np.log(2) * (group == "c").to_numpy(), rng), group, estimator)


def overridden_grade(X, risk, group, rng, estimator):
    """One of seven grades has twice the odds that were predicted."""
    X, risk, group = people(rng, MANY * TEST)
    risk = 0.7 * risk - 3.5
    grade = np.digitize(risk, np.quantile(risk, np.arange(1, 7) / 7))
    given = {"X": X.assign(grade=grade), "y": outcomes(risk + np.log(2) * (grade == 4), rng), "groups": group}
    return given | {"model": None, "predictions": 1 / (1 + np.exp(-risk)), "suite": {"outcomes": {"grades": "grade"}}}


def undercharging(X, risk, group, rng, estimator):
    """A frequency model predicts three quarters of the claims."""
    is_linear = isinstance(estimator, LogisticRegression)
    return policies(rng, PoissonRegressor(alpha=1e-4) if is_linear else poisson_trees(), 0.75)


def logged_costs(X, risk, group, rng, estimator):
    """A model of the logarithm of costs is turned back with no correction, so it predicts too little."""
    inner = Ridge() if isinstance(estimator, LogisticRegression) else boosted(HistGradientBoostingRegressor)
    return case(X, costs(risk, rng), group, TransformedTargetRegressor(inner, func=np.log, inverse_func=np.exp))


def narrow_quantile(X, risk, group, rng, estimator):
    """A 90% quantile was fitted where the noise was half as wide."""
    noise = rng.normal(size=len(X)) * np.where(np.arange(len(X)) < TRAIN, 1, 2)
    return case(X, risk + noise, group, quantile_trees())


def same_people(X, risk, group, rng, estimator):
    """Each person has six rows, and the rows were split at random."""
    return visits(rng, estimator, split_by_person=False)


def late_shift(X, risk, group, rng, estimator):
    """In the last of twelve quarters, savings are half a standard deviation higher."""
    return in_service(case(X, outcomes(risk, rng), group, estimator), rng, shift=0.5)


def more_defaults_now(X, risk, group, rng, estimator):
    """In the current rows the features are as before, and the odds twice as high."""
    return in_service(case(X, outcomes(risk, rng), group, estimator), rng, log_odds=np.log(2))


def poisson_trees():
    return boosted(HistGradientBoostingRegressor, loss="poisson")


def quantile_trees():
    """Few rows lie beyond the quantile, so deeper trees really do overfit them and cover too little."""
    trees = boosted(HistGradientBoostingRegressor, loss="quantile", quantile=0.9)
    return trees.set_params(max_depth=2, min_samples_leaf=150)


FAULTS = {
    leakage: lambda code, values: code == "leak" and values["feature"] == "calls",
    overlap: lambda code, values: code == "shared_rows",
    overfitting: lambda code, values: code == "overfitting",
    miscalibration: lambda code, values: code == "miscalibrated",
    weak_segment: lambda code, values: (
        code.endswith("_spot") and bool({values["feature"], values["other_feature"]} & {"tenure", "job"})
    ),
    disadvantaged_group: lambda code, values: (
        code in ("group_gap", "selection_gap") and "c" in (values["group"], values["other"])
    ),
    proxy: lambda code, values: code == "proxy" and values["feature"] == "region",
    drift: lambda code, values: code == "drift" and values["feature"] == "savings",
    imputation_spike: lambda code, values: code == "imputation_spike" and values["feature"] == "income",
    twice_the_defaults: lambda code, values: code == "miscalibrated",
    twice_at_one_in_a_thousand: lambda code, values: code == "miscalibrated",
    riskier_group: lambda code, values: code == "miscalibrated_group" and values["column"] == "group",
    overridden_grade: lambda code, values: code == "grade_too_low" and values["grade"] == "4",
    undercharging: lambda code, values: code == "miscalibrated",
    logged_costs: lambda code, values: code == "miscalibrated",
    narrow_quantile: lambda code, values: code == "miscalibrated",
    same_people: lambda code, values: code == "shared_ids",
    late_shift: lambda code, values: code == "drift" and values["feature"] == "savings",
    more_defaults_now: lambda code, values: code == "miscalibrated",
}
"""Each fault, and the test of whether a finding names it."""

SOUND = {
    "logistic regression": ("binary", LogisticRegression),
    "boosted trees": ("binary", boosted),
    "random forest": (
        "binary",
        lambda: RandomForestClassifier(60, min_samples_leaf=10, max_features=0.5, random_state=0),
    ),
    "neural network": ("binary", lambda: MLPClassifier((8,), alpha=1, solver="lbfgs", tol=1e-2, random_state=0)),
    "three classes, logistic": ("multiclass", LogisticRegression),
    "ridge regression": ("regression", Ridge),
    "boosted regression": ("regression", lambda: boosted(HistGradientBoostingRegressor)),
    "rare events, logistic": ("rare", LogisticRegression),
    "rare events, boosted": ("rare", lambda: boosted(l2_regularization=10)),
    "counts, Poisson regression": ("counts", lambda: PoissonRegressor(alpha=1e-4)),
    "counts, boosted": ("counts", poisson_trees),
    "costs, gamma regression": ("costs", lambda: GammaRegressor(alpha=1e-4)),
    "quantile, boosted": ("regression", quantile_trees),
    "clustered, logistic": ("clustered", LogisticRegression),
    "monitored, logistic": ("monitored", LogisticRegression),
}


def report_on(given, seed):
    suite = {"defaults": True, **dict.fromkeys(SILENT, False), **given.pop("suite", {})}
    report = reportgen.run(**given, suite=suite, seed=seed)
    assert not report.errored
    return report


def is_found(fault, seed):
    """Whether page one names the fault. Logistic regression and boosted trees take turns."""
    rng = np.random.default_rng(seed)
    given = fault(*people(rng), rng, boosted() if seed % 2 else LogisticRegression())
    return any(FAULTS[fault](one.code, one.values) for one in report_on(given, seed).findings[:PAGE_ONE])


def sound_case(kind, estimator, rng):
    """Where the rows are plain ones, 5% of one feature is missing, at random."""
    if kind == "counts":
        return policies(rng, estimator)
    if kind == "clustered":
        return visits(rng, estimator, split_by_person=True)
    X, risk, group = many_people(rng) if kind == "rare" else people(rng)
    if kind == "monitored":
        return in_service(case(X, outcomes(risk, rng), group, estimator), rng)
    X["spend"] = X["spend"].mask(rng.random(len(X)) < 0.05)
    drawn = {
        "binary": outcomes(risk, rng),
        "multiclass": (np.column_stack([risk, X["tenure"], 0 * risk]) + rng.gumbel(size=(len(X), 3))).argmax(axis=1),
        "regression": risk + rng.normal(size=len(X)),
        "costs": costs(risk, rng),
    }
    return case(X, drawn.get(kind, drawn["binary"]), group, estimator)


def false_alarms(name, seed):
    """The codes of the warnings that a sound model gets."""
    kind, estimator = SOUND[name]
    report = report_on(sound_case(kind, estimator(), np.random.default_rng(seed)), seed)
    return [finding.code for finding in report.findings if finding.severity != "note"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--first", type=int, default=1000, help="the first seed")
    parser.add_argument("--only", nargs="*", help="names of faults or of sound models")
    options = parser.parse_args()
    chosen = options.only or [*(fault.__name__ for fault in FAULTS), *SOUND]
    found, warned = Counter(), {name: [] for name in SOUND if name in chosen}
    faults = [fault for fault in FAULTS if fault.__name__ in chosen]
    for seed in range(options.first, options.first + options.seeds):
        missed = [fault.__name__ for fault in faults if not is_found(fault, seed)]
        found.update(fault.__name__ for fault in faults if fault.__name__ not in missed)
        for name, runs in warned.items():
            # Seeds of its own, or one unlucky draw of rows would count against every model.
            runs.append(false_alarms(name, seed + 10_000 * list(SOUND).index(name)))
        alarms = {name: runs[-1] for name, runs in warned.items() if runs[-1]}
        print(f"seed {seed}: missed {missed}, warned {alarms}", flush=True)
    for fault in faults:
        print(f"{fault.__name__}: found in {found[fault.__name__]} of {options.seeds}")
    for name, runs in warned.items():
        print(f"{name}: a warning in {sum(map(bool, runs))} of {options.seeds}")


if __name__ == "__main__":
    main()
