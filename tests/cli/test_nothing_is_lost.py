import json
import shutil
from pathlib import Path

import joblib
import pandas as pd
import pytest

import reportgen
from tests.commands import exit_code
from tests.loans import fitted, loans

X, y = loans(120)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    joblib.dump(fitted(X, y), "model.joblib")
    pd.concat([X, y], axis=1).to_csv("test.csv", index=False)


def run(*formats, **settings):
    config = {"model": "model.joblib", "data": {"test": "test.csv", "target": "status"}, "suite": ["data"]}
    config |= {"output": {"dir": "out", "formats": formats}} | settings
    Path("report.yaml").write_text(json.dumps(config))
    return exit_code("run", "report.yaml")


def place(name, text="mine"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def contents(folder="out"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def refused(capsys):
    """Checks that a command exits 2 before any step, names the file and a remedy, and changes nothing."""

    def check(command, name):
        capsys.readouterr()
        before, code, said = contents(), command(), capsys.readouterr().err
        assert (code, contents()) == (2, before)
        assert said.startswith("error:") and str(Path(name)) in said and "--out" in said

    return check


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("junit.xml", "junit"),
        ("index.html", "html_assets"),
        ("assets/style.css", "html_assets"),
        ("assets/chart-2.svg", "html_assets"),
        ("assets", "html_assets"),
        ("README.md", "huggingface"),
        ("manifest.json", "json"),
        ("report.json", "json"),
        ("reasons.csv", "json"),
        ("tables/data.features.csv", "csv"),
        ("report.pdf/notes.txt", "pdf"),
    ],
)
def test_someone_elses_file_stops_a_run_before_it_starts(refused, name, format):
    place(f"out/{name}", '{"sha256": {"app.js": "0"}}')
    refused(lambda: run(format, suite={"reasons": {"export": True}}), f"out/{name}".removesuffix("/notes.txt"))


def test_files_that_are_not_in_the_way_stop_nothing():
    for name in "README.md", "assets/photo.jpg", "tables/mine.csv":
        place(f"out/{name}")
    mine = contents()
    assert [run("csv", "html_assets", title=title) for title in "ab"] == [0, 0]
    assert mine.items() <= contents().items()


@pytest.mark.parametrize("name", ["junit.xml", "tables"])
@pytest.mark.parametrize("dangling", [True, False])
def test_a_link_is_neither_followed_nor_replaced(refused, name, dangling):
    assert run("junit", "csv") == 0
    Path("out", name).rename("moved")
    Path("out", name).symlink_to(Path("nowhere" if dangling else "moved").absolute())
    refused(lambda: run("junit", "csv"), f"out/{name}")
    assert run(title="Other results") == 0
    assert Path("out", name).is_symlink() and Path("moved").exists()


def test_a_file_edited_since_stops_run_render_and_save(refused):
    assert run("junit") == 0
    place("out/junit.xml", "signed")
    refused(lambda: run("junit"), "out/junit.xml")
    refused(lambda: exit_code("render", "out", "--format", "junit"), "out/junit.xml")
    with pytest.raises(reportgen.InputError, match="has changed since"):
        reportgen.load("out").save("out", "junit")


def test_compare_and_site_leave_other_files_alone(refused):
    assert run(output={"dir": "old", "formats": []}) == 0
    place("out/comparison.md")
    place("out/index.html")
    refused(lambda: exit_code("compare", "old", "old", "--out", "out"), "out/comparison.md")
    refused(lambda: exit_code("site", "old", "--out", "out"), "out/index.html")


@pytest.mark.parametrize("baseline", ["out", "out/report.json", "out/../out/report.json", "link"])
def test_a_run_does_not_replace_its_baseline(refused, baseline):
    assert run() == 0
    Path("link").symlink_to("out")
    refused(lambda: run(baseline=baseline), "report.json")


def test_saving_does_not_replace_the_baseline_of_a_run_in_python():
    reportgen.run("model.joblib", X, y, suite=["performance"]).save("out", "json")
    report = reportgen.run("model.joblib", X, y, suite=["performance"], baseline="out")
    with pytest.raises(reportgen.InputError, match="is an input"):
        report.save("out", "json")
    assert report.save("new", "json") == [Path("new/report.json")]


def test_no_input_is_removed_as_a_file_of_earlier_results(refused):
    assert run("markdown", "csv") == 0
    refused(lambda: run(card={"caveats": "out/report.md"}), "out/report.md")
    refused(lambda: run(data={"test": "out/tables/data.features.csv", "target": "rows"}), "data.features.csv")
    place("card.yaml", "caveats: {file: out/report.md}")
    refused(lambda: exit_code("render", "out", "--card", "card.yaml"), "out/report.md")


