"""What a report says of a model: its kind, wrappers and settings."""

import inspect
import math
import re
from typing import Any

import numpy as np
from pydantic import JsonValue

from reportgen.models.libraries import adapter_for, is_known_library
from reportgen.models.optional import DISTRIBUTIONS
from reportgen.models.wrappers import unwrap
from reportgen.results.subject import ModelInfo

_PLAIN_WORD = re.compile(r"[\w+-]{1,40}|(reg|binary|multi|count|rank|survival):\w+", re.ASCII)
_PRIVATE = re.compile(r"dir|path|file|host|machine|url|uri|token|secret|password|key|user|verbos|n_jobs|thread")


def describe(estimator: Any) -> ModelInfo:
    parts = unwrap(estimator)
    estimator = parts.final
    steps = [type(step).__name__ for wrapper in parts.wrappers for step in (wrapper.outer, *wrapper.before)]
    # Calibration by folds keeps a copy of the estimator for each.
    is_ensemble = any(len(getattr(layer, "calibrated_classifiers_", ())) > 1 for layer in parts.layers)
    if inspect.isroutine(estimator):
        return ModelInfo(name="function" if estimator.__name__ == "<lambda>" else estimator.__name__)
    name, library = adapter_for(estimator).identify(estimator)
    trees, held = adapter_for(estimator).tree_count(estimator) or (None, None)
    return ModelInfo(
        name=name,
        library=DISTRIBUTIONS.get(library, library) if is_known_library(library) else "",
        steps=steps,
        parameters=_parameters(estimator),
        trees=None if is_ensemble else trees,
        trees_held=None if is_ensemble or held == trees else held,
    )


def _parameters(estimator: Any) -> dict[str, JsonValue]:
    """The settings that differ from their defaults, less any that could name a place, a person or a secret."""
    if not hasattr(estimator, "get_params"):
        return {}
    defaults = {
        name: parameter.default
        for base in reversed(type(estimator).__mro__)
        for name, parameter in inspect.signature(vars(base).get("__init__", object.__init__)).parameters.items()
    }
    given = {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in estimator.get_params(deep=False).items()
    }
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in sorted(given.items())
        if _is_plain(value) and not _PRIVATE.search(name) and repr(value) != repr(defaults.get(name))
    }


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return len(value) <= 8 and all(type(item) is int for item in value)
    if isinstance(value, str):
        return _PLAIN_WORD.fullmatch(value) is not None
    return value is None or (isinstance(value, int | float) and math.isfinite(value))
