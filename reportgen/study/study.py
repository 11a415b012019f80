"""The inputs of a run, with the work that several analyses share done once."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.data.columns.kinds import ColumnKind
from reportgen.data.dataset import Dataset
from reportgen.engine import choose_engine
from reportgen.engine.base import Change, Engine
from reportgen.engine.check import unusual_rows
from reportgen.engine.folds import OutOfFold
from reportgen.evaluation.predicting import own_predictions
from reportgen.inputs.bundle import Inputs
from reportgen.models.model import Model
from reportgen.privacy.people import People
from reportgen.privacy.policy import Policy
from reportgen.results.record import Result
from reportgen.results.rounding import significant
from reportgen.results.task import Task
from reportgen.settings import Settings
from reportgen.stats.design import DRAWS, SampleDesign
from reportgen.stats.scored import Scored
from reportgen.study.cases import CaseChoice, Cases
from reportgen.study.cases.blends import blended_cases
from reportgen.study.cases.choice import named_places
from reportgen.study.cases.kinds import pick
from reportgen.study.columns.profile import Profile
from reportgen.study.contract import NotApplicable

T = TypeVar("T")

REFERENCE_ROWS = 20_000
"""Enough rows to describe a distribution."""

_CASE_POOL_ROWS = 5000
_PROBED_LEVELS = 2000
_ROOMY_OUTPUTS = 30
STEP_SECONDS = 15
"""What one analysis may spend on the model at the usual effort, by the engine's estimate."""


class FeatureSettings(Settings):
    label: str | None = None
    """The name that readers see."""
    unit: str | None = None
    """What its values are measured in."""
    fixed: bool = False
    """Whether it is beyond a person's power to change."""
    columns: list[str] = Field(default=[])
    """The ready-made 0/1 columns that are this one feature. Default: found from their names and values."""


