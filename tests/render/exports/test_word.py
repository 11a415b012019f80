import io
import re
from collections import Counter

import docx
import pytest
from PIL import Image
from pypdf import PdfReader

import reportgen
from reportgen.outputs.office.word.elements import field, text_run, w
from reportgen.render.blocks.kinds import Figure, Heading, Paragraph, Picture, walk
from reportgen.render.blocks.reader import read
from reportgen.render.templating.translation import closed_up
from tests.browser import pdf_text
from tests.commands import exit_code
from tests.render.exports.house import PERSON, converted, inks, lines, parts, rewritten, word_house, xml
from tests.render.samples import html, report

ODD = '=1+1 { INCLUDETEXT "a" } {{title}} <w:br/> w:author="a" &amp;'
CARD = {"description": f"{ODD}\n\n[site](https://example.org) [gates](#gates)\n\n3. a\n    - b\n4. c\n\n|x|\n|-:|\n|1|"}


def small(**changes):
    whole = report("binary")
    return whole.model_copy(update={"results": {"performance": whole.results["performance"]}} | changes)


def plans():
    return {
        "model_card": (report("binary").model_copy(update={"card": CARD, "title": ODD}), "en"),
        "validation": (report("binary", True), "zh"),
        "eu_annex_iv": (small(), "en"),
        "summary": (report("regression"), "en"),
    }


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, made = tmp_path_factory.mktemp("word"), {}
    for name, (record, language) in plans().items():
        house = word_house(folder / "house.dotx") if name == "eu_annex_iv" else None
        settings = {"template": name, "language": language, "reference": house, "footer": "Confidential"}
        made[name] = record.save(folder / name, "docx", **settings)[0].rename(folder / f"{name}.docx")
    return made


@pytest.fixture(scope="module")
def pdfs(files, tmp_path_factory):
    return dict(zip(files, converted(list(files.values()), tmp_path_factory.mktemp("converted")), strict=True))


def blocks(name):
    record, language = plans()[name]
    main = re.sub("<nav.*?</nav>", "", closed_up(html(record, name, language=language)), flags=re.DOTALL)
    return list(walk(read(main)))


def contents(path):
    """Each entry's title and page."""
    return [one.text.split("\t") for one in docx.Document(path).paragraphs if one.style.name.startswith("toc")]


def letters(text):
    return "".join(text.split())


@pytest.mark.parametrize("name", ["model_card", "validation", "eu_annex_iv"])
def test_word_has_every_piece_of_the_pages_text_in_order(files, name):
    text, at = letters("".join(xml(files[name])("//w:t/text()"))), 0
    for run in (run for one in blocks(name) if isinstance(one, Paragraph) for run in one.runs):
        at = text.index("" if run.roles & {"page-number", "number"} else letters(run.text), at)


@pytest.mark.parametrize("name", ["model_card", "validation", "eu_annex_iv"])
def test_the_contents_list_the_headings_and_every_reference_has_its_target(files, name):
    paragraphs, find = docx.Document(files[name]).paragraphs, xml(files[name])
    headings = [one.text for one in blocks(name) if isinstance(one, Heading) and one.level > 1]
    written = [one.text for one in paragraphs if one.style.name.startswith("Heading")]
    assert written == [text if name == "eu_annex_iv" else re.sub(r"^([\d.]+|[A-Z]) ", "", text) for text in headings]
    assert [title for title, _ in contents(files[name])] == headings
    marks, codes = find("//w:bookmarkStart/@w:name"), [code.split() for code in find("//w:instrText/text()")]
    keys = find("//w:bookmarkStart/@w:id | //wp:docPr/@id")
    assert len(set(marks)) == len(marks) and len(set(keys)) == len(keys) and max(map(len, marks)) <= 40
    assert {*find("//@w:anchor"), *(code[1] for code in codes if code[0].endswith("REF"))} <= set(marks)
    assert {code[0] for code in codes} == {"TOC", "PAGEREF", "REF", "SEQ"}
    titles = {one.hyperlinks[0].fragment: one.text for one in paragraphs if one.style.name.startswith("toc")}
    for code in find("//w:instrText[starts-with(., ' REF')]"):
        mark, count = re.subn("^_Ref[12]", "_Toc", code.text.split()[1])
        assert count == 1
        assert find("string(following::w:t[1])", code) == titles[mark].split()[0]


