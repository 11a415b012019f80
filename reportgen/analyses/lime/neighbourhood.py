"""The made-up rows around each of some cases, with the model's answers for them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.analyses.lime.samplers import BandSampler, CategorySampler, NumberSampler, Sampler
from reportgen.analyses.lime.surrogate import Samples, Surrogate, every_weight, weight_shifts
from reportgen.analyses.lime.terms import Changes, Effect
from reportgen.study.study import Study

WIDTH = 0.15
_CELLS_AT_ONCE = 2_000_000
_TRIED_ALONE = 100
_SURE = 4
"""A switch is a feature whose change shifts another's weight by so many standard errors,"""
_OF_LARGEST = 0.1
"""and by this share of the largest weight,"""
_OF_OWN = 0.5
"""or this share of that weight itself."""
_OF_MISSES = 0.9
"""Or else its samples hold this share of the fit's squared error."""


@dataclass(frozen=True)
class Local:
    width: float = WIDTH
    """The share of the rows that a step passes."""
    ridge = 1e-6


@dataclass(frozen=True)
class Quartiles:
    bins: int
    kernel_width: float
    ridge = 1.0


@dataclass(frozen=True)
class Neighbourhood:
    """One case's made-up rows and the model's answers for them. The first sample is the case itself."""

    changes: list[Changes]
    """For each feature that was changed."""
    answers: np.ndarray
    method: Local | Quartiles

    @cached_property
    def features(self) -> np.ndarray:
        """The place in `changes` of each column of `samples`."""
        return np.repeat(np.arange(len(self.changes)), [len(changes.terms) for changes in self.changes])

    @cached_property
    def samples(self) -> Samples:
        is_banded = isinstance(self.method, Quartiles)
        columns = np.full((len(self.answers), len(self.features)), is_banded, np.float32, order="F")
        for place, column in enumerate(column for change in self.changes for column in change.columns):
            columns[1:, place] = column
        # Local samples are near the case as they are drawn, and need no kernel.
        kernel = np.ones(len(columns))
        if isinstance(self.method, Quartiles):
            kernel = np.exp(-(1 - columns).sum(axis=1, dtype=float) / (2 * self.method.kernel_width**2))
        return Samples(columns, self.answers, kernel)

    def switches(self, case: int, surrogate: Surrogate, output: int) -> np.ndarray:
        """The features whose changing in the same samples clearly shifts another's weight, or would drown that out."""
        changed = np.array([change.cells != case for change in self.changes])
        terms = self.samples.columns[1:, surrogate.terms]
        owners = self.features[surrogate.terms]
        residuals = self.answers[1:, output] - terms @ surrogate.weights
        shifts, errors = weight_shifts(terms, residuals, changed)
        sizes = np.abs(surrogate.weights)
        least = np.minimum(_OF_LARGEST * sizes.max(initial=0), _OF_OWN * sizes)
        is_clear = np.abs(shifts) > np.maximum(_SURE * errors, least)
        misses = (residuals - np.median(residuals)) ** 2
        drowns = changed @ misses > _OF_MISSES * misses.sum() + 1e-6 * len(misses) * self.answers[:, output].var()
        return np.flatnonzero(drowns | (is_clear & (owners != np.arange(len(changed))[:, None])).any(axis=1))

    def effects(self, surrogate: Surrogate) -> list[Effect]:
        """The surrogate's terms as they are told, the largest first."""
        features = self.features[surrogate.terms]
        effects = []
        for feature in np.unique(features).tolist():
            own = features == feature
            chosen = surrogate.terms[own]
            terms, matrix = self.changes[feature].disjoint((chosen - self.features.searchsorted(feature)).tolist())
            columns = np.linalg.inv(matrix) @ self.samples.columns[1:, chosen].T
            weights = surrogate.weights[own] @ matrix
            stds = (surrogate.replicates[:, own] @ matrix).std(axis=0, ddof=1)
            lines = zip(terms, columns, weights, stds, strict=True)
            effects += [Effect(feature, *line) for line in lines if abs(line[2]) > 1e-6 * np.abs(weights).max()]
        return sorted(effects, key=lambda effect: -abs(effect.weight))

    def sizes(self) -> tuple[np.ndarray, float]:
        """How far each feature's terms, with none left out, set the case from the average, and the residuals' spread.

        Both are means over the outputs.
        """
        starts = self.features.searchsorted(np.arange(len(self.changes)))
        places = [
            start + term for start, change in zip(starts, self.changes, strict=True) for term in change.to_average
        ]
        moves = np.array([move for change in self.changes for move in change.to_average.values()])
        columns = self.samples.columns[:, places]
        weights = every_weight(replace(self.samples, columns=columns), self.method.ridge)
        totals = np.zeros((len(self.changes), self.answers.shape[1]))
        np.add.at(totals, self.features[places], moves[:, None] * weights)
        return np.abs(totals).mean(axis=1), (self.answers - columns @ weights).std(axis=0).mean()


