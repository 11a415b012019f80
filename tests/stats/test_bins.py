import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import reportgen
from reportgen.stats.bins import bin_codes, weighted_quantiles


@pytest.mark.parametrize("edges", [[], [0.0], [-np.inf, -1, 0.5, 0.5, 2], np.linspace(-2, 2, 300)])
def test_bin_codes_are_those_of_searchsorted(edges):
    values = np.append(np.random.default_rng(0).normal(size=70_000).round(1), [np.nan, np.inf, -np.inf])
    assert_array_equal(bin_codes(np.array(edges), values), np.searchsorted(edges, values))


@pytest.mark.parametrize("weights", [[2.0], [0.5, 3], [0, 1, 4]])
def test_weighted_quantiles_are_those_of_numpy(weights):
    rng = np.random.default_rng(0)
    values, weight, shares = rng.normal(size=501), rng.choice(weights, 501), [0.01, 0.33, 0.5, 1]
    expected = np.quantile(values, shares, weights=weight, method="inverted_cdf")
    assert_array_equal(weighted_quantiles(values, weight, shares), expected)


def test_results_do_not_depend_on_how_rows_are_cut_into_blocks(monkeypatch):
    rng = np.random.default_rng(0)
    X, weight = rng.random((600, 1)).round(2), rng.random(600)
    y, suite = (rng.random(600) < X[:, 0]).astype(int), ["performance", "calibration"]
    whole = reportgen.run(None, X, y, predictions=X[:, 0], sample_weight=weight, suite=suite)
    monkeypatch.setattr("reportgen.stats.bins._BLOCK_ROWS", 170)
    cut = reportgen.run(None, X, y, predictions=X[:, 0], sample_weight=weight, suite=suite)
    for name in suite:
        assert_allclose(*(report.table(f"{name}.metrics")[["value", "low", "high"]] for report in (cut, whole)))
