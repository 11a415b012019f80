import pytest

from tests.browser import pdf_text
from tests.programs import require_pango
from tests.render import samples

FRONT_ONLY = '{% extends "model_card.html.j2" %}{% block chapters %}{% endblock %}{% block appendices %}{% endblock %}'


@pytest.mark.parametrize(("paper", "gates", "has_bars"), [("a4", 1, True), ("letter", 5, False)])
def test_a_crowded_page_one_gives_up_its_bars_and_does_not_spill(tmp_path, paper, gates, has_bars):
    require_pango()
    report = samples.report("binary")
    (failed,) = report.unmet_gates
    named = failed.model_copy(update={"rule": failed.rule | {"name": "The floor agreed with the committee " * 3}})
    changes = {
        "title": "Consumer credit default model for the national retail lending programme, second refresh",
        "gates": [named] * gates,
        "card": {"intended_use": "Ranks applications for manual review. " * 7 + "Nothing else."},
        "results": {name: report.results[name] for name in ("performance", "permutation_importance")},
    }
    (tmp_path / "front.html.j2").write_text(FRONT_ONLY)
    pdf, _ = report.model_copy(update=changes).save(
        tmp_path / "out", "pdf", template=tmp_path / "front.html.j2", paper=paper
    )
    first = " ".join(pdf_text(pdf, "-l", "1").split())
    assert "Nothing else." in first
    assert "What drives the predictions?" in first
    assert ("when shuffled" in first) == has_bars
