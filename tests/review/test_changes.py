from pathlib import Path

import pytest

import reportgen
from reportgen.results.record import Finding, Result
from reportgen.results.register import Entry
from reportgen.review.changes import finding_changes
from tests.commands import exit_code

SAVED = reportgen.load(Path(__file__).parents[1] / "results/format_1.json")


def gap(*subjects, accepted=None):
    return Finding(
        analysis="own_check",
        code="gap",
        severity="warning",
        subjects=subjects,
        accepted=accepted,
        values={"first": subjects[0]},
    )


def having(*found):
    findings, entries = ([one for one in found if isinstance(one, kind)] for kind in (Finding, Entry))
    results = SAVED.results | {"own_check": Result(findings=findings)}
    return SAVED.model_copy(update={"results": results, "register_entries": entries})


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ([gap("sex / f")], [gap("sex / f")], []),
        ([gap("sex / f")], [gap("sex / m")], [("new", "sex / m"), ("gone", "sex / f")]),
        ([gap("sex / f")], [gap("sex / f", "job / none")], [("new", "job / none")]),
        ([gap("age")], [gap("age band")], [("new", "age band"), ("gone", "age")]),
        ([gap("a", "b")], [gap("a"), gap("b", accepted="Known.")], [("accepted", "b")]),
        ([gap("a", accepted="Known.")], [gap("a")], [("reopened", "a")]),
        ([Entry(title="A")], [Entry(title="A", status="closed"), Entry(title="B")], [("new", "B"), ("closed", "A")]),
        ([Entry(title="A", status="closed")], [Entry(title="A")], [("reopened", "A")]),
        ([Entry(title="A")], [], [("removed", "A")]),
        ([gap("a")], [gap("a"), Entry(finding="own_check.gap", status="closed")], []),
    ],
)
def test_findings_are_matched_by_code_and_subject(old, new, expected):
    changes = finding_changes(having(*old), having(*new))
    assert list(zip(changes["change"], changes["subjects"], strict=True)) == expected


def test_a_comparison_words_each_of_two_findings_of_one_code_and_says_why_a_gate_failed(tmp_path):
    having().save(tmp_path / "old", "json")
    model = SAVED.model.model_copy(update={"parameters": SAVED.model.parameters | {"depth": 7}})
    new = having(gap("north"), gap("south", accepted="Known.")).model_copy(update={"model": model})
    new.model_copy(update={"card": {"version": "2.1"}}).save(tmp_path / "new", "json")
    assert exit_code("compare", tmp_path / "old", tmp_path / "new", "--out", tmp_path, "--format", "markdown") == 0
    text = (tmp_path / "comparison.md").read_text("utf-8")
    for said in "first north", "first south", "Version 2.1", "depth was the default and is now 7", "asks for at least":
        assert said in text
