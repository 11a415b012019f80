"""Keeping two ways of parting the same rows from telling, when one is subtracted from the other, of a few people."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.privacy.people import FEWEST_PEOPLE, count_people

_QUICK_ROWS = 100_000


def parts_to_join(codes: np.ndarray, other: np.ndarray, people: np.ndarray | None) -> np.ndarray:
    """For each code, the lowest one that it must be joined with before totals by both codings may be published.

    With the parts of both as nodes and the rows that two share as an edge, sums of parts differ by just the rows across
    a cut. So every cut must hold enough people, or none.
    """
    size = int(codes.max()) + 1
    host = np.arange(size)
    # A part that shares enough people with every code ties them all together, and a sample is enough to show that.
    some = slice(None, None, len(codes) // _QUICK_ROWS + 1)
    _, others, shared = _shared_people(codes[some], other[some], None if people is None else people[some])
    if np.bincount(others, shared >= FEWEST_PEOPLE).max() == np.count_nonzero(np.bincount(codes)):
        return host
    while pair := _across_a_thin_cut(_graph(*_shared_people(host[codes], other, people), size), size):
        host[host == max(pair)] = min(pair)
    return host


def _shared_people(codes: np.ndarray, other: np.ndarray, people: np.ndarray | None) -> tuple[Any, Any, Any]:
    """The two codes of each pair that occurs, and its people."""
    size = int(codes.max()) + 1
    cell, cells = pd.factorize(other.astype(np.int64) * size + codes)
    return cells % size, cells // size, count_people(cell, len(cells), people)


def _graph(codes: np.ndarray, others: np.ndarray, shared: np.ndarray, size: int) -> Any:
    """A symmetric, sparse matrix of the people that two parts share. The first `size` nodes are the codes."""
    from scipy.sparse import coo_array

    ends, nodes = (codes.astype(np.int32), (size + others).astype(np.int32)), size + int(others.max()) + 1
    graph = coo_array((shared.astype(np.int32), ends), (nodes, nodes))
    return (graph + graph.T).tocsr()


def _components(graph: Any) -> np.ndarray:
    from scipy.sparse.csgraph import connected_components

    return connected_components(graph, directed=False)[1]


def _across_a_thin_cut(graph: Any, size: int) -> tuple[int, int] | None:
    """Two of the first `size` nodes, as near in order as can be, that a cut of too few people divides."""
    from scipy.sparse.csgraph import breadth_first_order, maximum_flow

    linked, tied = _components(graph)[:size], _components(graph >= FEWEST_PEOPLE)[:size]
    sources: dict[int, int] = {}
    for sink in np.unique(tied, return_index=True)[1].tolist():
        source = sources.setdefault(linked[sink], sink)
        if source != sink and (flow := maximum_flow(graph, source, sink)).flow_value < FEWEST_PEOPLE:
            members = np.flatnonzero(linked == linked[sink])
            side = np.isin(members, breadth_first_order(graph - flow.flow > 0, source, return_predecessors=False))
            step = int((side[1:] != side[:-1]).argmax())
            return int(members[step]), int(members[step + 1])
    return None
