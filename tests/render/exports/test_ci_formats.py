import csv
import io
import re
from functools import partial
from html import unescape
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import cmarkgfm
import junitparser
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prometheus_client.openmetrics.parser import text_string_to_metric_families

import reportgen
from reportgen import OutputError
from reportgen.outputs.formats.csv import to_csv
from reportgen.render.blocks.markdown import inline
from tests.browser import opened
from tests.loans import fitted, loans

ODD = '=a|b <img src=x> *c* [d](e) "f" \\ &amp; $g$'
JENKINS = "sandbox allow-same-origin; default-src 'none'; img-src 'self'; style-src 'self';"


@pytest.fixture(scope="module")
def report():
    X, y = loans(300)
    X = X.rename(columns={"income": ODD})
    gates = [
        {"metric": "roc_auc", "min": 0.5},
        {"metric": "roc_auc", "min": 0.5},
        {"feature": ODD, "max_share": 0.01},
        {"max_drift": 0.1, "name": "two\nlines\x00"},
        {"metric": "recall", "min": 1, "waiver": {"reason": ODD, "expires": "2999-01-01"}},
    ]
    suite = {"performance": None, "partial_dependence": {"features": [ODD]}, "shap": {"rows": 50, "background": 10}}
    return reportgen.run(fitted(X, y), X, y, gates=gates, title=ODD, suite=suite, card={"caveats": "|a|\n|-:|\n|1|"})


@pytest.fixture(scope="module")
def folder(report, tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("GITHUB_STEP_SUMMARY", raising=False)
        report.save(folder, "html,markdown,junit,metrics,csv,html_assets")
    return folder


def github(markdown):
    return cmarkgfm.github_flavored_markdown_to_html(markdown, cmarkgfm.Options.CMARK_OPT_UNSAFE)


def test_markdown_opens_with_the_verdict_and_has_a_whole_line_for_each_gate(folder):
    html = github((folder / "report.md").read_text(encoding="utf-8"))
    assert unescape(html).startswith(f"<h2>{ODD}</h2>\n<p>❌ <strong>The model does not meet its release")
    assert "1 of 5 gates failed. " in html
    lines = [re.findall("<td>(.*?)</td>", line) for line in html.partition("</table>")[0].split("<tr>")[2:]]
    assert [cells[0].split(maxsplit=1)[1] for cells in lines] == [
        "Failed",
        "Not evaluable",
        "Waived",
        "Passed",
        "Passed",
    ]
    assert unescape(lines[2][4]).endswith(ODD)
    assert not {"img", "a", "em", "code"} & set(re.findall(r"<(\w+)", html))


PIECES = [*"\\`*_[]()<>|~&#!$:-+=. a1", "www.a.org", "https://a.org", "&lt;", "<strong>", "1. ", "---", "¶"]


@settings(derandomize=True, max_examples=500)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join).filter(str.strip))
def test_any_text_stays_text_in_markdown(text):
    for markdown, around in (
        (f"- {inline(text)}", "ul li"),
        (f"|x|\n|-|\n| {inline(text)} |", "table thead tr th tbody tr td"),
    ):
        html = github(markdown)
        assert re.findall(r"<(\w+)", html) == around.split()
        shown = unescape(re.findall(r"<(?:li|td)>(.*)</", html)[0])
        assert shown.replace("\u2060", "") == " ".join(text.split())


def test_markdown_notifies_nobody():
    assert not re.search(r"[@#]\w", inline("@team #12"))


def test_the_job_summary_is_added_to_and_never_overfilled(report, tmp_path, monkeypatch):
    summary = tmp_path / "summary"
    summary.write_bytes(b"earlier")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    report.save(tmp_path / "out", "junit")
    assert summary.read_bytes() == b"earlier"
    report.save(tmp_path / "out", "markdown")
    assert summary.read_bytes() == b"earlier\n" + (tmp_path / "out/report.md").read_bytes() + b"\n"
    summary.write_bytes(b"x" * (2**20 - 100))
    with pytest.raises(OutputError, match="1 MiB"):
        report.save(tmp_path / "out", "markdown")
    assert summary.stat().st_size == 2**20 - 100


