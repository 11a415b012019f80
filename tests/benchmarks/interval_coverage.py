"""How often the report's 95% intervals hold the truth: `python -m tests.benchmarks.interval_coverage`.

The model is fixed and each simulation draws fresh rows. The truth is the same report on 300,000 rows.
"""

import argparse

import numpy as np
import pandas as pd
import sklearn.metrics
from scipy.special import ndtr

import reportgen
from reportgen.stats.design import SampleDesign
from reportgen.stats.metrics import metrics_for
from tests.benchmarks.hard_samples import SAMPLES

POPULATION = 300_000
TABLES = {
    "performance.metrics": ["metric"],
    "calibration.metrics": ["metric"],
    "thresholds.metrics": ["metric"],
    "slices.metrics": ["group", "metric"],
    "slices.gaps": ["metric"],
    "drift.features": ["feature"],
    "permutation_importance.scores": ["feature"],
    "baseline.metrics": ["metric"],
}
SCENARIOS = {
    "binary": ("binary", 1000, False),
    "weighted": ("binary", 1000, True),
    "rare": ("rare", 1000, False),
    "small": ("binary", 200, False),
    "multiclass": ("multiclass", 1000, False),
    "regression": ("regression", 1000, False),
    "200 clusters": ("binary", 1000, False),
    "15 clusters": ("binary", 1000, False),
    "15 clusters, uncorrelated": ("binary", 1000, False),
    "regression, 60 clusters": ("regression", 1000, False),
}
"""The kind of outcome, the rows, and whether they are weighted."""
CLUSTERS = {
    "200 clusters": (200, 0.8),
    "15 clusters": (15, 0.5),
    "15 clusters, uncorrelated": (15, 0),
    "regression, 60 clusters": (60, 0.8),
}
"""How many there are, of unequal sizes, and the correlation within them of the features and of the outcome's noise."""


def _scores(X, kind):
    score = (1.2 * X["a"] + 0.7 * X["b"] + 0.3 * X["c"]).to_numpy()
    if kind == "multiclass":
        return np.column_stack([score, X["b"] - 0.5 * X["a"], 0 * score])
    return np.column_stack([0 * score, score - (3.5 if kind == "rare" else 0.5)])


def _chances(scores):
    odds = np.exp(scores)
    return odds / odds.sum(axis=1, keepdims=True)


def _model(kind):
    """Too sure of itself, so that there is a calibration error to cover."""
    if kind == "regression":
        return lambda X: _scores(X, kind)[:, 1]
    return lambda X: _chances(1.6 * _scores(X, kind))


def _rows(kind, clusters, correlation, rng):
    shared, own = rng.normal(size=(clusters.max() + 1, 4))[clusters], rng.normal(size=(len(clusters), 4))
    *features, noise = (np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own).T
    X = pd.DataFrame(dict(zip("abc", features, strict=True)))
    group = pd.Series(np.where(rng.random(len(X)) < 0.3, "minor", "major"), name="group")
    scores = _scores(X, kind) * np.where(group == "minor", 0.5, 1)[:, None]
    if kind == "regression":
        return X, scores[:, 1] + noise, group
    return X, (_chances(scores).cumsum(axis=1) < ndtr(noise)[:, None]).sum(axis=1), group


def estimates(scenario, seed, rows=None):
    """Every value, low and high of one report, by table and line."""
    kind, usual_rows, weighted = SCENARIOS[scenario]
    rng, rows = np.random.default_rng(seed), rows or usual_rows
    count, correlation = CLUSTERS.get(scenario, (1, 0)) if rows == usual_rows else (1, 0)
    sizes = rng.lognormal(0, 0.6, count)
    # The test rows and the training rows have clusters of their own.
    clusters = rng.choice(count, rows, p=sizes / sizes.sum())
    X, y, group = _rows(kind, clusters, correlation, rng)
    earlier, outcomes, _ = _rows(kind, clusters, correlation, rng)
    earlier += np.array([0.6, 0.3, 0.15])
    if count > 1:
        X["customer"], earlier["customer"] = clusters, clusters + count
    suite = {name.partition(".")[0]: {} for name in TABLES} | {"permutation_importance": {"rows": rows}}
    report = reportgen.run(
        _model(kind),
        X,
        y,
        train=(earlier, outcomes),
        baseline=lambda X: _model(kind)(X.assign(b=0.3 * X["b"])),
        cluster="customer" if count > 1 else None,
        groups=group,
        sample_weight=rng.lognormal(0, 0.7, rows) if weighted else None,
        task="binary" if kind == "rare" else kind,
        suite=suite,
        seed=seed,
        **({"threshold": 0.1} if kind == "rare" else {}),
    )
    assert not report.errored
    parts = []
    for name, keys in TABLES.items():
        if name in report.tables:
            table = report.table(name).rename(
                columns={"gap": "value", "psi": "value", "mean": "value", "change": "value"}
            )
            parts.append(table.assign(table=name, line=table[keys].agg(" ".join, axis=1)))
    return pd.concat(parts).set_index(["table", "line"])[["value", "low", "high"]]


