"""Importing and calling reportgen leave the caller's process as it was."""

import subprocess
import sys

import joblib
import pytest

from tests.loans import fitted, loans

PROGRAM = """
import csv, gc, logging, os, sys
import matplotlib, numpy, pandas, sklearn.linear_model

def state():
    return {
        "path": list(sys.path),
        "environment": dict(os.environ),
        "csv": csv.field_size_limit(),
        "gc": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "scikit-learn": (sklearn.linear_model.__dict__.keys() - {"__warningregistry__"}, sklearn.get_config()),
        "stand-ins": [name for name, module in sys.modules.items() if module is None or name.startswith("eli5")],
        "matplotlib": {name: matplotlib.rcParams[name] for name in matplotlib.rcParams if name != "backend"},
        "logging": (logging.root.level, list(logging.root.handlers)),
        "random": numpy.random.get_state()[1].tolist(),
    }

before = state()
import reportgen
try:
    reportgen.run("code/model.joblib", "test.csv", sys.argv[1], suite=["performance", "weights"]).save("report", "html")
except reportgen.InputError:
    print("refused")
print([name for name, value in state().items() if value != before[name]])
"""


@pytest.mark.slow
@pytest.mark.parametrize(("target", "printed"), [("status", "[]"), ("missing", "refused\n[]")])
def test_a_run_from_files_changes_nothing_whether_it_ends_well_or_not(tmp_path, target, printed):
    X, y = loans()
    (tmp_path / "code").mkdir()
    joblib.dump(fitted(X, y), tmp_path / "code" / "model.joblib")
    X.assign(status=y).to_csv(tmp_path / "test.csv", index=False)
    done = subprocess.run([sys.executable, "-c", PROGRAM, target], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.strip() == printed, done.stderr
