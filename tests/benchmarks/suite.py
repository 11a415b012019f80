"""Time reportgen beside the usual tools, and print a Markdown table. See docs/performance.md."""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

from tests.benchmarks.measure import timed_command

USUAL = [
    "credit_forest",
    "lending_xgb",
    "diamonds_lgbm",
    "flights_hgb",
    "jobs_multiclass",
    "churn_mlp",
    "mortgage_logit",
]
# A step's title, and its target for trees and for other models.
STEPS = {
    "permutation": ("Permutation", 6, 5),
    "effects": ("PDP + ICE", 20, 5),
    "shap": ("SHAP", 50, 20),
    "lime": ("LIME", 3, 10),
}
HEADINGS = ["Workload", "Step", "Peer s", "Ours s", "Ratio", "Target", "Peer MB", "Ours MB", "Error"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=USUAL, help="names from workloads.py")
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "reportgen-benchmark")
    parser.add_argument("--fresh", action="store_true", help="time the peers again")
    parser.add_argument("--clock", choices=["wall", "cpu"], default="wall")
    parser.add_argument("--no-command", action="store_true", help="leave out the whole command")
    parser.add_argument("--side", choices=["peers", "ours"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    cache = options.cache.resolve()
    if options.side:
        measure_side(options.side, options.workloads[0], cache)
        return
    # An installed package has its bytecode, so compiling Python is not part of any timing.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(cache / "bytecode")
    print(markdown(HEADINGS), markdown(["---"] * 2 + ["--:"] * 6 + ["---"]), sep="\n")
    for name in options.workloads:
        if options.fresh or not (cache / name / "peers.pickle").exists():
            in_own_process("peers", name, cache)
        in_own_process("ours", name, cache)
        peers, ours = (pickle.loads((cache / name / f"{side}.summary").read_bytes()) for side in ("peers", "ours"))
        command = None
        if not options.no_command:
            if name == options.workloads[0]:
                whole_command(cache / name, ours["target"])
            command = whole_command(cache / name, ours["target"])
        for line in lines(peers, ours, command, options.clock):
            print(markdown([name if line[0] == "Set-up" else "", *line]), flush=True)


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


def whole_command(folder, target):
    """`reportgen run` with the default suite and formats, and an empty numba cache."""
    with tempfile.TemporaryDirectory() as scratch:
        files = ["--model", "model.joblib", "--data", "test.csv", "--train", "train.csv", "--target", target]
        return timed_command(folder, "run", *files, "--out", f"{scratch}/out", NUMBA_CACHE_DIR=f"{scratch}/numba")


def lines(peers, ours, command, clock):
    def line(title, peer, own, target):
        ratio = peer[clock] / own[clock]
        verdict = f"{target}×" if ratio >= target else f"**{target}× missed**"
        times = f"{peer[clock]:.1f}", f"{own[clock]:.3g}", f"{ratio:.{0 if ratio >= 20 else 1}f}×"
        return [title, *times, verdict, f"{peer['peak']:.0f}", f"{own['peak']:.0f}", own.get("error", "")]

    def together(steps):
        return {clock: sum(step[clock] for step in steps), "peak": max(step["peak"] for step in steps)}

    setup = ours["setup"]
    yield ["Set-up", "", f"{setup[clock]:.3g}", "", "", "", f"{setup['peak']:.0f}", f"{setup['engine']} engine"]
    for step, (title, for_trees, for_others) in STEPS.items():
        yield line(title, peers[step], ours[step], for_trees if setup["engine"] == "tree" else for_others)
    all_peers = together([peers[step] for step in STEPS])
    yield line("All four, with set-up", all_peers, together([setup, *(ours[step] for step in STEPS)]), 10)
    if command:
        yield line("Whole command, cold", all_peers, command, 1)


def markdown(cells):
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    main()
