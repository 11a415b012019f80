import numpy as np
import pytest
from scipy.stats import ks_2samp
from sklearn import metrics as sk
from sklearn.tree import DecisionTreeClassifier

import reportgen
from tests.loans import fitted, loans

X, y = loans(1000)
MODEL = fitted(X, y)
BAD, CHANCES = (y == "bad").to_numpy(), MODEL.predict_proba(X)[:, 0]


def run(model=MODEL, options=None, **settings):
    return reportgen.run(model, X, y, positive_class="bad", suite={"thresholds": options}, **settings)


def test_gini_and_ks_match_scikit_learn_and_scipy():
    ours = run().table("thresholds.metrics").set_index("metric")["value"]
    assert ours["gini"] == pytest.approx(2 * sk.roc_auc_score(BAD, CHANCES) - 1)
    assert ours["ks"] == pytest.approx(ks_2samp(CHANCES[BAD], CHANCES[~BAD]).statistic)


def test_each_line_holds_the_weighted_metrics_at_its_threshold():
    weight = np.random.default_rng(0).integers(0, 4, len(X))
    table = run(threshold=0.3, sample_weight=weight).table("thresholds.table")
    assert list(table.query("in_use")["threshold"]) == [0.3]
    for line in table.itertuples():
        called = line.threshold <= CHANCES
        assert line.recall == pytest.approx(sk.recall_score(BAD, called, sample_weight=weight))
        assert line.precision == pytest.approx(sk.precision_score(BAD, called, sample_weight=weight))


def test_lift_is_each_tenths_rate_over_the_overall_rate():
    tenths = BAD[np.argsort(-CHANCES)].reshape(10, -1).mean(axis=1)
    assert run().table("thresholds.lift")["lift"].to_numpy() == pytest.approx(tenths / BAD.mean())


def test_tied_scores_get_no_lift_from_the_order_of_rows():
    stump = fitted(X, y, DecisionTreeClassifier(max_depth=1))
    lift = run(stump).table("thresholds.lift")["lift"]
    assert lift[0] == pytest.approx(lift[1])
    assert lift.mean() == pytest.approx(1)


@pytest.mark.parametrize(("miss", "codes"), [(8, ["costly_threshold"]), (1, []), (0, ["costly_threshold"])])
def test_the_cheapest_threshold_is_the_one_that_brute_force_finds(miss, codes):
    report = run(options={"costs": {"false_positive": 1, "false_negative": miss}})
    costs = [np.mean((cut <= CHANCES) * ~BAD + miss * (cut > CHANCES) * BAD) for cut in [*CHANCES, 2]]
    assert report.table("thresholds.table").query("cheapest")["cost"].item() == pytest.approx(min(costs))
    assert [finding.code for finding in report.findings] == codes


def test_default_thresholds_are_round_and_each_splits_the_rows():
    table = run().table("thresholds.table")
    middle = table.query("0.1 <= threshold <= 0.9")["threshold"].to_numpy()
    assert len(middle) >= 4
    assert 20 * middle == pytest.approx(np.round(20 * middle))
    assert table["selection_rate"].between(0, 1, inclusive="neither").all()
