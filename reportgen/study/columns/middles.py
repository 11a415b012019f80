"""The value that stands for some people's values in one column, and is not any one person's own."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from reportgen.privacy.people import People
from reportgen.study.columns.bands import level_places
from reportgen.study.columns.profile import Profile

WORD = r"[^\W\u3040-\u9fff]{2,}|[\u3040-\u9fff]"
"""Two or more letters or digits, or one Chinese or Japanese character."""
_GRID = 200
_MOST_LEVELS = 1000
_SHARING = 0.3
"""The share of a group's texts that a word must be in."""


def middles(profile: Profile, column: pd.Series, members: np.ndarray, people: People) -> pd.Series:
    """For each group: its rounded median, its commonest category that may be named, or the words that it shares.

    `members` is (groups, size), with places in `column`, and `people` are those of `column`. A value is missing where
    half of the group's are.
    """
    is_missing = column.isna().to_numpy()[members].mean(axis=1) >= 0.5
    values: list[Any]
    if profile.is_ordered:
        values = _medians(profile, profile.numbers(column)[members])
    elif levels := profile.commonest(_MOST_LEVELS):
        places = level_places(pd.Index(levels, dtype=object), column)[members]
        # The commonest in the data wins a tie, and stands in where a group has only rare categories.
        values = [levels[np.bincount(own[own >= 0], minlength=1).argmax()] for own in places]
    else:
        values = _shared_words(column, members, people)
    return profile.typed([None if missing else value for value, missing in zip(values, is_missing, strict=True)])


def _medians(profile: Profile, numbers: np.ndarray) -> list[float | None]:
    """The value that may be printed which is nearest to each group's lower median."""
    grid = profile.numbers(profile.round_values(_GRID))
    present = np.count_nonzero(~np.isnan(numbers), axis=1)
    medians = np.sort(numbers, axis=1)[np.arange(len(numbers)), (present - 1) // 2]
    if len(grid):
        nearest = grid[np.searchsorted((grid[1:] + grid[:-1]) / 2, medians)]
    else:
        nearest = [None] * len(medians)
    return [median if median in profile.infinities else value for median, value in zip(medians, nearest, strict=True)]


def _shared_words(texts: pd.Series, members: np.ndarray, people: People) -> list[str]:
    """For each group, the words that several of its texts have, and enough people's in all; the commonest first."""
    words = [list(dict.fromkeys(re.findall(WORD, text.lower()))) if isinstance(text, str) else [] for text in texts]
    codes, distinct = pd.factorize(np.array([word for own in words for word in own], dtype=object))
    writers = people.take(np.repeat(np.arange(len(words)), list(map(len, words))))
    allowed = set(distinct[writers.enough(codes, len(distinct))])
    blends = []
    for group in members:
        counts = Counter(word for place in group for word in words[place] if word in allowed)
        usual_length = int(np.median([len(words[place]) for place in group]))
        # In the alphabet's order where they are as common, or they would follow one person's sentence.
        ranked = sorted(counts, key=lambda word: (-counts[word], word))[:usual_length]
        blends.append(" ".join(word for word in ranked if counts[word] >= _SHARING * len(group)))
    return blends
