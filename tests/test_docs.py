"""The manual's examples work, and its links lead somewhere."""

import re
import shlex
import sys
import textwrap
from pathlib import Path

import joblib
import pytest

from reportgen.analyses import catalogue
from reportgen.cli import main
from reportgen.config import Config, Draft
from reportgen.inputs.specs import DataSpec
from reportgen.models.spec import ModelSpec
from reportgen.render.settings import Output
from tests.loans import fitted, loans
from tests.programs import require_pango

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    found = re.findall(rf"^ *```{language}\n(.*?)^ *```", (ROOT / page).read_text("utf-8"), re.MULTILINE | re.DOTALL)
    return [textwrap.dedent(block) for block in found]


@pytest.fixture
def credit(tmp_path, monkeypatch):
    """A folder, and Python names, like those that the manual speaks of."""
    X, y = loans(240)
    X, y = X.set_axis(["Income", "Age", "Marital", "Amount"], axis=1), y.rename("Status")
    model = fitted(X[:120], y[:120])
    joblib.dump(model, tmp_path / "model.joblib")
    X[:120].join(y).to_csv(tmp_path / "train.csv", index=False)
    X[120:].join(y).to_csv(tmp_path / "test.csv", index=False)
    monkeypatch.chdir(tmp_path)
    return {"model": model, "X_train": X[:120], "y_train": y[:120], "X_test": X[120:], "y_test": y[120:]}


@pytest.mark.parametrize(
    "text",
    [block for page in PAGES for block in blocks(page, "yaml") if "decided_by:" not in block],
    ids=lambda text: text[:25],
)
def test_every_config_in_the_manual_is_valid(text, tmp_path):
    (tmp_path / "text").mkdir()
    for name in "text/use.md", "text/known limits.txt":
        (tmp_path / name).write_text("Text.")
    (tmp_path / "logo.svg").write_bytes((ROOT / "examples" / "branded" / "logo.svg").read_bytes())
    (tmp_path / "report.yaml").write_text(text, "utf-8")
    assert Draft.read(tmp_path / "report.yaml").config().model_fields_set


@pytest.mark.parametrize(
    ("page", "written"), [("README.md", "report/report.pdf"), ("docs/configuration.md", "out/report.html")]
)
def test_the_python_examples_run(credit, page, written):
    require_pango()
    (code,) = blocks(page, "python")
    exec(code, credit)
    assert Path(written).stat().st_size > 100_000


def test_the_commands_of_the_readme_and_the_page_on_documents_run(credit, monkeypatch):
    Path("report.yaml").write_text("card: {owner: Risk}")
    Path("card.md").write_text("## Caveats\n\nNone known.")
    lines = [
        line
        for page in ("README.md", "docs/documents.md")
        for block in blocks(page, "sh")
        for line in block.split("\n")
    ]
    commands = [shlex.split(line, comments=True) for line in lines if line.startswith("reportgen ")]
    assert len(commands) >= 4
    for command in commands:
        monkeypatch.setattr(sys, "argv", [*command, "--format", "html"])
        with pytest.raises(SystemExit) as stop:
            main()
        assert stop.value.code == 0, command
    assert "None known." in Path("report/report.html").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file(page):
    links = re.findall(r'(?:\]\(|src=")(?!https?:|#)([^)#"]+)', page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_setting_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    kinds = [Config, ModelSpec, DataSpec, Output, *(module.Options for module in catalogue().values())]
    names = {field.alias or name for kind in kinds for name, field in kind.model_fields.items()}
    assert sorted(name for name in names if not re.search(rf"[`.{{ ]{name}[`:]", manual)) == []
