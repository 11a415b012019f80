"""Ticks for an axis on a log scale."""

import numpy as np

from reportgen.render.charts.specs import Limits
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
