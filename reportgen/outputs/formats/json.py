"""The report's saved form, which every other format is drawn from."""

from reportgen.render.document import Document

FILES = ["report.json"]


def write(document: Document) -> dict[str, bytes]:
    return {"report.json": document.json.encode()}