def coverage(scenario, simulations, population=POPULATION):
    truth = estimates(scenario, 10**6, population)["value"]
    runs = (estimates(scenario, seed).reindex(truth.index).dropna() for seed in range(simulations))
    held = [truth[run.index].between(run["low"], run["high"]) for run in runs]
    return pd.concat(held).groupby(level=[0, 1], sort=False).mean()


def sample_coverage(name, rows, simulations):
    """For one of the hard samples, the coverage of each loss and of each metric's change from the baseline."""
    rng = np.random.default_rng(0)
    old, new = SAMPLES[name](POPULATION, rng)
    metrics, held = metrics_for(new.task), []
    truth = {key: (metric(new), metric(new) - metric(old)) for key, metric in metrics.items()}
    for _ in range(simulations):
        old, new = SAMPLES[name](rows, rng)
        design = SampleDesign.of(new, rng)
        for key, metric in metrics.items():
            found = {"changes": (truth[key][1], design.difference(metric, old, new))}
            if metric.reads == "values":
                found["losses"] = truth[key][0], design.estimate(metric, new)
            held += [
                (table, key, low <= true <= high) for table, (true, (_, low, high)) in found.items() if np.isfinite(low)
            ]
    return pd.DataFrame(held, columns=["table", "line", "held"]).groupby(["table", "line"])["held"].mean()


def pending_coverage(kind, rows, simulations):
    """How often the range for 3,000 shifted rows with pending outcomes holds what those outcomes then give."""
    held, threshold = [], 0.1 if kind == "rare" else 0.5
    for seed in range(simulations):
        rng = np.random.default_rng(seed)
        X, later = (pd.DataFrame(rng.normal(size=(count, 3)), columns=list("abc")) for count in (rows, 3000))
        later["a"] += 0.5
        y, outcomes = (rng.random(len(one)) < _chances(_scores(one, kind))[:, 1] for one in (X, later))
        report = reportgen.run(
            _model(kind), X, y.astype(int), current=later, threshold=threshold, suite=["estimated_performance"]
        )
        chances = _model(kind)(later)[:, 1]
        for line in report.table("estimated_performance.estimates").itertuples():
            answers = chances if line.metric == "roc_auc" else chances > threshold
            true = getattr(sklearn.metrics, f"{line.metric}_score")(outcomes, answers)
            held.append(("pending", line.metric, line.low <= true <= line.high))
    return pd.DataFrame(held, columns=["table", "line", "held"]).groupby(["table", "line"])["held"].mean()


def _show(title, held):
    held = 100 * held
    print(f"\n{title}\n{held.groupby('table', sort=False).agg(['size', 'min', 'mean', 'max']).round(1)}")
    print("Outside 92 to 98%:", held[~held.between(92, 98)].round(1).to_dict(), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulations", type=int, default=200)
    parser.add_argument("scenarios", nargs="*", default=[*SCENARIOS, *SAMPLES, "pending"])
    options = parser.parse_args()
    for scenario in options.scenarios:
        if scenario in SCENARIOS:
            _show(scenario, coverage(scenario, options.simulations))
        for rows in (60, 200, 1000) if scenario in SAMPLES else ():
            _show(f"{scenario}, {rows} rows", sample_coverage(scenario, rows, options.simulations))
        for kind, rows in (("binary", 300), ("binary", 3000), ("rare", 1500)) if scenario == "pending" else ():
            _show(f"pending, {kind}, {rows} test rows", pending_coverage(kind, rows, options.simulations))


if __name__ == "__main__":
    main()
