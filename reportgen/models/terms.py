"""The form for models that add up lookup tables: boosting machines' shape functions, and symmetric trees."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reportgen.models.calling import Table


class Digit(NamedTuple):
    """A part of a number: a column's code, held between `low` and `high`, less `low`, times `weight`."""

    column: int
    low: int
    high: int
    weight: int


@dataclass(frozen=True)
class Joint:
    """A column whose code is looked up by the sum of some digits, which wraps around at 64 bits."""

    digits: Sequence[Digit]
    keys: np.ndarray
    codes: np.ndarray
    """One for each key; none is negative."""
    default: int


@dataclass(frozen=True)
class Term:
    digits: Sequence[Digit]
    values: np.ndarray
    """(cells, outputs): the sum of the digits is the cell."""


@dataclass(frozen=True)
class Terms:
    """A model's totals are `base` plus the sum of its terms."""

    terms: list[Term]
    base: np.ndarray
    codes: Callable[[Table], np.ndarray]
    """(columns, rows) as 32-bit integers."""
    inputs: np.ndarray
    """The table's column behind each of those."""
    joints: Sequence[Joint] = ()
    """Further columns, numbered after those, that are made from several of them."""
