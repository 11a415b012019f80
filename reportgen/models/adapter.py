"""All that is asked about a model's library. Each module of `libraries` answers it for one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from reportgen.data.columns.expected import Expected
from reportgen.models.calling import Table
from reportgen.models.cloning import Training, fitted_clone
from reportgen.models.forest import Forest
from reportgen.models.signature import Signature
from reportgen.models.terms import Terms
from reportgen.models.wrappers import is_a, library_of
from reportgen.results.task import Label

Unit = Literal["probability", "score", "target", "label"]
OtherTask = Literal["ranker", "survival model", "clusterer", "density model", "forecaster", "recommender"]

# By the name of a base class, or by the start of its module's name.
_OTHER_TASKS: dict[OtherTask, tuple[str, ...]] = {
    "survival model": ("sksurv.", "lifelines.", "pycox.", "xgbse.", "statsmodels.duration."),
    "clusterer": ("ClusterMixin", "BaseMixture", "BiclusterMixin", "hdbscan.", "kmodes."),
    "density model": ("KernelDensity",),
    "forecaster": ("statsmodels.tsa.", "prophet.", "sktime.forecasting.", "darts.", "pmdarima.", "statsforecast."),
    "recommender": ("surprise.", "implicit.", "lightfm."),
}
_MONOTONE = "monotonic_cst", "monotone_constraints", "monotone_constraint"

ShapeFunction = tuple[tuple[int, ...], Callable[[Table], np.ndarray]]
"""The columns that a term reads, and the call that gives its (rows, outputs) scores."""


@dataclass(frozen=True)
class PredictMethod:
    """How to call a model, and what it says of its answers."""

    ask: Callable[[Any], Any]
    """Takes rows in the signature's form."""
    unit: Unit | None = None
    """What it answers with; None where only the answers can tell."""
    method: str | None = None
    """The name of the scikit-learn-style method that gives these answers."""
    classes: tuple[Label, ...] | None = None
    tuned: tuple[float, Label | None] | None = None
    """The model's own threshold, and the class that it is for if not the second."""
    decide: Callable[[Any], Any] | None = None
    """Gives the class that the model itself chooses for each row, where `ask` gives probabilities or scores."""
    detects_anomalies: bool = False
    """Whether it was fitted with no labels, and `ask` gives scores that are above 0 for unusual rows."""

    def after(self, steps: Sequence[Any]) -> Self:
        """The same method, for rows that pass through these transformers first."""
        decide = self.decide and partial(_transformed, self.decide, steps)
        return replace(self, ask=partial(_transformed, self.ask, steps), decide=decide)


def signed_score(ask: Callable[[Any], Any], sign: int, rows: Any) -> np.ndarray:
    return sign * np.asarray(ask(rows))


def _transformed(ask: Callable[[Any], Any], steps: Sequence[Any], rows: Any) -> Any:
    for step in steps:
        rows = step.transform(rows)
    return ask(rows)


@dataclass(frozen=True)
class Objective:
    """What a model was fitted to."""

    name: str = ""
    """In its library's own word."""
    link: Literal["log", "log_odds"] | None = None
    """The scale on which a regression's terms add up; None for the target's own."""
    power: float | None = None
    """For the mean of a count or a cost, the Tweedie power: 1 for Poisson and 2 for gamma."""
    quantile: float | None = None


@dataclass(frozen=True)
class Offset:
    """What a model shows of having been fitted with an offset, which its predictions leave out."""

    term: str
    """The library's word for it."""
    remedy: str
    """A function of `rows` that passes it on."""
    is_log: bool
    """Whether it could be the logarithm of an exposure."""
    shown: Literal["surely", "perhaps", "no"] = "surely"
    """Unless surely, the test data must bear it out."""
    mean_target: float | None = None
    """The mean of what the model was fitted to, where it keeps that."""
    set_to_zero: Callable[[Any], None] | None = None
    """Changes a copy of the model to predict as with an offset of zero, unless it does so already."""


@dataclass(frozen=True)
class Points:
    """A scorecard's own points."""

    of: Callable[[Any], Any]
    """From rows in the signature's form to a DataFrame of each feature's points."""
    base: float
    wrong_sign: Sequence[str] = ()
    """The features whose coefficient reverses their weights of evidence."""


