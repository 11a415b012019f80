"""Interventional Shapley values of any function, by paired random orders.

Each pair of an explained row and a background row is a small game over the features where the two differ. A round
plays each game in one random order and in that order's reverse (Mitchell et al. 2022, "Sampling permutations for
Shapley value estimation"). Every round adds up exactly, and the spread between rounds gives the standard error.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from math import ceil, comb

import numpy as np
import pandas as pd

from reportgen import progress
from reportgen.engine.base import Scale, Shapley

ENUMERATED = 5
"""Games of up to this many features are solved exactly, which costs no more than four rounds."""

_FEWEST_ORDERS, _MOST_ORDERS = 64, 1600  # for each row, over its whole background
_FEWEST_ROUNDS, _MOST_ROUNDS = 2, 16
_USUAL_TOLERANCE, _FINEST_TOLERANCE = 0.03, 0.003
_CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class _Games:
    score: Callable[[np.ndarray], np.ndarray]
    totals: np.ndarray
    """(table rows, outputs): the score of each row as it is."""
    row: np.ndarray
    other: np.ndarray
    """Each game's explained row and background row, as places in the table."""
    differs: np.ndarray
    """(games, features)"""

    def enumerate(self, games: np.ndarray) -> np.ndarray:
        """(games, features, outputs): exact values, from every coalition."""
        values = np.zeros((len(games), self.differs.shape[1], self.totals.shape[1]))
        for size, part in self._by_size(games, lambda size: 2**size):
            players = np.nonzero(self.differs[games[part]])[1].reshape(-1, size)
            members, weights = _coalitions(size)
            present = np.zeros((self.differs.shape[1], len(part), len(members) - 2), bool)
            present[players, np.arange(len(part))[:, None]] = members[1:-1].T
            values[part[:, None], players] = weights @ self._worth(games[part], present)
        return values

    def play(self, games: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """(games, features, outputs): the mean gain in the order that sorts `draws`, and in its reverse."""
        values = np.zeros((len(games), self.differs.shape[1], self.totals.shape[1]))
        orders = np.argsort(np.where(self.differs[games], draws, 2), axis=1)
        for size, part in self._by_size(games, lambda size: 2 * size):
            players = orders[part, :size]
            turn = np.zeros((self.differs.shape[1], len(part)), np.int32)
            turn[players, np.arange(len(part))[:, None]] = np.arange(size)
            joined = turn[:, :, None] < np.arange(1, size, dtype=np.int32)
            worth = self._worth(games[part], np.concatenate([joined, ~joined], axis=2))
            nobody, everybody = worth[:, :1], worth[:, -1:]
            gains = np.diff(worth[:, 1:size], axis=1, prepend=nobody, append=everybody)
            losses = np.diff(worth[:, size:-1], axis=1, prepend=everybody, append=nobody)
            values[part[:, None], players] = (gains - losses) / 2
        return values

    def _by_size(self, games: np.ndarray, coalitions: Callable[[int], int]) -> Iterator[tuple[int, np.ndarray]]:
        """Places in `games` that have the same number of players, a few at a time."""
        sizes = self.differs[games].sum(axis=1)
        for size in np.unique(sizes[sizes > 0]).tolist():
            places = np.flatnonzero(sizes == size)
            step = max(1, _CELLS_AT_ONCE // (coalitions(size) * self.differs.shape[1]))
            for start in range(0, len(places), step):
                yield size, places[start : start + step]

    def _worth(self, games: np.ndarray, present: np.ndarray) -> np.ndarray:
        """The worth of nobody, of each of (features, games, coalitions), and of everybody."""
        row, other = self.row[games], self.other[games]
        picks = (present * (row - other)[:, None] + other[:, None]).reshape(len(present), -1).T
        scores = self.score(picks) if len(picks) else np.empty(0)
        between = scores.reshape(len(games), present.shape[2], self.totals.shape[1])
        return np.concatenate([self.totals[other, None], between, self.totals[row, None]], axis=1)


@cache
def _coalitions(size: int) -> tuple[np.ndarray, np.ndarray]:
    """The members of every coalition, and the (players, coalitions) weights that turn worths into values."""
    members = (np.arange(2**size)[:, None] >> np.arange(size) & 1).astype(bool)
    chance = np.array([1 / (size * comb(size - 1, others)) for others in range(size)])
    return members, (chance[members.sum(axis=1, keepdims=True) - members] * np.where(members, 1, -1)).T


def sample_shapley(
    score: Callable[[np.ndarray], np.ndarray],
    scale: Scale,
    table: pd.DataFrame,
    share: np.ndarray,
    rng: np.random.Generator,
    tolerance: float,
) -> Shapley:
    """Values for the table's first rows against its last, which weigh `share`. `score` takes picks from the table."""
    count, features = len(table) - len(share), table.shape[1]
    codes = np.column_stack([pd.factorize(column)[0] for _, column in table.items()])
    totals = score(np.broadcast_to(np.arange(len(table))[:, None], table.shape))
    values, errors = np.zeros((2, count, features, totals.shape[1]))
    # A stream for each row, so that its answer does not depend on the rows that share its batch.
    seeds = rng.integers(2**63, size=count)
    step = max(1, _CELLS_AT_ONCE // (8 * len(share) * features * totals.shape[1]))
    for start in range(0, count, step):
        rows = np.arange(start, min(start + step, count))
        row, other = np.repeat(rows, len(share)), np.tile(np.arange(count, len(table)), len(rows))
        games = _Games(score, totals, row, other, codes[row] != codes[other])
        streams = [np.random.default_rng(seed) for seed in seeds[rows]]
        values[rows], errors[rows] = _until_converged(games, share, streams, tolerance)
        progress.advance(len(rows) / count)
    return Shapley(values, share @ totals[count:], scale, errors if features > ENUMERATED else None)


def _until_converged(
    games: _Games, share: np.ndarray, streams: list[np.random.Generator], tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's values and standard errors, after as many rounds as that row needs."""
    rows, features = len(streams), games.differs.shape[1]
    mean, squares = np.zeros((2, rows * len(share), features, games.totals.shape[1]))
    small = games.differs.sum(axis=1) <= ENUMERATED
    mean[small] = games.enumerate(np.flatnonzero(small))

    def weighted(weights: np.ndarray, by_game: np.ndarray) -> np.ndarray:
        return np.einsum("b,rbfo->rfo", weights, by_game.reshape(rows, len(share), features, -1))

    effective_rows = 1 / (share**2).sum()
    fewest = max(_FEWEST_ROUNDS, ceil(_FEWEST_ORDERS / effective_rows))
    # Half the error takes four times the rounds.
    extra_rounds = (_USUAL_TOLERANCE / min(max(tolerance, _FINEST_TOLERANCE), _USUAL_TOLERANCE)) ** 2
    most = ceil(extra_rounds * max(_MOST_ROUNDS, _MOST_ORDERS / effective_rows))
    unconverged = ~small.reshape(rows, -1).all(axis=1)
    errors = np.zeros((rows, *mean.shape[1:]))
    for rounds in range(1, most + 1):
        if not unconverged.any():
            break
        live = np.repeat(unconverged, len(share))
        draws = np.concatenate([streams[row].random((len(share), features)) for row in np.flatnonzero(unconverged)])
        playing = np.flatnonzero(live & ~small)
        deviation = games.play(playing, draws[~small[live]]) - mean[playing]
        mean[playing] += deviation / rounds
        squares[playing] += deviation**2 * (1 - 1 / rounds)
        if rounds >= fewest:
            errors[unconverged] = np.sqrt(weighted(share**2, squares)[unconverged] / (rounds * (rounds - 1)))
            unconverged &= (errors**2).sum(axis=(1, 2)) > tolerance**2 * (weighted(share, mean) ** 2).sum(axis=(1, 2))
    return weighted(share, mean), errors
