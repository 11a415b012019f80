"""Permutation importance, SHAP and LIME side by side (on their disagreeing, see Krishna et al. 2022).

They answer different questions, so a difference is something to understand and not always a fault.
The `lime` analysis covers a few unusual cases, so LIME is fitted afresh here, on a sample of rows.
"""

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.analyses.ale.overlap import banded, outside
from reportgen.analyses.lime.neighbourhood import WIDTH, Local, Neighbourhoods, Quartiles
from reportgen.inputs.bundle import Inputs
from reportgen.settings import Settings
from reportgen.stats.design import SampleDesign
from reportgen.stats.intervals import normal_interval
from reportgen.study import Evidence, NotApplicable, Rule, Shape, Study, only, statistics

NEEDS = ("permutation_importance", "shap")
RULES = {
    "rankings_differ": Rule(
        "note",
        4,
        ("feature",),
        when="LIME or permutation importance ranks one of the top five features at least `threshold` places from where "
        "SHAP does, beyond their uncertainty.",
    ),
}

_MOST_FEATURES = 40
_LEADING = 5
_SAMPLES_A_FEATURE = 10

_DIFFERENCES = statistics(
    "feature",
    method="permutation, shap or lime.",
    rank="Its rank by the method.",
    shap_rank="Its rank by SHAP.",
    partner="A feature that it moves with.",
    cause="The likely cause: LIME's steps or bands; or a feature that is tied to another, idle or decisive.",
)
SHAPE = Shape(
    statistics(
        lime_rows="Rows that LIME explained.",
        samples="The made-up rows that LIME was fitted on.",
        top="Leading places compared.",
        shared="Features that every method puts there.",
    ),
    {
        "ranks": only(_DIFFERENCES, "method feature rank")
        | statistics(
            "low high",
            mean="Its importance by the method.",
            share="Its share of all features' importance.",
            best="The best rank that the data allows.",
            worst="The worst rank that the data allows.",
        ),
        "differences": _DIFFERENCES,
    },
    {"rankings_differ": _DIFFERENCES},
)


class Options(Settings):
    rows: int | None = Field(None, ge=2, le=10_000)
    """Test rows that LIME explains for its ranking. Default: 40, fewer for a slow model; 100 under `quartiles`."""
    samples: int | None = Field(None, ge=100, le=100_000)
    """Made-up rows that LIME is fitted on, in all. Default: 200 to 400 a row; 3,000 under `quartiles`."""


def by_default(inputs: Inputs) -> bool:
    return len(inputs.test.features) > 2


