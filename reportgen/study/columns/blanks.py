"""Missing values, put where there were none."""

import numpy as np
import pandas as pd

from reportgen.study.study import Study


def blank(study: Study, feature: str) -> pd.Series:
    """One missing value, in the feature's own type if that can hold one."""
    profile = study.profile(feature)
    if isinstance(profile.column.dtype, np.dtype | pd.SparseDtype) and profile.column.dtype.kind in "iub":
        return pd.Series([np.nan], name=feature)
    return profile.typed([None])


def blanked(study: Study, rows: pd.DataFrame, masks: dict[str, np.ndarray]) -> pd.DataFrame:
    """The rows, with each feature missing where its mask is true."""
    columns = {name: rows[name].reset_index(drop=True) for name in rows}
    for name, mask in masks.items():
        both = pd.concat([columns[name], blank(study, name)], ignore_index=True)
        columns[name] = both.take(np.where(mask, len(rows), np.arange(len(rows)))).reset_index(drop=True)
    return pd.DataFrame(columns)


def takes_blanks(study: Study, features: list[str]) -> bool:
    """Whether the user's own model answers with these features missing; an engine might where it would not."""
    rows = study.rows(2).X
    trial = blanked(study, rows, dict.fromkeys(features, np.arange(len(rows)) == 0))
    try:
        study.model.predict(trial)
    except Exception:  # each library refuses in its own way
        return False
    return True
