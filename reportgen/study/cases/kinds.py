"""The kinds of case that are instructive, such as a typical one or a bad miss, and the best rows of each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.stats.scored import Scored

_FEWEST_ROWS = 30
"""A kind that is a share of the rows has at least so many, where that is no more than a third of them."""
_ENOUGH_IN_POOL = 1000
"""A kind with so many rows in a large table's pool is drawn from those alone."""


@dataclass(frozen=True)
class Kind:
    name: str
    distance: Callable[[Scored], np.ndarray]
    """How far each row, or blend, is from the best example; infinite unless it is of this kind."""

    def best_rows(self, scored: Scored, most: int, data: Dataset | None = None) -> np.ndarray:
        """The places of up to `most` rows of this kind, from the best example down.

        Given the rows' `data`, they are from its pool if that has enough, which spares reading a large file again.
        """
        distance = self.distance(scored)
        places = np.flatnonzero(np.isfinite(distance) & (scored.weight > 0))
        if data is not None:
            places = data.to_draw_from(places, _ENOUGH_IN_POOL)
        if len(places) > most:
            places = places[distance[places] <= np.partition(distance[places], most)[most]]
        return places[np.argsort(distance[places], kind="stable")[:most]]


def kinds_of(scored: Scored) -> Iterator[Kind]:
    """The kinds for a task, in the order in which they are shown. `scored` sets what is typical, near or large."""
    if scored.task.kind == "regression":
        yield _around("typical", scored, 0.5, share=0.3)
        yield _around("high", scored, 0.95, share=0.15)
        yield _large_error("too_high", scored, 1)
        yield _large_error("too_low", scored, -1)
        yield _around("low", scored, 0.05, share=0.15)
    elif scored.task.kind == "binary":
        positive = scored.task.positive
        yield _typical(scored, positive)
        yield _borderline(scored)
        yield _mistake("false_positive", lambda y: y != positive)
        yield _mistake("false_negative", lambda y: y == positive)
        yield _typical(scored, 1 - positive)
    else:
        commonest, *others = np.argsort(-np.bincount(scored.y, scored.weight), kind="stable")
        yield _typical(scored, commonest)
        yield _borderline(scored)
        yield _mistake("confident_error", lambda y: y != commonest)
        yield _mistake("confident_error", lambda y: y == commonest)
        yield from (_typical(scored, label) for label in others)


def pick(scored: Scored, count: int) -> dict[int, str]:
    """The places of `count` instructive rows, each with its kind. The kinds take turns."""

    def in_turn() -> Iterator[tuple[int, str]]:
        queues = [(kind.name, kind.best_rows(scored, count).tolist()) for kind in kinds_of(scored)]
        taken: set[int] = set()
        for _ in range(count):
            for name, queue in queues:
                if free := [place for place in queue if place not in taken]:
                    taken.add(free[0])
                    yield free[0], name

    return dict(islice(in_turn(), count))


def _confidence(rows: Scored) -> np.ndarray:
    """How far a binary prediction is from the threshold; with more classes, the highest probability."""
    if rows.task.kind == "binary":
        return np.abs(rows.predictions[:, 0] - rows.task.threshold)
    return rows.predictions.max(axis=1)


def _margin(rows: Scored) -> np.ndarray:
    """How far each prediction is from another decision."""
    if rows.task.kind == "binary":
        return _confidence(rows)
    second, first = np.sort(rows.predictions, axis=1)[:, -2:].T
    return first - second


def _least(name: str, scored: Scored, distance: Callable[[Scored], np.ndarray], rows: float) -> Kind:
    """The kind that is made of the `rows` rows with the least distance."""
    own = distance(scored)[scored.weight > 0]
    place = int(max(rows, min(_FEWEST_ROWS, len(own) / 3)))
    limit = np.partition(own, place)[place]

    def within_limit(some: Scored) -> np.ndarray:
        found = distance(some)
        return np.where(found <= limit, found, np.inf)

    return Kind(name, within_limit)


def _typical(scored: Scored, label: int) -> Kind:
    """The kind of row that is rightly given a class, and about as surely as most such rows are."""

    def are_right(rows: Scored) -> np.ndarray:
        return (rows.y == label) & (rows.decided == label)

    usual = _confidence(scored)[are_right(scored) & (scored.weight > 0)]
    middle = np.median(usual) if len(usual) else 0
    return Kind("typical", lambda rows: np.where(are_right(rows), np.abs(_confidence(rows) - middle), np.inf))


def _borderline(scored: Scored) -> Kind:
    """The kind of row that is nearest to getting another decision."""
    # Where few rows get the rarer decision, most of the nearest twentieth would be far from it.
    minority = len(scored) - np.bincount(scored.decided).max()
    return _least("borderline", scored, _margin, min(np.count_nonzero(scored.weight) / 20, minority / 2))


def _mistake(name: str, has_outcome: Callable[[np.ndarray], np.ndarray]) -> Kind:
    """The kind of row that is given the wrong class; the more surely, the better an example."""
    return Kind(name, lambda rows: np.where(has_outcome(rows.y) & (rows.decided != rows.y), -_confidence(rows), np.inf))


def _around(name: str, scored: Scored, quantile: float, *, share: float) -> Kind:
    """The kind of row that is predicted near a quantile of all predictions."""
    predictions = scored.predictions[scored.weight > 0, 0]
    ends = np.quantile(predictions, np.clip([quantile - share / 2, quantile, quantile + share / 2], 0, 1))

    def distance(rows: Scored) -> np.ndarray:
        # Each side has its own scale, since predictions are often skewed.
        apart = rows.predictions[:, 0] - ends[1]
        reach = np.where(apart > 0, ends[2] - ends[1], ends[1] - ends[0])
        return np.abs(apart) / np.maximum(reach, 1e-12 * (np.ptp(predictions) or 1))

    return _least(name, scored, distance, share * len(predictions))


def _large_error(name: str, scored: Scored, sign: int) -> Kind:
    """The kind of row that is among the tenth predicted furthest too high (`sign` 1), or too low (−1)."""

    def distance(rows: Scored) -> np.ndarray:
        error = sign * (rows.predictions[:, 0] - rows.y)
        return np.where(error > 0, -error, np.inf)

    return _least(name, scored, distance, np.count_nonzero(scored.weight) / 10)
