"""Time the whole command against the floor, and print a Markdown table. See docs/performance.md."""

import argparse
import os
import sys
import tempfile
from pathlib import Path
from statistics import median

from tests.benchmarks.measure import markdown, timed, timed_command
from tests.benchmarks.workloads import RECIPES, load

FLOOR = """
import sys, joblib, pandas as pd
model = joblib.load("model.joblib")
for file in "train.csv", "test.csv":
    X = pd.read_csv(file).drop(columns=sys.argv[1])
    if not hasattr(model, "steps"):
        X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    getattr(model, "predict_proba", model.predict)(X)
"""
# The formats, whether every cache is empty, and the most that the command may take as a multiple of the floor.
RUNS = {
    "HTML and PDF, cold": ("html,pdf", True, 5),
    "HTML and PDF": ("html,pdf", False, 4),
    "HTML": ("html", False, 2.5),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(RECIPES), help="names from workloads.py")
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "reportgen-benchmark")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    # pip compiles an installed package's bytecode, so that is part of no timing.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    print(markdown(["Workload", "Floor s", *(f"{name} (≤ {most}×)" for name, (*_, most) in RUNS.items())]))
    print(markdown(["---"] + ["--:"] * (1 + len(RUNS))))
    for name in options.workloads:
        folder, target = options.cache / name, load(name, options.cache).recipe.target
        seconds(folder, target, "html,pdf", is_cold=False)
        rounds = [one_round(folder, target) for _ in range(options.repeats)]
        floor, *times = map(median, zip(*rounds, strict=True))
        cells = [cell(time, floor, most) for time, (*_, most) in zip(times, RUNS.values(), strict=True)]
        print(markdown([name, f"{floor:.1f}", *cells]), flush=True)


def one_round(folder, target):
    """The floor's seconds, and then each run's. They take turns, since a machine's speed drifts."""
    floor = timed(folder, [sys.executable, "-c", FLOOR, target])["wall"]
    return [floor, *(seconds(folder, target, formats, is_cold) for formats, is_cold, _ in RUNS.values())]


def seconds(folder, target, formats, is_cold):
    with tempfile.TemporaryDirectory() as scratch:
        empty = dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "MPLCONFIGDIR"], scratch) if is_cold else {}
        files = ["--model", "model.joblib", "--data", "test.csv", "--train", "train.csv", "--target", target]
        return timed_command(folder, "run", *files, "--format", formats, "--out", f"{scratch}/out", **empty)["wall"]


def cell(time, floor, most):
    text = f"{time:.1f} s, {time / floor:.1f}×"
    return text if round(time / floor, 1) <= most else f"**{text}**"


if __name__ == "__main__":
    main()
