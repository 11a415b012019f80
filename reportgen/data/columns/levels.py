"""Matching what a table holds to the categories and classes that a model knows."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.columns.numbers import MISSING, TRUTH, ends_in_zero, spelled_number
from reportgen.data.files.table import Table, fold

UNSEEN = -2
ABSENT = -1
_YES_NO = TRUTH | {"yes": True, "no": False, "y": True, "n": False, "t": True, "f": False}


class Levels:
    """A model's levels, found by exact value, then by text in any case and spacing, then by meaning."""

    def __init__(self, levels: Sequence[Any]) -> None:
        self.levels = list(levels)
        self._exact = {level: place for place, level in enumerate(levels)}

    @cached_property
    def _near(self) -> dict[tuple[str, Any], list[int]]:
        near: dict[tuple[str, Any], list[int]] = {}
        for place, level in enumerate(self.levels):
            for form in _forms(level):
                near.setdefault(form, []).append(place)
        return near

    def candidates(self, value: Any, *, zeros_kept: bool = False) -> list[int]:
        """The places of the levels that a value could stand for.

        `1.1` may be what a spreadsheet left of the code `1.10`, unless its column shows that last zeros were kept.
        """
        if value in self._exact:
            return [self._exact[value]]
        forms = _forms(value)
        if isinstance(value, float) and value % 1:
            # A number has no spelling to tell "1.1" from "1.10" by.
            forms.sort(key=lambda form: form[0] != "number")
        form = next((form for form in forms if form in self._near), None)
        if form is None:
            return []
        if form[0] == "number" and form[1] % 1 and (zeros_kept or ends_in_zero(value)):
            return [place for place in self._near[form] if not isinstance(self.levels[place], str)]
        return self._near[form]

    def places(self, cells: pd.Series, table: Table, *, key: str = "") -> np.ndarray:
        """Each cell's place among the levels, or ABSENT, or UNSEEN."""
        table.check_encoding(cells, self.candidates)
        codes, distinct = pd.factorize(cells)
        places = []
        zeros_kept = any(map(ends_in_zero, distinct.tolist()))
        for code, value in enumerate(distinct.tolist()):
            found = self.candidates(value, zeros_kept=zeros_kept)
            if len(found) > 1:
                choices = " or ".join(repr(self.levels[place]) for place in found[:3])
                raise table.fault(cells, codes == code, f"could be {choices}. Write it as the model knows it.", key=key)
            if found:
                places.append(found[0])
            elif isinstance(value, str) and fold(value) in MISSING:
                places.append(ABSENT)
            else:
                places.append(UNSEEN)
        if table.guessed_encoding:
            self._check_garbled(cells, distinct[np.array(places) == UNSEEN], table)
        return np.array([*places, ABSENT])[codes]

    def _check_garbled(self, cells: pd.Series, unseen: pd.Index, table: Table) -> None:
        """Refuse `Espańa` for `España`: encodings that agree on some letters may differ on others."""
        outlines = {_outline(level) for level in self.levels}
        garbled = [text for text in unseen if re.search("[a-z]", _outline(text)) and _outline(text) in outlines]
        if garbled:
            raise table.fault(cells, cells.isin(garbled), "is not known to the model.", key="data.encoding")


def _outline(value: Any) -> str:
    return re.sub(r"[^ -~]+", "?", fold(value))


def _forms(value: Any) -> list[tuple[str, Any]]:
    """What a value may be recognised by, from the strictest form to the loosest."""
    text = fold(value)
    forms: list[tuple[str, Any]] = [("trimmed", str(value).strip()), ("folded", text)]
    if text in _YES_NO:
        # True equals 1, so this also matches a model that was fitted on zeros and ones.
        forms.append(("number", _YES_NO[text]) if text in TRUTH else ("truth", _YES_NO[text]))
        if isinstance(value, bool):
            forms.append(("truth", value))
    elif text not in MISSING and (text[0].isdigit() or text[0] in "+-−.,"):
        numbers = (spelled_number(text, mark) for mark in ".,")
        # Long codes that differ only past a float's precision are not the same level.
        forms += [("number", number) for number in dict.fromkeys(numbers) if number is not None and abs(number) < 2**53]
    return forms
