"""Predictions beside the truth."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from reportgen.results.task import Task
from reportgen.stats.bins import blocks, quantile_places, totals, weighted_quantiles

_NEAR_TIE = 0.02
_BEYOND = 0.02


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

    def left_out(self, task: Task) -> int:
        """How many of the `scores`, from the lowest up, a binary task's threshold does not pick."""

        def is_picked(score: float) -> bool:
            return bool(task.decide(np.array([task.sign * score])) == task.positive)

        return bisect_left(self.scores, True, key=is_picked)

    def cut_above(self, left_out: int) -> float:
        """The roundest number that lies above so many of the `scores`, and below the others."""
        padded = np.concatenate([self.scores[:1] - _BEYOND, self.scores, self.scores[-1:] + _BEYOND])
        below, above = map(float, padded[left_out : left_out + 2])
        rounded = (round((below + above) / 2, digits) for digits in range(17))
        return next((cut for cut in rounded if below < cut < above), above)

    def quantiles(self, shares: np.ndarray) -> np.ndarray:
        """The weighted quantiles of a classifier's `scores`."""
        return self.scores[quantile_places(self.positives + self.negatives, shares)]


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
    widening: float = 1
    """How many times as wide intervals on these rows must be, since their predictions came from refitted models."""
    recorded: np.ndarray | None = field(default=None, init=False)
    """The decisions that were really taken. `replace` drops them, as other predictions or thresholds must."""

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray) -> Self:
        """The rows picked by a mask or by places."""
        clusters = None if self.clusters is None else self.clusters[rows]
        part = replace(
            self, y=self.y[rows], predictions=self.predictions[rows], weight=self.weight[rows], clusters=clusters
        )
        if self.recorded is None:
            return part
        return part.as_recorded(self.recorded[rows])

    def at_threshold(self, threshold: float | None) -> Self:
        """The same rows, decided by their predictions at another threshold."""
        return replace(self, task=self.task.model_copy(update={"threshold": threshold}))

    def as_recorded(self, decisions: np.ndarray | None) -> Self:
        """The same rows, decided as these places in `task.classes` say and not by their predictions."""
        rows = replace(self)
        object.__setattr__(rows, "recorded", decisions)
        return rows

    @cached_property
    def decided(self) -> np.ndarray:
        """The place in `task.classes` of the class chosen for each row."""
        if self.recorded is not None:
            return self.recorded
        decided = np.empty(len(self), np.int8 if self.task.kind == "binary" else np.intp)
        for rows in blocks(len(self)):
            decided[rows] = self.task.decide(self.predictions[rows])
        return decided

    def with_decisions(self, y: np.ndarray, decided: np.ndarray) -> Self:
        """Weightless rows of the same task, with these classes and these decisions."""
        if self.task.kind == "binary":
            outputs = np.array([self.task.positive])
        else:
            outputs = np.arange(len(self.task.classes))
        predictions = self.task.sign * np.where(decided[:, None] == outputs, np.inf, -np.inf)
        return replace(self, y=y, predictions=predictions, weight=np.zeros(len(y)), clusters=None)

    @property
    def confusion_cell(self) -> np.ndarray:
        """Each row's place in `confusion_cells`; binary tasks only."""
        return 2 * self.y.astype(np.int8) + self.decided

    @cached_property
    def confusion_cells(self) -> Self:
        """A row for each pair of a class and a decision; binary tasks only."""
        return self.with_decisions(np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]))

    @property
    def tied(self) -> np.ndarray:
        """Whether each outcome of a regression is its prediction, to within a fiftieth of the mean miss."""
        miss = np.abs(self.y - self.predictions[:, 0])
        return miss <= _NEAR_TIE * np.average(miss, weights=self.weight)

    def truth(self, output: int = 0) -> np.ndarray:
        """What a perfect model would predict for one output: a class's members, or the target."""
        if self.task.kind == "regression":
            return self.y
        if self.task.kind == "binary":
            return self.y == self.task.positive
        return self.y == output

    def sides(self, output: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """What each row adds to the two sides of a ranking: a class and the rest, or the target and the exposure."""
        truth = self.truth(output)
        if self.task.kind == "regression":
            return truth, np.ones(len(self), bool)
        return truth, ~truth

    @cached_property
    def expected(self) -> np.ndarray:
        """(rows, outputs): the mean outcomes that the predictions stand for."""
        return self.task.expected(self.predictions)

    def as_probabilities(self, chances: np.ndarray | None = None) -> Self:
        """The rows with some chances as their predictions: by default those that scaled points stand for."""
        if chances is None and (self.task.scaling is None or self.task.unit == "probability"):
            return self
        return replace(self, task=self._at_even_odds(), predictions=self.expected if chances is None else chances)

    @property
    def chance_of_truth(self) -> np.ndarray:
        """The probability that each row's own class was given."""
        if self.task.kind == "binary":
            chance = 1 - self.expected[:, 0]
            np.copyto(chance, self.expected[:, 0], where=self.truth())
            return chance
        return self.predictions[np.arange(len(self)), self.y]

    @cached_property
    def class_weights(self) -> tuple[np.ndarray, np.ndarray]:
        """The total of each class's weights, and of their squares."""
        size = len(self.task.classes)
        return np.bincount(self.y, self.weight, size), totals(self.y, size, self.weight, self.weight)

    def ranking(self, output: int = 0) -> Ranking:
        if self.task.kind == "multiclass":
            return self._rank(output)
        return self._only_ranking

    @cached_property
    def _only_ranking(self) -> Ranking:
        return self._rank(0)

    def _rank(self, output: int) -> Ranking:
        scores, level = _levels(self.predictions[:, output], self.task.sign)
        sums = np.zeros((2, len(scores)))
        for total, side in zip(sums, self.sides(output), strict=True):
            for rows in blocks(len(self)):
                np.add.at(total, level[rows], self.weight[rows] * side[rows])
        return Ranking(scores, level, *sums)

    def without_error(self) -> Self:
        """The same rows, as a perfect model would predict them."""
        truth = np.column_stack([self.truth(output) for output in range(len(self.task.outputs))])
        return replace(self, task=self._at_even_odds(), predictions=truth.astype(float))

    def _at_even_odds(self) -> Task:
        """The task for a model that gives probabilities and decides for the likelier class."""
        if self.task.kind != "binary":
            return self.task
        return self.task.model_copy(update={"threshold": 0.5, "unit": "probability", "higher_is": "riskier"})

    def without_skill(self) -> Self:
        """The same rows, all given the best constant: the class shares and commonest class, the mean or a quantile."""
        task = self.task
        average = np.array([np.average(self.truth(output), weights=self.weight) for output in range(len(task.outputs))])
        if task.quantile:
            average = weighted_quantiles(self.y, self.weight, [task.quantile])
        return replace(self, task=self._at_even_odds(), predictions=np.broadcast_to(average, self.predictions.shape))


def _levels(predictions: np.ndarray, sign: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct signed predictions and each one's place among them: `np.unique`, in under half of its memory."""
    order = np.argsort(predictions)[::sign].astype(np.int32)
    scores = predictions[order]
    is_new = np.append(True, scores[1:] != scores[:-1])[: len(scores)]
    scores = scores[is_new]
    level = np.empty(len(order), np.int32)
    level[order] = np.cumsum(is_new, dtype=np.int32) - 1
    return scores if sign > 0 else -scores, level


def joined(parts: Sequence[Scored]) -> Scored:
    """The rows of all the parts, in order. No cluster reaches from one part into another."""
    y = np.concatenate([part.y for part in parts])
    predictions = np.concatenate([part.predictions for part in parts])
    weight = np.concatenate([part.weight for part in parts])
    clusters = None
    if any(part.clusters is not None for part in parts):
        codes = [np.arange(len(part)) if part.clusters is None else part.clusters.astype(np.int64) for part in parts]
        clusters = np.concatenate([own * len(parts) + place for place, own in enumerate(codes)])
    rows = Scored(parts[0].task, y, predictions, weight, clusters, parts[0].widening)
    if all(part.recorded is None for part in parts):
        return rows
    return rows.as_recorded(np.concatenate([part.decided for part in parts]))
