import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression

import reportgen
from reportgen.analyses.weights.readers import import_eli5
from tests.loans import amounts, fitted, grades, loans

X, y = loans()


def scores(model, X, y, *, sample_weight=None, positive_class=None, **options):
    suite = {"permutation_importance": options}
    report = reportgen.run(model, X, y, suite=suite, sample_weight=sample_weight, positive_class=positive_class)
    return report.table("permutation_importance.scores").set_index("feature")


def agree(ours, mean, std, repeats):
    return (np.abs(ours["mean"] - mean) <= 4 * np.hypot(ours["std"], std) / np.sqrt(repeats) + 1e-12).all()


@pytest.mark.parametrize(
    ("target", "estimator", "scorer"),
    [
        (y, RandomForestClassifier(10, max_depth=4, random_state=0), "roc_auc"),
        (y, None, "matthews_corrcoef"),
        (grades(X), None, "neg_log_loss"),
        (grades(X), None, "roc_auc_ovo"),
        (amounts(X), LinearRegression(), "r2"),
        (amounts(X), LinearRegression(), "neg_median_absolute_error"),
    ],
)
def test_importance_agrees_with_scikit_learns(target, estimator, scorer):
    model = fitted(X, target, estimator)
    theirs = permutation_importance(model, X, target, scoring=scorer, n_repeats=12, random_state=0)
    ours = scores(model, X, target, metric=scorer, repeats=12).loc[X.columns]
    assert agree(ours, theirs.importances_mean, theirs.importances_std, 12)


def test_importance_agrees_with_eli5s():
    PermutationImportance = import_eli5().sklearn.PermutationImportance

    numbers = X[["age", "noise"]].assign(income=np.log(X["income"].fillna(36_000)))
    model = LogisticRegression(max_iter=500).fit(numbers.to_numpy(), y)
    theirs = PermutationImportance(model, scoring="accuracy", n_iter=30, random_state=0).fit(numbers.to_numpy(), y)
    ours = scores(model, numbers, y, metric="accuracy", repeats=30).loc[numbers.columns]
    assert agree(ours, theirs.feature_importances_, theirs.feature_importances_std_, 30)


def test_a_scorer_speaks_of_the_positive_class():
    model = fitted(X, y)
    as_scorer = scores(model, X, y, metric="jaccard", positive_class="bad")["mean"]
    flipped = (y == "bad").astype(int)
    assert as_scorer.to_dict() == pytest.approx(
        scores(fitted(X, flipped), X, flipped, metric="jaccard")["mean"].to_dict()
    )


NORMAL = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 4)), columns=list("abcd"))


def known(rows):
    return 3 * rows["a"] + rows["b"] + rows["c"]


def test_an_unused_feature_scores_exactly_zero_and_equals_are_tied():
    table = scores(known, NORMAL, known(NORMAL))
    assert table.loc["d", ["mean", "std", "low", "high"]].tolist() == [0, 0, 0, 0]
    assert table.loc[list("abcd"), ["best", "worst"]].to_numpy().tolist() == [[1, 1], [2, 3], [2, 3], [4, 4]]
    assert table["tied"].to_dict() == {"a": False, "b": True, "c": True, "d": False}


def test_a_group_is_shuffled_as_one():
    twins = NORMAL.assign(b=NORMAL["a"])
    model, truth = (lambda rows: rows["a"] - rows["b"] + rows["c"]), twins["c"].to_numpy()
    assert scores(model, twins, truth).loc["a", "mean"] > 1
    together = scores(model, twins, truth, groups={"twins": ["a", "b"]})
    assert set(together.index) == {"twins", "c", "d"}
    assert together.loc["twins", "mean"] == pytest.approx(0, abs=1e-12)


def test_integer_weights_give_what_repeated_rows_give():
    weight = np.where(NORMAL["a"] > 0.5, 8, 1)
    repeated = NORMAL.loc[NORMAL.index.repeat(weight)]
    weighted = scores(known, NORMAL, known(NORMAL), sample_weight=weight, repeats=20)
    plain = scores(known, repeated, known(repeated), repeats=20).loc[weighted.index]
    assert agree(weighted, plain["mean"], plain["std"], 20)


@pytest.mark.slow
def test_the_interval_covers_the_true_importance():
    covered = []
    for seed in range(120):
        rng = np.random.default_rng(seed)
        data = pd.DataFrame(rng.normal(size=(400, 3)), columns=list("abc"))
        line = scores(known, data, known(data) + rng.normal(size=400), metric="rmse").loc["b"]
        covered.append(line["low"] <= np.sqrt(3) - 1 <= line["high"])
    assert 0.9 <= np.mean(covered) <= 0.995


def test_more_repeats_never_cost_rows():
    suites = ({"permutation_importance": {"repeats": repeats}} for repeats in (10, 40))
    reports = [reportgen.run(known, NORMAL, known(NORMAL), suite=suite, effort=0.01) for suite in suites]
    usual, more = (report.results["permutation_importance"].facts["rows"] for report in reports)
    assert usual == more < len(NORMAL)
