import re

import pptx
import pytest
from pptx.enum.shapes import MSO_SHAPE_TYPE
from pypdf import PdfReader

import reportgen
from reportgen.render.blocks.kinds import Group, Heading, Paragraph, walk
from reportgen.render.blocks.reader import read
from reportgen.render.templating.translation import closed_up
from tests.browser import pdf_text
from tests.render.exports.house import PERSON, converted, inks, parts, rewritten, slides_house
from tests.render.samples import html, report

ODD = "=1+1 <a:fld/> &amp; " + "a long title " * 8


def plans():
    card = {"decisions": "[site](https://example.org)", "intended_use": "- a\n- b"}
    return {"en": report("binary").model_copy(update={"title": ODD, "card": card}), "zh": report("binary", True)}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """In English with the default look, and in Chinese with a house's."""
    folder, made = tmp_path_factory.mktemp("slides"), {}
    for language, record in plans().items():
        house = slides_house(folder / "house.potx") if language == "zh" else None
        path = record.save(folder / language, "pptx", template="review", language=language, reference=house)[0]
        made[language] = path.rename(folder / f"{language}.pptx")
    return made


def pairs(files, language):
    """Each slide of the page, with the slide that was made of it."""
    page = walk(read(closed_up(html(plans()[language], "review", language=language))))
    made = list(pptx.Presentation(files[language]).slides)
    shown = [one for one in page if isinstance(one, Group) and "slide" in one.roles]
    return list(zip(shown, made[1:-1] if language == "zh" else made, strict=True))


def letters(text):
    return "".join(text.split())


def words(slide):
    return letters("".join(slide.element.xpath(".//a:t/text()")))


def beyond_the_edge(deck, first=0):
    shapes = (shape for slide in list(deck.slides)[first:] for shape in slide.shapes)
    width, height = deck.slide_width, deck.slide_height
    return [
        one.name for one in shapes if not (0 <= one.left <= width - one.width and 0 <= one.top <= height - one.height)
    ]


@pytest.mark.parametrize("language", ["en", "zh"])
def test_each_slide_has_its_title_in_a_placeholder_all_its_text_and_notes(files, language):
    for shown, made in pairs(files, language):
        assert made.shapes.title.text == next(one.text for one in shown.blocks if isinstance(one, Heading))
        runs = (run for one in walk([shown]) if isinstance(one, Paragraph) for run in one.runs)
        assert all(letters(run.text) in words(made) for run in runs if "figure-word" not in run.roles)
        assert all(one.text for one in made.placeholders)
        assert all(made.element.xpath(".//p:pic/p:nvPicPr/p:cNvPr/@descr"))
        assert made.notes_slide.notes_text_frame.text
    assert not beyond_the_edge(pptx.Presentation(files[language]))


def test_bars_are_shapes_in_proportion_beside_a_real_table(files):
    made = next(made for _, made in pairs(files, "en") if "matters most" in made.shapes.title.text)
    scores = plans()["en"].table("permutation_importance.scores")
    bars = [shape.width for shape in made.shapes if shape.element.xpath("p:spPr//a:srgbClr[@val='3573B3']")]
    assert bars[1] / bars[0] == pytest.approx(scores["share"][1] / scores["share"][0], abs=0.01)
    (table,) = (shape.table for shape in made.shapes if shape.has_table)
    assert [row.cells[0].text.split()[-1] for row in list(table.rows)[1:]] == list(scores["feature"])


def test_the_notes_hold_evidence_that_the_slides_leave_out_and_no_other_case(files):
    notes = " ".join(made.notes_slide.notes_text_frame.text for _, made in pairs(files, "en"))
    values = plans()["en"].table("performance.metrics")["value"].dropna()[:8]
    assert all(f"{value:.3f}" in notes or f"{value:.1%}" in notes for value in values)
    assert not re.search(r"Case \d|Row \d", notes)


def test_no_link_or_field_comes_from_a_users_text(files):
    content = b"".join(part for name, part in parts(files["en"]).items() if name.startswith("ppt/slides/"))
    assert b"hlinkClick" not in content and b"External" not in content
    assert set(re.findall(rb'<a:fld [^>]*type="(\w+)"', content)) == {b"slidenum"}


