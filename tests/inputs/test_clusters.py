import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from reportgen.errors import InputError
from reportgen.inputs.entry import take_inputs
from tests.inputs.samples import fitted, loans, write_csv

X, y = loans()
CODES = np.arange(len(X)) // 3
ROWS = X.assign(customer=[f"c{code}" for code in CODES])


def test_a_cluster_is_read_from_every_table_and_is_no_feature(tmp_path):
    path = write_csv(tmp_path, ROWS, y)
    inputs = take_inputs(lambda rows: rows.age / 100, path, "status", cluster="customer", train=path, current=ROWS)
    for dataset in (inputs.test, inputs.train, inputs.current):
        assert_array_equal(dataset.clusters, CODES)
        assert "customer" not in dataset.features


def test_ids_are_clusters_only_where_they_repeat_and_no_cluster_is_given():
    assert_array_equal(take_inputs(fitted(), ROWS, y, id="customer").test.clusters, CODES)
    assert take_inputs(fitted(), X, y, id=X.index).test.clusters is None
    assert_array_equal(take_inputs(fitted(), ROWS, y, id="customer", cluster=CODES // 2).test.clusters, CODES // 2)


def test_rows_with_no_id_stand_alone(tmp_path):
    path = write_csv(tmp_path, X.assign(loan=pd.Series(X.index).mask(X.index < 9)), y)
    assert take_inputs(fitted(), path, "status", id="loan").test.clusters is None


def test_a_sample_keeps_its_rows_clusters():
    sample = take_inputs(fitted(), X, y, cluster=CODES).test.sample(20, np.random.default_rng(0))
    assert_array_equal(sample.clusters, CODES[sample.X.index])


def test_a_cluster_column_that_is_not_there_is_refused():
    with pytest.raises(InputError, match=r"^data\.cluster.*did you mean 'customer'"):
        take_inputs(fitted(), ROWS, y, cluster="customers")
