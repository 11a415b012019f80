"""Long tables from arrays."""

from typing import Any

import numpy as np
import pandas as pd


def along(items: Any, trailing: int = 0) -> np.ndarray:
    """An array of labels, with their types kept, along an axis that has `trailing` more after it."""
    return np.array(list(items), dtype=object).reshape(-1, *[1] * trailing)


def long_form(**columns: Any) -> dict[str, np.ndarray]:
    """The columns of a long table: arrays and single values, broadcast against each other and not yet copied."""
    arrays = [np.asarray(cells, dtype=object if isinstance(cells, str) else None) for cells in columns.values()]
    return dict(zip(columns, np.broadcast_arrays(*arrays), strict=True))


def stack(parts: list[dict[str, np.ndarray]]) -> pd.DataFrame:
    """One table from `long_form` parts."""
    columns = {name: np.concatenate([part[name] for part in parts], axis=None) for name in parts[0]}
    # Telling pandas the type saves it a pass over each text column, and keeps mixed values as they are.
    typed = {name: pd.Series(cells, dtype=cells.dtype, copy=False) for name, cells in columns.items()}
    return pd.DataFrame(typed, copy=False)
