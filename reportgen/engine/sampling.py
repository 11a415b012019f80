"""Interventional Shapley values of any function, by paired random orders.

Each pair of an explained row and a background row is a small game over the features where the two differ. A round
draws a background row from each stratum, and plays its game in one random order and in that order's reverse (Mitchell
et al. 2022, "Sampling permutations for Shapley value estimation"). So the spread between rounds gives a standard
error that covers both the orders and the rows drawn.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from math import ceil, comb
from typing import Any

import numpy as np
import pandas as pd

from reportgen.engine.base import Scale, Shapley
from reportgen.runtime import progress

ENUMERATED = 5
"""Games of up to this many features are solved exactly, which costs no more than four rounds."""

_FEWEST_STRATA, _MOST_STRATA = 20, 100
_FEWEST_ROUNDS, _FEWEST_ORDERS = 2, 64
_MOST_WORK = 2
"""The most orders for one row, times the tolerance squared. A row whose values are all small would never stop."""
_FINEST_TOLERANCE = 0.003
_CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class _Games:
    """Pairs of an explained row and a background row. The players of each are the features in which they differ."""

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

        def coalitions(size: int, part: np.ndarray) -> np.ndarray:
            present = np.zeros((self.differs.shape[1], len(part), 2**size - 2), bool)
            present[players(size, part), np.arange(len(part))[:, None]] = every_coalition(size)[0][1:-1].T
            return present

        def players(size: int, part: np.ndarray) -> np.ndarray:
            return np.nonzero(self.differs[games[part]])[1].reshape(-1, size)

        values = np.zeros((len(games), self.differs.shape[1], self.totals.shape[1]))
        for size, part, worth in self._worths(games, lambda size: 2**size, coalitions):
            values[part[:, None], players(size, part)] = every_coalition(size)[1] @ worth
        return values

    def play(self, games: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """(games, features, outputs): the mean gain in the order that sorts `draws`, and in its reverse."""
        orders = np.argsort(np.where(self.differs[games], draws, 2), axis=1)

        def coalitions(size: int, part: np.ndarray) -> np.ndarray:
            turn = np.zeros((self.differs.shape[1], len(part)), np.int32)
            turn[orders[part, :size], np.arange(len(part))[:, None]] = np.arange(size)
            joined = turn[:, :, None] < np.arange(1, size, dtype=np.int32)
            return np.concatenate([joined, ~joined], axis=2)

        values = np.zeros((len(games), self.differs.shape[1], self.totals.shape[1]))
        for size, part, worth in self._worths(games, lambda size: 2 * size, coalitions):
            nobody = worth[:, :1]
            everybody = worth[:, -1:]
            gains = np.diff(worth[:, 1:size], axis=1, prepend=nobody, append=everybody)
            losses = np.diff(worth[:, size:-1], axis=1, prepend=everybody, append=nobody)
            values[part[:, None], orders[part, :size]] = (gains - losses) / 2
        return values

    def _worths(
        self, games: np.ndarray, count: Callable[[Any], Any], coalitions: Callable[[int, np.ndarray], np.ndarray]
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """A number of players, places in `games` that have it, and their worths: of nobody, `coalitions` and everybody.

        Games of any size share a call to the model, whose overhead may outweigh thousands of rows. `count` is the
        number of worths for a size, and `coalitions` marks the members as (features, games, coalitions).
        """
        sizes = self.differs[games].sum(axis=1)
        features = self.differs.shape[1]
        places = np.argsort(sizes, kind="stable")[np.count_nonzero(sizes == 0) :]
        calls = np.cumsum(count(sizes[places])) * features // _CELLS_AT_ONCE
        if not len(places):
            return
        for together in np.split(places, np.flatnonzero(np.diff(calls)) + 1):
            parts = {size: together[sizes[together] == size] for size in np.unique(sizes[together]).tolist()}
            picks = []
            for size, part in parts.items():
                row = self.row[games[part], None]
                other = self.other[games[part], None]
                picks.append(np.where(coalitions(size, part), row, other).reshape(features, -1))
            ends = np.cumsum([pick.shape[1] for pick in picks])
            scores = self.score(np.hstack(picks).T) if ends[-1] else self.totals[:0]
            for (size, part), some in zip(parts.items(), np.split(scores, ends), strict=False):
                nobody = self.totals[self.other[games[part]], None]
                everybody = self.totals[self.row[games[part]], None]
                between = some.reshape(len(part), count(size) - 2, self.totals.shape[1])
                yield size, part, np.concatenate([nobody, between, everybody], axis=1)


@cache
def every_coalition(size: int) -> tuple[np.ndarray, np.ndarray]:
    """The (coalitions, players) members of every coalition, and the (players, coalitions) weights of their worths.

    A player's Shapley value is the sum over coalitions S without it of (v(S + player) − v(S)) / (n × C(n − 1, |S|)).
    """
    members = (np.arange(2**size)[:, None] >> np.arange(size) & 1).astype(bool)
    chance = np.array([1 / (size * comb(size - 1, others)) for others in range(size)])
    return members, (chance[members.sum(axis=1, keepdims=True) - members] * np.where(members, 1, -1)).T


class _Strata:
    """The background in runs of like prediction, from each of which a round takes one row."""

    def __init__(self, totals: np.ndarray, share: np.ndarray, tolerance: float) -> None:
        count = np.inf
        if tolerance:
            count = np.clip(0.25 / tolerance**2, _FEWEST_STRATA, _MOST_STRATA)
        self.are_rows = len(share) <= 2 * count
        """Whether each stratum is one row, so that only the orders are left to chance."""
        self._order = self._starts = np.arange(len(share))
        if not self.are_rows:
            self._order = np.lexsort((totals.max(axis=1), totals.argmax(axis=1)))
            # Half of the strata go by distance from the mean, or a few extreme predictions would seldom be drawn.
            distance = share * np.abs(totals - share @ totals).sum(axis=1)
            size = (share + distance / (distance.sum() or 1))[self._order]
            stratum = (count * (size.cumsum() - size / 2) / size.sum()).astype(int)
            self._starts = np.unique(stratum, return_index=True)[1]
        self.share = np.add.reduceat(share[self._order], self._starts)
        self._ends = share[self._order].cumsum()

    def draw(self, chances: np.ndarray) -> np.ndarray:
        """A background row's place for each of (rows, strata) numbers between 0 and 1, drawn by weight."""
        lasts = np.append(self._starts[1:], len(self._order)) - 1
        places = np.searchsorted(self._ends, self._ends[lasts] - chances * self.share)
        return self._order[places.clip(self._starts, lasts)]


