"""Fitting a scikit-learn-style estimator again, as a clone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.models.calling import Table
from reportgen.models.wrappers import changes_nothing, unwrap


@dataclass(frozen=True)
class Training:
    """What a model is fitted on."""

    table: Table
    y: np.ndarray
    """The model's own labels, or numbers. For a survival model, marks the events."""
    weight: np.ndarray | None
    times: np.ndarray | None
    seed: int


def fitted_clone(estimator: Any, training: Training, settings: dict[str, Any] | None = None, **arguments: Any) -> Any:
    """A clone of the whole estimator, fitted. `settings` and the `arguments` of `fit` are for its last step."""
    from sklearn.base import clone

    copy = clone(estimator)
    # An unseeded step would give another report at each run.
    unseeded = [name for name, value in copy.get_params().items() if name.endswith("random_state") and value is None]
    copy.set_params(**dict.fromkeys(unseeded, training.seed))
    parts = unwrap(copy, changes_nothing)
    prefix = "".join(wrapper.prefix for wrapper in parts.wrappers)
    if settings:
        parts.final.set_params(**settings)
    if training.weight is not None:
        arguments["sample_weight"] = training.weight
    copy.fit(training.table, training.y, **{prefix + name: value for name, value in arguments.items()})
    return copy
