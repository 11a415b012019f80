"""Everything that a run is about, checked and matched up."""

from dataclasses import dataclass

from reportgen.inputs.dataset import Dataset
from reportgen.models.model import Model
from reportgen.task import Task


@dataclass(frozen=True)
class Baseline:
    """A second model for the same task, and the test rows in the form that it takes."""

    model: Model
    test: Dataset


@dataclass(frozen=True)
class Inputs:
    task: Task
    model: Model | None
    """None where the data brings its own predictions."""
    test: Dataset
    train: Dataset | None = None
    current: Dataset | None = None
    """Recent rows to check for drift; they need no target."""
    baseline: Baseline | None = None
