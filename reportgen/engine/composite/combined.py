"""The engine for a model that is made of exact ones. Its Shapley values are exact where it is a sum of them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reportgen.engine.base import Engine, Link, Scale, Shapley, to_prediction
from reportgen.engine.cells import EncodedTable, EncodingEngine, whole_rows
from reportgen.engine.composite.links import find_link, find_sum
from reportgen.engine.composite.rescaled import RescaledEngine
from reportgen.engine.pipeline import SplitModel, split_steps
from reportgen.engine.sampling import sample_shapley
from reportgen.models.adapter import Ensemble, Member
from reportgen.models.calling import Table, calling_model, is_sparse
from reportgen.models.libraries import acting_steps
from reportgen.results.subject import EngineInfo
from reportgen.results.task import Task
from reportgen.runtime import progress

_UNITS = {"predict": "target", "predict_proba": "probability", "decision_function": "score"}
_ROWS = 500
_MOST_ANSWERS = 4_000_000


class CombinedEngine(EncodingEngine):
    def __init__(
        self,
        task: Task,
        parts: SplitModel,
        ensemble: Ensemble,
        rows: pd.DataFrame,
        build: Callable[[SplitModel, pd.DataFrame, Task], EncodingEngine],
    ) -> None:
        """`build` makes a member's engine, which is checked on `rows`."""
        self._task = task
        self._parts = parts
        self._ensemble = ensemble
        self._shared: tuple[pd.DataFrame, Table] | None = None
        self._members = members = [build(*self._member(member, rows)) for member in ensemble.members]
        self.outputs = len(task.outputs)
        self.unit = task.unit
        self.row_cost = 0.05 + sum(member.row_cost for member in members)

        sample = rows.sample(min(len(rows), _ROWS), random_state=0)
        seen = [cells.mixed(whole_rows(sample)) for cells in self._tables(sample)]
        self._sum = find_sum(self._combined, seen, [member.scale for member in members], task)
        # A regression that has a link of its own adds up on neither the target nor its transform.
        if not self._sum and ensemble.link and (task.kind != "regression" or members[0].scale == "target"):
            self._sum = find_link(self._combined, seen[0], task)
        self.scale = self._sum.scale if self._sum else task.unit
        self.exact = bool(self._sum) and all(member.exact for member in members)

        self.info = self._info()

    def _info(self) -> EngineInfo:
        """What the report says of this engine, with the reason if its Shapley values are sampled."""
        is_linear = all(member.info.name == "linear" for member in self._members)
        info = EngineInfo(name="linear" if is_linear else "tree")
        if not self._sum:
            return info.model_copy(update={"reason": "not_additive", "detail": type(self._parts.final).__name__})
        inexact = [member for member in self._members if not member.exact]
        cause = (inexact or self._members)[0].info
        link = self._ensemble.link if self.scale != self.unit else ""
        return info.model_copy(update={"reason": cause.reason, "detail": cause.detail, "link": link})

    def encode(self, rows: pd.DataFrame) -> EncodedTable:
        return _Combined(self._tables(rows), self._totals, self.scale)

    def additive_shapley(
        self, table: pd.DataFrame, share: np.ndarray, rng: np.random.Generator, tolerance: float
    ) -> Shapley:
        if self._sum and self.exact:
            found = []
            for member in self._members:
                with progress.part(1 / len(self._members)):
                    found.append(member.additive_shapley(table, share, rng, tolerance))
            if all(part.error is None for part in found):
                values = self._sum.weighted(np.concatenate([part.values for part in found], axis=2))
                return Shapley(values, self._totals(np.concatenate([part.baseline for part in found])), self.scale)
        return sample_shapley(self.encode(table).mixed, self.scale, table, share, rng, tolerance)

    def shapley_cost(self, rows: int, background: int) -> float:
        return sum(member.shapley_cost(rows, background) for member in self._members)

    def _member(self, member: Member, rows: pd.DataFrame) -> tuple[SplitModel, pd.DataFrame, Task]:
        """The arguments from which a member's engine is built."""
        if member.columns is None:
            sources = self._parts.sources
        else:
            sources = self._parts.sources[member.columns]
        parts = split_steps(
            partial(self._given, member.columns), sources, acting_steps(member.estimator), rows.head(20)
        )
        return parts, rows, self._task.model_copy(update={"unit": _UNITS[member.method], "positive": 1})

    def _given(self, columns: np.ndarray | None, rows: pd.DataFrame) -> Table:
        """The encoded columns that a member takes; all of them where `columns` is None."""
        if self._shared and self._shared[0] is rows:
            table = self._shared[1]
        else:
            table = self._parts.encode(rows)
        if columns is None:
            return table
        return (table.tocsr() if is_sparse(table) else np.asarray(table))[:, columns]

    def _tables(self, rows: pd.DataFrame) -> list[EncodedTable]:
        # The steps before the ensemble run once for all its members.
        self._shared = rows, self._parts.encode(rows)
        try:
            return [member.encode(rows) for member in self._members]
        finally:
            self._shared = None

    def _totals(self, members: np.ndarray) -> np.ndarray:
        """(..., outputs) on `scale`, from the members' totals side by side."""
        if self._sum:
            return self._sum.weighted(members) + self._sum.offset
        return self._combined(members.reshape(-1, members.shape[-1])).reshape(*members.shape[:-1], -1)

    def _combined(self, totals: np.ndarray) -> np.ndarray:
        """The ensemble's own predictions, from its members' totals side by side."""
        answers = []
        for member, part in zip(self._members, np.split(totals, len(self._members), axis=1), strict=True):
            answer = to_prediction(part, member.scale)
            if self.outputs == 1 and member.unit == "probability":
                answer = np.hstack([1 - answer, answer])
            elif self.outputs == 1:
                answer = answer[:, 0]
            answers.append(answer)
        with calling_model():
            return self._task.select(self._ensemble.combine(answers))


