import os
import socket
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import reportgen
from reportgen.inputs.entry import take_inputs
from reportgen.models.optional import need
from tests.commands import exit_code
from tests.loans import fitted, loans

pytestmark = pytest.mark.slow

X, y = loans(100)
X = X.rename(columns={"income": "income (€/year)"})
SAVING = {"pip_requirements": [], "serialization_format": "cloudpickle"}


@pytest.fixture(scope="module")
def report():
    suite = {"performance": None, "permutation_importance": {"repeats": 2}}
    return reportgen.run(fitted(X, y), X, y, suite=suite, gates=[{"metric": "roc_auc", "min": 1}])


@pytest.fixture
def mlflow(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path / 'mlflow.db'}")
    return need("mlflow")


def test_one_call_logs_files_numbers_and_verdict(report, mlflow, tmp_path):
    with mlflow.start_run() as active:
        assert reportgen.log_to_mlflow(report, formats="markdown") == active.info.run_id
    logged = mlflow.get_run(active.info.run_id).data
    assert logged.metrics["reportgen.metric.roc_auc"] == report.table("performance.metrics")["value"][0]
    assert logged.tags["reportgen.status"] == "failed"
    folder = mlflow.MlflowClient().download_artifacts(active.info.run_id, "reportgen", str(tmp_path))
    assert reportgen.load(folder).gates == report.gates

    assert reportgen.log_to_mlflow(report, formats="json") != active.info.run_id
    assert mlflow.active_run() is None


def test_exported_reasons_are_not_logged(mlflow):
    X, y = loans(100)
    report = reportgen.run(fitted(X, y), X, y, suite={"reasons": {"export": True}})
    run_id = reportgen.log_to_mlflow(report, formats="json")
    logged = {file.path for file in mlflow.MlflowClient().list_artifacts(run_id, "reportgen")}
    assert logged == {"reportgen/report.json", "reportgen/manifest.json"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The address of a real tracking server on this machine, which is told to call no other."""
    home = tmp_path_factory.mktemp("server")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
    quiet |= {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    command += ["--backend-store-uri", f"sqlite:///{home / 'mlflow.db'}"]
    with (home / "log").open("w") as log:
        process = psutil.Popen(command, cwd=home, env=os.environ | quiet, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 600
        while "startup complete" not in (said := (home / "log").read_text()):
            assert process.poll() is None and time.monotonic() < deadline, said
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
    finally:
        for one in [*process.children(recursive=True), process] if process.poll() is None else []:
            one.kill()
        process.wait()


def test_a_registered_model_is_fetched_and_its_report_logged_to_the_server(server, mlflow, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    model = fitted(X, y)
    with mlflow.start_run(experiment_id="0") as active:
        mlflow.sklearn.log_model(model, name="model", registered_model_name="loans", **SAVING)
    mlflow.MlflowClient().set_registered_model_alias("loans", "champion", "1")
    run_id, hashes = active.info.run_id, set()
    for address in "models:/loans/1", "models:/loans@champion", f"runs:/{run_id}/model":
        found = take_inputs(address, X, y).model
        assert found.predict(X)[:, 0] == pytest.approx(model.predict_proba(X)[:, 1])
        assert found.info.file == address
        hashes.add(found.info.sha256)
    assert len(hashes) == 1

    X.assign(status=y).to_csv("test.csv", index=False)
    options = ["--model", "models:/loans/1", "--data", "test.csv", "--target", "status"]
    assert exit_code("init", *options, "--out", "sub/report.yaml") == 0
    assert '  path: "models:/loans/1"' in Path("sub/report.yaml").read_text()
    Path("sub/report.yaml").write_text(
        "{model: 'models:/loans/1', baseline: 'models:/loans@champion', suite: [performance],"
        " data: {test: ../test.csv, target: status}}"
    )
    assert exit_code("run", "sub/report.yaml", "--out", "out", "--format", "json") == 0
    report = reportgen.load("out")
    assert report.config["model"]["path"] == "models:/loans/1"
    assert "127.0.0.1" not in Path("out/report.json").read_text(encoding="utf-8")

    assert reportgen.log_to_mlflow(report, run_id=run_id, formats="json") == run_id
    assert "reportgen.metric.roc_auc" in mlflow.get_run(run_id).data.metrics
    assert reportgen.load(mlflow.artifacts.download_artifacts(f"runs:/{run_id}/reportgen", dst_path="back")).gates == []
    with pytest.raises(reportgen.InputError, match="models:/loans/7 could not be fetched"):
        take_inputs("models:/loans/7", X, y)
    with pytest.raises(reportgen.InputError, match="could not be logged"):
        reportgen.log_to_mlflow(report, run_id="0" * 32, formats="json")


def test_an_address_needs_a_store_to_be_named(mlflow, monkeypatch, tmp_path):
    monkeypatch.setattr(mlflow, "is_tracking_uri_set", lambda: False)
    with pytest.raises(reportgen.InputError, match="Set MLFLOW_TRACKING_URI"):
        take_inputs("models:/loans/1", X, y)
    assert not list(tmp_path.iterdir())


def test_a_pyfunc_is_judged_on_its_probabilities(mlflow):
    model = fitted(X, y)
    mlflow.sklearn.save_model(model, "saved", **SAVING)
    inputs = take_inputs(mlflow.pyfunc.load_model("saved"), X, y)
    assert inputs.model.predict(X)[:, 0] == pytest.approx(model.predict_proba(X)[:, 1])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("shift", "unit"), [(0, "probability"), (40, "score")])
def test_a_python_model_is_judged_on_the_probabilities_behind_its_decisions(mlflow, shift, unit):
    class Wrapper(mlflow.pyfunc.PythonModel):
        def __init__(self, model):
            self.model = model

        def predict(self, context, model_input):
            rows = model_input.assign(age=(model_input["age"] + shift) % 80)
            return self.model.classes_[(self.model.predict_proba(rows)[:, 1] >= 0.6).astype(int)]

    model = fitted(X, y)
    mlflow.pyfunc.save_model("saved", python_model=Wrapper(model), pip_requirements=[])
    inputs = take_inputs("saved", X, y)
    decided = np.take(inputs.task.classes, inputs.task.decide(inputs.model.predict(X)))
    assert inputs.task.unit == unit and (decided == Wrapper(model).predict(None, X)).all()
