"""What every kind of gate has: settings, needs, a number to set against its limits, and the scope of that number."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from typing import Any, ClassVar, NamedTuple

import pandas as pd
from pydantic import Field

from reportgen.errors import InputError, suggest
from reportgen.results.gates import Extent, GateResult, Scope, Waived
from reportgen.results.keys import Role, result_key, split_key
from reportgen.results.record import Record, Result, Severity
from reportgen.results.subject import WindowInfo
from reportgen.results.task import Task
from reportgen.review.gates import scope
from reportgen.settings import Settings

KINDS: list[type["Gate"]] = []
OF_WINDOW = "drift", "current_groups"
"""The analyses that read the current rows whether or not they have an outcome."""


class Reading(NamedTuple):
    value: float
    details: dict[str, Any]
    """What lies behind the number, for the gate's words."""
    extents: Sequence[Extent] = ()
    """How much it covers of what else was asked for, beside the rows."""
    part: scope.Part | None = None
    """The part of the window that it rests on, if not on the whole."""


class NotEvaluable(Exception):
    """The results do not hold the gate's number. `reason` is a code that the templates put into words."""

    def __init__(self, reason: str, *extents: Extent) -> None:
        super().__init__(reason)
        self.reason = reason
        self.extents = extents


@dataclass(frozen=True)
class Context:
    """What a run is about, as far as a gate may name it."""

    task: Task
    features: Sequence[str] | None
    """None where recorded predictions stand in for the model."""
    feature_sets: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The named sets of features that are shuffled as one."""
    severities: Mapping[str, Sequence[Severity]] = field(default_factory=dict)
    """For each analysis that suits the inputs, the severity of each finding that it can raise."""
    own_severities: Sequence[Severity] = ()
    """That of each of the reviewer's own findings in the register."""


class Waiver(Settings):
    reason: str = Field(pattern=r"\S")
    """Why the failure is accepted, and by whom, for the report to print."""
    expires: date
    """The last day on which the waiver holds, as 2030-06-30, in UTC."""


