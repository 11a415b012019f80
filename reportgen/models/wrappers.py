"""Telling what an estimator is, and what it wraps, without importing its library."""

from typing import Any

BOOSTER_LIBRARIES = ("xgboost", "lightgbm", "catboost")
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
    """`isinstance` by class name, which imports nothing."""
    return any(base.__name__ in names for base in type(thing).__mro__)


def has_user_code(thing: Any) -> bool:
    """Whether anything but a known library's own classes takes part in a model's answers."""
    waiting, seen = [thing], set()
    while waiting:
        part = waiting.pop()
        if id(part) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, list | tuple):
            waiting += part
        elif is_a(part, "FunctionTransformer") and part.func is not None:
            return True
        elif library_of(part) in ("sklearn", "imblearn", *BOOSTER_LIBRARIES):
            waiting += getattr(part, "__dict__", {}).values()
        elif (
            part is thing
            or any(hasattr(part, name) for name in ("predict", "predict_proba", "transform"))
            or _is_foreign(part)
        ):
            return True
    return False


def _is_foreign(part: Any) -> bool:
    return callable(part) and not str(getattr(part, "__module__", "")).startswith(("sklearn.", "numpy"))


def wrapped(estimator: Any) -> Any | None:
    """The one fitted estimator inside a wrapper that hands it the rows unchanged."""
    if is_a(estimator, "CalibratedClassifierCV"):
        return estimator.calibrated_classifiers_[0].estimator
    if not is_a(estimator, *_WRAPPERS):
        return None
    return next((vars(estimator)[name] for name in (*_WRAPPED, "estimator") if name in vars(estimator)), None)


def booster_of(model: Any) -> Any:
    """The bare booster inside an XGBoost or LightGBM estimator; anything else as it is."""
    return model.get_booster() if hasattr(model, "get_booster") else getattr(model, "booster_", model)