def run(study: Study, options: Options, rng: np.random.Generator) -> Evidence:
    permutation, shap = map(study.result, NEEDS)
    if not permutation or not shap:
        raise NotApplicable("no_rankings")
    features = study.leading(_MOST_FEATURES)
    neighbourhood = _method(study)
    lime, counts = _lime(study, features, neighbourhood, options, rng)
    sizes = {
        "permutation": permutation.tables["scores"].set_index("feature"),
        "shap": shap.tables["ranking"].set_index("feature"),
        "lime": lime,
    }
    # Features that were shuffled as a group have no permutation importance of their own.
    features = [name for name in features if name in sizes["permutation"].index]
    if len(features) < 2:
        raise NotApplicable("one_feature")
    ranks = {method: _ranks(table.loc[features]) for method, table in sizes.items()}
    rank_sums = pd.Series(sum(table["rank"] for table in ranks.values()))
    order = rank_sums.sort_values(kind="stable").index
    ranks = {method: table.loc[order] for method, table in ranks.items()}
    lime_cause = "steps" if isinstance(neighbourhood, Local) else "bands"
    differences = _differences(study, ranks, lime_cause)

    top = min(_LEADING, len(features) // 2)
    used = order[ranks["shap"]["mean"] > 0]
    shared = [name for name in used if all(ranking["rank"][name] <= top for ranking in ranks.values())]
    facts = counts | {"top": min(top, len(used)), "shared": shared}
    table = pd.concat(ranks, names=["method", "feature"])
    findings = {"rankings_differ": differences.to_dict("records")}
    return Evidence({"ranks": table.reset_index(), "differences": differences}, facts, findings)


def _method(study: Study) -> Local | Quartiles:
    """The neighbourhood that the `lime` analysis used, or else the default."""
    lime = study.result("lime")
    facts: dict = lime.facts if lime else {}
    if "bins" in facts:
        return Quartiles(facts["bins"], facts["kernel_width"])
    return Local(facts.get("width", WIDTH))


def _lime(
    study: Study, features: list[str], method: Local | Quartiles, options: Options, rng: np.random.Generator
) -> tuple[pd.DataFrame, dict[str, int]]:
    """The mean size of each feature's LIME terms, and the numbers of rows and samples behind it.

    A weight is for one step, or for one band against the others. Here it sets the row against the average, as SHAP
    does; bare weights would rank a feature high for a value that hardly any row has.
    """
    if isinstance(method, Quartiles):
        data = study.rows(options.rows or 100)
        each = options.samples or study.affordable(5, most=3000, least=500)
        changed = study.features
        samples = each
    else:
        each = max(_SAMPLES_A_FEATURE * len(features), 200)
        data = study.rows(options.rows or study.affordable(5 * each, most=40, least=8))
        changed = features
        each = max(each, (options.samples or 0) // len(data))
        samples = each * len(data)
    found = [near.sizes() for near in Neighbourhoods(study, data.X, changed, method, each, rng)]
    sizes, spreads = map(np.array, zip(*found, strict=True))
    mean, error = SampleDesign.of(data).mean_and_error(sizes)
    # With every row's samples made from the same random numbers, their noise does not average out over rows.
    error = np.hypot(error, 2 * spreads.mean() / np.sqrt(each))
    table = pd.DataFrame(np.column_stack(normal_interval(mean, error, least=0)), changed, ["mean", "low", "high"])
    return table, {"lime_rows": len(data), "samples": samples}


def _ranks(sizes: pd.DataFrame) -> pd.DataFrame:
    """Each feature's rank, and the best and worst that the intervals allow."""
    mean, low, high = sizes[["mean", "low", "high"]].to_numpy(float).T
    rank = 1 + np.count_nonzero(mean > mean[:, None], axis=1)
    clearly_above = np.count_nonzero(low > high[:, None], axis=1)
    perhaps_above = np.count_nonzero(high >= low[:, None], axis=1)
    # Permutation importance brings its own, which its section prints too.
    best = sizes.get("best", 1 + clearly_above)
    worst = sizes.get("worst", perhaps_above)
    return sizes[["mean", "low", "high"]].assign(
        share=mean.clip(0) / (mean.clip(0).sum() or 1),
        rank=rank,
        best=np.minimum(best, rank),
        worst=np.minimum(worst, len(rank)),
    )


def _differences(study: Study, ranks: dict[str, pd.DataFrame], lime_cause: str) -> pd.DataFrame:
    """Leading features that another method puts clearly far from where SHAP does, each with the likely cause."""
    lines = {}
    shap = ranks["shap"]
    for method in ("lime", "permutation"):
        other = ranks[method]
        apart = (other["best"] > shap["worst"]) | (shap["best"] > other["worst"])
        far = (other["rank"] - shap["rank"]).abs() >= study.thresholds["rankings_differ"]
        for name in shap.index[apart & far & (np.minimum(other["rank"], shap["rank"]) <= _LEADING)]:
            lines[name] = name, method, other["rank"][name], shap["rank"][name]
    names = [name for name in shap.index if name in lines]
    table = pd.DataFrame([lines[name] for name in names], columns=["feature", "method", "rank", "shap_rank"])
    if not names:
        return table.assign(partner=None, cause=None)
    ties = outside(names, *banded(study, names))
    tied = ties["share"] >= study.thresholds["correlated_features"]
    conditions = [table["method"] == "lime", tied, table["rank"] > table["shap_rank"]]
    causes = np.select(conditions, [lime_cause, "tied", "idle"], default="decisive")
    return table.assign(partner=ties["partner"].where(tied), cause=causes)
