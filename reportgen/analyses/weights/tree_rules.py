"""A single tree's rules: the conditions on the way to each of its fullest leaves."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportgen.analyses.weights.encoded_columns import Encoded
from reportgen.models.forest import Tree
from reportgen.models.libraries import adapter_for
from reportgen.results.marks import MISSING, RARE
from reportgen.results.rounding import significant
from reportgen.study.study import Study

_OUTCOME = ["rule", "rows", "share", "output", "prediction"]
_CONDITION = ["feature", "detail", "test", "above", "up_to", "level", "or_missing"]


@dataclass(frozen=True)
class _Allowed:
    """What a path lets through of one column."""

    above: float = -np.inf
    up_to: float = np.inf
    codes: frozenset[int] | None = None
    missing: bool = True


def _leaves(tree: Tree, codes: dict[int, frozenset[int]]) -> Iterator[tuple[int, dict[int, _Allowed]]]:
    """Each leaf, with what its path allows of each column. `codes` are all those of each column of categories."""
    waiting: list[tuple[int, dict[int, _Allowed]]] = [(0, {})]
    while waiting:
        node, path = waiting.pop()
        if tree.left[node] < 0:
            yield node, path
            continue
        column = int(tree.column[node])
        so_far = path.get(column, _Allowed(codes=codes.get(column)))
        if so_far.codes is not None and node in tree.categories:
            named = set(tree.categories[node].tolist())
            left = replace(so_far, codes=so_far.codes & named)
            right = replace(so_far, codes=so_far.codes - named)
        else:
            left = replace(so_far, up_to=tree.threshold[node])
            right = replace(so_far, above=tree.threshold[node])
        gaps_left = bool(tree.missing_left[node])
        waiting.append((tree.right[node], path | {column: replace(right, missing=so_far.missing and not gaps_left)}))
        waiting.append((tree.left[node], path | {column: replace(left, missing=so_far.missing and gaps_left)}))


def rules(study: Study, encoded: Encoded, top: int) -> pd.DataFrame:
    """One line for each condition, or for each category that a condition lists."""
    task = study.task
    columns = encoded.columns
    model = encoded.parts.final
    forest = adapter_for(model).trees(model)
    sizes = model.tree_.n_node_samples
    (tree,) = forest.trees
    used = np.unique(tree.column[tree.left >= 0])
    numbers = dict(zip(used.tolist(), forest.numbers(encoded.table, used).T, strict=True))
    codes: dict[int, frozenset[int]] = {}
    for node, left in tree.categories.items():
        column = int(tree.column[node])
        seen = codes.get(column) or frozenset(pd.Series(numbers[column]).dropna().astype(int))
        codes[column] = seen.union(left.tolist())
    names = {column: _level_names(study, columns["feature"][column], numbers[column]) for column in codes}

    # The tree knows only how many training rows reached a leaf. Whose they were shows in the rows at hand.
    people = study.policy.people(study.inputs.train or study.test)
    is_large = sizes >= people.safe_rows
    if people.codes is not None:
        is_large |= study.policy.people(study.pool).enough(model.apply(encoded.table), len(sizes))
    leaves = [
        (leaf, path)
        for leaf, path in sorted(_leaves(tree, codes), key=lambda found: -sizes[found[0]])
        if is_large[leaf] and columns["shown"].to_numpy()[list(path)].all()
    ]
    lines: list[tuple] = []
    for rule, (leaf, path) in enumerate(leaves[:top]):
        predictions = task.select(tree.value[[leaf]])[0]
        output = int(predictions.argmax())
        outcome = rule, sizes[leaf], sizes[leaf] / sizes[0], task.outputs[output], predictions[output]
        for column, allowed in path.items():
            feature, detail, is_word = columns.loc[column, ["feature", "detail", "is_word"]]
            has_gaps = bool(np.isnan(numbers[column]).any())
            if allowed.codes is not None:
                test, levels = _listed(allowed, codes[column], names[column], has_gaps)
                lines += [(*outcome, feature, detail, test, np.nan, np.nan, level, False) for level in levels]
                continue
            is_flag = bool(detail and feature and not is_word and 0.5 in (allowed.above, allowed.up_to))
            # A split at infinity sets the missing values apart.
            if allowed.above == np.inf:
                test = "missing"
            elif is_flag:
                test = "flag"
            else:
                test = "range"
            limits = significant(allowed.above, 6), significant(allowed.up_to, 6)
            or_missing = has_gaps and allowed.missing and test != "missing"
            lines.append((*outcome, feature, detail, test, *limits, None, or_missing))
    return pd.DataFrame(lines, columns=_OUTCOME + _CONDITION)


def _level_names(study: Study, feature: str | None, codes: np.ndarray) -> dict[int, str]:
    """The name of each code that stands for one value that may be named."""
    if feature is None:
        return {}
    known = ~np.isnan(codes)
    told = pd.Series(study.case_profile(feature).describe(study.pool.X[feature]))[known]
    names = told.groupby(codes[known].astype(int)).unique()
    return {code: found[0] for code, found in names.items() if len(found) == 1 and found[0] != RARE}


def _listed(allowed: _Allowed, every: frozenset[int], names: dict[int, str], has_gaps: bool) -> tuple[str, list[str]]:
    """The categories that are let through, or those that are not if all of them can be named and they are fewer."""
    inside = sorted(allowed.codes or ())
    outside = sorted(every - (allowed.codes or set()))
    if 0 < len(outside) < len(inside) - 2 and names.keys() >= set(outside):
        levels = [names[code] for code in outside]
        if has_gaps and not allowed.missing:
            levels.append(MISSING)
        return "not_in", levels
    levels = [names[code] for code in inside if code in names]
    if len(levels) < len(inside):
        levels.append(RARE)
    if allowed.missing and (has_gaps or not inside):
        levels.append(MISSING)
    return "in", levels
