"""The `metrics:` settings: the owner's own measures of a model."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, StringConstraints, field_serializer

from reportgen.errors import InputError
from reportgen.models.model_files.functions import find_function, load_function
from reportgen.models.pickles import import_from
from reportgen.results.task import OwnMetric
from reportgen.review.gates.metrics import BUILT_IN_NAMES
from reportgen.settings import Location, Settings


class MetricSettings(Settings):
    function: Annotated[Location | Callable[..., Any], Field(union_mode="left_to_right")]
    """`module:function`, which takes `y`, `prediction` and `sample_weight` and returns one number."""
    higher_is: Literal["better", "worse"]
    """`better` for a gain, and `worse` for a cost."""

    @field_serializer("function", when_used="json")
    def _name_alone(self, function: Any) -> str:
        if isinstance(function, Path):
            return function.name
        return getattr(function, "__name__", type(function).__name__)


def _free_name(name: str) -> str:
    if name in BUILT_IN_NAMES:
        raise InputError(f"{name!r} is a built-in metric; give yours another name.")
    return name


Metrics = dict[
    Annotated[str, StringConstraints(min_length=1, max_length=40), AfterValidator(_free_name)], MetricSettings
]


def own_metrics(settings: Mapping[str, MetricSettings]) -> tuple[OwnMetric, ...]:
    """The metrics, each with its function loaded."""
    return tuple(
        OwnMetric(
            name=name, higher_is=setting.higher_is, function=_loaded(setting.function, f"metrics.{name}.function")
        )
        for name, setting in settings.items()
    )


def _loaded(function: Path | Callable[..., Any], key: str) -> Callable[..., Any]:
    if not isinstance(function, Path):
        return function
    if not (found := find_function(function)):
        raise InputError(f"should be module:function, such as costs:profit, not {function.name!r}.", key=key)
    import_from(function.parent)
    try:
        loaded = load_function(*found, key=key)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{function.name} cannot be loaded: {type(error).__name__}: {error}", key=key) from error
    if not callable(loaded):
        raise InputError(f"{function.name} is a {type(loaded).__name__}, not a function.", key=key)
    return loaded
