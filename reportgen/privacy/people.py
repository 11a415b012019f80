"""Whose rows are whose, and whether some rows are of enough people to be described."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

FEWEST_PEOPLE = 5
"""What fewer people than this hold could point to one of them."""
BLEND_PEOPLE = 2 * FEWEST_PEOPLE
"""The median of so many has enough people on each side of it."""
SITE_ROWS = 30
"""Clusters of so many rows, on average, may well be sites or periods and not people."""
_SAMPLE_ROWS = 20_000


def person_codes(ids: pd.Series | None, clusters: np.ndarray | None) -> np.ndarray | None:
    """A code for each row's person, by id or else by cluster; None where every row is someone else's.

    Ids that never repeat may only number a customer's applications, so small clusters count beside them.
    """
    if ids is not None:
        codes, distinct = pd.factorize(ids)
        codes[codes < 0] = len(distinct) + np.arange((codes < 0).sum())
        if codes.max() + 1 < len(codes):
            return codes
    if clusters is None:
        return None
    count = clusters.max() + 1
    are_large = len(clusters) >= SITE_ROWS * count
    if count < FEWEST_PEOPLE or (are_large and ids is not None):
        return None
    return clusters


@dataclass(frozen=True)
class People:
    """The people behind some rows."""

    codes: np.ndarray | None = None
    """Each row's person; None where no two rows are known to be one person's."""
    counted: np.ndarray | None = None
    """Marks the rows that have weight; None where all have."""
    rows_each: int = 1
    """How many rows to take for one person, where people repeat but the table does not say who is who."""
    fewest: int = FEWEST_PEOPLE

    @property
    def are_protected(self) -> bool:
        return self.fewest > 1

    @property
    def strict(self) -> Self:
        """The same people under the default rule, for a result that must not depend on the privacy level."""
        return replace(self, fewest=FEWEST_PEOPLE)

    def take(self, rows: Any) -> Self:
        """The people of the rows picked by a mask, a slice or places."""
        codes = None if self.codes is None else self.codes[rows]
        counted = None if self.counted is None else self.counted[rows]
        return replace(self, codes=codes, counted=counted)

    def count(self, groups: np.ndarray, size: int) -> np.ndarray:
        """The number of people in each of `size` groups, from each row's group."""
        if self.counted is not None:
            return replace(self.take(self.counted), counted=None).count(groups[self.counted], size)
        if self.codes is not None:
            person_in_group = pd.unique(self.codes.astype(np.int64) * size + groups)
            groups = person_in_group % max(size, 1)
        return np.ceil(np.bincount(groups, minlength=size) / self.rows_each).astype(int)

    def among(self, marks: np.ndarray) -> int:
        """The number of people who have a marked row."""
        return int(self.take(marks).count(np.zeros(np.count_nonzero(marks), int), 1)[0])

    def suffice(self, counts: Any) -> Any:
        """Whether groups of so many people may be named and described."""
        return counts >= self.fewest

    def enough(self, groups: np.ndarray, size: int) -> np.ndarray:
        """Marks those of `size` groups that may be named and described."""
        if self.codes is None:
            return self.suffice(self.count(groups, size))
        # Telling people apart is slow, and a sample settles the large groups.
        some = slice(None, None, len(groups) // _SAMPLE_ROWS + 1)
        is_settled = self.suffice(self.take(some).count(groups[some], size))
        rest = ~is_settled[groups]
        return is_settled | self.suffice(self.take(rest).count(groups[rest], size))

    @property
    def safe_rows(self) -> int:
        """The number of rows that is sure to be of enough people, whichever rows they are."""
        if self.codes is None:
            return self.rows_each * (self.fewest - 1) + 1
        largest = np.sort(np.bincount(self.codes))[::-1]
        return int(largest[: self.fewest - 1].sum()) + 1

    def usual_range(self, numbers: np.ndarray, table_rows: int) -> tuple[float, float] | None:
        """The lowest and highest of the rows' numbers, less those of the few most extreme people at each end.

        Rounding does not disguise an extreme value. It is None where no one is left. A tiny table spares a tenth of
        its rows at each end.
        """
        lowest = highest = numbers
        if self.codes is not None:
            lowest, highest = pd.Series(numbers).groupby(self.codes).agg(["min", "max"]).to_numpy().T
        few = min(self.fewest - 1, table_rows // 10) * self.rows_each
        if len(lowest) <= few:
            return None
        low = np.partition(lowest, few)[few]
        high = np.partition(highest, -few - 1)[-few - 1]
        return (low, high) if low <= high else None

    def of(self, places: np.ndarray) -> np.ndarray:
        """A code for the person of each of some rows."""
        return places if self.codes is None else self.codes[places]

    def one_row_each(self, places: np.ndarray) -> np.ndarray:
        """Of some rows' places, the first of each person's."""
        return places[~pd.Series(self.of(places)).duplicated().to_numpy()]
