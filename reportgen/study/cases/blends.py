"""Cases that are no one's record: each is the middle of some similar people of one kind.

This is microaggregation (Domingo-Ferrer and Mateo-Sanz 2002). A blend is a row that the model can be asked about, so
every number about it is exact, and none need be hidden.
"""

import logging
from collections import deque
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.privacy.people import BLEND_PEOPLE
from reportgen.stats.scored import Scored
from reportgen.study.cases.cases import Cases
from reportgen.study.cases.kinds import Kind, kinds_of
from reportgen.study.columns.middles import middles

if TYPE_CHECKING:
    from reportgen.study.study import Study

log = logging.getLogger(__name__)

_SEARCHED_ROWS = 20_000
_CANDIDATES = 50, 500
"""The fewest and the most people that a blend's are chosen from. Between these, it is the best tenth of the kind."""
_ANCHORS = 24
_COMPARED_FEATURES = 30
_UNLIKE = 0.5
"""The distance between two categories, or to a missing value, where a number's ranks run from 0 to 1."""


class _Blend(NamedTuple):
    kind: str
    row: pd.DataFrame
    prediction: np.ndarray
    outcome: float
    members: np.ndarray
    """Its people's places in the test data."""


@dataclass
class _Queue:
    """A kind, with one row of each of its people who is in no blend yet, from the best example down."""

    kind: Kind
    places: np.ndarray

    @property
    def candidates(self) -> np.ndarray:
        return self.places[: np.clip(len(self.places) // 10, *_CANDIDATES)]


def blended_cases(study: "Study", count: int) -> Cases:
    """Up to `count` blends. The kinds take turns, and no person is in two blends."""
    scored = study.explained
    kinds = kinds_of(study.explained)
    waiting: deque[_Queue] = deque()
    blends: list[_Blend] = []
    left_out: dict[str, str] = {}
    while len(blends) < count:
        # Several kinds are tried at once, since a call to the model costs more than the rows in it.
        turn: list[_Queue] = []
        while len(blends) + len(turn) < count:
            if kind := next(kinds, None):
                best = kind.best_rows(scored, _SEARCHED_ROWS, study.test)
                queue = _Queue(kind, study.people.one_row_each(best))
            elif waiting:
                queue = waiting.popleft()
            else:
                break
            queue.places = queue.places[_are_free(study, queue.places, blends)]
            if len(queue.places) >= BLEND_PEOPLE:
                turn.append(queue)
            else:
                left_out[queue.kind.name] = "too_few"
        if not turn:
            break
        for queue, tried in zip(turn, _tried(study, turn), strict=True):
            if new := [blend for blend in tried if _is_new(study, blend, blends)]:
                blends.append(new[0])
            # A kind whose people went to another blend in this turn has a second chance with the rest.
            if new or (tried and not _are_free(study, queue.places, blends).all()):
                waiting.append(queue)
            else:
                left_out[queue.kind.name] = "unblended"
    return _as_cases(study, blends, left_out)


def _are_free(study: "Study", places: np.ndarray, blends: list[_Blend]) -> np.ndarray:
    """Marks the rows whose people are in none of the blends."""
    taken = np.concatenate([places[:0], *(blend.members for blend in blends)])
    return ~np.isin(study.people.of(places), study.people.of(taken))


def _is_new(study: "Study", blend: _Blend, blends: list[_Blend]) -> bool:
    """Whether a blend is of other people than the blends so far, and has other values than those of its kind."""
    is_repeat = any(blend.kind == other.kind and blend.row.equals(other.row) for other in blends)
    return not is_repeat and bool(_are_free(study, blend.members, blends).all())


def _tried(study: "Study", turn: list[_Queue]) -> list[list[_Blend]]:
    """For each queue, the blends around some anchors that are of its kind and no one's record, the best first."""
    places = np.unique(np.concatenate([queue.candidates for queue in turn]))
    data = study.test.take(places)
    groups = [_similar(study, data, places.searchsorted(queue.candidates)) for queue in turn]
    members = np.concatenate(groups)
    people = study.policy.people(data)
    rows = pd.DataFrame({name: middles(study.profile(name), data.X[name], members, people) for name in study.features})
    try:
        predictions = study.model.predict(rows)
    except Exception:
        # A strict encoder refuses the blank that stands for an identifier.
        log.debug("the model refused the blends", exc_info=True)
        return [[] for _ in turn]
    scored = Scored(study.task, _outcomes(study, data, members), predictions, np.ones(len(rows)))
    is_safe = ~study.policy.are_records(rows)
    tried = []
    owner = np.repeat(np.arange(len(turn)), list(map(len, groups)))
    for number, queue in enumerate(turn):
        distance = np.where(is_safe & (owner == number), queue.kind.distance(scored), np.inf)
        best = np.argsort(distance, kind="stable")[: np.isfinite(distance).sum()]
        blends = []
        for at in best:
            row = rows.iloc[[at]].reset_index(drop=True)
            blends.append(_Blend(queue.kind.name, row, predictions[at], scored.y[at], places[members[at]]))
        tried.append(blends)
    return tried


def _similar(study: "Study", data: Dataset, candidates: np.ndarray) -> np.ndarray:
    """(anchors, people): the candidates nearest to each of some of them, by ranks that are weighted by importance."""
    anchors = np.unique(np.linspace(0, len(candidates) - 1, _ANCHORS).astype(int))
    distance = np.zeros((len(anchors), len(candidates)))
    for name in study.ranking[:_COMPARED_FEATURES]:
        profile = study.profile(name)
        values = data.X[name].iloc[candidates]
        if profile.is_ordered:
            ranks = profile.ranks(values)
            is_missing = np.isnan(ranks)
            apart = np.nan_to_num(np.abs(ranks - ranks[anchors, None]))
            apart[is_missing != is_missing[anchors, None]] += _UNLIKE
        else:
            codes = pd.factorize(values)[0]
            apart = np.where(codes != codes[anchors, None], _UNLIKE, 0)
        distance += study.importance[name] * apart
    return candidates[np.argsort(distance, axis=1, kind="stable")[:, :BLEND_PEOPLE]]


def _outcomes(study: "Study", data: Dataset, members: np.ndarray) -> np.ndarray:
    """Each blend's commonest class, or the rounded median of its numbers."""
    assert data.y is not None
    if study.task.classes:
        return np.array([np.bincount(own).argmax() for own in data.y[members]])
    profile = study.profile_of(pd.Series(study.reference.y, dtype=float), study.reference)
    return middles(profile, pd.Series(data.y), members, study.policy.people(data)).to_numpy(float)


def _as_cases(study: "Study", blends: list[_Blend], left_out: dict[str, str]) -> Cases:
    kinds = [blend.kind for blend in blends]
    X = pd.concat([blend.row for blend in blends]) if blends else study.reference.X.iloc[:0]
    predictions = np.reshape([blend.prediction for blend in blends], (-1, len(study.task.outputs)))
    return Cases(
        X.set_axis(np.arange(-len(blends), 0)),
        predictions,
        kinds,
        np.array([blend.outcome for blend in blends], dtype=study.explained.y.dtype if study.task.classes else float),
        left_out={kind: reason for kind, reason in left_out.items() if kind not in kinds},
    )
