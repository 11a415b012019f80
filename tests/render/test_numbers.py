import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reportgen.render.templating.numbers import last_place, number, percent


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (number(0.83312), "0.833"),
        (number(-3921.4), "−3,920"),
        (number(0.09996), "0.100"),
        (number(-0.00004, like=0.5), "0.000"),
        (number(0.1192, like=1e-13), "0.119"),
        (number(2.5, signed=True), "+2.50"),
        (number(0.7996, beside=0.8), "0.7996"),
        (number(None), "–"),
        (percent(0.4612), "46.1%"),
        (percent(0.9999), ">99.9%"),
        (percent(0.0001), "<0.1%"),
        (percent(1.0), "100.0%"),
        (number(169, 1500), "169"),
        (number(2654, 150_000), "2,650"),
        (last_place(1.12), "0.01"),
    ],
)
def test_numbers_read_as_expected(text, expected):
    assert text == expected


@settings(derandomize=True)
@given(st.floats(-1e30, 1e30).filter(lambda value: abs(value) > 1e-30))
def test_a_printed_number_is_the_number_to_three_figures(value):
    assert float(number(value).replace("−", "-").replace(",", "")) == pytest.approx(value, rel=0.00501, abs=0)
