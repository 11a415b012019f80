"""What a change of model does: to the predicted total, to single predictions, and to who is selected."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from reportgen.analyses.outcomes.breakdowns import by_column
from reportgen.privacy.pooling import equal_parts, merged
from reportgen.results.marks import ALL
from reportgen.stats.bins import equal_bins, rows_by_code
from reportgen.stats.scored import Scored
from reportgen.study import Study, statistics

IMPACT = statistics(
    "column group",
    rows="Its rows.",
    old="The baseline's predicted total.",
    new="The model's predicted total.",
    change="New over old, less 1.",
)
CHANGES = statistics(
    above="The rows' predictions change by more than this share; empty for the lowest band.",
    up_to="They change by at most this share; empty for the highest band.",
    rows="Their number.",
    share="Their share of the weight.",
)
SWAPS = statistics(
    "column group",
    rows="Its rows.",
    newly_flagged="The share of them that only the model flags, when the baseline is set to flag as many in all.",
    newly_cleared="The share that only the baseline flags.",
)
_EDGES = np.array([-0.5, -0.2, -0.1, -0.05, 0.05, 0.1, 0.2, 0.5])
_TINY = 1e-12


def have_totals(old: Scored, new: Scored) -> bool:
    """Whether both models' predictions add up to a count or an amount, of which a share can be taken."""
    if new.task.kind == "regression":
        return bool((new.y >= 0).all() and old.weight @ old.predictions[:, 0] > 0)
    return new.task.kind == "binary" and old.task.gives_probabilities and new.task.gives_probabilities


def _groups(study: Study) -> Iterator[tuple[str, str, np.ndarray | slice]]:
    """All the rows, and then each group, also of `outcomes.by`: its column, its label and its places."""
    yield ALL, ALL, slice(None)
    for column in dict.fromkeys([*study.test.groups, *getattr(study.plan.get("outcomes"), "by", ())]):
        if (partition := by_column(study, column)) is None:
            continue
        for code, rows in rows_by_code(partition.codes):
            if study.scored.weight[rows].any():
                yield column, partition.labels[code], rows


def _change(old: Scored, new: Scored, rows: np.ndarray | slice) -> dict[str, float]:
    weight = new.weight[rows]
    was = weight @ old.expected[rows, 0]
    now = weight @ new.expected[rows, 0]
    return {"rows": len(weight), "old": was, "new": now, "change": now / was - 1 if was > 0 else np.nan}


def totals(study: Study, old: Scored, new: Scored) -> pd.DataFrame:
    """A line of `IMPACT` for all the rows, and one for each group."""
    return pd.DataFrame(
        [{"column": column, "group": group} | _change(old, new, rows) for column, group, rows in _groups(study)]
    )


def is_clear(study: Study, old: Scored, new: Scored) -> bool:
    """Whether other rows of this kind would move the total the same way."""
    _, low, high = study.design.mean(new.expected[:, 0] - old.expected[:, 0])
    return bool(low > 0 or high < 0)


def single_changes(study: Study, old: Scored, new: Scored) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The histogram of each row's change, and as `extremes` the change in the hundredth that falls or rises most."""
    # Rounded, so that a change of exactly a fifth does not fall on both sides of that edge.
    change = (new.expected[:, 0].clip(0) / old.expected[:, 0].clip(_TINY) - 1).round(9)
    bands = np.searchsorted(_EDGES, change)
    pools = merged(bands, study.people)
    edges = [np.nan, *_EDGES, np.nan]
    lines = []
    for _, rows in rows_by_code(pools):
        ends = {"above": edges[bands[rows].min()], "up_to": edges[bands[rows].max() + 1]}
        lines.append(ends | {"rows": len(rows), "share": new.weight[rows].sum() / new.weight.sum()})
    count = equal_parts(change, new.weight, 100, study.people)
    parts = merged(equal_bins(change, new.weight, count, rows=1), study.people)
    extremes = {}
    for name, is_in in ("lowest", parts == 0), ("highest", parts == parts.max()):
        extremes[name] = _change(old, new, is_in)["change"]
        extremes[f"{name}_share"] = new.weight[is_in].sum() / new.weight.sum()
    return pd.DataFrame(lines), {"extremes": extremes if parts.max() else None}


def swaps(study: Study, old: Scored, new: Scored) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Who is flagged by only one of two classifiers when both flag as many, and the share of positives among them."""
    is_flagged = new.decided == new.task.positive
    chance = _chance_of_flag(old, new.weight @ is_flagged)
    sides = {"newly_flagged": np.where(is_flagged, 1 - chance, 0), "newly_cleared": np.where(is_flagged, 0, chance)}
    lines = []
    for column, group, rows in _groups(study):
        shares = {name: np.average(side[rows], weights=new.weight[rows]) for name, side in sides.items()}
        lines.append({"column": column, "group": group, "rows": len(new.weight[rows])} | shares)
    rates = {}
    for name, side in sides.items():
        is_described = study.people.suffice(study.people.among(side > 0)) and new.weight @ side > 0
        rates[name] = np.average(new.truth(), weights=new.weight * side) if is_described else None
    # Either rate, with the two models' recalls, would give the other away.
    return pd.DataFrame(lines), {"swapped_rates": None if None in rates.values() else rates}


def _chance_of_flag(scored: Scored, room: float) -> np.ndarray:
    """Each row's chance of being among the riskiest that weigh `room` in all. Rows that tie at the edge share it."""
    ranking = scored.ranking()
    at_level = ranking.positives + ranking.negatives
    above_level = at_level.sum() - np.cumsum(at_level)
    chance = ((room - above_level) / at_level.clip(_TINY)).clip(0, 1).round(9)
    return chance[ranking.level]
