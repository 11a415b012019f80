import pytest
from lxml import html

from reportgen.render.templating.fitting import is_tall
from tests.browser import pdf_text
from tests.programs import require_pango
from tests.render import samples

FRONT_ONLY = '{% extends "model_card.html.j2" %}{% block chapters %}{% endblock %}{% block appendices %}{% endblock %}'


@pytest.mark.parametrize(("paper", "gates"), [("a4", 1), ("letter", 5)])
def test_a_crowded_page_one_keeps_its_bars_and_does_not_spill(tmp_path, paper, gates):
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
        tmp_path / "out", "pdf", template=tmp_path / "front.html.j2", paper=paper, footer="Confidential"
    )
    first = " ".join(pdf_text(pdf, "-l", "1").split())
    assert "Nothing else." in first
    assert "What drives the predictions?" in first
    assert "when shuffled" in first
    assert first.count("second refresh") == 1, "the footer cuts the title to one line"


@pytest.mark.parametrize("kind", samples.KINDS)
def test_no_chart_of_a_usual_card_may_be_split_over_two_pages(kind):
    page = html.fromstring(samples.html(samples.report(kind)))
    assert len(page.xpath("//figure[.//img]")) > 4
    assert page.xpath("//figure[@class='long'][.//img]") == []


def test_a_table_of_more_than_half_a_page_may_go_on_over_it():
    assert [is_tall("<tr><td>1</td></tr>" * rows) for rows in (14, 25)] == [False, True]
