"""The deck in a browser, and the decision that it saves."""

import json
import re
from functools import cache

import pytest
import yaml
from pypdf import PdfReader
from sklearn.linear_model import LogisticRegression

import reportgen
from reportgen.outputs.attachment import attachment
from reportgen.render.blocks.reader import text_of
from reportgen.render.document import Document
from reportgen.render.settings import Output
from reportgen.render.views.overview import Overview
from reportgen.results.record import Record
from reportgen.results.storage import from_json
from reportgen.review.decision import results_hash
from reportgen.stats.metrics import metrics_for
from tests.browser import anchor, barriers, opened, pdf_text
from tests.commands import exit_code
from tests.loans import fitted, loans
from tests.programs import require_pango
from tests.render.samples import html

X, y = loans(400)
GATES = [
    {"metric": "recall", "by": "job", "max_gap": 0.0001},
    {"metric": "specificity", "min": 0.999},
    {"feature": "income", "direction": "increasing"},
]
AWKWARD = 'no: "a" #b \\ <i>风险</i> 😀\u2028end'


@cache
def failing():
    suite = {"performance": None, "partial_dependence": {"features": ["age"]}}
    return reportgen.run(
        fitted(X, y), X, y, positive_class="bad", suite=suite, gates=GATES, register=[{"title": "No fallback"}]
    )


@pytest.fixture(scope="module")
def deck(tmp_path_factory):
    return failing().save(tmp_path_factory.mktemp("deck"), "html", template="review")[0]


def decided(folder, report, **changes):
    """The exit code of recording a decision."""
    condition = {"text": "Retest on more rows", "owner": "Retail risk", "due": "2030-01-31"}
    decision = {
        "results": results_hash(reportgen.load(report)),
        "outcome": "approved_with_conditions",
        "decided_by": "The committee",
        "date": "2029-12-01",
        "conditions": [condition],
    }
    (folder / "decision.yaml").write_text(yaml.safe_dump(decision | changes))
    return exit_code("render", report, "--decision", folder / "decision.yaml", "--out", folder, "--format", "markdown")


@pytest.mark.slow
def test_slides_have_addresses_buttons_an_overview_and_turn_once_for_a_gesture(deck):
    with opened(deck) as (tab, _, complaints):

        def in_view():
            return tab.evaluate("document.elementFromPoint(640, 450).closest('.slide').id")

        tab.click("#next-slide")
        assert in_view() == "slide-model" and anchor(tab) == "#slide-model"
        tab.evaluate("for (let n = 40; n; n--) dispatchEvent(new WheelEvent('wheel', {deltaY: n}))")
        assert in_view() == "slide-gates"
        tab.mouse.wheel(0, -120)
        tab.wait_for_url("**#slide-model")
        tab.click("#all-slides")
        tab.click(".overview a:has-text('What was checked')")
        tab.reload()
        assert (in_view(), complaints) == ("slide-checks", [])


@pytest.mark.slow
def test_every_link_leads_to_evidence_in_the_file_and_back_even_without_scripts(deck):
    page = deck.read_text("utf-8")
    assert set(re.findall(r'<a [^>]*href="#([^"]+)"', page)) <= set(re.findall(r' id="([^"]+)"', page))
    for scripts in True, False:
        with opened(deck, java_script_enabled=scripts) as (tab, _, _):
            tab.click("#slide-gate-1 > .source")
            assert "Gap in recall" in tab.locator("#evidence-slices .concern:visible").first.inner_text()
            tab.click("#evidence-slices .way-out a")
            assert not tab.locator("#evidence-slices").is_visible()
            # A dialog reports that it has closed only with the next frame.
            tab.wait_for_url("**#slide-gate-1" if scripts else "**#slide-slices")
            tab.click("#slide-performance > .source")
            tab.click("#evidence-performance .concern:has-text('Specificity') a")
            assert anchor(tab) == "#slide-gate-2" and not tab.locator("#evidence-performance").is_visible()


