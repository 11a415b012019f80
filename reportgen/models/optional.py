"""Model libraries, imported when a model needs them."""

import importlib
import os
from types import ModuleType

from reportgen.errors import InputError

DISTRIBUTIONS = {"sklearn": "scikit-learn", "imblearn": "imbalanced-learn", "mlflow": "mlflow-skinny"}
_NO_TELEMETRY = {"MLFLOW_DISABLE_TELEMETRY": "true", "ORT_DISABLE_TELEMETRY": "1"}


def switch_off_telemetry() -> None:
    """Stop libraries from reporting usage over the network. They read this when they are imported."""
    os.environ.update(_NO_TELEMETRY)


def missing_library(name: str, *, key: str) -> InputError:
    distribution = DISTRIBUTIONS.get(name, name)
    return InputError(
        f"the model needs {distribution}, which is not installed. Run: pip install {distribution}", key=key
    )


def need(module: str, *, key: str = "model.path") -> ModuleType:
    switch_off_telemetry()
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise missing_library((error.name or module).partition(".")[0], key=key) from error
