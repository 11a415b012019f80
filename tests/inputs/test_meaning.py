"""What a table's cells mean: each is read as the user's own frame held it, or the run stops and says why."""

import re
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

from reportgen.data.columns.numbers import spelled_number
from reportgen.data.spec import DataSpec
from reportgen.errors import InputError
from reportgen.inputs.entry import take_inputs
from tests.inputs.samples import fitted, loans, predictions, write_csv

X, y = loans()
AMOUNT = pd.Series(np.random.default_rng(0).normal(size=len(X)), name="t")


def take(model, test, target="t", *, data=None, **more):
    return take_inputs(model, test, target, data_spec=DataSpec(**(data or {})), **more)


def flat(rows):
    return np.full(len(rows), 0.5)


def encoding(values):
    encode = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["c"]))
    return make_pipeline(encode, LinearRegression()).fit(column(values), AMOUNT)


def column(values):
    return pd.DataFrame({"c": pd.Series(values).take(np.arange(len(X)) % len(values)).reset_index(drop=True)})


@pytest.mark.parametrize("role", ["test", "train", "current"])
def test_mostly_unknown_levels_stop_the_run_unless_they_are_meant(role):
    known, new = column(["yes", "no"]).assign(t=AMOUNT), column(["ja", "nein", "no"]).assign(t=AMOUNT)
    tables = {"test": known, role: new}
    with pytest.raises(InputError, match=rf"^data\.{role}: in 160 of 240.*'c'.*'ja', 'nein'.*'no', 'yes'.*new_levels"):
        take(encoding(["yes", "no"]), **tables)
    inputs = take(encoding(["yes", "no"]), **tables, data={"new_levels": "c"})
    assert getattr(inputs, role).info.unseen_categories == {"c": 160}


def test_a_baseline_must_know_the_levels_too():
    with pytest.raises(InputError, match=r"^baseline.*'c'"):
        take(encoding(["a", "b"]), column(["a", "b"]), AMOUNT, baseline=encoding(["x", "y"]))


def test_levels_in_another_type_are_matched_and_in_another_spelling_refused():
    for known, given in ((["1", "2"], [1, 2]), ([1, 2], ["1", "2"])):
        inputs = take(encoding(known), column(given).astype(object), AMOUNT)
        assert_array_equal(predictions(inputs), encoding(known).predict(column(known)))
    with pytest.raises(InputError, match="type or spelling"):
        take(encoding(["yes", "no"]), column(["Yes", "No"]), AMOUNT)


def test_an_encoded_identifier_may_be_new_but_not_in_another_form():
    model = encoding([f"C-{n}" for n in range(240)])
    assert take(model, column([f"C-{n}" for n in range(500, 740)]), AMOUNT).test.info.unseen_categories == {"c": 240}
    with pytest.raises(InputError, match="new_levels"):
        take(model, column([f"{n}" for n in range(240)]), AMOUNT)


def workbook(folder, **cells):
    X.assign(status=y, note="").to_excel(folder / "t.xlsx", index=False)
    book = openpyxl.load_workbook(folder / "t.xlsx")
    for cell, value in cells.items():
        book.active[cell] = value
    book.save(folder / "t.xlsx")
    return folder / "t.xlsx"


@pytest.mark.parametrize(
    ("cell", "value", "cause"),
    [
        ("A7", "=C7*50", "is a formula with no stored value"),
        ("G3", '=IF(C3>1,"good","bad")', "is a formula with no stored value"),
        ("A250", "=A2", "is a formula with no stored value"),
        ("A1", '="income"', "is a formula with no stored value"),
        ("C9", "#DIV/0!", "holds the error #DIV/0!"),
    ],
)
def test_a_workbooks_cell_with_no_result_is_named(cell, value, cause, tmp_path):
    with pytest.raises(InputError, match=f"sheet 'Sheet1', cell {cell} {cause}"):
        take(fitted(), workbook(tmp_path, **{cell: value}), "status")


def test_stored_results_and_failures_in_unused_columns_stop_nothing(tmp_path):
    def storing(result):
        path = workbook(tmp_path, A2="=6*7", A3="#N/A", H2="#REF!")
        with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "stored.xlsx", "w") as new:
            for name in old.namelist():
                new.writestr(name, re.sub(rb"</f><v( ?/>|></v>)", b"</f><v>%d</v>" % result, old.read(name)))
        return tmp_path / "stored.xlsx"

    assert_array_equal(take(fitted(), storing(42), "status").test.X.income[:2], [42, np.nan])
    with pytest.raises(InputError, match="A2 is a formula"):
        take(fitted(), storing(0), "status")


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ('table:formula="of:=1+1"/>', "is a formula"),
        ('table:formula="of:=1/0" calcext:value-type="error"><text:p>#DIV/0!</text:p></table:table-cell>', "holds"),
    ],
)
def test_an_open_documents_cell_with_no_result_is_named(cell, cause, tmp_path):
    spaces = {name: f"urn:oasis:names:tc:opendocument:xmlns:{name}:1.0" for name in ("office", "table", "text")}
    spaces["calcext"] = "urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"
    text = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    rows = [text("t") + text("c"), text("1") + text("2"), f"{text('3')}<table:table-cell {cell}"]
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    names = " ".join(f'xmlns:{name}="{space}"' for name, space in spaces.items())
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest/>")
        sheet = f'<table:table table:name="S">{body}</table:table>'
        file.writestr("content.xml", f"<office:document-content {names}>{sheet}</office:document-content>")
    with pytest.raises(InputError, match=f"cell B3 {cause}"):
        take(flat, tmp_path / "t.ods")


