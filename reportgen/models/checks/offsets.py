"""A model that was fitted with an offset is made to predict rates for the exposure, or else is refused."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from reportgen.errors import InputError
from reportgen.models.adapter import Offset
from reportgen.models.libraries import adapter_for
from reportgen.models.predictor import Predictor
from reportgen.models.wrappers import final_estimator

_STANDARD_ERRORS = 4
_SUSPICIOUS = 1.2
"""The ratio of observed to expected, or its inverse, that bears out a trace of an offset."""
_IMPLAUSIBLE = 2
"""The one beyond which an offset must have held more than the exposure."""


@dataclass(frozen=True)
class Trial:
    """Some test rows, on which a model can be tried."""

    predict: Callable[[Predictor], np.ndarray]
    """Its last column of answers."""
    totals: np.ndarray | None
    """The targets; for two classes, whether each row is of the second. None for more classes."""
    exposure: np.ndarray | None
    exposure_name: str | None

    def is_off(self, predictor: Predictor, ratio: float) -> bool:
        """Whether the predictions' total is clearly out by more than this ratio."""
        if self.totals is None:
            return False
        expected = self.predict(predictor) * (1 if self.exposure is None else self.exposure)
        miss = self.totals - expected
        if abs(miss.mean()) <= _STANDARD_ERRORS * miss.std() / np.sqrt(len(miss)):
            return False
        if self.totals.min() < 0:
            return abs(miss.mean()) > (ratio - 1) * self.totals.std()
        return not expected.mean() / ratio < self.totals.mean() < expected.mean() * ratio


def without_offset(predictor: Predictor, trial: Trial, *, key: str) -> Predictor:
    """The predictor of rates, where the offset is the exposure's logarithm; the same predictor if it has no offset."""
    final = final_estimator(predictor.estimator)
    adapter = adapter_for(final)
    offset = adapter.offset(final)
    if offset is None or not _is_borne_out(offset, predictor, trial):
        return predictor
    seems = "was" if offset.shown == "surely" else "seems to have been"
    article = "an" if offset.term[0] in "aeiou" else "a"
    problem = f"the model {seems} fitted with {article} {offset.term}"
    remedy = f"a function that passes it on, such as: lambda rows: {offset.remedy}"
    if not offset.is_log:
        raise InputError(f"{problem}, and would predict wrongly without it. Give {remedy}", key=key)
    if trial.exposure is None or trial.exposure_name is None:
        named = "If it stands for an exposure, such as years insured, name that column in data.exposure."
        raise InputError(f"{problem}, and would predict wrongly without it. {named} Or give {remedy}", key=key)
    rates = predictor
    if offset.set_to_zero:
        rates = deepcopy(predictor)
        offset.set_to_zero(final_estimator(rates.estimator))
    if not adapter.is_offset_by(final, trial.exposure_name, trial.exposure) or trial.is_off(rates, _IMPLAUSIBLE):
        problem += f" that does not seem to stand for {trial.exposure_name!r} alone"
        raise InputError(f"{problem}. For the rate, give {remedy}, leaving the exposure's share out.", key=key)
    return rates


def _is_borne_out(offset: Offset, predictor: Predictor, trial: Trial) -> bool:
    """Whether the model surely has an offset, or its predictions are as far off as a trace of one suggests."""
    if offset.shown == "surely":
        return True
    is_for_totals = False
    if offset.is_log and offset.mean_target and trial.exposure is not None and trial.totals is not None:
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = trial.totals.mean() / offset.mean_target
            from_total = abs(np.log(ratio))
            from_rate = abs(np.log(ratio / trial.exposure.mean()))
        is_for_totals = from_total < from_rate / 2
    return (offset.shown == "perhaps" or is_for_totals) and trial.is_off(predictor, _SUSPICIOUS)
