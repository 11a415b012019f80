"""The smallest change that gives a case another decision (after Wachter, Mittelstadt and Russell 2018).

Fewer features come first, and then the shorter distance: the share of the data that a value passes over.
Each feature is tried alone at up to 300 values. Two or three are found greedily, so a smaller change may exist.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.engine.base import Change
from reportgen.study.study import Study

MOST_CHANGES = 3

_MOST_FEATURES = 50
_OTHER_CATEGORY = 0.5
"""As far as between the two values of a yes-or-no number."""


@dataclass(frozen=True)
class Counterfactuals:
    rows: pd.DataFrame
    """The cases after their changes."""
    predictions: np.ndarray
    """The user's own model's, for `rows`."""
    distances: list[dict[str, float]]
    """For each case, the features that changed and how far; none if no change was found."""


@dataclass(frozen=True)
class _Choices:
    values: pd.Series
    distance: np.ndarray
    """(cases, values)"""


def changeable(study: Study) -> list[str]:
    """The features that are neither fixed nor groups; where there are many, the leading ones."""
    groups = set().union(*study.inputs.group_features.values())
    fixed = {name for name, given in study.feature_settings.items() if given.fixed}
    names = study.leading(_MOST_FEATURES + len(fixed) + len(groups))
    return [name for name in names if name not in fixed and name not in groups]


def find_counterfactuals(study: Study, features: list[str]) -> Counterfactuals:
    """For each case, up to three changes to `features` that the user's own model confirms to flip it."""
    search = _Search(study, features)
    for _ in range(MOST_CHANGES):
        search.add_a_change()
    for turn in reversed(range(MOST_CHANGES - 1)):
        search.take_back(turn)
    rows = search.rows()
    predictions = study.model.predict(rows)
    confirmed = study.task.decide(predictions) != search.decided
    distances = [
        {name: float(search.choices[name].distance[case, place]) for name, place in made.items() if confirmed[case]}
        for case, made in enumerate(search.made)
    ]
    return Counterfactuals(rows, predictions, distances)


def _choices(study: Study, feature: str, count: int) -> _Choices:
    """Values that can be printed in full, so that what is printed is what was tried."""
    profile = study.case_profile(feature)
    own = study.cases.X[feature]
    values = profile.round_values(count)
    if not profile.is_ordered:
        return _Choices(values, np.full((len(own), len(values)), _OTHER_CATEGORY))
    distance = np.abs(profile.ranks(values) - profile.ranks(own)[:, None])
    return _Choices(values, np.where(np.isnan(distance), _OTHER_CATEGORY, distance))


class _Search:
    """The search for all the cases at once, since a call to the model costs more than the rows in it."""

    def __init__(self, study: Study, features: list[str]) -> None:
        self.study = study
        self.decided = study.task.decide(study.cases.predictions)
        count = study.affordable(25 * len(self.decided) * len(features), most=300, least=20)
        choices = {name: _choices(study, name, count) for name in features}
        self.choices = {name: choice for name, choice in choices.items() if len(choice.values)}
        self.made: list[dict[str, int]] = [{} for _ in self.decided]
        """For each case, the place in `choices` of each changed feature's new value."""
        self.flipped = np.zeros(len(self.decided), dtype=bool)

    def rows(self) -> pd.DataFrame:
        rows = self.study.cases.X.copy()
        for name in set().union(*self.made):
            both = pd.concat([rows[name], self.choices[name].values])
            places = [len(rows) + made[name] if name in made else case for case, made in enumerate(self.made)]
            rows[name] = both.take(places).set_axis(rows.index)
        return rows

    def add_a_change(self) -> None:
        """Make the nearest change that flips each case; failing that, the one that takes it closest to flipping."""
        if self.flipped.all():
            return
        best: dict[int, tuple[tuple[float, float], str, int]] = {}
        for name, flips, lead in self._tried(list(self.choices)):
            distance = self.choices[name].distance
            hold = np.where(flips, -np.inf, lead)
            for case in np.flatnonzero(~self.flipped).tolist():
                place = int(np.lexsort((distance[case], hold[case]))[0])
                merit = hold[case, place], distance[case, place]
                if name not in self.made[case] and (case not in best or merit < best[case][0]):
                    best[case] = merit, name, place
        for case, (merit, name, place) in best.items():
            self.made[case][name] = place
            self.flipped[case] = merit[0] == -np.inf

    def take_back(self, turn: int) -> None:
        """Undo all or part of an early change, which went as far as it could, if the later ones allow."""
        names = {}
        for case, made in enumerate(self.made):
            if self.flipped[case] and turn < len(made) - 1:
                names[case] = list(made)[turn]
        if not names:
            return
        places = {case: self.made[case].pop(name) for case, name in names.items()}
        needed = self.study.task.decide(self.study.engine.predict(self.rows())) == self.decided
        for name, flips, _ in self._tried(list(dict.fromkeys(names.values()))):
            distance = np.where(flips, self.choices[name].distance, np.inf)
            for case in names:
                if names[case] != name or not needed[case]:
                    continue
                place = int(distance[case].argmin()) if flips[case].any() else places[case]
                changes = list(self.made[case].items())
                changes.insert(turn, (name, place))
                self.made[case] = dict(changes)

    def _tried(self, features: list[str]) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        """For each feature, (cases, values): whether the decision is another, and how far the first one leads."""
        task = self.study.task
        decided = self.decided[:, None]
        varied = self.study.engine.vary(
            self.rows(), (Change(self.choices[name].values.to_frame()) for name in features)
        )
        for name, answers in zip(features, varied, strict=True):
            if task.kind == "binary":
                lead = np.where(decided == task.positive, 1, -1) * task.sign * answers[..., 0]
            else:
                own = np.arange(answers.shape[2]) == decided[..., None]
                lead = np.where(own, answers, 0).sum(axis=2) - np.where(own, -np.inf, answers).max(axis=2)
            yield name, task.decide(answers) != decided, lead