SPELLED = {
    **{"20.3%": 0.203, "-5 %": -0.05, "(1.5%)": -0.015, "$(577.56)": -577.56, "($1,577.56)": -1577.56, "$ -": 0},
    **{"₹1,23,456": 123456, "₩ 900": 900, "-R$5": -5, "$-5": -5, "5 ₽": 5, "(5 €)": -5, "￥12": 12, "Rs. 40": 40},
    **{"$": None, "$$": None, "%": None, "5%%": None, "RS1": None, "(-5)": None},
}


@pytest.mark.parametrize("text", SPELLED)
def test_money_and_percentages_are_the_numbers_that_a_spreadsheet_stores(text):
    assert spelled_number(text, ".") == SPELLED[text]


@pytest.mark.parametrize("model", [LinearRegression(), DecisionTreeRegressor(max_depth=2)], ids=type)
def test_a_percentage_is_a_fraction_unless_the_model_may_take_points(model, tmp_path):
    points = pd.DataFrame({"rate": np.random.default_rng(1).uniform(5, 30, len(X)).round(1)})
    target = (points.rate + AMOUNT).rename("t")
    path = write_csv(tmp_path, points.map("{}%".format), target)
    assert_allclose(take(model.fit(points / 100, target), path).test.X, points / 100)
    with pytest.raises(InputError, match=r"^data\.percent.*'rate'"):
        take(model.fit(points, target), path)
    assert take(model, path, data={"percent": "points"}).test.X.equals(points)
    with pytest.raises(InputError, match=r"^data\.percent.*test\.csv"):
        take(model, points, target, current=path)
    with pytest.raises(InputError, match=r"^data\.percent.*'t'"):
        take(model, write_csv(tmp_path, points, target.round(1).map("{}%".format)))


def test_a_classifier_is_asked_about_percentages_too(tmp_path):
    path = write_csv(tmp_path, X[["age"]].map("{}%".format), y)
    assert_allclose(take(LogisticRegression().fit(X[["age"]] / 100, y), path, "status").test.X.age, X.age / 100)
    with pytest.raises(InputError, match=r"^data\.percent"):
        take(LogisticRegression().fit(X[["age"]], y), path, "status")


def test_a_bare_number_among_percentages_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"line 4.*'15' has no percent sign"):
        take(flat, write_csv(tmp_path, column(["20%", "0", "15"]), AMOUNT))


TIMES = pd.Series(pd.date_range("2024-01-01", periods=len(X), freq="1861min"), name="c")
AS_DATE = {"types": {"c": "date"}}


@pytest.mark.parametrize(
    "spelling",
    ["%m/%d/%Y %I:%M %p", "%Y-%m-%d %I:%M:%S %p", "%d/%m/%y %I:%M%p", "%b %d, %Y %I:%M %p", "%d.%m.%y %H:%M"],
)
def test_times_are_read_on_either_clock(spelling, tmp_path):
    for case in (str.upper, str.lower):
        path = write_csv(tmp_path, TIMES.dt.strftime(spelling).map(case).to_frame(), AMOUNT)
        assert take(flat, path, data=AS_DATE).test.X.c.tolist() == TIMES.tolist()


