"""Observed against expected in the parts of a partition, and which parts are clearly off."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.privacy.pooling import Partition
from reportgen.results.shapes import statistics
from reportgen.stats.bins import rows_by_code
from reportgen.stats.calibration import log_odds_shift
from reportgen.stats.design import SampleDesign
from reportgen.stats.ratios import Level, jeffreys_test, shortfall_test
from reportgen.stats.scored import Scored

LEVEL = statistics(
    "output",
    rows="The rows.",
    share="Their share of the weight.",
    observed="The weighted total of their outcomes.",
    expected="The weighted total of their predictions.",
    ratio="Observed over expected; empty where outcomes can be negative.",
    low="The lower end of the ratio's 95% interval.",
    high="Its upper end.",
    predicted="The mean prediction.",
    actual="The mean outcome.",
    actual_low="The lower end of its 95% interval.",
    actual_high="Its upper end.",
    p_value="The chance of so large a difference if the predictions were right.",
)

_MARGIN = 0.15
"""The whole interval must lie this far out, or beyond a lower threshold: a fitted model is always a little off."""
_NEGLIGIBLE = 0.1
"""A rate below this share of the overall one is held only to the error that this would allow."""
_MOST_CLASSES = 20
_TINY = 1e-12
_LEAST_REST = 0.05


class Levels:
    """Observed against expected for every output, or with very many classes for the commonest."""

    def __init__(self, scored: Scored) -> None:
        self.scored = scored
        self._task = scored.task
        self._weight = scored.weight.sum()
        self._places = np.arange(len(scored.task.outputs))
        if len(self._places) > _MOST_CLASSES:
            self._places = np.sort(np.argsort(-np.bincount(scored.y, scored.weight), kind="stable")[:_MOST_CLASSES])
        self.has_ratio = bool(self._task.classes) or bool((scored.y >= 0).all())

    @cached_property
    def overall(self) -> pd.DataFrame:
        return pd.DataFrame(self._lines(self.scored), columns=list(LEVEL))

    def by(self, partition: Partition | None, *, one_sided: bool = False) -> pd.DataFrame:
        """A line for each output and `part`. `one_sided` tests only that too few were predicted, as Jeffreys' does."""
        lines = []
        if partition:
            for place, rows in rows_by_code(partition.codes):
                part = self.scored.take(rows)
                if part.weight.any():
                    lines += [(partition.labels[place], *line) for line in self._lines(part, one_sided=one_sided)]
        return pd.DataFrame(lines, columns=["part", *LEVEL])

    def p_values_beyond_overall(self, partition: Partition | None) -> np.ndarray:
        """For each line of `by`, the chance of so large a difference if the overall error were the same everywhere.

        For probabilities that may mean one factor on them or on their odds, and the kinder reading counts.
        """
        from scipy.special import ndtr, ndtri

        chances = []
        for levels in self._without_overall:
            lines = levels.by(partition)
            share = lines["share"].to_numpy(float)
            if self.has_ratio:
                share = np.minimum(share, lines["expected"] / levels._of_all(lines, "expected").clip(_TINY))
            # A part helps to set the total that it is held to, which takes its share off the difference's variance.
            z = ndtri(lines["p_value"].to_numpy(float) / 2) / np.sqrt(np.maximum(1 - share, _LEAST_REST))
            chances.append(2 * ndtr(z))
        return np.max(chances, axis=0)

    @cached_property
    def _without_overall(self) -> list["Levels"]:
        """The levels of predictions whose total is made right, in each way in which the error may be even."""
        scored = self.scored
        predictions = self.scored.predictions
        outputs = range(predictions.shape[1])
        actual = np.array([np.average(scored.truth(output), weights=scored.weight) for output in outputs])
        predicted = np.average(predictions, axis=0, weights=scored.weight)
        if not self.has_ratio:
            corrected = [predictions + actual - predicted]
        elif not self._task.classes:
            corrected = [predictions * actual / predicted.clip(_TINY)]
        else:
            corrected = [
                _with_chances_scaled(predictions, predicted, actual),
                _with_odds_scaled(predictions, scored.weight, actual),
            ]
        return [Levels(replace(scored, predictions=predictions)) for predictions in corrected]

    def _lines(self, part: Scored, *, one_sided: bool = False) -> list[tuple]:
        design = SampleDesign.of(part)
        weight = part.weight.sum()
        lines = []
        for place in self._places.tolist():
            truth = part.truth(place)
            predicted = part.predictions[:, place]
            level = design.level(truth, predicted, event=self._event, signed=not self.has_ratio)
            if self.has_ratio and not self._task.classes and level.actual < level.predicted:
                # A part that happens to lack large costs also shows too small a variance, so all rows' is tried too.
                variance = self._dispersion * self._spread(part) / weight**2
                p_value = shortfall_test(level.predicted, level.actual, variance)
                level = level._replace(p_value=max(level.p_value, p_value))
            if one_sided:
                level = level._replace(p_value=self._too_few(level, design, truth))
            totals = part.weight @ truth, part.weight @ predicted
            ratios = level.ratios() if self.has_ratio else (np.nan, np.nan, np.nan)
            lines.append((self._task.outputs[place], len(part), weight / self._weight, *totals, *ratios, *level))
        return lines

    def _too_few(self, level: Level, design: SampleDesign, truth: np.ndarray) -> float:
        """The one-sided p-value that too few outcomes were predicted."""
        if self._task.classes:
            return jeffreys_test(level.actual, level.predicted, design.effective_rows(truth))
        if level.actual > level.predicted:
            return level.p_value / 2
        return 1 - level.p_value / 2

    def _spread(self, part: Scored) -> float:
        """The variance of a part's total under the model, but for the dispersion. More exposure steadies a rate."""
        weight = part.weight if self._task.exposure else part.weight**2
        return float(weight @ part.predictions[:, 0].clip(0) ** (self._task.power or 1))

    @cached_property
    def _dispersion(self) -> float:
        """Pearson's estimate of how many times as much outcomes vary as `_spread` alone would have them."""
        scored = self.scored
        predicted = self.scored.predictions[:, 0]
        ratio = scored.weight @ scored.y / (scored.weight @ predicted or 1)
        residual = scored.weight * (scored.y - ratio * predicted)
        return float(residual @ residual / (self._spread(scored) or 1))

    @cached_property
    def _event(self) -> float:
        """What one event adds to a total, for a part that has had none."""
        if self._task.classes or self._task.family == "poisson":
            return 1.0
        amounts = self.scored.weight * self.scored.y
        return float(amounts @ amounts / (amounts.sum() or 1))

    @cached_property
    def _deviation(self) -> float:
        """The outcomes' standard deviation; infinite where they are all the same."""
        y = self.scored.y
        weight = self.scored.weight
        return float(np.sqrt(np.average((y - np.average(y, weights=weight)) ** 2, weights=weight))) or np.inf

    def _of_all(self, lines: pd.DataFrame, column: str) -> np.ndarray:
        """The overall value for each line's output."""
        return lines["output"].map(self.overall.set_index("output")[column]).to_numpy(float)

    def are_off(self, lines: pd.DataFrame, threshold: float, *, beyond_overall: bool = False) -> np.ndarray:
        """Marks the lines whose outcomes are over 1 + `threshold` times their predictions, or as far under.

        Of two classes the rarer is judged. A plain regression's error is set against the overall mean where that is
        more, or against the target's standard deviation where that is less, so that no choice of zero hides it.
        """
        actual, low, high, predicted = lines[["actual", "actual_low", "actual_high", "predicted"]].to_numpy(float).T
        usual = self._of_all(lines, "predicted")
        if beyond_overall:
            predicted = self._corrected(predicted, usual, self._of_all(lines, "actual"))
        side = np.where(bool(self._task.classes) & (predicted > 0.5), -1, 1)
        if self._task.classes:
            size = np.maximum(np.minimum(predicted, 1 - predicted), _NEGLIGIBLE * np.minimum(usual, 1 - usual))
        elif self._task.family or self._task.exposure:
            size = np.maximum(predicted, _NEGLIGIBLE * usual)
        elif self.has_ratio:
            size = np.minimum(np.maximum(predicted, usual), self._deviation)
        else:
            size = np.full(len(lines), self._deviation)

        def is_beyond(gap: np.ndarray, limit: float) -> np.ndarray:
            return np.abs(gap) > size * np.where(side * gap > 0, limit, limit / (1 + limit))

        nearest = np.clip(predicted, low, high)
        return is_beyond(actual - predicted, threshold) & is_beyond(nearest - predicted, min(threshold, _MARGIN))

    def _corrected(self, predicted: np.ndarray, usual: np.ndarray, actual: np.ndarray) -> np.ndarray:
        """Mean predictions once the overall error is taken out."""
        if not self.has_ratio:
            return predicted + actual - usual
        with np.errstate(divide="ignore", invalid="ignore"):
            scaled = predicted * actual / usual
            if not self._task.classes:
                return scaled
            return scaled / (scaled + (1 - predicted) * (1 - actual) / (1 - usual))


def _with_chances_scaled(predictions: np.ndarray, predicted: np.ndarray, actual: np.ndarray) -> np.ndarray:
    """The probabilities with one factor on each class's, or on that of the rest if they are rarer, to mean `actual`."""
    is_rarer = actual < 0.5
    factor = np.where(is_rarer, actual / predicted.clip(_TINY), (1 - actual) / (1 - predicted).clip(_TINY))
    scaled = predictions * factor
    scaled += np.where(is_rarer, 0, 1 - factor)
    return scaled.clip(0, 1, out=scaled)


def _with_odds_scaled(chances: np.ndarray, weight: np.ndarray, means: np.ndarray) -> np.ndarray:
    """(rows, outputs) chances, with each output's odds multiplied by the factor that gives it its mean."""
    from scipy.special import expit, logit

    shifts = [log_odds_shift(own, weight, mean) for own, mean in zip(chances.T, means, strict=True)]
    # In place, since each copy of ten million rows takes 80 MB.
    scaled = chances.clip(_TINY, 1 - _TINY)
    logit(scaled, out=scaled)
    scaled += shifts
    return expit(scaled, out=scaled)
