"""Telling what an estimator is, and what it wraps, without importing its library."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

Changes = Literal["nothing", "decisions", "scores"]
"""What a wrapper changes of the answers of the estimator inside it."""

_CHANGES: dict[str, Changes] = {
    "BaseSearchCV": "nothing",
    "FrozenEstimator": "nothing",
    "FixedThresholdClassifier": "decisions",
    "TunedThresholdClassifierCV": "decisions",
    "SelfTrainingClassifier": "decisions",
    "TransformedTargetRegressor": "scores",
}
_INNER = ("best_estimator_", "estimator_", "regressor_", "estimator", "regressor")
"""Where those wrappers keep their estimator: once fitted, and before."""


@dataclass(frozen=True)
class Wrapper:
    """A Pipeline, a search or the like: it hands rows to one estimator, perhaps through some steps."""

    outer: Any
    inner: Any
    changes: Changes = "nothing"
    before: tuple[Any, ...] = ()
    """A Pipeline's earlier steps, samplers among them."""
    prefix: str = ""
    """What leads an argument of `fit` to the inner estimator."""

    @property
    def transformers(self) -> list[Any]:
        """The earlier steps that act when it predicts."""
        return [step for step in self.before if not hasattr(step, "fit_resample")]


@dataclass(frozen=True)
class Unwrapped:
    wrappers: list[Wrapper]
    """From the outermost in."""
    final: Any

    @property
    def layers(self) -> list[Any]:
        """The model, and each estimator inside it down to the final one."""
        return [*(wrapper.outer for wrapper in self.wrappers), self.final]

    @property
    def transformers(self) -> list[Any]:
        """The steps that rows pass through on their way to the final estimator."""
        return [step for wrapper in self.wrappers for step in wrapper.transformers]


def library_of(thing: Any) -> str:
    """The top-level package that defines an object's class."""
    return type(thing).__module__.partition(".")[0]


def is_a(thing: Any, *names: str) -> bool:
    """Whether it is an instance of a class with one of these names. Unlike `isinstance`, this needs no import."""
    return any(base.__name__ in names for base in type(thing).__mro__)


def as_wrapper(estimator: Any) -> Wrapper | None:
    """What an estimator wraps, one level down; None if it is no wrapper."""
    if is_a(estimator, "Pipeline"):
        acting = [(name, step) for name, step in estimator.steps if step is not None and not isinstance(step, str)]
        if not acting:
            return None
        name, last = acting.pop()
        return Wrapper(estimator, last, before=tuple(step for _, step in acting), prefix=f"{name}__")
    if is_a(estimator, "CalibratedClassifierCV") and hasattr(estimator, "calibrated_classifiers_"):
        return Wrapper(estimator, estimator.calibrated_classifiers_[0].estimator, "scores")
    for kind, changes in _CHANGES.items():
        if is_a(estimator, kind):
            held = [vars(estimator)[name] for name in _INNER if vars(estimator).get(name) is not None]
            return Wrapper(estimator, held[0], changes) if held else None
    return None


def unwrap(model: Any, opens: Callable[[Wrapper], bool] = lambda wrapper: True) -> Unwrapped:
    """A model's wrappers and the estimator inside them. It stops at the first wrapper that `opens` refuses."""
    wrappers = []
    while (wrapper := as_wrapper(model)) and opens(wrapper):
        wrappers.append(wrapper)
        model = wrapper.inner
    return Unwrapped(wrappers, model)


def changes_nothing(wrapper: Wrapper) -> bool:
    """Whether a wrapper hands on its estimator's answers as they are, as a Pipeline or a search does."""
    return wrapper.changes == "nothing"


def final_estimator(model: Any) -> Any:
    """The innermost estimator of a model, or of the model whose method this is."""
    return unwrap(getattr(model, "__self__", model)).final
