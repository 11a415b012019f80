"""Ranges to save in place of a case's numbers, where those could be solved for the case's values.

If a feature moves every row alike, as in a linear model, its effect is its value in another unit, and a report holds
the rate of exchange. Trees move in steps, which tell no value, so their numbers are saved as they are.
"""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.engine.base import Change, Scale
from reportgen.engine.scales import added_up
from reportgen.rounding import round_range
from reportgen.study.study import Study

_ROWS = 12
_POINTS = 5
_LEADING = 30
_ALIKE_WITHIN = 0.1
_WIDTH = 0.06
"""The narrowest range, as a share of how far the feature moves a prediction over the bulk of its values."""
_TAIL = 0.25
"""Far from the middle rows are few, so a range is also at least this share of its distance from there."""
_FINEST_PROBABILITY = 0.001


class Blur:
    def __init__(self, study: Study) -> None:
        self._study = study
        self._is_needed = study.privacy == "bands" and study.engine.info.name != "tree"
        # A logistic model behind a function moves every row alike in log-odds, though no engine knows it.
        self._scale: Scale = "log_odds" if study.task.unit == "probability" else study.engine.scale
        self._curves: dict[str, np.ndarray | None] = {}
        """For each feature tried: (rows, points, outputs) predictions if it moves every row alike, else None."""

    def effect(self, value: float, features: list[str], output: int, scale: Scale) -> tuple[float, float]:
        """The range for the joint effect of some features; both ends are the value where it gives none away."""
        among = features if len(features) == 1 else set(features).intersection(self._leading)
        width = max(self._widths(among, output, scale), default=0.0)
        return round_range(value, width and max(width, _TAIL * abs(value)))

    def hides_prediction(self, output: int) -> bool:
        """Whether one feature so outweighs the rest that the prediction, less their ranges, would tell its value."""
        widths = sorted(self._widths(self._leading, output, self._scale))
        return bool(widths) and sum(widths[:-1]) < widths[-1] / 2

    def predictions(self, table: pd.DataFrame, outputs: Iterable[int]) -> pd.DataFrame | None:
        """The table with `least` and `most` around each prediction, and that halfway; None if all may be shown."""
        lines = zip(table["prediction"], outputs, strict=True)
        least, most = np.reshape([self._prediction(*line) for line in lines], (-1, 2)).T
        return table.assign(prediction=(least + most) / 2, least=least, most=most) if (least < most).any() else None

    def _prediction(self, value: float, output: int) -> tuple[float, float]:
        if not self.hides_prediction(output):
            return value, value
        width = max(self._widths(self._leading, output, self._scale))
        if self._scale == "log_odds":
            inside = min(value, 1 - _FINEST_PROBABILITY / 2)
            least, most = round_range(inside, max(width * value * (1 - value), _FINEST_PROBABILITY))
            return least, min(most, 1.0)
        middle = np.median(self._study.scored.predictions[:, output])
        width *= value if self._scale == "log" else 1
        return round_range(value, max(width, _TAIL * abs(value - middle)))

    @cached_property
    def _leading(self) -> list[str]:
        features = self._study.leading(_LEADING) if self._is_needed else []
        self._try(features)
        return features

    def _widths(self, features: Iterable[str], output: int, scale: Scale) -> list[float]:
        """The narrowest range for each of the features whose effect tells their value."""
        if not self._leading:
            return []
        self._try(features)
        curves = [found for name in features if (found := self._curves[name]) is not None]
        # The upper quartile of the rows' moves, since a probability that has rounded to 1 shows none.
        return [_WIDTH * np.quantile(np.ptp(added_up(one, scale)[:, :, output], axis=1), 0.75) for one in curves]

    def _try(self, features: Iterable[str]) -> None:
        study, grids = self._study, {}
        for name in sorted(set(features) - self._curves.keys()):
            self._curves[name] = None
            profile = study.case_profile(name)
            if profile.is_banded and len(grid := profile.grid(_POINTS).dropna()) > 1:
                grids[name] = grid
        if grids:
            rows = pd.concat([study.cases.data.X.head(_ROWS), study.background(_ROWS).X])
            varied = study.engine.vary(rows, (Change(grid.to_frame()) for grid in grids.values()))
            self._curves |= {name: one for name, one in zip(grids, varied, strict=True) if self._moves_alike(one)}

    def _moves_alike(self, predictions: np.ndarray) -> bool:
        if self._study.engine.info.name == "linear" or _are_parallel(added_up(predictions, self._scale)):
            return True
        # A log link that no engine knows.
        return self._scale == "target" and predictions.min() > 0 and _are_parallel(np.log(predictions))


def _are_parallel(curves: np.ndarray) -> bool:
    moves = curves - curves.mean(axis=1, keepdims=True)
    usual = np.median(moves, axis=0)
    return bool(np.median(np.ptp(moves - usual, axis=1).max(axis=1)) < _ALIKE_WITHIN * np.ptp(usual, axis=0).max())
