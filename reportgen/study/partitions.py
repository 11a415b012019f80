"""Ways to part rows, none of which names a part so small that it could point to a person."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.results.marks import MISSING, RARE
from reportgen.study.profile import FEWEST_ROWS, Bands, Profile
from reportgen.study.study import Study

_MOST_NUMBERS = 12
_GROUP_BANDS = 4


@dataclass(frozen=True)
class Partition:
    labels: list[str]
    codes: np.ndarray
    """Each row's place in `labels`."""


def fewest_rows(study: Study) -> int:
    """The size from which a part may be named and described."""
    return 1 if study.privacy == "exact" else FEWEST_ROWS


def safe_bands(profile: Profile, most: int, *, levels: int) -> Bands:
    """Up to `most` bands, and fewer where there are too few rows to fill them."""
    return profile.bands(int(np.clip(profile.column.count() // (2 * FEWEST_ROWS), 2, most)), levels=levels)


def _nameable(codes: np.ndarray, size: int, study: Study, most: int) -> np.ndarray:
    """The commonest of the codes that have enough rows, in rising order."""
    rows = np.bincount(codes, minlength=size)
    commonest = np.argsort(-rows, kind="stable")[:most]
    return np.sort(commonest[rows[commonest] >= fewest_rows(study)])


def groups_of(study: Study, name: str, most: int) -> Partition:
    """Every test row's group. Many numbers or dates become quarters, and rare levels are pooled."""
    column, sample = study.test.groups[name], study.reference
    profile = Profile(sample.groups[name], sample.weight)
    codes, distinct = pd.factorize(column)
    if profile.is_ordered and len(distinct) > _MOST_NUMBERS:
        bands = safe_bands(profile, _GROUP_BANDS, levels=most)
        return Partition(bands.labels, bands.codes(column))
    named = _nameable(codes[codes >= 0], len(distinct), study, 0 if profile.kind == "text" else most).tolist()
    if isinstance(column.dtype, pd.CategoricalDtype):
        named.sort(key=lambda code: column.cat.categories.get_loc(distinct[code]))
    else:
        named.sort(key=lambda code: distinct[code] if profile.is_ordered else str(distinct[code]))
    place = np.append(np.full(len(distinct), len(named)), len(named) + 1)
    place[named] = np.arange(len(named))
    return Partition([*(profile.text(distinct[code]) for code in named), RARE, MISSING], place[codes])


def crossed(study: Study, first: Partition, second: Partition, most: int) -> tuple[Partition, list[tuple[str, str]]]:
    """The intersections of two partitions, with the rare ones pooled last, and the two labels of each named one."""
    pairs = [(one, other) for one in first.labels for other in second.labels]
    codes = first.codes * len(second.labels) + second.codes
    named = _nameable(codes, len(pairs), study, most)
    place = np.full(len(pairs), len(named))
    place[named] = np.arange(len(named))
    kept = [pairs[code] for code in named]
    return Partition([*map(" × ".join, kept), RARE], place[codes]), kept