class Neighbourhoods:
    """The neighbourhood of each row of `cases` in turn. Only `features` are changed."""

    def __init__(
        self,
        study: Study,
        cases: pd.DataFrame,
        features: list[str],
        method: Local | Quartiles,
        samples: int,
        rng: np.random.Generator,
    ) -> None:
        self._study = study
        self._count = len(cases)
        self._method = method
        self._size = samples
        self._table = pd.concat([cases, study.pool.X], ignore_index=True)
        self._predict = study.engine.mixer(self._table)
        self._places = self._table.columns.get_indexer(pd.Index(features))
        weight = np.append(np.zeros(len(cases)), study.pool.weight / study.pool.weight.sum())
        self.samplers = [self._sampler(name, weight, rng.random((2, samples))) for name in features]

    def _sampler(self, feature: str, weight: np.ndarray, chance: np.ndarray) -> Sampler:
        profile = self._study.case_profile(feature)
        given = profile, self._table[feature], self._count, weight, chance
        if isinstance(self._method, Quartiles):
            return BandSampler(*given, self._method.bins)
        is_stepped = profile.is_ordered and not profile.has_few_values
        if is_stepped:
            return NumberSampler(*given, self._method.width)
        return CategorySampler(*given)

    def tried_alone(self, case: int, near: Neighbourhood, effects: list[Effect], output: int) -> list[Effect]:
        """The effects, each checked against what its change does to the case when nothing else changes."""
        features = dict.fromkeys(effect.feature for effect in effects)
        samples = {place: np.flatnonzero(near.changes[place].cells != case)[:_TRIED_ALONE] for place in features}
        ends = np.cumsum([1, *map(len, samples.values())])
        picks = np.full((ends[-1], self._table.shape[1]), case)
        for (feature, some), start in zip(samples.items(), ends, strict=False):
            picks[start : start + len(some), self._places[feature]] = near.changes[feature].cells[some]
        answers = self._predict(picks)[:, output]
        moves = dict(zip(features, np.split(answers - answers[0], ends)[1:], strict=False))
        return [effect.checked(samples[effect.feature], moves[effect.feature]) for effect in effects]

    def set_apart(self, case: int, near: Neighbourhood, switches: np.ndarray, count: int) -> Neighbourhood:
        """The neighbourhood with nothing else changed in those of the first `count` samples where a switch is.

        Where several are, they take turns.
        """
        changed = np.array([near.changes[feature].cells != case for feature in switches])
        changed[:, count:] = False
        turns = (np.arange(len(switches))[:, None] + np.arange(self._size)) % len(switches)
        alone = changed.any(axis=0)
        kept = switches[np.argmax(changed * (1 + turns), axis=0)]
        changes = [change.only_in(~alone | (kept == feature), case) for feature, change in enumerate(near.changes)]
        picks = np.full((alone.sum(), self._table.shape[1]), case)
        picks[:, self._places] = np.column_stack([change.cells[alone] for change in changes])
        answers = near.answers.copy()
        answers[1:][alone] = self._predict(picks)
        return Neighbourhood(changes, answers, near.method)

    def __iter__(self) -> Iterator[Neighbourhood]:
        width = self._table.shape[1]
        # Samples from the whole data are the same for every case, so the model answers them once.
        are_shared = isinstance(self._method, Quartiles) and len(self._places) == width
        at_once = max(_CELLS_AT_ONCE // (self._size * width), 1)
        shared = None
        for start in range(0, self._count, at_once):
            cases = np.arange(start, min(start + at_once, self._count))
            changes = [[sampler.around(case) for sampler in self.samplers] for case in cases.tolist()]
            if not are_shared:
                own, around = self._answers(cases, changes)
            elif shared is None:
                own, (shared,) = self._answers(cases, changes[:1])
            else:
                own, _ = self._answers(cases, [])
            for number, of_case in enumerate(changes):
                answers = around[number] if shared is None else shared
                yield Neighbourhood(of_case, np.vstack([own[number], answers]), self._method)

    def _answers(self, cases: np.ndarray, changes: list[list[Changes]]) -> tuple[np.ndarray, np.ndarray]:
        """From one call to the model: its answers for the cases, and for the samples of those that have `changes`."""
        sources = np.append(cases, np.repeat(cases[: len(changes)], self._size))
        picks = np.tile(sources, (self._table.shape[1], 1))
        for number, of_case in enumerate(changes):
            start = len(cases) + number * self._size
            for place, of_feature in zip(self._places, of_case, strict=True):
                picks[place, start : start + self._size] = of_feature.cells
        own, around = np.split(self._predict(picks.T), [len(cases)])
        return own, around.reshape(len(changes), self._size, own.shape[1])