WRITERS = {
    "t.csv": lambda rows, path: rows.to_csv(path, index=False),
    "t.parquet": pd.DataFrame.to_parquet,
    "t.xlsx": lambda rows, path: rows.astype({"c": str}).to_excel(path, index=False),
    "t.jsonl": lambda rows, path: rows.assign(c=rows.c.map(pd.Timestamp.isoformat)).to_json(
        path, orient="records", lines=True
    ),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("zone", ["UTC", "Asia/Kolkata", "America/New_York"])
def test_a_timestamp_keeps_its_time_of_day_and_its_instant(name, zone, tmp_path):
    rows = pd.DataFrame({"c": TIMES.dt.tz_localize("UTC").dt.tz_convert(zone), "t": AMOUNT})
    WRITERS[name](rows, tmp_path / name)
    winter = write_csv(tmp_path, rows[["c"]][:20], AMOUNT[:20])
    inputs = take(flat, winter, train=tmp_path / name, data=AS_DATE)
    for read in (inputs.test.X.c, inputs.train.X.c):
        assert [time.isoformat() for time in read] == [time.isoformat() for time in rows.c[: len(read)]]


def test_offsets_of_several_zones_and_the_dates_of_rows_keep_the_time_of_day(tmp_path):
    text = TIMES.astype(str) + column(["+09:00", "-05:00", "Z"]).c
    test = take(flat, write_csv(tmp_path, pd.DataFrame({"c": text, "d": text}), AMOUNT), date="d", data=AS_DATE).test
    assert test.X.c.tolist() == test.dates.tolist() == TIMES.tolist()


def test_a_workbooks_times_are_timestamps_at_midnight_too(tmp_path):
    TIMES.to_frame().assign(t=AMOUNT).to_excel(tmp_path / "t.xlsx", index=False)
    assert take(flat, tmp_path / "t.xlsx").test.X.c.tolist() == TIMES.tolist()


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_durations_and_decimals_are_numbers(name, tmp_path):
    rows = pd.DataFrame({"c": TIMES - TIMES[9], "d": X.age.map(lambda age: Decimal(age) / 10), "t": AMOUNT})
    WRITERS[name](rows.assign(term=column(["30 days", "60 days"]).c), tmp_path / name)
    inputs = take(flat, tmp_path / name)
    assert inputs.kinds == {"c": "number", "d": "number", "term": "category"}
    assert (inputs.test.X.c.tolist(), inputs.test.X.d.tolist()) == (rows.c.tolist(), (X.age / 10).tolist())


CODES = ["1.1", "1.10", "1.2"]


def test_codes_stay_apart_in_every_role(tmp_path):
    codes = column(CODES).c
    path = write_csv(tmp_path, pd.DataFrame(dict.fromkeys("cgip", codes)), codes.rename("t"))
    inputs = take(None, path, groups="g", id="i", predictions="p")
    assert inputs.task.classes == tuple(CODES)
    assert inputs.test.X.c.tolist() == inputs.test.groups.g.tolist() == inputs.test.ids.tolist() == codes.tolist()


@pytest.mark.parametrize(("known", "unseen"), [(CODES, {}), (["1.1", "1.2"], {"c": 80}), (["1.10", "1.2"], {"c": 80})])
def test_a_code_is_not_taken_for_another_of_the_same_value(known, unseen, tmp_path):
    test = take(encoding(known), write_csv(tmp_path, column(CODES), AMOUNT)).test
    assert (test.X.c.tolist(), test.info.unseen_categories) == (column(CODES).c.tolist(), unseen)


def test_a_code_that_became_a_number_is_matched_only_where_that_is_clear(tmp_path):
    assert set(take(encoding(["1.10", "1.2"]), write_csv(tmp_path, column([1.1, 1.2]), AMOUNT)).test.X.c) == set(
        CODES[1:]
    )
    with pytest.raises(InputError, match=r"could be '1\.1' or '1\.10'"):
        take(encoding(CODES), column([1.1, 1.2]), AMOUNT)


NAMES = ["target", "weight", "id", "cluster", "date", "group", "prediction", "row", "value", "x0"]


def test_features_may_have_the_names_of_unnamed_vectors():
    rows = pd.DataFrame(np.random.default_rng(0).random((len(X), len(NAMES))), columns=NAMES)
    good = (y == "good").to_numpy()
    vectors = {"sample_weight": X.age, "id": X.index, "cluster": X.age, "date": TIMES, "groups": X.home}
    vectors = {role: values.to_numpy() for role, values in vectors.items()}
    for model, given in ((flat, None), (LogisticRegression().fit(rows, good), None), (None, flat(rows))):
        inputs = take(model, rows, good, train=(rows, good), predictions=given, **vectors)
        assert all(data.X.equals(rows) for data in (inputs.test, inputs.train)) and not inputs.train.info.weighted
        with pytest.raises(InputError, match="the current data has no weight"):
            take(model, rows, good, current=rows, predictions=given, **vectors)
        monitored = take(model, rows, good, current=rows, predictions=given, id=vectors["id"])
        assert monitored.current.X.equals(rows) and monitored.current_outcomes is None and monitored.current.ids is None
        assert_array_equal(inputs.train.y, good)


def test_a_target_left_in_the_table_is_no_feature():
    assert take(flat, X.assign(target=AMOUNT), AMOUNT.to_numpy()).test.features == list(X)


@pytest.mark.slow
@pytest.mark.parametrize("mark", [None, "", "NaN", "pending", " Open"])
@pytest.mark.parametrize("target", [y, (y == "good").astype(int), AMOUNT], ids=["labels", "codes", "amounts"])
def test_pending_outcomes_leave_the_others_in_use(mark, target, tmp_path):
    recent = target.astype(object).where(X.index % 3 > 0, mark)
    for current in (
        (X, recent),
        (X, recent.tolist()),
        X.assign(**{target.name: recent}),
        write_csv(tmp_path, X, recent),
    ):
        inputs = take(flat, X, target, current=current)
        assert len(inputs.current) == len(X)
        assert_array_equal(inputs.current_outcomes.places, X.index[X.index % 3 > 0])
        assert_array_equal(inputs.current_outcomes.y, inputs.test.y[X.index % 3 > 0])
    assert take(flat, X, target, current=(X, [mark] * len(X))).current_outcomes is None


def test_a_class_called_open_is_not_pending():
    tickets = y.map({"good": "open", "bad": "closed"})
    assert len(take(flat, X, tickets, current=(X, tickets)).current_outcomes.y) == len(X)
