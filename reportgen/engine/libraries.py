"""Which library class an object answers as. A shortcut is sound only for those."""

from typing import Any

from reportgen.models.wrappers import BOOSTER_LIBRARIES

_LIBRARIES = ("sklearn", "imblearn", *BOOSTER_LIBRARIES)
_ANSWERING = ("predict", "predict_proba", "decision_function", "transform")


def _stock_class(thing: Any) -> type | None:
    """The library class whose answers `thing` gives. A subclass that answers in its own way has none."""
    for kind in type(thing).__mro__:
        if kind.__module__.partition(".")[0] in _LIBRARIES:
            return kind
        if any(method in vars(kind) for method in _ANSWERING):
            break
    return None


def stock_name(thing: Any) -> str:
    """The name of the library class that `thing` behaves as, or ""."""
    kind = _stock_class(thing)
    return kind.__name__ if kind else ""


def library(thing: Any) -> str:
    """The import name of that class's library, or ""."""
    kind = _stock_class(thing)
    return kind.__module__.partition(".")[0] if kind else ""


def display_name(thing: Any) -> str:
    """A function's name, or an object's class."""
    return getattr(thing, "__name__", type(thing).__name__)
