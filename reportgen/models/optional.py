"""Model libraries, imported when a model needs them."""

import importlib
import os
from types import ModuleType

from reportgen.errors import InputError

DISTRIBUTIONS = {"sklearn": "scikit-learn", "imblearn": "imbalanced-learn", "mlflow": "mlflow-skinny"}
KNOWN_LIBRARIES = {
    *DISTRIBUTIONS,
    *("xgboost", "lightgbm", "catboost", "onnx", "onnxruntime", "skops", "statsmodels", "patsy", "formulaic"),
    *("torch", "keras", "tensorflow", "cloudpickle", "dill", "polars", "category_encoders", "feature_engine"),
}
_NO_TELEMETRY = {"MLFLOW_DISABLE_TELEMETRY": "true", "ORT_DISABLE_TELEMETRY": "1"}


def switch_off_telemetry() -> None:
    """MLflow and ONNX Runtime report usage over the network unless told otherwise before they are imported."""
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
