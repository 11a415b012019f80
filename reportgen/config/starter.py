"""The commented config that `reportgen init` writes."""

import json
import os
from pathlib import Path
from typing import Any

from reportgen.analyses import catalogue
from reportgen.config.schema import Config
from reportgen.inputs import Inputs
from reportgen.results.card import PROMPTS


def _line(setting: str, comment: str) -> str:
    return f"{setting:<32} # {' '.join(comment.split())}"


def _quoted(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def starter(config: Config, inputs: Inputs, folder: Path) -> str:
    """YAML for a file in `folder`. As written, it runs the default suite."""

    def path(location: Path | None) -> str:
        return _quoted(Path(os.path.relpath(location or ".", folder)).as_posix())

    task, data = inputs.task, config.data
    lines = [
        "# Run with: reportgen run report.yaml",
        "# Paths are relative to this file. Remove a leading # to use a setting.",
        "",
        _line("# title:", "The report's title."),
        "",
        "model:",
        f"  path: {path(config.model.path)}",
    ]
    if task.kind == "binary":
        lines += [
            _line(f"  positive_class: {_quoted(task.outputs[0])}", f"One of {_quoted(task.classes)}."),
            _line(f"  # threshold: {task.threshold}", "The prediction from which a row counts as positive."),
        ]
    lines += [
        "",
        "data:",
        f"  test: {path(data.test)}",
        _line(
            f"  train: {path(data.train)}" if data.train else "  # train:", "The rows that the model was trained on."
        ),
        f"  target: {_quoted(data.target)}",
        *(
            _line(f"  # {name}:", type(data).model_fields[name].description or "")
            for name in ("weight", "id", "groups")
        ),
        "",
        "suite:",
        _line("  defaults: true", "Remove this to run only the analyses listed."),
    ]
    for name in config.suite.plan(inputs):
        if fields := catalogue()[name].Options.model_fields:
            lines.append(f"  # {name}:")
            for option, field in fields.items():
                default = "" if field.default is None else f" {_quoted(field.default)}"
                lines.append(_line(f"  #   {option}:{default}", field.description or ""))
    lines += ["", _line("card:", "Markdown. The report says where a field is empty.")]
    lines += [_line(f"  {name}:", prompt) for name, prompt in PROMPTS.items()]
    lines += [
        "",
        "output:",
        "  dir: report",
        "  formats: [html, pdf]",
        "",
        _line("privacy: bands", "Or aggregate (no single cases), or exact (true values and ids)."),
        "seed: 0",
    ]
    return "\n".join(lines) + "\n"
