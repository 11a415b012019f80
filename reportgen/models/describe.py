"""What a report says of a model: its kind, wrappers and settings."""

import inspect
import math
import re
from typing import Any

import numpy as np
from pydantic import JsonValue

from reportgen.models.libraries import adapter_for, is_known_library
from reportgen.models.optional import DISTRIBUTIONS
from reportgen.models.wrappers import is_a, wrapped
from reportgen.results.subject import ModelInfo

_PLAIN_WORD = re.compile(r"[\w+-]{1,40}|(reg|binary|multi|count|rank|survival):\w+", re.ASCII)
_PRIVATE = re.compile(r"dir|path|file|host|machine|url|uri|token|secret|password|key|user|verbos|n_jobs|thread")


def describe(estimator: Any) -> ModelInfo:
    steps: list[str] = []
    is_ensemble = False
    while True:
        is_ensemble |= len(getattr(estimator, "calibrated_classifiers_", ())) > 1
        if is_a(estimator, "Pipeline"):
            *before, inner = [step for _, step in estimator.steps if step not in (None, "passthrough")]
        else:
            before, inner = [], wrapped(estimator)
        if inner is None:
            break
        steps += [type(step).__name__ for step in (estimator, *before)]
        estimator = inner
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
