import numpy as np
import pandas as pd
import pytest

from reportgen.data.spec import DataSpec
from reportgen.errors import InputError
from reportgen.inputs.entry import take_inputs
from reportgen.models.spec import ModelSpec


def sales(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    area = rng.uniform(30, 200, rows).round()
    return pd.DataFrame(
        {
            "town": np.sort(rng.choice(["Ayr", "Bath", "Cork"], rows)),
            "area": area,
            "change": rng.normal(0, 5, rows).round(2),
            "price": (area * 2 + rng.gamma(2, 60, rows)).round(2),
        }
    )


ROWS = sales()
REGRESSION = ModelSpec(task="regression")


def total(rows=ROWS, **cells):
    return pd.DataFrame([rows.sum(numeric_only=True).to_dict() | cells])


def with_subtotals(label=None, rows=ROWS):
    return [part for town, some in rows.groupby("town") for part in (some, total(some, town=label and label % town))]


def read(test, **tables):
    settings = DataSpec(check_totals=tables.pop("check", True))
    return take_inputs(lambda rows: rows.area * 2, test, "price", model_spec=REGRESSION, data_spec=settings, **tables)


SHAPES = {
    "unlabelled": ([ROWS, total()], 300),
    "labelled": ([ROWS, total(town="Total")], 300),
    "chinese": ([ROWS, total(town="合计")], 300),
    "first": ([total(), ROWS], 0),
    "shuffled": ([ROWS[:70], total(), ROWS[70:]], 70),
    "rounded": ([ROWS, total().round()], 300),
    "to thousands": ([ROWS, total().round(-3)], 300),
    "target alone": ([ROWS, total(area=np.nan, change=np.nan)], 300),
    "means": ([ROWS, total(area=ROWS.area.mean().round(1), change=ROWS.change.mean())], 300),
    "mean target": ([ROWS, total(price=ROWS.price.mean())], 300),
    "after means": ([ROWS, total() / 300, total()], 301),
    "footnotes": ([ROWS, total(), pd.DataFrame({"town": ["Source: registry", "Provisional"]})], 300),
    "subtotals": (with_subtotals(), (ROWS.town == "Ayr").sum()),
    "subtotals and total": ([*with_subtotals(), total()], (ROWS.town == "Ayr").sum()),
    "small subtotals": ([*with_subtotals("%s Total", FEW := ROWS.groupby("town").head(3)), total(FEW)], 12),
    "few rows": ([ROWS[:6], total(ROWS[:6])], 6),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_totals_row_is_refused_with_its_line(shape, tmp_path):
    parts, row = SHAPES[shape]
    frame = pd.concat(parts)[ROWS.columns]
    with pytest.raises(InputError, match=rf"row {row} \(counting from 0\) holds totals"):
        read(frame)
    frame.to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match=f"line {row + 2} holds totals"):
        read(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("role", "name", "write"),
    [
        ("train", "t.xlsx", pd.DataFrame.to_excel),
        ("current", "t.parquet", pd.DataFrame.to_parquet),
        ("current", "t.jsonl", lambda rows, path: rows.to_json(path, orient="records", lines=True)),
    ],
)
def test_totals_are_refused_in_every_table_and_format(role, name, write, tmp_path):
    write(pd.concat([ROWS, total()], ignore_index=True), tmp_path / name)
    with pytest.raises(InputError, match=f"^data.{role}: {name}.*holds totals"):
        read(ROWS, **{role: tmp_path / name})


def test_a_total_with_no_target_is_left_out_and_the_check_can_be_turned_off():
    assert read(pd.concat([ROWS, total(price=np.nan)])).test.info.rows_without_target == 1
    assert len(read(pd.concat([ROWS, total()]), check=False).test) == 301


ORDINARY = {
    "a large row": pd.concat([ROWS, total() * 0.97]),
    "one cell that is a sum": pd.concat([ROWS, ROWS[:1].assign(price=ROWS.price.sum())]),
    "zeros": ROWS.assign(area=0, change=0, price=0),
    "ones": ROWS.assign(area=1, change=1, price=1),
    "a firm called Total": ROWS.assign(town=ROWS.town.replace("Cork", "Total")),
    "one row called Total": pd.concat([ROWS, sales(1).assign(town="Total")]),
    "large claims called Total loss": pd.concat([ROWS, ROWS[:12].assign(town="Total loss", area=5000, price=9e4)]),
    "one large row called Total": pd.concat([ROWS, sales(1).assign(town="Total", area=900.0, price=9e4)]),
    "counting": pd.DataFrame({"area": np.linspace(0, 1, 50), "price": np.arange(50)}),
    "doubling": pd.DataFrame({"area": 2.0 ** np.arange(30), "price": 3 * 2.0 ** np.arange(30)}),
}


@pytest.mark.parametrize("shape", ORDINARY)
def test_ordinary_rows_are_not_taken_for_totals(shape):
    assert len(read(ORDINARY[shape]).test) == len(ORDINARY[shape])


@pytest.mark.slow
def test_random_tables_are_not_taken_to_hold_totals():
    rng = np.random.default_rng(0)
    draws = [
        lambda size: rng.poisson(0.3, size),
        lambda size: rng.lognormal(3, 3, size).round(),
        lambda size: rng.normal(0, 30, size).round(),
        lambda size: rng.choice([1000, 2000, 5000, 10_000, 25_000], size),
    ]
    for trial in range(120):
        rows = pd.DataFrame(draws[trial % 4]((rng.choice([6, 20, 200]), rng.choice([2, 5, 30])))).add_prefix("x")
        assert len(read(rows.rename(columns={"x0": "area", "x1": "price"})).test) == len(rows)
