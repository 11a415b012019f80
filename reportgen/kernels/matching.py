"""The Shapley kernel for leaves whose path tests many features. It matches rows with background rows."""

# mypy: disable-error-code="call-arg"

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from reportgen.kernels import BUCKETS, LEFT, SCRAMBLE
from reportgen.kernels.compiling import Code2, Flag1, Float1, Float2, Float3, Int, Int1, Int2, Int3, Place1, kernel
from reportgen.kernels.descent import next_leaf


@kernel
def share_by_matching(
    nodes: Code2, lookups: Flag1, values: Int2, roots: Int1, outputs: Int1, sources: Int1, bins: Code2,
    weight: Float1, chance: Float2, short: Int, out: Float3,
    patterns: Int3, distinct: Int2, stack: Int2, path: Int1, buckets: Place1, group: Place1, size: Place1,
    mass: Float1, fitting: Place1, gains: Float2,
) -> None:  # fmt: skip
    """Add to out[feature, output, row] the Shapley values of the leaves whose path tests more than `short` features.

    `bins` and `weight` hold the rows and then the background. A row and a background row reach a leaf together only
    if they fail no feature in common. If they then fail b and a features, each of the a gains chance[a, b] of the
    leaf and each of the b loses chance[b, a]. That is worked out once for each distinct pair of patterns.
    """
    rows = out.shape[2]
    everyone = bins.shape[1]
    losses = gains.shape[0] - 1
    for tree in range(len(roots)):
        top = 1
        stack[0, 0] = roots[tree]
        stack[0, 1] = 0
        while True:
            top = next_leaf(nodes, lookups, sources, bins, len(path), top - 1, patterns, stack, path)
            if top < 0:
                break
            node = stack[top, 0]
            known = stack[top, 1]
            if known <= short:
                continue

            # Group equal patterns. A clash of buckets only makes two groups of one, which is slower but as right.
            words = (known + 63) >> 6
            groups = row_groups = 0
            for row in range(everyone):
                if row == rows:
                    row_groups = groups
                failed = patterns[top, 0, row]
                bucket = np.uint32((failed * SCRAMBLE >> 48) & (BUCKETS - 1))
                match = buckets[bucket]
                if words > 1 or not row_groups <= match < groups or distinct[0, match] != failed:
                    match = buckets[bucket] = np.uint32(groups)
                    for word in range(patterns.shape[1]):
                        distinct[word, match] = patterns[top, word, row]
                    size[match] = mass[match] = gains[losses, match] = 0
                    groups += 1
                group[row] = match
            for row in range(rows, everyone):
                mass[group[row]] += weight[row]
            for slot in range(known):
                for pattern in range(groups):
                    size[pattern] += (distinct[slot >> 6, pattern] >> (slot & 63)) & 1
                    gains[slot, pattern] = 0

            for other in range(row_groups, groups):
                count = 0
                failed = distinct[0, other]
                failures = size[other]
                other_weight = mass[other]
                for pattern in range(row_groups):
                    fitting[np.uint32(count)] = pattern
                    count += distinct[0, pattern] & failed == 0
                for word in range(1, words):
                    before = count
                    count = 0
                    for place in range(before):
                        fitting[count] = fitting[place]
                        count += distinct[word, fitting[count]] & distinct[word, other] == 0
                for place in range(count):
                    match = fitting[place]
                    gains[losses, match] += other_weight * chance[size[match], failures]
                for word in range(words):
                    failed = distinct[word, other]
                    while failed:
                        slot = 64 * word + trailing_zeros(failed)
                        failed &= failed - 1
                        for place in range(count):
                            match = fitting[place]
                            gains[slot, match] += other_weight * chance[failures, size[match]]

            for slot in range(known):
                for pattern in range(row_groups):
                    gains[slot, pattern] -= gains[losses, pattern] * ((distinct[slot >> 6, pattern] >> (slot & 63)) & 1)
                for part in range(values.shape[1]):
                    value = values[nodes[node, LEFT], part]
                    feature = path[slot]
                    output = outputs[tree] + part
                    if value:
                        for row in range(rows):
                            out[feature, output, row] += value * gains[slot, group[row]]