@pytest.mark.slow
def test_a_slides_chart_gives_its_values_and_keeps_the_arrow_keys_only_while_it_is_in_view(deck):
    curve = failing().table("partial_dependence.curves").query("feature == 'income'")["mean"]
    with opened(deck, has_touch=True) as (tab, _, complaints):
        tab.goto(f"{deck.as_uri()}#slide-gate-3")
        for key in "Tab", "ArrowRight", "ArrowRight":
            tab.keyboard.press(key)
        readout = tab.locator("#slide-gate-3 .readout p")
        assert (
            readout.nth(0).inner_text().startswith("income") and f"{curve.iloc[1]:.1%}" in readout.nth(1).inner_text()
        )
        assert anchor(tab) == "#slide-gate-3"
        tab.tap("#slide-gate-3 .explorable", position={"x": 2, "y": 50})
        assert f"{curve.iloc[0]:.1%}" in readout.nth(1).inner_text()
        for key in "PageUp", "ArrowLeft":
            tab.keyboard.press(key)
        assert anchor(tab) == "#slide-gate-1"
        tab.click("#slide-gate-1 > .source")
        assert barriers(tab) == []
        tab.go_back()
        tab.wait_for_selector("#evidence-slices", state="hidden")
        assert anchor(tab) == "#slide-gate-1" and complaints == []
        tab.set_viewport_size({"width": 360, "height": 800})
        assert tab.locator("#slide-register td.owner").bounding_box()["width"] > 250


def test_long_names_that_look_like_tags_stay_whole_and_run_off_no_page(tmp_path):
    require_pango()
    names = [f"<b>months since the latest event on the bureau's file</b> {n}" for n in range(2)]
    data = X[["age", "noise"]].set_axis(names, axis=1)
    outcome, channel = (
        y + " after twelve months of repayments",
        X["job"] + ", through a broker in the north or the east",
    )
    gates = [{"metric": "recall", "by": "job", "max_gap": 0.0001}, {"feature": names[0], "max_share": 0.01}]
    settings = {"groups": channel, "gates": gates, "suite": ["permutation_importance"], "title": "A long title " * 11}
    report = reportgen.run(LogisticRegression().fit(data, outcome), data, outcome, **settings)
    scores = report.table("permutation_importance.scores")["feature"]
    (slide,) = (one for one in html(report, "review").split("<section") if "slide-permutation_importance" in one)
    assert names[0] in text_of(re.search("<h2.*</h2>", slide)[0])
    for template, pages in ("review", html(report, "review").count('class="slide')), ("summary", 1):
        path = report.save(tmp_path / template, "pdf", template=template)[0]
        assert len(PdfReader(path).pages) == pages
        text = pdf_text(path, "-raw")
        bars = text.partition("permutation importance")[2].replace(" ", "")
        assert all(name.replace(" ", "") in bars for name in scores)


def test_each_failed_gate_has_a_slide_with_its_evidence_and_what_to_do():
    gap, specificity, direction = (one for one in html(failing(), "review").split("<section") if "slide-gate-" in one)
    for job in X["job"].unique():
        assert f"{((X['job'] == job) & (y == 'bad')).sum()} “bad” rows" in text_of(gap)
    assert 'class="whisker"' in specificity and "at least 99.9%" in specificity
    assert re.search("<img[^>]*income", direction) and "monotonic constraint" in direction


@pytest.mark.slow
def test_the_form_survives_a_reload_and_saves_a_decision_that_render_takes(deck, tmp_path):
    with opened(deck) as (tab, _, complaints):
        tab.keyboard.press("End")
        tab.check("[value=approved_with_conditions]")
        tab.locator("[name=decided_by]").press_sequentially("A o B")
        assert not tab.evaluate("document.forms[0].checkValidity()")
        tab.click("#add-condition")
        for place, text in enumerate([AWKWARD, "1.10"]):
            for name, value in {"text": text, "owner": "null", "due": "2030-01-31"}.items():
                tab.locator(f"[name={name}]").nth(place).fill(value)
        tab.reload()
        with tab.expect_download() as saving:
            tab.click("#save-decision")
        saving.value.save_as(path := tmp_path / saving.value.suggested_filename)
        assert complaints == []
        assert barriers(tab) == []
    assert exit_code("render", deck.parent, "--decision", path, "--out", tmp_path, "--format", "json") == 0
    decision = reportgen.load(tmp_path).decision
    assert (path.name, decision.outcome, decision.decided_by) == ("decision.yaml", "approved_with_conditions", "A o B")
    assert [(one.text, one.owner) for one in decision.conditions] == [(AWKWARD, "null"), ("1.10", "null")]


