"""Keeping two ways of parting the same rows from telling, when one is subtracted from the other, of a few people.

With the parts of both as nodes and the people whom two share as an edge, sums of parts differ by just the people across
a cut. So every cut must hold enough people, or none (Cox 1980).
"""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from reportgen.privacy.people import People
from reportgen.privacy.pooling import Partition
from reportgen.results.marks import RARE, pooled_label
from reportgen.stats.bins import narrowed

_QUICK_ROWS = 100_000
_LABELS_JOINED = 3


def crossed(first: Partition, second: Partition, most: int, people: People) -> tuple[Partition, list[tuple[str, str]]]:
    """Up to `most` intersections of two partitions, with the hidden ones pooled last, and each named one's labels."""
    height = len(first.labels)
    width = len(second.labels)
    codes = first.codes * width + second.codes
    counts = people.count(codes, height * width)
    cells = np.flatnonzero(counts)
    hidden = ~people.suffice(counts[cells])
    hidden[np.argsort(-counts[cells], kind="stable")[most:]] = True
    ends = np.column_stack([cells // width, height + cells % width])
    named = cells[~_with_complements(hidden, ends, counts[cells], people)]
    place = np.full(height * width, len(named))
    place[named] = np.arange(len(named))
    kept = [(first.labels[cell // width], second.labels[cell % width]) for cell in named]
    return Partition([*map(" × ".join, kept), RARE], place[codes]), kept


def _with_complements(hidden: np.ndarray, ends: np.ndarray, counts: np.ndarray, people: People) -> np.ndarray:
    """The cells of a two-way table to hide, so that no few people are what its margins leave over.

    `ends` is (cells, 2): each cell's two margins, numbered together.
    """
    hidden = hidden.copy()
    for source, sink in ends[hidden & ~people.suffice(counts)].tolist():
        while True:
            graph = _graph(ends[hidden, 0], ends[hidden, 1], counts[hidden], int(ends.max()) + 1)
            if (side := _side_of_thin_cut(graph, source, sink, people)) is None:
                break
            is_on_side = np.isin(ends, side)
            across = np.flatnonzero(~hidden & (is_on_side[:, 0] != is_on_side[:, 1]))
            if not len(across):
                break
            hidden[across[counts[across].argmin()]] = True
    return hidden


def set_apart(
    partition: Partition, published: Iterable[np.ndarray], people: People, *, named_by_first: bool = False
) -> Partition:
    """The partition, with parts joined wherever subtracting the totals by a published coding would leave a few.

    Parts that were joined are called "a + b", or with `named_by_first`, as suits periods, "a".
    """
    if not people.are_protected:
        return partition
    counted = slice(None) if people.counted is None else people.counted
    host = np.arange(len(partition.labels))
    for other in published:
        joined = _parts_to_join(narrowed(host)[partition.codes][counted], other[counted], people.take(counted))
        host = np.append(joined, np.arange(len(joined), len(host)))[host]
    labels = [""] * len(host)
    for place, members in pd.Series(partition.labels).groupby(host).agg(list).items():
        named = members[:_LABELS_JOINED]
        if len(members) > _LABELS_JOINED:
            named.append(RARE)
        labels[place] = members[0] if named_by_first else pooled_label(named)
    return Partition(labels, narrowed(host)[partition.codes])


def _parts_to_join(codes: np.ndarray, other: np.ndarray, people: People) -> np.ndarray:
    """For each code, the lowest one that it must be joined with before totals by both codings may be published."""
    size = int(codes.max()) + 1
    host = np.arange(size)
    if np.array_equal(codes, other):
        return host
    # A part that shares enough people with every code ties them all together, and a sample is enough to show that.
    some = slice(None, None, len(codes) // _QUICK_ROWS + 1)
    _, others, shared = _shared_people(codes[some], other[some], people.take(some))
    if np.bincount(others, people.suffice(shared)).max() == np.count_nonzero(np.bincount(codes)):
        return host
    while True:
        own, others, shared = _shared_people(host[codes], other, people)
        graph = _graph(own, size + others, shared, size + int(others.max()) + 1)
        if not (pair := _across_a_thin_cut(graph, size, people)):
            return host
        host[host == max(pair)] = min(pair)


def _shared_people(codes: np.ndarray, other: np.ndarray, people: People) -> tuple[Any, Any, Any]:
    """The two codes of each pair that occurs, and its people."""
    size = int(codes.max()) + 1
    cell, cells = pd.factorize(other.astype(np.int64) * size + codes)
    return cells % size, cells // size, people.count(cell, len(cells))


def _graph(starts: np.ndarray, ends: np.ndarray, shared: np.ndarray, nodes: int) -> Any:
    """A symmetric, sparse matrix of the people that two nodes share."""
    from scipy.sparse import coo_array

    graph = coo_array((shared.astype(np.int32), (starts.astype(np.int32), ends.astype(np.int32))), (nodes, nodes))
    return (graph + graph.T).tocsr()


def _side_of_thin_cut(graph: Any, source: int, sink: int, people: People) -> np.ndarray | None:
    """The nodes on the source's side of a cut of too few people between it and the sink; None if there is none."""
    from scipy.sparse.csgraph import breadth_first_order, maximum_flow

    flow = maximum_flow(graph, source, sink)
    if people.suffice(flow.flow_value):
        return None
    return breadth_first_order(graph - flow.flow > 0, source, return_predecessors=False)


def _across_a_thin_cut(graph: Any, size: int, people: People) -> tuple[int, int] | None:
    """Two of the first `size` nodes, as near in order as can be, that a cut of too few people divides."""
    from scipy.sparse.csgraph import connected_components

    linked = connected_components(graph, directed=False)[1][:size]
    tied = connected_components(people.suffice(graph), directed=False)[1][:size]
    sources: dict[int, int] = {}
    for sink in np.unique(tied, return_index=True)[1].tolist():
        source = sources.setdefault(linked[sink], sink)
        if source != sink and (side := _side_of_thin_cut(graph, source, sink, people)) is not None:
            members = np.flatnonzero(linked == linked[sink])
            is_on_side = np.isin(members, side)
            step = int((is_on_side[1:] != is_on_side[:-1]).argmax())
            return int(members[step]), int(members[step + 1])
    return None


def kept_apart(marks: np.ndarray, published: np.ndarray, codings: Sequence[np.ndarray], people: People) -> np.ndarray:
    """Marks rows much as `marks` does, but so that they differ from the `published` rows by enough people or none.

    That holds in each group of each coding, and on each side: a few rows that only one of the two has would be the
    difference of their totals. They are given their published mark.
    """
    marks = marks.copy()
    is_settled = False
    while not is_settled:
        is_settled = True
        for codes, side in product(codings, (published, ~published)):
            differing = np.flatnonzero(side & (marks != published))
            has_enough = people.take(differing).enough(codes[differing], int(codes.max()) + 1)
            too_few = differing[~has_enough[codes[differing]]]
            marks[too_few] = published[too_few]
            is_settled = is_settled and not len(too_few)
    return marks
