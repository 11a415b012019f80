"""One owner of intervals."""

import numpy as np
import pytest

import reportgen
from reportgen.stats.design import SampleDesign
from tests.loans import fitted, loans


def test_the_mean_of_a_constant_is_exact():
    design = SampleDesign(np.random.default_rng(0).random(777))
    assert design.mean(np.full(777, 10.0)) == (10, 10, 10)


def test_one_number_has_one_interval_in_a_report():
    (X, y), (later, outcomes) = loans(600), loans(300, 1)
    suite = {"performance": {"draws": 150}, "calibration": {}, "thresholds": {}, "drift": {}}
    report = reportgen.run(fitted(X, y), X, y, current=later.assign(**{y.name: outcomes}), suite=suite)

    def ends(table, **where):
        ((key, value),) = where.items()
        return report.table(table).set_index(key).loc[value, ["low", "high"]].to_numpy(float)

    area, in_use = ends("performance.metrics", metric="roc_auc"), report.table("thresholds.table").query("in_use")
    assert ends("calibration.metrics", metric="brier") == pytest.approx(ends("performance.metrics", metric="brier"))
    assert ends("thresholds.metrics", metric="gini") == pytest.approx(2 * area - 1)
    assert ends("drift.change", part="test") == pytest.approx(area)
    for name in "recall", "accuracy":
        assert in_use[[f"{name}_low", f"{name}_high"]].values[0] == pytest.approx(
            ends("performance.metrics", metric=name)
        )
