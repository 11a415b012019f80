"""The kernels for sums of lookup tables."""

import numpy as np

from reportgen.kernels import BUCKETS, SCRAMBLE
from reportgen.kernels.compiling import Code2, Float1, Float2, Float3, Int1, Int2, Int3, Place1, Place3, helper, kernel

FIRST, STOP, START, SHIFT, DEFAULT = range(5)
"""The fields of a term or a joint column: its run of digits, where its table starts, and how to search that."""


@helper
def _look_up(key: int, start: int, shift: int, default: int, entries: Int2) -> int:
    """The code for a key. Entries are (key, code), each at or after its key's home, and a gap has a negative code."""
    at = np.uint64(start) + (np.uint64(key * SCRAMBLE) >> np.uint64(shift))
    while entries[at, 1] >= 0:
        if entries[at, 0] == key:
            return entries[at, 1]
        at += np.uint64(1)
    return default


@kernel
def score_terms(
    codes: Code2, columns: Int1, slots: Int1, picks: Place3, joints: Int2, joint_columns: Int1, terms: Int2,
    digits: Int2, entries: Int2, values: Int2, out: Int3, state: Code2, keys: Int1, cells: Place1,
) -> None:  # fmt: skip
    """Add the terms to out[try, output, row].

    `state` holds each column's code for each row, and lasts between calls. Before each try, the given `columns` are
    read into it from the rows picks[slot, try], and the given joint columns are looked up again.
    """
    rows = out.shape[2]
    for attempt in range(out.shape[0]):
        for place in range(len(columns)):
            into = state[columns[place]]
            source = codes[columns[place]]
            picked = picks[slots[place], attempt]
            for row in range(rows):
                into[row] = source[picked[row]]
        for joint in range(len(joints)):
            for row in range(rows):
                keys[row] = 0
            for digit in range(joints[joint, FIRST], joints[joint, STOP]):
                source = state[digits[digit, 0]]
                weight = digits[digit, 3]
                low, high = digits[digit, 1], digits[digit, 2]
                for row in range(rows):
                    keys[row] += (min(max(source[row], low), high) - low) * weight
            into = state[joint_columns[joint]]
            start = joints[joint, START]
            shift = joints[joint, SHIFT]
            default = joints[joint, DEFAULT]
            for row in range(rows):
                into[row] = _look_up(keys[row], start, shift, default, entries)
        for term in range(len(terms)):
            for row in range(rows):
                cells[row] = 0
            for digit in range(terms[term, FIRST], terms[term, STOP]):
                source = state[digits[digit, 0]]
                stride = np.int32(digits[digit, 3])
                least, most = np.int32(digits[digit, 1]), np.int32(digits[digit, 2])
                for row in range(rows):
                    cells[row] += (min(max(source[row], least), most) - least) * stride
            for output in range(out.shape[1]):
                into_out = out[attempt, output]
                table = values[output, terms[term, START] :]
                for row in range(rows):
                    into_out[row] += table[cells[row]]


@helper
def _group(parts: Int3, members: int, buckets: Place1, group: Place1, sums: Int2) -> int:
    """Number the rows by their parts for some features, leaving each group's summed parts in `sums`; the count.

    The last part is a hash of the others. A clash of buckets only makes two groups of one.
    """
    count = 0
    last = parts.shape[2] - 1
    for row in range(parts.shape[0]):
        mark = 0
        for feature in range(parts.shape[1]):
            mark += parts[row, feature, last] * (members >> feature & 1)
        bucket = np.uint32((mark * SCRAMBLE >> 48) & (BUCKETS - 1))
        match = buckets[bucket]
        if match >= count or sums[match, last] != mark:
            match = buckets[bucket] = np.uint32(count)
            count += 1
            for part in range(last + 1):
                total = 0
                for feature in range(parts.shape[1]):
                    total += parts[row, feature, part] * (members >> feature & 1)
                sums[match, part] = total
        group[row] = match
    return count


@kernel
def coalition_worths(
    rows: Int3, others: Int3, weight: Float1, joints: Int2, digits: Int2, entries: Int2, values: Float2, out: Float3,
    buckets: Place1, group: Place1, row_sums: Int2, other_sums: Int2, mass: Float1, worth: Float2,
) -> None:  # fmt: skip
    """Set out[coalition, row, output] to a term's mean when the coalition's features come from the row.

    `rows` and `others` are (rows, features, parts): what each feature adds to the key of each of the term's `joints`,
    and then to its cell. `digits` are those that the joints' codes add to the cell.
    """
    for members in range(out.shape[0]):
        other_count = _group(others, ~members, buckets, group, other_sums)
        for other in range(other_count):
            mass[other] = 0
        for other in range(len(others)):
            mass[group[other]] += weight[other]
        for own in range(_group(rows, members, buckets, group, row_sums)):
            for output in range(len(values)):
                worth[own, output] = 0
            for other in range(other_count):
                cell = row_sums[own, len(joints)] + other_sums[other, len(joints)]
                for joint in range(len(joints)):
                    key = row_sums[own, joint] + other_sums[other, joint]
                    code = _look_up(key, joints[joint, START], joints[joint, SHIFT], joints[joint, DEFAULT], entries)
                    cell += (min(max(code, digits[joint, 1]), digits[joint, 2]) - digits[joint, 1]) * digits[joint, 3]
                for output in range(len(values)):
                    worth[own, output] += mass[other] * values[output, np.uint32(cell)]
        for row in range(len(rows)):
            for output in range(len(values)):
                out[members, row, output] = worth[group[row], output]
