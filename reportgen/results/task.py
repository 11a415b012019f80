"""What the model predicts: one target, one objective, one positive class and one threshold for the whole run."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from reportgen.settings import Settings

Label = str | bool | int | float
Family = Literal["poisson", "gamma", "tweedie"]


class OwnMetric(BaseModel):
    """A metric that the model's owner wrote."""

    model_config = ConfigDict(frozen=True, extra="ignore")

    name: str
    higher_is: Literal["better", "worse"]
    function: SkipJsonSchema[Callable[..., Any] | None] = Field(default=None, exclude=True, repr=False)
    """Takes outcomes, predictions and weights. A saved report has none."""


class Scaling(Settings):
    points: float = 600
    """The score at `odds`."""
    odds: float = Field(50, gt=0)
    """The odds of the safe class at that score."""
    pdo: float = Field(20, gt=0)
    """The points that double the odds."""

    @property
    def at_even_odds(self) -> float:
        """The score of a row whose two classes are equally likely."""
        return float(self.points - self.pdo * np.log2(self.odds))


class Task(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore")

    kind: Literal["binary", "multiclass", "regression"]
    target: str
    unit: Literal["probability", "score", "target"]
    """What a prediction is. A classifier with no probabilities gives a score."""
    classes: tuple[Label, ...] = ()
    """In the model's own order."""
    class_order: tuple[int, ...] = ()
    """The places in `classes` from the lowest class up, where several classes have an order that is not the model's."""
    positive: int = 1
    """The positive class's place in `classes`; binary tasks only."""
    threshold: float | None = None
    """Binary tasks only."""
    favourable: int | None = None
    """The place in `classes` of the decision that people want, where it is known; binary tasks only."""
    default_threshold: bool = False
    """Whether the threshold is even odds only because nobody chose one."""
    higher_is: Literal["riskier", "safer"] = "riskier"
    """Safer for points that fall as the positive class gets likelier. Predictions and the threshold stay points."""
    scaling: Scaling | None = None
    """What a scorecard's points mean."""
    family: Family | None = None
    """For a regression of the mean of a count or a cost, the distribution whose deviance judges it."""
    power: float | None = None
    """The family's variance grows as the mean to this power: 1 for Poisson and 2 for gamma."""
    quantile: float | None = None
    """For a regression that predicts a quantile and not the mean."""
    exposure: str | None = None
    """The column by which the target is divided: predictions and outcomes are then rates."""
    time: str | None = None
    """The column of times to the event, where the positive class is the event by the `horizon`."""
    horizon: float | None = None
    negatives_kept: float | None = None
    """The share of negative rows that the model was trained on. Predictions and the threshold are corrected for it."""
    flag_share: float | None = None
    """The share of rows that there is room to act on, from which the threshold was set."""
    own_metrics: tuple[OwnMetric, ...] = ()

    @property
    def outputs(self) -> tuple[Label, ...]:
        """The name of each column of a prediction."""
        if self.kind == "regression":
            return (self.target,)
        if self.kind == "binary":
            return (self.classes[self.positive],)
        return self.classes

    @property
    def sign(self) -> int:
        """What a prediction is multiplied by so that more means the positive class."""
        return -1 if self.higher_is == "safer" else 1

    @property
    def gives_probabilities(self) -> bool:
        """Whether predictions are probabilities, or points that stand for them."""
        return self.unit == "probability" or self.scaling is not None

    def expected(self, predictions: np.ndarray) -> np.ndarray:
        """The mean outcomes that predictions stand for: themselves, or for scaled points a probability."""
        if self.scaling is None or self.unit == "probability":
            return predictions
        doublings = (predictions - self.scaling.points) / self.scaling.pdo
        with np.errstate(over="ignore"):
            return 1 / (1 + self.scaling.odds * 2.0**doublings)

    def as_shown(self) -> "Task":
        """The task with its classes in the order that readers expect."""
        if not self.class_order:
            return self
        return self.model_copy(update={"classes": tuple(self.classes[place] for place in self.class_order)})

    def select(self, answer: np.ndarray) -> np.ndarray:
        """A model's own answer as (rows, outputs). A lone binary column speaks of the second class."""
        answer = np.asarray(answer, dtype=float).reshape(len(answer), -1)
        if self.kind != "binary":
            return answer
        if answer.shape[1] == 2:
            return answer[:, [self.positive]]
        if self.positive == 1 or self.higher_is == "safer":
            return answer
        return 1 - answer if self.unit == "probability" else -answer

    def on_true_scale(self, predictions: np.ndarray) -> np.ndarray:
        """Probabilities with their odds multiplied by `negatives_kept` (Elkan 2001), if that is set."""
        if self.negatives_kept is None:
            return predictions
        kept = self.negatives_kept * predictions
        return kept / (kept + 1 - predictions)

    def on_trained_scale(self, predictions: np.ndarray) -> np.ndarray:
        """Corrected probabilities as the model itself gives them: the inverse of `on_true_scale`."""
        inverse = self.model_copy(update={"negatives_kept": 1 / (self.negatives_kept or 1)})
        return inverse.on_true_scale(predictions)

    def decide(self, predictions: np.ndarray) -> np.ndarray:
        """The place in `classes` of the class chosen for each of (..., outputs) predictions.

        A prediction at the threshold is positive, except at even odds: there the first class
        wins, as it does in the model's own `predict`. Points at the cut-off are safe.
        """
        if self.kind == "multiclass":
            return predictions.argmax(axis=-1)
        assert self.threshold is not None, "a regression makes no decisions"
        score = predictions[..., 0]
        if self.higher_is == "safer":
            return np.where(score < self.threshold, self.positive, 1 - self.positive)
        even_odds = 0.5 if self.unit == "probability" else 0
        is_even_odds = self.threshold == even_odds
        if is_even_odds and self.positive == 1:
            positive = score > self.threshold
        else:
            positive = score >= self.threshold
        return np.where(positive, self.positive, 1 - self.positive)
