"""Models named by `models:/` and `runs:/` addresses, fetched from the MLflow store that the user has set."""

import atexit
import os
import shutil
from pathlib import Path
from tempfile import mkdtemp

from reportgen.errors import InputError
from reportgen.models.optional import asking_mlflow, need


def download(address: str, *, key: str) -> Path:
    """A copy of the model's folder. It lasts as long as the process, since a model may read its files late."""
    mlflow = need("mlflow", key=key)
    is_named = mlflow.is_tracking_uri_set() or os.environ.get("MLFLOW_REGISTRY_URI")
    # With no store, MLflow would make an empty one in the working folder.
    if not (is_named or Path("mlflow.db").exists() or Path("mlruns").exists()):
        raise InputError(f"{address} is in an MLflow store, and none is named. Set MLFLOW_TRACKING_URI.", key=key)
    home = mkdtemp(prefix="reportgen-")
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    with asking_mlflow(f"{address} could not be fetched", key=key):
        folder = Path(mlflow.artifacts.download_artifacts(address, dst_path=home))
    # The registry adds this note, which would give one model a hash for each of its addresses.
    if folder.is_dir():
        (folder / "registered_model_meta").unlink(missing_ok=True)
    return folder
