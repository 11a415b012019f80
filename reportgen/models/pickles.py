"""Models saved as Python objects: pickle, joblib, cloudpickle and skops."""

import io
import re
import sys
import warnings
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import joblib

from reportgen.errors import InputError
from reportgen.models.libraries import adapters, is_known_library
from reportgen.models.optional import missing_library, need
from reportgen.runtime.borrowing import lend_import_folder

# Going back to a champion's versions would break the new model.
_OLD_CHAMPION = (
    "Give the report.json that was made for it instead. If there is none, add its predictions to the test data where "
    "it still runs, and make one: reportgen run --data FILE --target COLUMN --predictions COLUMN --out champion"
)


def import_from(folder: Path) -> None:
    """Let a model import the user's modules that lie beside it or in the working folder, after every installed one."""
    lend_import_folder(folder.resolve())
    lend_import_folder(Path.cwd())


def load_pickle(raw: bytes) -> Any:
    return joblib.load(io.BytesIO(raw))


def load_skops(raw: bytes, trusted: Collection[str]) -> Any:
    skops = need("skops.io")
    held = skops.get_untrusted_types(data=raw)
    ordinary = {"collections.OrderedDict", "numpy.dtype"}.union(*(adapter.skops_types for adapter in adapters()))
    if unknown := [name for name in held if name not in ordinary and name not in trusted]:
        problem = f"the file holds types that skops does not trust: {', '.join(unknown)}."
        raise InputError(f"{problem} If you know them, list them in model.trusted.", key="model.trusted")
    return skops.loads(raw, trusted=held)


def restore(load: Callable[[], Any], name: str, *, any_version: bool, key: str) -> tuple[Any, str | None]:
    """What `load` returns, and the version of scikit-learn that saved it if that is not the one installed."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            model = load()
            failure = None
        except InputError:
            raise
        except SystemExit as stop:
            remedy = 'Put what it does as a script under `if __name__ == "__main__":`.'
            raise InputError(
                f"{name} called sys.exit({stop.code!r:.200}) while it was loaded. {remedy}", key=key
            ) from stop
        except Exception as error:
            model = None
            failure = error
    mismatch: Any = next(
        (warning.message for warning in caught if hasattr(warning.message, "original_sklearn_version")), None
    )
    if mismatch is not None:
        saved = mismatch.original_sklearn_version
        installed = mismatch.current_sklearn_version
        problem = f"{name} was saved with scikit-learn {saved}, and {installed} is installed"
        remedy = f"Run pip install scikit-learn=={saved}, or fit and save the model again"
        is_other_release = saved.split(".")[:2] != installed.split(".")[:2]
        if key == "baseline" and (is_other_release or failure is not None):
            raise InputError(f"{problem}. {_OLD_CHAMPION}", key=key) from failure
        if failure is not None:
            raise InputError(f"{problem}, which cannot load it. {remedy}.", key=key) from failure
        if not any_version and is_other_release:
            anyway = "To go on regardless, set model.allow_version_mismatch to true."
            raise InputError(f"{problem}, so it may predict differently. {remedy}. {anyway}", key=key)
    if failure is not None:
        problem = explain(failure, name, key=key).problem
        raise InputError(f"{problem} Or: {_OLD_CHAMPION}" if key == "baseline" else problem, key=key) from failure
    return model, mismatch and mismatch.original_sklearn_version


def explain(error: BaseException, name: str, *, key: str) -> InputError:
    """Why a model could not be loaded, and what to do about it."""
    first_line = str(error).strip().partition("\n")[0]
    said = f"{type(error).__name__}: {first_line:.300}"
    lost = re.search(r"attribute '([\w.]+)' on <module '([\w.]+)'|module '([\w.]+)' has no attribute '(\w+)'", said)
    thing = lost and (lost[1] or lost[4])
    module = lost and (lost[2] or lost[3])
    if isinstance(error, ModuleNotFoundError):
        module = error.name
    package = (module or "").partition(".")[0]
    if package == "__main__":
        problem = (
            f"{name} needs {thing}, which was defined in the script or notebook that saved it. Move {thing} to a "
            "module beside the model, import it from there and save again; or save the model with cloudpickle."
        )
    elif (is_known_library(package) or package in ("numpy", "pandas", "scipy")) and package in sys.modules:
        problem = (
            f"{name} was saved with another version of {package} ({said}). Install that version, or save it again."
        )
    elif is_known_library(package):
        return missing_library(package, key=key)
    elif thing:
        problem = (
            f"{name} needs {thing}, which the module {module} does not define. Use the code that it was saved with."
        )
    elif package:
        problem = (
            f"{name} needs the module {module}. Install it, or if it is yours, put it beside {name}, "
            "in the working folder or on PYTHONPATH."
        )
    else:
        problem = f"{name} could not be loaded ({said}). Is it whole, and are the versions that saved it here?"
    return InputError(problem, key=key)
