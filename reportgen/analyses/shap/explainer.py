"""Shapley values against the training data: exact where that can be afforded, else sampled, with their errors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import PositiveInt, ValidatorFunctionWrapHandler, WrapValidator

from reportgen.data.dataset import POOL_ROWS, Dataset, part_rows
from reportgen.engine.base import Shapley
from reportgen.engine.sampling import ENUMERATED, adding_up
from reportgen.errors import InputError
from reportgen.runtime import progress
from reportgen.stats.intervals import student_factor
from reportgen.study.study import STEP_SECONDS, Study

_MOST_ROWS = 1_000_000
_MOST_CELLS = 50_000_000
"""The largest background that is held whole."""
_EXACT_STEPS = 4
"""How many analyses' time the cases may take to be exact."""

# The relative errors at which an engine that samples stops.
_CASE = 0.02
_FINE = 0.03  # against a small background
_USUAL = 0.08
_ROUGH = 0.1  # for a slow model
_AIM = 0.015
"""The relative error that a closed form is given enough background rows for."""
_SMALL_BACKGROUND = 200
"""Every round can take each of so few rows, which leaves only the orders to chance."""
_ENOUGH_ROWS = 200
_FOLDS = 10
_FIRST_ROWS = 4000
"""The background rows that are tried first, for rows other than the cases."""
_SAMPLED_ROWS = 10_000
"""The background rows that are left where all of them cost too much."""
_ROUNDING = 1e-12


