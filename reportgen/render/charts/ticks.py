"""Where an axis has its ticks, and what they say."""

import math

import numpy as np
from matplotlib.ticker import MaxNLocator

from reportgen.render.charts.specs import Limits, Unit
from reportgen.render.charts.style import inches, padded
from reportgen.results.axes import AxisScale

_PATTERNS = (((1, 2, 5), 1), ((1, 3), 1), *(((1,), stride) for stride in (1, 2, 3, 5, 10, 50)))
"""The leading digits, and how many powers of ten apart; from the densest."""


def log_ticks(scale: AxisScale, limits: Limits, gap: float) -> tuple[list[float], list[str]]:
    """The places and labels of round values at least `gap` apart. The limits and the gap are places too."""
    low, high = scale.inverse(limits)
    nearest = scale.inverse(gap if low <= 0 <= high else gap / 2)
    first, last = np.floor(np.log10([nearest, max(-low, high)])).astype(int).tolist()
    for digits, stride in _PATTERNS:
        sizes = np.array([digit * 10.0**power for power in range(last, first - 1, -stride) for digit in digits])
        sizes = sizes[sizes >= nearest]
        values = np.sort([0, *sizes, *-sizes])
        values = values[(values >= low) & (values <= high)]
        if (np.diff(scale.forward(values)) >= gap).all():
            break
    spec = "z,.12g" if np.abs(values).max(initial=0) >= 10_000 else "z.12g"
    return scale.forward(values).tolist(), [format(value, spec).replace("-", "−") for value in values.tolist()]


def number_ticks(limits: Limits, unit: Unit, most: int, *, whole: bool = False) -> tuple[list[float], list[str]]:
    """Round numbers within the limits, and their labels."""
    low, high = limits
    candidates = MaxNLocator(most, steps=[1, 2, 2.5, 5, 10], integer=whole).tick_values(low, high)
    values = [float(value) for value in candidates if low - 1e-9 * abs(low) <= value <= high + 1e-9 * abs(high)]
    factor = 1 if unit == "number" else 100
    shown = np.array(values) * factor
    step = (candidates[1] - candidates[0]) * factor
    decimals = next((places for places in range(10) if abs(round(step, places) - step) < 1e-6 * step), None)
    if decimals is None or step >= 1e10:
        spec = ".3g"
    elif np.abs(shown).max(initial=0) >= 10_000:
        spec = f"z,.{decimals}f"
    else:
        spec = f"z.{decimals}f"
    suffix = "%" if unit == "percent" else ""
    return values, [format(value, spec).replace("-", "−") + suffix for value in shown]


def date_ticks(limits: Limits, room: float) -> tuple[list[float], list[str]]:
    """The first days of years or months where two or more fit, else days. Limits are in days since 1970."""
    days = np.ceil(padded(limits, -0.06, -0.06)).astype("datetime64[D]")
    for unit in "YMD":
        first, last = days.astype(f"datetime64[{unit}]")
        if first < days[0]:
            first += 1
        starts = np.arange(first, last + 1)
        if len(starts) > 1:
            break
    most = max(int(room / (inches(str(starts[0])) + 0.2)), 2)
    starts = starts[:: math.ceil(len(starts) / min(most, 7))]
    return starts.astype("datetime64[D]").astype(float).tolist(), list(map(str, starts))


def time_ticks(limits: Limits, room: float) -> tuple[list[float], list[str]]:
    """Round times of day. The first of each day also has its date."""
    low, high = 86_400 * np.array(padded(limits, -0.06, -0.06))
    steps = [unit * step for unit in (1, 60) for step in (1, 5, 15, 30)] + [3600 * step for step in (1, 3, 6, 12, 24)]
    step = next((step for step in steps if (high - low) / step <= max(room / 0.75, 2)), steps[-1])
    seconds = step * np.arange(np.ceil(low / step), high // step + 1)
    texts = np.datetime_as_string(seconds.astype("datetime64[s]"), "s" if step < 60 else "m")
    labels = []
    dated = set()
    for text in texts:
        day, time = text.split("T")
        labels.append(time if day in dated else f"{time}\n{day}")
        dated.add(day)
    return (seconds / 86_400).tolist(), labels
