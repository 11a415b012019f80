"""The way down a tree that both Shapley kernels take."""

from typing import Any

import numpy as np

from reportgen.kernels import COLUMN, HIGH, LEFT, LOOKUP, LOW, RIGHT
from reportgen.kernels.compiling import Code2, Flag1, Int1, Int2, helper


@helper
def next_leaf(
    nodes: Code2, lookups: Flag1, sources: Int1, bins: Code2, longest: int, top: int, patterns: Any, stack: Int2,
    path: Int1,
) -> int:  # fmt: skip
    """The place on the stack of the next leaf whose path tests at most `longest` features, or -1 when none is left.

    The stack, up to `top`, holds nodes and the number of features on the way to each; `path` lists the leaf's. All
    rows go down every branch, and patterns[place, word, row] has a bit for each feature whose tests the row fails.
    """
    width = 8 * patterns.itemsize
    while top >= 0:
        node = stack[top, 0]
        known = stack[top, 1]
        if known == 0:
            for word in range(patterns.shape[1]):
                for row in range(bins.shape[1]):
                    patterns[top, word, row] = 0
        column = nodes[node, COLUMN]
        if column < 0:
            break
        path[known] = sources[column]
        slot = 0
        while path[slot] != sources[column]:
            slot += 1
        if slot == longest:
            top -= 1
            continue
        low = nodes[node, LOW]
        high = nodes[node, HIGH]
        lookup = nodes[node, LOOKUP]
        found = bins[column]
        for word in range(patterns.shape[1]):
            bit = (word == slot // width) << slot % width
            right = patterns[top, word]
            left = patterns[top + 1, word]
            if lookup < 0:
                for row in range(len(found)):
                    failed = right[row]
                    mark = bit * ((low <= found[row]) & (found[row] <= high))
                    left[row] = failed | (bit ^ mark)
                    right[row] = failed | mark
            else:
                for row in range(len(found)):
                    failed = right[row]
                    mark = bit * lookups[np.uint32(lookup + found[row])]
                    left[row] = failed | (bit ^ mark)
                    right[row] = failed | mark
        stack[top, 0] = nodes[node, RIGHT]
        stack[top + 1, 0] = nodes[node, LEFT]
        stack[top, 1] = stack[top + 1, 1] = known + (slot == known)
        top += 1
    return top
