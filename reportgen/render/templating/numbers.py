"""Numbers as readers see them: three significant figures, and a dash for what is undefined."""

import math

from reportgen.results.rounding import significant

UNDEFINED = "–"
RATES = (
    *("accuracy", "balanced_accuracy", "recall", "precision"),
    *("specificity", "false_positive_rate", "selection_rate", "favourable_rate", "coverage", "calibration_error"),
)
"""The metrics that are shares of rows, or a gap between such shares. They are percentages wherever they are shown."""


def _signs(text: str, signed: bool) -> str:
    """A number's text with a true minus sign, a plus sign if `signed`, and neither if it has been rounded to zero."""
    is_zero = not text.partition("e")[0].strip("-0.,%")
    if is_zero:
        return text.lstrip("-")
    if signed and not text.startswith("-"):
        text = f"+{text}"
    return text.replace("-", "−")


def _magnitude(value: float, figures: int = 3) -> int:
    """The power of ten of the first digit, after rounding."""
    return int(f"{value:.{figures - 1}e}".partition("e")[2])


def number(value: float | None, like: float | None = None, *, signed: bool = False, beside: float | None = None) -> str:
    """A number to three significant figures.

    `like` is the largest number of a column, whose decimals the others share.
    `beside` is a number that this one is compared with; it adds the digits that tell them apart.
    """
    if value is None or not math.isfinite(value):
        return UNDEFINED
    # An interval can reach far beyond an estimate near zero, whose decimals would then be noise.
    reference = like if like and abs(value) < 10 * abs(like) else value
    if not reference:
        return "0"
    # Only decimals are shared: 169 stays 169 beside 1,500, as it is in a sentence.
    decimals = max(2 - _magnitude(reference), min(2 - _magnitude(value), 0))
    if beside is not None and beside != value:
        decimals = min(max(decimals, -_magnitude(value - beside)), decimals + 6)
    if decimals > 8 or abs(reference) >= 1e15:
        return _signs(f"{value:.2e}".replace("e-0", "e-"), signed)
    return _signs(f"{round(value, decimals):,.{max(decimals, 0)}f}", signed)


def coefficient(value: float) -> str:
    """A number with its sign and five figures, so that predictions can be worked out from a printed equation."""
    return _signs(f"{value:,.5g}", signed=True)


def last_place(like: float) -> str:
    """The least step that `number` shows in a column whose largest number is `like`."""
    return number(10.0 ** (_magnitude(like) - 2), like)


def unrounded(value: float, signed: bool = False) -> str:
    """A number that is round already, such as the end of a range, with no zeros added."""
    return _signs(f"{value:,.12g}", signed)


def against(value: float | None, *limits: float | None, decimals: int | None = None) -> str:
    """A number with as many digits as keep it on its own side of each limit, or exactly at it.

    `decimals` are the fewest to show, in place of three significant figures.
    """
    if not value:
        return number(value)

    def sides(shown: float) -> list[tuple[bool, bool]]:
        exact = [significant(limit, 12) for limit in limits if limit is not None]
        return [(shown > limit, shown < limit) for limit in exact]

    usual = 2 - _magnitude(value)
    value = significant(value, 12)
    fewest = usual if decimals is None else max(decimals, usual - 2)
    shown = next(more for more in range(fewest, fewest + 14) if sides(round(value, more)) == sides(value))
    if shown == usual:
        return number(value)
    return _signs(f"{round(value, shown):,.{max(shown, 0)}f}", False)


def of_metric(value: float | None, metric: str, like: float | None = None, *, beside: float | None = None) -> str:
    """A metric's value in its one form. `like` and `beside` are as for `number`."""
    if metric == "observed_over_expected" and beside is None:
        return number(value, 1)
    if metric not in RATES or value is None or not math.isfinite(value):
        return number(value, like, beside=beside)
    apart = -_magnitude(100 * (value - beside)) if beside is not None and beside != value else 1
    return percent(value, min(max(apart, 1), 6))


def percent(share: float | None, decimals: int = 1, *, signed: bool = False) -> str:
    """A share as a percentage. One that would round to all or nothing is written as ">99.9%" or "<0.1%"."""
    if share is None:
        return UNDEFINED
    least = 10.0**-decimals
    if not signed and 0 < 100 * share < least / 2:
        return f"<{least:g}%"
    if not signed and 100 - least / 2 <= 100 * share < 100 - 1e-9:
        return f">{100 - least:g}%"
    return _signs(f"{100 * share:,.{decimals}f}%", signed)


def count(value: float | None) -> str:
    if value is None:
        return UNDEFINED
    return f"{round(float(value)):,}"
