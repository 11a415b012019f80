"""The compiled loops, but for the one in subsets.py. Each is compiled when first needed, and most runs need two.

Compiling counts against every cold run, so they are plain loops of one signature that allocate nothing. Arguments
after `out` are scratch space. numba's cache does not notice a change to the constants that they import.
"""

# mypy: disable-error-code="call-arg"

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from reportgen.engine.trees.layout import COLUMN, HIGH, LEFT, LOOKUP, LOW, RIGHT

Array = Any  # numba types the kernels, and knows indexing and intrinsics that mypy does not

SLOTS = 65
"""The values kept for each word of a leaf mask: one for each bit, and a zero for a word with no bit set."""
MOST_TRIES = 62
"""The tries that one walk can carry as bits."""
BUCKETS = 65536
_SCRAMBLE = 0x2545F4914F6CDD1D


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    options: dict[str, Any] = {"nogil": True, "no_cfunc_wrapper": True, "_nrt": False}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # nowhere to write a cache
        return numba.njit(**options)(function)


@kernel
def score_masks(
    tables: tuple[Array, Array], values: Array, bounds: Array, touched: Array, fixed: Array, tried: Array, out: Array,
    rest: Array, narrowed: Array, active: Array,
) -> None:  # fmt: skip
    """Set out[row, try, output] from the leaves left by the masks fixed[:, row] and tried[:, row, try].

    A mask's number is twice its row, plus the table that holds it.
    """
    words, last = len(rest), tried.shape[0] - 1
    for row in range(out.shape[0]):
        for word in range(words):
            rest[word] = tables[0][0, word]
        for feature in range(fixed.shape[0]):
            mask = tables[fixed[feature, row] & 1][fixed[feature, row] >> 1]
            for word in range(words):
                rest[word] &= mask[word]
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
                total, leaves_of = settled, rest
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
    nodes: Array, lookups: Array, values: Array, roots: Array, outputs: Array, bins: Array,
    slots: Array, own: Array, tried: Array, out: Array, rows: Array, tries: Array, sent: Array, stack: Array,
) -> None:  # fmt: skip
    """Add to out[output, row, try] what the trees give that try beyond the one before it.

    A column with a slot reads the table's row tried[slot, try, row], where one row may stand for all. Any other reads
    own[row]. All rows go down a tree together, each with a bit mask of its tries that reach the node.
    """
    every_try = (1 << out.shape[2]) - 1
    for tree in range(len(roots)):
        top = 0
        stack[0, 0], stack[0, 1] = roots[tree], out.shape[1]
        for row in range(out.shape[1]):
            rows[0, row], tries[0, row] = row, every_try
        while top >= 0:
            node, count = stack[top, 0], stack[top, 1]
            column = nodes[node, COLUMN]
            if column < 0 or count == 0:
                for part in range(values.shape[1] if count else 0):
                    value, output = values[nodes[node, LEFT], part], outputs[tree] + part
                    for place in range(count):
                        # Each run of tries gains the leaf at its start and loses it after its end.
                        edges, step = (tries[top, place] ^ tries[top, place] << 1) & every_try, value
                        while edges:
                            out[output, rows[top, place], np.uint32(trailing_zeros(edges))] += step
                            edges, step = edges & edges - 1, -step
                top -= 1
                continue

            low, high, lookup, slot = nodes[node, LOW], nodes[node, HIGH], nodes[node, LOOKUP], slots[column]
            shared = slot >= 0 and tried.shape[2] == 1
            for attempt in range(out.shape[2] if slot >= 0 else 1):
                bits, source = (1 << attempt, tried[slot, attempt]) if slot >= 0 else (-1, own)
                for place in range(1 if shared else count):
                    found = bins[column, source[0 if shared else rows[top, place]]]
                    left = (low <= found) & (found <= high) if lookup < 0 else lookups[np.uint32(lookup + found)] != 0
                    sent[place] = (sent[place] if attempt else 0) | bits * left
            lefts = rights = 0
            for place in range(count):
                row, here, going = rows[top, place], tries[top, place], sent[0 if shared else place]
                rows[top + 1, np.uint32(lefts)] = rows[top, np.uint32(rights)] = row
                tries[top + 1, np.uint32(lefts)], tries[top, np.uint32(rights)] = here & going, here & ~going
                lefts += here & going != 0
                rights += here & ~going != 0
            stack[top, 0], stack[top, 1] = nodes[node, RIGHT], rights
            stack[top + 1, 0], stack[top + 1, 1] = nodes[node, LEFT], lefts
            top += 1


