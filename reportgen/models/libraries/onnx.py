"""ONNX models, run by ONNX Runtime."""

import re
from functools import cached_property, partial
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.columns.expected import Expected, levels_of
from reportgen.errors import InputError
from reportgen.models.adapter import Adapter, PredictMethod
from reportgen.models.optional import need
from reportgen.models.signature import Signature

_TYPES = {"tensor(float)": "float32", "tensor(double)": "float64", "tensor(string)": "object"}
_ERRORS_ONLY = 4
_UNCHANGED = ("Cast", "Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze")


class Onnx(Adapter):
    packages = ("onnx", "onnxruntime")
    file_format = "ONNX"
    suffixes = (".onnx",)
    mlflow_file_key = "data"

    def load(self, raw: bytes, path: Path) -> Any | None:
        if not raw.startswith(b"\x08"):
            return None
        # Reading from the path brings in the weights that other files hold.
        return OnnxModel(_whole(path) if self.other_files(raw, path, key="model.path") else raw)

    def other_files(self, raw: bytes, path: Path, *, key: str) -> list[Path]:
        if not raw.startswith(b"\x08"):
            return []
        # A tensor that is kept elsewhere has the entry "location", followed by its file's name and that name's length.
        entries = re.finditer(rb"\n\x08location\x12([\x01-\x7f]|[\x80-\xff][\x01-\x7f])", raw)
        # The length has seven bits to a byte, the lowest first.
        sizes = ((entry.end(), entry[1][0] % 128 + 128 * sum(entry[1][1:])) for entry in entries)
        files = sorted({path.parent / raw[start : start + size].decode(errors="replace") for start, size in sizes})
        for file in files:
            if not (file.resolve().is_relative_to(path.parent.resolve()) and file.is_file()):
                problem = f"{path.name} keeps its weights in {file.name}, which is not in its folder."
                raise InputError(f"{problem} Put the two side by side.", key=key)
        return files

    def identify(self, model: Any) -> tuple[str, str]:
        return model.final or "ONNX model", "onnxruntime"

    def refusal(self, model: Any) -> str | None:
        if not isinstance(model, OnnxModel):
            return "an ONNX model is read from its file. Give the file's path."
        if any(
            len(graph_input.shape) > 2 or not graph_input.type.startswith("tensor")
            for graph_input in model.session.get_inputs()
        ):
            return "the ONNX model's inputs are not rows and columns. Wrap it in a function."
        return None

    def predict_method(self, model: Any) -> PredictMethod:
        is_lone = len(model.session.get_outputs()) == 1
        if model.classes is None:
            return PredictMethod(model, "target" if model.final.endswith("Regressor") and is_lone else None)
        decide = None if is_lone else partial(model, labels=True)
        return PredictMethod(model, "probability", classes=model.classes, decide=decide)

    def signature(self, model: Any) -> Signature:
        graph = need("onnx").load_from_string(model.raw).graph
        inputs = model.session.get_inputs()
        # The graph does not say which column each encoder reads, so text columns share all of their levels.
        levels = [word for word in model.words if word not in ("nan", "")]
        is_prose = any(node.op_type == "TfIdfVectorizer" for node in graph.node)
        text = levels_of(levels) if levels and not is_prose else Expected("text")
        dtypes = [_dtype(graph_input) for graph_input in inputs for _ in range(_width(graph_input) or 0)]
        encoded = _encoded_inputs(graph, inputs)
        expected = {
            place: text if dtype == "object" else Expected("number", nominal=place in encoded)
            for place, dtype in enumerate(dtypes)
        }
        if 1 < len(inputs) == len(expected):
            names = [graph_input.name for graph_input in inputs]
        else:
            names = None
        return Signature(names, len(expected) or None, expected=expected)


ADAPTER = Onnx()


def _whole(path: Path) -> bytes:
    return need("onnx").load(str(path), format="protobuf").SerializeToString()


