"""Numbers with fewer digits."""

import numpy as np


def significant(value: float, figures: int) -> float:
    """The nearest number that prints with so many figures."""
    return float(f"{value:.{figures}g}")


def round_range(value: float, width: float) -> tuple[float, float]:
    """The stretch that holds a value, between two multiples of a round step that is at least `width`."""
    if not width > 0:
        return value, value
    power = 10.0 ** np.floor(np.log10(width))
    step = power * next(size for size in (1, 2, 2.5, 5, 10) if size * power >= width)
    place = np.floor(value / step)
    return significant(place * step, 12) + 0.0, significant((place + 1) * step, 12) + 0.0