def test_render_rewords_a_report_in_its_own_folder_and_keeps_its_export():
    assert run("junit", suite={"reasons": {"export": True}}) == 0
    place("card.yaml", "owner: Retail risk")
    place("alone/notes.txt")
    shutil.copy("out/report.json", "alone")
    for folder in "out", "alone":
        assert exit_code("render", folder, "--card", "card.yaml") == exit_code("verify", folder) == 0
        assert reportgen.load(folder).card == {"owner": "Retail risk"}
    assert Path("out/reasons.csv").is_file()


def test_render_updates_every_format_in_the_folder_and_names_any_that_it_removes(capsys):
    assert run("junit") == exit_code("render", "out", "--format", "markdown,csv") == 0
    place("new.yaml", "title: Second title\noutput: {formats: [metrics]}")
    before = contents()
    assert exit_code("render", "out", "--config", "new.yaml") == exit_code("verify", "out") == 0
    assert contents().keys() == {*before, Path("out/metrics.txt")}
    assert "Second title" in Path("out/report.md").read_text("utf-8")
    assert "Removed" not in capsys.readouterr().out
    place("new.yaml", "title: Third title")
    assert exit_code("render", "out", "--config", "new.yaml", "--format", "markdown") == 0
    assert f"Removed {Path('out/junit.xml')}" in capsys.readouterr().out


def test_a_folder_keeps_its_document_until_another_is_named():
    def page(*options):
        assert exit_code("render", *options, "--format", "html") == exit_code("verify", "brief") == 0
        return Path("brief/report.html").read_text("utf-8")

    assert run("json") == 0
    assert json.loads(Path("out/manifest.json").read_text()).keys() == {"sha256"}
    summary = page("out", "--out", "brief", "--template", "summary", "--language", "zh")
    assert exit_code("render", "brief", "--template", "review", "--format", "junit") == 0
    assert page("brief") == summary
    assert '<html lang="en"' in page("brief", "--template", "summary")


@pytest.mark.parametrize("holder", ["site", "compare"])
def test_a_site_or_a_comparison_is_not_taken_over(refused, holder):
    assert run(output={"dir": "old", "formats": []}) == 0
    commands = {
        "site": lambda: exit_code("site", "old", "--out", "out"),
        "compare": lambda: exit_code("compare", "old", "old", "--out", "out", "--format", "markdown"),
        "run": run,
        "render": lambda: exit_code("render", "old", "--out", "out", "--format", "junit"),
    }
    assert commands.pop(holder)() == 0
    for command in commands.values():
        refused(command, "out")


def test_a_site_keeps_the_results_that_a_later_run_replaced_until_they_are_deleted():
    for seed in 0, 1:
        assert run("html", seed=seed) == exit_code("site", "out", "--out", "public") == 0
    kept = {reportgen.load(path).config["seed"]: path for path in Path("public").rglob("report.json")}
    assert kept.keys() == {0, 1} and kept[0].with_name("report.html").exists()
    shutil.rmtree(kept[0].parent)
    place("card.yaml", "owner: Retail risk")
    assert exit_code("render", "out", "--card", "card.yaml") == exit_code("site", "out", "--out", "public") == 0
    (reworded,) = map(reportgen.load, Path("public").rglob("report.json"))
    assert (reworded.config["seed"], reworded.card) == (1, {"owner": "Retail risk"})


@pytest.mark.parametrize("epoch", ["1000000000", "4000000000"])
def test_only_a_run_replaces_a_runs_results(refused, epoch, monkeypatch):
    assert run() == 0
    monkeypatch.setenv("SOURCE_DATE_EPOCH", epoch)
    assert run(output={"dir": "other", "formats": []}) == 0
    shutil.copy("other/report.json", "out/last-year.json")
    refused(lambda: exit_code("render", "out/last-year.json", "--format", "junit"), "out/report.json")
    refused(lambda: exit_code("render", "other", "--out", "out", "--format", "junit"), "out/report.json")
    with pytest.raises(reportgen.InputError, match="only a new run may replace"):
        reportgen.load("other").save("out", "json")
    assert run() == 0


def test_a_rendered_copy_follows_later_runs_and_keeps_what_it_held(refused, monkeypatch):
    def render(source):
        return exit_code("render", source, "--out", "out", "--format", "junit")

    for name, epoch in ("first", "1000000000"), ("second", "1100000000"):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", epoch)
        assert run(output={"dir": name, "formats": []}) == render(name) == render("out") == 0
    (kept,) = Path("out").glob("earlier-2001-09-09-*.json")
    assert kept.read_bytes() == Path("first/report.json").read_bytes()
    assert exit_code("verify", "out") == 0
    refused(lambda: render("first"), "out/report.json")
