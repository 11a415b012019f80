"""Time cross-validation, a horizon, each purpose and `explain`, and print a Markdown table. See docs/performance.md."""

import os
import sys
import tempfile
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

import reportgen
from tests.benchmarks.command import FLOOR
from tests.benchmarks.measure import markdown, measured, timed, timed_command
from tests.loans import fitted, loans

SIZES = 2000, 200_000
HORIZON = 5
CONFIG = "model: model.joblib\ndata: {test: test.csv, train: train.csv, target: status}\n"
HELD_OUT = {"data": "test.csv", "train": "train.csv"}
RUNS = {
    "hold-out": HELD_OUT,
    "cv": {"train": "train.csv", "cv": 5},
    "horizon": {"data": "followed.csv", "time": "years", "horizon": HORIZON},
    **{name: HELD_OUT | {"purpose": name} for name in ("lending", "pricing", "clinical", "alerts")},
}
"""The command's options for each."""


def table(rows, seed):
    """Made-up loans with twelve features, and whether each defaulted."""
    X, y = loans(rows, seed)
    further = np.random.default_rng(seed).normal(size=(rows, 8)).round(3)
    return X.join(pd.DataFrame(further).add_prefix("x")).assign(status=(y == "bad").astype(int))


def followed(rows):
    """The rows with the years until a default, or until they were lost to sight."""
    rng = np.random.default_rng(0)
    event = np.where(rows["status"], rng.uniform(0, HORIZON, len(rows)), np.inf)
    lost = rng.exponential(4 * HORIZON, len(rows))
    return rows.assign(status=(event < lost).astype(int), years=np.minimum(event, lost).round(3) + 0.001)


def write_inputs(folder, rows):
    train = table(rows, seed=0)
    test = table(rows, seed=1)
    model = fitted(train.drop(columns="status"), train["status"], HistGradientBoostingClassifier(random_state=0))
    joblib.dump(model, folder / "model.joblib")
    for name, data in {"train": train, "test": test, "followed": followed(test)}.items():
        data.to_csv(folder / f"{name}.csv", index=False)
    (folder / "report.yaml").write_text(CONFIG)
    return model


def by_command(folder, name):
    options = [word for option, value in RUNS[name].items() for word in (f"--{option}", value)]
    return timed_command(folder, "run", "--model", "model.joblib", "--target", "status", *options, "--out", name)


def in_python(folder, name, model):
    """The same run and its files, from tables in memory."""
    options = dict(RUNS[name])
    tables = {role: pd.read_csv(folder / options.pop(role)) for role in ("data", "train") if role in options}
    rows = tables.pop("data") if "data" in tables else tables.pop("train")
    with measured() as found:
        reportgen.run(model, rows, "status", **tables, **options).save(folder / f"python-{name}")
    return found


def timings(folder, rows):
    """By line of the table: the command's seconds with their multiple of the floor, and Python's seconds."""
    model = write_inputs(folder, rows)
    # The first of each fills the caches and makes the imports.
    by_command(folder, "hold-out")
    in_python(folder, "hold-out", model)
    floor = min(timed(folder, [sys.executable, "-c", FLOOR, "status"])["wall"] for _ in range(3))

    def against_floor(timing):
        return f"{timing['wall']:.1f} s, {timing['wall'] / floor:.1f}×"

    lines = {"the floor": [f"{floor:.1f} s", ""]}
    for name in RUNS:
        lines[name] = [against_floor(by_command(folder, name)), f"{in_python(folder, name, model)['wall']:.1f} s"]
    lines["explain"] = [against_floor(timed_command(folder, "explain", "report.yaml", "--row", 17)), ""]
    return lines


def main():
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    columns = []
    for rows in SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            columns.append(timings(Path(scratch), rows))
    print(markdown(["Run", *(f"{way}, {rows:,} rows" for rows in SIZES for way in ("Command", "Python"))]))
    print(markdown(["---", *["--:"] * 2 * len(SIZES)]))
    for name in columns[0]:
        print(markdown([name, *(cell for column in columns for cell in column[name])]))


if __name__ == "__main__":
    main()
