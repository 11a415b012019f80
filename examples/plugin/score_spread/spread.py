"""How widely the predictions spread. reportgen/study/contract.py describes the shape of an analysis."""

import numpy as np
import pandas as pd
from pydantic import Field

from reportgen.settings import Settings
from reportgen.study import Evidence, NotApplicable, Rule

RULES = {"bunched": Rule("note", threshold=0.5)}


class Options(Settings):
    bins: int = Field(20, ge=2, le=100)
    """How many bars the histogram has."""


def by_default(inputs):
    """It runs only where the suite names it."""
    return False


def run(study, options, rng):
    if study.task.kind == "multiclass":
        raise NotApplicable("multiclass")
    predictions, weight = study.scored.predictions[:, 0], study.test.weight
    counts, edges = np.histogram(predictions, options.bins, weights=weight)
    shares = counts / counts.sum()
    low, high = np.quantile(predictions, [0.05, 0.95], weights=weight, method="inverted_cdf")
    return Evidence(
        tables={"bins": pd.DataFrame({"start": edges[:-1], "end": edges[1:], "share": shares})},
        facts={"rows": len(predictions), "low": low, "high": high},
        findings={"bunched": {"share": shares.max()}} if shares.max() > study.thresholds["bunched"] else {},
    )
