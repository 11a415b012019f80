"""The features that can stand in for a group, since each alone tells its rows from the rest."""

import numpy as np
import pandas as pd

from reportgen.privacy.pooling import Partition
from reportgen.results.marks import MISSING, RARE
from reportgen.stats.association import chance_error, separation
from reportgen.stats.comparisons import critical_z
from reportgen.stats.design import SampleDesign
from reportgen.study import Study, statistics
from reportgen.study.partitions import safe_bands

PROXIES = statistics(
    "column group feature",
    roc_auc="How well the feature alone tells the group.",
    clear="Whether that is beyond chance.",
)


def find_proxies(study: Study, columns: dict[str, Partition], small: int, rng: np.random.Generator) -> pd.DataFrame:
    """For each column, the features that best tell one of its groups from the rest."""
    sample = study.reference
    lines = []
    design = SampleDesign.of(sample, rng)
    places = study.places_of(sample)
    half = design.halves()
    features = study.features if study.inputs.model and study.gated_metrics is None else []
    codes = {name: safe_bands(study.profile(name), 10, levels=100).codes(sample.X[name]) for name in features}
    for column, partition in columns.items():
        group = partition.codes[places]
        size = len(partition.labels)
        rows = np.bincount(group, minlength=size)
        judged = [
            place
            for place, label in enumerate(partition.labels)
            if small <= rows[place] <= len(group) - small and label not in (RARE, MISSING)
        ]
        if not judged:
            continue
        error = np.array([chance_error(group == place, design) for place in judged])
        noise = 0.5 + critical_z(len(codes) * len(judged) * len(columns)) * error
        among_judged = pd.Index(judged).get_indexer(group) + 1
        for feature in codes.keys() - study.inputs.group_features[column]:
            areas = separation(codes[feature], among_judged, len(judged) + 1, sample.weight, half)[1:]
            areas = np.nan_to_num(areas, nan=0.5)
            # Of two groups each is told apart as well as the other, so name the smaller.
            best = np.lexsort((rows[judged], -areas.round(9), areas <= noise))[0]
            lines.append((column, partition.labels[judged[best]], feature, areas[best], areas[best] > noise[best]))
    table = pd.DataFrame(lines, columns=["column", "group", "feature", "roc_auc", "clear"])
    return table.sort_values(["clear", "roc_auc", "feature"], ascending=[False, False, True])
