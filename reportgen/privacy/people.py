"""Counting people, where rows have ids, and keeping a few of them from being told apart by subtraction."""

import numpy as np
import pandas as pd

FEWEST_PEOPLE = 5
"""What fewer people than this hold could point to one of them."""
_SAMPLE_ROWS = 20_000


def people_of(ids: pd.Series | None) -> np.ndarray | None:
    """A code for each row's person; None where every row is someone else. A row with no id is its own person."""
    if ids is None:
        return None
    codes, distinct = pd.factorize(ids)
    codes[codes < 0] = len(distinct) + np.arange((codes < 0).sum())
    return None if codes.max(initial=-1) + 1 == len(codes) else codes


def count_people(codes: np.ndarray, size: int, people: np.ndarray | None) -> np.ndarray:
    """The number of people who have a row with each of `size` codes."""
    if people is not None:
        codes = pd.unique(people.astype(np.int64) * size + codes) % max(size, 1)
    return np.bincount(codes, minlength=size)


def are_enough(codes: np.ndarray, size: int, people: np.ndarray | None, fewest: int) -> np.ndarray:
    """Marks the codes that at least `fewest` people have a row with."""
    if people is None:
        return count_people(codes, size, None) >= fewest
    # Telling people apart is slow, and a sample settles the common codes.
    some = slice(None, None, len(codes) // _SAMPLE_ROWS + 1)
    enough = count_people(codes[some], size, people[some]) >= fewest
    rest = ~enough[codes]
    return enough | (count_people(codes[rest], size, people[rest]) >= fewest)


def complementary_suppression(ends: np.ndarray, people: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """The cells of a two-way table to hide, so that no few people are what its margins leave over (Cox 1980).

    `ends` is (cells, 2): each cell's two margins, numbered together. With margins as nodes and hidden cells as edges,
    subtraction yields just the sums across cuts, so every cut must hold enough people or none.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import breadth_first_order, maximum_flow

    hidden, nodes = hidden.copy(), int(ends.max()) + 1
    for source, sink in ends[hidden & (people < FEWEST_PEOPLE)].tolist():
        while True:
            graph = coo_array((people[hidden].astype(np.int32), tuple(ends[hidden].T.astype(np.int32))), (nodes, nodes))
            graph = (graph + graph.T).tocsr()
            flow = maximum_flow(graph, source, sink)
            if flow.flow_value >= FEWEST_PEOPLE:
                break
            side = np.isin(ends, breadth_first_order(graph - flow.flow > 0, source, return_predecessors=False))
            across = np.flatnonzero(~hidden & (side[:, 0] != side[:, 1]))
            if not len(across):
                break
            hidden[across[people[across].argmin()]] = True
    return hidden
