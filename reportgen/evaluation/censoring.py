"""From times to an event to the event by a horizon, with weights that make up for the rows that were lost before it.

The weights are right if, within a stratum, the loss of a row says nothing of its risk. The strata are the groups that
are reported, and the bands of any feature on which the losses clearly depend.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.errors import InputError
from reportgen.inputs.bundle import Inputs
from reportgen.results.marks import SMALL_GROUP
from reportgen.results.task import Task
from reportgen.stats.bins import rows_by_code
from reportgen.stats.survival import FollowUp

_FEWEST_FOLLOWED = 10
"""The rows that must be followed to the horizon in all,"""
_FOLLOWED_IN_A_CELL = 5
"""and in a stratum that is split by more than one column."""
_NEARLY_ALL = 0.95
_MOST_NUMBERS = 12
"""A column with more distinct numbers is cut into quarters."""
_QUARTERS = 4
_SEARCHED_ROWS = 20_000
_MOST_FEATURES = 3
_CHANCE = 0.001
"""The chance of taking any feature for a cause of losses where none is."""


class NotReached(InputError):
    """Follow-up does not reach the horizon."""


def follow_up(data: Dataset, task: Task) -> FollowUp:
    assert data.times is not None
    return FollowUp(data.times, np.asarray(data.y == task.positive), data.weight)


def by_horizon(inputs: Inputs) -> Inputs:
    """The inputs with only those test and training rows whose outcome by the horizon is known, weighted."""
    test = inputs.test
    task = inputs.task
    named = dict(test.groups.items()) | dict(inputs.breakdowns.get("test", pd.DataFrame()).items())
    if test.folds is not None and not inputs.splitter:
        named[str(inputs.evaluation.fold_column or test.folds.name)] = test.folds
    check_reach(test, task)
    known, changes, columns = _known(test, task, named)
    inputs = replace(inputs.with_test_rows(known, **changes), followed=test)
    if inputs.train and inputs.train.y is not None:
        train = inputs.train
        known_in_training, changes, _ = _known(train, task, dict(train.groups.items()))
        inputs = replace(inputs, train=replace(train.subset(known_in_training), **changes), followed_in_training=train)
    return inputs.noting(censored=len(test) - len(known), censoring_by=columns)


def _known(data: Dataset, task: Task, named: Mapping[str, pd.Series]) -> tuple[np.ndarray, dict, list[str]]:
    """The places of the rows whose outcome is known, their new fields, and the columns that made the strata."""
    assert task.horizon is not None
    followed = follow_up(data, task)
    is_lost = followed.is_lost_before(task.horizon)
    known = np.flatnonzero(~is_lost)
    y = np.where(followed.has_event_by(task.horizon), task.positive, 1 - task.positive)
    if not is_lost.any():
        return known, {"y": y}, []
    columns = {name: _codes(column) for name, column in named.items()}
    columns |= {name: _codes(data.column(name)) for name in _features_behind_losses(data, task) if name not in named}
    # The column that matters most goes first, as later ones may find the cells too small to split.
    names = sorted(columns, key=lambda name: _chance_of_dependence(followed, columns[name], task.horizon or 0))
    strata = [np.arange(len(data))]
    weight = data.weight.copy()
    for name in names:
        least = 1 if len(strata) == 1 else _FOLLOWED_IN_A_CELL
        strata = [part for rows in strata for part in _split(rows, columns[name], followed, task.horizon, least)]
    for rows in strata:
        weight[rows] *= followed.take(rows).censoring_weights(task.horizon)
    # The latest periods have no follow-up to the horizon, and would show nothing but events.
    return known, {"y": y[known], "weight": weight[known], "dates": None}, names


def _codes(column: pd.Series) -> np.ndarray:
    """Each row's value as a code from 0 up, or for an amount its quarter."""
    if column.dtype.kind in "iufmM" and column.nunique() > _MOST_NUMBERS:
        column = pd.qcut(column.rank(method="min"), _QUARTERS, labels=False, duplicates="drop")
    return pd.factorize(column, use_na_sentinel=False)[0]


