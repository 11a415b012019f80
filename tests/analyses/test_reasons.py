import csv
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from typer.testing import CliRunner

import reportgen
from reportgen.cli.commands import app
from tests.loans import fitted, grades, loans


def normal(rows=100):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 6)), columns=list("abcdef"))


def reasons(model, X, y, cases=12, **settings):
    return reportgen.run(model, X, y.rename("y"), suite={"reasons": {"cases": cases}}, **settings)


def changed(report, X):
    """Each flipped case's row, after its changes."""
    table = report.table("reasons.flip_values")
    rows = X.loc[table["row"].unique().tolist()].copy()
    for line in table.itertuples():
        rows.loc[line.row, line.feature] = line.new_value
    return rows


@pytest.mark.parametrize("positive_class", [0, 1, None])
def test_reasons_are_the_four_largest_pushes_towards_the_outcome(positive_class):
    X = normal()
    total = (X @ np.arange(1, 7)).rename("y")
    y = total if positive_class is None else (total > 0).astype(int)
    model = (LinearRegression() if positive_class is None else LogisticRegression()).fit(X, y)
    table = reasons(model, X, y, positive_class=positive_class).table("reasons.principal")
    assert table["row"].nunique() == 12
    for row, lines in table.groupby("row"):
        terms = (X.loc[row] - X.mean()) * model.coef_.ravel()
        upward = terms.sum() > 0 if positive_class is None else model.predict(X.loc[[row]])[0] == 1
        pushes = terms if upward else -terms
        expected = pushes[pushes > 0.01 * terms.abs().max()].nlargest(4)
        assert lines["feature"].tolist() == expected.index.tolist()
        assert lines["effect"].abs().tolist() == pytest.approx(expected.tolist())


@pytest.mark.parametrize("classes", [2, 3])
def test_every_change_flips_the_users_own_model_with_values_from_the_data(classes):
    X, y = loans()
    y = y if classes == 2 else grades(X)
    model = fitted(X, y, RandomForestClassifier(15, random_state=0))
    report = reasons(model, X, y)
    rows = changed(report, X)
    assert len(rows) >= 10
    assert (model.predict(rows) != model.predict(X.loc[rows.index])).all()
    assert list(model.predict(rows)) == report.table("reasons.flips").drop_duplicates("row")["decided"].tolist()
    assert all(rows[name].isin(X[name]).all() for name in X)


def test_one_change_is_the_nearest_value_past_the_boundary():
    X = pd.DataFrame({"a": np.arange(200.0), "b": np.arange(200.0) % 7})
    report = reasons(lambda rows: np.where(rows["a"] > 120, 0.9, 0.1), X, X["a"].gt(100), cases={"rows": [5, 190]})
    table = report.table("reasons.flip_values")
    assert table[["row", "feature", "new_value"]].to_numpy().tolist() == [[5, "a", 121], [190, "a", 120]]


def test_where_two_changes_are_needed_neither_goes_further_than_it_must():
    X = pd.DataFrame({"a": np.arange(100.0), "b": np.arange(100.0)})

    def model(rows):
        return (rows["a"].clip(upper=60) + rows["b"].clip(upper=60) + rows["a"] / 1000) / 219

    report = reasons(model, X, X["a"].gt(50), cases={"rows": [0]})
    rows = changed(report, X)
    assert model(rows).item() > 0.5
    assert max(model(rows.assign(**{name: rows[name] - 1})).item() for name in X) <= 0.5


def test_a_first_step_that_later_ones_make_needless_is_dropped():
    X = normal(200)[["a", "b", "c"]].gt(0).astype(int)

    def model(rows):
        return 0.1 + 0.2 * rows["a"] + 0.1 * rows["b"] + 0.5 * rows["b"] * rows["c"]

    report = reasons(model, X, X["a"], cases={"rows": [int(X.sum(axis=1).argmin())]})
    assert report.table("reasons.flips")["feature"].tolist() == ["b", "c"]


