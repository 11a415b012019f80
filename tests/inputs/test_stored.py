import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal

from reportgen.errors import InputError
from reportgen.inputs.entry import take_inputs
from reportgen.inputs.stored import StoredDataset
from tests.inputs.samples import as_categories, loans

X, y = loans(3000)
TABLE = X.assign(
    age=X.age.astype("Int64").mask(X.index == 2900),
    home=X.home.mask(X.index == 2000, "boat"),
    status=y.mask(X.index % 97 == 0),
    exposure=X.index % 5,
)


@pytest.fixture(params=["file", "folder"])
def both(request, tmp_path, monkeypatch):
    """The same Parquet rows left on disk and held in memory, with sizes scaled down."""
    for name in ("dataset.POOL_ROWS", "columns.reading.POOL_ROWS", "files.columnar.PART_ROWS"):
        monkeypatch.setattr(f"reportgen.inputs.{name}", 400)
    options = {"partition_cols": ["region"]} if request.param == "folder" else {"row_group_size": 700}
    TABLE.to_parquet(tmp_path / "t", **options)
    model = lightgbm.LGBMClassifier(n_estimators=3, verbose=-1).fit(as_categories(X), y)
    held = take_inputs(model, tmp_path / "t", "status", sample_weight="exposure", groups="region").test
    monkeypatch.setattr("reportgen.inputs.columns.reading.HELD_CELLS", 0)
    stored = take_inputs(model, tmp_path / "t", "status", sample_weight="exposure", groups="region").test
    assert isinstance(stored, StoredDataset) and not isinstance(held, StoredDataset)
    return stored, held


def test_a_table_on_disk_has_the_same_rows_as_one_in_memory(both):
    stored, held = both
    assert (len(stored), stored.features, stored.info) == (len(held), held.features, held.info)
    assert held.X.age.sum() == TABLE.age[TABLE.status.notna()].sum()
    assert max(map(len, stored.parts())) <= 400
    assert_frame_equal(pd.concat(stored.parts()), held.X)
    for name in held.features:
        assert_series_equal(stored.column(name), held.column(name))
    places = np.array([2950, 3, 3, 1500, 0])
    assert_frame_equal(stored.take(places).X, held.take(places).X)


@pytest.mark.parametrize("rows", [50, 1000, 5000])
def test_samples_are_the_same_from_disk_and_memory(both, rows):
    stored, held = (dataset.sample(rows, np.random.default_rng(1)) for dataset in both)
    assert len(stored) == min(rows, len(both[1]))
    assert_frame_equal(stored.X, held.X)
    assert_array_equal(stored.y, held.y)


def test_small_samples_do_not_read_the_file_again(both, tmp_path):
    (tmp_path / "t").rename(tmp_path / "gone")
    assert both[0].sample(400, np.random.default_rng(0)).weight.min() > 0


def test_pieces_can_be_pickled_and_read_apart(both):
    stored, held = both
    pieces = [pickle.loads(pickle.dumps(piece)) for piece in stored.pieces()]
    assert len(pieces) > 1
    assert_frame_equal(pd.concat(frame for piece in pieces for frame in piece.frames()), held.X)


def test_files_with_other_columns_in_one_folder_are_refused(tmp_path):
    TABLE.to_parquet(tmp_path / "a.parquet")
    TABLE.drop(columns="age").to_parquet(tmp_path / "b.parquet")
    with pytest.raises(InputError, match="differ in the column 'age'"):
        take_inputs(np.sum, tmp_path, "status")
