import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from reportgen.errors import InputError
from reportgen.inputs.entry import take_inputs
from tests.inputs.samples import as_categories, fitted, loans, predictions

X, y = loans()
FORMS = {
    "polars": lambda: (pl.from_pandas(X), pl.from_pandas(y)),
    "lazy polars": lambda: (pl.from_pandas(X.assign(status=y)).lazy(), "status"),
    "arrow": lambda: (pa.table(X), pa.array(y)),
    "numpy": lambda: (X.to_numpy(), y.to_numpy()[:, None]),
    "lists": lambda: (X.to_dict("list"), y.tolist()),
    "nullable": lambda: (X.convert_dtypes(), y.convert_dtypes()),
    "arrow types": lambda: (X.convert_dtypes(dtype_backend="pyarrow"), y),
    "categories": lambda: (as_categories(X), y.astype("category")),
    "other columns and order": lambda: (X.assign(extra=1).iloc[:, ::-1], y.to_frame()),
    "repeated index": lambda: (X.set_axis([7] * len(X)), y.set_axis([7] * len(X))),
    "reordered target": lambda: (X.set_axis(X.index + 9), y.set_axis(y.index + 9).sort_values()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_table_gives_the_same_rows(form):
    inputs = take_inputs(fitted(), *FORMS[form]())
    assert_array_equal(predictions(inputs), fitted().predict_proba(X)[:, 1])
    assert_array_equal(inputs.test.y, y == "good")
    assert list(inputs.test.X.index) == list(range(len(X)))


def test_a_target_that_could_be_paired_either_way_is_refused():
    with pytest.raises(InputError, match="by label or by position"):
        take_inputs(fitted(), X, y.sort_values())


@pytest.mark.parametrize(
    "groups",
    ["home", ["home"], X.home, X[["home"]], {"home": X.home.to_numpy()}, pl.from_pandas(X[["home"]])],
    ids=type,
)
def test_groups_may_be_names_or_values(groups):
    assert take_inputs(fitted(), X, y, groups=groups).test.groups.to_dict("list") == {"home": X.home.tolist()}


def test_training_data_may_be_a_pair_a_triple_or_one_table():
    for train in ((X, y), [X, y], X.assign(status=y)):
        assert_array_equal(take_inputs(fitted(), X, y, train=train).train.y, y == "good")
    assert_array_equal(take_inputs(fitted(), X, y, train=(X, y, X.age)).train.weight, X.age)


def test_a_tables_hash_follows_its_values_and_not_its_layout():
    def sha256(rows, target):
        return take_inputs(fitted(), rows, target).test.info.sha256

    assert sha256(X, y) == sha256(X.iloc[:, ::-1].set_axis(X.index + 5), y.set_axis(X.index + 5))
    assert len({sha256(X, y), sha256(X.assign(age=X.age + 1), y), sha256(X, y.mask(X.index == 0))}) == 3


def test_a_missing_group_value_is_kept():
    groups = pd.Series(np.arange(len(X)) % 2, dtype="Int64", name="band").mask(X.index < 4)
    assert take_inputs(fitted(), X, y, groups=groups).test.groups.band.isna().sum() == 4


def test_a_vector_of_weights_is_not_mistaken_for_a_column_of_the_same_name():
    rows = X.rename(columns={"age": "weight"})
    for weight in (np.ones(len(X)), 1 / rows.weight):
        inputs = take_inputs(lambda rows: rows.weight / 100, rows, y, sample_weight=weight, train=(rows, y))
        assert "weight" in inputs.test.features and not inputs.train.info.weighted
    assert_array_equal(take_inputs(fitted(), X, y, sample_weight=X.age, train=(X, y)).train.weight, X.age)
