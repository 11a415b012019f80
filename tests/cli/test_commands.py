import json
import os
import subprocess
import sys

import joblib
import pandas as pd
import pytest

import reportgen
from reportgen.analyses import ice
from reportgen.cli import main
from reportgen.config import Draft
from tests.loans import fitted, loans
from tests.programs import require_pango

X, y = loans(200)
FILES = ["--model", "model.joblib", "--data", "test.csv", "--target", "status"]


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that has a model and data, and gives its exit code and output."""
    joblib.dump(fitted(X, y), tmp_path / "model.joblib")
    pd.concat([X, y], axis=1).to_csv(tmp_path / "test.csv", index=False)
    (tmp_path / "small.yaml").write_text(
        "model: model.joblib\ndata: {test: test.csv, target: status}\nsuite: [performance, ice]\n"
    )
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["reportgen", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return call


def python(code, **environment):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | environment)


def test_options_a_config_from_init_and_python_give_the_same_numbers(cli, tmp_path):
    assert cli("run", *FILES, "--format", "json", "--out", "direct")[0] == 0
    assert cli("init", *FILES)[0] == 0
    code, output = cli("run", "report.yaml", "--format", "html")
    assert code == 0
    assert "report.html" in output
    reportgen.run(fitted(X, y), X, y).save("python", "json")
    direct, configured, in_python = (
        json.loads((tmp_path / name / "report.json").read_text())["results"] for name in ("direct", "report", "python")
    )
    assert direct == configured
    for name in "performance", "permutation_importance", "partial_dependence", "shap", "lime":
        assert direct[name]["tables"] == in_python[name]["tables"]


def test_the_starters_examples_run_once_uncommented(cli, tmp_path):
    assert cli("init", *FILES)[0] == 0
    text = (tmp_path / "report.yaml").read_text()
    for example in "features:", "  FEATURE", "baseline:", "gates:", "  - {", "register:":
        text = text.replace(f"\n# {example}", f"\n{example}")
    for blank, name in {"FEATURE": "age", "COLUMN": "job", "champion": "model", "defaults: true": "ice:"}.items():
        text = text.replace(blank, name)
    (tmp_path / "report.yaml").write_text(text)
    assert cli("run", "report.yaml", "--format", "json")[0] in (0, 1)
    statuses = [gate.status for gate in reportgen.load(tmp_path / "report").gates]
    assert len(statuses) == 5
    assert set(statuses) <= {"passed", "failed"}


def test_init_keeps_the_class_threshold_and_groups_that_it_is_given(cli, tmp_path):
    assert cli("init", *FILES, "--positive-class", "bad", "--threshold", "0.3", "--group", "job")[0] == 0
    config = Draft.read(tmp_path / "report.yaml").config()
    assert (config.model.positive_class, config.model.threshold, config.data.groups) == ("bad", 0.3, ["job"])


def test_ctrl_c_says_so_and_writes_nothing(cli, tmp_path, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("reportgen.analyses.data.run", interrupted)
    code, output = cli("run", *FILES)
    assert (code, "Interrupted" in output, (tmp_path / "report").exists()) == (130, True, False)


def test_the_format_may_be_repeated(cli, tmp_path):
    assert cli("run", *FILES, "--format", "junit", "--format", "markdown")[0] == 0
    assert {"junit.xml", "report.md"} <= {path.name for path in (tmp_path / "report").iterdir()}


def test_init_never_overwrites(cli, tmp_path):
    (tmp_path / "report.yaml").write_text("mine")
    assert cli("init", *FILES)[0] == 2
    assert (tmp_path / "report.yaml").read_text() == "mine"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (["--model", "modl.joblib"], "modl.joblib"),
        (["--model", "test.csv"], "test.csv"),
        (["--data", "nowhere.csv"], "nowhere.csv"),
        (["--target", "statos"], "did you mean 'status'"),
        (["--positive-class", "baad"], "did you mean 'bad'"),
        (["--format", "htlm"], "did you mean 'html'"),
        (["--out", "test.csv"], "is a file"),
    ],
)
def test_bad_input_gets_one_message_and_exit_2_with_nothing_written(cli, tmp_path, change, message):
    code, output = cli("run", *FILES, *change)
    assert code == 2
    assert message in output
    assert output.count("\n") == 1
    assert not (tmp_path / "report").exists()


def test_a_misspelt_feature_is_placed_in_the_config_before_any_analysis_runs(cli, tmp_path):
    (tmp_path / "bad.yaml").write_text(
        "model: model.joblib\ndata: {test: test.csv, target: status}\n"
        "suite:\n  performance:\n  ice:\n    features: [age, incme]"
    )
    code, output = cli("run", "bad.yaml")
    assert code == 2
    assert "bad.yaml, line 6: suite.ice.features.1: the model has no feature 'incme'; did you mean 'income'?" in output
    assert "performance" not in output


def test_a_failing_analysis_exits_3_and_the_page_says_so(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(ice, "run", lambda *_: 1 / 0)
    assert cli("run", "small.yaml", "--format", "html")[0] == 3
    page = (tmp_path / "report" / "report.html").read_text()
    assert "This report is incomplete." in page
    assert "ZeroDivisionError" in page


@pytest.mark.slow
def test_without_pango_the_html_is_written_and_the_remedy_given(cli, tmp_path):
    done = python(
        "import cffi, sys\n"
        "def refuse(self, name, *flags): raise OSError('cannot load library ' + name)\n"
        "cffi.FFI.dlopen = refuse\n"
        "sys.argv[1:] = ['run', 'small.yaml']\n"
        "from reportgen.cli import main; main()"
    )
    assert done.returncode == 3
    assert "install" in done.stderr.lower()
    assert "pango" in done.stderr.lower()
    assert sorted(path.name for path in (tmp_path / "report").glob("report.*")) == ["report.html", "report.json"]


@pytest.mark.slow
def test_with_source_date_epoch_two_processes_write_the_same_bytes(cli, tmp_path):
    require_pango()
    for name in "1", "2":
        code = f"import sys; sys.argv[1:] = {['run', *FILES, '--out', name]}; from reportgen.cli import main; main()"
        assert python(code, SOURCE_DATE_EPOCH="1700000000", PYTHONHASHSEED=name).returncode == 0
    for name in "report.json", "report.html", "report.pdf":
        assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "2" / name).read_bytes(), name


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], ["numpy", "pandas", "pydantic", "jinja2", "matplotlib"]),
        (["render", "report", "--format", "html"], ["sklearn", "numba", "eli5", "joblib"]),
    ],
)
def test_help_and_render_import_nothing_that_they_do_not_need(cli, arguments, unwanted):
    cli("run", "small.yaml", "--format", "json")
    done = python(
        f"import atexit, sys; sys.argv[1:] = {arguments}\n"
        f"atexit.register(lambda: print('loaded', [name for name in {unwanted} if name in sys.modules]))\n"
        "from reportgen.cli import main; main()"
    )
    assert done.returncode == 0
    assert done.stdout.endswith("loaded []\n")
