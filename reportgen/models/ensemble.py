"""The one form that every model made of other models is read into."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Member:
    estimator: Any
    method: str
    """The scikit-learn-style method by which it is asked."""
    columns: np.ndarray | None = None
    """The only columns that it is given, as an array; None for the table as it is."""


@dataclass(frozen=True)
class Ensemble:
    members: list[Member]
    combine: Callable[[list[np.ndarray]], np.ndarray]
    """From each member's answers to the model's own."""
    link: str = ""
    """For a wrapper around one model, the name of the function that it applies."""
