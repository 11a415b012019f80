"""How `reportgen run` grows with the job, on made-up data.

python -m tests.benchmarks.scale [NAME ...] [--against CHECKOUT]

Each job's files are written once and kept; those of `large` take 4 GB. Delete a job's folder to write it anew.
"""

import argparse
import json
import multiprocessing
import shutil
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path

from tests.benchmarks.measure import timed_command

CACHE = Path.home() / ".cache" / "reportgen-benchmark" / "scale"
CHECKOUT = Path(__file__).parents[2]
PART = 250_000
CSV_BYTES = 100_000_000
WORDS = "retail", "métier libéral", "public service", "self-employed", "Großhandel", "retired", "student", "farming"


@dataclass(frozen=True)
class Job:
    rows: int | None = 100_000
    """None for a CSV file of 100 MB."""
    numbers: int = 49
    categories: int = 1
    model: str = "boosted"
    trees: int = 100
    classes: int = 2
    decimals: int | None = None
    long_training: bool = False
    """Whether the training file takes three quarters of the 100 MB, and not 20,000 rows beside them."""
    european: bool = False
    """Whether the CSV has semicolons, decimal commas and quoted text, in cp1252."""
    roles: tuple[str, ...] = ()
    """Any of weight, cluster and current."""


JOBS = {
    "base": Job(),
    "rows": Job(1_000_000),
    "large": Job(10_000_000),
    "columns": Job(numbers=499),
    "trees": Job(trees=1000),
    "few_classes": Job(classes=3),
    "classes": Job(classes=30),
    "weights": Job(1_000_000, roles=("weight",)),
    "clusters": Job(1_000_000, roles=("cluster",)),
    "current": Job(1_000_000, roles=("current",)),
    "csv": Job(None, 20, 4, decimals=4),
    "csv_wide": Job(None, 199, decimals=3),
    "csv_text": Job(None, 3, 20, model="linear", decimals=2),
    "csv_long": Job(None, 5, decimals=3),
    "csv_training": Job(None, 20, 4, model="forest", decimals=4, long_training=True),
    "csv_european": Job(None, 20, 4, model="linear", decimals=4, european=True),
}


def fitted(job, X, y):
    from lightgbm import LGBMClassifier
    from sklearn.compose import make_column_transformer
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    if job.model == "boosted":
        return LGBMClassifier(n_estimators=job.trees, min_child_weight=0, reg_lambda=1, verbose=-1).fit(X, y)
    text = list(X.select_dtypes("category"))
    encoder = make_column_transformer((OneHotEncoder(), text), remainder=StandardScaler())
    forest = RandomForestClassifier(job.trees, min_samples_leaf=20, random_state=0)
    last = forest if job.model == "forest" else LogisticRegression()
    return make_pipeline(encoder, last).fit(X.astype(dict.fromkeys(text, str)), y)


def write_job(job, folder):
    import joblib
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    slopes = rng.normal(size=(min(job.numbers, 10), job.classes))

    def table(count):
        X = pd.DataFrame(rng.normal(size=(count, job.numbers))).add_prefix("x")
        X = X if job.decimals is None else X.round(job.decimals)
        X["region"] = pd.Categorical.from_codes(rng.integers(6, size=count), list("ABCDEF"))
        for place in range(1, job.categories):
            X[f"kind{place}"] = pd.Categorical.from_codes(rng.integers(len(WORDS), size=count), WORDS)
        scores = X.iloc[:, : len(slopes)].to_numpy() @ slopes + rng.gumbel(size=(count, job.classes))
        beside = {
            "weight": lambda: rng.lognormal(size=count),
            "cluster": lambda: rng.integers(job.rows // 5, size=count),
            "current": lambda: np.datetime64("2024-01-01") + rng.integers(730, size=count),
        }
        return X.assign(y=scores.argmax(axis=1), **{role: beside[role]() for role in job.roles})

    def csv(rows):
        style = {"sep": ";", "decimal": ",", "quoting": 2} if job.european else {}
        return rows.to_csv(index=False, **style).encode("cp1252" if job.european else "utf-8")

    train = table(20_000)
    joblib.dump(fitted(job, train.drop(columns=["y", *job.roles]), train["y"]), folder / "model.joblib")
    if job.rows is None:
        rows = CSV_BYTES * len(train) // len(csv(train))
        more = rows * 3 // 4 - len(train) if job.long_training else 0
        (folder / "train.csv").write_bytes(csv(pd.concat([train, table(more)])))
        (folder / "test.csv").write_bytes(csv(table(rows // 4 if more else rows)))
        return
    train.to_parquet(folder / "train.parquet")
    for name in ["test", "current"] if "current" in job.roles else ["test"]:
        (folder / name).mkdir()
        for start in range(0, job.rows, PART):
            table(min(PART, job.rows - start)).to_parquet(folder / name / f"{start:09}.parquet")


def prepared(name):
    """The folder that holds a job's files and its report.yaml."""
    job = JOBS[name]
    folder = CACHE / f"{name}-{zlib.crc32(repr(job).encode()):08x}"
    if not (config := folder / "report.yaml").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        # In a process of its own, or its memory would count towards the command's peak.
        writer = multiprocessing.get_context("spawn").Process(target=write_job, args=[job, folder])
        writer.start()
        writer.join()
        if writer.exitcode:
            sys.exit(f"{name} could not be written")
        data = {"test": "test", "train": "train.parquet"} if job.rows else {"test": "test.csv", "train": "train.csv"}
        data |= {"target": "y", "groups": ["region"]} | {role: role for role in job.roles}
        data |= {"date": "current"} if "current" in job.roles else {}
        config.write_text(json.dumps({"model": {"path": "model.joblib"}, "data": data}))
    return folder


def measure(folder, checkout, out):
    """The figures of `timed_command`, and the megabytes of the JSON, HTML and PDF."""
    shutil.rmtree(folder / out, ignore_errors=True)
    found = timed_command(folder, "run", "report.yaml", "--out", out, PYTHONPATH=str(checkout.resolve()))
    print(folder.name, checkout, f"{found['cpu']:.0f} CPU s", found["steps"], file=sys.stderr)
    return found, [(folder / out / f"report.{kind}").stat().st_size / 1e6 for kind in ("json", "html", "pdf")]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(JOBS)}; default: all")
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="another version, to time on the same files")
    options = parser.parse_args()
    if unknown := set(options.names) - set(JOBS):
        parser.error(f"there is no job {min(unknown)}")
    heads = ["Job", "Rows", "Columns", "Seconds", "Peak MB", "JSON MB", "HTML MB", "PDF MB", "Slowest step"]
    heads += ["Other's seconds", "Other's peak MB", "Time ratio"] if options.against else []
    print(f"| {' | '.join(heads)} |\n|---{'|--:' * (len(heads) - 1)}|")
    for name in options.names or JOBS:
        folder = prepared(name)
        found, sizes = measure(folder, CHECKOUT, "report")
        saved, slowest = (
            json.loads((folder / "report/report.json").read_text()),
            max(found["steps"], key=found["steps"].get),
        )
        cells = [name, f"{saved['data']['test']['rows']:,}", str(len(saved["features"]))]
        cells += [f"{found['wall']:.0f}", f"{found['peak']:,.0f}", *(f"{size:.1f}" for size in sizes)]
        cells.append(f"{slowest}, {found['steps'][slowest]:.0f} s")
        if options.against:
            other, _ = measure(folder, options.against, "other")
            cells += [f"{other['wall']:.0f}", f"{other['peak']:,.0f}", f"{found['wall'] / other['wall']:.2f}"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