def test_fixed_features_and_groups_are_reasons_but_never_change():
    X, y = loans()
    model = fitted(X, y)
    assert set(reasons(model, X, y, 30).table("reasons.flips")["feature"]) & {"income", "job"}
    report = reasons(model, X, y, 30, groups=["job"], features={"income": {"fixed": True}})
    assert {"age"} <= set(report.table("reasons.flips")["feature"]) <= {"age", "noise"}
    assert {"income", "job"} <= set(report.table("reasons.principal")["feature"])


def test_a_decision_that_nothing_free_can_change_gets_no_change():
    X = normal()
    report = reasons(lambda rows: np.where(rows["a"] > 0, 0.9, 0.1), X, X["a"].gt(0), features={"a": {"fixed": True}})
    assert report.table("reasons.flips").empty


def test_saved_files_show_labels_and_bands_but_no_value_or_distance(tmp_path):
    X, y = loans()
    report = reasons(fitted(X, y), X, y, features={"income": {"label": "Yearly pay", "unit": "EUR"}})
    html, saved = (path.read_text() for path in report.save(tmp_path, "html"))
    incomes = report.table("reasons.flip_values").query("feature == 'income'")[["value", "new_value"]].stack().dropna()
    assert len(incomes) > 4
    assert not [value for value in incomes if str(value) in saved]
    assert json.loads(saved)["results"]["reasons"]["tables"]["flip_values"]["row"] == []
    assert "Yearly pay (EUR) raised from" in html
    assert not (tmp_path / "reasons.csv").exists()


def test_the_export_has_every_row_is_safe_in_a_spreadsheet_and_stays_out_of_the_report(tmp_path):
    X, y = loans(200)
    model, ids = fitted(X, y), pd.Series([f"=cmd{row}" for row in range(200)])
    settings = {"suite": {"reasons": {"export": True}}, "features": {"income": "@pay"}}
    report = reportgen.run(model, X, y, id=ids, **settings)
    report.save(tmp_path, "json")
    lines = list(csv.DictReader((tmp_path / "reasons.csv").read_text("utf-8-sig").splitlines()))
    assert [line["id"] for line in lines] == [f"'{name}" for name in ids]
    assert [line["decision"] for line in lines] == list(model.predict(X))
    assert "'@pay" in {line["reason_1"] for line in lines}
    for case in report.table("reasons.principal").itertuples():
        assert float(lines[case.row][f"effect_{case.rank}"]) == pytest.approx(case.effect)
    assert "cmd" not in (tmp_path / "report.json").read_text()

    reportgen.run(model, X, y, suite=["reasons"]).save(tmp_path, "json")
    assert not (tmp_path / "reasons.csv").exists()


def test_a_site_does_not_publish_the_export(tmp_path):
    X, y = loans(100)
    reportgen.run(fitted(X, y), X, y, suite={"reasons": {"export": True}}).save(tmp_path / "run", "json")
    assert CliRunner().invoke(app, ["site", str(tmp_path / "run"), "--out", str(tmp_path / "site")]).exit_code == 0
    assert list((tmp_path / "site").rglob("report.json"))
    assert list(tmp_path.rglob("reasons.csv")) == [tmp_path / "run" / "reasons.csv"]


def test_a_saved_report_cannot_bring_an_export(tmp_path):
    X, y = loans(100)
    (path,) = reasons(fitted(X, y), X, y).save(tmp_path, "json")
    content = json.loads(path.read_text())
    content["results"]["reasons"]["exports"] = {"planted": {"a": [1]}}
    path.write_text(json.dumps(content))
    with pytest.raises(reportgen.InputError, match="damaged"):
        reportgen.load(path)


def test_reasons_are_the_steps_of_the_waterfall_whatever_its_background():
    X = normal()
    y = X.sum(axis=1)
    report = reportgen.run(LinearRegression().fit(X, y), X, y, suite={"shap": {"background": 7}, "reasons": None})
    both = report.table("reasons.principal").merge(report.table("shap.values"), on=["row", "feature"])
    assert len(both) > 4
    assert both["effect"].to_numpy() == pytest.approx(both["value"].to_numpy())
