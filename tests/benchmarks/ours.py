"""The four steps through `reportgen.run`, and how far their answers lie from independent ones."""

import numpy as np
import pandas as pd

import reportgen
from reportgen.engine import choose_engine
from reportgen.inputs.entry import take_inputs
from tests.benchmarks.measure import measured
from tests.benchmarks.workloads import CASES, EFFECT_ROWS, GRID, REPEATS, SAMPLES, TERMS

RUNS = 3
CHECKED_ROWS = 10
STEPS = {
    "permutation": ["permutation_importance"],
    "effects": ["partial_dependence", "ice"],
    "shap": ["shap"],
    "lime": ["lime"],
}


def run(workload, peers):
    """Each step alone and the four together: the median of a few calls, after one that loads or compiles kernels."""
    results = call(workload, "together").results
    found = {}
    for step in [*STEPS, "together"]:
        timings = []
        for _ in range(RUNS):
            with measured() as timing:
                call(workload, step)
            timings.append(timing)
        found[step] = {key: np.median([one[key] for one in timings]) for key in timing}
    inputs = take_inputs(workload.model, workload.test, workload.recipe.target)
    tables = {name: result.tables for name, result in results.items()}
    found["permutation"]["error"] = permutation_error(tables["permutation_importance"]["scores"], peers["permutation"])
    found["effects"]["error"] = effects_error(inputs, tables["ice"]["curves"], peers["effects"])
    found["shap"]["error"] = shap_error(inputs, results["shap"], peers["shap"])
    found["lime"]["error"] = lime_error(inputs, tables["lime"]["weights"], peers["lime"])
    return found


def call(workload, step):
    """The report of one step, or of all four, set-up included."""
    curves = {"features": list(workload.features(workload.test)), "rows": EFFECT_ROWS, "grid": GRID}
    metric = "log_loss" if hasattr(workload.model, "classes_") else "r2"
    analyses = {
        "permutation_importance": {"repeats": REPEATS, "metric": metric, "rows": len(workload.test)},
        "partial_dependence": curves,
        "ice": curves,
        "shap": {"rows": workload.recipe.shap_rows},
        "lime": {"cases": list(range(CASES)), "samples": SAMPLES, "features": TERMS, "neighbourhood": "quartiles"},
    }
    suite = {name: analyses[name] for name in STEPS.get(step, analyses)}
    model, test, target = workload.model, workload.test, workload.recipe.target
    report = reportgen.run(model, test, target, train=workload.train, suite=suite, privacy="exact")
    assert all(report.results[name].status == "done" for name in suite)
    return report


def permutation_error(scores, peer):
    theirs = pd.Series(peer["means"])
    gap = (scores.set_index("feature")["mean"] - theirs).abs().max() / theirs.max()
    return f"{gap:.1%} from peer"


def effects_error(inputs, curves, peer):
    points = len(curves[["feature", "value"]].drop_duplicates())
    gap = 0.0
    for name, lines in curves.sample(2000, replace=True, random_state=0).groupby("feature", observed=True):
        rows = inputs.test.X.loc[lines["row"]].reset_index(drop=True)
        rows[name] = pd.Series(lines["value"].tolist()).astype(rows[name].dtype)
        outputs = [inputs.task.outputs.index(output) for output in lines["output"]]
        own = inputs.model.predict(rows)[np.arange(len(rows)), outputs]
        gap = max(gap, np.abs(own - lines["prediction"]).max())
    return f"{gap:.0e}; {points} points (peer {peer['points']})"


def shap_error(inputs, result, peer):
    if result.facts["exact"]:
        error = f"exact, adds up within {result.facts['largest_gap']:.0e}"
    else:
        error = f"{result.facts['relative_error']:.1%} as reported"
    if "values" not in peer:
        return error
    values = peer["values"][:CHECKED_ROWS, :, -len(inputs.task.outputs) :]
    return f"{error} (peer {distance(inputs, values, peer['rows'].head(CHECKED_ROWS), peer['background']):.1%})"


def distance(inputs, values, rows, background):
    """Root mean square error relative to a long run on the same rows."""
    long_run = choose_engine(inputs.model, inputs.test.X).shapley(
        rows,
        background,
        np.ones(len(background)),
        rng=np.random.default_rng(1),
        as_predicted=True,
        tolerance=0.003,
    )
    return np.linalg.norm(values - long_run.values) / np.linalg.norm(long_run.values)


def lime_error(inputs, weights, peer):
    # The lime package explains the second class.
    weights = weights[weights["output"] == inputs.task.outputs[:2][-1]]
    named = set(zip(weights["row"], weights["feature"], strict=True))
    return f"peer's top feature missed in {sum(pair not in named for pair in enumerate(peer['leading']))} of {CASES}"