def sample_shapley(
    score: Callable[[np.ndarray], np.ndarray],
    scale: Scale,
    table: pd.DataFrame,
    share: np.ndarray,
    rng: np.random.Generator,
    tolerance: float,
) -> Shapley:
    """Values for the table's first rows against its last, which weigh `share`. `score` takes picks from the table."""
    count = len(table) - len(share)
    features = table.shape[1]
    codes = np.column_stack([pd.factorize(column)[0].astype(np.int32) for _, column in table.items()])
    totals = score(np.broadcast_to(np.arange(len(table))[:, None], table.shape))
    strata = _Strata(totals[count:], share, tolerance)
    baseline = share @ totals[count:]

    def games(rows: np.ndarray, chances: np.ndarray) -> _Games:
        row = rows.repeat(len(strata.share))
        other = count + strata.draw(chances).ravel()
        return _Games(score, totals, row, other, codes[row] != codes[other])

    values, errors, spreads = np.zeros((3, count, features, totals.shape[1]))
    # A stream for each row, so that its answer does not depend on the rows that share its batch.
    seeds = rng.integers(2**63, size=count)
    step = max(1, _CELLS_AT_ONCE // (8 * len(strata.share) * features * totals.shape[1]))
    for start in range(0, count, step):
        rows = np.arange(start, min(start + step, count))
        streams = [np.random.default_rng(seed) for seed in seeds[rows]]
        values[rows], errors[rows], spreads[rows] = _until_converged(partial(games, rows), strata, streams, tolerance)
        progress.advance(len(rows) / count)
    found = Shapley(values, baseline, scale, errors, spreads)
    if not strata.are_rows:
        return adding_up(found, totals[:count], baseline)
    if features > ENUMERATED:
        return found
    return replace(found, error=None)


def adding_up(sampled: Shapley, totals: np.ndarray, baseline: np.ndarray) -> Shapley:
    """Values against part of a background, moved so that they lead from the whole one's `baseline` to `totals`.

    Each takes a part of the gap in proportion to its variance, as least squares would have it.
    """
    assert sampled.error is not None
    parts = sampled.error**2
    for fallback in np.abs(sampled.values), 1:
        parts = np.where(parts.any(axis=1, keepdims=True), parts, fallback)
    moves = (totals - baseline - sampled.values.sum(axis=1))[:, None] * parts / parts.sum(axis=1, keepdims=True)
    error = np.maximum(sampled.error, np.abs(moves))
    return replace(sampled, values=sampled.values + moves, baseline=baseline, error=error)


def _until_converged(
    draw: Callable[[np.ndarray], _Games], strata: _Strata, streams: list[np.random.Generator], tolerance: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's values, standard errors and spreads, after as many rounds as that row needs.

    The mean and the squared deviations of each game are updated round by round (Welford 1962).
    """
    rows = len(streams)
    share = strata.share
    chances = np.zeros((rows, len(share)))
    games = draw(chances)
    features = games.differs.shape[1]
    mean, squares = np.zeros((2, rows * len(share), features, games.totals.shape[1]))
    small = strata.are_rows & (games.differs.sum(axis=1) <= ENUMERATED)
    mean[small] = games.enumerate(np.flatnonzero(small))

    def weighted(weights: np.ndarray, by_game: np.ndarray) -> np.ndarray:
        return np.einsum("b,rbfo->rfo", weights, by_game.reshape(rows, len(share), features, -1))

    effective_strata = 1 / (share**2).sum() if strata.are_rows else len(share)
    fewest = max(_FEWEST_ROUNDS, ceil(_FEWEST_ORDERS / effective_strata))
    most = max(fewest, ceil(_MOST_WORK / max(tolerance, _FINEST_TOLERANCE) ** 2 / effective_strata))
    unconverged = ~small.reshape(rows, -1).all(axis=1)
    played = np.ones(rows)
    errors = np.zeros((rows, *mean.shape[1:]))
    for rounds in range(1, most + 1):
        if not unconverged.any():
            break
        live = np.repeat(unconverged, len(share))
        draws = np.stack([streams[row].random((len(share), features + 1)) for row in np.flatnonzero(unconverged)])
        chances[unconverged] = draws[:, :, 0]
        played[unconverged] = rounds
        playing = np.flatnonzero(live & ~small)
        order_draws = draws.reshape(-1, features + 1)[~small[live], 1:]
        deviation = draw(chances).play(playing, order_draws) - mean[playing]
        mean[playing] += deviation / rounds
        squares[playing] += deviation**2 * (1 - 1 / rounds)
        if rounds >= fewest:
            by_stratum = squares.reshape(rows, len(share), features, -1)[unconverged] * share[:, None, None] ** 2
            errors[unconverged] = _standard_error(by_stratum / (rounds * (rounds - 1)), rounds)
            squared_size = (weighted(share, mean) ** 2).sum(axis=(1, 2))
            unconverged &= (errors**2).sum(axis=(1, 2)) > tolerance**2 * squared_size
    values = weighted(share, mean)
    between = weighted(share, (mean - values.repeat(len(share), axis=0)) ** 2)
    if strata.are_rows:
        return values, errors, np.sqrt(between)
    within = weighted(share, squares) / played[:, None, None]
    return values, errors, np.sqrt(between + within)


def _standard_error(variances: np.ndarray, rounds: int) -> np.ndarray:
    """The standard error of a sum over strata, from their (rows, strata, ...) variances.

    Where a few strata make up most of it, it is known only roughly. So it is enlarged by t / 1.96, where t is Student's
    97.5% point for Satterthwaite's degrees of freedom f. The factor 1 + 1.21 / f + 1.44 / f² is the start of that
    ratio's Cornish-Fisher series (Abramowitz and Stegun 26.7.5).
    """
    total = variances.sum(axis=1)
    concentration = ((variances / np.where(total > 0, total, 1)[:, None]) ** 2).sum(axis=1)
    inverse_freedom = concentration / (rounds - 1)
    return np.sqrt(total) * (1 + 1.21 * inverse_freedom + 1.44 * inverse_freedom**2)
