"""Reports saved by each release. They are never regenerated: users' files are not."""

import json
from pathlib import Path

import pytest

import reportgen
from reportgen.results.record import FORMAT_VERSION


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_saved_report_opens_whole_and_renders(version, tmp_path):
    path = Path(__file__).with_name(f"format_{version}.json")
    saved, report = json.loads(path.read_text("utf-8")), reportgen.load(path)
    for analysis, result in saved["results"].items():
        for name, columns in result["tables"].items():
            table = report.table(f"{analysis}.{name}")
            assert {column: len(table[column]) for column in columns} == {
                key: len(cells) for key, cells in columns.items()
            }
    assert [gate.status for gate in report.gates] == ["failed", "passed"]
    report.save(tmp_path, ["html", "markdown", "junit"])
    auc = saved["results"]["performance"]["tables"]["metrics"]["value"][0]
    assert f"{auc:.3f}" in (tmp_path / "report.html").read_text("utf-8")
