"""What-if questions put to a model. Nothing here knows of reports."""

from reportgen.engine.base import Change, Engine, Scale, Shapley, to_prediction
from reportgen.engine.choose import choose_engine

__all__ = ["Change", "Engine", "Scale", "Shapley", "choose_engine", "to_prediction"]
