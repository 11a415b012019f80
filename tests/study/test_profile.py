import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reportgen.results.marks import MISSING, RARE, TEXT
from reportgen.study.profile import Profile

RNG = np.random.default_rng(0)


def profile(values, dtype=None, **options):
    column = pd.Series(values, dtype=dtype, name="x")
    return Profile(column, np.ones(len(column)), **options)


@pytest.mark.parametrize("dtype", ["int64", "uint8", "Int64", "float32"])
def test_a_grid_holds_distinct_values_of_the_columns_type(dtype):
    grid = profile(RNG.integers(0, 200, 1000), dtype).grid(30)
    assert grid.dtype == dtype
    assert grid.is_unique
    assert 25 <= len(grid) <= 30
    assert (grid % 1 == 0).all()


def test_a_grid_stays_within_the_bulk_of_a_long_tail():
    values = RNG.lognormal(0, 3, 2000)
    assert profile(values).grid(30).max() <= np.quantile(values, 0.99)


def test_a_lone_code_for_unknown_is_not_on_the_grid():
    assert list(profile([*np.repeat([0, 1, 2], 50), 9999]).grid(30)) == [0, 1, 2]


def test_a_column_of_mostly_zeros_still_gets_a_curve():
    grid = profile(np.append(np.zeros(4900), RNG.uniform(1, 9, 100))).grid(30)
    assert grid[0] == 0
    assert len(grid) > 5


def test_constant_and_missing_values_are_single_points():
    assert profile([7, 7, 7, 7, 7, pd.NA], "Int64").grid(30).tolist() == [7, pd.NA]
    assert profile([np.nan] * 5).grid(30).isna().tolist() == [True]


def test_a_grid_holds_no_ones_exact_value():
    values = RNG.lognormal(11, 0.5, 500)
    assert not set(profile(values).grid(30)) & set(values)


def test_values_that_differ_only_in_late_digits_stay_apart():
    assert len(profile(40.7 + RNG.random(500) / 100).grid(20)) >= 16


def test_dates_keep_their_type_and_zone():
    days = pd.Series(pd.date_range("2024-01-01", periods=300, tz="Europe/Paris"))
    grid = profile(days).grid(10)
    assert grid.dtype == days.dtype
    assert grid.isin(days).all()


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(st.integers(-50, 50) | st.integers(0, 10**7) | st.none(), min_size=1, max_size=60),
    st.sampled_from([1, 0.1, 1e-4]),
)
def test_every_value_lies_in_the_band_that_names_it(values, unit):
    column = pd.Series(values, dtype=float) * unit
    for value, label in zip(column, profile(column).describe(column), strict=True):
        words = label.replace("−", "-").replace(",", "").split()
        if np.isnan(value):
            assert label == MISSING
        elif words[0] in "≤>":
            assert (value <= float(words[1])) == (words[0] == "≤")
        else:
            assert float(words[0]) - 1e-12 <= value <= float(words[-1]) + 1e-12


def test_rare_categories_and_free_text_are_named_only_when_privacy_is_exact():
    jobs = pd.Series(["clerk"] * 9 + ["astronaut", None])
    assert profile(jobs).describe(jobs[8:]) == ["clerk", RARE, MISSING]
    assert profile(jobs, exact=True).describe(jobs[9:10]) == ["astronaut"]
    ids = pd.Series([f"id-{number}" for number in range(100)])
    assert profile(ids).describe(ids[:1]) == [TEXT]


@pytest.mark.parametrize("others", [[0] * 300, [np.nan] * 300, list(range(19))], ids=["zeros", "missing", "few"])
@pytest.mark.parametrize("outlier", [7_654_321, -7_654_321])
def test_a_lone_extreme_value_is_in_no_grid_or_band_unless_privacy_is_exact(others, outlier):
    column = profile([*others, outlier])
    assert not (column.grid(30).abs() > 1000).any()
    assert "7,6" not in "".join(column.bands(20).labels)
    assert (profile([*others, outlier], exact=True).grid(30).abs() > 1000).any()


def test_the_few_rows_without_a_common_flag_keep_a_band_of_their_own():
    assert profile([0, 0, *[1] * 100]).describe(pd.Series([0, 1])) == ["≤ 0", "> 0"]