@pytest.mark.slow
def test_the_room_can_use_the_form(deck):
    with opened(deck) as (tab, _, complaints):
        tab.set_viewport_size({"width": 1280, "height": 720})
        for key in "ArrowRight", "ArrowDown", "ArrowUp", "ArrowLeft":
            tab.goto(f"{deck.as_uri()}#slide-decision")
            tab.check("[value=sent_back]")
            tab.keyboard.press(key)
            assert tab.is_checked("[value=sent_back]")
        tab.keyboard.press("End")
        tab.fill("[name=decided_by]", "The committee")
        for name, value in {"text": "Retest on a year of loans. " * 8, "owner": "Risk", "due": "0027-01-31"}.items():
            tab.fill(f"[name={name}]", value)
        assert tab.locator("[name=text]").evaluate("one => one.scrollHeight <= one.clientHeight + 1")
        assert tab.locator(".terms").evaluate("one => one.scrollHeight <= one.clientHeight + 1")
        assert not tab.evaluate("document.forms[0].checkValidity()")
        tab.fill("[name=due]", "2190-01-31")
        with tab.expect_download():
            tab.click("#save-decision")
        assert "Saved as decision.yaml: Send back" in tab.inner_text(".saved") and complaints == []


@pytest.mark.slow
def test_a_reload_within_the_evidence_keeps_the_slide(deck):
    with opened(deck) as (tab, _, _):
        tab.click("#slide-gate-2 > .source")
        tab.reload()
        tab.keyboard.press("Escape")
        tab.wait_for_url("**#slide-gate-2")


def test_every_document_and_the_site_show_the_decision_and_no_gate_changes(deck, tmp_path):
    assert decided(tmp_path, deck.parent) == 0
    report = reportgen.load(tmp_path)
    assert report.gates == reportgen.load(deck.parent).gates and not report.passed
    assert exit_code("site", tmp_path, deck.parent, "--out", tmp_path / "site") == 0
    pages = [html(report, name) for name in ("model_card", "validation", "eu_annex_iv", "review", "summary")]
    pages += [path.read_text("utf-8") for path in (tmp_path / "report.md", *tmp_path.glob("site/status-*.html"))]
    for page in pages:
        for said in "Approved with conditions", "The committee", "Retest on more rows", "does not meet its release":
            assert said in page
    assert "Approved with conditions" in (tmp_path / "site/index.html").read_text("utf-8")


def test_a_decision_can_be_written_by_hand_from_what_the_errors_say(deck, tmp_path, capsys):
    assert decided(tmp_path, deck.parent, results=None) == 2
    results = re.search("`results: (.*)`", capsys.readouterr().err)[1]
    assert decided(tmp_path, deck.parent, date="01.12.2029") == 2
    assert "such as 2030-06-30" in capsys.readouterr().err
    assert decided(tmp_path, deck.parent, results=results, outcome="Approved with conditions") == 0


def test_another_threshold_is_advised_only_for_a_metric_that_it_moves():
    report = failing()
    for name, metric in metrics_for(report.task).items():
        gate = report.gates[1].model_copy(update={"rule": report.gates[1].rule | {"metric": name}})
        overview = Overview(report, [], {}, [], list)
        assert overview.turns_on_threshold(gate) == (metric.reads == "decisions"), name
    assert "Improve the model or its threshold" in html(report, "review")


@pytest.mark.slow
def test_a_decisions_conditions_are_whole_and_stay_on_their_slides(deck, tmp_path):
    room = (
        "all => all.map(one => one.nextElementSibling.nextElementSibling.offsetTop - one.offsetTop - one.offsetHeight)"
    )
    with opened(deck) as (tab, _, _):
        for words in 23, 35, 99:
            terms = [{"text": "word " * words + str(n), "owner": "team " * 20, "due": "2030-09-30"} for n in range(3)]
            assert decided(tmp_path, deck.parent, conditions=terms, notes="note " * 90, decided_by="name " * 30) == 0
            tab.goto(reportgen.load(tmp_path).save(tmp_path / str(words), "html", template="review")[0].as_uri())
            assert tab.locator(".slide .conditions tbody th").all_inner_texts() == [one["text"] for one in terms]
            assert min(tab.locator(".slide .digest").evaluate_all(room)) >= 0


