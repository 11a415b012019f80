"""A CycloneDX 1.6 bill of materials: the model with its card, and the data that it was tested on."""

import json
from hashlib import sha256
from typing import Any
from uuid import NAMESPACE_OID, uuid5

from reportgen.outputs.plain_values import Measure, gate_checks, measures, phrase
from reportgen.render.blocks.reader import text_of
from reportgen.render.document import Document
from reportgen.results.subject import DataInfo

FILES = ["bom.cdx.json"]
_DESCRIBED_BY = {"train": "training_data", "test": "evaluation_data"}


def write(document: Document) -> dict[str, bytes]:
    record = document.record
    tool = {"type": "application", "name": "reportgen", "version": record.versions.get("reportgen")}
    data = [_data(role, info, record.card.get(_DESCRIBED_BY.get(role, ""))) for role, info in record.data.items()]
    bom = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": uuid5(NAMESPACE_OID, sha256(document.json.encode()).hexdigest()).urn,
        "version": 1,
        "metadata": {"timestamp": record.created.isoformat(), "tools": {"components": [tool]}},
        "components": [_model(document), *data],
    }
    return {"bom.cdx.json": json.dumps(_without_blanks(bom), indent=2, ensure_ascii=False).encode() + b"\n"}


def _model(document: Document) -> dict[str, Any]:
    record = document.record
    card = record.card
    model = record.model
    task = record.task
    findings = [
        phrase(document, "severity", finding.severity) + ": " + text_of(finding.sentence)
        for finding in document.findings
    ]
    properties: list[tuple[str, Any]] = [
        ("status", record.status),
        ("target", task.target),
        ("library", model and model.library),
    ]
    if task.kind == "binary":
        properties += [("positive-class", task.outputs[0]), ("threshold", task.threshold)]
    properties += [(f"gate:{check.status}", check.name) for check in gate_checks(document)]
    properties += [(f"analysis:{result.status}", name) for name, result in record.results.items()]
    return {
        "type": "machine-learning-model",
        "bom-ref": "model",
        "name": phrase(document, "title"),
        "version": card.get("version", "")[:1024],
        "description": card.get("description"),
        "supplier": {"name": card.get("provider") or card.get("owner")},
        "licenses": [{"license": {"name": card.get("license")}}],
        "hashes": _hashes(model.sha256 if model else None),
        "modelCard": {
            "modelParameters": {
                "approach": {"type": "supervised"},
                "task": "regression" if task.kind == "regression" else "classification",
                "architectureFamily": model and phrase(document, "model_kind"),
                "modelArchitecture": model and model.name,
                "datasets": [{"ref": f"data-{role}"} for role in record.data],
                "inputs": [{"format": "tabular"}],
                "outputs": [{"format": "number" if task.unit == "target" else task.unit}],
            },
            "quantitativeAnalysis": {"performanceMetrics": [_metric(measure) for measure in measures(document)]},
            "considerations": {
                "users": [card.get("intended_users")],
                "useCases": [card.get("intended_use")],
                "technicalLimitations": [_labelled(document, "out_of_scope"), card.get("caveats"), *findings],
                "performanceTradeoffs": [card.get("metrics")],
                "ethicalConsiderations": [{"name": card.get("ethical_considerations")}],
            },
        },
        "properties": [
            {"name": f"reportgen:{name}", "value": str(value)} for name, value in properties if value not in (None, "")
        ],
    }


def _labelled(document: Document, field: str) -> str | None:
    """For text that would mislead without its heading."""
    text = document.record.card.get(field)
    return text and f"{phrase(document, 'card_field', field)}:\n{text}"


def _metric(measure: Measure) -> dict[str, Any]:
    value, low, high = (
        None if number is None else f"{number:.6g}" for number in (measure.value, measure.low, measure.high)
    )
    interval = {"lowerBound": low, "upperBound": high}
    return {"type": measure.key, "value": value, "slice": measure.group, "confidenceInterval": interval}


def _data(role: str, info: DataInfo, description: str | None) -> dict[str, Any]:
    return {
        "type": "data",
        "bom-ref": f"{role}-file",
        "name": info.file or f"{role} data",
        "hashes": _hashes(info.sha256),
        "data": [{"bom-ref": f"data-{role}", "type": "dataset", "name": role, "description": description}],
        "properties": [{"name": "reportgen:rows", "value": str(info.rows)}],
    }


def _hashes(digest: str | None) -> list[dict[str, str]]:
    return [{"alg": "SHA-256", "content": digest}] if digest else []


def _without_blanks(value: Any) -> Any:
    """The schema allows no null, and an empty entry would say that something was given."""
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := _without_blanks(item))}
    if isinstance(value, list):
        return [kept for item in value if (kept := _without_blanks(item))]
    return value
