"""What holds for every page: overridden macros, sections that cannot be drawn, tables, and renders that overlap."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from reportgen import InputError
from reportgen.render.document import Document
from reportgen.render.settings import DOCUMENTS, Output
from reportgen.render.templating import translation
from reportgen.render.templating.text import plain_text
from tests.commands import exit_code
from tests.render.samples import html, report, troubled
from tests.render.test_customising import write

UNDRAWN = "This section could not be drawn"


def said(source, **values):
    return Document(report("binary"), Output()).env.from_string(source).render(**values)


@pytest.mark.parametrize(
    ("name", "macro", "expected"),
    [
        ("sections/thresholds", "level(value)", "At the threshold of OURS,"),
        ("words", "metric(key)", "Worsening of OURS when shuffled"),
        ("parts", "badge(state, word)", "OURS This analysis failed"),
        ("gates", "word(key)", "× OURS"),
        ("sections/carbon", "name()", r"\d OURS ▲ Review Heavy use"),
    ],
)
def test_an_overridden_macro_is_used_by_the_other_macros_of_its_file(tmp_path, name, macro, expected):
    write(tmp_path, {f"{name}.html.j2": f"{{% macro {macro} %}}OURS{{% endmacro %}}"})
    assert re.search(expected, plain_text(html(troubled(), templates=tmp_path)))
    assert "OURS" not in html(troubled())


def test_an_overriding_macro_can_call_the_one_that_it_replaces_and_its_neighbours(tmp_path):
    ours = """{% import "builtin/sections/thresholds.html.j2" as usual with context %}
        {% macro answer() %}{{ name() }}: {{ usual.answer() }}{% endmacro %}
        {% macro level(value) %}[{{ usual.level(value) }}]{% endmacro %}"""
    write(tmp_path, {"sections/thresholds.html.j2": ours})
    assert "Thresholds: At the threshold of [50%]," in plain_text(html(report("binary"), templates=tmp_path))


def without(analysis, part, name, column=None):
    saved = json.loads(Document(report("binary"), Output()).json)
    held = saved["results"][analysis][part]
    del (held[name] if column else held)[column or name]
    return json.dumps(saved)


@pytest.mark.slow
@pytest.mark.parametrize(
    "lost",
    [
        ("performance", "facts", "rows"),
        ("performance", "tables", "metrics", "no_skill"),
        ("permutation_importance", "tables", "scores"),
        ("partial_dependence", "tables", "curves", "mean"),
        ("shap", "tables", "points"),
    ],
)
def test_a_section_that_lacks_something_says_so_and_every_document_is_still_whole(tmp_path, lost):
    damaged = Document(type(report("binary")).model_validate_json(without(*lost)), Output())
    pages = [plain_text(damaged.render(f"{name}.html.j2")) for name in DOCUMENTS]
    assert damaged.failures == [f"The section {lost[0]} was not drawn: its saved results have no {lost[-1]!r}."]
    assert pages[0].count(UNDRAWN) == 1
    assert all("This report is incomplete." in page for page in pages)
    assert len(damaged.findings) == len(report("binary").findings)


def test_an_undrawn_section_exits_with_3_also_in_a_document_of_the_users_own(tmp_path, capsys):
    own = {"own/document.html.j2": '{% extends "summary.html.j2" %}{% block front %}{{ super() }}{% endblock %}'}
    write(tmp_path, own | {"report.json": without("permutation_importance", "facts", "repeats")})
    arguments = "--format", "html", "--template", tmp_path / "own", "--out", tmp_path / "out"
    assert exit_code("render", tmp_path / "report.json", *arguments) == 3
    assert "This report is incomplete." in (tmp_path / "out/report.html").read_text()
    assert "have no 'repeats'" in "".join(capsys.readouterr())


def test_a_users_wrong_call_of_a_built_in_macro_is_their_mistake(tmp_path):
    write(tmp_path, {"document.html.j2": '\n{{ sections.shap.say("waterfall", 1) }}'})
    with pytest.raises(InputError, match=r"document.html.j2, line 2"):
        html(report("binary"), tmp_path)


def test_a_table_has_its_caption_and_scoped_heads_and_keeps_text_as_text():
    source = """{% call(row) parts.table(["A", "B" if false, none, "C"], figures=3, caption=text) %}
        {{ row(text, 1, 2, 3) }}{% endcall %}"""
    assert re.sub(r"\s+(?=<)", "", said(source, text="<td>")) == (
        "<table><caption>&lt;td&gt;</caption>"
        '<thead><tr><th scope="col">A</th><th scope="col" class="figures" colspan="2">C</th></tr></thead>'
        '<tbody><tr><th scope="row">&lt;td&gt;</th><td>2</td><td class="figures">3</td></tr></tbody></table>'
    )


def test_every_bar_on_a_page_has_a_spec_with_its_numbers():
    document = Document(report("binary"), Output(template="summary"))
    (name,) = re.findall('data-chart="(.*?)"', document.page.html)
    scores = report("binary").table("permutation_importance.scores")
    drawn = [(bar.end, *bar.whisker) for _, (bar,), _ in document.page.specs[name].rows]
    assert drawn == list(scores[["mean", "low", "high"]].itertuples(index=False, name=None))


def test_plural_forms_follow_the_catalogues_rule(tmp_path, monkeypatch):
    rule = "nplurals=3; plural=(n==1 ? 0 : n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2);"
    header = f'msgid ""\nmsgstr "Content-Type: text/plain; charset=utf-8\\nPlural-Forms: {rule}\\n"\n\n'
    forms = 'msgid "row"\nmsgid_plural "rows"\nmsgstr[0] "wiersz"\nmsgstr[1] "wiersze"\nmsgstr[2] "wierszy"\n'
    write(tmp_path, {"pl.po": header + forms})
    monkeypatch.setattr(translation, "CATALOGUES", tmp_path)
    polish = translation.catalogue.__wrapped__("pl")
    assert [polish.ngettext("row", "rows", n) for n in (1, 2, 5, 22)] == ["wiersz", "wiersze", "wierszy", "wiersze"]
    assert polish.ngettext("gate", "gates", 2) == "gates"


def test_renders_in_threads_and_in_two_languages_give_what_each_gives_alone(tmp_path):
    write(tmp_path, {"memo.html.j2": '{% extends "summary.html.j2" %}{% block title %}{{ none|spell }}{% endblock %}'})
    record = report("binary")

    def page(language):
        return Document(record, Output(template=tmp_path / "memo.html.j2", language=language)).screen.single_file()

    alone = [page("en"), page("zh")]
    assert ["<title>missing<" in one for one in alone] == [True, False]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(page, ["en", "zh"] * 2)) == alone * 2


@pytest.mark.parametrize(
    ("saved", "shown"),
    [
        ("2025-03-30", "2025-03-30"),
        ("2025-03-30 01:30:00+01:00", "2025-03-30 01:30 UTC+01:00"),
        ("2025-03-30T01:30:05Z", "2025-03-30 01:30:05 UTC"),
        ("> 2025-03-30 01:00:00-05:00", "&gt; 2025-03-30 01:00 UTC−05:00"),
        ("2025-03-30 – 2025-03-30 07:00:00", "2025-03-30 – 2025-03-30 07:00"),
        ("ref 2025-03-30 01:00:00", "ref 2025-03-30 01:00:00"),
        ("married + (other)", "married + other"),
        (12345, "12345"),
    ],
)
def test_a_value_is_spelt_for_a_reader(saved, shown):
    assert said("{{ value|spell }}", value=saved) == shown


def test_times_with_mixed_offsets_get_their_own_places_on_an_axis_of_hours():
    from reportgen.render.charts import plot, specs

    times = "2025-03-29 21:00:00+01:00", "2025-03-30 00:00:00+01:00", "2025-03-30 09:00:00+02:00"
    axes = plot.draw(specs.Plot(layers=(specs.Layer("line", times, (1, 2, 3)),), kind="date"))
    places = axes.lines[-1].get_xdata()
    assert 24 * (places - places[0]) == pytest.approx([0, 3, 12])
    assert (axes.texts[0].get_position()[0], axes.texts[0].get_text()) == (places[1], "00:00\n2025-03-30")
