"""A model fitted again on each fold, in the way that best reproduces it."""

from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.evaluation.censoring import follow_up
from reportgen.evaluation.folds import Fold
from reportgen.models.calling import calling_model
from reportgen.models.model import Model
from reportgen.models.refit import is_survival_model, obstacle, refitted
from reportgen.runtime.dask_cluster import spread_or_share
from reportgen.runtime.progress import advance

_COMPARED_ROWS = 500
_UNLIKE_FOLDS = 2
"""A model is not reproduced if it is this many times as far from its copies as they are from each other.

Sound models of 200 rows and up reach about 1.
"""
_MATERIAL = 0.2
"""That distance must also be this share of the spread of its predictions."""


class CannotRefit(Exception):
    """Its text says why, as a clause."""


class Recipe(NamedTuple):
    """What a model may have been fitted on. Its file does not say."""

    y: np.ndarray
    is_used: np.ndarray
    weight: np.ndarray | None


@dataclass(frozen=True)
class Refits:
    models: list[Model]
    out_of_fold: np.ndarray
    """(rows, outputs); NaN for a row that no fold leaves out."""
    instability: float
    """The share of the predictions' variance that is owed to the luck of the training rows, from 0 to 1."""


class _Fitted(NamedTuple):
    model: Model
    on_test: np.ndarray
    on_compared: np.ndarray


def refit_on_folds(model: Model, data: Dataset, folds: list[Fold], seed: int) -> Refits:
    """A copy of the model for each fold, with their predictions. Raises `CannotRefit` unless they reproduce it."""
    if reason := obstacle(model):
        raise CannotRefit(reason)
    rows = data.X if len(data.X.columns) else data.take(np.arange(len(data))).X
    compared = np.random.default_rng(seed).permutation(len(data))[:_COMPARED_ROWS]
    own = model.predict(rows.iloc[compared])
    is_trained = np.array([np.isin(compared, fold.train) for fold in folds])
    fit = partial(_fit, model, rows, data.times, compared, seed)

    recipes = _recipes(model, data)
    # Set once, around all the threads: warning filters are shared among them.
    with calling_model():
        # The last fold is tried in each way. Of folds that go forward in time, it is the one most like the model.
        if len(recipes) > 1:
            trials = list(spread_or_share(fit, [(recipe, folds[-1]) for recipe in recipes]))
        else:
            trials = []
        distances = [np.inf if isinstance(trial, str) else _distance(own, [trial], is_trained[-1:]) for trial in trials]
        best = int(np.argmin(distances)) if trials else 0
        last = trials[best : best + 1]
        others = spread_or_share(fit, [(recipes[best], fold) for fold in folds[: len(folds) - len(last)]])
        fitted = []
        for refit in chain(others, last):
            if isinstance(refit, str):
                raise CannotRefit(refit)
            fitted.append(refit)
            advance(1 / len(folds))

    between = np.array([fit.on_compared for fit in fitted]).var(axis=0, ddof=min(len(fitted) - 1, 1)).mean()
    spread = own.var(axis=0).mean()
    allowed = max(_UNLIKE_FOLDS * np.sqrt(2 * between), _MATERIAL * np.sqrt(spread), 1e-9 * np.abs(own).max())
    if len(folds) > 1 and _distance(own, fitted, is_trained) > allowed:
        raise CannotRefit(
            "copies that are fitted on these rows predict unlike it, so it was fitted on other rows, "
            "or with weights or arguments that are not known here"
        )
    out_of_fold = np.full((len(data), own.shape[1]), np.nan)
    for fold, copy in zip(folds, fitted, strict=True):
        out_of_fold[fold.test] = copy.on_test
    # The grouped jackknife: k folds that each leave out 1/k of the rows vary 1/(k - 1) as much as whole samples do.
    instability = (len(folds) - 1) * between / spread if spread and len(folds) > 1 else 1
    return Refits([fit.model for fit in fitted], out_of_fold, min(float(instability), 1))


def _recipes(model: Model, data: Dataset) -> list[Recipe]:
    """The ways in which a model is usually fitted on such data."""
    assert data.y is not None
    task = model.task
    every = np.ones(len(data), bool)
    recipes = [Recipe(data.y, every, None)]
    if np.ptp(data.weight):
        recipes.append(Recipe(data.y, every, data.weight))
    if task.horizon is not None and not is_survival_model(model):
        followed = follow_up(data, task)
        y = np.where(followed.has_event_by(task.horizon), task.positive, 1 - task.positive)
        is_known = ~followed.is_lost_before(task.horizon)
        weight = followed.censoring_weights(task.horizon)
        recipes += [Recipe(y, is_known, None), Recipe(y, is_known, weight * data.weight), Recipe(y, every, None)]
    return recipes


def _fit(
    model: Model,
    rows: pd.DataFrame,
    times: np.ndarray | None,
    compared: np.ndarray,
    seed: int,
    job: tuple[Recipe, Fold],
) -> _Fitted | str:
    """One fold's model and its predictions, or else what went wrong."""
    recipe, fold = job
    train = fold.train[recipe.is_used[fold.train]]
    lacking = set(recipe.y) - set(recipe.y[train]) if model.task.classes else set()
    if lacking:
        return f"without fold {fold.name}, no row has the class {model.task.classes[min(lacking)]!r}"
    weight = None if recipe.weight is None else recipe.weight[train]
    times = None if times is None else times[train]
    try:
        copy = refitted(model, rows.iloc[train], recipe.y[train], weight, times, seed)
        predictions = copy.predict(rows.iloc[np.concatenate([fold.test, compared])])
    except Exception as error:
        return f"a copy of it fails on fold {fold.name} ({type(error).__name__}: {' '.join(str(error).split()):.200})"
    return _Fitted(copy, *np.split(predictions, [len(fold.test)]))


def _distance(own: np.ndarray, fitted: list[_Fitted], is_trained: np.ndarray) -> float:
    """The root mean square gap between the model and its copies, on rows that both were trained on."""
    gaps = np.array([fit.on_compared - own for fit in fitted])
    return float(np.sqrt(np.mean(gaps[is_trained] ** 2)))
