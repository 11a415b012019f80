"""The pipelines in examples/ci, and the reference's gates."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import joblib
import pandas as pd
import pytest
import yaml

import reportgen
from tests import reference
from tests.commands import exit_code
from tests.loans import fitted, loans
from tests.programs import require, require_pango

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parent.parent / "examples/ci"
X, y = loans(600)
TRAIN, LABELS = loans(600, seed=1)
GOOD, POOR = fitted(TRAIN, LABELS), fitted(TRAIN, LABELS.sample(frac=1, random_state=0))


def github():
    steps = yaml.safe_load((EXAMPLES / "github.yml").read_bytes())["jobs"]["report"]["steps"]
    commands = [line for step in steps if step.get("name") != "Install" for line in step.get("run", "").splitlines()]
    return commands, [step["with"]["path"] for step in steps if "upload" in step.get("uses", "")]


def gitlab():
    report, pages = map(yaml.safe_load((EXAMPLES / "gitlab-ci.yml").read_bytes()).get, ("report", "pages"))
    paths = [*report["artifacts"]["paths"], *report["artifacts"]["reports"].values(), *pages["artifacts"]["paths"]]
    return report["script"] + pages["script"], paths


def jenkins():
    text = (EXAMPLES / "Jenkinsfile").read_text()
    commands = [line.removeprefix(".venv/bin/") for line in re.findall("sh '(.*)'", text) if "pip install" not in line]
    return commands, [*re.findall("testResults: '(.*?)'", text), "report/index.html"]


def run(command):
    program, *arguments = shlex.split(command)
    return exit_code(*arguments) if program == "reportgen" else subprocess.call([require(program), *arguments])


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    joblib.dump(GOOD, "model.joblib")
    joblib.dump(fitted(TRAIN[["age", "job"]], LABELS), "champion.joblib")
    pd.concat([X, y], axis=1).to_csv("test.csv", index=False)
    pd.concat([TRAIN, LABELS], axis=1).to_csv("train.csv", index=False)
    shutil.copy(EXAMPLES / "report.yaml", tmp_path)


@pytest.mark.parametrize("pipeline", [github, gitlab, jenkins])
def test_a_pipeline_passes_a_good_model_and_makes_what_it_publishes(pipeline):
    require_pango()
    commands, paths = pipeline()
    assert [run(command) for command in commands] == [0] * len(commands)
    assert paths and all(Path(path).exists() for path in paths)
    assert reportgen.load("report").status == "passed"


def test_a_pipeline_stops_a_poor_model_and_says_why(capsys):
    require_pango()
    joblib.dump(POOR, "model.joblib")
    assert run(github()[0][0]) == 1
    assert Path("report/report.pdf").exists()
    assert "Failed | ROC AUC | at least 0.75" in Path("summary.md").read_text(encoding="utf-8")
    assert "Failed: ROC AUC is" in capsys.readouterr().out


def test_the_workflow_passes_actionlint():
    assert subprocess.call([require("actionlint"), EXAMPLES / "github.yml"]) == 0


def test_every_gate_in_the_reference_can_be_evaluated():
    gates = [kind.example.replace("COLUMN", "job").replace("NAME", "income") for kind in reference.GATES]
    config = (
        Path("report.yaml").read_text().partition("gates:")[0] + "gates:\n" + "".join(f"  - {gate}\n" for gate in gates)
    )
    settings = yaml.safe_load(config)
    model = settings["model"] if isinstance(settings["model"], dict) else {"path": settings["model"]}
    Path("report.yaml").write_text(yaml.safe_dump(settings | {"model": model | {"favourable_class": "good"}}))
    assert run("reportgen run report.yaml --train train.csv --format markdown") == 1
    results = reportgen.load("report").gates
    assert len(results) == len(gates) > 10
    assert all(gate.value is not None for gate in results)
