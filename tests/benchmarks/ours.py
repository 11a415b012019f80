"""The four steps through reportgen's real analyses, and how far their answers lie from independent ones."""

from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import pandas as pd

from reportgen.config import Draft
from reportgen.inputs.entry import take_inputs
from reportgen.progress import Progress
from reportgen.runner.suite import run_suite
from reportgen.study import Study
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
    """Each step's median of a few runs, after one that loads or compiles the kernels."""
    suite(workload)
    timings = []
    for _ in range(RUNS):
        done = None  # so that one run's tables do not count towards the next one's memory
        done, timing = suite(workload)
        timings.append(timing)
    found = {step: {key: np.median([one[step][key] for one in timings]) for key in timing[step]} for step in timing}
    study, results = done
    tables = {name: result.tables for name, result in results.items()}
    found["setup"]["engine"] = study.engine.info.name
    found["permutation"]["error"] = permutation_error(tables["permutation_importance"]["scores"], peers["permutation"])
    found["effects"]["error"] = effects_error(study, tables["ice"]["curves"], peers["effects"])
    found["shap"]["error"] = shap_error(study, results["shap"], peers["shap"])
    found["lime"]["error"] = lime_error(study, tables["lime"]["weights"], peers["lime"])
    return found


def suite(workload):
    curves = {"features": list(workload.features(workload.test)), "rows": EFFECT_ROWS, "grid": GRID}
    metric = "log_loss" if hasattr(workload.model, "classes_") else "r2"
    analyses = {
        "permutation_importance": {"repeats": REPEATS, "metric": metric, "rows": len(workload.test)},
        "partial_dependence": curves,
        "ice": curves,
        "shap": {"rows": workload.recipe.shap_rows},
        "lime": {"cases": list(range(CASES)), "samples": SAMPLES, "features": TERMS, "neighbourhood": "quartiles"},
    }
    watch = Stopwatch()
    with measured() as whole, patch("reportgen.runner.suite.Study", watch.start_study):
        inputs = take_inputs(workload.model, workload.test, workload.recipe.target, train=workload.train)
        report = run_suite(inputs, Draft({"suite": analyses, "privacy": "exact"}).config(inputs), watch)
    assert all(report.results[name].status == "done" for name in analyses)
    timing = {step: watch.together(names) for step, names in STEPS.items()}
    rest = {clock: whole[clock] - sum(one[clock] for one in timing.values()) for clock in ("wall", "cpu")}
    return (watch.study, report.results), timing | {"setup": watch.steps["setup"] | rest}


class Stopwatch(Progress):
    def __init__(self):
        self.steps = {}

    @contextmanager
    def step(self, name):
        with measured() as self.steps[name]:
            yield

    def start_study(self, *arguments, **options):
        """Does the work that all steps share, which would otherwise count against the first."""
        with self.step("setup"):
            self.study = Study(*arguments, **options)
            _ = self.study.engine, self.study.scored
        return self.study

    def together(self, names):
        ways = {"wall": sum, "cpu": sum, "peak": max}
        return {key: way(self.steps[name][key] for name in names) for key, way in ways.items()}


def permutation_error(scores, peer):
    theirs = pd.Series(peer["means"])
    gap = (scores.set_index("feature")["mean"] - theirs).abs().max() / theirs.max()
    return f"{gap:.1%} from peer"


def effects_error(study, curves, peer):
    points = len(curves[["feature", "value"]].drop_duplicates())
    gap = 0.0
    for name, lines in curves.sample(2000, replace=True, random_state=0).groupby("feature", observed=True):
        rows = study.test.X.loc[lines["row"]].reset_index(drop=True)
        rows[name] = pd.Series(lines["value"].tolist()).astype(rows[name].dtype)
        outputs = [study.task.outputs.index(output) for output in lines["output"]]
        own = study.model.predict(rows)[np.arange(len(rows)), outputs]
        gap = max(gap, np.abs(own - lines["prediction"]).max())
    return f"{gap:.0e}; {points} points (peer {peer['points']})"


def shap_error(study, result, peer):
    if result.facts["exact"]:
        error = f"exact, adds up within {result.facts['largest_gap']:.0e}"
    else:
        error = f"{result.facts['relative_error']:.1%} as reported"
    if "values" not in peer:
        return error
    values = peer["values"][:CHECKED_ROWS, :, -len(study.task.outputs) :]
    return f"{error} (peer {distance(study, values, peer['rows'].head(CHECKED_ROWS), peer['background']):.1%})"


def distance(study, values, rows, background):
    """Root mean square error relative to a long run on the same rows."""
    long_run = study.engine.shapley(
        rows,
        background,
        np.ones(len(background)),
        rng=np.random.default_rng(1),
        as_predicted=True,
        tolerance=0.003,
    )
    return np.linalg.norm(values - long_run.values) / np.linalg.norm(long_run.values)


def lime_error(study, weights, peer):
    # The lime package explains the second class.
    weights = weights[weights["output"] == study.task.outputs[:2][-1]]
    named = set(zip(weights["row"], weights["feature"], strict=True))
    return f"peer's top feature missed in {sum(pair not in named for pair in enumerate(peer['leading']))} of {CASES}"