def test_a_decision_on_other_results_is_refused_but_new_words_and_a_new_register_keep_it(deck, tmp_path, capsys):
    assert decided(tmp_path, deck.parent, results="0" * 64) == 2
    assert "other results" in capsys.readouterr().err and not (tmp_path / "report.json").exists()
    assert decided(tmp_path, deck.parent) == 0
    (tmp_path / "new.yaml").write_text("title: Another\nregister: []\ncard: {owner: Risk}")
    assert exit_code("render", tmp_path, "--config", tmp_path / "new.yaml", "--format", "json") == 0
    saved = json.loads((tmp_path / "report.json").read_bytes())
    assert saved["decision"]["decided_by"] == "The committee"
    saved["results"]["performance"]["tables"]["metrics"]["value"][0] = 0.99
    (tmp_path / "edited.json").write_text(json.dumps(saved))
    assert exit_code("render", tmp_path / "edited.json", "--out", tmp_path / "edited") == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"conditions": None}, "no condition is listed"),
        ({"outcome": "approved"}, "write approved_with_conditions"),
        ({"outcome": "aproved"}, "did you mean 'approved'"),
        ({"decided_by": None}, "decided_by: is needed"),
        ({"conditions": [{"text": "A", "owner": "B"}]}, "conditions.0.due: is needed"),
    ],
)
def test_a_mistake_in_a_decision_is_named(deck, tmp_path, capsys, change, message):
    assert decided(tmp_path, deck.parent, **change) == 2
    assert message in capsys.readouterr().err


def test_evidence_names_what_it_is_for_and_links_back():
    for template in "model_card", "validation", "eu_annex_iv":
        page = html(failing(), template)
        assert re.search('<h\\d id="slices".*?id="shown-gate-1"[^>]*><a href="#gate-1">', page, re.S)
        assert set(re.findall(r'<a [^>]*href="#([^"]+)"', page)) <= set(re.findall(r' id="([^"]+)"', page))


def test_a_rate_has_one_form_and_each_document_its_own_title():
    recall = failing().table("performance.metrics").set_index("metric").at["recall", "value"]
    pages = [html(failing(), name) for name in ("model_card", "validation", "eu_annex_iv", "review", "summary")]
    for page in pages:
        assert f"{recall:.1%}" in page and f"{recall:.3f}" not in text_of(page)
    assert len({re.search("<title>.*</title>", page)[0] for page in pages}) == len(pages)


def test_quiet_prints_nothing(deck, tmp_path, capsys):
    assert exit_code("render", deck.parent, "--out", tmp_path / "a", "--format", "json", "-q") == 0
    assert exit_code("compare", deck.parent, deck.parent, "--out", tmp_path / "b", "--format", "json", "-q") == 0
    assert tuple(capsys.readouterr()) == ("", "")


@pytest.mark.slow
def test_the_summary_opens_the_evidence_for_a_failed_gate(tmp_path):
    with opened(failing().save(tmp_path, "html", template="summary")[0]) as (tab, _, complaints):
        tab.click("main tr:has-text('Gap in recall') .source")
        assert tab.locator("#evidence-slices .concern").first.is_visible()
        tab.click("#evidence-slices .way-out a")
        assert (tab.locator("#evidence-slices").is_visible(), complaints, barriers(tab)) == (False, [], [])


@pytest.mark.slow
def test_the_comparison_has_no_barrier_and_lists_no_setting_that_the_run_chose(tmp_path):
    for name, features in ("old", ["age", "job"]), ("new", ["job", "age"]):
        config = failing().config | {"suite": failing().config["suite"] | {"interactions": {"features": features}}}
        failing().model_copy(update={"config": config}).save(tmp_path / name, "json")
    exit_code("compare", tmp_path / "old", tmp_path / "new", "--out", tmp_path / "both", "--format", "html")
    with opened(tmp_path / "both/comparison.html") as (tab, _, complaints):
        assert "gates and software are the same" in tab.inner_text("main")
        assert (barriers(tab), complaints) == ([], [])


def test_results_have_one_hash_with_or_without_their_single_cases():
    report = reportgen.run(fitted(X, y), X[:100], y[:100], suite=["shap"], privacy="exact")
    whole = Document(report, Output(template="summary"))
    attached = from_json(attachment(whole), Record)
    assert attached.table("shap.values").empty and not whole.record.table("shap.values").empty
    assert results_hash(attached) == results_hash(whole.record)
