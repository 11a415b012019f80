"""Parquet and Feather, read a column or a few row groups at a time."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.data.dataset import PART_ROWS, part_rows
from reportgen.data.files.table import Table
from reportgen.errors import InputError
from reportgen.results.digests import file_hash, folder_hash

_BUFFER_BYTES = 1 << 20


@dataclass(frozen=True)
class Stretch:
    """Some row groups of one Parquet file."""

    path: Path
    groups: list[int]
    start: int
    """The position of its first row in the whole table."""
    rows: int
    schema: pa.Schema
    constants: dict[str, Any]
    """The values that its folders' names give, as in `year=2024/`."""
    metadata: Any
    """The file's footer, which would otherwise be parsed again for each column."""

    def batches(self, names: Sequence[str]) -> Iterator[tuple[int, pa.Table]]:
        """These columns, a bounded number of rows at a time, each time with the first row's position."""
        import pyarrow.parquet

        start = self.start
        stored = [name for name in names if name not in self.constants]
        schema = pa.schema([self.schema.field(name) for name in names])
        with pyarrow.parquet.ParquetFile(
            self.path, metadata=self.metadata, buffer_size=_BUFFER_BYTES, pre_buffer=False
        ) as file:
            for batch in file.iter_batches(part_rows(len(names)), self.groups, stored, use_threads=False):
                columns = [
                    batch[name] if name in stored else pa.repeat(self.constants[name], len(batch)) for name in names
                ]
                yield start, pa.table(columns, names=list(names)).cast(schema)
                start += len(batch)


def to_series(column: pa.ChunkedArray, index: pd.Index | np.ndarray | None = None) -> pd.Series:
    if pa.types.is_decimal(column.type):
        # By way of text, which rounds correctly.
        column = column.cast(pa.string()).cast(pa.float64())
    cells = column.to_pandas(date_as_object=False)
    return cells if index is None else cells.set_axis(index)


def open_feather(path: Path, **details: Any) -> Table:
    import pyarrow.feather

    table = pyarrow.feather.read_table(path)
    return Table(table.column_names, len(table), lambda place: to_series(table.column(place)), **details)


def open_parquet(path: Path, *, key: str) -> Table:
    import pyarrow.dataset

    path = path.resolve()
    dataset = pyarrow.dataset.dataset(
        path, format="parquet", partitioning="hive" if path.is_dir() else None, exclude_invalid_files=False
    )
    files = list(dataset.get_fragments())
    if not files:
        raise InputError(f"the folder {path.name} holds no Parquet files.", key=key)
    for file in files:
        if differ := set(file.physical_schema.names) ^ set(files[0].physical_schema.names):
            problem = f"{Path(file.path).name} and {Path(files[0].path).name} differ in the column {min(differ)!r}."
            raise InputError(f"{problem} Every file in {path.name} needs the same columns.", key=key)
    schema = pa.unify_schemas([dataset.schema, *(file.physical_schema for file in files)], promote_options="permissive")
    stretches: list[Stretch] = []
    for file in files:
        named = pyarrow.dataset.get_partition_keys(file.partition_expression)
        constants = {name: named.get(name) for name in set(schema.names) - set(file.physical_schema.names)}
        for groups, rows in _runs([group.num_rows for group in file.row_groups]):
            start = stretches[-1].start + stretches[-1].rows if stretches else 0
            stretches.append(Stretch(Path(file.path), groups, start, rows, schema, constants, file.metadata))

    def read(place: int) -> pd.Series:
        name = schema.names[place]
        try:
            with ThreadPoolExecutor(pa.cpu_count()) as threads:
                read = threads.map(lambda stretch: [part for _, part in stretch.batches([name])], stretches)
                return to_series(pa.concat_tables(chain.from_iterable(read))[0])
        except (OSError, pa.ArrowException) as error:
            raise InputError(f"the column {name!r} of {path.name} cannot be read ({error!s:.200}).", key=key) from error

    if path.is_dir():
        sha256 = partial(folder_hash, path, map(Path, dataset.files))
    else:
        sha256 = partial(file_hash, path)
    return Table(
        schema.names, sum(stretch.rows for stretch in stretches), read, key, sha256, path.name, stretches=stretches
    )


def _runs(sizes: Sequence[int]) -> Iterator[tuple[list[int], int]]:
    """Neighbouring row groups, joined until they fill a part, with their number of rows."""
    groups = []
    rows = 0
    for group, size in enumerate(sizes):
        groups.append(group)
        rows += size
        if rows >= PART_ROWS or (rows and group == len(sizes) - 1):
            yield groups, rows
            groups = []
            rows = 0
