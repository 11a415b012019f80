"""The findings and settings that differ between two reports."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd

from reportgen.results.record import Record


def finding_changes(old: Record, new: Record) -> pd.DataFrame:
    """A finding is "gone" only if its analysis ran again, and "new" only if its analysis ran before."""
    lines = []
    for side, other, changed, unknown in (new, old, "new", "first_checked"), (old, new, "gone", "unchecked"):
        raised = {finding.name for result in other.results.values() for finding in result.findings}
        ran = {name for name, result in other.results.items() if result.status == "done"}
        lines += [
            (finding.analysis, finding.code, finding.severity, changed if finding.analysis in ran else unknown)
            for finding in side.findings
            if finding.name not in raised and finding.analysis != "baseline"
        ]
    return pd.DataFrame(lines, columns=["analysis", "code", "severity", "change"])


def setting_changes(old: Record, new: Record) -> pd.DataFrame:
    return pd.DataFrame(_differing(_settings(old), _settings(new), ()), columns=["setting", "old", "new"], dtype=object)


def _settings(record: Record) -> dict[str, Any]:
    """Less those about the report's look, and about what it was itself compared with."""
    settings: dict[str, Any] = {
        name: value for name, value in record.config.items() if name not in ("output", "baseline")
    }
    model = record.model.model_dump(include={"name", "steps", "parameters"}) if record.model else {}
    return settings | {
        "model": settings.get("model", {}) | model,
        "suite": settings.get("suite", {}) | {"baseline": None},
        "inputs": dict.fromkeys(record.features, True),
        "gates": dict.fromkeys((_text(gate.rule) for gate in record.gates), True),
        "versions": record.versions,
    }


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _differing(old: Any, new: Any, path: tuple[str, ...]) -> Iterator[tuple[str, str | None, str | None]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name in new | old:
            yield from _differing(old.get(name), new.get(name), (*path, name))
    elif old != new:
        yield ".".join(path), _text(old), _text(new)
