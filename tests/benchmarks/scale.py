"""How `reportgen run` grows with the job, on made-up data.

python -m tests.benchmarks.scale [NAME ...]

The largest case writes 4 GB of Parquet to a temporary folder.
"""

import multiprocessing
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.measure import timed_command

BASE = {"rows": 100_000, "columns": 50, "trees": 100, "classes": 2}
CASES = {
    "base": {},
    "rows": {"rows": 1_000_000},
    "large": {"rows": 10_000_000},
    "columns": {"columns": 500},
    "trees": {"trees": 1000},
    "few_classes": {"classes": 3},
    "classes": {"classes": 30},
}
PART = 250_000


def write_job(folder, rows, columns, trees, classes):
    import joblib
    import numpy as np
    import pandas as pd
    from lightgbm import LGBMClassifier

    rng = np.random.default_rng(0)
    slopes = rng.normal(size=(10, classes))

    def table(count):
        X = pd.DataFrame(rng.normal(size=(count, columns - 1))).add_prefix("x")
        X["region"] = pd.Categorical.from_codes(rng.integers(6, size=count), list("ABCDEF"))
        return X.assign(y=(X.iloc[:, :10].to_numpy() @ slopes + rng.gumbel(size=(count, classes))).argmax(axis=1))

    train = table(20_000)
    model = LGBMClassifier(n_estimators=trees, min_child_weight=0, reg_lambda=1, verbose=-1)
    joblib.dump(model.fit(train.drop(columns="y"), train["y"]), folder / "model.joblib")
    train.to_parquet(folder / "train.parquet")
    (folder / "test").mkdir()
    for start in range(0, rows, PART):
        table(min(PART, rows - start)).to_parquet(folder / "test" / f"{start:09}.parquet")


def measure(job):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # In a process of its own, or its memory would count towards the command's peak.
        writer = multiprocessing.get_context("spawn").Process(target=write_job, args=[folder], kwargs=job)
        writer.start()
        writer.join()
        files = ["--model", "model.joblib", "--data", "test", "--train", "train.parquet"]
        found = timed_command(folder, "run", *files, "--target", "y", "--group", "region")
        return found, [(folder / "report" / f"report.{kind}").stat().st_size / 1e6 for kind in ("json", "html", "pdf")]


def main(names):
    print(
        "| Rows | Columns | Boosting rounds | Classes | Seconds | Peak MB | JSON MB | HTML MB | PDF MB | Slowest step |"
    )
    print("|--:" * 9 + "|---|")
    for name in names or CASES:
        job = BASE | CASES[name]
        found, sizes = measure(job)
        slowest = max(found["steps"], key=found["steps"].get)
        cells = [*(f"{value:,}" for value in job.values()), f"{found['wall']:.0f}", f"{found['peak']:,.0f}"]
        cells += [*(f"{size:.1f}" for size in sizes), f"{slowest}, {found['steps'][slowest]:.0f} s"]
        print(f"| {' | '.join(cells)} |", flush=True)
        print(name, found["steps"], file=sys.stderr)


if __name__ == "__main__":
    main(sys.argv[1:])
