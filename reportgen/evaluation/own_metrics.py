"""Trying the owner's metrics before any time is spent on a run."""

import numpy as np

from reportgen.errors import InputError
from reportgen.evaluation.predicting import own_predictions
from reportgen.inputs.bundle import Inputs
from reportgen.stats.metrics import own_value, takes_weights
from reportgen.stats.scored import Scored

_TRIAL_ROWS = 20_000
_FORM = "It is called as f(y, prediction, sample_weight=…) with arrays, and returns one number."


def check_own_metrics(inputs: Inputs) -> None:
    """Raise unless each gives a finite number for the test rows, and can take their weights."""
    task = inputs.task
    rows = inputs.test.sample(_TRIAL_ROWS, np.random.default_rng(0))
    assert rows.y is not None
    scored = Scored(task, rows.y, own_predictions(inputs, rows), rows.weight)
    is_weighted = inputs.test.info.weighted or task.horizon is not None
    for metric in task.own_metrics:
        assert metric.function
        key = f"metrics.{metric.name}.function"
        try:
            value = own_value(metric.function, scored)
        except (Exception, SystemExit) as error:
            raise InputError(f"it fails ({type(error).__name__}: {error!s:.200}). {_FORM}", key=key) from error
        if np.isnan(value):
            raise InputError(f"it gives NaN or infinity for the test rows. {_FORM}", key=key)
        if is_weighted and not takes_weights(metric.function):
            raise InputError("the rows have weights, so it needs the parameter sample_weight.", key=key)