def test_a_house_template_gives_its_size_and_its_own_slides_and_names_no_one(files):
    deck = pptx.Presentation(files["zh"])
    titles = [slide.shapes.title.text for slide in deck.slides]
    assert (titles[0], titles[-1], deck.slide_width / deck.slide_height) == (
        f"Committee pack: {titles[1]}",
        "Questions",
        4 / 3,
    )
    assert not [name for name, part in parts(files["zh"]).items() if PERSON.encode() in part or b"{{report}}" in part]


@pytest.mark.slow
def test_libreoffice_shows_every_slide_with_its_title_and_charts_and_nothing_at_the_edge(files, tmp_path):
    for path, pdf in zip(files.values(), converted(list(files.values()), tmp_path), strict=True):
        slides = pptx.Presentation(path).slides
        assert len(PdfReader(pdf).pages) == len(slides)
        assert all(letters(slide.shapes.title.text) in letters(pdf_text(pdf)) for slide in slides)
        for slide, ink in zip(slides, inks(pdf), strict=True):
            assert ink[40:-40].any() and not ink[40:, -8:].any() and not ink[-4:, 24:].any()
            for one in (shape for shape in slide.shapes if shape.shape_type == MSO_SHAPE_TYPE.PICTURE):
                left, top, width, height = (int(side.pt) for side in (one.left, one.top, one.width, one.height))
                assert ink[top : top + height, left : left + width].mean() > 0.01


def test_coloured_words_are_paler_on_dark_slides_only(files, tmp_path):
    house = rewritten(slides_house(tmp_path / "h.pptx"), lambda _, part: part.replace(b'tx1="dk1"', b'tx1="lt1"'))
    dark = report("binary").save(tmp_path / "out", "pptx", reference=house)[0]
    for path, is_paler in (dark, True), (files["zh"], False):
        failed = "//a:tc//a:rPr//a:srgbClr[@val='B3261E']"
        colours = [one for slide in pptx.Presentation(path).slides for one in slide.element.xpath(failed)]
        assert {len(one) > 0 for one in colours} == {is_paler}


def test_what_does_not_fit_goes_on_to_more_slides_even_in_a_template_without_placeholders(tmp_path):
    def bare(name, part):
        return re.sub(rb"<p:ph [^>]*/>", b"", part) if "slideLayouts/slide" in name else part

    (tmp_path / "deck.html.j2").write_text(
        '{% extends "base.html.j2" %}{% block body %}<section class="slide"><h2>Long</h2>'
        '<aside class="notes">Mine</aside>'
        "<table>{% for n in range(70) %}<tr><td>r{{ n }}.</td></tr>{% endfor %}</table>"
        "<p>{{ 'word ' * 2000 }}</p></section>{% endblock %}"
    )
    house = rewritten(slides_house(tmp_path / "house.pptx", mark=None), bare)
    deck = pptx.Presentation(
        report("binary").save(tmp_path / "out", "pptx", template=tmp_path / "deck.html.j2", reference=house)[0]
    )
    ours = list(deck.slides)[3:]
    text = "".join(map(words, ours))
    assert (re.findall(r"r(\d+)\.", text), text.count("word")) == ([str(n) for n in range(70)], 2000)
    assert {(slide.shapes.title.text, slide.notes_slide.notes_text_frame.text) for slide in ours} == {("Long", "Mine")}
    assert not beyond_the_edge(deck, first=3)


def test_a_title_stays_above_the_content_where_the_only_layout_is_a_covers(tmp_path):
    house = pptx.Presentation()
    for layout in list(house.slide_layouts)[1:]:
        house.slide_layouts.remove(layout)
    house.save(path := tmp_path / "house.pptx")
    for slide in list(pptx.Presentation(report("binary").save(tmp_path / "out", "pptx", reference=path)[0]).slides)[1:]:
        title = slide.shapes.title
        assert all(one.top >= title.top + title.height for one in slide.shapes if one != title)


def test_a_word_file_in_place_of_a_slide_template_is_refused(tmp_path):
    path = report("regression").save(tmp_path, "docx", template="summary")[0].rename(tmp_path / "house.pptx")
    with pytest.raises(reportgen.InputError, match=r"output\.reference: .* is damaged"):
        report("regression").save(tmp_path / "out", "pptx", reference=path)
