"""A real Dask scheduler and two workers, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, get_task_stream
from sklearn.svm import SVC

import reportgen
from reportgen.results.storage import to_json
from tests.loans import amounts, fitted, loans

pytestmark = pytest.mark.slow

X, y = loans(300)
SUITE = {"performance": None, "permutation_importance": None, "ice": None, "shap": {"rows": 10}, "lime": None}


def results(report):
    assert not report.errored
    return json.loads(to_json(report))["results"]


@contextmanager
def cluster(folder, workers=2):
    file = folder / "scheduler.json"
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
    commands = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--no-nanny"]] * workers]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent.parent)}
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *one, *common], env=environment, stderr=subprocess.DEVNULL)
        for one in commands
    ]
    try:
        with Client(scheduler_file=str(file), timeout=120, set_as_default=False) as client:
            if workers:
                client.wait_for_workers(workers, 120)
        yield json.loads(file.read_text())["address"]
    finally:
        for process in processes:
            process.kill()
            process.wait()


class Witness:
    """A model that notes each process that loads or calls it, and can take its worker down once."""

    def __init__(self, folder, dies=False):
        self.folder, self.dies, self.home = folder, dies, os.getpid()

    def note(self, event):
        with (self.folder / event).open("a") as file:
            print(os.getpid(), file=file)
        return (self.folder / event).read_text().split()

    def __setstate__(self, state):
        vars(self).update(state)
        self.note("loads")

    def __call__(self, rows):
        if os.getpid() != self.home and len(self.note("calls")) >= 4 and self.dies:
            try:
                (self.folder / "died").mkdir()
            except FileExistsError:
                pass
            else:
                os.kill(os.getpid(), signal.SIGKILL)
        return np.sin(rows["age"] / 9) * rows["noise"] + (rows["job"] == "fixed")


def test_a_cluster_gives_the_same_numbers_with_one_copy_of_the_model_even_if_a_worker_dies(tmp_path):
    svc, target = fitted(X, y, SVC()), amounts(X)
    alone = results(reportgen.run(svc, X, y, suite=SUITE))
    witnessed = results(reportgen.run(Witness(tmp_path), X, target, suite=SUITE))
    with cluster(tmp_path) as address:
        report = reportgen.run(svc, X, y, suite=SUITE, compute={"scheduler": address})
        assert results(report) == alone
        assert "127.0.0.1" not in to_json(report)

        with Client(address):
            assert results(reportgen.run(Witness(tmp_path), X, target, suite=SUITE)) == witnessed
        loads, calls = ((tmp_path / event).read_text().split() for event in ("loads", "calls"))
        loads = [pid for pid in loads if pid != str(os.getpid())]
        assert len(calls) > 10
        assert len(loads) == len(set(loads)) >= 1

        (tmp_path / "calls").unlink()
        shaken = reportgen.run(Witness(tmp_path, dies=True), X, target, suite=SUITE, compute={"scheduler": address})
        assert (tmp_path / "died").exists()
        assert results(shaken) == witnessed


def test_folds_are_fitted_on_the_workers_with_the_same_results(tmp_path):
    model, settings = fitted(X, y), {"cv": 3, "suite": ["performance", "permutation_importance"]}
    with cluster(tmp_path) as address, Client(address) as client, get_task_stream(client) as stream:
        on_cluster = results(reportgen.run(model, X, y, **settings))
    assert len(stream.data) >= 3
    assert on_cluster == results(reportgen.run(model, X, y, **settings))


def test_a_scheduler_that_does_not_answer_gets_a_clear_error():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        compute = {"scheduler": f"tcp://127.0.0.1:{closed.getsockname()[1]}", "timeout": 0.5}
        with pytest.raises(reportgen.InputError, match=r"compute.scheduler: no Dask scheduler answered"):
            reportgen.run(fitted(X, y), X, y, compute=compute)


def test_a_scheduler_with_no_workers_gets_a_clear_error(tmp_path):
    with cluster(tmp_path, workers=0) as address, pytest.raises(reportgen.InputError, match="has no workers"):
        reportgen.run(fitted(X, y), X, y, compute={"scheduler": address, "timeout": 3})


def test_a_time_budget_shrinks_default_sizes_only_and_its_effort_repeats_the_run(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])

    def slow(rows):
        clock[0] += 1e-3 * len(rows)
        return rows["age"] * rows["noise"]

    suite = {"permutation_importance": {"rows": 250}, "partial_dependence": None}
    timed = reportgen.run(slow, X, amounts(X), suite=suite, time_budget=30)
    assert clock[0] < 30
    assert timed.config["suite"]["permutation_importance"]["rows"] == 250
    assert timed.config["suite"]["partial_dependence"]["rows"] < len(X)
    assert results(reportgen.run(slow, X, amounts(X), suite=suite, effort=timed.config["effort"])) == results(timed)
