"""ONNX models, run by ONNX Runtime."""

from functools import cached_property, partial
from itertools import count, islice
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError
from reportgen.models.optional import need
from reportgen.models.predictor import Predictor
from reportgen.models.signature import Expected, Signature, levels_of
from reportgen.results.subject import ModelInfo
from reportgen.task import Label

_TYPES = {"tensor(float)": "float32", "tensor(double)": "float64", "tensor(string)": "object"}
_ERRORS_ONLY = 4


class OnnxModel:
    """A graph as a function of a DataFrame whose columns are its inputs, in order."""

    def __init__(self, graph: bytes, classes: tuple[Label, ...] | None, missing_text: str) -> None:
        self.graph, self.classes, self.missing_text = graph, classes, missing_text

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxModel, (self.graph, self.classes, self.missing_text)

    @cached_property
    def session(self) -> Any:
        runtime = need("onnxruntime")
        runtime.disable_telemetry_events()
        options = runtime.SessionOptions()
        options.log_severity_level = _ERRORS_ONLY
        # Threads add up a forest's trees in an order that depends on the size of the batch.
        options.intra_op_num_threads = 1
        return runtime.InferenceSession(self.graph, options, providers=["CPUExecutionProvider"])

    def __call__(self, rows: pd.DataFrame, *, labels: bool = False) -> np.ndarray:
        if len(rows) > 1 and self.session.get_inputs()[0].shape[:1] == [1]:
            return np.concatenate([self(rows.iloc[[place]], labels=labels) for place in range(len(rows))])
        feed, start = {}, 0
        for one in self.session.get_inputs():
            width = _width(one) or rows.shape[1]
            values = self._tensor(rows.iloc[:, start : start + width], _dtype(one))
            feed[one.name] = values.ravel() if len(one.shape) == 1 else values
            start += width
        outputs = self.session.run(None, feed)
        if labels:
            return outputs[0]
        answer = outputs[-1] if self.classes or _is_label(outputs[0]) else outputs[0]
        if isinstance(answer, list):
            answer = np.array([[row[label] for label in self.classes or row] for row in answer])
        if (
            self.classes
            and len(outputs) > 1
            and answer.shape[1:] == (2,)
            and np.array_equal(answer[:, 0], -answer[:, 1])
        ):
            # A converted SVC gives its two scores the wrong way round; its label is right.
            return np.abs(answer[:, 1]) * np.where(outputs[0].ravel() == self.classes[1], 1, -1)
        return answer

    def _tensor(self, cells: pd.DataFrame, dtype: str) -> np.ndarray:
        if dtype == "object":
            return cells.astype(str).mask(cells.isna(), self.missing_text).to_numpy(object)
        values = cells.to_numpy(dtype)
        if values.dtype.kind != "f" and not (values == cells.to_numpy()).all():
            raise ValueError(f"the input {cells.columns[0]!r} takes only whole numbers")
        return values


def _dtype(one: Any) -> str:
    return _TYPES.get(one.type, one.type.removeprefix("tensor(").removesuffix(")"))


def _width(one: Any) -> int | None:
    return 1 if len(one.shape) == 1 else one.shape[-1] if one.shape and isinstance(one.shape[-1], int) else None


def _is_label(output: Any) -> bool:
    return isinstance(output, np.ndarray) and output.dtype.kind != "f"


def _encoded_inputs(graph: Any, inputs: list[Any]) -> set[int]:
    """The places of the input columns that reach an encoder of categories with their values unchanged."""
    constants = {one.name: one for one in graph.initializer}
    counter = count()
    columns: dict[str, list[int]] = {one.name: list(islice(counter, _width(one) or 0)) for one in inputs}
    encoded: set[int] = set()
    for node in graph.node:
        if not node.input or not (taken := columns.get(node.input[0])):
            continue
        if node.op_type in ("OneHotEncoder", "LabelEncoder", "CategoryMapper"):
            encoded.update(taken)
        elif node.op_type in ("Cast", "Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Imputer"):
            columns[node.output[0]] = taken
        elif node.op_type == "Concat" and all(name in columns for name in node.input):
            columns[node.output[0]] = [place for name in node.input for place in columns[name]]
        elif node.op_type in ("ArrayFeatureExtractor", "Gather") and node.input[1] in constants:
            picked = need("onnx").numpy_helper.to_array(constants[node.input[1]]).ravel()
            columns[node.output[0]] = [taken[place] for place in picked if place < len(taken)]
    return encoded


def load_onnx(raw: bytes, *, key: str) -> Predictor:
    onnx = need("onnx", key=key)
    graph = onnx.load_from_string(raw).graph
    nodes = graph.node

    def listed(*names: str) -> list[list[Any]]:
        found = [one for node in nodes for one in node.attribute if one.name in names]
        return [[*one.ints, *(text.decode() for text in one.strings)] for one in found]

    classes = next(
        (tuple(one) for one in listed("classlabels_strings", "classlabels_ints", "classlabels_int64s")), None
    )
    words = list(dict.fromkeys(word for one in listed("cats_strings", "keys_strings") for word in one))
    model = OnnxModel(raw, classes, "nan" if "nan" in words else "")
    inputs = model.session.get_inputs()
    if any(len(one.shape) > 2 or not one.type.startswith("tensor") for one in inputs):
        raise InputError("the ONNX model's inputs are not rows and columns. Wrap it in a function.", key=key)
    operators = [node.op_type for node in nodes]
    # The graph does not say which column each encoder reads, so text columns share all of their levels.
    levels = [word for word in words if word not in ("nan", "")]
    text = levels_of(levels) if levels and "TfIdfVectorizer" not in operators else Expected("text")
    expected = [
        text if _dtype(one) == "object" else Expected("number") for one in inputs for _ in range(_width(one) or 0)
    ]
    for place in _encoded_inputs(graph, inputs):
        if expected[place].kind == "number":
            expected[place] = Expected("number", nominal=True)
    names = [one.name for one in inputs] if 1 < len(inputs) == len(expected) else None
    final = [name for name in operators if name.endswith(("Classifier", "Regressor"))]
    info = ModelInfo(name=final[-1] if final else "ONNX model", library="onnxruntime")
    signature = Signature(names, len(expected) or None, expected=dict(enumerate(expected)))
    if classes is None:
        return Predictor(
            model, model, info, signature, unit="target" if final and len(model.session.get_outputs()) == 1 else None
        )
    decide = partial(model, labels=True) if len(model.session.get_outputs()) > 1 else None
    return Predictor(model, model, info, signature, unit="probability", classes=classes, decide=decide)
