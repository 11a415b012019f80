import re

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import reportgen
from reportgen.render.document import Document
from reportgen.render.settings import DOCUMENTS, Output
from reportgen.render.templating.fitting import clipped, first_sentence, length
from reportgen.render.templating.text import plain_text
from reportgen.results.card_fields import PROMPTS, needed_by
from tests.browser import opened, pdf_text
from tests.loans import fitted, loans
from tests.programs import require_pango
from tests.render.samples import KINDS, html, report, troubled

FORMAL = "eu_annex_iv", "validation"
WORDY = {
    "title": "A title that goes on and on " * 4,
    "card": dict.fromkeys(PROMPTS, "Many words stand here. " * 60) | {"owner": "Risk", "out_of_scope": "- No\n" * 9},
}


def body(page):
    return plain_text(page.partition("<body>")[2])


def line(page, start):
    """The text of the table's line that starts so."""
    return next(text for row in re.findall("<tr>.*?</tr>", page, re.S) if (text := plain_text(row)).startswith(start))


@pytest.mark.slow
@pytest.mark.parametrize("template", FORMAL)
@pytest.mark.parametrize("kind", [*KINDS, "troubled"])
def test_a_formal_document_places_every_analysis_once_and_every_link_leads_somewhere(template, kind):
    record = troubled() if kind == "troubled" else report(kind)
    page = html(record, template)
    anchors = re.findall(' id="([^"]*)"', page)
    assert len(anchors) == len(set(anchors))
    # One that is part of another's section has no heading, and a browser can open it there.
    folded = re.findall(r"explore/folded\.html\.j2 (\S+)", page)
    assert set(record.results) <= {*anchors, *folded}
    assert set(re.findall('href="#([^"]*)"', page)) <= set(anchors)


@pytest.mark.parametrize("template", DOCUMENTS[1:])
def test_the_fields_that_init_asks_for_are_the_ones_that_the_document_prints(template):
    card = {field: f"text-of-{field}." for field in needed_by(template)}
    text = body(html(report("binary").model_copy(update={"card": card}), template))
    assert [field for field, written in card.items() if written not in text] == []
    assert "Not provided" not in text
    assert "further information" not in text


def test_annex_iv_has_its_clauses_in_order_with_evidence_under_each():
    numbers = re.findall(r'<h[234] id="([^"]*)"><span class="number">([^<]*)', html(report("binary"), "eu_annex_iv"))
    clauses = [f"{point}({letter})" for point in "12" for letter in "abcdefgh"] + list("3456789")
    assert [number for anchor, number in numbers if anchor.startswith("clause-")] == clauses
    under = {anchor: number.rpartition(".")[0] for anchor, number in numbers}
    assert [under[name] for name in ("shap", "data", "performance", "slices", "drift")] == [
        "2(b)",
        "2(d)",
        "2(g)",
        "3",
        "9",
    ]


def test_the_coverage_table_tells_written_partial_missing_errored_skipped_and_not_run_apart():
    page = html(troubled().model_copy(update={"card": {"hardware": "A server.", "version": "2"}}), "eu_annex_iv")
    assert "Provided" in line(page, "1(e)")
    assert "In part" in line(page, "1(a)")
    assert "Missing" in line(page, "1(b)")
    assert "1 errored" in line(page, "2(b)")
    assert "1 skipped" in line(page, "2(g)")
    assert "Not run: the comparison of groups of people (slices)" in line(page, "3")
    assert "for 1 of 23 clauses, in part for 1, and missing for 21" in body(page)


def test_the_findings_log_holds_errors_then_gates_then_every_finding():
    record = troubled()
    page = html(record, "validation")
    assert "Errored" in line(page, "A1")
    assert "Failed" in line(page, "G1")
    assert len(re.findall(r">F\d+<", page)) == len(record.findings)


def test_monitoring_without_recent_data_does_not_look_sound():
    assert "No recent data" in body(html(report("regression"), "validation"))
    assert "No recent data" not in body(html(report("binary"), "validation"))


@pytest.mark.parametrize("template", FORMAL)
def test_history_and_signers_are_printed_and_no_signature_is_filled_in(template):
    X, y = loans(120)
    card = {
        "history": [{"version": "1.10", "date": "2026-03-02", "change": "Dropped a | b <now>"}],
        "sign_off": [{"role": "Chair", "date": "2026-04-01"}],
    }
    page = html(reportgen.run(fitted(X, y), X, y, suite=["performance"], card=card), template)
    cells = re.sub(r"\s*(</?t[dh]\b[^>]*>)\s*", r"\1", page)
    assert '1.10</th><td class="short">2026-03-02</td><td class="who"></td><td>Dropped a | b &lt;now&gt;</td>' in cells
    assert 'Chair</th><td></td><td class="short">2026-04-01</td><td class="signature"></td>' in cells


@pytest.mark.parametrize("template", DOCUMENTS[1:])
def test_no_document_claims_compliance_or_hides_an_error(template):
    text = body(html(troubled(), template))
    assert "This report is incomplete." in text
    assert all("does not claim" in said for said in re.findall(r"[^.]*\bcompl(?:ies|iant|iance)", text))


@pytest.mark.parametrize("template", DOCUMENTS[1:])
def test_a_document_can_be_made_from_one_skipped_analysis(template):
    X, y = loans(120)
    scores = fitted(X, y).predict_proba(X)[:, 1]
    text = body(html(reportgen.run(None, X, y, predictions=scores, suite=["shap"]), template))
    assert "not an approval" in text
    assert "skipped" in text.lower()


