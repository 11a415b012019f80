"""Lookup tables as flat arrays of integers. As for trees, values are fixed-point, so equal rows tie exactly."""

import numpy as np

from reportgen.engine.scales import fixed_point_step, select_totals
from reportgen.kernels import SCRAMBLE
from reportgen.models.terms import Digit, Joint, Terms
from reportgen.results.task import Task


class TermLayout:
    def __init__(self, model: Terms, sources: np.ndarray, task: Task) -> None:
        """`sources` holds the raw feature of each column of the encoded table."""
        self.model = model
        self.sources = sources[model.inputs]
        self.base = select_totals(model.base[None], task)[0]
        values = [select_totals(term.values, task) for term in model.terms]
        self.step = fixed_point_step(sum(np.abs(table).max() for table in values))
        self.values = np.ascontiguousarray(np.rint(np.concatenate(values).T / self.step), np.int64)
        """(outputs, cells of every term)"""

        digits: list[Digit] = []
        self.terms = np.zeros((len(values), 3), int)
        self.joints = np.zeros((len(model.joints), 5), int)
        entries = [np.zeros((0, 2), int)]
        start = 0
        for place, joint in enumerate(model.joints):
            table, shift = _hash_table(joint)
            self.joints[place] = len(digits), len(digits) + len(joint.digits), start, shift, joint.default
            digits += joint.digits
            entries.append(table)
            start += len(table)
        start = 0
        for place, term in enumerate(model.terms):
            self.terms[place] = len(digits), len(digits) + len(term.digits), start
            digits += term.digits
            start += len(term.values)
        self.digits = np.array(digits, np.int64).reshape(-1, 4)
        self.entries = np.concatenate(entries)

        self.column_reads = np.zeros((len(self.sources) + len(model.joints), sources.max() + 1), bool)
        """(columns, features), the joint columns last."""
        self.column_reads[np.arange(len(self.sources)), self.sources] = True
        for place, joint in enumerate(model.joints, len(self.sources)):
            self.column_reads[place, self.sources[[digit.column for digit in joint.digits]]] = True
        self.term_reads = np.array(
            [self.column_reads[[digit.column for digit in term.digits]].any(axis=0) for term in model.terms]
        )
        """(terms, features)"""


def _hash_table(joint: Joint) -> tuple[np.ndarray, int]:
    """A joint column's (key, code) entries, with gaps, and the shift that turns a scrambled key into its home."""
    kept = joint.codes != joint.default
    keys = joint.keys[kept]
    codes = joint.codes[kept]
    bits = (3 * len(keys) + 1).bit_length()
    homes = ((keys * SCRAMBLE).view(np.uint64) >> np.uint64(64 - bits)).astype(int)
    order = np.argsort(homes)
    ranks = np.arange(len(keys))
    places = np.maximum.accumulate(homes[order] - ranks) + ranks
    table = np.full((max(2**bits, places.max(initial=0) + 1) + 1, 2), -1)
    table[places] = np.column_stack([keys, codes])[order]
    return table, 64 - bits
