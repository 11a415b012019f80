"""What other thresholds would do, and how well the scores rank: Gini, KS and lift.

The cheapest threshold is chosen on the test rows, so its cost there flatters it a little.
"""

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.analyses.thresholds.steps import COUNTS, GAPS, Steps
from reportgen.inputs.bundle import Inputs
from reportgen.privacy.pooling import equal_parts, spaced_cuts
from reportgen.results.rounding import significant
from reportgen.settings import OneOrMore, Settings
from reportgen.stats.comparisons import critical_z
from reportgen.stats.design import SampleDesign
from reportgen.stats.metrics import metrics_for
from reportgen.stats.ranking import ks, lift
from reportgen.stats.scored import Scored, from_the_top
from reportgen.study import Column, Evidence, NotApplicable, Rule, Shape, Study, statistics

RULES = {
    "costly_threshold": Rule(
        "warning",
        0.1,
        when="With `costs` set, another decision threshold saves more than `threshold` of the cost, and one chosen on "
        "half of the rows clearly saves on the other half.",
    ),
}

_SELECTED = (0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9)
_FEWEST_ROWS = 10
_RATES = {
    "selection_rate": "The share of all rows that the threshold flags.",
    "recall": "The share of the positive rows that it flags.",
    "precision": "The share of the flagged rows that are positive.",
    "false_positive_rate": "The share of the negative rows that it flags.",
    "accuracy": "The share of all rows that it decides rightly.",
}
_AT_THRESHOLD = {
    name: Column(text, "statistic")
    for rate, meaning in _RATES.items()
    for name, text in [
        (rate, meaning),
        (f"{rate}_low", "Its interval's lower end."),
        (f"{rate}_high", "Its upper end."),
    ]
}
_NET_BENEFIT = statistics(
    net_benefit="True positives less false ones times the threshold's odds, for each row; probabilities only.",
    net_benefit_low="Its interval's lower end.",
    net_benefit_high="Its upper end.",
    net_benefit_all="The net benefit of picking every row.",
)
_STEP = statistics(
    threshold="A step of the slider.", cost="The mean cost for a row.", in_use="Whether it is the one in use."
)
SHAPE = Shape(
    statistics(rows="The number of test rows used.", priced="The costs that were given."),
    {
        "metrics": statistics("metric value low high"),
        "table": statistics(
            threshold="A threshold.",
            cost="The mean cost for a row.",
            in_use="Whether it is the one in use.",
            cheapest="Whether it costs least.",
        )
        | _NET_BENEFIT
        | _AT_THRESHOLD,
        "lift": statistics(
            "low high",
            decile="A tenth of the rows, from the highest predictions.",
            rate="Its positive rate.",
            reached="The share of rows so far.",
            found="The share of positives so far.",
            lift="Its rate over the overall rate.",
        ),
        "steps": _STEP | _NET_BENEFIT | _AT_THRESHOLD | COUNTS,
        "step_gaps": GAPS,
    },
    {
        "costly_threshold": statistics(
            threshold="The cheapest threshold.", saving="The share of the cost that it saves."
        )
    },
)


class Costs(Settings):
    false_positive: float = Field(ge=0)
    """The cost of flagging a row that is not positive."""
    false_negative: float = Field(ge=0)
    """The cost of missing a positive row."""


class Options(Settings):
    values: OneOrMore[float] | None = Field(None, min_length=1, max_length=200)
    """Thresholds to try beside the one in use. Default: round ones, spread over the predictions."""
    costs: Costs | None = None
    """What each kind of mistake costs. Adds the cost of each threshold, and the cheapest."""


def by_default(inputs: Inputs) -> bool:
    return inputs.task.kind == "binary"


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    if not by_default(study.inputs):
        raise NotApplicable("not_binary")
    scored = study.scored
    costs = options.costs
    if not (scored.ranking().positives.any() and scored.ranking().negatives.any()):
        raise NotApplicable("one_class")
    if len(scored) < _FEWEST_ROWS:
        raise NotApplicable("too_few_rows")

    cheapest = _cheapest(scored, costs) if costs else None
    tried = {value for value in (*(options.values or ()), study.task.threshold, cheapest) if value is not None}
    if not options.values:
        tried.update(_apart(study, _round_thresholds(scored), tried))
    table = pd.DataFrame([_line(scored.at_threshold(value), study.design, costs) for value in sorted(tried)])
    table = table.assign(in_use=table["threshold"] == study.task.threshold, cheapest=table["threshold"] == cheapest)

    area = study.design.estimate(metrics_for(study.task)["roc_auc"], scored)
    metrics = [("gini", *(2 * end - 1 for end in area)), ("ks", *ks(scored))]
    steps = Steps(study, table["threshold"].tolist())
    at_steps = steps.table(lambda decided: _line(decided, study.design, costs))
    tables = {
        "metrics": pd.DataFrame(metrics, columns=["metric", "value", "low", "high"]),
        "table": table,
        "lift": lift(scored, equal_parts(scored.predictions[:, 0], scored.weight, 10, study.people.strict)),
        "steps": at_steps[list(SHAPE.tables["steps"])],
        "step_gaps": steps.gaps(),
    }
    found = {}
    if costs and _saving_holds(scored, costs, rng):
        now = table.loc[table["in_use"], "cost"].item()
        best = table.loc[table["cheapest"], "cost"].item()
        if best < (1 - study.thresholds["costly_threshold"]) * now:
            found["costly_threshold"] = {"threshold": cheapest, "saving": 1 - best / now}
    return Evidence(tables, {"rows": len(scored), "priced": costs.model_dump() if costs else None}, found)


