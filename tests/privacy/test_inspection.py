"""Analyses that say nothing of privacy, and what of them is saved."""

import json
from types import SimpleNamespace

import jsonschema
import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.analyses import BUILT_IN, calibration, report_schema, shape_of
from reportgen.results.record import Record
from reportgen.results.storage import from_json, to_json
from reportgen.study import Evidence, Rule, Shape, fields, statistics
from tests.loans import fitted, loans

X, y = loans(300)
X.loc[7, "job"] = "astronaut"
MODEL = fitted(X, y)
IDS = pd.Series([f"customer-{number}" for number in range(300)], name="customer")


@pytest.fixture
def saved(monkeypatch):
    def run(analyse, shape=None, ids=IDS, **settings):
        stand_in = SimpleNamespace(Options=calibration.Options, RULES={"odd": Rule("note")}, SHAPE=shape or Shape())
        for name, value in (vars(stand_in) | {"run": lambda study, *_: analyse(study)}).items():
            monkeypatch.setattr(calibration, name, value)
        report = reportgen.run(MODEL, X, y, id=ids, suite=["calibration"], **settings)
        assert not report.errored
        return from_json(to_json(report), Record).results["calibration"]

    return run


def by_job(study):
    right = pd.Series(study.scored.decided == study.scored.y)
    return Evidence({"jobs": right.groupby(X["job"]).agg(rows="size", accuracy="mean").reset_index()})


@pytest.mark.parametrize(
    "table",
    [
        X.head(9),
        X[["income", "noise"]].dropna().head(9),
        pd.DataFrame({"who": IDS[:3], "error": [0.9, 0.8, 0.7]}),
        pd.DataFrame({"error": np.linspace(0, 1, 300)}),
        pd.DataFrame({"row": [3, 4], "error": [0.9, 0.8], "shown": True}),
        pd.DataFrame({"case": IDS[:3], "error": [0.9, 0.8, 0.7]}),
        pd.DataFrame({"pay": X["income"].nlargest(2)}),
        X[["age", "job"]].drop_duplicates(keep=False).head(3),
    ],
)
@pytest.mark.parametrize("is_declared", [False, True])
def test_no_table_saves_a_persons_record_and_the_result_says_so(saved, table, is_declared):
    table = table.dropna()
    shape = Shape(tables={"worst": fields(**dict.fromkeys(table, "Theirs."))}) if is_declared else None
    result = saved(lambda study: Evidence({"worst": table}), shape)
    assert result.tables["worst"].empty and result.withheld == {"worst": len(table)}
    assert len(saved(lambda study: Evidence({"worst": table}), privacy="exact").tables["worst"]) == len(table)


@pytest.mark.parametrize(
    "shape", [None, Shape(tables={"jobs": fields("rows", job="A job.", accuracy="Its accuracy.")})]
)
def test_a_rare_group_is_neither_saved_nor_left_over(saved, shape):
    assert saved(by_job, shape).tables["jobs"]["job"].tolist() == ["fixed", "freelance"]


def test_many_rows_of_a_few_people_are_a_small_group(saved):
    ids = IDS.mask(X["job"] == "freelance", "one freelancer")
    assert saved(by_job, ids=ids).tables["jobs"]["job"].tolist() == ["fixed"]


def test_facts_and_findings_name_no_one(saved):
    values = {"who": ["customer-3"], "job": "astronaut", "usual": "fixed", "most": X["income"].max(), "mean": 1 / 3}
    values["middling"] = X["income"].quantile(0.5, "lower")
    result = saved(lambda study: Evidence(facts=values, findings={"odd": values}))
    safe = {
        "who": ["(other)"],
        "job": "(other)",
        "usual": "fixed",
        "most": None,
        "middling": float(f"{values['middling']:.3g}"),
        "mean": 1 / 3,
    }
    assert result.facts == result.findings[0].values == safe


def test_a_summary_is_saved_as_it_is(saved):
    table = pd.DataFrame({"start": [0, 1 / 3], "rows": [298, 2], "feature": ["age", "job"]})
    pd.testing.assert_frame_equal(
        saved(lambda study: Evidence({"bins": table})).tables["bins"], table, check_dtype=False
    )


def test_a_statistic_is_saved_even_where_it_equals_someones_value(saved):
    evidence = Evidence({"ends": pd.DataFrame({"most": [X["income"].max()]})})
    assert len(saved(lambda study: evidence, Shape(tables={"ends": statistics(most="A limit.")})).tables["ends"]) == 1


def test_the_schema_and_the_manual_come_from_the_declarations():
    content, schema = json.loads(to_json(reportgen.run(MODEL, X, y, suite=["performance", "data"]))), report_schema()
    jsonschema.validate(content, schema)
    metrics = schema["properties"]["results"]["properties"]["performance"]["properties"]["tables"]["properties"][
        "metrics"
    ]
    assert metrics["properties"].keys() >= content["results"]["performance"]["tables"]["metrics"].keys()
    assert all(shape_of(name).tables for name in BUILT_IN)


def test_a_key_that_another_program_added_is_no_damage():
    content = json.loads(to_json(reportgen.run(MODEL, X, y, suite=["performance"])))
    content["results"]["performance"]["ticket"] = content["task"]["ticket"] = content["ticket"] = 12
    assert from_json(json.dumps(content), Record).table("performance.metrics")["value"].notna().all()


def test_a_rare_name_is_withheld_from_a_subject_even_if_it_holds_the_mark_that_parts_subjects(monkeypatch):
    rows = X.assign(job=X["job"].replace("astronaut", "pilot / astronaut"))
    monkeypatch.setattr(calibration, "RULES", {"odd": Rule("note", subject=("column", "group"))})
    monkeypatch.setattr(calibration, "SHAPE", Shape())
    found = Evidence(findings={"odd": {"column": "job", "group": "pilot / astronaut"}})
    monkeypatch.setattr(calibration, "run", lambda *_: found)
    report = reportgen.run(fitted(rows, y), rows, y, suite=["calibration"])
    assert from_json(to_json(report), Record).findings[0].subjects == ["job / (other)"]
