"""Model libraries, imported when a model needs them."""

import importlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from reportgen.errors import InputError
from reportgen.runtime.borrowing import lend_environment, restoring_process

DISTRIBUTIONS = {
    "sksurv": "scikit-survival",
    "sklearn": "scikit-learn",
    "imblearn": "imbalanced-learn",
    "mlflow": "mlflow-skinny",
}
_NO_TELEMETRY = {"MLFLOW_DISABLE_TELEMETRY": "true", "ORT_DISABLE_TELEMETRY": "1"}
_MLFLOW_MANNERS = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2", "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false"}


def switch_off_telemetry() -> None:
    """Stop libraries from reporting usage over the network. They read this when they are imported."""
    lend_environment(_NO_TELEMETRY)


@contextmanager
def asking_mlflow(failure: str, *, key: str = "") -> Iterator[None]:
    """A context in which a store's errors are InputErrors, and one that is down is given up on within seconds."""
    exceptions = need("mlflow.exceptions", key=key)
    try:
        with restoring_process():
            lend_environment({name: value for name, value in _MLFLOW_MANNERS.items() if name not in os.environ})
            yield
    except (exceptions.MlflowException, OSError) as error:
        # An address may carry a password.
        said = re.sub(r"//[^/\s]*@", "//", " ".join(str(error).split()))
        remedy = "Check the name, and the store that MLFLOW_TRACKING_URI names."
        raise InputError(f"{failure} ({said:.300}). {remedy}", key=key) from error


def missing_library(name: str, *, key: str) -> InputError:
    distribution = DISTRIBUTIONS.get(name, name)
    return InputError(
        f"the model needs {distribution}, which is not installed. Run: pip install {distribution}", key=key
    )


def need(module: str, *, key: str = "model.path") -> ModuleType:
    """A model library's module. Raises an InputError that says how to install it."""
    switch_off_telemetry()
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise missing_library((error.name or module).partition(".")[0], key=key) from error
