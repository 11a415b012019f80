"""One owner of intervals."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reportgen
from reportgen.results.task import Task
from reportgen.stats.design import SampleDesign
from reportgen.stats.metrics import ALL_METRICS
from reportgen.stats.scored import Scored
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


def decided(y, flagged, weight, clusters):
    task = Task(kind="binary", target="y", classes=(0, 1), positive=1, threshold=0.5, unit="probability")
    return Scored(task, y, np.where(flagged, 0.9, 0.1)[:, None], weight, clusters)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), st.integers(2, 30))
def test_the_totals_of_cells_give_the_design_effects_that_the_rows_do(seed, count):
    rng = np.random.default_rng(seed)
    cell = rng.integers(5, size=120)
    weight = rng.exponential(size=120)
    design = SampleDesign(weight, rng.integers(count, size=120))
    hits = np.tri(6, 5, -1)
    by_rows = [design.effective_rows(counted[cell]) for counted in hits]
    assert design.effective_rows_by_cell(cell, hits) == pytest.approx(by_rows)


@pytest.mark.parametrize("seed", range(6))
def test_a_perfect_recall_in_clusters_counts_each_cluster_once_in_any_order_of_the_rows(seed):
    order = np.random.default_rng(seed).permutation(8 * 77)
    clusters = order % 8
    y = (order < 8 * 23).astype(int)
    scored = decided(y, order < 8 * 40, np.ones(len(y)), clusters)
    # Wilson's lower end for 8 hits out of 8.
    lowest = 8 / (8 + 1.96**2)
    assert SampleDesign.of(scored).estimate(ALL_METRICS["recall"], scored).low == pytest.approx(lowest, abs=1e-4)
    assert SampleDesign(y.astype(float), clusters).rate(y == 1).low == pytest.approx(lowest, abs=1e-4)
