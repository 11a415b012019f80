"""Predictions beside the truth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from reportgen.task import Task


@dataclass(frozen=True)
class Ranking:
    """Rows pooled by distinct score, from the lowest score up."""

    scores: np.ndarray
    level: np.ndarray
    """Each row's place in `scores`."""
    positives: np.ndarray
    """The weight of the positive rows at each score."""
    negatives: np.ndarray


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

    def truth(self, output: int = 0) -> np.ndarray:
        """What a perfect model would predict for one output: a class's members, or the target."""
        if self.task.kind == "regression":
            return self.y
        return self.y == (self.task.positive if self.task.kind == "binary" else output)

    @property
    def chance_of_truth(self) -> np.ndarray:
        """The probability that each row's own class was given."""
        if self.task.kind == "binary":
            return np.where(self.truth(), self.predictions[:, 0], 1 - self.predictions[:, 0])
        return self.predictions[np.arange(len(self)), self.y]

    def ranking(self, output: int = 0) -> Ranking:
        return self._binary_ranking if self.task.kind == "binary" else self._rank(output)

    @cached_property
    def _binary_ranking(self) -> Ranking:
        return self._rank(0)

    def _rank(self, output: int) -> Ranking:
        scores, level = np.unique(self.predictions[:, output], return_inverse=True)
        truth = self.truth(output)
        return Ranking(scores, level, np.bincount(level, self.weight * truth), np.bincount(level, self.weight * ~truth))

    def without_skill(self) -> Self:
        """The same rows, all given the average: the class shares and the commonest class, or the mean target."""
        task = self.task
        average = np.array([np.average(self.truth(k), weights=self.weight) for k in range(len(task.outputs))])
        if task.kind == "binary":
            task = task.model_copy(update={"threshold": 0.5, "unit": "probability"})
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
