"""What each privacy level lets a saved report hold."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.privacy.inspection import Inspector, holds, inspected_cells
from reportgen.privacy.people import FEWEST_PEOPLE, SITE_ROWS, People
from reportgen.privacy.records import Table, are_records
from reportgen.results.marks import MISSING, RARE, TEXT
from reportgen.results.record import Finding, Record, Result
from reportgen.results.register import subject_name
from reportgen.results.shapes import Fields, Shape, categories
from reportgen.settings import Privacy

log = logging.getLogger(__name__)

R = TypeVar("R", bound=Record)

Dummies = Mapping[str, tuple[str, Any]]
"""For each dummy column, its feature and the value that the feature has where the column is 1."""

_SUBJECTS = categories(subjects="What a finding is about.")


@dataclass(frozen=True)
class Policy:
    level: Privacy
    datasets: Sequence[tuple[Dataset, pd.DataFrame]]
    """The test data and then any other, each with the further columns that were read beside it."""
    is_for_one_person: bool = False
    """Whether the report is one person's own case, which it shows whole while it protects everyone else."""

    @property
    def blends_cases(self) -> bool:
        """Whether the cases that are picked for the reader must be blends."""
        return self.level != "exact"

    def people(self, data: Dataset) -> People:
        """The people behind some rows of any of the datasets."""
        is_anonymous = data.ids is None and data.clusters is None
        return People(
            codes=data.people,
            counted=None if data.weight.all() else data.weight > 0,
            rows_each=self._usual_rows if is_anonymous else 1,
            fewest=1 if self.level == "exact" else FEWEST_PEOPLE,
        )

    @cached_property
    def _usual_rows(self) -> int:
        """The number of rows that a typical test row's person has. Training data may not say whose its rows are."""
        codes = self.datasets[0][0].people
        if codes is None:
            return 1
        return int(np.median(np.bincount(codes)[codes]))

    @cached_property
    def _tables(self) -> list[Table]:
        tables = []
        for data, further in self.datasets:
            beside = dict(data.groups.items()) | dict(further.items())
            if data.y is not None and data.y.dtype.kind == "f":
                beside["(outcome)"] = pd.Series(data.y, copy=False)
            for role, column in {"id": data.ids, "date": data.dates}.items():
                if column is not None:
                    beside.setdefault(str(column.name or role), column)
            tables.append(Table(data, self.people(data), beside))
        return tables

    def are_records(self, rows: pd.DataFrame) -> np.ndarray:
        """Marks the rows of features that some people hold, but only a few."""
        return are_records(self._tables, rows)

    def _aliases(self, dummies: Dummies) -> dict[str, str]:
        """The name to save for each dummy column: its own, unless that names a rare category."""
        if self.is_for_one_person:
            return {}
        saved: dict[str, str] = {}
        hidden = 0
        for column, (feature, value) in dummies.items():
            saved[column] = column
            if not any(self._is_common(table, feature, value) for table in self._tables):
                hidden += 1
                saved[column] = f"(rare category {hidden})"
        return saved if hidden else {}

    @staticmethod
    def _is_common(table: Table, feature: str, value: Any) -> bool:
        """Whether enough people have this value of a feature for it to be named."""
        if feature not in table.names:
            return False
        has_value = (table.column(feature) == value).to_numpy(bool)
        return table.people.suffice(table.people.among(has_value))

    def protect(self, record: R, shapes: Mapping[str, Shape], dummies: Dummies) -> R:
        """The record with safe facts and findings, and a stand-in for each table that may not be saved as it is."""
        if self.level == "exact":
            results = {key: _uninspected(result) for key, result in record.results.items()}
            return record.model_copy(update={"results": results})
        self._warn_of_large_clusters()
        saves_cases = self._saves_cases(record)
        shown = {
            key: {name: _shown(table, saves_cases) for name, table in (result.tables | result.stand_ins).items()}
            for key, result in record.results.items()
        }
        cells = (cell for key, result in record.results.items() for cell in _cells(result, shown[key], shapes[key]))
        own_names = {*record.task.classes, record.task.target, *self._tables[0].names, MISSING, RARE, TEXT}
        inspector = Inspector(self._tables, cells, own_names)
        results = {
            key: self._protected(result, shown[key], shapes[key], inspector) for key, result in record.results.items()
        }
        return record.model_copy(update={"results": results, "aliases": self._aliases(dummies)})

    def _saves_cases(self, record: Record) -> bool:
        """Whether the lines about cases may be saved. It warns where cases that were named are left out."""
        if self.is_for_one_person:
            return True
        cases = record.results.get("cases")
        if cases and "list" in cases.tables and cases.tables["list"]["row"].notna().any():
            log.warning("warning: named cases are saved only under `privacy: exact`. For one, use `reportgen explain`.")
            return False
        return self.level == "bands"

    def _protected(self, result: Result, shown: dict[str, pd.DataFrame], shape: Shape, inspector: Inspector) -> Result:
        stand_ins = {}
        withheld = {}
        for name, table in shown.items():
            saved = self._saved_lines(table, shape.tables.get(name, {}), inspector)
            if saved is not result.tables.get(name):
                stand_ins[name] = saved
            if len(saved) < len(table):
                withheld[name] = len(table) - len(saved)
        changes = {
            "facts": inspector.values(result.facts, shape.facts),
            "findings": [_protected(finding, shape, inspector) for finding in result.findings],
            "stand_ins": stand_ins,
            "withheld": withheld,
        }
        return result.model_copy(update=changes)

    def _saved_lines(self, table: pd.DataFrame, declared: Fields, inspector: Inspector) -> pd.DataFrame:
        """The lines of a table that the privacy level lets be saved."""
        if self.is_for_one_person and "case" in table:
            return table
        kinds = {holds(name, declared) for name in table}
        if self.level == "aggregate" and "curve" in kinds:
            return table.iloc[:0]
        for name in table:
            if name == "row" or holds(name, declared) == "row":
                table = _lines(table, table[name].isna())
        return inspector.table(table, declared)

    def _warn_of_large_clusters(self) -> None:
        test = self.datasets[0][0]
        if test.ids is None and test.people is not None and len(test) >= SITE_ROWS * (test.people.max() + 1):
            log.warning(
                "warning: for privacy, each of the %d clusters counts as one person. If they are sites or periods, "
                "name a column of people or rows in data.id, and fewer groups will be pooled.",
                test.people.max() + 1,
            )