@pytest.mark.parametrize("name", ["model_card", "validation"])
def test_page_numbers_are_left_for_word_to_fill_in(files, name):
    assert {page.strip() for _, page in contents(files[name])} == {""}
    assert xml(files[name], "word/settings.xml")("w:updateFields")


@pytest.mark.slow
def test_each_page_has_something_on_it_within_the_margins_and_each_chart_is_drawn(files, pdfs):
    for name, pdf in pdfs.items():
        section = docx.Document(files[name]).sections[-1]
        left, right, top = (int(one.pt) for one in (section.left_margin, section.right_margin, section.top_margin))
        for ink in inks(pdf):
            assert ink[top:-top].any() and not ink[top:, : left - 7].any() and not ink[top:, 7 - right :].any()
    file = docx.Document(files["model_card"])
    images = [Image.open(io.BytesIO(part.blob)) for part in file.part.package.image_parts]
    charts = [one for one in images if one.mode != "P"]
    assert len(charts) == len({one.name for one in blocks("model_card") if isinstance(one, Picture)})
    drawn = re.findall(rb"/Subtype/Image/Width (\d+)/Height (\d+)", pdfs["model_card"].read_bytes())
    assert all(one.convert("L").getextrema()[0] < 150 for one in charts)
    assert {one.size for one in charts} <= {(int(width), int(height)) for width, height in drawn}


@pytest.mark.slow
def test_no_caption_starts_a_page_and_there_are_about_as_many_pages_as_in_the_pdf(pdfs, tmp_path):
    for name in "model_card", "validation":
        assert not [page for page in lines(pdfs[name]) if re.match(r"(Figure|图)\d", page[1])]
    own = PdfReader(small().save(tmp_path, "pdf", template="eu_annex_iv", paper="letter")[0])
    assert len(PdfReader(pdfs["eu_annex_iv"]).pages) - 1 == pytest.approx(len(own.pages), rel=0.35)


def test_a_house_numbers_the_headings_its_own_way_and_its_contents_take_ours(tmp_path):
    house = docx.Document(word_house(tmp_path / "house.docx", mark=None))
    house.add_paragraph()._p.extend(field('TOC \\o "1-3"', text_run("Stale")))
    house.add_heading("Document control")
    house.add_paragraph("{{report}}")
    house.save(tmp_path / "house.docx")
    path = small().save(tmp_path / "out", "docx", reference=tmp_path / "house.docx")[0]
    find, titles = xml(path), [title for title, _ in contents(path)]
    assert {"II. What is the model, and what is it for?", "IV. How well does it work?"} <= set(titles)
    (number,) = (title.split()[0] for title in titles if "Does it meet" in title)
    assert number.startswith("IV-") and number in find("//w:t/text()") and "Stale" not in find("//w:t/text()")
    assert len(find("//w:instrText[contains(., 'TOC')]")) == 1 and xml(path, "word/settings.xml")("w:updateFields")


def test_the_mark_may_be_in_a_locked_control_in_a_cell_but_not_among_other_words(tmp_path):
    house = docx.Document()
    cells = house.add_table(3, 1).column_cells(0)
    cells[0].text, cell, cells[2].text = "Above", cells[1], "Below"
    content = w("sdtContent", w("p", text_run("{{re"), text_run("port}}")))
    cell._tc[1:] = [w("sdt", w("sdtPr", w("lock", val="contentLocked")), content)]
    house.save(path := tmp_path / "house.docx")
    find = xml(small().save(tmp_path / "out", "docx", template="summary", reference=path)[0])
    assert not find("//w:lock") and find("w:body/w:p/w:pPr/w:pStyle[@w:val='Title']")
    assert [find(f"string(w:body/w:tbl[{at}])") for at in (1, "last()")] == ["Above", "Below"]
    house = docx.Document()
    house.add_paragraph("Put {{report}} here")
    house.save(path)
    with pytest.raises(reportgen.InputError, match="a paragraph of its own"):
        small().save(tmp_path / "out", "docx", reference=path)


