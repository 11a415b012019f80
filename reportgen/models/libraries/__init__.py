"""Finding the adapter for an object. Each module here has an `ADAPTER`, and imports its library only when used."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from reportgen.models.adapter import Adapter
from reportgen.models.wrappers import Wrapper, is_a, unwrap

_UNKNOWN = Adapter()
_ANSWERING = ("predict", "predict_proba", "decision_function", "transform")
_WITHOUT_ADAPTER = (
    "mlflow",
    "skops",
    "cloudpickle",
    "dill",
    "polars",
    "patsy",
    "formulaic",
    "torch",
    "keras",
    "tensorflow",
)


@cache
def adapters() -> tuple[Adapter, ...]:
    return tuple(import_module(f"{__name__}.{module.name}").ADAPTER for module in pkgutil.iter_modules(__path__))


def is_known_library(package: str) -> bool:
    return package in _WITHOUT_ADAPTER or _defining(package) is not None


@cache
def _defining(module: str) -> Adapter | None:
    """The adapter for a module's classes: those of its library, and any that it defines itself."""
    package = module.partition(".")[0]
    for adapter in adapters():
        if package in adapter.packages or module == type(adapter).__module__:
            return adapter
    return None


def adapter_for(thing: Any) -> Adapter:
    """The adapter of the nearest library class that `thing` inherits from, or else the defaults."""
    return next(filter(None, (_defining(kind.__module__) for kind in type(thing).__mro__)), _UNKNOWN)


def stock_name(thing: Any) -> str:
    """The name of the library class whose answers `thing` gives; "" for a subclass that answers in its own way."""
    for kind in type(thing).__mro__:
        if _defining(kind.__module__):
            return kind.__name__
        if any(method in vars(kind) for method in _ANSWERING):
            break
    return ""


def stock_adapter(thing: Any) -> Adapter:
    """The adapter if `thing` answers as its library's class does, which a shortcut relies on; else the defaults."""
    return adapter_for(thing) if stock_name(thing) else _UNKNOWN


def step_cost(step: Any) -> float:
    """Rough microseconds for one row to pass through a transformer or an estimator."""
    if step is None or isinstance(step, str):
        return 0.0
    return stock_adapter(step).cost(step)


def acting_steps(estimator: Any) -> list[Any]:
    """The transformers and then the estimator that give a model's scores, out of any wrappers that leave those be."""
    found = unwrap(estimator, _leaves_scores)
    steps = [inner for step in found.transformers for inner in acting_steps(step)]
    inside = stock_adapter(found.final).steps(found.final)
    if inside is None:
        return [*steps, found.final]
    return steps + [inner for step in inside for inner in acting_steps(step)]


def _leaves_scores(wrapper: Wrapper) -> bool:
    """Whether a wrapper surely gives its estimator's scores. A subclass of the user's may not."""
    return wrapper.changes != "scores" and bool(stock_name(wrapper.outer))


def model_cost(estimator: Any, features: int) -> float:
    """Rough microseconds for the whole model to predict one row."""
    return 0.02 * features + sum(map(step_cost, acting_steps(estimator)))


def has_user_code(model: Any) -> bool:
    """Whether anything but row-wise libraries' own classes takes part in a model's answers."""
    waiting = [model]
    seen = set()
    while waiting:
        part = waiting.pop()
        if id(part) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, list | tuple):
            waiting += part
        elif is_a(part, "FunctionTransformer") and part.func is not None:
            if not (_is_cell_wise(part.func) and _is_cell_wise(part.inverse_func)):
                return True
        elif _is_row_wise(type(part)):
            waiting += getattr(part, "__dict__", {}).values()
        elif part is model or any(hasattr(part, name) for name in _ANSWERING) or _is_users_function(part):
            return True
    return False


def _is_row_wise(kind: type) -> bool:
    adapter = _defining(kind.__module__) or _UNKNOWN
    return adapter.is_row_wise or kind.__name__ in adapter.row_wise_classes


def _is_cell_wise(function: Any) -> bool:
    """Whether it is None, one of numpy's functions of a number, or the check that histogram boosting holds."""
    if isinstance(function, np.ufunc):
        return function.signature is None and getattr(np, function.__name__, None) is function
    inner = getattr(function, "func", None)
    name = getattr(inner, "__module__", None), getattr(inner, "__name__", None)
    return function is None or name == ("sklearn.utils.validation", "check_array")


def _is_users_function(part: Any) -> bool:
    return callable(part) and not str(getattr(part, "__module__", "")).startswith(("sklearn.", "numpy"))
