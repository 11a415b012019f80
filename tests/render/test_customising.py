import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import joblib
import pandas as pd
import pytest
import yaml

import reportgen
from reportgen import InputError
from reportgen.render.branding import legible, logo_asset
from reportgen.render.templating.text import plain_text
from reportgen.results.card_fields import needed_by
from tests.commands import exit_code
from tests.loans import fitted, loans
from tests.render.samples import html, report

EXAMPLES = Path(__file__).parents[2] / "examples"
X, y = loans(150)
MODEL = fitted(X, y)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


@pytest.fixture
def project(tmp_path, monkeypatch):
    joblib.dump(MODEL, tmp_path / "model.joblib")
    pd.concat([X, y], axis=1).to_csv(tmp_path / "test.csv", index=False)
    monkeypatch.chdir(tmp_path)
    return "model: model.joblib\ndata: {test: test.csv, target: status}\n"


def test_the_branded_example_extends_a_document_and_changes_one_macro_of_a_section(tmp_path):
    report("binary").save(tmp_path, "json")
    assert exit_code("render", tmp_path, "--config", EXAMPLES / "branded/report.yaml", "--format", "html") == 0
    page = (tmp_path / "report.html").read_text()
    for part in "House rules", "Which inputs does the model rely on?", "permutation importance", "Chair of the":
        assert part in page
    assert page.count("First release.") == 1
    assert 'class="logo" src="data:image/svg+xml' in page
    assert "4px solid #0b6e4f" in page
    assert str(EXAMPLES) not in page + (tmp_path / "report.json").read_text()


@pytest.mark.slow
def test_the_example_analysis_runs_through_its_entry_point_with_its_own_section(project, tmp_path):
    declared = tomllib.loads((EXAMPLES / "plugin/pyproject.toml").read_text())["project"]["entry-points"]
    ((group, entries),) = declared.items()
    installed = {
        "site/spread-1.0.dist-info/METADATA": "Name: spread\nVersion: 1.0\n",
        "site/spread-1.0.dist-info/entry_points.txt": f"[{group}]\nspread = {entries['spread']}\n",
    }
    write(tmp_path, installed | {"r.yaml": project + "suite: {spread: {bins: 5}}\noutput: {template: review}"})
    path = os.pathsep.join(map(str, [tmp_path / "site", EXAMPLES / "plugin"]))
    command = [sys.executable, "-m", "reportgen", "run", "r.yaml", "--format", "html"]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": path}, capture_output=True)
    assert "The middle 90% of predictions run from" in (tmp_path / "report/report.html").read_text()
    saved = reportgen.load("report")
    assert saved.table("spread.bins")["share"].sum() == pytest.approx(1)
    assert "comes from another package" in html(saved, "model_card")


def test_a_folder_or_a_file_can_be_the_template(tmp_path):
    write(
        tmp_path,
        {"model_card.html.j2": '{% extends "builtin/model_card.html.j2" %}{% block front %}Ours{% endblock %}'},
    )
    assert plain_text(html(report("binary"), str(tmp_path)).partition("<body>")[2]).startswith("Ours Contents")
    write(tmp_path, {"memo.html.j2": "{{ task.target }}", "document.html.j2": "{{ task.kind }}"})
    assert [html(report("binary"), path) for path in (tmp_path / "memo.html.j2", tmp_path)] == ["status\n", "binary\n"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("document.html.j2", "\n{% if %}", r"document.html.j2, line 2: Expected an expression"),
        ("document.html.j2", "\n\n{{ report.titel }}", r"document.html.j2, line 3: there is no attribute 'titel'"),
        ("document.html.j2", "\n{{ 1|nmu }}", r"document.html.j2, line 2: No filter named 'nmu'"),
        ("document.html.j2", '{% include "../x" %}', r"line 1: there is no template '../x'"),
        ("document.html.j2", "\n{{ report.__class__.__name__ }}", r"line 2: templates run in a sandbox"),
        ("model_card.html.j2", '{% extends "model_card.html.j2" %}', r'line 1: .*"builtin/'),
        ("sections/shap.html.j2", "{% macro answer() %}\n{{ 1 / 0 }}{% endmacro %}", r"shap.html.j2, line 2: ZeroDiv"),
        ("sections/shap.html.j2", "<p>Hello</p>", r"shap.html.j2: '<p>Hello</p>' is outside any macro"),
        (
            "sections/drift.html.j2",
            "\n{% macro finding_drift(v) %}{{ v.x }}{% endmacro %}{{ nothing }}",
            r"drift.html.j2, line 2",
        ),
    ],
)
def test_a_mistake_in_a_template_is_reported_by_file_and_line_and_nothing_is_written(tmp_path, name, text, message):
    write(tmp_path, {name: text})
    with pytest.raises(InputError, match=message):
        report("binary").save(tmp_path / "out", "html", template=tmp_path)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ({"template": "validaton"}, "output.template: .* did you mean 'validation'"),
        ({"templates": "nowhere"}, "output.templates: nowhere is not a folder"),
        ({"accent": "red;}"}, "output.accent: should be a colour"),
        ({"paper": "A5"}, "output.paper"),
        ({"logo": __file__}, "output.logo: .* not a picture"),
        ({"font": __file__}, "output.font: .* not a font"),
    ],
)
def test_a_bad_setting_is_refused_before_the_run(output, message):
    with pytest.raises(InputError, match=message):
        reportgen.run(MODEL, X, y, output=output)


