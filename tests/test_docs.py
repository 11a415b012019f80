"""The manual's examples work, its links lead somewhere, and its reference is up to date."""

import re
import shlex
import shutil
import textwrap
from pathlib import Path

import joblib
import pandas as pd
import pytest
import yaml

import reportgen
from reportgen.config import Config, Draft
from reportgen.review.decision import results_hash
from tests import reference
from tests.commands import exit_code
from tests.loans import fitted, loans
from tests.programs import require_pango

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def steps(page):
    """The language and the text of each block of code."""
    found = re.findall(r"^ *```(\w*)\n(.*?)^ *```", (ROOT / page).read_text("utf-8"), re.MULTILINE | re.DOTALL)
    return [(language, textwrap.dedent(text)) for language, text in found]


def blocks(page, language):
    return [text for kind, text in steps(page) if kind == language]


@pytest.fixture
def credit(tmp_path, monkeypatch):
    """A folder, and Python names, like those that the manual speaks of."""
    X, y = loans(240)
    X, y = X.set_axis(["Income", "Age", "Marital", "Amount"], axis=1), y.rename("Status")
    model = fitted(X[:120], y[:120])
    joblib.dump(model, tmp_path / "model.joblib")
    X[:120].join(y).to_csv(tmp_path / "train.csv", index=False)
    for name, year in ("test.csv", "2029"), ("recent.csv", "2030"):
        X[120:].join(y).assign(applied=pd.date_range(year, periods=120)).to_csv(tmp_path / name, index=False)
    monkeypatch.chdir(tmp_path)
    return {"model": model, "X_train": X[:120], "y_train": y[:120], "X_test": X[120:], "y_test": y[120:]}


@pytest.mark.parametrize(
    "text",
    [block for page in PAGES for block in blocks(page, "yaml") if "decided_by:" not in block],
    ids=lambda text: text[:25],
)
def test_every_config_in_the_manual_is_valid(text, tmp_path):
    (tmp_path / "logo.svg").write_bytes((ROOT / "examples" / "branded" / "logo.svg").read_bytes())
    (tmp_path / "report.yaml").write_text(text, "utf-8")
    assert Draft.read(tmp_path / "report.yaml").config().model_fields_set


@pytest.mark.parametrize(("page", "written"), [("README.md", "mine/report.pdf"), ("docs/models.md", "out/report.html")])
def test_the_python_examples_run(credit, page, written):
    require_pango()
    (code,) = blocks(page, "python")
    exec(code, credit)
    assert Path(written).stat().st_size > 100_000


def add_to_config(text):
    """Lay a page's settings over those in report.yaml, as its reader would."""
    config = yaml.safe_load(Path("report.yaml").read_bytes())
    for key, value in yaml.safe_load(text).items():
        config[key] = config.get(key, {}) | value if isinstance(value, dict) else value
    Path("report.yaml").write_text(yaml.safe_dump(config))


def follow(page):
    """Do a page's steps in order. To be quick, it makes no PDF and cuts down the suite of a report.yaml."""
    for language, text in steps(page):
        if language == "yaml" and "decided_by:" in text:
            Path("decision.yaml").write_text(text.replace("5f0c…", results_hash(reportgen.load("report"))))
        elif language == "yaml" and Path("report.yaml").exists():
            add_to_config(text)
        for line in re.findall("^reportgen (.*)", text, re.MULTILINE):
            formats = ["--format", "html"] if line.startswith(("run", "render")) else []
            assert exit_code(*shlex.split(re.sub("pdf,", "", line)), *formats) == 0, line
            if line.startswith("init"):
                add_to_config("suite: {defaults: false, performance: true}")


def text_of(path):
    return Path(path).read_text("utf-8")


@pytest.mark.slow
def test_the_first_run_works_in_both_languages(credit):
    follow("docs/README.zh.md")
    assert "模型验证报告" in text_of("验证报告/report.html")
    # The report that those steps left stands in for the example's.
    follow("README.md")
    assert "ROC AUC" in text_of("mine/report.html")
    assert Path("validation/report.html").exists() and Path("slides/report.html").exists()


def test_the_steps_to_a_compliance_file_work(credit):
    follow("docs/compliance.md")
    assert "Annex IV" in text_of("annex/report.html")
    assert "Business loans" in text_of("annex/report.html")
    assert not reportgen.load("monitoring").table("current.performance.metrics").empty


def test_the_steps_to_a_recorded_decision_work(credit):
    follow("docs/meeting.md")
    assert "No fallback when the bureau is down" in text_of("summary/report.html")
    assert "Retest on a full year of loans" in text_of("report/report.html")


def test_the_example_of_a_template_renders(tmp_path):
    (tmp_path / "own.html.j2").write_text(*blocks("docs/customising.md", "jinja"))
    saved = reportgen.load(ROOT / "tests/results/format_2.json")
    saved.save(tmp_path / "out", "html", template=tmp_path / "own.html.j2")
    assert re.search(r"Accuracy is \d", text_of(tmp_path / "out/report.html"))


def test_the_steps_to_a_gated_model_work(credit):
    shutil.copy("model.joblib", "champion.joblib")
    follow("docs/ci.md")
    assert [gate.status for gate in reportgen.load("report").gates] == ["passed", "passed", "passed", "waived"]
    assert Path("public/index.html").exists()


def anchors(page):
    headings = re.findall("^#+ (.*)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r'(?:\]\(|src=")(?!https?:)([^)#"]*)#?([^)"]*)', text_of(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_reference_says_what_the_source_does():
    assert text_of(reference.PAGE) == reference.page(), "run: python -m tests.reference"


def test_the_schema_tells_editors_what_a_rule_and_an_analysis_are():
    schema = Config.model_json_schema()
    assert "One feature alone" in schema["properties"]["findings"]["properties"]["leak"]["description"]
    assert "Shapley" in schema["$defs"]["Suite"]["properties"]["shap"]["description"]