def _one_complaint(given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(given)
    except ValueError:
        raise InputError(f"{given!r} is not a background. Give `all`, or a number of rows.") from None


BackgroundOption = Annotated[Literal["all"] | PositiveInt, WrapValidator(_one_complaint)]


@dataclass(frozen=True)
class Background:
    """The rows that others are compared with."""

    data: Dataset
    total: int
    """The number of rows that `data` is a random sample of, or is all of."""
    spare: Dataset | None = None
    """More of those rows, where `data` has too few to tell its own error."""

    @property
    def is_whole(self) -> bool:
        return len(self.data) >= self.total


class Explainer:
    """Chooses between exact and sampled values. Every error is against all the rows that the background stands for."""

    def __init__(self, study: Study, *, as_predicted: bool = False, tolerance: float | None = None) -> None:
        self._study = study
        self._engine = study.engine
        self._as_predicted = as_predicted
        self.is_closed = study.engine.exact and (not as_predicted or study.engine.scale == study.task.unit)
        """Whether the values have a closed form."""
        self._seconds = study.effort * STEP_SECONDS
        self._given_tolerance = tolerance

    def tolerance(self, background: Background) -> float:
        """The relative error at which an engine that samples stops, for rows that are not cases."""
        size = len(background.data)
        usual = _FINE if size <= _SMALL_BACKGROUND else _USUAL
        is_slow = self._study.affordable(self._calls(usual, size), most=_ENOUGH_ROWS, least=1) < _ENOUGH_ROWS
        if self._given_tolerance:
            return self._given_tolerance
        return _ROUGH if is_slow else usual

    def background(self, size: int | Literal["all"], among: Dataset | None = None, thinned: float = 1) -> Background:
        """So many of the training rows, or else of the test rows. Weightless rows never count.

        With `among`, they are taken from those, which are the share `thinned` of all the rows of their kind.
        """
        study = self._study
        source = among or study.inputs.train or study.test
        counted = np.flatnonzero(source.weight > 0)
        total = round(len(counted) / thinned)
        rows = self._most_background(len(counted)) if size == "all" else size
        if rows >= len(counted):
            goes_in_parts = self.is_closed and total == len(counted)
            return Background(source.subset(counted) if goes_in_parts else source.take(counted), total)
        spare = source.sample(4 * _FOLDS, study.rng("spare background")) if rows < _FOLDS else None
        return Background(source.sample(rows, study.rng("background")), total, spare)

    def affordable_rows(self, background: Background, most: int) -> int:
        """A default number of rows to explain."""
        if not self.is_closed:
            return self._study.affordable(
                self._calls(self.tolerance(background), len(background.data)), most=most, least=20
            )
        size = len(background.data)
        fitting = (rows for rows in (most, most // 2, most // 5) if self._least_cost(rows, size) <= 2 * self._seconds)
        return next(fitting, min(most, 100))

    def explain(
        self, rows: pd.DataFrame, shown: np.ndarray, background: Background, rng: np.random.Generator
    ) -> Shapley:
        """Values for the rows, of which those marked as `shown` get the most care. `error` is None if all are exact."""
        size = len(background.data)
        if self._is_exact_for(len(rows), size) or (self.is_closed and not background.is_whole):
            return self._against(rows, background, rng, 0)
        if shown.all():
            return self._cases(rows, background, rng)
        if not shown.any() and not self.is_closed:
            return self._against(rows, background, rng, self.tolerance(background))
        # One row at least goes against the whole background, which gives the baseline.
        first = shown if shown.any() else np.arange(len(rows)) == 0
        with progress.part(0.2):
            cases = self._cases(rows[first], background, rng)
        with progress.part(0.8):
            if self.is_closed:
                others = self._within_aim(rows[~first], background.data, cases.baseline, rng)
            else:
                others = self._against(rows[~first], background, rng, self.tolerance(background))
        values, error = np.zeros((2, len(rows), *cases.values.shape[1:]))
        for marks, part in (first, cases), (~first, others):
            values[marks] = part.values
            error[marks] = 0 if part.error is None else part.error
        is_exact = cases.error is None and others.error is None
        return Shapley(values, cases.baseline, cases.scale, None if is_exact else error)

    def explain_all(self, rows: pd.DataFrame, background: Background, rng: np.random.Generator) -> Shapley:
        """Values for any number of rows; a closed form takes the whole background, however long that takes."""
        is_exact = self.is_closed or self._is_exact_for(len(self._study.test), len(background.data))
        return self._against(rows, background, rng, 0 if is_exact else self.tolerance(background))

    def are_cases_exact(self, background: Background) -> bool:
        """Whether nothing is sampled for the cases. Errors of zero would not prove it."""
        return background.is_whole and self._has_exact_cases(background)

    def _has_exact_cases(self, background: Background) -> bool:
        return self.is_closed or self._cost(max(len(self._study.cases), 1), len(background.data)) <= self._seconds

    def _calls(self, tolerance: float, background: float) -> float:
        """Roughly the calls to the model for one row: each order goes there and back."""
        orders = 1.2 / tolerance**2
        if background <= _SMALL_BACKGROUND:
            orders = min(orders, 2 * background + 64)
        return 2 * len(self._study.features) * orders

    def _most_background(self, total: int) -> int:
        """The rows to use for a background of `all`, of `total` that there are."""
        most = min(_MOST_ROWS, _MOST_CELLS // len(self._study.features))
        rows = total if total <= most else min(most, POOL_ROWS)
        if not self.is_closed:
            return min(rows, self._study.affordable(4, most=_MOST_ROWS, least=100))
        cases = len(self._study.cases)
        if self._cost(cases, rows) <= max(_EXACT_STEPS * self._seconds, 2 * self._cost_in_folds(cases, _SAMPLED_ROWS)):
            return rows
        return min(rows, _SAMPLED_ROWS)

    def _cost(self, rows: int, background: int) -> float:
        """The seconds that exact values take."""
        if self.is_closed:
            return self._engine.shapley_cost(rows, background) / 1e6
        features = len(self._study.features)
        if features <= ENUMERATED:
            return rows * background * 2**features * (self._engine.row_cost + 0.05) / 1e6
        return np.inf

    def _cost_in_folds(self, rows: int, background: int) -> float:
        return _FOLDS * self._cost(rows, background // _FOLDS + 1)

    def _least_cost(self, rows: int, background: int) -> float:
        """The seconds that so many rows add to the cases' own."""
        extra = self._cost(rows, background) - self._cost(1, background)
        return min(extra, self._cost_in_folds(rows, _FIRST_ROWS))

    def _is_exact_for(self, rows: int, background: int) -> bool:
        """Whether exact values for so many rows cost little, or no more than sampling would."""
        if not self.is_closed:
            return self._cost(rows, background) <= self._seconds / 10
        sampling = self._cost(1, background) + 2 * self._cost_in_folds(rows, _FIRST_ROWS)
        return self._cost(rows, background) <= max(self._seconds / 3, sampling)

    def _cases(self, rows: pd.DataFrame, background: Background, rng: np.random.Generator) -> Shapley:
        """Values for the cases: exact, or else finer than those of the other rows."""
        # They get up to a tenth of a step's time, to be finer than the other rows.
        affordable = np.sqrt(self._calls(1, np.inf) * len(rows) * self._engine.row_cost / (1e5 * self._seconds))
        tolerance = min(self.tolerance(background), max(_CASE, affordable))
        return self._against(rows, background, rng, 0 if self._has_exact_cases(background) else tolerance)

    def _against(
        self, rows: pd.DataFrame, background: Background, rng: np.random.Generator, tolerance: float
    ) -> Shapley:
        """Values against all of the background's rows, and the error that comes of their being a sample."""
        data = background.data
        solve = partial(self._engine.shapley, rows, rng=rng, as_predicted=self._as_predicted, tolerance=tolerance)
        if background.is_whole:
            return _without_noise(_in_parts(solve, data) if self.is_closed else solve(data.X, data.weight))

        def with_spread(data: Dataset) -> Shapley:
            if self.is_closed:
                return self._in_folds(rows, data, rng)
            return solve(data.X, data.weight)

        with progress.part(0.5 if background.spare else 1):
            found = _without_noise(with_spread(data))
            spread = with_spread(background.spare).spread if background.spare else found.spread
        assert spread is not None
        variance = spread**2 * _sampling_share(data, background.total)
        if found.error is not None:
            variance = variance + found.error**2
        return replace(found, error=np.sqrt(variance))

    def _in_folds(self, rows: pd.DataFrame, data: Dataset, rng: np.random.Generator) -> Shapley:
        """A closed form's values, with the spread that shows between random parts of the background."""
        folds = np.array_split(rng.permutation(len(data)), min(_FOLDS, len(data)))
        shares = np.array([data.weight[fold].sum() for fold in folds]) / data.weight.sum()
        with progress.part(1 / len(folds)):
            parts = [self._engine.shapley(rows, data.X.take(fold), data.weight[fold], rng=rng) for fold in folds]
        values = np.tensordot(shares, [part.values for part in parts], 1)
        variance = np.tensordot(shares**2, [(part.values - values) ** 2 for part in parts], 1)
        # So few folds tell the spread roughly. Student's factor keeps 95% of the misses within 1.96 errors.
        freedom = max(len(folds) - 1, 1)
        variance *= len(folds) / freedom * student_factor(freedom) ** 2
        spread = np.sqrt(variance / _sampling_share(data, np.inf))
        return Shapley(values, shares @ np.array([part.baseline for part in parts]), parts[0].scale, spread=spread)

    def _within_aim(
        self, rows: pd.DataFrame, whole: Dataset, baseline: np.ndarray, rng: np.random.Generator
    ) -> Shapley:
        """A closed form's values from as many background rows as bring their error within the aim."""
        size = _FIRST_ROWS
        spent = 0.0
        while size < len(whole) and self._cost_in_folds(len(rows), size) < self._cost(len(rows), len(whole)):
            with progress.part((1 - spent) / 2):
                found = self._against(rows, Background(whole.sample(size, rng), len(whole)), rng, 0)
            spent += (1 - spent) / 2
            assert found.error is not None
            error = np.linalg.norm(found.error)
            allowed = _AIM * np.linalg.norm(found.values)
            if error <= allowed:
                return adding_up(found, found.baseline + found.values.sum(axis=1), baseline)
            size = int(size * min(1.5 * (error / allowed) ** 2, len(whole)))
        with progress.part(1 - spent):
            return self._against(rows, Background(whole, len(whole)), rng, 0)


def _in_parts(solve: Callable[[pd.DataFrame, np.ndarray], Shapley], data: Dataset) -> Shapley:
    """A closed form's values, as the weighted mean of those against each part of a background that may be large."""
    values: Any = 0.0
    baseline: Any = 0.0
    # An engine holds several copies of a part.
    count = ceil(len(data) / part_rows(2 * len(data.features)))
    for places in np.array_split(np.arange(len(data)), count):
        part = data.take(places)
        with progress.part(len(part) / len(data)):
            found = solve(part.X, part.weight)
            share = part.weight.sum() / data.weight.sum()
        values = values + share * found.values
        baseline = baseline + share * found.baseline
    return replace(found, values=values, baseline=baseline)


def _without_noise(found: Shapley) -> Shapley:
    """The values, with zero for those that are only the rounding of a row's sums."""
    sizes = np.abs(found.values)
    is_noise = sizes < _ROUNDING * (sizes.sum(axis=1, keepdims=True) + np.abs(found.baseline))
    return replace(found, values=np.where(is_noise, 0, found.values))


def _sampling_share(sample: Dataset, total: float) -> float:
    """The variance of a sample's weighted mean, as a share of one row's."""
    return float((sample.weight**2).sum() / sample.weight.sum() ** 2 * (1 - len(sample) / total))
