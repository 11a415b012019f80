"""The document as one HTML file that needs nothing beside it."""

from reportgen.render.document import Document

FILES = ["report.html"]


def write(document: Document) -> dict[str, bytes]:
    return {"report.html": document.screen.single_file().encode()}
