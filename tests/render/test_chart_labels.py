import pytest

from reportgen.render.charts.labels import slanted
from reportgen.render.charts.style import inches


def test_a_long_category_takes_two_lines_before_it_is_cut():
    labels, slant, height = slanted(["No", "No internet service", "Month-to-month"], 0.7)
    assert labels == ["No", "No internet\nservice", "Month-\nto-month"]
    assert not slant
    assert height > slanted(["No", "Yes"], 0.7)[2]


@pytest.mark.parametrize("label", ["-1234567.5", "1.2345e-05", "2024-01-05", "没有 互联网 服务"])
def test_numbers_dates_and_borrowed_letters_stay_on_one_line(label):
    labels, slant, _ = slanted([label], inches(label) - 0.01)
    assert "\n" not in labels[0]
    assert slant["rotation"]