@dataclass
class Study:
    """What an analysis is given: the inputs, and whatever several analyses share.

    Shared samples come from the seed and their own name, so no analysis can change another's result.
    """

    inputs: Inputs
    seed: int
    policy: Policy
    thresholds: Mapping[str, float]
    """The threshold in force for each finding's code."""
    feature_settings: Mapping[str, FeatureSettings]
    case_choice: CaseChoice
    result: Callable[[str], Result | None]
    """Another analysis's result, run now if need be; None unless it is in the suite and succeeded."""
    effort: float = 1
    """Scales the default sample sizes of a slow model."""
    draws: int = DRAWS
    """The resamples behind each interval of `design`."""
    plan: Mapping[str, Settings] = field(default_factory=dict)
    """The options of each analysis in the suite."""
    parent: "Study | None" = None
    """In a study whose `test` is the current rows, that of the real test rows."""
    gated_metrics: set[str] | None = None
    """In a study whose results only gates will read, their metrics. An analysis may then leave out all else."""
    _made: dict[Any, Any] = field(default_factory=dict, init=False)

    @property
    def task(self) -> Task:
        return self.inputs.task

    @property
    def test(self) -> Dataset:
        return self.inputs.test

    @property
    def features(self) -> list[str]:
        return self.test.features

    @property
    def model(self) -> Model:
        if self.inputs.model is None:
            raise NotApplicable("no_model")
        return self.inputs.model

    @cached_property
    def engine(self) -> Engine:
        tables = filter(None, (self.test, self.inputs.train))
        return choose_engine(self.model, self.reference.X, others=map(self._to_probe, tables))

    def _to_probe(self, data: Dataset) -> pd.DataFrame:
        """Every row's features; of a large table, a sample and the rows with each feature's unusual values."""
        if len(data.X.columns):
            return data.X
        unusual = [unusual_rows(data.column(name).to_frame(), levels=_PROBED_LEVELS) for name in self.features]
        parts = data.sample(REFERENCE_ROWS, self.rng("rows")), data.take(np.unique(np.concatenate(unusual)))
        return pd.concat([part.X for part in parts])

    def once(self, make: Callable[["Study"], T]) -> T:
        """What `make` gives for this study, shared among all who ask."""
        if make not in self._made:
            self._made[make] = make(self)
        return self._made[make]

    def rng(self, name: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, zlib.crc32(name.encode())])

    def rows(self, count: int) -> Dataset:
        """A sample of the test data. Analyses that ask for the same number get the same rows."""
        return self.test.sample(count, self.rng("rows"))

    def background(self, count: int) -> Dataset:
        """A sample of the training data, or else of the test data."""
        return (self.inputs.train or self.test).sample(count, self.rng("background"))

    @property
    def background_source(self) -> str:
        if self.inputs.train or self.inputs.evaluation.folds:
            return "train"
        return "test"

    @cached_property
    def reference(self) -> Dataset:
        return self.rows(REFERENCE_ROWS)

    def affordable(self, calls_per_row: float, *, most: int, least: int) -> int:
        """A default number of rows, between `least` and `most`, that the model can score in about `STEP_SECONDS`.

        It follows from the model's kind and size and never from the clock, so a run repeats exactly.
        """
        rows = self.effort * STEP_SECONDS * 1e6 / max(calls_per_row * self.engine.row_cost, 1e-9)
        # Every answer holds a number for each class, so very many classes leave room for fewer rows.
        most = min(most, max(least, most * _ROOMY_OUTPUTS // len(self.task.outputs)))
        return int(np.clip(significant(rows, 1), least, most))

    def predictions(self, data: Dataset) -> np.ndarray:
        """The user's own model's predictions for every row; no engine comes between."""
        if not self.can_predict(data):
            raise NotApplicable("no_model")
        return own_predictions(self.inputs, data)

    def can_predict(self, data: Dataset) -> bool:
        return self.inputs.model is not None or data.predictions is not None

    @cached_property
    def training_predictions(self) -> tuple[Dataset, np.ndarray] | None:
        """A sample of the training data, less its features, and its predictions, where both can be had."""
        is_cross_validated = self.inputs.evaluation.folds and self.inputs.model
        if not is_cross_validated and (self.inputs.train is None or not self.can_predict(self.inputs.train)):
            return None
        sample = self.background(REFERENCE_ROWS)
        return replace(sample, X=pd.DataFrame(index=sample.X.index)), self.predictions(sample)

    @cached_property
    def scored(self) -> Scored:
        """Every test row as it is judged: out of fold, and with its recorded decision, where there are such."""
        test = self.test
        if test.out_of_fold is None and test.decisions is None:
            return self.explained
        assert test.y is not None
        predictions = self.explained.predictions if test.out_of_fold is None else test.out_of_fold
        rows = Scored(self.task, test.y, predictions, test.weight, test.clusters, self.inputs.evaluation.widening)
        return rows.as_recorded(None if test.decisions is None else test.decisions.to_numpy())

    @cached_property
    def explained(self) -> Scored:
        """Every test row as the final model predicts and decides it. That is the model that is explained."""
        assert self.test.y is not None
        return Scored(self.task, self.test.y, self.predictions(self.test), self.test.weight, self.test.clusters)

    @cached_property
    def baseline(self) -> "Study | None":
        """The study of the baseline model on the same rows; None if there is no such model."""
        if self.inputs.baseline is None:
            return None
        return replace(self, inputs=self.inputs.of_baseline(), result=lambda name: None)

    def held_out_engine(self, sample: Dataset) -> Engine | OutOfFold:
        """An engine that asks no model about its own training rows, for measuring what changes do to a metric."""
        if sample.out_of_fold is None or self.inputs.model is None:
            return self.engine
        if not self.inputs.fold_models:
            raise NotApplicable("not_refitted")
        assert sample.folds is not None
        return OutOfFold(self._fold_engines, sample.folds)

    @cached_property
    def _fold_engines(self) -> dict[Any, Engine]:
        rows = self.reference.X
        others = [self._to_probe(self.test)]
        return {fold: choose_engine(model, rows, others=others) for fold, model in self.inputs.fold_models.items()}

    @cached_property
    def design(self) -> SampleDesign:
        """The design of `scored`. All analyses share its resamples, so one number has one interval."""
        return SampleDesign.of(self.scored, self.rng("performance"), self.draws)

    def places_of(self, sample: Dataset) -> np.ndarray:
        """The places among the test rows of a sample of them."""
        return self.test.groups.index.get_indexer(sample.X.index)

    def scored_sample(self, sample: Dataset) -> Scored:
        """The part of `scored` that a sample of the test data covers."""
        return self.scored.take(self.places_of(sample))

    @cached_property
    def people(self) -> People:
        """Those of the test rows. Groups and bands are pooled by them, with `reportgen.privacy.pooling`."""
        return self.policy.people(self.test)

    def profile_of(
        self, column: pd.Series, data: Dataset, *, kind: ColumnKind | None = None, strict: bool = False
    ) -> Profile:
        """The profile of a column that has a value for each row of `data`. No privacy level changes a `strict` one."""
        people = self.policy.people(data)
        return Profile(column, data.weight, kind=kind, people=people.strict if strict else people)

    def profile(self, feature: str) -> Profile:
        """How a feature is spread in the test data."""
        return self._profile("test", self.reference, feature)

    def _profile(self, role: str, data: Dataset, feature: str) -> Profile:
        if (role, feature) not in self._made:
            self._made[role, feature] = self.profile_of(data.X[feature], data, kind=self.inputs.kinds.get(feature))
        return self._made[role, feature]

    @cached_property
    def pool(self) -> Dataset:
        """The rows that single cases are set against."""
        return self.background(_CASE_POOL_ROWS)

    def case_profile(self, feature: str) -> Profile:
        """How a feature is spread in the rows that single cases are set against."""
        return self._profile("pool", self.pool, feature)

    @cached_property
    def importance(self) -> dict[str, float]:
        """The mean absolute change in the prediction when each feature is swapped, as a share of the largest.

        It is a quick guide to which features to look at, and is never printed.
        """
        data = self.rows(self.affordable(10 * len(self.features), most=1000, least=50))
        picks = self.rng("ranking").integers(len(data), size=(len(data), 1))
        changes = [Change(data.X[[name]], picks) for name in self.features]
        varied = self.engine.vary(data.X, [Change(changes[0].values, np.arange(len(data))[:, None]), *changes])
        own = next(varied)[:, 0]
        # Rounded, so that features which the model ignores keep their order under any engine.
        movement = np.array([data.weight @ np.abs(answers[:, 0] - own).sum(axis=1) for answers in varied])
        return dict(zip(self.features, np.round(movement / (movement.max() or 1), 5), strict=True))

    @cached_property
    def ranking(self) -> list[str]:
        """The features by `importance`, from the highest."""
        return sorted(self.features, key=lambda name: -self.importance[name])

    def leading(self, count: int) -> list[str]:
        """All the features, in their own order, or if there are more than `count` the first of `ranking`."""
        if len(self.features) <= count:
            return self.features
        return self.ranking[:count]

    @cached_property
    def cases(self) -> Cases:
        """The rows or blends that local explanations are given for."""
        if places := named_places(self.case_choice, self.test):
            return self.named_cases(self.test.take(np.array(places)))
        if self.policy.blends_cases:
            return blended_cases(self, self.case_choice.count)
        picked = pick(self.explained, self.case_choice.count)
        places = list(picked)
        data = self.test.take(np.array(places, dtype=int))
        return Cases.of_rows(data, self.explained.predictions[places], list(picked.values()))

    def named_cases(self, data: Dataset) -> Cases:
        # A run that only explains these has no need to predict every row.
        return Cases.of_rows(data, self.predictions(data), ["named"] * len(data))
