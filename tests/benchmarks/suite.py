"""Time reportgen beside the usual tools, and print a Markdown table. See docs/performance.md."""

import argparse
import os
import pickle
import subprocess
import sys
import warnings
from pathlib import Path

from tests.benchmarks.measure import markdown

USUAL = [
    "credit_forest",
    "lending_xgb",
    "diamonds_lgbm",
    "flights_hgb",
    "jobs_multiclass",
    "churn_mlp",
    "mortgage_logit",
    "hotels_pipeline",
]
TARGETS = {"Permutation": 10, "PDP + ICE": 10, "SHAP": 40, "LIME": 12, "All four": 20}
"""The peer's time over ours."""
STEPS = ["permutation", "effects", "shap", "lime"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=USUAL, help="names from workloads.py")
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "reportgen-benchmark")
    parser.add_argument("--fresh", action="store_true", help="time the peers again")
    parser.add_argument("--clock", choices=["wall", "cpu"], default="wall")
    parser.add_argument("--errors", action="store_true", help="also print how far our answers lie from others")
    parser.add_argument("--side", choices=["peers", "ours"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    cache = options.cache.resolve()
    if options.side:
        measure_side(options.side, options.workloads[0], cache)
        return
    # An installed package has its bytecode, so compiling Python is not part of any timing.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(cache / "bytecode")
    print(markdown(["Workload", *(f"{title} ({target}×)" for title, target in TARGETS.items()), "MB"]))
    print(markdown(["---"] + ["--:"] * (len(TARGETS) + 1)))
    errors = []
    for name in options.workloads:
        if options.fresh or not (cache / name / "peers.pickle").exists():
            in_own_process("peers", name, cache)
        in_own_process("ours", name, cache)
        peers, ours = (pickle.loads((cache / name / f"{side}.summary").read_bytes()) for side in ("peers", "ours"))
        print(markdown([name, *cells(peers, ours, options.clock)]), flush=True)
        errors.append([name, *(ours[step]["error"] for step in STEPS)])
    print("\nEach cell: the peer's seconds / ours = the ratio, bold where the target is missed. MB: the peer's / ours.")
    if options.errors:
        print("", *map(markdown, [["Error", *list(TARGETS)[:-1]], ["---"] * len(TARGETS), *errors]), sep="\n")


def in_own_process(side, name, cache):
    """This process stays small, since a child's peak memory starts at its parent's."""
    command = [sys.executable, "-m", "tests.benchmarks.suite", name, "--side", side, "--cache", cache]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)


def measure_side(side, name, cache):
    from tests.benchmarks.workloads import load

    warnings.simplefilter("ignore")
    workload, answers = load(name, cache), cache / name / "peers.pickle"
    if side == "peers":
        from tests.benchmarks import peers

        found = peers.run(workload)
        answers.write_bytes(pickle.dumps(found))
    else:
        from tests.benchmarks import ours

        found = ours.run(workload, pickle.loads(answers.read_bytes()))
    summary = {
        step: {key: value for key, value in one.items() if isinstance(value, str | float)}
        for step, one in found.items()
    }
    (cache / name / f"{side}.summary").write_bytes(pickle.dumps(summary | {"target": workload.recipe.target}))


def cells(peers, ours, clock):
    """A workload's line of the table."""
    theirs = [peers[step][clock] for step in STEPS]
    for peer, step, target in zip([*theirs, sum(theirs)], [*STEPS, "together"], TARGETS.values(), strict=True):
        ratio = peer / ours[step][clock]
        shown = f"{ratio:.{0 if ratio >= 20 else 1}f}×"
        yield f"{peer:.1f} / {ours[step][clock]:.2f} = " + (shown if ratio >= target else f"**{shown}**")
    yield f"{max(peers[step]['peak'] for step in STEPS):.0f} / {ours['together']['peak']:.0f}"


if __name__ == "__main__":
    main()
