import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score

import reportgen
from tests.loans import amounts, fitted, grades, loans

X, y = loans(1000)
TRAIN = loans(2000, seed=1)
MODEL = fitted(*TRAIN)


def run(model=MODEL, X=X, y=y, **settings):
    return reportgen.run(model, X, y, suite=["data"], **settings)


def findings(report):
    return {finding.code: finding.values for finding in report.findings}


def test_missing_shares_and_class_shares_are_weighted():
    weight = np.random.default_rng(0).integers(1, 5, len(X))
    report = run(sample_weight=weight)
    missing = report.table("data.features").set_index("feature")["missing"]
    assert missing.to_dict() == pytest.approx(X.loc[X.index.repeat(weight)].isna().mean().to_dict())
    assert report.table("data.classes")["share"][0] == pytest.approx(np.average(y == "bad", weights=weight))


def test_shared_rows_are_counted_whatever_types_the_tables_use():
    mixed = pd.concat([X, TRAIN[0][:100]]).astype({"age": float, "job": "category"})
    found = findings(run(X=mixed, y=pd.concat([y, TRAIN[1][:100]]), train=TRAIN))
    assert found["shared_rows"]["rows"] == 100


def test_rows_that_coincide_because_features_are_coarse_raise_no_finding():
    coarse = ["age", "job"]
    report = run(fitted(TRAIN[0][coarse], TRAIN[1]), X[coarse], train=(TRAIN[0][coarse], TRAIN[1]))
    assert report.results["data"].facts["shared"]["share"] > 0.9
    assert not report.findings


def test_rows_copied_before_the_split_are_found():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(400, 4)), columns=list("abcd")).assign(y=rng.integers(2, size=400))
    copied = rows.sample(1600, replace=True, random_state=0)
    train, test = copied[:1200], copied[1200:]
    assert "shared_rows" in findings(run(fitted(train[list("abcd")], train["y"]), test, "y", train=train))


@pytest.mark.parametrize(
    ("target", "leak", "estimator"),
    [
        (y, (y == "bad").map({True: "collections", False: "none"}), None),
        (y, X["age"].where(y == "bad"), None),
        (grades(X), grades(X) * 10, None),
        (np.exp(amounts(X) / 300), amounts(X), LinearRegression()),
    ],
    ids=["category", "missingness", "multiclass", "long tail"],
)
def test_a_feature_that_gives_the_target_away_is_named(target, leak, estimator):
    leaky = X[["income", "noise"]].assign(later=leak)
    assert findings(run(fitted(leaky, target, estimator), leaky, target))["leak"]["feature"] == "later"


def test_neither_an_easy_task_nor_an_identifier_is_a_leak():
    features, target = load_breast_cancer(return_X_y=True, as_frame=True)
    features["id"] = [f"p{row}" for row in range(len(features))]
    report = run(fitted(features, target), features, target)
    assert report.table("data.features")["alone"].max() > 0.95
    assert not report.findings


def notes(filler, word, holders, seed=0):
    """A text of 30 filler words for each row, with one more `word` for the `holders`."""
    rng = np.random.default_rng(seed)
    texts = [[*rng.choice(filler, 30), *[word] * int(holds)] for holds in holders]
    return [("" if len(word) == 1 else " ").join(rng.permutation(text)) for text in texts]


def with_notes(texts, outcomes=y):
    rows = X[["age"]].assign(note=texts)
    report = run(lambda rows: rows["age"] / 100, rows, outcomes)
    return report.table("data.features").set_index("feature").loc["note", "alone"], findings(report)


ENGLISH, CHINESE = [f"word{number}" for number in range(900)], [chr(0x4E00 + number) for number in range(900)]


def test_a_texts_predictive_power_is_measured_from_its_words_and_an_identifiers_is_not():
    holders = np.random.default_rng(1).random(len(y)) < np.where(y == "bad", 0.7, 0.15)
    alone, found = with_notes(notes(ENGLISH, "late", holders))
    assert alone == pytest.approx(roc_auc_score(y == "bad", holders), abs=0.04) and "leak" not in found
    assert with_notes(notes(ENGLISH, "late", X["noise"] > 0))[0] < 0.56
    assert np.isnan(with_notes([f"ID{number}" for number in range(len(y))])[0])


@pytest.mark.parametrize(("filler", "word"), [(ENGLISH, "refunded"), (CHINESE, "退")])
def test_a_word_that_gives_the_answer_away_is_a_leak(filler, word):
    leak = with_notes(notes(filler, word, y == "bad"))[1]["leak"]
    assert (leak["feature"], leak["word"]) == ("note", word)


def test_a_text_that_is_filled_in_only_for_one_outcome_is_a_leak():
    texts = pd.Series(notes(ENGLISH, "late", y == "bad")).where(y == "good")
    assert with_notes(texts)[1]["leak"]["word"] is None
