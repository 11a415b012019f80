"""The kernels that score rows on trees."""

# mypy: disable-error-code="call-arg"

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from reportgen.kernels import COLUMN, HIGH, LEFT, LOOKUP, LOW, RIGHT
from reportgen.kernels.compiling import Code2, Flag1, Int1, Int2, Int2Pair, Int3, Place1, Place2, Place3, kernel

SLOTS = 65
"""The values kept for each word of a leaf mask: one for each bit, and a zero for a word with no bit set."""
MOST_TRIES = 62
"""The tries that one walk can carry as bits."""
_LOOK_BACK = 10


@kernel
def score_masks(
    tables: Int2Pair, values: Int2, bounds: Int1, touched: Int1, fixed: Place2, tried: Place3, out: Int3,
    rest: Int1, narrowed: Int1, active: Place1,
) -> None:  # fmt: skip
    """Set out[row, try, output] from the leaves left by the masks fixed[:, row] and tried[:, row, try].

    A mask's number is twice its row, plus the table that holds it.
    """
    words = len(rest)
    last = tried.shape[0] - 1
    for row in range(out.shape[0]):
        for word in range(words):
            rest[word] = tables[0][0, word]
        # Two masks at a time halves the passes over `rest`.
        for feature in range(0, fixed.shape[0], 2):
            first = fixed[feature, row]
            second = fixed[min(feature + 1, fixed.shape[0] - 1), row]
            mask = tables[first & 1][first >> 1]
            other_mask = tables[second & 1][second >> 1]
            for word in range(words):
                rest[word] &= mask[word] & other_mask[word]
        for output in range(out.shape[2]):
            # A tree whose path meets no changed feature has one leaf left, whatever is tried.
            settled = count = 0
            for word in range(bounds[output], bounds[output + 1]):
                at = np.uint32(word)
                leaves = rest[at]
                live = leaves & touched[at] != 0
                active[np.uint32(count)] = at
                count += live
                settled += values[at, np.uint32(trailing_zeros(leaves * (not live)))]
            for attempt in range(out.shape[1]):
                # A shuffle of few values often tries one again.
                earlier = max(attempt - _LOOK_BACK, 0) if last == 0 else attempt
                while earlier < attempt and tried[0, row, earlier] != tried[0, row, attempt]:
                    earlier += 1
                if earlier < attempt:
                    out[row, attempt, output] = out[row, earlier, output]
                    continue
                total = settled
                leaves_of = rest
                for feature in range(last + 1):
                    mask = tables[tried[feature, row, attempt] & 1][tried[feature, row, attempt] >> 1]
                    if feature < last:
                        for place in range(count):
                            at = active[place]
                            narrowed[at] = leaves_of[at] & mask[at]
                        leaves_of = narrowed
                    else:
                        for place in range(count):
                            at = active[place]
                            total += values[at, np.uint32(trailing_zeros(leaves_of[at] & mask[at]))]
                out[row, attempt, output] = total


@kernel
def walk_trees(
    nodes: Code2, lookups: Flag1, values: Int2, roots: Int1, outputs: Int1, bins: Code2,
    slots: Int1, own: Place1, tried: Place3, out: Int3, rows: Place2, tries: Int2, sent: Int1, stack: Int2,
) -> None:  # fmt: skip
    """Add to out[output, row, try] what the trees give that try beyond the one before it.

    A column with a slot reads the table's row tried[slot, try, row], where one row may stand for all. Any other reads
    own[row]. All rows go down a tree together, each with a bit mask of its tries that reach the node.
    """
    every_try = (1 << out.shape[2]) - 1
    for tree in range(len(roots)):
        top = 0
        stack[0, 0] = roots[tree]
        stack[0, 1] = out.shape[1]
        for row in range(out.shape[1]):
            rows[0, row] = row
            tries[0, row] = every_try
        while top >= 0:
            node = stack[top, 0]
            count = stack[top, 1]
            column = nodes[node, COLUMN]
            if column < 0 or count == 0:
                for part in range(values.shape[1] if count else 0):
                    value = values[nodes[node, LEFT], part]
                    output = outputs[tree] + part
                    for place in range(count):
                        # Each run of tries gains the leaf at its start and loses it after its end.
                        edges = (tries[top, place] ^ tries[top, place] << 1) & every_try
                        step = value
                        while edges:
                            out[output, rows[top, place], np.uint32(trailing_zeros(edges))] += step
                            edges = edges & edges - 1
                            step = -step
                top -= 1
                continue

            low = nodes[node, LOW]
            high = nodes[node, HIGH]
            lookup = nodes[node, LOOKUP]
            slot = slots[column]
            shared = slot >= 0 and tried.shape[2] == 1
            for attempt in range(out.shape[2] if slot >= 0 else 1):
                bits, source = (1 << attempt, tried[slot, attempt]) if slot >= 0 else (-1, own)
                for place in range(1 if shared else count):
                    found = bins[column, source[0 if shared else rows[top, place]]]
                    if lookup < 0:
                        left = (low <= found) & (found <= high)
                    else:
                        left = lookups[np.uint32(lookup + found)] != 0
                    sent[place] = (sent[place] if attempt else 0) | bits * left
            lefts = rights = 0
            for place in range(count):
                row = rows[top, place]
                here = tries[top, place]
                going = sent[0 if shared else place]
                rows[top + 1, np.uint32(lefts)] = rows[top, np.uint32(rights)] = row
                tries[top + 1, np.uint32(lefts)] = here & going
                tries[top, np.uint32(rights)] = here & ~going
                lefts += here & going != 0
                rights += here & ~going != 0
            stack[top, 0] = nodes[node, RIGHT]
            stack[top, 1] = rights
            stack[top + 1, 0] = nodes[node, LEFT]
            stack[top + 1, 1] = lefts
            top += 1
