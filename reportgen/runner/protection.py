"""Putting what an analysis found through the privacy policy."""

from dataclasses import replace
from typing import Any

from reportgen.privacy.policy import Holds, Policy
from reportgen.results.shapes import Fields, Shape
from reportgen.results.tables import plain
from reportgen.study import Evidence


def _holds(declared: Fields | None) -> dict[str, Holds | None]:
    return {name: column.holds for name, column in (declared or {}).items()}


def protected(evidence: Evidence, shape: Shape, policy: Policy) -> Evidence:
    """The evidence with safe facts and findings, and a stand-in for each table that may not be saved as it is."""

    def safe(values: Any, declared: Fields | None) -> dict[str, Any]:
        return policy.values({str(name): plain(value) for name, value in dict(values).items()}, _holds(declared))

    tables = {
        name: policy.table(table, _holds(shape.tables.get(name)))
        for name, table in (evidence.tables | evidence.stand_ins).items()
    }
    findings = {
        code: [safe(values, shape.findings.get(code)) for values in (found if isinstance(found, list) else [found])]
        for code, found in evidence.findings.items()
    }
    stand_ins = {name: table for name, table in tables.items() if table is not evidence.tables.get(name)}
    return replace(evidence, facts=safe(evidence.facts, shape.facts), findings=findings, stand_ins=stand_ins)
