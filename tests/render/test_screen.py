"""What a browser gets beyond the printed page."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import html as lxml_html
from sklearn.linear_model import LinearRegression

import reportgen
from reportgen.render.branding import luminance
from reportgen.render.document import Document
from reportgen.render.screen.theme import counterpart, themed
from reportgen.render.settings import Output
from tests.browser import firefox, opened
from tests.loans import fitted, loans

ODD = '</script><b>"a" src="assets/x" {0}'
SUITE = ["performance", "thresholds", "slices", "partial_dependence", "permutation_importance", "shap"]


@cache
def report(classes=2):
    X, y = loans(700)
    rng = np.random.default_rng(0)
    if classes == 2:
        X = X.assign(**{f"extra {n}": rng.normal(size=len(X)) for n in range(8)}).rename(columns={"noise": ODD})
        groups = pd.Series(rng.choice(["f", ODD], len(X)), name="sex")
        return reportgen.run(fitted(X, y), X, y, groups=groups, suite=SUITE, gates=[{"metric": "recall", "min": 0.1}])
    y = pd.qcut(X["age"] + rng.normal(0, 9, len(X)), classes, [f"class {n}" for n in range(classes)]).astype(str)
    return reportgen.run(fitted(X[["age", "job"]], y), X[["age", "job"]], y, suite=["partial_dependence", "shap"])


@cache
def document(classes=2):
    return Document(report(classes), Output())


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("screen")
    for classes in 2, 8:
        (folder / f"{classes}.html").write_text(document(classes).screen.single_file(), encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def browser(pages):
    with opened(pages / "2.html", has_touch=True) as (tab, _, complaints):
        yield tab
        assert complaints == []


@pytest.fixture
def tab(browser, pages):
    browser.set_viewport_size({"width": 1280, "height": 900})
    browser.emulate_media(color_scheme="light", forced_colors="none")
    browser.goto((pages / "2.html").as_uri())
    return browser


def contrast(*colours):
    darker, lighter = sorted(luminance(colour) + 0.05 for colour in colours)
    return lighter / darker


def channels(css):
    return [float(part) for part in re.findall(r"[\d.]+", css)[:3]]


@given(st.binary(min_size=3, max_size=3), st.binary(min_size=3, max_size=3))
@settings(max_examples=40, derandomize=True, deadline=None)
def test_the_dark_theme_keeps_the_contrast_of_any_two_colours(first, second):
    dark = [bytes.fromhex(counterpart(f"#{colour.hex()}")[1:]) for colour in (first, second)]
    # Nothing is lighter than white, so the nearly black lose a little.
    is_clipped = min(map(luminance, (first, second))) < 0.01
    assert contrast(*dark) == pytest.approx(contrast(first, second), rel=0.2 if is_clipped else 0.03)


def test_only_colours_are_themed_however_a_users_sheet_spells_them():
    css = '#fab, a:not(.red) { /* c */ color: navy; white-space: pre; content: "#fff";'
    css += "background: url(tan.png) rgb(1, 2, 3) }"
    assert re.findall(r"var\(--dark-(\w+), ", themed(css)) == ["000080", "010203"]


def test_a_sheet_that_names_its_colour_scheme_is_left_alone(tmp_path):
    (tmp_path / "styles").mkdir()
    (tmp_path / "styles/custom.css").write_text(":root { color-scheme: light; }")
    assert "prefers-color-scheme" not in Document(report(), Output(template="summary", templates=tmp_path)).screen.html


def test_without_scripts_every_feature_has_a_curve_and_its_saved_values():
    page = lxml_html.fromstring(document().screen.html)
    curves = report().table("partial_dependence.curves")
    (section,) = page.xpath("//section[*[@id='partial_dependence']]")
    panels = {panel[0].text_content(): panel for panel in section.find_class("panel")}
    assert set(panels) == set(report().features)
    for feature, own in curves.groupby("feature"):
        printed = [float(cell.rstrip("%")) for cell in panels[feature].xpath(".//tbody/tr/td[1]/text()")]
        assert sorted(printed) == pytest.approx(sorted(100 * own["mean"]), abs=0.051)
    assert len(page.find_class("explorable")) == len(
        page.xpath("//*[@class='explorable']/following-sibling::*[1]//table")
    )
    ids = page.xpath("//@id")
    assert len(ids) == len(set(ids))
    assert len(page.xpath("//script")) == 3 and not page.xpath("//b")
    assert len(document().screen.single_file().encode()) < 2_000_000


def test_each_of_many_features_has_a_curve_or_is_said_to_be_flat_or_not_computed():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 110))).add_prefix("f")
    slopes = np.arange(110)[::-1] * (np.arange(110) < 8)
    model = LinearRegression().fit(X, X @ slopes)
    model.coef_ = slopes.astype(float)
    result = reportgen.run(model, X, X @ slopes, suite={"partial_dependence": {"grid": 3}})
    page = lxml_html.fromstring(Document(result, Output()).screen.html)
    (section,) = page.xpath("//section[*[@id='partial_dependence']]")
    assert {panel[0].text_content() for panel in section.find_class("panel")} == set(X.columns[:8])
    flat, uncomputed = (note.text_content() for note in section.xpath("p[@class='note']"))
    assert re.findall(r"f\d+", flat) == list(X.columns[8:100]) and "computed for 10 other features" in uncomputed


def test_what_is_only_for_the_screen_is_neither_in_the_printed_page_nor_drawn_for_it():
    assert document().screen.html.count("<svg") > len(document().page.charts) + 5
    assert not re.search("<script|<svg|<details|data-steps|--dark", document().page.html)


def test_a_report_saved_without_steps_moves_between_the_thresholds_that_it_has():
    result = report().results["thresholds"]
    old = result.model_copy(update={"tables": {name: result.tables[name] for name in ("metrics", "table", "lift")}})
    html = Document(report().model_copy(update={"results": {"thresholds": old}, "gates": []}), Output()).screen.html
    assert f'max="{len(result.tables["table"]) - 1}"' in html


@pytest.mark.slow
def test_pointer_touch_and_keys_read_the_value_that_is_drawn_there(tab):
    panel = tab.locator("section:has(#partial_dependence) .panel", has=tab.get_by_text("age", exact=True)).first
    frame, readout = panel.locator(".explorable"), panel.locator(".readout strong")
    lines = panel.locator("tbody tr").evaluate_all("rows => rows.map(row => [...row.cells].map(c => c.textContent))")
    frame.focus()
    for key, line in ("ArrowRight", 0), ("ArrowRight", 1), ("End", -1), ("ArrowLeft", -2):
        tab.keyboard.press(key)
        assert readout.all_inner_texts() == lines[line]
    ends = """path => [0, path.getTotalLength()].map(at => path.getPointAtLength(at))
        .map(point => point.matrixTransform(path.getScreenCTM())).map(point => [point.x, point.y])"""
    start, end = frame.locator('path[stroke-width="1.7"]').evaluate(ends)
    for act, place, line in (tab.mouse.move, start, 0), (tab.touchscreen.tap, end, -1):
        act(*place)
        assert readout.all_inner_texts() == lines[line]
        spot = frame.locator(".spot").bounding_box()
        assert [spot["x"] + 6, spot["y"] + 6] == pytest.approx(place, abs=1.5)
    tab.keyboard.press("Escape")
    assert readout.count() == 0


@pytest.mark.slow
def test_the_slider_shows_the_saved_numbers_and_changes_nothing_outside_its_box(tab):
    steps, gaps = (report().table(f"thresholds.{name}") for name in ("steps", "step_gaps"))
    box = tab.locator(".explorer:has(.slider)")
    official, outside = box.inner_text(), tab.inner_text("body").replace(box.inner_text(), "")
    gap = gaps[(gaps["metric"] == "recall") & (gaps["threshold"] < 0.5)].iloc[-1]
    step = steps[steps["threshold"] == gap.threshold].iloc[0]
    box.locator("input[type=number]").fill(f"{100 * gap.threshold + 0.2:.1f}")
    metrics, counts, between = box.locator(".following").all_inner_texts()
    assert box.locator(".now output").inner_text() == f"{step['threshold']:.0%}"
    assert f"{step['recall']:.1%}" in metrics and f"{100 * gap.gap:.1f} points" in between
    assert f"{100 * gap.low:.1f} to {100 * gap.high:.1f}" in between and f"{gap.lowest_basis} “" in between
    told = report().table("slices.gaps").set_index("metric").loc["recall"]
    assert f"{100 * told['low']:.1f} to {100 * told['high']:.1f}" in official
    assert re.findall(r"\d+", counts) == [str(count) for count in step.iloc[-4:]]
    assert box.locator(".official").inner_text() == "in use 50%"
    assert tab.inner_text("body").replace(box.inner_text(), "") == outside
    box.get_by_role("button", name="Back").click()
    assert box.inner_text() == official


@pytest.mark.slow
def test_a_long_table_sorts_by_number_goes_back_and_filters(tab):
    section = tab.locator("section:has(#permutation_importance)")
    cells, head = section.locator("tbody tr:visible td:last-child"), section.locator("thead button").last
    before = cells.all_inner_texts()
    for falling in False, True:
        head.click()
        numbers = [float(text.removeprefix("about").split()[0].replace("−", "-")) for text in cells.all_inner_texts()]
        assert numbers == sorted(numbers, reverse=falling) and numbers[0] != numbers[-1]
    head.click()
    assert cells.all_inner_texts() == before
    section.get_by_label("Filter").fill("EXTRA")
    assert (cells.count(), section.locator("output").inner_text()) == (8, "8 / 12")


@pytest.mark.slow
def test_any_class_can_be_picked_even_one_that_the_printed_page_leaves_out(tab, pages):
    tab.goto((pages / "8.html").as_uri())
    curves, importance = (report(8).table(name) for name in ("partial_dependence.curves", "shap.importance"))
    printed = tab.locator(".key").first.inner_text()
    wanted = next(label for label in report(8).task.classes if label not in printed)
    tab.get_by_text("More features, for any class").click()
    tab.locator("section:has(#shap) select").select_option(wanted)
    shown = tab.locator(".of-class:visible td:last-child").all_inner_texts()
    means = sorted(importance[importance["output"] == wanted]["mean"], reverse=True)
    assert list(map(float, shown)) == pytest.approx(means, abs=0.01)
    tab.get_by_text("Curves for more classes").click()
    frame = tab.locator(".explorer .panel:visible", has=tab.get_by_text("age", exact=True)).locator(".explorable")
    frame.press("Home")
    first = curves[(curves["output"] == wanted) & (curves["feature"] == "age")]["mean"].iloc[0]
    (_, value) = frame.locator(".readout strong").all_inner_texts()
    assert float(value.strip("<%")) == pytest.approx(100 * first, abs=0.1)
    assert frame.locator("g[data-class]:not(.aside-class)").get_attribute("data-class") == wanted


LOOK = """() => {
    const style = (query) => getComputedStyle(document.querySelector(query));
    const boxes = (query) => [...document.querySelectorAll(query)].map((one) => one.getBoundingClientRect());
    const charts = [...document.querySelectorAll("svg.chart")].filter((one) => one.checkVisibility());
    const canvas = document.body.appendChild(document.createElement("p"));
    canvas.style.background = "Canvas";
    const isForced = matchMedia("(forced-colors: active)").matches;
    return {
        paper: isForced ? getComputedStyle(canvas).backgroundColor : style("html").backgroundColor,
        text: [style("h1").color, style(".chart text").fill],
        marks: [style(".bar").backgroundColor, style('.chart [stroke-width="1.7"]').stroke],
        cropped: charts.filter((one) => one.getBoundingClientRect().right > innerWidth).length,
        scale: Math.min(...charts.map((one) => one.getBoundingClientRect().width / one.viewBox.baseVal.width)),
        meanings: Math.min(...boxes("td.meaning").map((box) => box.height)),
        sideways: document.documentElement.scrollWidth > innerWidth,
    };
}"""


def assert_legible(look, is_dark):
    paper = channels(look["paper"])
    assert (luminance(paper) < 0.1) == is_dark
    assert min(contrast(paper, channels(colour)) for colour in look["text"]) > 4.5
    assert min(contrast(paper, channels(colour)) for colour in look["marks"]) > 3
    assert (look["cropped"], look["sideways"]) == (0, False)
    assert look["scale"] > 1.1 and look["meanings"] > 10


@pytest.mark.slow
@pytest.mark.parametrize(("scheme", "forced"), [("dark", "none"), ("dark", "active"), ("light", "active")])
def test_on_a_phone_charts_are_whole_and_legible_in_every_theme(tab, scheme, forced):
    tab.set_viewport_size({"width": 375, "height": 800})
    tab.emulate_media(color_scheme=scheme, forced_colors=forced)
    assert_legible(tab.evaluate(LOOK), scheme == "dark")


@pytest.mark.slow
def test_axe_finds_nothing_serious_in_the_dark_with_everything_open(tab, pages):
    from axe_playwright_python.sync_playwright import Axe

    tab.emulate_media(color_scheme="dark")
    tab.evaluate("document.querySelectorAll('#thresholds ~ * details, .explorer').forEach(one => one.open = true)")
    serious = [one for one in Axe().run(tab).response["violations"] if one["impact"] in ("serious", "critical")]
    assert [(one["id"], node["html"][:90]) for one in serious for node in one["nodes"]] == []


FORCED = {"browser.display.document_color_use": 2, "browser.display.use_system_colors": False}
BLACK = {"browser.display.background_color": "#000000", "browser.display.foreground_color": "#ffffff"}


@pytest.mark.slow
@pytest.mark.parametrize("preferences", [{"ui.systemUsesDarkTheme": 1}, FORCED | BLACK], ids=["dark", "forced"])
def test_firefox_shows_and_explores_it_too(pages, tmp_path, preferences):
    act = """const [chart, slider] = [".explorable", ".slider input"].map((query) => document.querySelector(query));
        chart.dispatchEvent(new KeyboardEvent("keydown", { key: "End" }));
        slider.stepDown();
        slider.dispatchEvent(new Event("input"));
        return [chart.querySelector(".readout strong").textContent, slider.getAttribute("aria-valuetext")];"""
    with firefox(tmp_path, **preferences) as send:
        send("SetWindowRect", width=450, height=800)
        send("Navigate", url=(pages / "2.html").as_uri())
        assert_legible(send("ExecuteScript", script=f"return ({LOOK})()", args=[]), is_dark=True)
        assert send("ExecuteScript", script=act, args=[]) == ["100.0%", "49%"]


@pytest.mark.slow
def test_a_picked_class_changes_the_sentences_too_and_survives_back(tab, pages):
    tab.goto((pages / "8.html").as_uri())
    wanted = report(8).task.classes[5]
    tab.locator("nav select").select_option(wanted)
    tab.goto((pages / "2.html").as_uri())
    tab.go_back()
    for key in "performance", "outcomes", "partial_dependence", "shap":
        answer = tab.locator(f"section:has(> #{key}) > .answer")
        assert answer.count() == 0 or f"“{wanted}”" in answer.inner_text(), key
    assert tab.locator(".answer .of-class:visible").count() >= 2
