"""One of the several targets that a model predicts."""

from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError, suggest
from reportgen.models.libraries import adapter_for
from reportgen.models.wrappers import is_a

KEY = "model.output"


class NoSuchOutput(InputError):
    pass


class UnnamedOutputs(NoSuchOutput):
    """The output was asked for by name, and the model's answers have none."""


def estimator_for(model: Any, place: int) -> Any | None:
    """An estimator of one target alone, behind the model's own steps; None if its library cannot make one."""
    if not is_a(model, "Pipeline"):
        try:
            return adapter_for(model).one_output(model, place)
        except IndexError:
            raise NoSuchOutput(f"the model has no output {place}; they are counted from 0.", key=KEY) from None
    name, last = model.steps[-1]
    if (single := estimator_for(last, place)) is None:
        return None
    pipeline = copy(model)
    pipeline.steps = [*model.steps[:-1], (name, single)]
    return pipeline


@dataclass(frozen=True)
class OneOutput:
    """A function that gives one target's part of what `ask` gives."""

    ask: Any
    output: int | str

    def __call__(self, rows: Any) -> Any:
        return output_of(self.ask(rows), self.output)


def output_of(answer: Any, output: int | str) -> Any:
    """One target's part of an answer, by its name or its place."""
    if isinstance(output, str):
        if not isinstance(answer, pd.DataFrame | dict):
            raise UnnamedOutputs("the model does not name its outputs. Give the place of one, from 0.", key=KEY)
        if output not in answer:
            raise NoSuchOutput(f"the model has no such output; {suggest(output, list(answer))}", key=KEY)
        return answer[output]
    # A classifier of several targets gives a list of tables, one for each.
    is_list = isinstance(answer, list | tuple) and np.ndim(answer[0]) == 2
    parts = answer if is_list else np.asarray(answer).reshape(len(answer), -1).T
    if output >= len(parts):
        raise NoSuchOutput(f"the model has {len(parts)} output(s), counted from 0, so no {output}.", key=KEY)
    return parts[output]
