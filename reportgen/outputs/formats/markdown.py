"""A summary in Markdown, for pull requests and job summaries."""

import os
from pathlib import Path

from reportgen.errors import OutputError
from reportgen.render.blocks.markdown import flat, from_html, inline, tidied
from reportgen.render.document import Document
from reportgen.render.views.digest import Digest

FILES = ["report.md"]
_SUMMARY_BYTES = 1024 * 1024


def write(document: Document) -> dict[str, bytes]:
    return {"report.md": to_markdown(document, "ci/summary.md.j2")}


def to_markdown(document: Document, template: str) -> bytes:
    document.env.filters |= {"md": inline, "flat": flat, "as_markdown": from_html}
    document.env.globals["digest"] = Digest(document.sections)
    return tidied(document.render(template)).encode()


def add_to_job_summary(markdown: bytes) -> None:
    """Where GitHub Actions names a file for it."""
    if not (name := os.environ.get("GITHUB_STEP_SUMMARY")):
        return
    try:
        with Path(name).open("ab") as summary:
            if summary.tell() + len(markdown) + 2 > _SUMMARY_BYTES:
                raise OutputError("the job summary would pass 1 MiB, and GitHub would drop it. Use a step of its own.")
            summary.write(b"\n" + markdown + b"\n")
    except OSError as error:
        raise OutputError(f"cannot add to GITHUB_STEP_SUMMARY: {error.strerror}.") from None
