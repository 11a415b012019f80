"""What an analysis declares of its result: each fact, column and finding's value, with its meaning."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Holds = Literal["anything", "statistic", "name", "count", "row", "id", "curve"]
"""What the privacy policy is to take a column for.

- anything: its texts and numbers are searched for people's records;
- statistic: it is about enough people, or about the model, and is saved as it is;
- name: its texts are searched, and its numbers are statistics, such as a grid's;
- count: a line on too few rows is withheld;
- row, id, curve: a row's position, its id, or which person's unlinked curve a line is part of.
"""


class Column(NamedTuple):
    meaning: str
    holds: Holds = "anything"


Fields = dict[str, Column]

COMMON = {
    "case": "The case's number, from 1; empty for a row that is no case.",
    "row": "The row's position in the test data, from 0; empty for a blend.",
    "rows": "The number of rows that the line is about.",
    "shown": "Whether a page shows the line. Others are saved only under `exact`.",
    "feature": "A feature.",
    "other_feature": "The second feature.",
    "kind": "What the feature is: number, date, category or text.",
    "band": "A range of values, or a category.",
    "output": "A class, or the target's name.",
    "label": "A class.",
    "column": "A column that groups are compared by.",
    "group": "One of the column's groups.",
    "metric": "A metric's name.",
    "value": "The metric's value.",
    "low": "The lower end of the 95% interval.",
    "high": "The upper end of the 95% interval.",
    "p_value": "The chance of so large a difference if there were none.",
    "scale": "The scale on which the model adds up.",
}
"""Names that mean the same in every analysis."""


def fields(common: str = "", /, **own: str | Column) -> Fields:
    """Declared names: some of `COMMON`, parted by spaces, and others each with its meaning. All are inspected."""
    return _declared(common, own, "anything", {"rows": "count"})


def statistics(common: str = "", /, **own: str | Column) -> Fields:
    """The same for statistics, which are saved as they are. A `band` or a `group` is still searched for rare names."""
    return _declared(common, own, "statistic", {"band": "name", "group": "name"})


def categories(**own: str) -> Fields:
    """The same for columns of categories, groups or values of a grid."""
    return _declared("", own, "name", {})


def _declared(common: str, own: Mapping[str, str | Column], usual: Holds, special: Mapping[str, Holds]) -> Fields:
    meanings = {name: COMMON[name] for name in common.split()} | dict(own)
    declared = {}
    for name, given in meanings.items():
        if isinstance(given, Column):
            declared[name] = given
        else:
            declared[name] = Column(given, special.get(name, usual))
    return declared


@dataclass(frozen=True)
class Shape:
    facts: Fields = field(default_factory=dict)
    tables: Mapping[str, Fields] = field(default_factory=dict)
    findings: Mapping[str, Fields] = field(default_factory=dict)
    """By code."""

    def undeclared(self, facts: Mapping[str, Any], tables: Mapping[str, Any], findings: Mapping[str, Any]) -> list[str]:
        """The names in a result that are not declared."""

        def names() -> Iterator[str]:
            yield from (name for name in facts if name not in self.facts)
            for table, columns in tables.items():
                yield from (f"{table}.{name}" for name in columns if name not in self.tables.get(table, ()))
            for code, found in findings.items():
                for values in [found] if isinstance(found, dict) else found:
                    yield from (f"{code}.{name}" for name in values if name not in self.findings.get(code, ()))

        return list(dict.fromkeys(names()))

    def json_schema(self) -> dict[str, Any]:
        """The parts of a saved result's JSON Schema that are particular to the analysis."""

        def described(names: Fields) -> dict[str, Any]:
            return {"properties": {name: {"description": column.meaning} for name, column in names.items()}}

        findings = [
            {"if": {"properties": {"code": {"const": code}}}, "then": {"properties": {"values": described(values)}}}
            for code, values in self.findings.items()
        ]
        tables = {"properties": {name: described(columns) for name, columns in self.tables.items()}}
        parts = {"facts": described(self.facts), "tables": tables, "findings": {"items": {"allOf": findings or [{}]}}}
        return {"properties": parts}


def only(declared: Fields, names: str) -> Fields:
    """Some of a table's columns, as a finding's values."""
    return {name: declared[name] for name in names.split()}
