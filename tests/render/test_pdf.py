import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest
from PIL import Image
from pypdf import PdfReader, PdfWriter

import reportgen
from reportgen import Report
from reportgen.outputs.attachment import attachment
from reportgen.render.charts.specs import Legend
from reportgen.render.charts.svg import draw
from reportgen.render.document import Document
from reportgen.render.settings import DOCUMENTS, Output
from reportgen.results.storage import from_json
from tests.browser import opened, pdf_text
from tests.commands import exit_code
from tests.loans import fitted, loans
from tests.programs import require, require_pango
from tests.render.samples import html, report

DEJAVU = Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf")


@pytest.fixture(autouse=True, scope="module")
def pango():
    require_pango()


@pytest.fixture(scope="module")
def documents(tmp_path_factory):
    """Every template, with the kinds of model, the languages and the branding spread among them."""
    folder = tmp_path_factory.mktemp("documents")
    Image.new("CMYK", (900, 300), (200, 0, 90, 20)).save(folder / "logo.jpg")
    brand = {"logo": folder / "logo.jpg", "accent": "#fc0", "footer": "Confidential", "paper": "letter"}
    plan = {
        "model_card": (report("regression"), {}),
        "eu_annex_iv": (report("multiclass"), {}),
        "validation": (report("binary", True), {"language": "zh"} | brand),
        "review": (report("binary"), brand),
        "summary": (report("binary", True), {}),
        "monitoring": (report("binary"), {}),
    }
    for template in DOCUMENTS:
        record, settings = plan[template]
        record.save(folder / template, template=template, **settings)
    return folder


@pytest.mark.slow
def test_verapdf_passes_every_template_as_tagged_pdf_a_3(documents):
    command = [require("verapdf"), "--flavour", "3a", "--format", "text", "-v", *documents.glob("*/report.pdf")]
    lines = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["PASS"] * len(DOCUMENTS), lines


@pytest.mark.slow
@pytest.mark.parametrize("template", DOCUMENTS)
def test_axe_finds_nothing_serious_and_a_phone_needs_no_sideways_scroll(documents, template):
    from axe_playwright_python.sync_playwright import Axe

    with opened(documents / template / "report.html") as (tab, _, complaints):
        violations = Axe().run(tab).response["violations"]
        tab.set_viewport_size({"width": 375, "height": 800})
        assert tab.evaluate("document.documentElement.scrollWidth") <= 375
        assert complaints == []
    serious = [one for one in violations if one["impact"] in ("serious", "critical")]
    assert [(one["id"], node["html"][:90]) for one in serious for node in one["nodes"]] == []


@pytest.mark.slow
def test_the_footer_is_on_every_page_of_the_chosen_paper(documents):
    for template in "validation", "review":
        pages = PdfReader(documents / template / "report.pdf").pages
        assert pdf_text(documents / template / "report.pdf").count("Confidential") == len(pages)
    assert list(PdfReader(documents / "validation/report.pdf").pages[0].mediabox) == [0, 0, 612, 792]


@pytest.mark.slow
def test_chinese_names_can_be_searched_in_either_language(documents):
    assert all("年龄" in pdf_text(documents / template / "report.pdf") for template in ("summary", "validation"))


@pytest.mark.slow
def test_a_pdf_alone_gives_the_same_bytes_again_in_another_process(documents, tmp_path):
    original = documents / "summary"
    subprocess.run(
        [
            sys.executable,
            "-m",
            "reportgen",
            "render",
            original / "report.pdf",
            "--template",
            "summary",
            "--out",
            tmp_path,
        ],
        check=True,
        capture_output=True,
    )
    for name in "report.html", "report.pdf":
        assert (tmp_path / name).read_bytes() == (original / name).read_bytes(), name


@pytest.mark.parametrize(("template", "cases"), [("summary", 0), ("review", 1)])
def test_a_pdf_carries_only_the_real_rows_that_it_shows_and_still_gives_every_document(template, cases):
    X, y = loans(200)
    whole = reportgen.run(fitted(X, y), X, y, suite=["performance", "shap", "reasons"], privacy="exact")
    attached = from_json(attachment(Document(whole, Output(template=template))), Report)
    tables = [table for name in attached.tables if "row" in (table := attached.table(name))]
    assert {row for table in tables for row in table["row"]} == set(whole.table("cases.list")["row"][:cases])
    assert len(re.findall(r"Case \d+:", html(attached))) == cases


@pytest.mark.slow
def test_a_pdf_carries_every_blend_and_every_number(documents):
    whole, attached = (reportgen.load(documents / "summary" / name) for name in ("report.json", "report.pdf"))
    assert len(attached.table("cases.list")) == 4
    assert all(attached.table(name).equals(whole.table(name)) for name in whole.tables)


