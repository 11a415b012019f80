"""The `model:` and `data:` settings."""

from reportgen.settings import Location, OneOrMore, Settings
from reportgen.task import Label


class ModelSpec(Settings):
    path: Location | None = None
    """The model's file."""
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
    groups: OneOrMore[str] = []
    """Columns to compare groups by. They need not be inputs of the model."""