class OnnxModel:
    """A graph as a function of a DataFrame whose columns are its inputs, in order."""

    def __init__(self, raw: bytes) -> None:
        graph = need("onnx").load_from_string(raw).graph
        nodes = graph.node

        def listed(*names: str) -> list[tuple[Any, ...]]:
            return [_listed(node, *names) for node in nodes]

        self.raw = raw
        self.classes = _output_classes(graph)
        self.words = dict.fromkeys(word for words in listed("cats_strings", "keys_strings") for word in words)
        self.final = next(
            (node.op_type for node in nodes[::-1] if node.op_type.endswith(("Classifier", "Regressor"))), ""
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxModel, (self.raw,)

    @cached_property
    def session(self) -> Any:
        runtime = need("onnxruntime")
        runtime.disable_telemetry_events()
        options = runtime.SessionOptions()
        options.log_severity_level = _ERRORS_ONLY
        # Threads add up a forest's trees in an order that depends on the size of the batch.
        options.intra_op_num_threads = 1
        return runtime.InferenceSession(self.raw, options, providers=["CPUExecutionProvider"])

    def __call__(self, rows: pd.DataFrame, *, labels: bool = False) -> np.ndarray:
        if len(rows) > 1 and self.session.get_inputs()[0].shape[:1] == [1]:
            return np.concatenate([self(rows.iloc[[place]], labels=labels) for place in range(len(rows))])
        feed = {}
        start = 0
        for graph_input in self.session.get_inputs():
            width = _width(graph_input) or rows.shape[1]
            values = self._tensor(rows.iloc[:, start : start + width], _dtype(graph_input))
            feed[graph_input.name] = values.ravel() if len(graph_input.shape) == 1 else values
            start += width
        outputs = self.session.run(None, feed)
        if labels:
            return outputs[0]
        if self.classes and len(outputs) == 1 + len(self.classes) and all(map(_is_column, outputs[1:])):
            # With zipmap="columns", each class's probability is an output of its own.
            outputs = [outputs[0], np.column_stack(outputs[1:])]
        # A converter may add the list of classes as a last output.
        if len(outputs) > 2 and _is_label(outputs[-1]):
            outputs = outputs[:-1]
        answer = outputs[-1] if self.classes or _is_label(outputs[0]) else outputs[0]
        if isinstance(answer, list):
            answer = np.array([[row[label] for label in self.classes or row] for row in answer])
        are_opposites = answer.shape[1:] == (2,) and np.array_equal(answer[:, 0], -answer[:, 1])
        if self.classes and len(outputs) > 1 and are_opposites:
            # A converted SVC gives its two scores the wrong way round; its label is right.
            return np.abs(answer[:, 1]) * np.where(outputs[0].ravel() == self.classes[1], 1, -1)
        return answer

    def _tensor(self, cells: pd.DataFrame, dtype: str) -> np.ndarray:
        if dtype == "object":
            return cells.astype(str).mask(cells.isna(), "nan" if "nan" in self.words else "").to_numpy(object)
        values = cells.to_numpy(dtype)
        if values.dtype.kind != "f" and not (values == cells.to_numpy()).all():
            raise ValueError(f"the input {cells.columns[0]!r} takes only whole numbers")
        return values


def _listed(node: Any, *names: str) -> tuple[Any, ...]:
    """The whole numbers or words in a node's attributes of these names."""
    found = [attribute for attribute in node.attribute if attribute.name in names]
    return tuple(
        value for attribute in found for value in (*attribute.ints, *(text.decode() for text in attribute.strings))
    )


def _output_classes(graph: Any) -> tuple[Any, ...] | None:
    """The labels that the graph's outputs speak of. Classifiers further in, as in a stack, have codes of their own."""
    makers = {name: node for node in graph.node for name in node.output}
    constants = {tensor.name: tensor for tensor in graph.initializer}
    constants |= {node.output[0]: node.attribute[0].t for node in graph.node if node.op_type == "Constant"}

    def labels(name: str) -> tuple[Any, ...]:
        if (node := makers.get(name)) is None:
            return ()
        if own := _listed(node, "classlabels_strings", "classlabels_ints", "classlabels_int64s"):
            return own
        if node.op_type in ("ArrayFeatureExtractor", "Gather") and node.input[0] in constants:
            values = need("onnx").numpy_helper.to_array(constants[node.input[0]]).ravel()
            is_label = values.dtype.kind != "f" and len(graph.output) > 1
            return tuple(values.tolist()) if is_label else ()
        if node.op_type == "LabelEncoder" and (codes := labels(node.input[0])):
            keys = _listed(node, "keys_strings", "keys_int64s")
            names = dict(zip(keys, _listed(node, "values_strings", "values_int64s"), strict=False))
            if set(codes) <= names.keys():
                return tuple(names[code] for code in codes)
            return ()
        if node.op_type not in _UNCHANGED:
            return ()
        return labels(node.input[0])

    return next(filter(None, (labels(graph_output.name) for graph_output in graph.output)), None)


def _dtype(graph_input: Any) -> str:
    return _TYPES.get(graph_input.type, graph_input.type.removeprefix("tensor(").removesuffix(")"))


def _width(graph_input: Any) -> int | None:
    if len(graph_input.shape) == 1:
        return 1
    if graph_input.shape and isinstance(graph_input.shape[-1], int):
        return graph_input.shape[-1]
    return None


def _is_label(output: Any) -> bool:
    return isinstance(output, np.ndarray) and output.dtype.kind != "f"


def _is_column(output: Any) -> bool:
    return isinstance(output, np.ndarray) and output.dtype.kind == "f" and output.size == len(output)


def _encoded_inputs(graph: Any, inputs: list[Any]) -> set[int]:
    """The places of the input columns that reach an encoder of categories with their values unchanged."""
    constants = {tensor.name: tensor for tensor in graph.initializer}
    counter = count()
    columns: dict[str, list[int]] = {
        graph_input.name: list(islice(counter, _width(graph_input) or 0)) for graph_input in inputs
    }
    encoded: set[int] = set()
    for node in graph.node:
        if not node.input or not (taken := columns.get(node.input[0])):
            continue
        if node.op_type in ("OneHotEncoder", "LabelEncoder", "CategoryMapper"):
            encoded.update(taken)
        elif node.op_type in (*_UNCHANGED, "Imputer"):
            columns[node.output[0]] = taken
        elif node.op_type == "Concat" and all(name in columns for name in node.input):
            columns[node.output[0]] = [place for name in node.input for place in columns[name]]
        elif node.op_type in ("ArrayFeatureExtractor", "Gather") and node.input[1] in constants:
            picked = need("onnx").numpy_helper.to_array(constants[node.input[1]]).ravel()
            columns[node.output[0]] = [taken[place] for place in picked if place < len(taken)]
    return encoded
