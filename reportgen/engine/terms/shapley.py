"""Exact interventional Shapley values of a sum of lookup tables.

A term reads few features, so every coalition of them is worked out. For each, the rows and the background rows that
the term cannot tell apart count once, which bounds the work by the term's size and not by the number of pairs.
"""

from functools import partial

import numpy as np
import pandas as pd

from reportgen.engine.sampling import every_coalition
from reportgen.engine.terms.layout import TermLayout
from reportgen.kernels import BUCKETS
from reportgen.kernels.terms import START, coalition_worths
from reportgen.models.terms import Digit
from reportgen.runtime import progress
from reportgen.runtime.threads import in_threads, spans

_MOST_WORTHS = 4_000_000
_MOST_PAIRS = 1e8  # in one call, so that Ctrl-C is heard


def terms_shapley(
    layout: TermLayout, rows: np.ndarray, background: np.ndarray, share: np.ndarray, features: int
) -> tuple[np.ndarray, np.ndarray]:
    """(rows, features, outputs) values, and the terms' weighted sum over the background, from the codes of both."""
    values = np.zeros((features, rows.shape[1], len(layout.base)))
    baseline = np.zeros(len(layout.base))
    terms = range(len(layout.terms))
    for term, (part, mean) in zip(
        terms, in_threads(partial(_solve, layout, rows, background, share), terms), strict=True
    ):
        values[np.flatnonzero(layout.term_reads[term])] += part
        baseline += mean
        progress.advance(1 / len(terms))
    return np.ascontiguousarray(values.transpose(1, 0, 2)) * layout.step, baseline * layout.step


def terms_cost(layout: TermLayout, levels: np.ndarray, rows: int, background: int) -> float:
    """Roughly the microseconds that `terms_shapley` takes, where each column has so many `levels`.

    The factors are rough timings on CatBoost models. They only size samples, and never change a value.
    """
    cost = 0.0
    for term, reads in enumerate(layout.term_reads):
        digits, joints = _digits(layout, term)
        kinds = np.ones(len(reads))
        for column, low, high in {digit[:3] for _, digit in digits}:
            kinds[layout.sources[column]] *= min(high - low + 1, levels[column])
        sizes = np.ones(1)
        for count in kinds[reads]:
            sizes = np.concatenate([sizes, sizes * count])
        # The distinct values among so many rows, for each coalition and for the features outside it.
        ours = sizes * rows / (sizes + rows)
        theirs = (sizes * background / (sizes + background))[::-1]
        cost += 400 + 0.003 * (rows + background) * (len(digits) + 3)
        cost += 0.01 * len(sizes) * (ours[-1] + theirs[0]) + 0.002 * (1 + 2 * len(joints)) * ours @ theirs
    return cost


def _digits(layout: TermLayout, term: int) -> tuple[list[tuple[int, Digit]], list[Digit]]:
    """The digits that make up a term, each with the part that it adds to, and those that read joint columns."""
    plain = len(layout.sources)
    own = layout.model.terms[term].digits
    joints = [digit for digit in own if digit.column >= plain]
    keys = [
        (part, digit) for part, joint in enumerate(joints) for digit in layout.model.joints[joint.column - plain].digits
    ]
    return keys + [(len(joints), digit) for digit in own if digit.column < plain], joints


def _solve(
    layout: TermLayout, rows: np.ndarray, background: np.ndarray, share: np.ndarray, term: int
) -> tuple[np.ndarray, np.ndarray]:
    """One term's (features that it reads, rows, outputs) values, and its mean over the background."""
    digits, joints = _digits(layout, term)
    players = layout.term_reads[term].cumsum() - 1
    count = players[-1] + 1
    parts = len(joints) + 1
    outputs = len(layout.base)
    rng = np.random.default_rng(0)
    # Random odd factors, for hashing.
    scramble = rng.integers(2**63, size=(count, parts)) | 1
    factors = rng.integers(2**63, size=(len(digits), 1)) | 1

    def distinct(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's group, and (groups, features, parts) with a hash of the parts after them."""
        marks = np.zeros(codes.shape[1], np.int64)
        for (_, (column, low, high, _)), factor in zip(digits, factors, strict=True):
            marks += np.minimum(np.maximum(codes[column], low), high) * factor
        group, kinds = pd.factorize(marks)
        examples = np.empty(len(kinds), int)
        examples[group] = np.arange(len(group))
        found = np.zeros((len(examples), count, parts + 1), np.int64)
        for part, (column, low, high, weight) in digits:
            held = np.minimum(np.maximum(codes[column, examples], low), high)
            found[:, players[layout.sources[column]], part] += np.subtract(held, low, dtype=np.int64) * weight
        found[:, :, parts] = (found[:, :, :parts] * scramble).sum(axis=2)
        return group, found

    group, ours = distinct(rows)
    other_group, theirs = distinct(background)
    weight = np.bincount(other_group, share)
    start = layout.terms[term, START]
    table = layout.values[:, start : start + len(layout.model.terms[term].values)].astype(float, order="C")
    searches = layout.joints[[digit.column - len(layout.sources) for digit in joints]]
    values = np.empty((count, len(ours), outputs))
    mean = np.zeros(outputs)
    for span in spans(len(ours), min(_MOST_WORTHS / outputs / 2**count, _MOST_PAIRS / len(theirs))):
        size = span.stop - span.start
        worths = np.empty((2**count, size, outputs))
        coalition_worths(
            ours[span], theirs, weight, searches, np.array(joints, np.int64).reshape(-1, 4), layout.entries, table,
            worths, np.zeros(BUCKETS, np.uint32), np.empty(max(size, len(theirs)), np.uint32),
            np.empty((size, parts + 1), np.int64), np.empty((len(theirs), parts + 1), np.int64), np.empty(len(theirs)),
            np.empty((size, outputs)),
        )  # fmt: skip
        mean = worths[0, 0]
        if count:
            values[:, span] = np.einsum("fc,cro->fro", every_coalition(count)[1], worths - mean)
        else:
            values[:, span] = 0
    return values[:, group], mean
