"""How far changing one feature alone takes rows outside the data (after Hooker, Mentch and Zhou 2021).

Shuffling a feature, or setting it to each value of a grid, pairs its values with those of the others
as if they were independent. The measure is the share of such rows that land where real rows hardly
ever are. It looks at two features at a time, so it misses a tie that takes three to see.
"""

import numpy as np
import pandas as pd

from reportgen.stats.design import SampleDesign
from reportgen.study.study import Study

_ROWS = 5000
_PARTNERS = 100
_LEVELS = 40

# A cell is outside the data if it holds under a tenth of the rows that independence would put there,
# and those would be too many for chance to have left it so empty.
_THIN = 0.1
_FEWEST_EXPECTED = 5
_ERRORS = 3


def banded(study: Study, features: list[str]) -> tuple[dict[str, np.ndarray], SampleDesign]:
    """Each row's band of these features and of the leading ones, and those rows' design."""
    data = study.rows(_ROWS)
    design = SampleDesign.of(data)
    count = int(np.clip(np.sqrt(design.effective_rows() / 10), 2, 10))
    names = dict.fromkeys([*features, *study.leading(_PARTNERS)])
    codes = {name: study.profile(name).bands(count, levels=_LEVELS).codes(data.X[name]) for name in names}
    return codes, design


def cross_table(first: np.ndarray, second: np.ndarray, share: np.ndarray) -> np.ndarray:
    """The sum of `share` in each cell of two codings of the same rows."""
    height = first.max() + 1
    width = second.max() + 1
    return np.bincount(first * width + second, share, height * width).reshape(height, width)


def outside(features: list[str], codes: dict[str, np.ndarray], design: SampleDesign) -> pd.DataFrame:
    """For each feature, the `partner` that it is most tied to and the `share` of shuffled rows that fall outside."""
    share = design.weight / design.weight.sum()
    rows = (design.weight > 0).astype(float)
    kish = design.effective_rows()
    sizes = {name: design.shares(bands, bands.max() + 1).rows for name, bands in codes.items()}
    counts = {name: np.bincount(bands, rows) for name, bands in codes.items()}

    def beyond(first: str, second: str) -> float:
        """The share of shuffled rows that land in cells of two features which real rows hardly reach."""
        size = max(sizes[first], sizes[second])
        least = _FEWEST_EXPECTED / size
        real = cross_table(codes[first], codes[second], share)
        shuffled = np.outer(real.sum(axis=1), real.sum(axis=0))
        is_small = (shuffled > 0) & (shuffled < least)
        expected = np.outer(counts[first], counts[second])[is_small] / rows.sum() * size / kish
        among_small = _empty_beyond_chance(shuffled[is_small], real[is_small] == 0, expected)
        return float(shuffled[(real < _THIN * shuffled) & (shuffled >= least)].sum() + among_small)

    lines = []
    for name in features:
        shares = {other: beyond(name, other) for other in codes if other != name}
        most = max(shares.values(), default=0.0)
        partner = max(shares, key=lambda other: shares[other]) if most else None
        lines.append((name, partner, most))
    return pd.DataFrame(lines, columns=["feature", "partner", "share"])


def _empty_beyond_chance(share: np.ndarray, is_empty: np.ndarray, expected_rows: np.ndarray) -> float:
    """The part of some small cells' share that no row could be in. One cell tells nothing, but many together do."""
    chance = np.exp(-expected_rows)
    excess = share @ (is_empty - chance) - _ERRORS * np.sqrt(share**2 @ (chance * (1 - chance)))
    if excess > 0:
        return share.sum() * excess / (share @ (1 - chance))
    return 0.0
