"""Telling what an estimator is, and what it wraps, without importing its library."""

from typing import Any

SEARCHES = ("GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV")
_WRAPPED = ("best_estimator_", "estimator_", "regressor_")
_WRAPPERS = {
    *SEARCHES,
    "TransformedTargetRegressor",
    "TunedThresholdClassifierCV",
    "FixedThresholdClassifier",
    "FrozenEstimator",
    "SelfTrainingClassifier",
}


def library_of(thing: Any) -> str:
    """The top-level package that defines an object's class."""
    return type(thing).__module__.partition(".")[0]


def is_a(thing: Any, *names: str) -> bool:
    """Whether it is an instance of a class with one of these names. Unlike `isinstance`, this needs no import."""
    return any(base.__name__ in names for base in type(thing).__mro__)


def wrapped(estimator: Any) -> Any | None:
    """The one fitted estimator inside a wrapper that hands it the rows unchanged."""
    if is_a(estimator, "CalibratedClassifierCV"):
        return estimator.calibrated_classifiers_[0].estimator
    if not is_a(estimator, *_WRAPPERS):
        return None
    return next((vars(estimator)[name] for name in (*_WRAPPED, "estimator") if name in vars(estimator)), None)