@pytest.mark.parametrize("kind", KINDS)
def test_the_deck_has_about_ten_slides_titled_by_a_sentence_and_ends_on_decisions(kind):
    page = html(report(kind), "review")
    titles = [plain_text(title) for title in re.findall("<h2.*?</h2>", page, re.S)]
    assert 8 <= len(titles) + 1 <= 14
    assert all(title.endswith(".") for title in titles)
    assert "Decisions to take" in page.rpartition("<section")[2]


@pytest.mark.parametrize("kind", KINDS)
def test_the_groups_slide_draws_the_numbers_that_it_speaks_of(kind):
    def groups_slide(record):
        (slide,) = [slide for slide in html(record, "review").split("<section") if "every group" in slide]
        said, _, figure = slide.partition("<figure")
        return plain_text(said).partition("every group?")[2], plain_text(figure)

    said, figure = groups_slide(report(kind))
    assert "job itself moves" in said and re.search(r"(?:on average|move by) (\S+)", said)[1] in figure
    result = report(kind).results["slices"]
    others = [finding for finding in result.findings if finding.code != "group_is_input"]
    results = report(kind).results | {"slices": result.model_copy(update={"findings": others})}
    said, figure = groups_slide(report(kind).model_copy(update={"results": results}))
    numbers = re.search(r"(\S+) (?:of the \S+ .*?|for .*?), against (\S+)", said).groups()
    assert all(number in figure for number in numbers)


@pytest.mark.slow
def test_arrow_keys_turn_the_slides_and_nothing_overflows_one(tmp_path):
    path = report("binary").model_copy(update=WORDY).save(tmp_path, "html", template="review")[0]
    in_view = "[...document.querySelectorAll('.slide')].findIndex(s => s.getBoundingClientRect().bottom > 450)"
    overflowing = """[...document.querySelectorAll('.slide')].filter(slide => {
        const floor = slide.lastElementChild, parts = slide.querySelectorAll(':scope > :not(.source, :last-child)');
        return [...parts].some(part => part.getBoundingClientRect().bottom > floor.getBoundingClientRect().top)
    }).map(slide => slide.querySelector('.eyebrow').textContent)"""
    with opened(path) as (tab, _, complaints):
        seen = []
        for key in "ArrowRight", "ArrowRight", "ArrowLeft", "End", "Home":
            tab.keyboard.press(key)
            seen.append(tab.evaluate(in_view))
        assert seen == [1, 2, 1, tab.locator(".slide").count() - 1, 0]
        assert (tab.evaluate(overflowing), complaints) == ([], [])


def test_the_deck_prints_one_wide_page_for_each_slide(tmp_path):
    require_pango()
    record = report("multiclass")
    pages = PdfReader(record.save(tmp_path, "pdf", template="review")[0]).pages
    assert len(pages) == html(record, "review").count('<section class="slide')
    assert pages[0].mediabox.width / pages[0].mediabox.height == pytest.approx(16 / 9)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_summary_is_one_page_however_much_there_is_to_say(tmp_path, language):
    require_pango()
    record = troubled().model_copy(update=WORDY)
    path = record.save(tmp_path, "pdf", template="summary", paper="letter", language=language)[0]
    assert len(PdfReader(path).pages) == 1
    assert "0.99" in pdf_text(path)


def test_a_title_is_cut_between_sentences_and_not_inside_a_number_or_a_label():
    assert first_sentence("It is 0.5 for “St. Paul”. <b>Next</b> one.") == ("It is 0.5 for “St. Paul”.", "Next one.")
    assert first_sentence("It is 1 of 4. The rest.")[0] == "It is 1 of 4."
    assert first_sentence("最重要。 它们并列。") == ("最重要。", "它们并列。")
    assert clipped("one two three", 12) == "one two…"
    assert 19 <= length(clipped("字" * 30, 21)) <= 21
    assert len(clipped("W" * 99, 21)) < len(clipped("i" * 99, 21))


def test_charts_describe_themselves_with_numbers():
    page = Document(report("binary"), Output(template="validation")).render("validation.html.j2")
    texts = [alt for alt in re.findall('<img [^>]*alt="([^"]*)"', page) if not alt.startswith("Key to")]
    assert len(texts) > 5
    assert [alt for alt in texts if not re.search(r"\d", alt)] == []


@pytest.mark.parametrize("template", ["model_card", *FORMAL])
def test_a_finding_whose_line_is_not_printed_links_to_its_section_on_paper_and_to_the_line_on_a_screen(template):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 30))).add_prefix("x")
    slopes = np.arange(30.0)
    y = X @ slopes + rng.normal(size=300)
    report = reportgen.run(lambda rows: rows @ slopes, X, y, suite=["permutation_importance"])
    assert [finding.code for finding in report.findings] == ["unused_features"]
    document = Document(report, Output(template=template))
    for page, shows_the_line in (document.page, False), (document.screen, True):
        links = set(re.findall('href="#([^"]+)"', page.html))
        assert links <= set(re.findall(' id="([^"]+)"', page.html))
        assert ("shown-finding-1" in links) == shows_the_line


@pytest.mark.slow
@pytest.mark.parametrize("classes", [21, 45])
def test_every_section_is_drawn_for_many_classes_of_which_the_first_are_the_rarest(classes):
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(classes), 2 + np.arange(classes))
    X = pd.DataFrame({"a": y + rng.normal(size=len(y)), "b": rng.normal(size=len(y))})
    report = reportgen.run(LinearDiscriminantAnalysis().fit(X, y), X, y, groups=X["b"] > 0, effort=0.05)
    assert not report.errored
    for template in "model_card", "review":
        document = Document(report, Output(template=template))
        assert "of-class" in document.screen.html
        assert not document.failures
