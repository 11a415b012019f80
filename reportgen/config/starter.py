"""The commented config that `reportgen init` writes."""

import json
import os
from pathlib import Path
from typing import Any

from reportgen.analyses import catalogue
from reportgen.config.schema import Config
from reportgen.inputs import Inputs
from reportgen.render.settings import DOCUMENTS
from reportgen.results.card import PROMPTS, needed_by
from reportgen.stats.metrics import metrics_for


def _line(setting: str, comment: str) -> str:
    return f"{setting:<32} # {' '.join(comment.split())}"


def _quoted(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def starter(config: Config, inputs: Inputs, folder: Path) -> str:
    """YAML for a file in `folder`. As written, it runs the default suite."""

    def path(location: Path | None) -> str:
        return _quoted(Path(os.path.relpath(location or ".", folder)).as_posix())

    task, data, output = inputs.task, config.data, config.output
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
    lines += ["", _line("card:", "Markdown, or the path of a .md file. The report says where a field is empty.")]
    lines += [_line(f"  {name}:", PROMPTS[name]) for name in needed_by(output.template)]
    lines += [
        "",
        _line("# gates:", "If one fails, the exit code is 1."),
        f"#   - {{metric: {next(iter(metrics_for(task)))}, min: 0.8}}",
        "#   - {findings: critical, max: 0}",
        _line("# baseline:", "A model to compare with, or an earlier report.json."),
        "",
        "output:",
        "  dir: report",
        "  formats: [html, pdf]",
        _line(f"  template: {_quoted(output.template)}", f"One of {', '.join(DOCUMENTS)}."),
        *([f"  templates: {path(output.templates)}"] if output.templates else []),
        _line(f"  language: {output.language}", "en or zh."),
        _line(f"  paper: {output.paper}", "a4 or letter."),
        *(
            _line(f"  # {name}:", type(output).model_fields[name].description or "")
            for name in ("logo", "accent", "footer")
        ),
        "",
        _line("privacy: bands", "Or aggregate (no single cases), or exact (true values and ids)."),
        "seed: 0",
    ]
    return "\n".join(lines) + "\n"