def _apart(study: Study, wanted: list[float], fixed: set[float]) -> list[float]:
    """The wanted thresholds that have enough people between them, and between them and the fixed ones."""
    ranking = study.scored.ranking()
    cuts = {value: ranking.left_out(study.scored.at_threshold(value).task) for value in (*wanted, *fixed)}
    wanted_cuts = [cuts[value] for value in wanted]
    fixed_cuts = [cuts[value] for value in fixed]
    kept = spaced_cuts(ranking.level, wanted_cuts, study.people, fixed=fixed_cuts)
    return [value for value in wanted if cuts[value] in kept]


def _round_thresholds(scored: Scored) -> list[float]:
    ranking = scored.ranking()
    cuts = ranking.quantiles(1 - np.array(_SELECTED))
    decimals = 1 - int(np.floor(np.log10(np.ptp(cuts) or 1)))
    # The coarsest of 5, 2 and 1 in the last decimal that still gives ten steps.
    units = np.ptp(cuts) * 10.0**decimals
    step = 10.0**-decimals * next((size for size in (5, 2) if 10 * size <= units), 1)

    def rounded(cut: float) -> float:
        """A round number near the cut. Near an end it keeps more digits, or it would pick every row or none."""
        coarse = round(step * round(cut / step), decimals)
        if coarse and ranking.scores[0] < coarse < ranking.scores[-1]:
            return coarse
        return round(cut, decimals) or significant(cut, 1)

    return [scored.task.sign * rounded(float(cut)) + 0.0 for cut in cuts]


def _row_costs(scored: Scored, costs: Costs) -> np.ndarray:
    if_wrong = np.where(scored.truth(), costs.false_negative, costs.false_positive)
    return np.where(scored.decided != scored.y, if_wrong, 0.0)


def _line(scored: Scored, design: SampleDesign, costs: Costs | None) -> dict:
    """The rates, the net benefit and the cost at the rows' own threshold."""
    line = {"threshold": scored.task.threshold}
    metrics = metrics_for(scored.task)
    for name in _RATES:
        rate = design.estimate(metrics[name], scored)
        line |= dict(zip((name, f"{name}_low", f"{name}_high"), rate, strict=True))
    line |= _net_benefit(scored, design)
    line["cost"] = np.nan
    if costs:
        line["cost"] = design.mean_by_cell(scored, _row_costs(scored.confusion_cells, costs)).value
    return line


def _net_benefit(scored: Scored, design: SampleDesign) -> dict[str, float]:
    """True positives less false ones weighted by the threshold's odds, for each row (Vickers and Elkin 2006)."""
    names = list(_NET_BENEFIT)
    threshold = scored.task.threshold
    if scored.task.unit != "probability" or threshold is None or not 0 <= threshold < 1:
        return dict.fromkeys(names, np.nan)
    cells = scored.confusion_cells
    worth = np.where(cells.truth(), 1, -threshold / (1 - threshold))
    own = design.mean_by_cell(scored, np.where(cells.decided == scored.task.positive, worth, 0))
    return dict(zip(names, (*own, design.mean_by_cell(scored, worth).value), strict=True))


def _cheapest(scored: Scored, costs: Costs) -> float:
    """The roundest number in the gap between scores where the total cost is least, of those that there is room for."""
    ranking = scored.ranking()
    missed = np.append(0, np.cumsum(ranking.positives))
    alarms = np.append(from_the_top(ranking.negatives), 0)
    totals = costs.false_negative * missed + costs.false_positive * alarms
    if scored.task.flag_share:
        picked = alarms + missed[-1] - missed
        totals[picked > scored.task.flag_share * picked[0] * (1 + 1e-9)] = np.inf
    return scored.task.sign * ranking.cut_above(int(totals.argmin())) + 0.0


def _saving_holds(scored: Scored, costs: Costs, rng: np.random.Generator) -> bool:
    """Whether a threshold chosen on each half of the rows saves more than chance would on the other half."""
    design = SampleDesign.of(scored, rng)
    half = design.halves()
    saving = _row_costs(scored, costs).astype(float)
    for rows in half == 0, half == 1:
        threshold = _cheapest(scored.take(~rows), costs)
        saving[rows] -= _row_costs(scored.take(rows).at_threshold(threshold), costs)
    mean, error = design.mean_and_error(saving)
    return bool(mean > critical_z(1) * error)
