"""Predictions beside the truth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from reportgen.stats.bins import weighted_quantiles
from reportgen.task import Task

_NEAR_TIE = 0.02


@dataclass(frozen=True)
class Ranking:
    """Rows pooled by distinct score, from the lowest score up."""

    scores: np.ndarray
    """The predictions times the task's sign."""
    level: np.ndarray
    """Each row's place in `scores`."""
    positives: np.ndarray
    """The weight of the positive rows at each score; in a regression, the total of the target."""
    negatives: np.ndarray
    """The weight of the other rows; in a regression, of all."""


def from_the_top(weights: np.ndarray) -> np.ndarray:
    """The total at or above each level."""
    return np.cumsum(weights[::-1])[::-1]


@dataclass(frozen=True)
class Scored:
    task: Task
    y: np.ndarray
    """Each row's place in `task.classes`, or its number."""
    predictions: np.ndarray
    """(rows, outputs)"""
    weight: np.ndarray
    clusters: np.ndarray | None = None
    """A code that rows which belong together share; None where every row stands alone."""

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray) -> Self:
        """The rows picked by a mask or by places."""
        clusters = None if self.clusters is None else self.clusters[rows]
        return replace(
            self, y=self.y[rows], predictions=self.predictions[rows], weight=self.weight[rows], clusters=clusters
        )

    @cached_property
    def decided(self) -> np.ndarray:
        return self.task.decide(self.predictions)

    @property
    def tied(self) -> np.ndarray:
        """Whether each outcome of a regression is its prediction, to within a fiftieth of the mean miss."""
        miss = np.abs(self.y - self.predictions[:, 0])
        return miss <= _NEAR_TIE * np.average(miss, weights=self.weight)

    def truth(self, output: int = 0) -> np.ndarray:
        """What a perfect model would predict for one output: a class's members, or the target."""
        if self.task.kind == "regression":
            return self.y
        return self.y == (self.task.positive if self.task.kind == "binary" else output)

    def sides(self, output: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """What each row adds to the two sides of a ranking: a class and the rest, or the target and the exposure."""
        truth = self.truth(output)
        return truth, np.ones(len(self)) if self.task.kind == "regression" else ~truth

    @property
    def chance_of_truth(self) -> np.ndarray:
        """The probability that each row's own class was given."""
        if self.task.kind == "binary":
            return np.where(self.truth(), self.predictions[:, 0], 1 - self.predictions[:, 0])
        return self.predictions[np.arange(len(self)), self.y]

    def ranking(self, output: int = 0) -> Ranking:
        return self._rank(output) if self.task.kind == "multiclass" else self._only_ranking

    @cached_property
    def _only_ranking(self) -> Ranking:
        return self._rank(0)

    def _rank(self, output: int) -> Ranking:
        scores, level = np.unique(self.task.sign * self.predictions[:, output], return_inverse=True)
        return Ranking(scores, level, *(np.bincount(level, self.weight * side) for side in self.sides(output)))

    def without_skill(self) -> Self:
        """The same rows, all given the best constant: the class shares and commonest class, the mean or a quantile."""
        task = self.task
        average = np.array([np.average(self.truth(k), weights=self.weight) for k in range(len(task.outputs))])
        if task.quantile:
            average = weighted_quantiles(self.y, self.weight, [task.quantile])
        if task.kind == "binary":
            task = task.model_copy(update={"threshold": 0.5, "unit": "probability", "higher_is": "riskier"})
        return replace(self, task=task, predictions=np.broadcast_to(average, self.predictions.shape))


def joined(parts: Sequence[Scored]) -> Scored:
    """The rows of all the parts, in order. No cluster reaches from one part into another."""
    y, predictions, weight = (
        np.concatenate([getattr(part, name) for part in parts]) for name in ("y", "predictions", "weight")
    )
    if all(part.clusters is None for part in parts):
        return Scored(parts[0].task, y, predictions, weight)
    codes = [np.arange(len(part)) if part.clusters is None else part.clusters.astype(np.int64) for part in parts]
    clusters = np.concatenate([own * len(parts) + place for place, own in enumerate(codes)])
    return Scored(parts[0].task, y, predictions, weight, clusters)