def _split(rows: np.ndarray, codes: np.ndarray, followed: FollowUp, horizon: float, least: int) -> list[np.ndarray]:
    """A stratum's rows by their codes. Parts that are too small to stand alone are pooled."""
    own: list[np.ndarray] = []
    small: list[np.ndarray] = []
    for _, places in rows_by_code(codes[rows]):
        stands_alone = len(places) >= SMALL_GROUP and _reaches(followed.take(rows[places]), horizon, least)
        if stands_alone:
            own.append(rows[places])
        else:
            small.append(rows[places])
    if small:
        pool = np.concatenate(small)
        if own and not _reaches(followed.take(pool), horizon, least):
            largest = int(np.argmax([len(part) for part in own]))
            pool = np.concatenate([pool, own.pop(largest)])
        own.append(pool)
    return own


def _reaches(followed: FollowUp, horizon: float, least: int) -> bool:
    """Whether so many rows are followed to the horizon, or hardly any could be free of the event by then."""
    if followed.followed_to(horizon) >= least or not followed.is_lost_before(horizon).any():
        return True
    # Not at the very end, where one event among the last few rows takes the curve to 100%.
    nearly_last = np.sort(followed.times)[-min(_FOLLOWED_IN_A_CELL, len(followed.times))]
    return bool(followed.risk_by(np.array([min(horizon, nearly_last)])).value[0] >= _NEARLY_ALL)


def check_reach(data: Dataset, task: Task) -> None:
    """Raise unless follow-up reaches the horizon, overall and in each group that is large enough to judge."""
    assert task.horizon is not None
    followed = follow_up(data, task)
    horizon = task.horizon
    beyond_all = horizon > followed.times.max()
    if beyond_all or not _reaches(followed, horizon, _FEWEST_FOLLOWED):
        longest = np.sort(followed.times)[-min(_FEWEST_FOLLOWED, len(data))]
        problem = f"follow-up does not reach {horizon:g}: {followed.followed_to(horizon):,} rows are followed so long"
        remedy = f"Give a horizon under {longest:.3g}, in the units of {task.time!r}."
        raise NotReached(f"{problem}, and it takes {_FEWEST_FOLLOWED}. {remedy}", key="data.horizon")
    if not followed.has_event_by(horizon).any():
        remedy = f"Give it in the units of {task.time!r}, and check that {task.outputs[0]!r} marks the event."
        raise NotReached(f"no row has the event by {horizon:g}. {remedy}", key="data.horizon")
    for name, column in data.groups.items():
        for _, rows in rows_by_code(_codes(column)):
            if len(rows) >= SMALL_GROUP and not _reaches(followed.take(rows), horizon, 1):
                problem = f"no row in the group of {name!r} that holds {column.iloc[rows[0]]!s:.40} is followed"
                remedy = "Give an earlier horizon, or leave out that group's rows."
                raise NotReached(f"{problem} to {horizon:g}, so its risk is not known. {remedy}", key="data.horizon")


def _features_behind_losses(data: Dataset, task: Task) -> list[str]:
    """The few features on which the loss of rows most clearly depends."""
    assert task.horizon is not None
    sample = data.sample(_SEARCHED_ROWS, np.random.default_rng(0))
    followed = follow_up(sample, task)
    chances = {name: _chance_of_dependence(followed, _codes(sample.X[name]), task.horizon) for name in data.features}
    clear = [name for name, chance in chances.items() if chance < _CHANCE / len(chances)]
    return sorted(clear, key=chances.__getitem__)[:_MOST_FEATURES]


def _chance_of_dependence(followed: FollowUp, codes: np.ndarray, horizon: float) -> float:
    """The p-value of the log-rank test, in Peto's simple form, that rows are lost alike whatever their code."""
    from scipy.special import chdtrc

    is_lost = followed.is_lost_before(horizon)
    place = np.unique(np.minimum(followed.times, horizon), return_inverse=True)[1]
    at_risk = np.cumsum(np.bincount(place)[::-1])[::-1]
    hazard = np.cumsum(np.bincount(place, is_lost) / at_risk)[place]
    observed = np.bincount(codes, is_lost)
    expected = np.bincount(codes, hazard)
    counted = expected >= _FOLLOWED_IN_A_CELL
    if counted.sum() < 2:
        return 1.0
    return float(chdtrc(counted.sum() - 1, ((observed - expected)[counted] ** 2 / expected[counted]).sum()))