class Gate(Settings):
    """A subclass that sets `kind` and `example` is a kind of gate. The settings that a user gives pick the kind."""

    kind: ClassVar[str]
    example: ClassVar[str]
    analysis: ClassVar[str] = ""
    """The analysis that holds its evidence."""
    has_interval: ClassVar[bool] = False
    """Whether it can tell a failure from chance, with `clearly_fails`."""

    name: str | None = Field(None, min_length=1)
    """What to call the gate. Default: a name made from its settings."""
    data: Role = "test"
    """`current` judges the rows of the current data's window whose outcome is known."""
    waiver: Waiver | None = None
    """Lets a failure through until a date."""

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        if "kind" in vars(cls):
            KINDS.append(cls)

    @property
    def judges_parts(self) -> bool:
        """Whether the parts of the current data's window are judged too."""
        return self.data == "current" and self.has_interval

    def check(self, context: Context) -> None:
        """Raise an InputError if the gate names what is not there, or could never pass or never fail."""

    def needs(self, context: Context) -> dict[str, dict[str, str]]:
        """The analyses to turn on, each with any name to add to one of its list options."""
        if source := self.source(context.task):
            return {source: {}}
        return {}

    def source(self, task: Task) -> str:
        """`analysis`, unless that depends on the settings or the task."""
        return self.analysis

    def limits(self) -> tuple[float | None, float | None]:
        """The least and the most that the number may be. By default, the most is the setting named max_…"""
        return None, next((limit for name, limit in self if name.startswith("max")), 0)

    def read(self, record: Record) -> Reading:
        """The gate's number. Raises NotEvaluable where the report does not hold it."""
        raise NotImplementedError

    def rows(self, record: Record) -> Scope:
        """The rows that the gate is asked to judge, and those of them that the report holds."""
        if self.data == "test":
            return scope.of_test_rows(record)
        return scope.of_outcomes(record).including(scope.outcomes_in_window(record))

    def clearly_fails(self, record: Record) -> bool:
        """Whether the number's whole interval misses the limits. It is asked only where `has_interval` is set."""
        raise NotImplementedError

    def result(self, record: Record) -> Result:
        """The finished result of the gate's analysis."""
        if (result := record.results.get(self.source(record.task))) is None:
            raise NotEvaluable("undefined")
        if result.status != "done":
            raise NotEvaluable(result.status)
        return result

    def lines(self, record: Record, table: str, obstacle: str = "undefined", **wanted: str | None) -> pd.DataFrame:
        """The lines of one of the analysis's tables that have the wanted cells; None wants any."""
        lines = self.result(record).tables.get(table, pd.DataFrame(columns=list(wanted)))
        for column, value in wanted.items():
            if value is not None:
                lines = lines[lines[column].astype(str) == value]
        if lines.empty:
            raise NotEvaluable(obstacle)
        return lines

    def judge(self, record: Record, today: date, parts: Iterable[tuple[WindowInfo, Record]] = ()) -> GateResult:
        """The verdict. `parts` are the results on parts of the window; the first that clearly fails decides."""
        whole = self._judged_for_saving(self._evidence(record), today)
        if whole.status != "passed":
            return whole
        for rows, results in parts:
            evidence = self._evidence(results)
            try:
                decides = self.clearly_fails(evidence)
            except NotEvaluable as obstacle:
                decides = obstacle.reason == "errored"
            if decides:
                saved_whole = whole.stand_in or whole
                return self._judged_for_saving(evidence, today, scope.Part(rows, saved_whole.value))
        return whole

    def _judged_for_saving(self, record: Record, today: date, part: scope.Part | None = None) -> GateResult:
        """The verdict on the whole results, with a stand-in for saving if its number would describe too few people."""
        whole = self._judged(record, today, part)
        result = record.results.get(self.source(record.task))
        if not result or not result.stand_ins:
            return whole
        coarse = result.model_copy(update={"tables": result.tables | result.stand_ins})
        results = record.results | {self.source(record.task): coarse}
        saved = self._judged(record.model_copy(update={"results": results}), today, part)
        if saved.status != whole.status:
            unnamed = whole.scope and whole.scope.without_names()
            reason = whole.reason or "withheld"
            saved = whole.model_copy(update={"value": None, "details": {}, "scope": unnamed, "reason": reason})
        return whole.model_copy(update={"stand_in": saved})

    def _evidence(self, record: Record) -> Record:
        """The record with the results on the gate's data alone, under their analyses' own names."""
        if "data" not in self.model_fields_set:
            return record
        results = {}
        for key, result in record.results.items():
            data, analysis = split_key(key)
            if data == self.data:
                results[analysis] = result
        # Where there is current data, drift is about that.
        results.pop("current_groups", None)
        drift = results.pop("drift", record.results.get("drift"))
        drift_is_about = "current" if "current" in record.data else "test"
        if drift and self.data == drift_is_about:
            results["drift"] = drift
        if self.data == "current" and "current_groups" in record.results:
            results["current_groups"] = record.results["current_groups"]
        return record.model_copy(update={"results": results})

    def _check_data(self, record: Record) -> None:
        """Raise NotEvaluable if the gate is about current rows, or their outcomes, and the report has none."""
        if self.data != "current":
            return
        if "current" not in record.data:
            raise NotEvaluable("no_current")
        needs_outcomes = self.source(record.task) not in OF_WINDOW
        has_outcomes = any(analysis not in OF_WINDOW for analysis in record.results)
        if needs_outcomes and not has_outcomes:
            raise NotEvaluable("no_outcomes")

    def _judged(self, record: Record, today: date, part: scope.Part | None) -> GateResult:
        """The verdict on one set of results."""
        if self.waiver:
            waiver = Waived(**dict(self.waiver), expired=today > self.waiver.expires)
        else:
            waiver = None
        least, most = self.limits()
        rule = self.model_dump(exclude_unset=True, exclude={"waiver"})
        source = self.source(record.task)
        key = source if source in ("", *OF_WINDOW) else result_key(source, self.data)
        result = partial(GateResult, kind=self.kind, rule=rule, analysis=key, min=least, max=most, waiver=waiver)
        try:
            self._check_data(record)
            reading = self.read(record)
            if not math.isfinite(reading.value):
                raise NotEvaluable("undefined")
        except NotEvaluable as obstacle:
            covered = self.rows(record).including(*obstacle.extents) if obstacle.extents else None
            return result(status="not_evaluable", reason=obstacle.reason, scope=covered)
        part = part or reading.part
        rows = scope.of_part(part) if part else self.rows(record)
        covered = rows.including(*reading.extents)
        value = _snapped(reading.value, least, most)
        is_met = (least is None or value >= least) and (most is None or value <= most)
        is_waived = waiver is not None and not waiver.expired
        if not is_met and not is_waived:
            return result(status="failed", value=value, details=reading.details, scope=covered)
        # A failure that was seen stands. But what was not seen could hold one, so nothing short of the whole passes.
        if not covered.is_whole:
            return result(status="not_evaluable", reason="incomplete", details=reading.details, scope=covered)
        status = "passed" if is_met else "waived"
        return result(status=status, value=value, details=reading.details, scope=covered)


def _snapped(value: float, *limits: float | None) -> float:
    """The value, or the limit that it misses only by rounding: 0.65 − 0.5 comes to 0.15000000000000002."""
    for limit in limits:
        if limit is not None and math.isclose(value, limit, rel_tol=1e-11, abs_tol=1e-14):
            return limit
    return value


def check_name(given: str | None, known: Iterable[Any] | None, what: str, *, key: str) -> None:
    """Refuse a name that is not among those known, if both are given."""
    names = [str(name) for name in known or ()]
    if given is not None and known is not None and given not in names:
        raise InputError(f"{what} {given!r}; {suggest(given, names)}", key=key)


def check_limits(what: str, bounds: tuple[float, float], limits: Mapping[str, float | None]) -> None:
    """Refuse limits, by their settings' names, that a number within `bounds` could never meet or never miss."""
    lowest, highest = bounds
    given = {key: limit for key, limit in limits.items() if limit is not None}
    could_fail = any(limit > lowest if key == "min" else limit < highest for key, limit in given.items())
    for key, limit in given.items():
        could_pass = limit <= highest if key == "min" else limit >= lowest
        if not (could_pass and could_fail) or limit > highest:
            end = f"above {highest:g}" if limit >= highest else f"below {lowest:g}"
            if highest == 1 <= limit <= 100:
                remedy = f"For {limit:g}%, write {limit / 100:g}."
            else:
                remedy = "Change the limit."
            outcome = "fail" if could_pass else "pass"
            raise InputError(f"{what} is never {end}, so this limit could not {outcome}. {remedy}", key=key)