def test_figures_are_numbered_sharp_and_described_and_tables_repeat_their_heads(files):
    file, find = docx.Document(files["model_card"]), xml(files["model_card"])
    count = sum(isinstance(one, Figure) for one in blocks("model_card"))
    captions = [one.text.partition(".")[0] for one in file.paragraphs if one.style.name == "Caption"]
    assert captions == [f"Figure {number + 1}" for number in range(count)]
    assert all(one.get("descr") for one in find("//wp:docPr"))
    for shape in file.inline_shapes:
        png = file.part.related_parts[shape._inline.graphic.graphicData.pic.blipFill.blip.embed].blob
        assert Image.open(io.BytesIO(png)).width / shape.width.inches > 215
    heads = sum(len(getattr(one, "head", ())) for one in blocks("model_card"))
    assert len(find("//w:tblHeader")) == heads > 10


def test_a_missing_field_is_a_prompt_to_type_over(files):
    find = xml(files["model_card"])
    (prompt,) = find("//w:sdt[w:sdtPr[w:showingPlcHdr][w:alias/@w:val='card.intended_use']]")[:1]
    assert find("string(w:sdtContent)", prompt) == "Not provided."


def test_a_users_text_stays_text_and_keeps_its_lists(files):
    file, find = docx.Document(files["model_card"]), xml(files["model_card"])
    assert file.core_properties.title == file.sections[0].header.paragraphs[0].text == ODD
    (links,) = (one for one in file.paragraphs if one.text == "site (https://example.org) gates")
    assert not links.hyperlinks
    assert not any(b"External" in part for name, part in parts(files["model_card"]).items() if name.endswith(".rels"))
    assert [
        (find("string(.)", one), find("string(.//w:ilvl/@w:val)", one)) for one in find("//w:p[.//w:ilvl][.//w:ind]")
    ][:3] == [("a", "0"), ("b", "1"), ("c", "0")]


def test_libreoffice_shows_all_the_text_with_the_marking_and_a_number_on_every_page(files, pdfs):
    for name, pdf in pdfs.items():
        text, pages = letters(pdf_text(pdf)), len(PdfReader(pdf).pages)
        assert all(letters(one.text) in text for one in blocks(name) if isinstance(one, Heading) and one.level > 1)
        written = "".join(filter(str.isalpha, "".join(xml(files[name])("//w:t/text()"))))
        assert not Counter(written.lower()) - Counter(text.lower())
        assert text.count("Confidential") == pages
        assert all(f"{page}/{pages}" in text for page in range(2, pages + 1))
    assert len(PdfReader(pdfs["summary"]).pages) == 1


def test_a_house_template_gives_its_cover_styles_and_page_and_names_no_one(files):
    file, find = docx.Document(files["eu_annex_iv"]), xml(files["eu_annex_iv"])
    texts = [one.text for one in file.paragraphs if one.text]
    assert texts[:2] == ["On Model for predicting status", "Northbank model risk"]
    assert texts[-1] == "End of the house's document" and "{{report}}" not in texts
    assert file.sections[-1].header.paragraphs[0].text == "Northbank\t\tModel for predicting status"
    assert find("//w:pStyle[@w:val='1']") and not find("//w:pPr[w:pStyle/@w:val='1'][not(w:numPr/w:numId/@w:val='0')]")
    assert set(find("//w:pStyle/@w:val | //w:tblStyle/@w:val")) <= {style.style_id for style in file.styles}
    assert max(map(int, find("//w:tblW/@w:w"))) == (8.5 - 2 * 1.1) * 1440
    assert not [
        name for name, part in parts(files["eu_annex_iv"]).items() if PERSON.encode() in part or b"/home/" in part
    ]


