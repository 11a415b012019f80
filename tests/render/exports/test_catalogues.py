import json

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt

import reportgen
from reportgen.results.card_fields import PROMPTS
from tests.render.samples import KINDS, report, troubled


def records():
    written = report("binary").model_copy(update={"card": dict.fromkeys(PROMPTS, "MIT"), "title": "a: b\n---\nc"})
    return [*map(report, KINDS), written, troubled(), troubled().model_copy(update={"results": {}, "model": None})]


def defined_metrics(record):
    return list(record.table("performance.metrics")["value"].dropna()) if "performance" in record.results else []


def test_huggingface_hub_loads_the_card_with_the_reports_metrics(tmp_path):
    for record in records():
        card = ModelCard.load(record.save(tmp_path, "huggingface")[0])
        results = card.data.eval_results or []
        assert [one.metric_value for one in results] == pytest.approx(defined_metrics(record), rel=1e-5)
        assert not any(one.verified for one in results)
        assert card.data.pipeline_tag.endswith("regression") == (record.task.kind == "regression")
        assert card.data.license == ("mit" if record.card else None)
        assert ("This report is incomplete." in card.text) == bool(record.errored)


def test_the_authors_markdown_is_kept_and_their_html_stays_text(tmp_path):
    card = {"intended_use": "- a\n    - **b**\n\nc", "caveats": "<img src=x> ![y](z)\n\n```\nopen\n\nfence"}
    text = ModelCard.load(report("binary").model_copy(update={"card": card}).save(tmp_path, "huggingface")[0]).text
    page = MarkdownIt().render(text)
    assert card["intended_use"] in text
    assert "<img" not in page
    assert "<h2>Evaluation</h2>" in page


def test_someone_elses_readme_is_not_replaced(tmp_path):
    (tmp_path / "README.md").write_text("Mine")
    with pytest.raises(reportgen.InputError, match="is not reportgen's own"):
        report("binary").save(tmp_path, "huggingface")
    assert (tmp_path / "README.md").read_text() == "Mine"


def test_the_bill_of_materials_passes_the_strict_validator_with_the_reports_metrics(tmp_path):
    validator = JsonStrictValidator(SchemaVersion.V1_6)
    for record in records():
        text = record.save(tmp_path, "cyclonedx")[0].read_text()
        assert validator.validate_str(text) is None
        model, *data = json.loads(text)["components"]
        metrics = model["modelCard"].get("quantitativeAnalysis", {}).get("performanceMetrics", [])
        overall = [float(one["value"]) for one in metrics if "slice" not in one]
        assert overall == pytest.approx(defined_metrics(record), rel=1e-5)
        assert any(one.get("slice") == "job: fixed" for one in metrics) == ("slices" in record.results)
        references = [one["ref"] for one in model["modelCard"]["modelParameters"]["datasets"]]
        assert references == [one["data"][0]["bom-ref"] for one in data]
        assert {"name": "reportgen:status", "value": record.status} in model["properties"]