def _shown(table: pd.DataFrame, saves_cases: bool) -> pd.DataFrame:
    """The lines of a table that a page could show. That the others are left out needs no note in each section."""
    if "shown" in table:
        table = _lines(table, table["shown"].astype(bool))
    if "case" in table and not saves_cases:
        table = _lines(table, table["case"].isna())
    return table


def _lines(table: pd.DataFrame, kept: pd.Series) -> pd.DataFrame:
    return table if kept.all() else table[kept]


def _cells(result: Result, tables: dict[str, pd.DataFrame], shape: Shape) -> Iterator[Any]:
    """Every text and number in a result that the inspector will be asked about."""
    yield from inspected_cells(result.facts, shape.facts)
    for name, table in tables.items():
        yield from inspected_cells(dict(table.items()), shape.tables.get(name, {}))
    for finding in result.findings:
        yield from inspected_cells(finding.values, shape.findings.get(finding.code, {}))
        yield from inspected_cells(_subjects(finding), _SUBJECTS)


def _uninspected(result: Result) -> Result:
    """The result less what its findings held only for the inspector, so that they equal those that are read back."""
    findings = [finding.model_copy(update={"subject_parts": []}) for finding in result.findings]
    return result.model_copy(update={"findings": findings})


def _subjects(finding: Finding) -> dict[str, list[list[str]]]:
    return {"subjects": [list(parts) for parts in finding.subject_parts]}


def _protected(finding: Finding, shape: Shape, inspector: Inspector) -> Finding:
    """The finding with no person's own value among its values or its subjects."""
    values = inspector.values(finding.values, shape.findings.get(finding.code, {}))
    subjects = inspector.values(_subjects(finding), _SUBJECTS)["subjects"]
    names = [subject_name(parts) for parts in subjects]
    return finding.model_copy(update={"values": values, "subjects": names, "subject_parts": []})