def test_a_template_with_no_mark_styles_or_lists_gets_the_report_after_its_content(tmp_path):
    def bare(name, part):
        return re.sub(rb"<Relationship [^>]*/(styles|numbering)\"[^>]*>", b"", part) if name.endswith(".rels") else part

    house = rewritten(word_house(tmp_path / "house.docx", mark=None), bare)
    paragraphs = docx.Document(small(card=CARD).save(tmp_path / "out", "docx", reference=house)[0]).paragraphs
    assert [one.text for one in paragraphs if one.text][1:3] == ["Northbank model risk", "Model card"]
    assert {"Heading 1", "List Number", "Caption"} <= {one.style.name for one in paragraphs}


@pytest.mark.parametrize("damage", ["cut", "xml", "text", "missing", "suffix"])
def test_a_damaged_template_is_refused_before_anything_is_made(tmp_path, capsys, damage):
    small().save(tmp_path / "run", "json")
    house = word_house(tmp_path / "house.docx")
    if damage == "xml":
        rewritten(house, lambda name, part: part[:-9] if name == "word/styles.xml" else part)
    house.write_bytes({"cut": house.read_bytes()[:900], "text": b"text"}.get(damage, house.read_bytes()))
    house = {"missing": tmp_path / "none.docx", "suffix": house.with_suffix(".doc")}.get(damage, house)
    assert exit_code("render", tmp_path / "run", "--format", "html,docx", "--reference", house) == 2
    assert capsys.readouterr().err.startswith(
        f"error: output.reference: {'there is no file ' * (damage == 'missing')}{house}"
    )


def test_the_bytes_repeat_the_manifest_covers_them_and_an_edited_file_stays(tmp_path, monkeypatch):
    first = small().save(tmp_path / "a", "docx,pptx")
    monkeypatch.setattr("time.time", lambda: 2e9)
    assert [path.read_bytes() for path in small().save(tmp_path / "b", "docx,pptx")] == [
        path.read_bytes() for path in first
    ]
    edited = docx.Document(first[0])
    edited.add_paragraph("My judgement.")
    edited.save(first[0])
    assert exit_code("verify", tmp_path / "a") == 1
    with pytest.raises(reportgen.InputError, match=r"report\.docx has changed since"):
        small().save(tmp_path / "a", "docx")


def test_a_users_own_html_reaches_word(tmp_path):
    (tmp_path / "own.html.j2").write_text(
        '{% extends "base.html.j2" %}{% block body %}Loose <i>text</i><h2>Rules</h2>'
        '<img src="https://a.org/b.png" alt="Seal">'
        '<table><tr><td rowspan="2">a</td><td colspan="2">b</td></tr><tr><td>c</td></tr></table>'
        "<table></table>{% endblock %}"
    )
    file = docx.Document(small().save(tmp_path / "out", "docx", template=tmp_path / "own.html.j2")[0])
    assert [one.text for one in file.paragraphs if one.text] == ["Loose text", "Rules", "Seal"]
    assert [[cell.text for cell in row.cells] for row in file.tables[0].rows] == [["a", "b", "b"], ["a", "c", ""]]


def test_a_comparison_is_written_in_the_house_template(tmp_path):
    small().save(run := tmp_path / "run", "json")
    house, out = word_house(tmp_path / "house.docx"), tmp_path / "out"
    assert exit_code("compare", run, run, "--format", "docx", "--reference", house, "--out", out) == 0
    texts = {one.text for one in docx.Document(out / "comparison.docx").paragraphs}
    assert {"Northbank model risk", "How did the metrics change?"} <= texts


def test_the_deck_is_not_written_as_docx(tmp_path):
    with pytest.raises(reportgen.InputError, match="pptx"):
        small().save(tmp_path, "docx", template="review")
