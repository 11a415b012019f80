import pytest

import reportgen
from reportgen.models.optional import need
from tests.loans import fitted, loans

X, y = loans(100)
X = X.rename(columns={"income": "income (€/year)"})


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


def test_a_store_that_is_not_local_is_refused_before_it_is_opened(report, mlflow, monkeypatch):
    monkeypatch.setattr(mlflow, "get_tracking_uri", lambda: "https://tracking.invalid")
    for name in "start_run", "MlflowClient":
        monkeypatch.setattr(mlflow, name, lambda: pytest.fail("the store was opened"))
    with pytest.raises(reportgen.InputError, match="never uses the network"):
        reportgen.log_to_mlflow(report)