class _Combined(EncodedTable):
    def __init__(self, members: list[EncodedTable], totals: Callable[[np.ndarray], np.ndarray], scale: Scale) -> None:
        self._members = members
        self._totals = totals
        self.scale = scale

    def mixed(self, picks: np.ndarray) -> np.ndarray:
        return self._totals(np.hstack([member.mixed(picks) for member in self._members]))

    def varied(self, starts: dict[int, int], places: np.ndarray) -> np.ndarray:
        # A few tries at a time, since there may be hundreds of members.
        needed = 1 + places.size * len(self._members) // _MOST_ANSWERS
        totals = []
        for run in np.array_split(places, min(places.shape[1], needed), axis=1):
            by_member = [member.varied(starts, run) for member in self._members]
            totals.append(self._totals(np.concatenate(by_member, axis=2)))
        return np.concatenate(totals, axis=1)


class _Unlinked(EncodingEngine):
    def __init__(self, engine: EncodingEngine) -> None:
        self._engine = engine
        self.unit = "score"
        self.scale = "score"
        self.info = engine.info
        self.exact = engine.exact
        self.outputs = engine.outputs
        self.row_cost = engine.row_cost

    def encode(self, rows: pd.DataFrame) -> EncodedTable:
        cells = self._engine.encode(rows)
        cells.scale = self.scale
        return cells

    def additive_shapley(self, *arguments: Any) -> Shapley:
        return self._engine.additive_shapley(*arguments)


def unlinked(engine: Engine) -> Engine:
    """An engine that answers with totals, if this one has a link, which cannot always be undone; else itself."""
    if isinstance(engine, RescaledEngine) and isinstance(engine.scale, Link):
        return _Unlinked(engine.as_trained)
    if isinstance(engine, EncodingEngine) and isinstance(engine.scale, Link):
        return _Unlinked(engine)
    return engine
