"""The `model:` and `data:` settings."""

from typing import Annotated, Literal

from pydantic import Field

from reportgen.settings import Location, OneOrMore, Settings
from reportgen.task import Label


class ModelSpec(Settings):
    path: Location | None = None
    """The model's file, an MLflow model folder, or `module:function` for a function of a DataFrame."""
    sha256: Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$")] | None = None
    """The SHA-256 that the file must have. It is checked before the file is opened as a model."""
    task: Literal["binary", "multiclass", "regression"] | None = None
    """What a function, an ONNX model or a column of predictions predicts. Default: read from its answers."""
    classes: list[Label] | None = None
    """The data's labels in the model's order. A single column of predictions speaks of the second."""
    features: list[str] | None = None
    """The columns that the model takes, in order, where it does not name them. Default: all the others."""
    allow_version_mismatch: bool = False
    """Use a model that another release of scikit-learn saved, although it may predict differently."""
    trusted: OneOrMore[str] = Field(default=[])
    """Types of your own that a skops file may load, such as `features.Clipper`."""
    positive_class: Label | None = None
    """The class that a binary model is read as predicting. Default: the model's second class."""
    threshold: float | None = None
    """The prediction from which a row counts as positive. Default: the model's own, usually 0.5."""


class DataSpec(Settings):
    test: Location | None = None
    """Rows that the model was not trained on."""
    train: Location | None = None
    """The rows that it was trained on."""
    current: Location | None = None
    """Recent rows, to check for drift. They need no target."""
    target: str | None = None
    """The column that the model predicts."""
    weight: str | None = None
    """A column of sample weights."""
    id: str | None = None
    """A column that names each row."""
    date: str | None = None
    """A column of dates, to follow performance over time."""
    groups: OneOrMore[str] = Field(default=[])
    """Columns to compare groups by. They need not be inputs of the model."""
    predictions: OneOrMore[str] = Field(default=[])
    """In place of a model: the column of its predictions, or one column for each class."""
    types: dict[str, Literal["number", "text", "category", "date"]] = Field(default={})
    """How to read columns whose type the model does not tell."""
    encoding: str | None = None
    """The encoding of text files, such as `cp1251`. Default: Unicode, Windows-1252 or GBK, as detected."""
    delimiter: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    """The character between cells. Default: the comma, semicolon, tab or bar that yields the expected columns."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for files in which 1,234 or 1.234 could be read either way."""
    date_format: str | None = None
    """How dates are written, such as `%d/%m/%Y`, for files in which 01/02/2024 could be read either way."""
    sheet: str | None = None
    """The sheet of a workbook. Default: the one that has the expected columns."""
