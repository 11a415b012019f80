"""Reading models and data. Every check on them lives here."""

from reportgen.inputs.bundle import Baseline, Inputs
from reportgen.inputs.dataset import Dataset
from reportgen.inputs.entry import read_inputs, take_inputs
from reportgen.inputs.specs import DataSpec, ModelSpec
from reportgen.models.model import Model

__all__ = ["Baseline", "DataSpec", "Dataset", "Inputs", "Model", "ModelSpec", "read_inputs", "take_inputs"]
