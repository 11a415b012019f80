"""The made-up rows around each of some cases, with the model's answers for them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.engine.base import Change
from reportgen.study.lime.samplers import BandSampler, CategorySampler, NumberSampler, Sampler
from reportgen.study.lime.surrogate import Samples, Surrogate, every_weight
from reportgen.study.lime.terms import Changes, Effect
from reportgen.study.study import Study

WIDTH = 0.15
_CELLS_AT_ONCE = 2_000_000
_TRIED_ALONE = 100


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
    """The first sample is the case itself."""

    changes: list[Changes]
    """For each feature that was changed."""
    answers: np.ndarray
    method: Local | Quartiles

    @cached_property
    def features(self) -> np.ndarray:
        """The place in `changes` of each column of `samples`."""
        return np.repeat(np.arange(len(self.changes)), [len(one.terms) for one in self.changes])

    @cached_property
    def samples(self) -> Samples:
        is_banded = isinstance(self.method, Quartiles)
        columns = np.full((len(self.answers), len(self.features)), is_banded, np.float32, order="F")
        for place, column in enumerate(column for one in self.changes for column in one.columns):
            columns[1:, place] = column
        # Local samples are near the case as they are drawn, and need no kernel.
        kernel = np.ones(len(columns))
        if isinstance(self.method, Quartiles):
            kernel = np.exp(-(1 - columns).sum(axis=1, dtype=float) / (2 * self.method.kernel_width**2))
        return Samples(columns, self.answers, kernel)

    def effects(self, surrogate: Surrogate) -> list[Effect]:
        """The surrogate's terms as they are told, the largest first."""
        features, effects = self.features[surrogate.terms], []
        for feature in np.unique(features).tolist():
            own = features == feature
            chosen = surrogate.terms[own]
            terms, matrix = self.changes[feature].disjoint((chosen - self.features.searchsorted(feature)).tolist())
            columns = np.linalg.solve(matrix, self.samples.columns[1:, chosen].T)
            weights, stds = surrogate.weights[own] @ matrix, (surrogate.replicates[:, own] @ matrix).std(axis=0, ddof=1)
            lines = zip(terms, columns, weights, stds, strict=True)
            effects += [Effect(feature, *line) for line in lines if abs(line[2]) > 1e-6 * np.abs(weights).max()]
        return sorted(effects, key=lambda effect: -abs(effect.weight))

    def sizes(self) -> tuple[np.ndarray, float]:
        """How far each feature's terms, with none left out, set the case from the average, and the residuals' spread.

        Both are means over the outputs.
        """
        starts = self.features.searchsorted(np.arange(len(self.changes)))
        places = [start + term for start, one in zip(starts, self.changes, strict=True) for term in one.to_average]
        moves = np.array([move for one in self.changes for move in one.to_average.values()])
        columns = self.samples.columns[:, places]
        weights = every_weight(replace(self.samples, columns=columns), self.method.ridge)
        totals = np.zeros((len(self.changes), self.answers.shape[1]))
        np.add.at(totals, self.features[places], moves[:, None] * weights)
        return np.abs(totals).mean(axis=1), (self.answers - columns @ weights).std(axis=0).mean()


class Neighbourhoods:
    """Those of each row of `cases` in turn. Only `features` are changed."""

    def __init__(
        self,
        study: Study,
        cases: pd.DataFrame,
        features: list[str],
        method: Local | Quartiles,
        samples: int,
        rng: np.random.Generator,
    ) -> None:
        self._study, self._count, self._method, self._size = study, len(cases), method, samples
        self._table = pd.concat([cases, study.pool.X], ignore_index=True)
        self._places = self._table.columns.get_indexer(pd.Index(features))
        weight = np.append(np.zeros(len(cases)), study.pool.weight / study.pool.weight.sum())
        self.samplers = [self._sampler(name, weight, rng.random((2, samples))) for name in features]

    def _sampler(self, feature: str, weight: np.ndarray, chance: np.ndarray) -> Sampler:
        profile = self._study.case_profile(feature)
        given = profile, self._table[feature], self._count, weight, chance
        if isinstance(self._method, Quartiles):
            return BandSampler(*given, self._method.bins)
        is_stepped = profile.is_ordered and not profile.has_few_values
        return NumberSampler(*given, self._method.width) if is_stepped else CategorySampler(*given)

    def tried_alone(self, case: int, near: Neighbourhood, effects: list[Effect], output: int) -> list[Effect]:
        """The effects, each checked against what its change does to the case when nothing else changes."""
        samples, changes = {}, []
        for feature in dict.fromkeys(effect.feature for effect in effects):
            cells = near.changes[feature].cells
            samples[feature] = np.flatnonzero(cells != case)[:_TRIED_ALONE]
            values = self.samplers[feature].column.iloc[np.append(case, cells[samples[feature]])]
            changes.append(Change(values.reset_index(drop=True).to_frame()))
        varied = self._study.engine.vary(self._table.iloc[[case]], changes)
        moves = {feature: one[0, 1:, output] - one[0, 0, output] for feature, one in zip(samples, varied, strict=True)}
        return [effect.checked(samples[effect.feature], moves[effect.feature]) for effect in effects]

    def __iter__(self) -> Iterator[Neighbourhood]:
        width = self._table.shape[1]
        # Samples from the whole data are the same for every case, so the model answers them once.
        are_shared = isinstance(self._method, Quartiles) and len(self._places) == width
        at_once = max(_CELLS_AT_ONCE // (self._size * width), 1)
        shared = None
        for start in range(0, self._count, at_once):
            cases = np.arange(start, min(start + at_once, self._count))
            changes = [[sampler.around(case) for sampler in self.samplers] for case in cases.tolist()]
            asked = cases[: int(shared is None)] if are_shared else cases
            picks = np.tile(np.append(cases, np.repeat(asked, self._size)), (width, 1))
            for number, place in enumerate(self._places if len(asked) else ()):
                picks[place, len(cases) :] = np.concatenate([one[number].cells for one in changes[: len(asked)]])
            own, answers = np.split(self._study.engine.predict(self._table, picks.T), [len(cases)])
            if are_shared and shared is None:
                shared = answers
            for number, one in enumerate(changes):
                around = answers[number * self._size : (number + 1) * self._size] if shared is None else shared
                yield Neighbourhood(one, np.vstack([own[number], around]), self._method)
