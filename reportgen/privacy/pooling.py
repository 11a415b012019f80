"""Joining groups and bands until each holds enough people."""

from bisect import bisect_left, insort
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from reportgen.privacy.people import People
from reportgen.results.marks import RARE, pooled_label

_SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class Partition:
    labels: list[str]
    codes: np.ndarray
    """Each row's place in `labels`."""
    pooled: int = 0
    """How many of the column's values share the group of the rare ones."""
    is_banded: bool = False
    """Whether its groups are ranges of values."""


def pooled(partition: Partition, people: People) -> Partition:
    """The partition with its groups of too few people pooled; the very same one if it has none.

    A pool that is still too small would be the total less the other groups, so it joins the largest, as "a + (other)".
    """
    size = len(partition.labels)
    counts = people.count(partition.codes, size)
    is_small = ~people.suffice(counts) & (np.bincount(partition.codes, minlength=size) > 0)
    if not people.are_protected or not is_small.any():
        return partition
    labels = partition.labels if RARE in partition.labels else [*partition.labels, RARE]
    pool = labels.index(RARE)
    codes = np.where(is_small[partition.codes], pool, partition.codes)
    in_pool = people.among(codes == pool)
    if in_pool and not people.suffice(in_pool) and people.suffice(counts.max()):
        host = int(counts.argmax())
        labels = [pooled_label([label, RARE]) if place == host else label for place, label in enumerate(labels)]
        codes = np.where(codes == pool, host, codes)
    return Partition(labels, codes)


def merged(bands: np.ndarray, people: People) -> np.ndarray:
    """Each row's band, from 0 up, once bands of too few people have joined their neighbours."""
    size = int(bands.max()) + 1
    if people.enough(bands, size).all():
        return bands
    cuts = spaced_cuts(bands, range(1, size), people)
    return np.searchsorted(cuts, np.arange(size), side="right")[bands]


def spaced_cuts(
    levels: np.ndarray,
    wanted: Iterable[int],
    people: People,
    *,
    fixed: Iterable[int] = (),
    groups: np.ndarray | None = None,
) -> list[int]:
    """Those `wanted` cuts, tried in their order, that have enough people or no rows between them and their neighbours.

    Cut k parts the rows whose level is below k from the others. Totals at two cuts differ by the people between them,
    so subtraction would tell a few people's outcomes. `fixed` cuts are published anyway. With `groups`, the rule must
    hold in each group.
    """
    wanted = list(wanted)
    fixed = list(fixed)
    top = int(levels.max()) + 1
    edges = np.unique([0, top, *wanted, *fixed])
    bands = np.repeat(np.arange(len(edges) - 1), np.diff(edges))[levels]
    if groups is None:
        groups = np.zeros(len(levels), np.int8)
    width = int(groups.max()) + 1
    cells = bands * width + groups
    size = (len(edges) - 1) * width
    rows = np.bincount(cells, minlength=size).reshape(-1, width)
    has_enough = people.enough(cells, size).reshape(-1, width)

    def is_safe(start: int, end: int) -> bool:
        first, last = edges.searchsorted([start, end])
        is_present = rows[first:last].sum(axis=0) > 0
        if has_enough[first:last, is_present].any(axis=0).all():
            return True
        within = (bands >= first) & (bands < last)
        return bool(people.take(within).enough(groups[within], width)[is_present].all())

    cuts = sorted({0, int(edges[-1]), *fixed})
    kept = []
    for cut in wanted:
        place = bisect_left(cuts, cut)
        if cuts[place] == cut or (is_safe(cuts[place - 1], cut) and is_safe(cut, cuts[place])):
            insort(cuts, cut)
            kept.append(cut)
    return kept


def equal_parts(values: np.ndarray, weight: np.ndarray, most: int, people: People) -> int:
    """The most parts of equal weight, up to `most`, that rows in order of value make with enough people in each."""
    some = np.arange(0, len(values), len(values) // _SAMPLE_ROWS + 1)
    order = some[np.argsort(values[some], kind="stable")]
    share = weight[order] / (weight[order].sum() or 1)
    middles = np.cumsum(share) - share / 2
    people = people.take(order)
    for count in range(most, 1, -1):
        if people.enough((middles * count).astype(int).clip(max=count - 1), count).all():
            return count
    return 1
