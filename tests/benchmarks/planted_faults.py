"""Whether planted faults reach page one, and sound models stay clear: `python -m tests.benchmarks.planted_faults`.

Each run draws 3,000 training and 1,500 test rows, trains a model and runs the whole default suite.
"""

import argparse
from collections import Counter

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier

import reportgen
from tests.loans import fitted

TRAIN, TEST = 3000, 1500
PAGE_ONE = 7


def people(rng):
    """Eight features, of which four matter; a group that has no bearing on anything; and the true log-odds."""
    rows = TRAIN + TEST
    X = pd.DataFrame(rng.normal(size=(rows, 5)), columns=["debt", "savings", "tenure", "spend", "calls"]).round(3)
    X["income"] = rng.lognormal(10.5, 0.4, rows).round()
    X["job"] = rng.choice(["fixed", "freelance", "part-time"], rows, p=[0.6, 0.25, 0.15])
    X["region"] = rng.choice(list("ABCDEF"), rows)
    risk = 1.3 * X["debt"] - 0.9 * X["savings"] - (X["income"] - 39_000) / 25_000 + 0.8 * (X["job"] == "part-time")
    return X, risk.to_numpy(), pd.Series(rng.choice(["a", "b", "c"], rows, p=[0.5, 0.3, 0.2]), name="group")


def outcomes(risk, rng):
    return (rng.random(len(risk)) < 1 / (1 + np.exp(-risk))).astype(int)


def boosted(kind=HistGradientBoostingClassifier):
    return kind(max_depth=3, max_iter=80, min_samples_leaf=40, random_state=0)


def case(X, y, group, estimator, test=slice(TRAIN, None), learnt=None):
    """The arguments of `reportgen.run`. `learnt` picks the training rows that the model is fitted on."""
    learnt = np.arange(TRAIN) if learnt is None else learnt
    model = fitted(X.iloc[learnt], y[learnt], estimator)
    given = {"X": X.iloc[test].reset_index(drop=True), "y": y[test], "groups": group.iloc[test].reset_index(drop=True)}
    return {"model": model, "train": (X.iloc[learnt], y[learnt]), **given}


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
}


def is_found(fault, seed, **settings):
    """Whether page one names the fault. Logistic regression and boosted trees take turns."""
    rng = np.random.default_rng(seed)
    given = fault(*people(rng), rng, boosted() if seed % 2 else LogisticRegression())
    report = reportgen.run(**given, seed=seed, **settings)
    assert not report.errored
    return any(FAULTS[fault](finding.code, finding.values) for finding in report.findings[:PAGE_ONE])


def false_alarms(name, seed, **settings):
    """The codes of the warnings that a sound model gets. 5% of one feature is missing, at random."""
    rng, (kind, estimator) = np.random.default_rng(seed), SOUND[name]
    X, risk, group = people(rng)
    X["spend"] = X["spend"].mask(rng.random(len(X)) < 0.05)
    y = {
        "binary": outcomes(risk, rng),
        "multiclass": (np.column_stack([risk, X["tenure"], 0 * risk]) + rng.gumbel(size=(len(X), 3))).argmax(axis=1),
        "regression": risk + rng.normal(size=len(X)),
    }[kind]
    report = reportgen.run(**case(X, y, group, estimator()), seed=seed, **settings)
    assert not report.errored
    return [finding.code for finding in report.findings if finding.severity != "note"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--first", type=int, default=1000, help="the first seed")
    parser.add_argument("--only", nargs="*", help="names of faults or of sound models")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.seeds)
    for fault in FAULTS:
        if not options.only or fault.__name__ in options.only:
            print(f"{fault.__name__}: found in {sum(is_found(fault, s) for s in seeds)} of {len(seeds)}", flush=True)
    for place, name in enumerate(SOUND):
        if not options.only or name in options.only:
            # Seeds of its own, or one unlucky draw of rows would count against every model.
            runs = [false_alarms(name, seed + 10_000 * place) for seed in seeds]
            codes = Counter(code for run in runs for code in run)
            print(f"{name}: a warning in {sum(map(bool, runs))} of {len(seeds)} {dict(codes)}", flush=True)


if __name__ == "__main__":
    main()
