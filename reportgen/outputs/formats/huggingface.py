"""README.md for the Hugging Face Hub: metadata with a model-index, and the card in the Hub's order."""

from typing import Any

import yaml
from markupsafe import Markup

from reportgen.outputs.formats.markdown import to_markdown
from reportgen.outputs.plain_values import measures, phrase
from reportgen.render.document import Document
from reportgen.render.templating.text import markdown
from reportgen.results.rounding import significant

FILES = ["README.md"]
_LIBRARIES = {"scikit-learn": "sklearn"}
_LICENCES = {
    "apache-2.0",
    "mit",
    "bsd-2-clause",
    "bsd-3-clause",
    "cc0-1.0",
    "cc-by-4.0",
    "cc-by-sa-4.0",
    "cc-by-nc-4.0",
}
_LICENCES |= {"gpl-2.0", "gpl-3.0", "agpl-3.0", "lgpl-3.0", "mpl-2.0", "openrail"}
"""The Hub takes only its own identifiers. Any other licence is in the text alone."""
_METRICS = {"r2": "r_squared", "brier": "brier_score"}


def write(document: Document) -> dict[str, bytes]:
    document.env.filters["authored"] = _authored
    text = to_markdown(document, "exports/huggingface.md.j2").decode()
    metadata = yaml.safe_dump(_metadata(document), allow_unicode=True, sort_keys=False)
    return {"README.md": f"---\n{metadata}---\n\n{text}".encode()}


def _metadata(document: Document) -> dict[str, Any]:
    record = document.record
    if record.task.kind == "regression":
        task = "tabular-regression"
    else:
        task = "tabular-classification"
    metadata: dict[str, Any] = {"pipeline_tag": task, "tags": [task, "reportgen"]}
    if record.model and (library := record.model.library):
        metadata["library_name"] = _LIBRARIES.get(library, library)
    if (licence := record.card.get("license", "").lower()) in _LICENCES:
        metadata["license"] = licence
    metrics = [
        {"type": _METRICS.get(measure.key, measure.key), "name": measure.name, "value": significant(measure.value, 6)}
        for measure in measures(document)
        if not measure.group
    ]
    if metrics:
        # The Hub would link `type` to a public data set of that name, so it is no file's name.
        dataset = {"type": "custom", "name": record.data["test"].file or "test data", "split": "test"}
        results = [{"task": {"type": task}, "dataset": dataset, "metrics": metrics}]
        metadata["metrics"] = [metric["type"] for metric in metrics]
        metadata["model-index"] = [{"name": phrase(document, "title"), "results": results}]
    return metadata


def _authored(text: str) -> Markup:
    """As written, unless it could bring in HTML, a picture or a heading, or swallow what follows: then as on a page."""
    from markdown_it import MarkdownIt

    tokens = [token for block in MarkdownIt().parse(text) for token in (block, *(block.children or ()))]
    if {token.type for token in tokens} & {"html_block", "html_inline", "image", "heading_open", "fence"}:
        text = str(markdown(text)).strip().replace(">\n<", "><").replace("\n", "&#10;")
    return Markup('<pre class="markdown">{}</pre>').format(text)
