import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import reportgen

SLOPES = np.array([8, 6, 4.5, 3, 2, 1, 0])


def run(X, outcome, slopes=SLOPES, suite=("agreement",)):
    model = LinearRegression().fit(X, X @ slopes)
    return reportgen.run(model, X, outcome.rename("y"), suite=suite)


@pytest.fixture
def X():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 7)), columns=list("abcdefg"))


def test_all_methods_rank_a_linear_model_by_its_slopes(X):
    report = run(X, X @ SLOPES)
    ranks = report.table("agreement.ranks").pivot(index="feature", columns="method", values="rank")
    assert ranks.to_dict("list") == {method: [1, 2, 3, 4, 5, 6, 7] for method in ("permutation", "shap", "lime")}
    assert report.results["agreement"].facts["shared"] == ["a", "b", "c"]
    assert not report.results["agreement"].findings


def test_a_local_lime_term_is_a_slope_times_the_distance_to_the_average():
    X = pd.DataFrame(np.random.default_rng(0).integers(5, size=(2000, 7)), columns=list("abcdefg"))
    ranks = run(X, X @ SLOPES, suite={"agreement": {"rows": 200}}).table("agreement.ranks").set_index("method")
    assert ranks.loc["lime", "mean"].to_numpy() == pytest.approx(ranks.loc["shap", "mean"], rel=0.2, abs=1e-4)


def test_a_lime_term_is_a_quartiles_distance_from_the_average(X):
    lime = (
        run(
            X, X @ SLOPES, suite={"agreement": {"rows": 200, "samples": 20_000}, "lime": {"neighbourhood": "quartiles"}}
        )
        .table("agreement.ranks")
        .query("method == 'lime'")
    )
    # The quarters of a normal distribution have means of ±1.27 and ±0.32.
    assert lime["mean"].to_numpy() == pytest.approx(0.8 * SLOPES, rel=0.1, abs=0.3)


def test_a_feature_that_is_used_but_does_not_help_is_named_with_that_cause(X):
    (finding,) = run(X, X @ SLOPES - 8 * X["a"]).results["agreement"].findings
    assert [finding.values[key] for key in ("feature", "method", "shap_rank", "cause")] == [
        "a",
        "permutation",
        1,
        "idle",
    ]


def test_a_difference_over_correlated_features_names_the_partner(X):
    X["g"] = X["a"] + 0.05 * X["g"]
    line = run(X, X @ SLOPES - 8 * X["a"]).table("agreement.differences").iloc[0]
    assert (line["feature"], line["cause"], line["partner"]) == ("a", "tied", "g")


def test_a_nearly_constant_feature_does_not_lead_the_lime_ranking(X):
    X["g"] = (np.arange(len(X)) < 3).astype(float)
    ranks = run(X, X @ SLOPES).table("agreement.ranks")
    assert ranks.query("feature == 'g'")["rank"].tolist() == [7, 7, 7]


def test_it_turns_its_sources_on_unless_they_were_turned_off(X):
    assert {"permutation_importance", "shap"} <= set(run(X, X @ SLOPES).results)
    results = run(X, X @ SLOPES, suite={"agreement": True, "shap": False}).results
    assert "shap" not in results
    assert (results["agreement"].status, results["agreement"].reason) == ("skipped", "no_rankings")
