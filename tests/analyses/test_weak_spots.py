import numpy as np
import pandas as pd
import pytest

import reportgen

RNG = np.random.default_rng(0)
ROWS = 4000
X = pd.DataFrame(
    {
        "signal": RNG.normal(size=ROWS),
        "age": RNG.integers(20, 70, ROWS),
        "job": RNG.choice(["a", "b", "c"], ROWS),
        "income": np.where(RNG.random(ROWS) < 0.1, np.nan, RNG.normal(size=ROWS)),
    }
)
NOISE = RNG.normal(size=ROWS)


def spots(y, model=lambda rows: 3 * rows["signal"], X=X, **settings):
    return reportgen.run(model, X, np.asarray(y), suite=["weak_spots"], **settings).table("weak_spots.segments")


def test_a_segment_of_two_conditions_is_named_and_measured():
    inside = (X["age"] > X["age"].quantile(0.7)) & (X["job"] != "a")
    first = spots(3 * X["signal"] + NOISE * np.where(inside, 4, 1)).iloc[0]
    conditions = {tuple(first[[f"{side}feature", f"{side}band", f"{side}negated"]]) for side in ("", "other_")}
    assert conditions == {("age", f"> {X['age'].quantile(0.7):.0f}", False), ("job", "a", True)}
    assert first["share"] == pytest.approx(inside.mean())
    assert [first["value"], first["expected"]] == pytest.approx(np.sqrt(2 / np.pi) * np.array([4, 1]), rel=0.12)


def test_predictions_that_are_too_low_where_a_value_is_missing_are_found():
    first = spots(3 * X["signal"] + NOISE + 0.8 * X["income"].isna()).iloc[0]
    assert list(first[["kind", "feature", "band"]]) == ["biased_spot", "income", "(missing)"]
    assert first["value"] - first["expected"] == pytest.approx(0.8, abs=0.2)


def test_the_close_calls_of_a_perfect_model_are_no_weak_spot():
    def truth(rows):
        return 1 / (1 + np.exp(-4 * rows["signal"]))

    assert set(spots((np.random.default_rng(1).random(ROWS) < truth(X)).astype(int), truth)["kind"]) == {"hard_spot"}


def test_a_search_of_many_useless_features_confirms_nothing():
    wide = pd.DataFrame(np.random.default_rng(2).normal(size=(600, 200))).add_prefix("x").assign(signal=X["signal"])
    assert spots(3 * wide["signal"] + NOISE[:600], X=wide).empty


def test_rows_without_weight_make_no_weak_spot():
    spoilt = (X["job"] == "a") & (np.arange(ROWS) % 2 == 0)
    y = 3 * X["signal"] + NOISE * np.where(spoilt, 6, 1)
    assert not spots(y).empty
    assert spots(y, sample_weight=1.0 - spoilt).empty


def test_a_segment_that_escapes_an_error_made_elsewhere_is_not_called_biased():
    inside = X["income"].isna()
    assert "biased_spot" not in set(spots(3 * X["signal"] + NOISE + np.where(inside, 0.2, 2))["kind"])
    first = spots(3 * X["signal"] + NOISE + 0.8 * inside).iloc[0]
    assert first["predicted"] == pytest.approx(3 * X["signal"][inside].mean(), abs=0.5)
