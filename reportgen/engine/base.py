"""The three questions that every engine answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Literal, Self

import numpy as np
import pandas as pd

from reportgen.results.subject import EngineInfo


class Link(str):
    """A scale that is one model's own, such as its target's transform. It is a str, so that it is saved as its code."""

    forward: Callable[[np.ndarray], np.ndarray]
    """From totals to predictions. It never falls."""
    inverse: Callable[[np.ndarray], np.ndarray]
    """Roughly the way back: where `forward` is flat there is none."""

    @classmethod
    def named(cls, code: Literal["log1p", "transformed", "uncalibrated"], forward: Callable, inverse: Callable) -> Self:
        link = cls(code)
        link.forward = forward
        link.inverse = inverse
        return link


Scale = Literal["probability", "log_odds", "score", "target", "log"] | Link


@dataclass(frozen=True)
class Change:
    """Values to try in place of each row's own."""

    values: pd.DataFrame
    """One column for each feature that changes, in that feature's type. A row of it is set as a whole."""
    picks: np.ndarray | None = None
    """(rows, tries): the places in `values` that each row tries. None: each row tries them all."""


@dataclass(frozen=True)
class Shapley:
    values: np.ndarray
    """(rows, features, outputs)"""
    baseline: np.ndarray
    """(outputs,): the weighted mean over the background."""
    scale: Scale
    error: np.ndarray | None = None
    """The standard error of each value; None where they are exact for the background."""
    spread: np.ndarray | None = None
    """The standard deviation of each value over single background rows, where the method finds it on its way."""


def to_prediction(totals: np.ndarray, scale: Scale) -> np.ndarray:
    """The predictions for (..., outputs) totals on a scale: the inverse link, which for log-odds is softmax."""
    if isinstance(scale, Link):
        return scale.forward(totals)
    if scale == "log":
        return np.exp(totals)
    if scale != "log_odds":
        return totals
    if totals.shape[-1] == 1:
        with np.errstate(over="ignore"):
            return 1 / (1 + np.exp(-totals))
    # Class by class, since numpy is slow to reduce a short last axis.
    odds = totals - reduce(np.maximum, np.moveaxis(totals, -1, 0))[..., None]
    np.exp(odds, out=odds)
    odds /= reduce(np.add, np.moveaxis(odds, -1, 0))[..., None]
    return odds


class Engine(ABC):
    """Rows are frames shaped like `Dataset.X`; answers have one column for each of `Task.outputs`."""

    info: EngineInfo
    row_cost: float
    """Roughly the microseconds that one model row takes, judged from the model's kind and size and never timed."""
    scale: Scale
    """Where the model adds up."""
    exact: bool
    """Whether `shapley` has a closed form on the scale where the model adds up."""
    probed_sources: np.ndarray | None = None
    """The source of each column that the final estimator takes, if the engine had to probe for them."""

    @abstractmethod
    def predict(self, rows: pd.DataFrame, picks: np.ndarray | None = None) -> np.ndarray:
        """(rows, outputs), in the task's unit.

        With `picks`, (new rows, features), it predicts rows put together from cells instead:
        new row i takes feature j from the row at place `picks[i, j]`.
        """

    @abstractmethod
    def mixer(self, rows: pd.DataFrame) -> Callable[[np.ndarray], np.ndarray]:
        """`predict` as a function of `picks` alone, which encodes the rows once however often it is called."""

    @abstractmethod
    def vary(self, rows: pd.DataFrame, changes: Iterable[Change]) -> Iterator[np.ndarray]:
        """For each change in turn, (rows, tries, outputs) in the task's unit.

        Changes are taken a few at a time, so a generator of them keeps memory bounded.
        """

    @abstractmethod
    def shapley(
        self,
        rows: pd.DataFrame,
        background: pd.DataFrame,
        weight: np.ndarray,
        *,
        rng: np.random.Generator,
        as_predicted: bool = False,
        tolerance: float = 0.03,
    ) -> Shapley:
        """Interventional Shapley values against a weighted background.

        They are on the scale where the model adds up, or in the task's unit if `as_predicted`.
        An engine that samples stops once a row's standard errors are within `tolerance` of the
        size of its values. At 0 it uses every background row, which is exact for a model of few features.
        """

    def shapley_cost(self, rows: int, background: int) -> float:
        """Roughly the microseconds that `shapley` takes where it has a closed form."""
        return (rows + background) * self.row_cost
