"""One model's reports over time, as a site shows them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from reportgen.render.templating.rows import Rows
from reportgen.render.tracks import shade
from reportgen.results.record import Record
from reportgen.results.register import Decision
from reportgen.results.subject import WindowInfo
from reportgen.results.tables import to_columns
from reportgen.review.changes import CLOSED, OPENED, finding_changes
from reportgen.review.comparison import have_same_rows
from reportgen.review.register import as_of_today
from reportgen.stats.yardstick import judged_metrics

_CURRENT = "current.performance.metrics"


@dataclass(frozen=True)
class Filed:
    """One document of a report."""

    kind: str
    page: str
    """The address of its HTML, if it has any."""
    others: list[tuple[str, str]]
    """The name and address of each other format."""
    anchors: set[str]


@dataclass(frozen=True)
class Run:
    run: int
    """Its number, from 1 for the oldest."""
    created: datetime
    version: str | None
    status: str
    new_data: bool
    period: WindowInfo | None
    """For a report that monitors, the current rows that it covers."""
    is_current: bool
    """Whether its metrics are of those rows, and not of the test rows."""
    decision: Decision | None
    folder: str
    documents: list[Filed]
    changes: Rows
    """The findings that were opened and closed since the run before."""

    @property
    def opened(self) -> int:
        return len(self.changes.where(change=list(OPENED)))

    @property
    def closed(self) -> int:
        return len(self.changes.where(change=list(CLOSED)))

    def evidence(self, anchor: str) -> str | None:
        """The address of a section in the first document that has it, or else of a deck's or summary's sheet."""
        for name in anchor, f"evidence-{anchor}":
            for document in self.documents:
                if name in document.anchors:
                    return f"{document.page}#{name}"
        return None


class History:
    def __init__(self, reports: Sequence[tuple[Record, str, list[Filed]]]) -> None:
        """`reports` are in order, the oldest first."""
        records = [record for record, *_ in reports]
        self.runs = []
        before = records[0]
        for number, (record, folder, documents) in enumerate(reports, 1):
            is_latest = number == len(reports)
            run = Run(
                run=number,
                created=record.created,
                version=record.card.get("version"),
                status=as_of_today(record).headline if is_latest else record.headline,
                new_data=number > 1 and not have_same_rows(before, record),
                period=_period(record),
                is_current=_CURRENT in record.tables,
                decision=record.decision,
                folder=folder,
                documents=documents,
                changes=Rows.from_columns(to_columns(finding_changes(before, record))),
            )
            self.runs.append(run)
            before = record
        self.latest = self.runs[-1]
        self.metrics = _stacked(records, _CURRENT, "performance.metrics").having("value")
        self.has_trend = len(self.metrics.distinct("run")) > 1
        measured = set(self.metrics.column("metric")) - {"balanced_accuracy"}
        self.key_metrics = [key for key in judged_metrics(records[-1].task) if key in measured][:4]
        self.lead = self.metrics.one(run=self.latest.run, metric=self.key_metrics)
        """The latest report's first metric that suits its objective."""
        self.lead_before = self.lead and self.metrics.one(run=self.latest.run - 1, metric=self.lead.metric)
        if self.latest.is_current:
            at_test = _stacked(records[-1:], "performance.metrics")
        else:
            at_test = Rows([])
        self.lead_at_test = self.lead and at_test.one(metric=self.lead.metric)
        self.importance = _stacked(records, "permutation_importance.scores")
        self.leading_features = [line.feature for line in self.importance.where(run=self.latest.run) if line.share][:3]
        self.recent: list[int] = self.importance.distinct("run")[-8:]
        """The latest runs that measured importance."""

    def trend(self, metric: str) -> Rows:
        return self.metrics.where(metric=metric)

    def values(self, run: Run) -> list[tuple[str, float | None]]:
        """Each key metric, and its value."""
        own = {line.metric: line.value for line in self.metrics.where(run=run.run)}
        return [(key, own.get(key)) for key in self.key_metrics]

    def shares(self) -> list[tuple[str, list[float | None], list[int]]]:
        """Each feature that led a recent run, with its share of importance in each of them, and their shades."""
        recent = self.importance.where(run=self.recent)
        ranked = [recent.where(run=run).column("feature") for run in reversed(self.recent)]
        features = dict.fromkeys([*ranked[0][:6], *(feature for some in ranked for feature in some[:3])])
        found = {(line.feature, line.run): line.share for line in recent}
        largest = recent.largest("share") or 1
        shares = {feature: [found.get((feature, run)) for run in self.recent] for feature in features}
        return [(name, some, [shade((share or 0) / largest) for share in some]) for name, some in shares.items()]


def _period(record: Record) -> WindowInfo | None:
    if (info := record.data.get("current")) is None:
        return None
    window = info.outcome_window if _CURRENT in record.tables else info.window
    return window or WindowInfo(rows=info.rows)


def _stacked(records: list[Record], *names: str) -> Rows:
    """From every report, the first of some tables that it has, with a column `run`."""
    lines: list[Any] = []
    for run, record in enumerate(records, 1):
        if name := next((name for name in names if name in record.tables), None):
            lines += Rows.from_columns(to_columns(record.table(name).assign(run=run)))
    return Rows(lines)
