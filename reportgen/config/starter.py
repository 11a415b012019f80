"""The commented config that `reportgen init` writes."""

import json
import os
from pathlib import Path
from typing import Any

from reportgen.analyses import catalogue
from reportgen.config.schema import Config
from reportgen.inputs.bundle import Inputs
from reportgen.render.settings import DOCUMENTS
from reportgen.results.card_fields import PROMPTS, needed_by
from reportgen.settings import Settings
from reportgen.stats.yardstick import yardstick
from reportgen.task import Task


def _line(setting: str, comment: str) -> str:
    return f"{setting:<32} # {' '.join(comment.split())}"


def _quoted(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _optional(block: Settings, name: str) -> str:
    setting = f"{name}: {_quoted(getattr(block, name))}" if name in block.model_fields_set else f"# {name}:"
    return _line(f"  {setting}", type(block).model_fields[name].description or "")


def _gates(task: Task) -> list[str]:
    lead = yardstick(task).skill
    examples = {
        f"metric: {lead}, min: 0.8": "A floor for a metric.",
        f"metric: {lead}, max_drop: 0.01": "At most this much worse than the baseline.",
        f"metric: {lead}, by: COLUMN, max_gap: 0.1": "Much the same for every group.",
        "feature: FEATURE, max_share: 0.05": "Little reliance on a feature.",
        "findings: critical, max: 0": "No serious finding.",
    }
    heading = _line("# gates:", "Conditions that the model must meet. If one fails, the exit code is 1.")
    return [heading, *(_line(f"#   - {{{rule}}}".ljust(50), meaning) for rule, meaning in examples.items())]


def _suite(config: Config, inputs: Inputs) -> list[str]:
    lines = [
        "# Nothing below needs changing. Turn an analysis off with, for example, `lime: false`.",
        "suite:",
        _line("  defaults: true", "Remove this to run only the analyses listed."),
    ]
    for name in config.suite.plan(inputs):
        if fields := catalogue()[name].Options.model_fields:
            lines.append(f"  # {name}:")
            for option, field in fields.items():
                default = "" if field.default is None else f" {_quoted(field.default)}"
                lines.append(_line(f"  #   {option}:{default}", field.description or ""))
    return lines


def starter(config: Config, inputs: Inputs, folder: Path) -> str:
    """YAML for a file in `folder`. As written, it runs the default suite."""

    def path(location: Path | None) -> str:
        return _quoted(Path(os.path.relpath(location or ".", folder)).as_posix())

    task, data, output = inputs.task, config.data, config.output
    lines = [
        "# Run with: reportgen run report.yaml",
        "# Paths are relative to this file. Remove a leading `# ` to use a setting.",
        "",
        _line("# title:", "The report's title."),
        "",
        "model:",
        f"  path: {path(config.model.path)}",
    ]
    if task.kind == "binary":
        given = config.model.threshold
        threshold = f"# threshold: {task.threshold:.9g}" if given is None else f"threshold: {given}"
        lines += [
            _line(f"  positive_class: {_quoted(task.outputs[0])}", f"One of {_quoted(task.classes)}."),
            _line("  # favourable_class:", "The decision that people want. Default: both are judged."),
            _line(f"  {threshold}", "The prediction from which a row counts as positive."),
        ]
    lines += [
        "",
        "data:",
        f"  test: {path(data.test)}",
        _line(
            f"  train: {path(data.train)}" if data.train else "  # train:", "The rows that the model was trained on."
        ),
        f"  target: {_quoted(data.target)}",
        *(_optional(data, name) for name in ("weight", "exposure", "id", "groups")),
    ]
    lines += ["", _line("card:", "Markdown, or the path of a .md file. The report says where a field is empty.")]
    lines += [_line(f"  {name}:", PROMPTS[name]) for name in needed_by(output.template)]
    lines += [
        "",
        _line("# features:", "A label and unit to show. A fixed feature is never offered as something to change."),
        "#   FEATURE: {label: Age, unit: years, fixed: true}",
        "",
        _line("# baseline: champion.joblib", "The model in service, or an earlier report.json, to compare with."),
        "",
        *_gates(task),
        "",
        "output:",
        "  dir: report",
        "  formats: [html, pdf]",
        _line(f"  template: {_quoted(output.template)}", f"One of {', '.join(DOCUMENTS)}."),
        *([f"  templates: {path(output.templates)}"] if output.templates else []),
        _line(f"  language: {output.language}", "en or zh."),
        _line(f"  paper: {output.paper}", "a4 or letter."),
        *(_optional(output, name) for name in ("logo", "accent", "footer")),
        "",
        _line("privacy: bands", "Or aggregate (no single cases), or exact (true values and ids)."),
        "seed: 0",
        "",
        *_suite(config, inputs),
    ]
    return "\n".join(lines) + "\n"