def test_junit_has_a_distinct_case_for_each_gate_and_analysis(report, folder):
    xml = junitparser.JUnitXml.fromfile(str(folder / "junit.xml"))
    gates, analyses = map(list, xml)
    outcomes = [[type(result).__name__ for result in case.result] for case in gates]
    assert outcomes == [[], [], ["Failure"], ["Error"], ["Skipped"]]
    assert len({case.name for case in gates}) == 5
    assert ODD in gates[2].result[0].message
    assert [case.name for case in analyses] == list(report.results)
    written = xml.tests, xml.failures, xml.errors, xml.skipped
    xml.update_statistics()
    assert written == (xml.tests, xml.failures, xml.errors, xml.skipped)


def test_metrics_are_valid_openmetrics(report, folder):
    families = text_string_to_metric_families((folder / "metrics.txt").read_text(encoding="utf-8"))
    values = {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}
    assert values["reportgen_metric", "roc_auc"] == round(report.table("performance.metrics")["value"][0], 4)
    assert values["reportgen_importance_share", ODD] > 0.01
    assert values["reportgen_passed",] == 0
    assert [value for key, value in values.items() if key[0] == "reportgen_gate_passed"] == [1, 1, 0, 0, 0]


def test_machine_formats_stay_english(report, folder, tmp_path):
    report.save(tmp_path, "junit,metrics", language="zh")
    for name in "junit.xml", "metrics.txt":
        assert (tmp_path / name).read_bytes() == (folder / name).read_bytes()


def test_csv_holds_the_saved_tables_and_no_more(report, folder):
    written = pd.read_csv(folder / "tables/performance.metrics.csv")
    pd.testing.assert_frame_equal(written, report.table("performance.metrics"), check_dtype=False, rtol=1e-12)
    saved = reportgen.load(folder)
    lengths = {path.stem: len(pd.read_csv(path)) for path in (folder / "tables").iterdir()}
    assert lengths == {name: len(saved.table(name)) for name in saved.tables if len(saved.table(name))}
    assert lengths.get("shap.values", 0) < len(report.table("shap.values"))


def test_csv_has_no_formula_and_keeps_negative_numbers():
    content = to_csv(["=a"], [["\t+1"], ["@b"], ["c;=d"], [-1.5], ["风险"]]).decode("utf-8-sig")
    assert [cell for (cell,) in csv.reader(io.StringIO(content))] == ["'=a", "'\t+1", "'@b", "c;=d", "-1.5", "风险"]
    assert '"c;=d"' in content


class _Jenkins(SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("Content-Security-Policy", JENKINS)
        super().end_headers()


@pytest.mark.slow
def test_split_html_keeps_its_look_under_the_jenkins_policy_and_one_file_does_not(folder):
    look = """() => ({
        verdict: getComputedStyle(document.querySelector(".verdict")).backgroundColor,
        bars: [...document.querySelectorAll(".bar")].map(bar => Math.round(bar.offsetWidth)),
        aligned: getComputedStyle(document.querySelector(".written td")).textAlign,
        charts: [...document.querySelectorAll("svg.chart")].map(chart => chart.getBoundingClientRect().width),
    })"""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Jenkins, directory=folder)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        with opened(folder / "report.html") as (page, _, complaints):
            expected = page.evaluate(look)
            page.goto(f"http://127.0.0.1:{server.server_port}/index.html")
            split, refused = page.evaluate(look), list(complaints)
            page.goto(f"http://127.0.0.1:{server.server_port}/report.html")
            single = page.evaluate(look)
        server.shutdown()
    assert max(expected["bars"]) > 100 and max(expected["charts"]) > 0
    assert split == expected
    assert all(single[part] != expected[part] for part in expected)
    assert not [text for text in refused if not re.search("font|favicon|404|script", text)]
