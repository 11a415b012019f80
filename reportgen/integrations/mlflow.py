"""Logging a report to MLflow."""

import re
import time
from collections.abc import Sequence
from contextlib import ExitStack
from tempfile import TemporaryDirectory

from reportgen.errors import InputError
from reportgen.models.optional import asking_mlflow, switch_off_telemetry
from reportgen.outputs.formats.metrics import gauges
from reportgen.report import Report
from reportgen.runtime.borrowing import restoring_process

_LONGEST_KEY = 250


@restoring_process()
def log_to_mlflow(
    report: Report, *, run_id: str | None = None, folder: str = "reportgen", formats: Sequence[str] | str | None = None
) -> str:
    """Log a report's files, leading numbers and verdict to an MLflow run, and return the run's id.

    The store is the one that MLflow is set to: a server only where the user has named one.

    Args:
        run_id: Default: the active run, or else a new one in the active experiment.
        folder: Where the files go among the run's artifacts, and how the metrics' names start.
        formats: As for `Report.save`.

    Raises:
        InputError: MLflow is not installed, or its store cannot be reached or refuses.
    """
    switch_off_telemetry()
    try:
        import mlflow
    except ModuleNotFoundError:
        raise InputError("MLflow is not installed. Run: pip install mlflow-skinny sqlalchemy alembic") from None

    with TemporaryDirectory() as aside:
        # Exports are personal data, and a tracking store is shared.
        results = {name: result.model_copy(update={"exports": {}}) for name, result in report.results.items()}
        report.model_copy(update={"results": results}).save(aside, formats)
        with asking_mlflow("the report could not be logged"), ExitStack() as stack:
            run_id = run_id or (mlflow.active_run() or stack.enter_context(mlflow.start_run())).info.run_id
            client = mlflow.MlflowClient()
            now = int(time.time() * 1000)
            client.log_artifacts(run_id, aside, folder)
            numbers = [mlflow.entities.Metric(name, value, now, 0) for name, value in _numbers(report, folder).items()]
            client.log_batch(run_id, numbers, tags=[mlflow.entities.RunTag(f"{folder}.status", report.status)])
    return run_id


def _numbers(report: Report, folder: str) -> dict[str, float]:
    """By names that MLflow accepts. Of two that come out alike, the first is kept."""
    numbers: dict[str, float] = {}
    for gauge in gauges(report):
        for labels, value in gauge.samples:
            name = ".".join([folder, gauge.name, *(re.sub(r"[^\w -]", "_", text) for text in labels.values())])
            numbers.setdefault(name[:_LONGEST_KEY], float(value))
    return numbers
