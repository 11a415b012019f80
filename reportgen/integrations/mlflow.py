"""Logging a report to MLflow."""

import re
from collections.abc import Sequence
from tempfile import TemporaryDirectory
from urllib.parse import urlparse

from reportgen.errors import InputError
from reportgen.models.optional import switch_off_telemetry
from reportgen.outputs.formats.metrics import gauges
from reportgen.report import Report

_LONGEST_KEY = 250


def log_to_mlflow(
    report: Report, *, run_id: str | None = None, folder: str = "reportgen", formats: Sequence[str] | str | None = None
) -> str:
    """Log a report's files, leading numbers and verdict to a run in a local MLflow store, and return the run's id.

    Args:
        run_id: Default: the active run, or else a new one in the active experiment.
        folder: Where the files go among the run's artifacts, and how the metrics' names start.
        formats: As for `Report.save`.

    Raises:
        InputError: MLflow is not installed, or its store is not on this machine.
    """
    switch_off_telemetry()
    try:
        import mlflow
    except ModuleNotFoundError:
        raise InputError("MLflow is not installed. Run: pip install mlflow-skinny sqlalchemy alembic") from None

    _check_local(mlflow.get_tracking_uri())
    if run_id is None and mlflow.active_run() is None:
        with mlflow.start_run():
            return log_to_mlflow(report, folder=folder, formats=formats)
    client = mlflow.MlflowClient()
    run = (client.get_run(run_id) if run_id else mlflow.active_run()).info  # type: ignore[union-attr]
    _check_local(run.artifact_uri)
    with TemporaryDirectory() as aside:
        # Exports are personal data, and a tracking store is shared.
        results = {name: result.model_copy(update={"exports": {}}) for name, result in report.results.items()}
        report.model_copy(update={"results": results}).save(aside, formats)
        client.log_artifacts(run.run_id, aside, folder)
    for name, value in _numbers(report, folder).items():
        client.log_metric(run.run_id, name, value)
    client.set_tag(run.run_id, f"{folder}.status", report.status)
    return run.run_id


def _check_local(uri: str) -> None:
    # One letter is a Windows drive.
    if len(scheme := urlparse(uri).scheme) > 1 and scheme not in ("file", "sqlite"):
        remedy = "To send a report there, call report.save(folder) and then mlflow.log_artifacts(folder)."
        raise InputError(f"MLflow's store is reached by {scheme}, and reportgen never uses the network. {remedy}")


def _numbers(report: Report, folder: str) -> dict[str, float]:
    """By names that MLflow accepts. Of two that come out alike, the first is kept."""
    numbers: dict[str, float] = {}
    for gauge in gauges(report):
        for labels, value in gauge.samples:
            name = ".".join([folder, gauge.name, *(re.sub(r"[^\w -]", "_", text) for text in labels.values())])
            numbers.setdefault(name[:_LONGEST_KEY], float(value))
    return numbers
