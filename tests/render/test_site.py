import json
import re

import numpy as np
import pytest
from sklearn.linear_model import PoissonRegressor

import reportgen
from tests.browser import barriers, opened
from tests.commands import exit_code
from tests.loans import fitted, loans

X, y = loans(300)


@pytest.fixture
def runs(tmp_path, monkeypatch):
    """Two reports of one model, whose folders' names run against their dates, and one of another."""
    plans = [("b", "<b>Loans</b>", ["age", "job"]), ("a", "<b>Loans</b>", list(X)), ("c", "Other", ["age"])]
    for day, (name, title, features) in enumerate(plans):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(1_800_000_000 + 86_400 * day))
        gates = [] if name == "c" else [{"metric": "roc_auc", "min": 0.7}]
        suite = {"performance": None, "permutation_importance": {"repeats": 2}}
        report = reportgen.run(fitted(X[features], y), X, y, title=title, gates=gates, suite=suite)
        report.save(tmp_path / "runs" / name, "junit")
    monkeypatch.chdir(tmp_path)
    return tmp_path / "runs"


@pytest.mark.slow
def test_the_site_shows_each_models_latest_status_and_history_with_working_links(runs, tmp_path):
    reportgen.load(runs / "a").save(runs / "a", "html")
    assert exit_code("site", runs, runs / "a", "--out", "site") == 0
    old, new = (f"{reportgen.load(runs / name).table('performance.metrics')['value'][0]:.3f}" for name in "ba")
    with opened(tmp_path / "site/index.html", width=390) as (page, _, complaints):
        loans_line, other_line = page.locator("tbody tr").all_inner_texts()
        assert all(text in loans_line for text in ("<b>Loans</b>", "2 reports", "Passed", new, f"was {old}", "income"))
        assert "No gates" in other_line
        page.click("text=<b>Loans</b>")
        latest, first = page.locator(".runs tbody tr").all_inner_texts()
        assert "Passed" in latest and new in latest and "Failed" in first and old in first
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        page.click("text=Model card")
        page.click("text=This model's history")
        page.click("text=Model card")
        page.click("text=Model reports")
        page.wait_for_url("**/site/index.html")
        assert not complaints
    for path in (tmp_path / "site").glob("*.html"):
        for target in re.findall(r'<a href="([^"#]+)"', path.read_text(encoding="utf-8")):
            assert (tmp_path / "site" / target).is_file()


def test_a_count_model_is_followed_by_its_deviance_and_never_by_r2_or_mae(tmp_path):
    counts = np.random.default_rng(0).poisson(X["age"] / 40)
    report = reportgen.run(PoissonRegressor().fit(X[["age"]], counts), X[["age"]], counts, suite=["performance"])
    report.save(tmp_path / "run", "markdown")
    assert exit_code("site", tmp_path / "run", "--out", tmp_path / "site") == 0
    for path in tmp_path / "run/report.md", *tmp_path.glob("site/*.html"):
        text = re.sub("<(style|script).*?</(style|script)>", "", path.read_text("utf-8"), flags=re.S)
        assert "Poisson deviance" in text and not re.search("R²|MAE|RMSE|absolute error", text)


def test_only_files_that_a_run_wrote_in_its_folder_are_published(runs, tmp_path):
    (runs / "c/customers.csv").write_text("private")
    (runs / "outside.txt").write_text("private")
    listing = json.loads((runs / "c/manifest.json").read_bytes())
    listing["sha256"] |= {"../outside.txt": "0", "../c/customers.csv": "0"}
    (runs / "c/manifest.json").write_text(json.dumps(listing))
    assert exit_code("site", runs / "c", "--out", "site") == 0
    assert not [path for path in (tmp_path / "site").rglob("*.*") if path.read_bytes() == b"private"]


def test_a_site_built_again_keeps_the_reports_that_it_had(runs, tmp_path):
    def count(*sources):
        assert exit_code("site", *sources, "--out", "site") == 0
        return len(list((tmp_path / "site").rglob("report.json")))

    assert [count(runs / "c"), count("site/reports", runs / "b"), count(runs / "b")] == [1, 2, 2]
    assert exit_code("verify", "site") == 0
    assert exit_code("site", "nowhere") == exit_code("site", runs, "--out", runs / "a") == 2


def test_every_document_of_one_run_is_published_and_survives_a_rebuild(runs, tmp_path):
    report = reportgen.load(runs / "a")
    report.save(runs / "a", "html")
    report.save(runs / "slides", "html", template="review")
    for sources in [runs], ["site/reports"]:
        assert exit_code("site", *sources, "--out", "site") == 0
        index = (tmp_path / "site/index.html").read_text("utf-8")
        pages = {text: target for target, text in re.findall(r'<a href="([^"]+)/in-site.html">(.*?)<', index)}
        assert {text: (tmp_path / "site" / home / "report.html").read_bytes() for text, home in pages.items()} == {
            "Model card": (runs / "a/report.html").read_bytes(),
            "Model review": (runs / "slides/report.html").read_bytes(),
        }
        assert 'href="../../../index.html"' in (tmp_path / "site" / pages["Model review"] / "in-site.html").read_text()
        assert exit_code("verify", tmp_path / "site" / pages["Model review"]) == 0


@pytest.mark.slow
def test_the_site_says_why_a_model_failed_and_what_was_opened_and_closed_within_the_screen(tmp_path, monkeypatch):
    point = {"title": "No fallback", "due": "2020-01-01"}
    registers = [{"title": "Stale labels"}], [{"title": "Stale labels", "status": "closed"}, point]
    for day, register in enumerate(registers):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(1_800_000_000 + 86_400 * day))
        gates = [{"metric": "roc_auc", "min": 0.999}]
        report = reportgen.run(fitted(X, y), X, y, gates=gates, suite=["performance"], register=register, seed=day)
        report.save(tmp_path / f"runs/{day}", "json")
    for number in range(8):
        report.save(
            tmp_path / f"runs/a-long-name-for-a-folder-{number}", "html", template="summary", footer=str(number)
        )
    assert exit_code("site", tmp_path / "runs", "--out", tmp_path / "site") == 0
    with opened(tmp_path / "site/index.html", width=1000) as (page, _, _):
        line = page.inner_text("tbody tr")
        assert all(text in line for text in ("at least 0.999", "No fallback", "1 opened, 1 closed", "overdue"))
        assert page.evaluate("document.documentElement.scrollWidth") <= 1000 and barriers(page) == []
        page.click("tbody th a")
        assert barriers(page) == []
        assert page.get_by_role("link", name="Evidence").first.get_attribute("href").endswith("#evidence-performance")
        page.click(".runs thead th:first-child button")
        assert page.locator(".runs .rank").all_inner_texts() == ["1", "2"]
        assert re.search(r"New\s.*No fallback.*\sClosed\s.*Stale labels", page.inner_text("main"), re.S)
        assert page.evaluate("document.documentElement.scrollWidth") <= 1000