def test_under_exact_privacy_too_a_pdf_carries_only_the_rows_that_its_template_shows(tmp_path):
    X, y = loans(150)
    whole = reportgen.run(fitted(X, y), X, y, privacy="exact", suite=["performance", "shap", "ice"])
    body = "{{ sections.cases.tables.list.where(kind='false_positive').column('row') }}"
    (tmp_path / "own.html.j2").write_text('{% extends "base.html.j2" %}{% block body %}' + body + "{% endblock %}")
    listed = whole.table("cases.list")
    shown = {"summary": [], tmp_path / "own.html.j2": listed["row"][listed["kind"] == "false_positive"]}
    for template, rows in shown.items():
        attached = reportgen.load(whole.save(tmp_path / "out", "pdf", template=template)[0])
        tables = [table for name in attached.tables if "row" in (table := attached.table(name))]
        assert {row for table in tables for row in table["row"]} == set(rows)
    assert len(rows) == 1


@pytest.mark.slow
def test_rendering_a_summary_pdf_in_its_own_folder_loses_no_case(documents, tmp_path):
    shutil.copytree(documents / "summary", tmp_path, dirs_exist_ok=True)
    assert exit_code("render", tmp_path / "report.pdf", "--format", "junit") == 0
    assert len(reportgen.load(tmp_path).table("cases.list")) == 4


@pytest.mark.slow
def test_compare_accepts_pdfs(documents, tmp_path):
    pdf = documents / "review/report.pdf"
    assert exit_code("compare", pdf, pdf, "--out", tmp_path, "--format", "markdown") == 0
    assert "same as the baseline" in (tmp_path / "comparison.md").read_text()


@pytest.mark.slow
def test_a_pdf_without_its_attachment_or_cut_short_is_refused(documents, tmp_path):
    whole, printed = documents / "summary/report.pdf", PdfWriter()
    printed.add_page(PdfReader(whole).pages[0])
    printed.write(tmp_path / "printed.pdf")
    (tmp_path / "cut.pdf").write_bytes(whole.read_bytes()[:5000])
    for name in "printed.pdf", "cut.pdf":
        with pytest.raises(reportgen.InputError, match=r"has no report\.json attached"):
            reportgen.load(tmp_path / name)


@pytest.mark.slow
def test_render_does_not_replace_a_pdf_that_may_have_been_signed(documents, tmp_path, capsys):
    signed = PdfWriter(documents / "summary/report.pdf", incremental=True)
    signed.add_metadata({"/Subject": "Signed"})
    signed.write(path := tmp_path / "report.pdf")
    code, said = exit_code("render", path), capsys.readouterr().err
    assert (code, "--out" in said) == (2, True)
    assert (
        json.loads((documents / "summary/report.json").read_text())["task"]["target"]
        == reportgen.load(path).task.target
    )


def titled(title):
    whole = report("regression")
    return whole.model_copy(update={"title": title, "results": {"performance": whole.results["performance"]}})


def test_a_stray_character_that_no_font_has_is_spelt_out_with_a_warning(tmp_path, caplog):
    path = titled("Loans \U000f1234").save(tmp_path, "pdf", template="summary")[0]
    assert "Loans [U+F1234]" in pdf_text(path)
    assert "no installed font has" in caplog.text


def without_system_fonts(tmp_path, *options):
    """Renders a Chinese summary on a machine that has only DejaVu."""
    titled("Loans").save(tmp_path, "json")
    (tmp_path / "fonts.conf").write_text(
        f"<fontconfig><dir>{DEJAVU.parent}</dir><cachedir>{tmp_path}/cache</cachedir></fontconfig>"
    )
    command = [sys.executable, "-m", "reportgen", "render", tmp_path, "--template", "summary", "--language", "zh"]
    environment = os.environ | {"FONTCONFIG_FILE": str(tmp_path / "fonts.conf")}
    return subprocess.run([*command, *options], capture_output=True, text=True, env=environment)


def test_chinese_with_no_font_names_the_font_and_writes_no_boxes(tmp_path):
    done = without_system_fonts(tmp_path)
    assert (done.returncode, "fonts-noto-cjk" in done.stderr) == (3, True)
    assert [(tmp_path / name).exists() for name in ("report.html", "report.pdf")] == [True, False]


def test_a_font_file_stands_in_for_a_system_font(tmp_path):
    font = subprocess.check_output([require("fc-match"), "--format", "%{file}", ":lang=zh-cn"], text=True)
    (tmp_path / "look.yaml").write_text(f"output: {{font: '{font}'}}")
    done = without_system_fonts(tmp_path, "--config", tmp_path / "look.yaml")
    assert done.returncode == 0, done.stderr
    assert "模型摘要" in pdf_text(tmp_path / "report.pdf").replace(" ", "")


def test_hebrew_in_a_chart_is_drawn_from_the_right():
    """The narrow yod is written first, so it must be the last shape from the left."""
    svg = draw(Legend(labels=("\u05d9\u05e9",), series=(0,), columns=1, height=0.2)).svg
    assert "<text" not in svg
    outline = max(re.findall(' d="([^"]*)"', svg), key=len)
    letters = [[float(x) for x in re.findall(r"[MLQ] (\S+)", shape)] for shape in outline.split("z")[:-1]]
    leftmost, rightmost = min(letters, key=min), max(letters, key=max)
    assert max(rightmost) - min(rightmost) < (max(leftmost) - min(leftmost)) / 3
