"""What an analysis declares of its result: each fact, column and finding's value, with its meaning."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from reportgen.privacy.policy import Holds


class Column(NamedTuple):
    meaning: str
    holds: Holds | None = None
    """What the privacy policy must look after; None for a statistic or a name."""


Fields = dict[str, Column]

COMMON: Fields = {
    "row": Column("The row's position in the test data, from 0.", "row"),
    "rows": Column("The number of rows that the line is about.", "count"),
    "shown": Column("Whether a page shows the line, and so whether it is saved."),
    "feature": Column("A feature."),
    "other_feature": Column("The second feature."),
    "kind": Column("What the feature is: number, date, category or text."),
    "band": Column("A range of values, or a category."),
    "output": Column("A class, or the target's name."),
    "label": Column("A class."),
    "column": Column("A column that groups are compared by."),
    "group": Column("One of the column's groups."),
    "metric": Column("A metric's name."),
    "value": Column("The metric's value."),
    "low": Column("The lower end of the 95% interval."),
    "high": Column("The upper end of the 95% interval."),
    "p_value": Column("The chance of so large a difference if there were none."),
    "scale": Column("The scale on which the model adds up."),
    "least": Column("The lower end of the range that is saved in place of the number."),
    "most": Column("Its upper end."),
}
"""Names that mean the same in every analysis."""


def fields(common: str = "", /, **own: str | Column) -> Fields:
    """Declared names: some of `COMMON`, parted by spaces, and others each with its meaning."""
    described = {name: Column(given) if isinstance(given, str) else given for name, given in own.items()}
    return {name: COMMON[name] for name in common.split()} | described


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
