"""The `model:` settings."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, field_serializer

from reportgen.results.task import Family, Label, Scaling
from reportgen.settings import Location, OneOrMore, Settings


def address_in(path: Path) -> str | None:
    """The `models:/` or `runs:/` address that a path stands for, whatever folder was put in front of it."""
    start = next((place for place, part in enumerate(path.parts) if part in ("models:", "runs:")), None)
    if start is None or path.exists():
        return None
    return "/".join(path.parts[start:])


class ModelSpec(Settings):
    path: Location | None = None
    """The model's file, an MLflow model's folder or address, or `module:function` for a function of a DataFrame."""
    files: OneOrMore[Location] = Field(default=[])
    """The files or folders that a function loads. They enter the model's hash."""
    key: str | None = None
    """The model's name within a saved dict."""
    prepare: Location | Literal[False] | None = None
    """What turns raw rows into the model's input: `module:function`, a fitted transformer's file, or its key."""
    sha256: Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$")] | None = None
    """The SHA-256 that the file must have. It is checked before the file is opened as a model."""
    task: Literal["binary", "multiclass", "regression"] | None = None
    """What a function, an ONNX model or a column of predictions predicts. Default: read from its answers."""
    classes: list[Label] | None = None
    """The data's labels in the model's order, of which a single column of predictions is for the second."""
    features: list[str] | None = None
    """The columns that the model takes, in order, where it does not name them. Default: all the others."""
    allow_version_mismatch: bool = False
    """Use a model that another release of scikit-learn saved, although it may predict differently."""
    trusted: OneOrMore[str] = Field(default=[])
    """Types of your own that a skops file may load, such as `features.Clipper`."""
    positive_class: Label | None = None
    """The class that a binary model is read as predicting. Default: the model's second class."""
    favourable_class: Label | None = None
    """The decision that people want, such as approval. Default: not known, so both are judged."""
    threshold: float | None = None
    """The prediction from which a row counts as positive. Default: the model's own, usually 0.5."""
    flag_share: Annotated[float, Field(gt=0, lt=1)] | None = None
    """In place of `threshold`: the share of the rows that there is room to act on, such as 0.03."""
    negatives_kept: Annotated[float, Field(gt=0, le=1)] | None = None
    """The share of the negative rows that it was trained on. Its probabilities are corrected to the true scale."""
    output: Annotated[NonNegativeInt | str, Field(union_mode="left_to_right")] | None = None
    """Which of the model's several targets to report on: its name, or its place from 0."""
    higher_is: Literal["riskier", "safer"] | None = None
    """`safer` for points that fall as the positive class gets likelier, so rows below `threshold` are positive."""
    scaling: Scaling | None = None
    """What a scorecard's points mean, so that they can be back-tested. More points are then safer."""
    family: Family | Literal["normal"] | None = None
    """For a model of counts or costs, the deviance to judge it by; `normal` for squared error. Default: its own."""
    power: Annotated[float, Field(ge=1, allow_inf_nan=False)] | None = None
    """The power of the `tweedie` family, usually between 1 and 2. Default: the model's own."""
    quantile: Annotated[float, Field(gt=0, lt=1)] | None = None
    """The quantile that the model predicts, such as 0.9. Default: the model's own."""

    @field_serializer("path", when_used="json")
    def _without_folder(self, path: Path | None) -> str | None:
        return (address_in(path) or path.name) if path else None
