"""Binding a meeting's decision to the results that the meeting saw."""

import json
from hashlib import sha256

from reportgen.errors import InputError
from reportgen.results.record import Record


def results_hash(record: Record) -> str:
    """The SHA-256 of a saved report's model, data, results and gates, as the run left them.

    Its words, its register and its date are left out, as are its single cases, of which a PDF holds fewer.
    """
    content = record.model_dump(mode="json", include={"task", "model", "data", "results"}, exclude_defaults=True)
    for result in content["results"].values():
        result["tables"] = {name: table for name, table in result.get("tables", {}).items() if "row" not in table}
    content["gates"] = [
        [gate.rule, gate.details.get("at_run", {"status": gate.status, "value": gate.value})] for gate in record.gates
    ]
    return sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def check_decision(record: Record) -> None:
    """Refuse a report whose decision was taken on other results."""
    if not record.decision:
        return
    found = results_hash(record)
    if record.decision.results != found:
        raise InputError(
            f"the decision was taken on other results ({record.decision.results[:12]}…) than this report's "
            f"({found[:12]}…). Give the report that the meeting saw, or decide again in this one's deck.",
            key="results",
        )
