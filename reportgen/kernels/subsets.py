"""The Shapley kernel for leaves whose path tests few features. Its cost grows with rows plus background, not times.

A row that fails b of a path's features reaches the leaf together with the background rows that fail only others. If
one of those fails a features, each of them gains (a − 1)! b! / (a + b)! of the leaf, which is the integral from 0 to 1
of t^(a − 1) (1 − t)^b. So it is enough to know, for each set of features, the sum of weight × t^a over the background
rows that fail nothing outside it. Gauss's rule at eight values of t gives the integral exactly, up to degree 15.
"""

# mypy: disable-error-code="call-arg, arg-type, assignment, operator, var-annotated"

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from reportgen.kernels import LEFT
from reportgen.kernels.compiling import Bits1, Bits3, Code2, Flag1, Float1, Float2, Float3, Int1, Int2, Place1, kernel
from reportgen.kernels.descent import next_leaf

POINTS = 8
LONGEST = 2 * POINTS
"""The most features that a path may test."""

_POWER, _GAIN, _LOSS, _ONES = (part * (LONGEST + 1) for part in range(4))


def quadrature() -> np.ndarray:
    """(lines, POINTS): t^a by a, the factors of a gain by b, those of a loss by b, and ones."""
    points, weights = np.polynomial.legendre.leggauss(POINTS)
    t = (points + 1) / 2
    counts = np.arange(LONGEST + 1)[:, None]
    rest = weights / 2 * (1 - t) ** counts
    return np.concatenate([t**counts, rest / t, rest / (1 - t), np.ones((1, POINTS))])


def _line(context: Any, builder: Any, kind: Any, table: Any, line: Any) -> Any:
    """The address of one line of a (lines, POINTS) table, as a vector. numba leaves so short a loop unvectorised."""
    first = builder.gep(context.make_array(kind)(context, builder, table).data, [builder.mul(line, line.type(POINTS))])
    return builder.bitcast(first, ir.VectorType(ir.DoubleType(), POINTS).as_pointer())


@intrinsic
def _mix(typing: Any, target: Any, line: Any, kept: Any, source: Any, other: Any, added: Any) -> Any:
    """target[line] = kept * target[line] + added * source[other]"""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> None:
        terms = []
        for start in 3, 0:
            address = _line(context, builder, signature.args[start], *given[start : start + 2])
            factor = ir.VectorType(ir.DoubleType(), POINTS)(None)
            for point in range(POINTS):
                factor = builder.insert_element(factor, given[start + 2], ir.IntType(32)(point))
            terms.append(builder.fmul(builder.load(address, align=8), factor))
        builder.store(builder.fadd(*terms), address, align=8)

    return types.void(target, types.int64, types.float64, source, types.int64, types.float64), build


@intrinsic
def _dot(typing: Any, first: Any, line: Any, second: Any, other: Any) -> Any:
    """first[line] @ second[other]"""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        addresses = (_line(context, builder, signature.args[start], *given[start : start + 2]) for start in (0, 2))
        total = builder.fmul(*(builder.load(address, align=8) for address in addresses))
        for width in 4, 2, 1:
            places = ir.VectorType(ir.IntType(32), width)
            halves = (places(list(range(start, start + width))) for start in (0, width))
            total = builder.fadd(*[builder.shuffle_vector(total, total, half) for half in halves])
        return builder.extract_element(total, ir.IntType(32)(0))

    return types.float64(first, types.int64, second, types.int64), build


@kernel
def share_by_subsets(
    nodes: Code2, lookups: Flag1, values: Int2, roots: Int1, outputs: Int1, sources: Int1, bins: Code2,
    weight: Float1, rule: Float2, sizes: Flag1, out: Float3,
    patterns: Bits3, stack: Int2, path: Int1, sums: Float2, seen: Place1, distinct: Bits1, group: Place1, gains: Float2,
) -> None:  # fmt: skip
    """Add to out[feature, output, row] the Shapley values of the leaves whose path tests up to len(gains) features.

    `bins` holds the rows and then the background, which weighs `weight`. `sizes` counts each pattern's bits, and
    `seen` starts at zero.
    """
    rows = out.shape[2]
    for tree in range(len(roots)):
        top = 1
        stack[0, 0] = roots[tree]
        stack[0, 1] = 0
        while True:
            top = next_leaf(nodes, lookups, sources, bins, len(gains), top - 1, patterns, stack, path)
            if top < 0:
                break
            node = stack[top, 0]
            known = stack[top, 1]
            here = patterns[top, 0]
            leaf = values[nodes[node, LEFT]]
            count = 1 << known
            if len(leaf) == 1 and leaf[0] == 0:
                continue
            for pattern in range(count):
                _mix(sums, pattern, 0.0, rule, _ONES, 0.0)
            # Neighbouring rows add to different places, so that none waits for the one before.
            for row in range(len(weight)):
                sums[here[np.uint32(rows + row)], np.uint32(row & POINTS - 1)] += weight[row]
            for pattern in range(count):
                _mix(sums, pattern, 0.0, rule, _POWER + sizes[pattern], _dot(sums, pattern, rule, _ONES))
            # Sums over subsets: each finished block's lower half is added to its upper half, while both are in cache.
            for end in range(2, count + 1, 2):
                half = 1
                while not end & half:
                    for pattern in range(end - half, end):
                        _mix(sums, pattern, 1.0, sums, pattern - half, 1.0)
                    half *= 2

            groups = 0
            for row in range(rows):
                number = seen[here[row]]
                distinct[np.uint32(groups)] = here[row]
                groups += number == 0
                number += groups * (number == 0)
                seen[here[row]] = number
                group[row] = number - 1
            for place in range(groups):
                failed = distinct[place]
                seen[failed] = 0
                passed = (count - 1) ^ failed
                size = sizes[failed]
                whole = _dot(sums, passed, rule, _GAIN + size)
                loss = _dot(sums, passed, rule, _LOSS + size)
                # Without a feature that the row fails the set is the same, so that feature gains nothing.
                for slot in range(known):
                    without = _dot(sums, passed & ~(1 << slot), rule, _GAIN + size)
                    gains[slot, place] = whole - without - loss * (failed >> slot & 1)
            for slot in range(known):
                for part in range(len(leaf)):
                    if leaf[part]:
                        value = float(leaf[part])
                        total = out[path[slot], outputs[tree] + part]
                        gain = gains[slot]
                        for row in range(rows):
                            total[row] += value * gain[group[row]]