@dataclass(frozen=True)
class Member:
    estimator: Any
    method: str
    """The scikit-learn-style method by which it is asked."""
    columns: np.ndarray | None = None
    """The only columns that it is given, as an array; None for the table as it is."""


@dataclass(frozen=True)
class Ensemble:
    """A model that is made of others."""

    members: list[Member]
    combine: Callable[[list[np.ndarray]], np.ndarray]
    """From each member's answers to the model's own."""
    link: str = ""
    """For a wrapper around one model, the name of the function that it applies."""


class Adapter:
    """The defaults suit a scikit-learn-style object of which nothing else is known.

    A `model` or `step` is a single fitted object of the library, never a Pipeline around one.
    """

    packages: tuple[str, ...] = ()
    """The library's import names."""
    file_format = ""
    """What users call the files that `load` reads."""
    suffixes: tuple[str, ...] = ()
    """Those files' endings. A file that has one is never unpickled."""
    mlflow_file_key: str | None = None
    """The key that names the model's file in the MLflow flavor that is called after the first package."""
    skops_types: tuple[str, ...] = ()
    """Types that its ordinary models hold and that skops does not trust by itself."""
    is_row_wise = False
    """Whether its classes run no code of the user's, and answer each row without regard to the others."""
    row_wise_classes: tuple[str, ...] = ()
    """The classes of which that is true, where it is not of all."""
    rounding = 1e-9
    """How far its own arithmetic may be off, as a share of the largest prediction."""
    importance: str | None = None
    """What its models' feature importances measure, where all of them have some."""

    def load(self, raw: bytes, path: Path) -> Any | None:
        """The model that a file holds; None if the content is not in this library's format."""
        return None

    def note_origin(self, model: Any, raw: bytes) -> None:
        """Mark a model that was unpickled from these bytes with what only they can tell."""

    def other_files(self, raw: bytes, path: Path, *, key: str) -> list[Path]:
        """The files beside a model's own that hold more of it."""
        return []

    def identify(self, model: Any) -> tuple[str, str]:
        """The name of the model's kind, and the package that runs it."""
        return type(model).__name__, library_of(model)

    def refusal(self, model: Any) -> str | None:
        """Why the model cannot be reported on, with the remedy; None if it can."""
        if self.is_fitted(model):
            return None
        return f"the {type(model).__name__} is not fitted. Call its fit method first."

    def is_fitted(self, model: Any) -> bool:
        if library_of(model) not in self.packages or not is_a(model, "BaseEstimator"):
            return True
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.validation import check_is_fitted

        try:
            check_is_fitted(model)
        except NotFittedError:
            return False
        return True

    def other_task(self, model: Any) -> OtherTask | None:
        """What the model is, if it is for neither classification nor regression."""
        modules = [f"{base.__module__}." for base in type(model).__mro__]
        for task, marks in _OTHER_TASKS.items():
            if is_a(model, *marks) or any(module.startswith(marks) for module in modules):
                return task
        return None

    def tree_count(self, model: Any) -> tuple[int, int] | None:
        """The trees that a booster predicts with, and all that it holds."""
        return None

    def is_regressor(self, model: Any) -> bool:
        return is_a(model, "RegressorMixin")

    def predict_method(self, model: Any) -> PredictMethod | None:
        """How to call the model; None where scikit-learn's conventions tell."""
        return None

    def risk_method(self, model: Any, horizon: float) -> PredictMethod | None:
        """How to get a survival model's risk by a time, or else its risk score; None if that is not known."""
        objective = self.objective(model).name.lower()
        if not objective.endswith(("cox", "aft")):
            return None
        own = self.predict_method(model)
        # An accelerated failure time model predicts the time, which falls as the risk rises.
        sign = -1 if objective.endswith("aft") else 1
        return PredictMethod(partial(signed_score, own.ask if own else model.predict, sign), "score")

    def one_output(self, model: Any, place: int) -> Any | None:
        """An estimator for one of the model's several targets; None if there is no way to make one."""
        return None

    def refit_obstacle(self, model: Any) -> str | None:
        """Why a clone of the model would not be fitted as the model was; None if nothing shows that."""
        if not all(hasattr(model, method) for method in ("fit", "get_params")):
            return "it is no scikit-learn-style estimator"
        if getattr(model, "best_iteration_", None) or getattr(model, "early_stopping_rounds", None):
            return "it stopped early on validation rows that were given to its fit"
        return None

    def refit(self, whole: Any, model: Any, training: Training) -> Any:
        """A new copy of `whole`, which ends in this model, fitted on other rows."""
        return fitted_clone(whole, training)

    def threshold(self, model: Any) -> tuple[float, Label | None] | None:
        """The threshold that a classifier keeps, and the class that it is for if not the second."""
        return None

    def signature(self, model: Any) -> Signature | None:
        """The whole signature, where `inputs` and `columns` cannot express it."""
        return None

    def inputs(self, step: Any) -> tuple[Sequence[str] | None, int | None]:
        """The names and number of the columns that a step takes."""
        return getattr(step, "feature_names_in_", None), getattr(step, "n_features_in_", None)

    def columns(self, step: Any, found: Signature) -> Sequence[Expected] | None:
        """The type and levels that a step expects of each column; None if its effect on them is unknown.

        Levels whose column is not known go to `found.unplaced`.
        """
        return None

    def unchanged(self, step: Any) -> Sequence[str | None] | None:
        """For each column that a step puts out, the name of the input that it still is, if any; None if unknown."""
        return None

    def objective(self, model: Any) -> Objective:
        """What the model was fitted to."""
        return Objective()

    def offset(self, model: Any) -> Offset | None:
        """What shows that the model was fitted with an offset; None if nothing does."""
        return None

    def is_offset_by(self, model: Any, name: str, exposure: np.ndarray) -> bool:
        """Whether the offset that the model keeps could be the logarithm of this column."""
        return True

    def is_linear(self, model: Any) -> bool:
        """Whether it has a coefficient for each encoded column, even if `coefficients` cannot give them."""
        return self.structure(model) == "linear"

    def is_unpenalised(self, model: Any) -> bool:
        """Whether a linear model was fitted by plain maximum likelihood or least squares."""
        return False

    def monotone_constraints(self, model: Any) -> dict[str, int]:
        """1 or -1 for each column with which the model may only rise or fall, by its name or else its place."""
        if hasattr(model, "get_params"):
            settings = model.get_params()
        else:
            settings = getattr(model, "params", None)
        if not isinstance(settings, dict):
            settings = {}
        given: Any = next((settings[name] for name in _MONOTONE if settings.get(name) is not None), ())
        if isinstance(given, str):
            items = [item.strip() for item in given.strip("()[] ").split(",") if item.strip()]
            given = dict(item.rsplit(":", 1) for item in items) if ":" in given else items
        pairs = given.items() if isinstance(given, dict) else enumerate(given)
        return {str(column): int(sign) for column, sign in pairs if int(sign)}

    def points(self, model: Any) -> Points | None:
        """A scorecard's own points; None for any other model."""
        return None

    def log_odds(self, model: Any) -> Callable[[Table], np.ndarray] | None:
        """The call that gives the totals behind a model's probabilities; None if those are not logistic."""
        return None

    def structure(self, model: Any) -> Literal["trees", "terms", "linear"] | None:
        """Which of `trees`, `terms` and `coefficients` describes the model, if any."""
        return None

    def trees(self, model: Any) -> Forest:
        """The trees that the model predicts with. Raises `Unsupported` where they alone do not give its answers."""
        raise NotImplementedError

    def terms(self, model: Any) -> Terms:
        """The lookup tables that the model adds up. Raises `Unsupported` where they alone do not give its answers."""
        raise NotImplementedError

    def coefficients(self, model: Any) -> tuple[Table, Any]:
        """The (outputs, columns) slopes and the intercepts."""
        return model.coef_, model.intercept_

    def shape_functions(self, model: Any) -> list[ShapeFunction] | None:
        """The terms of a model that is meant to be read term by term."""
        return None

    def steps(self, model: Any) -> list[Any] | None:
        """The transformers and the estimator inside a container that `wrappers` does not know; None if it is none."""
        return None

    def ensemble(self, model: Any, method: str) -> Ensemble | None:
        """The models whose answers this one combines in `method`, if any. May raise `Unsupported`."""
        return None

    def predicts_in_threads(self, model: Any) -> bool:
        """Whether several threads may call it at once, and gain by it: it answers in compiled code, on one core."""
        return False

    def cost(self, step: Any) -> float:
        """Rough microseconds for one row, from the step's kind and size, so that no sample size depends on a clock."""
        return 5.0
