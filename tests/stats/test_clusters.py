"""Rows that belong together."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.stats.comparisons import widest_gap
from reportgen.stats.design import SampleDesign
from reportgen.stats.metrics import metrics_for
from reportgen.stats.scored import Scored, joined
from reportgen.stats.shift import pooled, shift
from tests.loans import fitted, loans
from tests.stats.test_metrics import BINARY, NUMBER, binary


def test_the_standard_error_of_a_mean_is_the_cluster_robust_one_with_students_t():
    from scipy.stats import ttest_1samp

    rng, clusters = np.random.default_rng(0), np.repeat(np.arange(8) * 3, 20)
    values = rng.normal(size=160) + rng.normal(size=24)[clusters]
    expected = ttest_1samp(values.reshape(8, 20).mean(axis=1), 0).confidence_interval()
    assert SampleDesign(np.ones(160), clusters).mean(values)[1:] == pytest.approx(tuple(expected))
    assert SampleDesign(np.ones(160), clusters).mean(np.column_stack([values] * 2)).low == pytest.approx(expected.low)


def test_halves_keep_clusters_whole():
    clusters = np.random.default_rng(0).integers(30, size=400)
    half = pd.Series(SampleDesign(np.ones(400), clusters).halves()).groupby(clusters)
    assert half.nunique().max() == 1
    assert half.first().sum() == 15


def test_joined_parts_share_no_cluster():
    part = replace(binary(np.random.default_rng(0), 6), clusters=np.array([0, 0, 1, 1, 5, 5]))
    assert len(set(joined([part, part, replace(part, clusters=None)]).clusters)) == 3 + 3 + 6


def test_one_persons_twelve_hits_count_as_one():
    y = (np.arange(120) < 12).astype(int)
    scored = Scored(BINARY, y, 0.9 * y[:, None], np.ones(120), np.arange(120) // 12)
    found = SampleDesign.of(scored).estimate(metrics_for(BINARY)["recall"], scored)
    assert found == pytest.approx((1, 1 / (1 + 1.96**2), 1), abs=1e-3)


def test_what_two_groups_share_through_their_clusters_drops_out_of_their_gap():
    rng, clusters = np.random.default_rng(0), np.arange(4000) // 10
    error = 2 * rng.normal(size=400)[clusters] + rng.normal(size=4000) + np.arange(4000) % 2
    scored, metric = Scored(NUMBER, -error, np.zeros((4000, 1)), np.ones(4000), clusters), metrics_for(NUMBER)["bias"]
    groups = [np.arange(start, 4000, 2) for start in (0, 1)]
    estimates = np.array([SampleDesign.of(scored.take(rows)).estimate(metric, scored.take(rows)) for rows in groups])
    _, low, high = widest_gap(estimates, SampleDesign.of(scored).dependence(metric, scored, groups))
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(2 / 2000), rel=0.2)


@pytest.mark.parametrize(("count", "correlation"), [(12, 0.7), (150, 1), (40, 0)])
def test_a_shift_is_seldom_seen_where_there_is_none(count, correlation):
    rng = np.random.default_rng(0)

    def shares():
        clusters = rng.integers(count, size=600)
        x = np.sqrt(correlation) * rng.normal(size=count)[clusters] + np.sqrt(1 - correlation) * rng.normal(size=600)
        return SampleDesign(np.ones(600), clusters).shares(np.digitize(x, np.linspace(-1.2, 1.2, 9)), 10)

    assert np.mean([shift(shares(), shares()).p_value < 0.01 for _ in range(200)]) <= 0.02


def test_a_few_clusters_do_not_prove_that_nothing_moved():
    clusters = np.repeat(np.arange(4), 100)
    before, after = (SampleDesign(np.ones(400), clusters).shares(clusters + step, 6) for step in (0, 2))
    found = shift(*pooled(before, after, ordered=True))
    assert found.low == 0 < found.psi < found.high


@pytest.fixture(scope="module")
def once_and_repeated():
    (X, y), (earlier, outcomes) = loans(300), loans(300, 1)
    model, baseline = fitted(earlier, outcomes), fitted(earlier[:60], outcomes[:60])
    X["side"] = np.where(np.arange(300) % 3, "left", "right")
    suite = {name: {} for name in ("performance", "calibration", "thresholds", "slices", "baseline", "robustness")}
    suite |= {name: {"rows": 1800} for name in ("permutation_importance", "partial_dependence", "ale", "shap")}

    def report(copies):
        rows = np.repeat(np.arange(300), copies)
        given = X.iloc[rows].assign(person=rows).reset_index(drop=True), y.iloc[rows].reset_index(drop=True)
        return reportgen.run(model, *given, cluster="person", groups="side", baseline=baseline, suite=suite)

    return report(1), report(6)


@pytest.mark.parametrize(
    "table",
    [
        *("performance.metrics", "calibration.metrics", "calibration.curve", "thresholds.metrics", "thresholds.lift"),
        *("slices.metrics", "slices.gaps", "baseline.metrics", "permutation_importance.scores"),
        *("partial_dependence.curves", "ale.curves", "shap.ranking"),
    ],
)
def test_repeating_each_person_leaves_intervals_as_wide(once_and_repeated, table):
    once, repeated = (report.table(table).eval("high - low").mean() for report in once_and_repeated)
    assert repeated == pytest.approx(once, rel=0.25)