def test_a_run_keeps_its_logo_and_a_saved_report_never_says_which_file_to_read(tmp_path, caplog):
    logo = EXAMPLES / "branded/logo.svg"
    made = reportgen.run(MODEL, X, y, suite=["weights"], output={"logo": logo, "footer": "<b>Secret</b>"})
    assert 'class="logo"' in made.save(tmp_path, "html")[0].read_text()
    saved = json.loads((tmp_path / "report.json").read_text())
    assert saved["config"]["output"]["logo"] == "logo.svg"
    saved["config"]["output"]["logo"] = str(logo)
    (tmp_path / "report.json").write_text(json.dumps(saved))
    again = reportgen.load(tmp_path).save(tmp_path / "again", "html")[0].read_text()
    assert ('class="logo"' in again, "&lt;b&gt;Secret" in again, "--config" in caplog.text) == (False, True, True)

    saved["config"]["output"]["template"] = str(EXAMPLES / "branded/templates")
    (tmp_path / "report.json").write_text(json.dumps(saved))
    with pytest.raises(InputError, match="a template of your own"):
        reportgen.load(tmp_path).save(tmp_path / "again", "html")


def test_a_logo_loses_its_editors_notes_and_a_pale_accent_is_darkened_for_text(tmp_path):
    write(
        tmp_path,
        {"a.svg": '<svg xmlns="http://www.w3.org/2000/svg" xmlns:e="e" e:file="/home/me/a"><e:view/><g/></svg>'},
    )
    content = logo_asset(tmp_path / "a.svg")[1]
    assert (b"home" in content, b"view" in content, b"g />" in content) == (False, False, True)
    assert (legible("#1f63a8"), legible("#ffffff") <= "#767676") == ("#1f63a8", True)


def test_card_text_comes_from_files_and_can_be_given_again_without_the_model(project, tmp_path):
    card = "card: {intended_use: text/use.md, caveats: {file: text/limits.txt}, owner: Risk, citation: 'https://a.example/b.md'}"
    files = {"text/use.md": "\ufeffRanks **lons**.", "text/limits.txt": "Old data."}
    write(tmp_path, files | {"r.yaml": f"{project}suite: [weights]\n{card}\noutput: {{formats: json}}"})
    assert exit_code("run", "r.yaml") == 0
    before = reportgen.load("report")
    assert list(before.card.values()) == ["Ranks **lons**.", "Old data.", "Risk", "https://a.example/b.md"]

    (tmp_path / "model.joblib").unlink()
    write(
        tmp_path,
        {"text/use.md": "Ranks loans.", "a.md": "## Owner\n\nAudit\n```\n## x\n```", "b.yaml": "version: 1.10"},
    )
    for option, file in ("--config", "r.yaml"), ("--card", "a.md"), ("--card", "b.yaml"):
        assert exit_code("render", "report", option, file, "--format", "json") == 0
    after = reportgen.load("report")
    assert after.card == before.card | {
        "intended_use": "Ranks loans.",
        "owner": "Audit\n```\n## x\n```",
        "version": "1.10",
    }
    assert after.created == before.created


@pytest.mark.parametrize(
    ("card", "message"),
    [
        ({"caveats": "nowhere.md"}, "card.caveats: cannot read nowhere.md"),
        ({"history": [{"verson": 1}]}, "card.history.0: .* did you mean 'version'"),
        ({"monitorng": "Monthly."}, "did you mean 'monitoring'"),
    ],
)
def test_a_mistake_in_the_card_is_refused(card, message):
    with pytest.raises(InputError, match=message):
        reportgen.run(MODEL, X, y, card=card)


def test_init_writes_the_fields_that_a_template_needs(project):
    files = "--model", "model.joblib", "--data", "test.csv", "--target", "status"
    assert exit_code("init", *files, "--template", "eu_annex_iv") == 0
    written = yaml.safe_load(Path("report.yaml").read_text())
    assert (list(written["card"]), written["output"]["template"]) == (needed_by("eu_annex_iv"), "eu_annex_iv")
    assert exit_code("run", "report.yaml", "--format", "json") == 0
