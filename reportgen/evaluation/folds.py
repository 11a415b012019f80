"""Which rows each fold trains on, and which it is judged on."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.data.spec import MOST_FOLDS
from reportgen.errors import InputError
from reportgen.inputs.bundle import Inputs
from reportgen.inputs.row_hashes import mix_in
from reportgen.stats.bins import rows_by_code

KEY = "data.cv"
_FEW_PATTERNS = 50


class Fold(NamedTuple):
    name: Any
    train: np.ndarray
    test: np.ndarray
    """Places among the rows. No row is in the `test` of two folds."""


def folds_of(inputs: Inputs, seed: int) -> list[Fold]:
    data = inputs.test
    splitter = inputs.splitter
    if data.folds is not None:
        codes, names = pd.factorize(data.folds, sort=data.folds.dtype != object)
        if not 2 <= len(names) <= MOST_FOLDS:
            raise InputError(f"the column names {len(names):,} folds; it takes from 2 to {MOST_FOLDS:,}.", key=KEY)
        return _leaving_out(codes, names.tolist())
    if isinstance(splitter, int):
        codes = _stratified(inputs, splitter, np.random.default_rng(seed))
        return _leaving_out(codes, list(range(1, splitter + 1)))
    return _split_by(splitter, data)


def _leaving_out(codes: np.ndarray, names: list[Any]) -> list[Fold]:
    return [Fold(names[code], np.flatnonzero(codes != code), rows) for code, rows in rows_by_code(codes)]


def _stratified(inputs: Inputs, count: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's fold. Whole units are put in order of their outcome, and dealt out in turn."""
    data = inputs.test
    assert data.y is not None
    units = _units(data)
    sizes = np.bincount(units)
    if len(sizes) < count:
        what = "rows" if len(sizes) == len(data) else "people, clusters or distinct rows"
        raise InputError(f"there are only {len(sizes):,} {what}, so there cannot be {count:,} folds.", key=KEY)
    if inputs.task.classes:
        # A unit counts for its rarest class, which is the one that a fold could lack.
        rarity = np.bincount(data.y).argsort(kind="stable").argsort()[data.y]
        outcome = pd.Series(rarity).groupby(units).min().to_numpy()
        order = np.lexsort((rng.random(len(sizes)), sizes, outcome))
    else:
        order = np.lexsort((rng.random(len(sizes)), np.bincount(units, data.y) / sizes))
    turns = rng.permuted(np.tile(np.arange(count), (len(sizes) // count + 1, 1)), axis=1).ravel()
    folds = np.empty(len(sizes), int)
    folds[order] = turns[: len(sizes)]
    return folds[units]


def _units(data: Dataset) -> np.ndarray:
    """A code from 0 up that the rows share which must be in one fold: a cluster's, a person's, and a row's copies."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows = np.arange(len(data))
    units = np.arange(len(data))
    links = [codes for codes in (data.clusters, data.people, _copies(data)) if codes is not None]
    if links:
        firsts = np.concatenate([pd.Series(rows).groupby(codes).transform("min") for codes in links])
        graph = coo_array((np.ones(len(firsts), bool), (np.tile(rows, len(links)), firsts)), (len(data),) * 2)
        units = connected_components(graph, directed=False)[1]
    return units


def _copies(data: Dataset) -> np.ndarray | None:
    """A code that rows with the same features share, as after over-sampling; None if that is mostly coincidence."""
    hashes = np.zeros(len(data), dtype=np.uint64)
    for name in data.features:
        mix_in(hashes, data.column(name))
    codes = pd.factorize(hashes)[0]
    counts = np.bincount(codes)
    # Coincidence gives patterns all sorts of counts. Copying leaves most of them with one and the same.
    is_copied = len(counts) > _FEW_PATTERNS and np.bincount(counts).max() > len(counts) / 2
    return codes if is_copied and counts.max() > 1 else None


def _split_by(splitter: Any, data: Dataset) -> list[Fold]:
    """A splitter's folds. A row that several leave out is judged by the first."""
    folds: list[Fold] = []
    is_tested = np.zeros(len(data), bool)
    groups = data.people if data.clusters is None else data.clusters
    try:
        # Splitters that take no groups warn of being given any.
        with warnings.catch_warnings(action="ignore"):
            for train, test in splitter.split(np.zeros((len(data), 1)), data.y, groups):
                if np.isin(test, train).any():
                    raise ValueError("it tests on rows that it also trains on")
                new = np.sort(test[~is_tested[test]])
                if len(new):
                    folds.append(Fold(len(folds) + 1, np.sort(train), new))
                    is_tested[new] = True
                if len(folds) > MOST_FOLDS or is_tested.all():
                    break
    except (ValueError, TypeError, IndexError) as error:
        remedy = " Give the groups as cluster." if "groups" in str(error) else ""
        problem = f"the {type(splitter).__name__} cannot split these rows: {str(error).rstrip('.')}."
        raise InputError(problem + remedy, key=KEY) from error
    if not 1 <= len(folds) <= MOST_FOLDS:
        raise InputError(f"the {type(splitter).__name__} must give from 1 to {MOST_FOLDS:,} folds.", key=KEY)
    return folds


def seen_in_training(data: Dataset, folds: list[Fold]) -> dict[str, np.ndarray]:
    """For "id" and "cluster": marks the rows that share theirs with a row that their fold trains on."""
    seen = {}
    for role, codes in {"cluster": data.clusters, "id": None if data.ids is None else data.people}.items():
        if codes is not None:
            seen[role] = np.zeros(len(data), bool)
            for fold in folds:
                seen[role][fold.test] = np.isin(codes[fold.test], codes[fold.train])
    return seen