@kernel
def share_leaves(
    nodes: Array, lookups: Array, values: Array, roots: Array, outputs: Array, sources: Array, bins: Array,
    weight: Array, chance: Array, short: int, out: Array,
    patterns: Array, distinct: Array, stack: Array, path: Array, buckets: Array, group: Array, size: Array,
    mass: Array, fitting: Array, gains: Array,
) -> None:  # fmt: skip
    """Add to out[feature, output, row] the Shapley values of the leaves whose path tests more than `short` features.

    `bins` and `weight` hold the rows and then the background. All go down every branch, each
    with a bit pattern of the features on the path whose tests it fails. A row and a background row reach a leaf
    together only if they fail no feature in common. If they then fail b and a features, each of the a gains
    chance[a, b] of the leaf and each of the b loses chance[b, a]. That is worked out once for each distinct pair.
    """
    rows, everyone, losses = out.shape[2], bins.shape[1], gains.shape[0] - 1
    for tree in range(len(roots)):
        top = 0
        stack[0, 0], stack[0, 1] = roots[tree], 0
        for word in range(patterns.shape[1]):
            for row in range(everyone):
                patterns[0, word, row] = 0
        while top >= 0:
            node, known = stack[top, 0], stack[top, 1]
            column = nodes[node, COLUMN]
            if column >= 0:
                path[known] = sources[column]
                slot = 0
                while path[slot] != sources[column]:
                    slot += 1
                low, high, lookup = nodes[node, LOW], nodes[node, HIGH], nodes[node, LOOKUP]
                for word in range(patterns.shape[1]):
                    bit = (word == slot >> 6) << (slot & 63)
                    for row in range(everyone):
                        found = bins[column, row]
                        left = (
                            (low <= found) & (found <= high) if lookup < 0 else lookups[np.uint32(lookup + found)] != 0
                        )
                        failed = patterns[top, word, row]
                        patterns[top + 1, word, row] = failed | (0 if left else bit)
                        patterns[top, word, row] = failed | (bit if left else 0)
                stack[top, 0], stack[top + 1, 0] = nodes[node, RIGHT], nodes[node, LEFT]
                stack[top, 1] = stack[top + 1, 1] = known + (slot == known)
                top += 1
                continue
            if known <= short:
                top -= 1
                continue

            # Group equal patterns. A clash of buckets only makes two groups of one, which is slower but as right.
            words = (known + 63) >> 6
            groups = floor = 0
            for row in range(everyone):
                if row == rows:
                    floor = groups
                failed = patterns[top, 0, row]
                bucket = np.uint32((failed * _SCRAMBLE >> 48) & (BUCKETS - 1))
                match = buckets[bucket]
                if words > 1 or not floor <= match < groups or distinct[0, match] != failed:
                    match = buckets[bucket] = np.uint32(groups)
                    for word in range(patterns.shape[1]):
                        distinct[word, match] = patterns[top, word, row]
                    size[match] = mass[match] = gains[losses, match] = 0
                    groups += 1
                group[row] = match
            for row in range(rows, everyone):
                mass[group[row]] += weight[row]
            for slot in range(known):
                for one in range(groups):
                    size[one] += (distinct[slot >> 6, one] >> (slot & 63)) & 1
                    gains[slot, one] = 0

            for other in range(floor, groups):
                count, failed, failures, heft = 0, distinct[0, other], size[other], mass[other]
                for one in range(floor):
                    fitting[np.uint32(count)] = one
                    count += distinct[0, one] & failed == 0
                for word in range(1, words):
                    before, count = count, 0
                    for place in range(before):
                        fitting[count] = fitting[place]
                        count += distinct[word, fitting[count]] & distinct[word, other] == 0
                for place in range(count):
                    match = fitting[place]
                    gains[losses, match] += heft * chance[size[match], failures]
                for word in range(words):
                    failed = distinct[word, other]
                    while failed:
                        slot = 64 * word + trailing_zeros(failed)
                        failed &= failed - 1
                        for place in range(count):
                            match = fitting[place]
                            gains[slot, match] += heft * chance[failures, size[match]]

            for slot in range(known):
                for one in range(floor):
                    gains[slot, one] -= gains[losses, one] * ((distinct[slot >> 6, one] >> (slot & 63)) & 1)
                for part in range(values.shape[1]):
                    value, feature, output = values[nodes[node, LEFT], part], path[slot], outputs[tree] + part
                    if value:
                        for row in range(rows):
                            out[feature, output, row] += value * gains[slot, group[row]]
            top -= 1
